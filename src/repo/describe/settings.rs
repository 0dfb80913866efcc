//! Lists the environment variables and the settings that the code reads, with their defaults and declarations.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value as Json;

use super::documents::{Document, DocumentKind};
use super::env_schemas::{self, Check, is_environment};
use super::gap::{GapKind, Gaps};
use super::program::{NodeRef, Program, Value};
use super::shape;
use super::source::{Cite, names_a_credential};
use crate::catalog::{self, DESCRIBE};
use crate::formats::manifest::script;
use crate::js::ir::Kind;
use crate::record::{Reason, Record, Step};
use crate::repo::checkout::Repo;
use crate::views::Inventory;

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Setting {
    pub name: String,
    pub read_at: Vec<Cite>,
    /// In an env file or a Dockerfile.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub declared_at: Vec<Cite>,
    /// What the code takes where it is not set. A credential has none here.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub defaults: Vec<Json>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub credential: bool,
    #[serde(skip)]
    pub nodes: Vec<NodeRef>,
}

/// The settings that are found so far, by name.
#[derive(Default)]
struct Table(BTreeMap<String, Setting>);

impl Table {
    /// Returns the setting of a name, and adds it if it is new.
    fn entry(&mut self, name: &str) -> &mut Setting {
        const OPEN_KEYS: [&str; 7] = ["PUBLIC", "PUBLISHABLE", "SORT", "PARTITION", "PRIMARY", "CACHE", "ROUTING"];
        let is_secret_key = |kind: &str| !OPEN_KEYS.iter().any(|open| kind.ends_with(open));
        let credential =
            names_a_credential(name) || name.to_uppercase().strip_suffix("_KEY").is_some_and(is_secret_key);
        let new = || Setting { name: name.to_owned(), credential, ..Setting::default() };
        self.0.entry(name.to_owned()).or_insert_with(new)
    }

    /// Records a read of a setting under each name that it may have. `given` is a default that the call passes.
    fn read(&mut self, program: &Program, names: Vec<Value>, at: NodeRef, given: Option<NodeRef>, gaps: &Gaps) {
        let fallback = given.or(program.ir(at).fallback(at.id).map(|id| at.to(id)));
        for name in names {
            let Value::Text(name) = name else {
                gaps.at(GapKind::Variable, program.cite(at), format!("a name is computed: {}", program.shown(at)));
                continue;
            };
            let setting = self.entry(&name);
            setting.read_at.push(program.cite(at));
            setting.nodes.push(at);
            let default = fallback.and_then(|value| shape::constant(program, &program.values(value)));
            if let Some(default) = default
                && !setting.credential
                && !setting.defaults.contains(&default)
            {
                setting.defaults.push(default);
            }
        }
    }

    fn sorted(mut self) -> Vec<Setting> {
        for setting in self.0.values_mut() {
            setting.read_at.sort();
            setting.read_at.dedup();
        }
        self.0.into_values().collect()
    }
}

