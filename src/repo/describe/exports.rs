//! Lists what each module exports, and who imports it. The exports are the properties of the value that `require` would
//! return, so ES modules and CommonJS are read in the same way.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::flow::Flow;
use super::gap::{GapKind, Gaps};
use super::importers::{self, ExportKey, Importer};
use super::program::{Field, Module, NodeRef, Object, Program, Value};
use super::shape::{self, group_by_name, read_all};
use super::signature::{Signature, signature};
use super::source::Cite;
use crate::js::ir::{Function, Kind, Parameter, WHOLE_EXPORT};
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
    pub node: NodeRef,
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

/// An export as it is found in its module, before it is described.
struct RawExport {
    name: String,
    node: NodeRef,
    values: Vec<Value>,
    is_certain: bool,
    /// The export of another module that it passes on.
    origin: Option<ExportKey>,
}

/// Returns whether a value is an object literal, the first `exports` of a file, or a module namespace.
fn is_plain_object(program: &Program, value: &Value) -> bool {
    matches!(value, Value::Object(Object::Exports(_) | Object::Namespace(_), _))
        || value.literal().is_some_and(|at| matches!(program.kind(at), Kind::Object(_)))
}

/// Returns the value that a field's getter returns, or the field's own value if it has no getter.
fn getter_result(program: &Program, field: &Field) -> NodeRef {
    let ir = program.ir(field.value);
    // A field that a call sets comes from `Object.defineProperty` or a helper like it.
    if ir.call(field.at.id).is_none() && !matches!(ir.parent(field.value.id), Some((_, Kind::Getter(_)))) {
        return field.value;
    }
    let returned = ir.subtree(field.value.id).rev().take(16).find_map(|(id, _)| ir.returned(ir.func(id)?).next());
    returned.map_or(field.value, |id| field.value.to(id))
}

/// Returns the exports of one module.
fn raw_exports(program: &Program, file: usize, gaps: &Gaps) -> Vec<RawExport> {
    let (wholes, stores) = (program.module_exports(file), program.module_exports_fields(file));
    let Module { ir, source, .. } = &program.modules[file];
    let store = if ir.is_module { None } else { stores.last() };
    let (mut all, mut fields) = (Vec::new(), Vec::new());
    if let Some(store) = store
        && !wholes.iter().all(|whole| is_plain_object(program, whole))
    {
        let (origin, is_certain) = (importers::origin(program, store.value), stores[0].is_certain);
        all.push(RawExport { name: WHOLE.into(), node: store.at, values: wholes.clone(), is_certain, origin });
    }
    for whole in &wholes {
        let found = program.fields_from(whole, None, store.map(|store| store.value));
        for &at in &found.open {
            let path = source.path.trim_start_matches('/');
            let message = format!("{path} may export names that are not known: {}", program.shown(at));
            gaps.at(GapKind::Export, program.cite(at), message);
        }
        fields.extend(found.found);
    }
    for field in &mut fields {
        field.is_certain &= wholes.len() == 1;
    }
    fields.retain(|field| match &*field.name {
        "__esModule" | "prototype" => false,
        "constructor" => matches!(program.kind(field.at), Kind::Store { .. }),
        // The `length` of a function cannot be assigned.
        "length" => program.functions(&wholes).is_empty() || field.is_certain,
        _ => !field.is_private,
    });
    // A field that is set by a file which this one does not import exists only if something else loads that file.
    let loaded = LazyCell::new(|| program.closure(file));
    for field in &mut fields {
        field.is_certain &= field.at.file == file || loaded.contains(&field.at.file);
    }
    let nodes = || ir.all().map(|(id, _)| NodeRef { file, id });
    let imports: LazyCell<Vec<_>, _> =
        LazyCell::new(|| nodes().filter_map(|at| Some((at, program.imported(at)?))).collect());
    for group in group_by_name(fields) {
        let (field, mut values) = (&group[group.len() - 1], read_all(program, &group));
        let is_type =
            || program.declared_type(field.value, 0).is_some() && values.iter().all(|value| *value == Value::Undefined);
        if ir.is_module && is_type() {
            continue;
        }
        if values.len() > 1 && group.len() > 1 {
            values.retain(|value| *value != Value::Undefined);
        }
        let exports_field = |target: usize| {
            let has_field =
                |whole: &Value| program.fields(whole, Some(&field.name)).found.iter().any(|own| own.at == field.at);
            program.module_exports(target).iter().any(has_field)
        };
        // A field that another file sets is cited where this one imports a module that has it.
        let (node, origin) = if field.at.file == file {
            (field.at, importers::origin(program, getter_result(program, field)))
        } else if let Some(&(import, target)) = imports.iter().find(|(_, target)| exports_field(*target)) {
            (import, Some((target, Some(field.name.to_string()))))
        } else {
            let Some(node) = store.map(|store| store.at).or_else(|| nodes().next()) else { continue };
            (node, None)
        };
        let is_certain = group[0].is_certain && !field.is_deletion();
        all.push(RawExport { name: field.name.to_string(), node, values, is_certain, origin });
    }
    all
}

