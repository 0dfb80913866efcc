//! Writes the routes as an OpenAPI 3.1 description, with the inputs, responses and refusals of their behaviors.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Serialize;
use serde_json::{Map, Value as Json, json};

use super::behaviors::{AnchorKind, Behavior, OutputKind};
use super::program::status_text;
use super::routes::{METHODS, Origin, Route};
use super::source::Cite;

#[derive(Serialize)]
pub struct Document<'d> {
    openapi: &'static str,
    info: Info<'d>,
    paths: BTreeMap<String, BTreeMap<String, Operation<'d>>>,
    /// The routes that OpenAPI cannot express: middleware, regular expressions and other methods.
    #[serde(rename = "x-omitted", skip_serializing_if = "Vec::is_empty")]
    omitted: Vec<String>,
}

#[derive(Serialize)]
struct Info<'d> {
    title: &'d str,
    version: &'d str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Operation<'d> {
    #[serde(rename = "x-behavior")]
    behavior: &'d str,
    #[serde(rename = "x-source")]
    source: &'d Cite,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    parameters: Vec<Parameter>,
    #[serde(skip_serializing_if = "Option::is_none")]
    request_body: Option<Message>,
    responses: BTreeMap<String, Message>,
}

#[derive(Serialize)]
struct Parameter {
    name: String,
    #[serde(rename = "in")]
    origin: Origin,
    required: bool,
    /// A JSON Schema.
    schema: Json,
}

/// The body of a request or a response.
#[derive(Default, Serialize)]
struct Message {
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<&'static str>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    content: BTreeMap<&'static str, MediaType>,
}

#[derive(Serialize)]
struct MediaType {
    schema: Json,
}

/// Matches a parameter with its pattern and its modifier, a named wildcard, or a part that is computed.
static PARAMETER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r":(\w+)(?:\([^/]*\)|\{[^/]*\})?[?*+]?|\*(\w*)").expect("the pattern is valid"));
/// Matches a part at the end that may be left out: `/:id?` or `/:all*`, or `{/:id}` in Express 5.
static OPTIONAL_END: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(/:\w+)[?*]$|\{(/?[:*.][^{}]*)\}$").expect("the pattern is valid"));

/// Returns a route's path as templates such as `/users/{id}`, each with the names of its parameters. There are two if
/// the last part is optional, and none if the path is a regular expression.
fn templates(path: &str) -> Vec<(String, Vec<String>)> {
    let mut forms = vec![OPTIONAL_END.replace(path, ""), OPTIONAL_END.replace(path, "$1$2")];
    forms.dedup();
    let template = |form: &str| {
        let mut names = Vec::<String>::new();
        if PARAMETER.replace_all(form, "").contains(['\\', '^', '$', '(', '[', '{', '?', '#', '|']) {
            return None;
        }
        let filled = PARAMETER.replace_all(form, |found: &Captures| {
            let own = found.get(1).or(found.get(2)).map(|name| name.as_str().to_owned());
            let name = own.filter(|name| !name.is_empty() && !names.contains(name));
            names.push(name.unwrap_or_else(|| format!("part{}", names.len() + 1)));
            format!("{{{}}}", names[names.len() - 1])
        });
        Some((format!("/{}", filled.trim_matches('/')), names))
    };
    forms.iter().filter_map(|form| template(form)).collect()
}

/// Returns a part of the schema that Fastify validates against, unless it refers to a schema that is not at hand.
fn declared<'r>(route: &'r Route, pointer: &str) -> Option<&'r Json> {
    route.schema.as_ref()?.pointer(pointer).filter(|part| part.is_object() && !part.to_string().contains("\"$ref\""))
}

impl Message {
    /// Adds one form that the body may have.
    fn allow(&mut self, schema: &Json) {
        // Only an object or an array is sure to be sent as JSON.
        let is_json = matches!(schema["type"].as_str(), Some("object" | "array"));
        let content = self.content.entry(if is_json { "application/json" } else { "*/*" });
        let known = &mut content.or_insert_with(|| MediaType { schema: schema.clone() }).schema;
        if known != schema {
            *known = json!({"anyOf": [known, schema]});
        }
    }
}

