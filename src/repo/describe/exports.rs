//! What each module exports.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::flow::Flow;
use super::gap::{GapKind, Gaps};
use super::importers::{self, Importer};
use super::program::{At, Field, Program, Thing, Value};
use super::shape::{self, by_name, read_all};
use super::signature::{Signature, signature};
use super::source::Cite;
use crate::js::ir::{Function, Kind, WHOLE_EXPORT};
use crate::record::vocabulary;

/// The name of what `module.exports = …` exports, unless that is a plain object.
pub const WHOLE: &str = "module.exports";

vocabulary! {
    ExportKind {
        Function = "function",
        Class = "class",
        Constant = "constant",
        Object = "object",
        Other = "other",
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Export {
    pub name: String,
    pub kind: ExportKind,
    #[serde(flatten)]
    pub at: Cite,
    /// It is set only under a condition, or in a function.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub conditional: bool,
    /// The export of another file that this one passes on, where all else is said of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passes_on: Option<Named>,
    /// The same for something of a package or of Node, as in `body-parser.json`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outside: Option<String>,
    #[serde(flatten)]
    pub signature: Option<Signature>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Json>,
    /// The methods of a class or object.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub methods: Vec<Method>,
    pub importers: Vec<Importer>,
    #[serde(skip)]
    pub node: At,
    #[serde(skip)]
    pub values: Vec<Value>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Named {
    pub name: String,
    #[serde(flatten)]
    pub at: Cite,
}

#[derive(Serialize, JsonSchema)]
pub struct Method {
    #[serde(flatten)]
    pub named: Named,
    #[serde(flatten)]
    pub signature: Signature,
}

/// An export before it is described, with the export of another file that it may be.
struct Found {
    name: String,
    node: At,
    values: Vec<Value>,
    is_certain: bool,
    origin: Option<(usize, Option<String>)>,
}

fn is_plain(program: &Program, value: &Value) -> bool {
    matches!(value, Value::Thing(Thing::Exports(_) | Thing::Namespace(_), _))
        || value.literal().is_some_and(|at| matches!(program.kind(at), Kind::Object(_)))
}

/// The value that a getter gives, where that is all it does.
fn got(program: &Program, field: &Field) -> At {
    let ir = program.ir(field.value);
    let is_defined = ir.call(field.at.id).is_some() || matches!(ir.parent(field.value.id), Some((_, Kind::Getter(_))));
    let returned = ir
        .subtree(field.value.id)
        .rev()
        .take(if is_defined { 16 } else { 0 })
        .find_map(|(id, _)| ir.returned(ir.func(id)?).next());
    returned.map_or(field.value, |id| field.value.to(id))
}

fn found_in(program: &Program, file: usize, gaps: &Gaps) -> Vec<Found> {
    let (wholes, stores, ir) = (program.whole(file), program.whole_fields(file), &program.modules[file].ir);
    let (mut all, mut fields, store) = (Vec::new(), Vec::new(), stores.last().filter(|_| !ir.is_module));
    if let Some(store) = store.filter(|_| !wholes.iter().all(|whole| is_plain(program, whole))) {
        let origin = importers::origin(program, store.value);
        all.push(Found {
            name: WHOLE.into(),
            node: store.at,
            values: wholes.clone(),
            is_certain: stores[0].is_certain,
            origin,
        });
    }
    for whole in &wholes {
        let found = program.fields_from(whole, None, store.map(|store| store.value));
        for &at in &found.open {
            gaps.at(
                GapKind::Export,
                program.cite(at),
                format!(
                    "{} may export names that are not known: {}",
                    program.modules[file].source.path.trim_start_matches('/'),
                    program.shown(at)
                ),
            );
        }
        fields.extend(found.found.into_iter().map(|mut field| {
            field.is_certain &= wholes.len() == 1;
            field
        }));
    }
    fields.retain(|field| match &*field.name {
        "__esModule" | "prototype" => false,
        "constructor" => matches!(program.kind(field.at), Kind::Store { .. }),
        // A function's own cannot be set.
        "length" => program.functions(&wholes).is_empty() || field.is_certain,
        _ => !field.is_private,
    });
    // What a file sets that this one does not import is there only once that file has loaded.
    let loaded = std::cell::LazyCell::new(|| program.closure(file));
    fields.iter_mut().for_each(|field| field.is_certain &= field.at.file == file || loaded.contains(&field.at.file));
    for group in by_name(fields) {
        let (field, mut values) = (&group[group.len() - 1], read_all(program, &group));
        let is_type =
            || program.declared_type(field.value, 0).is_some() && values.iter().all(|value| *value == Value::Undefined);
        if ir.is_module && is_type() {
            continue;
        }
        if values.len() > 1 && group.len() > 1 {
            values.retain(|value| *value != Value::Undefined);
        }
        // What another file named comes in where this one imports a module that has it.
        let has_it = |&(at, target): &(At, usize)| {
            program
                .whole(target)
                .iter()
                .any(|whole| program.fields(whole, Some(&field.name)).found.iter().any(|it| it.at == field.at))
                && at.file == file
        };
        let mut imports = ir
            .all()
            .filter(|_| field.at.file != file)
            .filter_map(|(id, _)| Some((At { file, id }, program.imported(At { file, id })?)));
        let (node, origin) = match if field.at.file == file { None } else { imports.find(has_it) } {
            Some((import, target)) => (import, Some((target, Some(field.name.clone())))),
            None if field.at.file == file => (field.at, importers::origin(program, got(program, field))),
            None => match store.map(|store| store.at).or_else(|| ir.all().next().map(|(id, _)| At { file, id })) {
                Some(node) => (node, None),
                None => continue,
            },
        };
        all.push(Found {
            name: field.name.clone(),
            node,
            values,
            is_certain: group[0].is_certain && !field.is_deletion(),
            origin,
        });
    }
    all
}

fn describe(flow: &Flow, export: &mut Export, gaps: &Gaps) {
    let program = flow.program;
    let known: Vec<_> = export.values.iter().filter(|value| **value != Value::Undefined).collect();
    let (kind, owner) =
        match (&known[..], known.first().and_then(|value| value.literal()).map(|at| (at, program.kind(at)))) {
            ([_], Some((at, Kind::Class(_)))) => (ExportKind::Class, Some(Value::Thing(Thing::Prototype(at), None))),
            ([_], Some((at, Kind::Function(_)))) => {
                (ExportKind::Function, Some(Value::Thing(Thing::Prototype(at), None)))
            }
            ([one], _) if is_plain(program, one) || matches!(one, Value::Thing(Thing::Instance(_), _)) => {
                (ExportKind::Object, Some((*one).clone()))
            }
            _ => (ExportKind::Other, None),
        };
    export.value = shape::constant(program, &export.values);
    export.kind = if export.value.is_some() { ExportKind::Constant } else { kind };
    if export.passes_on.is_some() {
        export.value = None;
        return;
    }
    if let [Value::Outside(outside)] = known[..]
        && outside.calls().next().is_none()
        && outside.root != "process"
    {
        export.outside = Some(outside.dotted());
        return;
    }
    export.signature =
        known.first().filter(|_| owner.is_some()).and_then(|value| signature(flow, program.runs(value)?, gaps));
    let mut has_data = false;
    for group in by_name(owner.map(|owner| program.fields(&owner, None).found).unwrap_or_default()) {
        let (field, functions) = (&group[0], program.functions(&read_all(program, &group)));
        has_data |= functions.is_empty();
        if let ([function], false) = (&functions[..], field.is_private || field.name == "constructor") {
            let named = Named { name: field.name.clone(), at: program.cite(field.at) };
            export.methods.extend(signature(flow, *function, gaps).map(|signature| Method { named, signature }));
        }
    }
    if export.kind == ExportKind::Other || export.kind == ExportKind::Object && has_data && export.methods.is_empty() {
        gaps.at(
            GapKind::Value,
            export.at.clone(),
            format!("the value of the export {} is computed, withheld or no JSON", export.name),
        );
    }
}

pub fn all(flow: &Flow, gaps: &Gaps) -> Vec<Export> {
    let program = flow.program;
    let found: Vec<_> = program.own().flat_map(|(file, _)| found_in(program, file, gaps)).collect();
    let places: BTreeMap<_, _> =
        found.iter().enumerate().map(|(index, it)| ((it.node.file, it.name.as_str()), index)).collect();
    let place = |(file, name): &(usize, Option<String>)| {
        let whole = places.get(&(*file, WHOLE)).filter(|_| name.as_ref().is_none_or(|name| name == "default"));
        name.as_deref().and_then(|name| places.get(&(*file, name))).or(whole).copied()
    };
    let origins: Vec<_> = found.iter().map(|it| place(it.origin.as_ref()?)).collect();
    let chain = |start: usize| std::iter::successors(Some(start), |&index| origins[index]).take(16);
    let mut importers = vec![BTreeMap::<(usize, bool), Importer>::new(); found.len()];
    for (key, nodes) in importers::taken(program) {
        let of_module = || places.range((key.0, "")..(key.0 + 1, "")).map(|(_, index)| *index);
        let (taken, whole): (Vec<_>, _) = match place(&key).or(places.get(&(key.0, WHOLE)).copied()) {
            Some(index) => (vec![index], false),
            None => (of_module().filter(|_| key.1.is_none()).collect(), true),
        };
        for (start, &node) in taken.into_iter().flat_map(|start| nodes.iter().map(move |node| (start, node))) {
            for index in chain(start).filter(|&index| found[index].node.file != node.file) {
                let through = (index != start).then(|| program.cite(found[start].node).file);
                let importer =
                    Importer { at: program.cite(node), whole, test: program.modules[node.file].is_test, through, node };
                importers[index]
                    .entry((node.file, whole))
                    .and_modify(|first| *first = importer.clone().min(first.clone()))
                    .or_insert(importer);
            }
        }
    }
    let export = |(index, (it, importers)): (usize, (&Found, BTreeMap<_, _>))| {
        let origin =
            chain(index).last().filter(|&last| last != index && origins[last].is_none()).map(|last| &found[last]);
        let mut importers: Vec<Importer> = importers.into_values().collect();
        importers.dedup_by_key(|importer| importer.node.file);
        let mut export = Export {
            name: it.name.clone(),
            kind: ExportKind::Other,
            at: program.cite(it.node),
            conditional: !it.is_certain,
            passes_on: origin.map(|origin| Named { name: origin.name.clone(), at: program.cite(origin.node) }),
            outside: None,
            signature: None,
            value: None,
            methods: Vec::new(),
            importers,
            node: it.node,
            values: it.values.clone(),
        };
        describe(flow, &mut export, gaps);
        export
    };
    let exports: Vec<_> = found.iter().zip(importers).enumerate().map(export).collect();
    count(program, &places.into_keys().collect(), gaps);
    exports
}

/// Adds a gap for each name that is written as an export, but is not among the recorded ones.
fn count(program: &Program, recorded: &BTreeSet<(usize, &str)>, gaps: &Gaps) {
    for (file, module) in program.own() {
        let ir = &module.ir;
        // A bundle has modules of its own inside.
        let wraps_a_module = |function: &&Function| {
            function
                .signature
                .iter()
                .any(|param| matches!(module.source.raw(ir[param.node].span()), "exports" | "module"))
        };
        let wrappers: Vec<_> =
            ir.functions.iter().filter(wraps_a_module).map(|function| ir[function.node].span()).collect();
        for export in &module.symbols.exports.named {
            let (name, offset) = (&*export.name, export.offset as usize);
            let is_explained = matches!(name, WHOLE_EXPORT | "__esModule" | "prototype" | "constructor")
                || recorded.contains(&(file, name))
                || program.declared_type(At { file, id: export.value }, 0).is_some()
                || wrappers.iter().any(|span| span.contains(&offset))
                // It is set on the first `exports`, which the file then replaces.
                || !program.fields(&Value::Thing(Thing::Exports(file), None), Some(name)).found.is_empty();
            if !is_explained {
                gaps.at(
                    GapKind::Export,
                    module.source.cite(offset),
                    format!("{name} is written as an export, but does not seem to reach the module's exports"),
                );
            }
        }
    }
}