/// Returns the environment variables that the code reads, that a schema names, or that an env file or a Dockerfile declares.
pub fn variables(
    program: &Program,
    repo: &Repo,
    inventory: &Inventory,
    documents: &[Document],
    gaps: &Gaps,
) -> Vec<Setting> {
    let mut table = Table::default();
    let checks = env_schemas::checks(program);
    for (field, default) in checks.iter().flat_map(|check| &check.variables) {
        table.read(program, vec![Value::Text(field.name.clone())], field.at, *default, gaps);
    }
    for (name, at) in env_schemas::of_prisma(repo) {
        table.entry(&name).read_at.push(at);
    }
    // The configuration of Prisma reads a variable with `env('NAME')`.
    for (call, _) in program.external_calls.iter().filter(|(_, callee)| callee.dotted() == "prisma/config.env") {
        table.read(
            program,
            program.arguments(*call).into_iter().flat_map(|name| program.values(name)).collect(),
            *call,
            None,
            gaps,
        );
    }
    // The result of a check has the variables of its schema.
    let is_checked = |value: &Value, name: &str| {
        let last_call = value.external().and_then(|outside| outside.calls().next_back());
        let check = last_call.and_then(|(_, call)| checks.iter().find(|check| check.call == call));
        check.is_some_and(|check| check.variables.iter().any(|(field, _)| field.name == name))
    };
    let checked_names: BTreeSet<_> =
        checks.iter().flat_map(|check| &check.variables).map(|(field, _)| &field.name).collect();
    for (file, module) in program.own() {
        let names_environment = module.source.text.contains("env");
        for (id, kind) in module.ir.all() {
            let (at, Some((object, key))) = (NodeRef { file, id }, module.ir.access(id)) else { continue };
            let checked_name = key.name().filter(|name| checked_names.contains(name));
            let is_used = !matches!(kind, Kind::Store { .. }) && module.ir.call_of(id).is_none();
            let has_variable =
                |value: &Value| is_environment(value) || checked_name.is_some_and(|name| is_checked(value, name));
            if is_used
                && (names_environment || checked_name.is_some())
                && program.values(at.to(object)).iter().any(has_variable)
            {
                table.read(program, program.key_values(at, key, &None), at, None, gaps);
            }
        }
    }
    let is_in_check = |at: &Cite| {
        checks.iter().any(|&Check { call, .. }| {
            let (source, span) = (program.source(call), program.span(call));
            source.cite(span.start) <= *at && *at <= source.cite(span.end)
        })
    };
    // The scanner follows values further within a file, so its edges may name more variables.
    for record in inventory.records() {
        let (Record::Edge(edge), basis) = (record, record.basis()) else { continue };
        if basis.reason == Reason::CapabilityEnv
            && basis.resolver_trace.value(Step::Bundle).is_none()
            && program.file(&edge.from).is_some_and(|file| !program.modules[file].is_test)
            && let Some(place) = edge.evidence.first()
        {
            let at = Cite::new(&edge.from, place.line);
            match edge.to.strip_prefix("process.env.").filter(|name| !name.contains('*')) {
                Some(name) if table.0.contains_key(name) => {}
                Some(name) => table.entry(name).read_at.push(at),
                None if edge.evidence.iter().all(|place| is_in_check(&Cite::new(&edge.from, place.line))) => {}
                None => {
                    gaps.at(GapKind::Variable, at, "the environment is used as a whole, so other variables may count")
                }
            }
        }
    }
    let own = documents.iter().filter(|document| !document.is_test);
    for (document, entry) in own.flat_map(|document| document.entries().map(move |entry| (document, entry))) {
        let names = match document.kind {
            DocumentKind::Variables => vec![entry.key.clone()],
            DocumentKind::Dockerfile if entry.key == "ENV" => {
                let words = script::commands(entry.value.text().unwrap_or_default()).concat();
                // `ENV A=1 B=2` sets several variables, and `ENV A 1 2` only one.
                let count = if words.first().is_some_and(|first| first.contains('=')) { words.len() } else { 1 };
                words.iter().take(count).filter_map(|word| word.split('=').next()).map(str::to_owned).collect()
            }
            _ => Vec::new(),
        };
        for name in names {
            table.entry(&name).declared_at.push(document.cite(entry));
        }
    }
    table.sorted()
}

/// Returns the settings that the code reads through a configuration package, as in `config.get('port')`.
pub fn settings(program: &Program, gaps: &Gaps) -> Vec<Setting> {
    let mut table = Table::default();
    for (call, callee) in &program.external_calls {
        if catalog::matches_any(&DESCRIBE.settings, callee.package())
            && matches!(callee.method(), Some("get" | "getOrThrow" | "has"))
        {
            let args = program.arguments(*call);
            let default = args.get(1).copied().filter(|&second| !matches!(program.kind(second), Kind::Object(_)));
            if let Some(&name) = args.first() {
                table.read(program, program.values(name), *call, default, gaps);
            }
        }
    }
    table.sorted()
}