/// Fills in the kind of an export, and its value, signature and methods.
fn describe(flow: &Flow, export: &mut Export, gaps: &Gaps) {
    let program = flow.program;
    let known: Vec<_> = export.values.iter().filter(|value| **value != Value::Undefined).collect();
    let literal = known.first().and_then(|value| value.literal()).map(|at| (at, program.kind(at)));
    let prototype = |at| Some(Value::Object(Object::Prototype(at), None));
    // The owner is the object that has the export's methods.
    let (kind, owner) = match (&known[..], literal) {
        ([_], Some((at, Kind::Class(_)))) => (ExportKind::Class, prototype(at)),
        ([_], Some((at, Kind::Function(_)))) => (ExportKind::Function, prototype(at)),
        ([one], _) if is_plain_object(program, one) || matches!(one, Value::Object(Object::Instance(_), _)) => {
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
    if let [Value::External(outside)] = known[..]
        && outside.calls().next().is_none()
        && outside.root != "process"
    {
        export.outside = Some(outside.dotted());
        return;
    }
    if owner.is_some() {
        export.signature = program.function_run_by(known[0]).and_then(|function| signature(flow, function, gaps));
    }
    let mut has_data = false;
    for group in group_by_name(owner.map(|owner| program.fields(&owner, None).found).unwrap_or_default()) {
        let (field, functions) = (&group[0], program.functions(&read_all(program, &group)));
        has_data |= functions.is_empty();
        if let ([function], false) = (&functions[..], field.is_private || field.name == "constructor") {
            let named = Named { name: field.name.to_string(), at: program.cite(field.at) };
            export.methods.extend(signature(flow, *function, gaps).map(|signature| Method { named, signature }));
        }
    }
    if export.kind == ExportKind::Other || export.kind == ExportKind::Object && has_data && export.methods.is_empty() {
        let message = format!("the value of the export {} is computed, withheld or no JSON", export.name);
        gaps.at(GapKind::Value, export.at.clone(), message);
    }
}

/// Returns the exports of every module that is no test.
pub fn all(flow: &Flow, gaps: &Gaps) -> Vec<Export> {
    let program = flow.program;
    let found = flow.map_batches(|flow, files| {
        let own = files.filter(|&file| !flow.program.modules[file].is_test);
        own.flat_map(|file| raw_exports(flow.program, file, gaps)).collect()
    });
    let indexes: BTreeMap<_, _> =
        found.iter().enumerate().map(|(index, raw)| ((raw.node.file, raw.name.as_str()), index)).collect();
    let index_of = |file: usize, name: &str| indexes.get(&(file, name)).copied();
    let resolve = |(file, name): &ExportKey| match name.as_deref() {
        None => index_of(*file, WHOLE),
        Some("default") => index_of(*file, "default").or(index_of(*file, WHOLE)),
        Some(name) => index_of(*file, name),
    };
    let origins: Vec<_> = found.iter().map(|raw| resolve(raw.origin.as_ref()?)).collect();
    // A chain is an export, the one that it passes on, and so forth.
    let chain = |start: usize| std::iter::successors(Some(start), |&index| origins[index]).take(16);
    // Each export keeps the first import by name and the first as a whole of each importing file.
    let mut importers = vec![BTreeMap::<(usize, bool), Importer>::new(); found.len()];
    for (key @ (file, _), nodes) in &importers::by_export(program) {
        let (taken, whole) = match resolve(key).or(index_of(*file, WHOLE)) {
            Some(index) => (vec![index], false),
            None if key.1.is_some() => continue,
            None => (indexes.range((*file, "")..(file + 1, "")).map(|(_, index)| *index).collect(), true),
        };
        for (start, &node) in taken.into_iter().flat_map(|start| nodes.iter().map(move |node| (start, node))) {
            let test = program.modules[node.file].is_test;
            for index in chain(start).filter(|&index| found[index].node.file != node.file) {
                let through = (index != start).then(|| program.cite(found[start].node).file);
                let importer = Importer { at: program.cite(node), whole, test, through, node };
                if importers[index].get(&(node.file, whole)).is_none_or(|first| importer < *first) {
                    importers[index].insert((node.file, whole), importer);
                }
            }
        }
    }
    let export = |flow: &Flow, index: usize| {
        let (program, raw) = (flow.program, &found[index]);
        let origin = chain(index).last().filter(|&last| last != index && origins[last].is_none());
        let mut importers: Vec<Importer> = importers[index].values().cloned().collect();
        importers.dedup_by_key(|importer| importer.node.file);
        let mut export = Export {
            name: raw.name.clone(),
            kind: ExportKind::Other,
            at: program.cite(raw.node),
            conditional: !raw.is_certain,
            passes_on: origin.map(|last| Named { name: found[last].name.clone(), at: program.cite(found[last].node) }),
            outside: None,
            signature: None,
            value: None,
            methods: Vec::new(),
            importers,
            node: raw.node,
            values: raw.values.clone(),
        };
        describe(flow, &mut export, gaps);
        export
    };
    let exports = flow.map_batches(|flow, files| {
        (0..found.len())
            .filter(|&index| files.contains(&found[index].node.file))
            .map(|index| export(flow, index))
            .collect()
    });
    cross_check(program, &indexes.into_keys().collect(), gaps);
    exports
}

/// Adds a gap for each name that is written as an export, but is not among the recorded ones.
fn cross_check(program: &Program, recorded: &BTreeSet<(usize, &str)>, gaps: &Gaps) {
    for (file, module) in program.own() {
        let ir = &module.ir;
        // A bundle wraps each of its modules in a function, whose exports are not those of the file.
        let is_module_param =
            |param: &Parameter| matches!(module.source.raw(ir[param.node].span()), "exports" | "module");
        let wraps_a_module = |function: &&Function| function.signature.iter().any(is_module_param);
        let wrappers: Vec<_> =
            ir.functions.iter().filter(wraps_a_module).map(|function| ir[function.node].span()).collect();
        for export in &module.symbols.exports.named {
            let (name, offset) = (&*export.name, export.offset as usize);
            let is_explained = matches!(name, WHOLE_EXPORT | "__esModule" | "prototype" | "constructor")
                || recorded.contains(&(file, name))
                || program.declared_type(NodeRef { file, id: export.value }, 0).is_some()
                || wrappers.iter().any(|span| span.contains(&offset))
                // It is set on the first `exports`, which the file then replaces.
                || !program.fields(&Value::Object(Object::Exports(file), None), Some(name)).found.is_empty();
            if !is_explained {
                let message =
                    format!("{name} is written as an export, but does not seem to reach the module's exports");
                gaps.at(GapKind::Export, module.source.cite(offset), message);
            }
        }
    }
}
