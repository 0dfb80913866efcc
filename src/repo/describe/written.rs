//! Lists the files that the code writes. It evaluates the path and the data of each call such as `fs.writeFile`, once
//! for each way in which the function around it is called.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value as Json;

use super::gap::{GapKind, Gaps};
use super::program::{Env, NodeRef, Program, Value};
use super::shape::Shape;
use super::source::Cite;
use crate::catalog::{self, DESCRIBE, Writer};
use crate::record::{Reason, Record, Step};
use crate::support::digest::Digest;
use crate::support::path;
use crate::views::Inventory;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Written {
    /// `*` stands for each computed part. `__dirname` is the file's folder from the codebase's root.
    pub path: String,
    #[serde(flatten)]
    pub at: Cite,
    pub api: String,
    /// The calls that give it its path or data.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub called_at: Vec<Cite>,
    /// `json` or `yaml`, where the data is serialised.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<&'static str>,
    /// The file of the record that has its JSON Schema.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub allowed_values: BTreeMap<String, Vec<Json>>,
    #[serde(skip)]
    pub shape: Option<Json>,
    #[serde(skip)]
    pub node: NodeRef,
    #[serde(skip)]
    pub calls: Vec<NodeRef>,
}

/// What one call writes under one path.
#[derive(Default)]
struct Content {
    calls: BTreeSet<NodeRef>,
    format: Option<&'static str>,
    data: Vec<Value>,
}

/// Returns the catalog's entry for a function that writes files, which says what each argument is.
fn writer(method: &str) -> Option<&'static Writer> {
    DESCRIBE.writers.iter().find(|(pattern, _)| catalog::wildcard_matches(pattern, method)).map(|(_, writer)| writer)
}

/// Removes `.` and `..` from a path. A `..` after a computed part stays, because that may be several folders.
fn normalize(pattern: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in pattern.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." || parts.pop_if(|last| !last.contains('*') && *last != "..").is_none() {
            parts.push(part);
        }
    }
    format!("{}{}", if pattern.starts_with('/') { "/" } else { "" }, parts.join("/"))
}

/// Returns each path that a call may write to, with what it writes there.
fn contents_by_path(program: &Program, call: NodeRef, writer: &Writer) -> BTreeMap<String, Content> {
    let (args, mut all) = (program.arguments(call), BTreeMap::<String, Content>::new());
    let eval = |place: Option<usize>, env: &Env| {
        place.and_then(|place| args.get(place)).map(|&arg| program.eval(arg, env)).unwrap_or_default()
    };
    for env in program.contexts(&args, 3) {
        for path in eval(Some(writer.path), &env).iter().filter(|path| **path != Value::Undefined) {
            let content = all.entry(normalize(&path.pattern())).or_default();
            let frames = std::iter::successors(env.as_ref(), |frame| frame.caller.as_ref());
            content.calls.extend(frames.map(|frame| frame.call));
            content.format = content.format.or(writer.json.map(|_| "json"));
            content.data.extend(eval(writer.json, &env));
            for data in eval(writer.data, &env) {
                if let Value::Serialised(value, env, format) = data {
                    content.format = Some(format);
                    content.data.extend(value.map_or(vec![Value::Unknown], |value| program.eval(value, &env)));
                }
            }
        }
    }
    all
}

/// Returns the name of the file in the record that holds the schema of what `file` writes to `path`.
fn schema_file(file: &str, path: &str, schema: &Json) -> String {
    let is_safe = |letter: &char| letter.is_ascii_alphanumeric() || "-_.".contains(*letter);
    let name: String = path::name(path).chars().filter(is_safe).take(60).collect();
    let stem = name.trim_end_matches(".json").trim_matches('.');
    let digest = Digest::of(format!("{file} {path} {schema}").as_bytes()).hex();
    format!("schemas/written/{}-{}.schema.json", if stem.is_empty() { "file" } else { stem }, &digest[..8])
}

/// Returns one entry for each call that writes a file and each path that it may write to.
pub fn all(program: &Program, inventory: &Inventory, gaps: &Gaps) -> Vec<Written> {
    let mut all = Vec::<Written>::new();
    // The lines of the calls that were read, by module. `None` says that the module has any such call.
    let mut seen = BTreeSet::new();
    for &(node, ref callee) in &program.external_calls {
        if !catalog::matches_any(&DESCRIBE.file_systems, callee.package()) || callee.steps.len() > 2 {
            continue;
        }
        let Some((api, writer)) = callee.method().and_then(|api| Some((api, writer(api)?))) else { continue };
        let (source, span) = (program.source(node), program.span(node));
        seen.extend((source.line(span.start)..=source.line(span.end)).map(|line| (node.file, Some(line))));
        seen.insert((node.file, None));
        let only_reads = |position: usize| match program.arguments(node).get(position) {
            Some(&flags) => program.text(flags).is_some_and(|flags| !flags.contains(['w', 'a', '+'])),
            None => true,
        };
        if writer.flags.is_some_and(only_reads) || all.last().is_some_and(|last| last.node == node) {
            continue;
        }
        for (path, Content { calls, format, data }) in contents_by_path(program, node, writer) {
            let (at, shape) = (program.cite(node), Shape::of(program, &data));
            let mut allowed_values = BTreeMap::new();
            shape.allowed("", &mut allowed_values);
            if format.is_some() && !shape.is_known() {
                gaps.at(GapKind::Shape, at.clone(), format!("the value that is written to {path} shows no shape"));
            }
            if path.trim_matches(['*', '/']).is_empty() {
                gaps.at(GapKind::Value, at.clone(), format!("the path that {api} writes to is computed"));
            }
            let shape = shape.is_known().then(|| shape.schema());
            let schema = shape.as_ref().map(|shape| schema_file(&at.file, &path, shape));
            let called_at = calls.iter().map(|&call| program.cite(call)).collect();
            let (api, calls) = (api.to_owned(), Vec::from_iter(calls));
            all.push(Written { path, at, api, called_at, format, schema, allowed_values, shape, node, calls });
        }
    }
    cross_check(program, inventory, &seen, gaps);
    all
}

/// Adds a gap wherever the scanner saw a use of a writing function that was not read here.
fn cross_check(program: &Program, inventory: &Inventory, seen: &BTreeSet<(usize, Option<u32>)>, gaps: &Gaps) {
    let uses_file_system = |record: &&Record| {
        matches!(record.basis().reason, Reason::CapabilityFs | Reason::CapabilityFsPromises)
            && record.basis().resolver_trace.value(Step::Bundle).is_none()
    };
    for record in inventory.records().iter().filter(uses_file_system) {
        let Record::Edge(edge) = record else { continue };
        let api = edge.to.rsplit('.').next().unwrap_or_default();
        let Some(file) = program.file(&edge.from) else { continue };
        if program.modules[file].is_test || writer(api).is_none() {
            continue;
        }
        for line in edge.evidence.iter().map(|place| place.line).filter(|&line| !seen.contains(&(file, Some(line)))) {
            let source = &program.modules[file].source;
            // The scanner also cites where a function is only imported.
            let is_call = source.line_span(line).is_some_and(|span| source.raw(span).contains(&format!("{api}(")));
            if is_call || !seen.contains(&(file, None)) {
                let message = format!("{} is used here, but no file that it writes was found", edge.to);
                gaps.at(GapKind::WrittenFile, Cite::new(&source.path, line), message);
            }
        }
    }
}
