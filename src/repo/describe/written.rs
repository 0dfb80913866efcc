//! The files that the code writes.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value as Json;

use super::gap::{GapKind, Gaps};
use super::program::{At, Env, Program, Value};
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
    pub node: At,
    #[serde(skip)]
    pub calls: Vec<At>,
}

/// What one call writes under one path.
#[derive(Default)]
struct Use {
    calls: BTreeSet<At>,
    format: Option<&'static str>,
    data: Vec<Value>,
}

fn writer(method: &str) -> Option<&'static Writer> {
    DESCRIBE.writers.iter().find(|(pattern, _)| catalog::fits(pattern, method)).map(|(_, writer)| writer)
}

fn tidy(pattern: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in pattern.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." || parts.pop_if(|last| !last.contains('*') && *last != "..").is_none() {
            parts.push(part);
        }
    }
    format!("{}{}", if pattern.starts_with('/') { "/" } else { "" }, parts.join("/"))
}

fn uses(program: &Program, call: At, writer: &Writer) -> BTreeMap<String, Use> {
    let (args, mut all) = (program.arguments(call), BTreeMap::<String, Use>::new());
    let eval = |place: Option<usize>, env: &Env| {
        place.and_then(|place| args.get(place)).map(|&arg| program.eval(arg, env)).unwrap_or_default()
    };
    for env in program.contexts(&args, 3) {
        for path in eval(Some(writer.path), &env).iter().filter(|path| **path != Value::Undefined) {
            let used = all.entry(tidy(&path.pattern())).or_default();
            used.calls
                .extend(std::iter::successors(env.as_ref(), |frame| frame.caller.as_ref()).map(|frame| frame.call));
            used.format = used.format.or(writer.json.map(|_| "json"));
            used.data.extend(eval(writer.json, &env));
            for data in eval(writer.data, &env) {
                if let Value::Serialised(value, env, format) = data {
                    used.format = Some(format);
                    used.data.extend(value.map_or(vec![Value::Unknown], |value| program.eval(value, &env)));
                }
            }
        }
    }
    all
}

pub fn all(program: &Program, inventory: &Inventory, gaps: &Gaps) -> Vec<Written> {
    let (mut all, mut seen) = (Vec::new(), BTreeSet::new());
    for (call, callee) in program
        .outside_calls
        .iter()
        .filter(|(_, callee)| catalog::lists(&DESCRIBE.file_systems, callee.package()) && callee.steps.len() < 3)
    {
        let Some((api, writer)) = callee.method().and_then(|api| Some((api, writer(api)?))) else { continue };
        let (source, span) = (program.source(*call), program.span(*call));
        seen.extend(
            (source.line(span.start)..=source.line(span.end))
                .map(|line| (call.file, Some(line)))
                .chain([(call.file, None)]),
        );
        let only_reads = |place: usize| {
            program
                .arguments(*call)
                .get(place)
                .is_none_or(|&flags| program.text(flags).is_some_and(|flags| !flags.contains(['w', 'a', '+'])))
        };
        if writer.flags.is_some_and(only_reads) || all.last().is_some_and(|last: &Written| last.node == *call) {
            continue;
        }
        for (path, Use { calls, format, data }) in uses(program, *call, writer) {
            let (at, shape, mut allowed_values) = (program.cite(*call), Shape::of(program, &data), BTreeMap::new());
            shape.allowed("", &mut allowed_values);
            if format.is_some() && !shape.is_known() {
                gaps.at(GapKind::Shape, at.clone(), format!("the value that is written to {path} shows no shape"));
            }
            let name: String = path::name(&path)
                .chars()
                .filter(|it| it.is_ascii_alphanumeric() || "-_.".contains(*it))
                .take(60)
                .collect();
            let shape = shape.is_known().then(|| shape.schema());
            let mark =
                |shape: &Json| Digest::of(format!("{} {path} {shape}", at.file).as_bytes()).hex()[..8].to_owned();
            let stem = Some(name.trim_end_matches(".json").trim_matches('.'))
                .filter(|stem| !stem.is_empty())
                .unwrap_or("file");
            let schema = shape.as_ref().map(|shape| format!("schemas/written/{stem}-{}.schema.json", mark(shape)));
            if path.trim_matches(['*', '/']).is_empty() {
                gaps.at(GapKind::Value, at.clone(), format!("the path that {api} writes to is computed"));
            }
            let called_at = calls.iter().map(|&call| program.cite(call)).collect();
            all.push(Written {
                path,
                at,
                api: api.to_owned(),
                called_at,
                format,
                schema,
                allowed_values,
                shape,
                node: *call,
                calls: calls.into_iter().collect(),
            });
        }
    }
    count(program, inventory, &seen, gaps);
    all
}

/// Holds them against the scanner's edges to the same functions.
fn count(program: &Program, inventory: &Inventory, seen: &BTreeSet<(usize, Option<u32>)>, gaps: &Gaps) {
    let is_files = |record: &&Record| {
        matches!(record.basis().reason, Reason::CapabilityFs | Reason::CapabilityFsPromises)
            && record.basis().resolver_trace.value(Step::Bundle).is_none()
    };
    for record in inventory.records().iter().filter(is_files) {
        let Record::Edge(edge) = record else { continue };
        let (api, file) = (
            edge.to.rsplit('.').next().unwrap_or_default(),
            program.file(&edge.from).filter(|&file| !program.modules[file].is_test),
        );
        let Some(file) = file.filter(|_| writer(api).is_some()) else { continue };
        for line in edge.evidence.iter().map(|place| place.line).filter(|&line| !seen.contains(&(file, Some(line)))) {
            let source = &program.modules[file].source;
            // The scanner also cites where a function is only imported.
            let is_call = source.line_span(line).is_some_and(|span| source.raw(span).contains(&format!("{api}(")));
            if is_call || !seen.contains(&(file, None)) {
                gaps.at(
                    GapKind::WrittenFile,
                    Cite::new(&source.path, line),
                    format!("{} is used here, but no file that it writes was found", edge.to),
                );
            }
        }
    }
}