fn parameters(route: &Route, behavior: &Behavior, in_path: &[String]) -> Vec<Parameter> {
    let parameter =
        |name: &String, origin, required, schema| Parameter { name: name.clone(), origin, required, schema };
    let mut all: Vec<_> =
        in_path.iter().map(|name| parameter(name, Origin::Path, true, json!({"type": "string"}))).collect();
    for (origin, pointer) in [(Origin::Query, "/querystring"), (Origin::Query, "/query"), (Origin::Header, "/headers")]
    {
        let Some(schema) = declared(route, pointer) else { continue };
        let is_required =
            |name: &String| schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        let properties =
            schema["properties"].as_object().into_iter().flatten().filter(|(_, schema)| schema.is_object());
        all.extend(properties.map(|(name, schema)| parameter(name, origin, is_required(name), schema.clone())));
    }
    for input in
        behavior.inputs.iter().filter(|input| matches!(input.from, Origin::Query | Origin::Header | Origin::Cookie))
    {
        if input.name != "*" && !all.iter().any(|known| known.origin == input.from && known.name == input.name) {
            let schema = input.default.as_ref().map_or(json!({}), |default| json!({"default": default}));
            all.push(parameter(&input.name, input.from, false, schema));
        }
    }
    all
}

fn request_body(route: &Route, behavior: &Behavior) -> Option<Message> {
    let names: Vec<_> =
        behavior.inputs.iter().filter(|input| input.from == Origin::Body).map(|input| &input.name).collect();
    let properties: Map<_, _> =
        names.iter().filter(|name| **name != "*").map(|&name| (name.clone(), json!({}))).collect();
    let mut body = Message::default();
    match declared(route, "/body") {
        Some(schema) => body.allow(schema),
        None if names.is_empty() => return None,
        None if properties.is_empty() => body.allow(&json!({})),
        None => body.allow(&json!({"type": "object", "properties": properties})),
    }
    Some(body)
}

fn responses(route: &Route, behavior: &Behavior) -> BTreeMap<String, Message> {
    let sent = behavior.outputs.iter().filter(|output| output.kind == OutputKind::Response);
    let sent = sent.map(|output| (output.status, output.schema.as_ref()));
    let refused = behavior.refusals.iter().filter(|refusal| matches!(refusal.code, Some(400..600)));
    let promised =
        (100..600).filter_map(|status| Some((Some(status), Some(declared(route, &format!("/response/{status}"))?))));
    let mut all = BTreeMap::<String, Message>::new();
    for (status, schema) in sent.chain(refused.map(|refusal| (refusal.code, None))).chain(promised) {
        let status = status.filter(|status| (100..600).contains(status));
        let response = all.entry(status.map_or("default".to_owned(), |status| status.to_string())).or_default();
        response.description =
            Some(status.and_then(status_text).unwrap_or("The code shows no status for this response."));
        if let Some(schema) = schema {
            response.allow(schema);
        }
    }
    if all.is_empty() {
        all.insert("default".to_owned(), Message { description: Some("No response was found."), ..Message::default() });
    }
    all
}

/// Describes the routes. `behaviors` has one for each route, in the same order.
pub fn document<'d>(title: &'d str, version: &'d str, routes: &'d [Route], behaviors: &'d [Behavior]) -> Document<'d> {
    let mut document =
        Document { openapi: "3.1.0", info: Info { title, version }, paths: BTreeMap::new(), omitted: Vec::new() };
    let mut pairs: Vec<_> =
        routes.iter().zip(behaviors.iter().filter(|behavior| behavior.anchor.kind == AnchorKind::Route)).collect();
    // A route for all methods gets those that no other route has.
    pairs.sort_by_key(|(route, _)| route.method == "ALL");
    // OpenAPI forbids paths that differ only in the names of their parameters, so the first names serve for all.
    let mut first_forms = BTreeMap::new();
    for (route, behavior) in pairs {
        let is_own =
            |method: &&str| *method != "all" && (route.method == "ALL" || route.method.eq_ignore_ascii_case(method));
        let (methods, templates): (Vec<_>, _) = (METHODS.into_iter().filter(is_own).collect(), templates(&route.path));
        if methods.is_empty() || templates.is_empty() {
            document.omitted.push(route.name());
            continue;
        }
        for (template, names) in templates {
            let unnamed = names.iter().fold(template.clone(), |path, name| path.replace(&format!("{{{name}}}"), "{}"));
            let (template, names) = first_forms.entry(unnamed).or_insert((template, names));
            for &method in &methods {
                document.paths.entry(template.clone()).or_default().entry(method.to_owned()).or_insert_with(|| {
                    Operation {
                        behavior: &behavior.id,
                        source: &route.at,
                        parameters: parameters(route, behavior, names),
                        request_body: request_body(route, behavior),
                        responses: responses(route, behavior),
                    }
                });
            }
        }
    }
    document
}
