//! Follows a name from its declaration through exports, imports and re-exports, with a worklist over the files' IR.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::group::{Basis, Group, Location};
use crate::js::ir::{Detail, Ir, Kind, NodeId, RegionId, VarId, VarRole, WHOLE_EXPORT};
use crate::js::symbols::{Export, ImportUse, Symbols, Taken};
use crate::js::{self, Dialect};
use crate::record::{Position, Problem};
use crate::repo::checkout::Repo;
use crate::repo::query::imports::Imports;
use crate::repo::query::tooling::code;

#[derive(Default)]
pub(super) struct Traced {
    pub groups: Vec<Group>,
    /// Properties of that name, whose owner only types could tell.
    pub by_name: BTreeMap<Location, Basis>,
    /// The declarations and uses of variables. An index that is fresh has each of them too.
    pub certain: BTreeSet<Location>,
    /// The files that could not be parsed.
    pub unread: BTreeSet<String>,
}

/// A parsed file.
struct File {
    path: String,
    ir: Ir,
    symbols: Symbols,
    /// The line and column of every offset at which the IR has a name.
    positions: BTreeMap<u32, Position>,
}

impl File {
    fn parse(path: &str, text: &str, dialect: Dialect) -> Result<Self, Problem> {
        let ir = js::lower(text, dialect, Detail::Names)?;
        let declarations = ir.vars.iter().map(|var| var.declared_at);
        let offsets: BTreeSet<_> =
            ir.all().flat_map(|(id, _)| [ir[id].start, ir.name_offset(id)]).chain(declarations).collect();
        let offsets = Vec::from_iter(offsets);
        let positions = offsets.iter().copied().zip(js::locate(text, &offsets)).collect();
        Ok(Self { path: path.to_owned(), symbols: Symbols::of(&ir), ir, positions })
    }

    fn location(&self, offset: u32) -> Location {
        Location { file: self.path.clone(), position: self.positions[&offset] }
    }

    /// Returns the declared variable that a value is assigned to.
    fn assigned_to(&self, value: NodeId) -> Option<VarId> {
        let outermost = std::iter::successors(Some(value), |&inner| self.ir.passed_on(inner)).last()?;
        match *self.ir.parent(outermost)?.1 {
            Kind::Write { var, .. } if self.is_declared(var) => Some(var),
            _ => None,
        }
    }

    /// Returns the declared variable that an export gives. A function expression has one for its own name.
    fn exported_variable(&self, export: &Export) -> Option<VarId> {
        match *self.ir.kind(export.value) {
            Kind::Read { var, .. } | Kind::Write { var, .. } if self.is_declared(var) => Some(var),
            _ => None,
        }
    }

    /// Returns the variable of the namespace that exports a variable. Only a namespace is a hoisted object.
    fn namespace_of(&self, member: VarId) -> Option<VarId> {
        let ir = &self.ir;
        ir.reads(member).find_map(|read| {
            let (prop, Kind::Prop { .. }) = ir.parent(read)? else { return None };
            match *ir.parent(ir[prop].parent)?.1 {
                Kind::Write { var, region: RegionId::HOISTED, .. } => Some(var),
                _ => None,
            }
        })
    }

    fn is_declared(&self, var: VarId) -> bool {
        matches!(self.ir[var].role, VarRole::Declared | VarRole::Type)
    }

    /// Returns the offset of a node's name if it is the property `name`, which only types could tell the owner of.
    fn property_named(&self, node: NodeId, name: &str) -> Option<u32> {
        let ir = &self.ir;
        let is_import = |object| {
            ir.var(object)
                .and_then(|var| ir.first_value(var))
                .is_some_and(|value| matches!(ir.kind(value), Kind::Import { .. }))
        };
        let is_property = match ir.kind(node) {
            Kind::Member { object, name: own } => own == name && !is_import(*object),
            Kind::Prop { name: own, .. } => own == name,
            Kind::Name(own) if own == name => match ir.parent(node) {
                Some((_, Kind::Concat { .. })) => false,
                // `constructor(public a)` implies `this.a = a`, with both names at one place. That is not a use.
                Some((_, &Kind::Store { value, .. })) => ir[value].start != ir[node].start,
                _ => true,
            },
            _ => false,
        };
        is_property.then(|| ir.name_offset(node))
    }
}

/// Something in a file that holds the symbol.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Holder {
    Variable(VarId),
    /// A node that takes it from an imported module.
    Import(NodeId),
    Export {
        name: String,
        is_common_js: bool,
    },
}

/// One item of the worklist.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct State {
    file: String,
    holder: Holder,
    /// Set where the holder is a module object, which has the symbol as this property.
    member: Option<String>,
}

impl State {
    fn new(file: &File, holder: Holder, member: Option<&str>) -> Self {
        Self { file: file.path.clone(), holder, member: member.map(str::to_owned) }
    }

    fn of_export(file: &File, export: &Export, member: Option<&str>) -> Self {
        Self::new(file, Holder::Export { name: export.name.to_string(), is_common_js: export.is_common_js }, member)
    }
}

struct Tracer<'t> {
    repo: &'t Repo,
    imports: &'t Imports,
    files: BTreeMap<String, Option<Rc<File>>>,
    traced: Traced,
}

impl Tracer<'_> {
    /// Returns a file, which is parsed at its first use. `None` if it is no code or does not parse.
    fn file(&mut self, path: &str) -> Option<Rc<File>> {
        let parse = || {
            let (text, dialect) = code(self.repo, path)?;
            let parsed = crate::scan::contained(|| File::parse(path, &text, dialect));
            if parsed.is_err() {
                self.traced.unread.insert(path.to_owned());
            }
            parsed.ok().map(Rc::new)
        };
        self.files.entry(path.to_owned()).or_insert_with(parse).clone()
    }

    /// Adds to a group every use that can be reached from `start`.
    fn follow(&mut self, group: &mut Group, start: State) {
        let mut seen = BTreeSet::from([start.clone()]);
        let mut pending = vec![start];
        while let Some(State { file, holder, member }) = pending.pop() {
            let Some(file) = self.file(&file) else { continue };
            let member = member.as_deref();
            let next = match holder {
                Holder::Variable(var) => self.follow_variable(group, &file, var, member),
                Holder::Import(node) => follow_import(group, &file, node, member),
                Holder::Export { name, is_common_js } => self.follow_export(&file, &name, is_common_js, member),
            };
            pending.extend(next.into_iter().filter(|state| seen.insert(state.clone())));
        }
        if let Some(definition) = &group.definition {
            group.uses.remove(definition);
        }
    }

    /// Records the uses of a variable, and returns the exports that pass it on.
    fn follow_variable(&mut self, group: &mut Group, file: &File, var: VarId, member: Option<&str>) -> Vec<State> {
        let ir = &file.ir;
        if let Some(member) = member {
            for read in ir.reads(var) {
                add_member_use(group, file, read, member);
            }
        } else {
            let mentions = ir.reads(var).chain(ir[var].writes.iter().copied()).map(|node| ir.name_offset(node));
            for offset in mentions.chain([ir[var].declared_at]) {
                self.traced.certain.insert(file.location(offset));
                group.uses.insert(file.location(offset), Basis::Imports);
            }
        }
        passed_on_by(group, file, member, |export| file.exported_variable(export) == Some(var))
    }

    /// Returns the imports and the re-exports in other files that take the export `name` of a file.
    fn follow_export(&mut self, file: &File, name: &str, is_common_js: bool, member: Option<&str>) -> Vec<State> {
        let is_whole = name == WHOLE_EXPORT;
        let mut next = Vec::new();
        for import in self.imports.of(self.repo, &file.path) {
            let Some(importer) = self.file(&import.from) else { continue };
            for ImportUse { specifier, node, taken, through_default, .. } in &importer.symbols.imports {
                // Only for a CommonJS module is `default` the module again.
                if *specifier != *import.specifier || *through_default && !is_common_js && !is_whole {
                    continue;
                }
                let member = match taken {
                    Taken::Export(taken) if taken == name || is_whole && taken == "default" => member,
                    Taken::Export(taken) if is_whole && member == Some(taken) => None,
                    Taken::Alias | Taken::Whole if is_whole => member,
                    Taken::Whole if member.is_none() => Some(name),
                    _ => continue,
                };
                next.push(State::new(&importer, Holder::Import(*node), member));
            }
            let is_passed_on = importer.symbols.exports.stars.iter().any(|star| *star == *import.specifier);
            if is_passed_on && name != "default" && !is_whole {
                next.push(State::new(&importer, Holder::Export { name: name.to_owned(), is_common_js }, member));
            }
        }
        next
    }

    /// Follows each symbol that a file defines under `name`, at its top level or as an export.
    fn follow_definitions(&mut self, file: &File, name: &str) {
        let (ir, imports) = (&file.ir, &file.symbols.imports);
        let mut variables: BTreeSet<_> = (0..ir.vars.len() as u32).map(VarId).collect();
        variables.retain(|&var| ir[var].is_top_level && ir[var].name == name);
        let mut starts = Vec::new();
        for export in &file.symbols.exports.named {
            match file.exported_variable(export) {
                // `module.exports = function name() {}` is known by that name too.
                Some(var) if export.name == name || ir.assigned(export.value).is_some() && ir[var].name == name => {
                    variables.insert(var);
                }
                None if export.name == name && imports.iter().all(|import| import.node != export.value) => {
                    starts.push((export.offset, State::of_export(file, export, None)));
                }
                _ => {}
            }
        }
        // The exports of a namespace are none of the file, but they are symbols too.
        for (_, kind) in ir.all() {
            if let Kind::Export { name: exported, value } = kind
                && exported == name
            {
                variables.extend(ir.var(*value).filter(|&var| file.is_declared(var)));
            }
        }
        // A variable that is declared to hold an import is only another name for that.
        for import in imports {
            if let Some(var) = file.assigned_to(import.node)
                && ir.name_offset(ir[var].writes[0]) == ir[var].declared_at
                && import.node < ir[var].writes[0]
            {
                variables.remove(&var);
            }
        }
        for (offset, state) in starts {
            let mut group = Group { definition: Some(file.location(offset)), ..Group::default() };
            self.follow(&mut group, state);
            self.traced.groups.push(group);
        }
        for var in variables {
            let mut group = Group { definition: Some(file.location(ir[var].declared_at)), ..Group::default() };
            self.follow(&mut group, State::new(file, Holder::Variable(var), None));
            if let Some(namespace) = file.namespace_of(var) {
                self.follow(&mut group, State::new(file, Holder::Variable(namespace), Some(name)));
            }
            self.traced.groups.push(group);
        }
    }

    /// Follows what an import from outside the repository takes under `name`.
    fn follow_outside_import(&mut self, group: &mut Group, file: &File, import: &ImportUse, name: &str) {
        let is_kept_as_name = file.assigned_to(import.node).is_some_and(|var| file.ir[var].name == name);
        let member = match &import.taken {
            Taken::Export(taken) if taken == name || taken == "default" && is_kept_as_name => None,
            Taken::Alias if is_kept_as_name => None,
            Taken::Whole => Some(name),
            _ => return,
        };
        self.follow(group, State::new(file, Holder::Import(import.node), member));
    }
}

/// Records the use at a node that takes the symbol from a module, and returns where it goes from there.
fn follow_import(group: &mut Group, file: &File, node: NodeId, member: Option<&str>) -> Vec<State> {
    if let Some(member) = member {
        add_member_use(group, file, node, member);
    } else if file.ir.access(node).is_some() {
        group.uses.insert(file.location(name_of_access(&file.ir, node)), Basis::Imports);
    }
    let mut next = passed_on_by(group, file, member, |export| export.value == node);
    if let Some(var) = file.assigned_to(node) {
        next.push(State::new(file, Holder::Variable(var), member));
    }
    next
}

/// Records a use if the code accesses the property `member` of `object`.
fn add_member_use(group: &mut Group, file: &File, object: NodeId, member: &str) {
    if let Some((access, name)) = file.ir.access_of(object)
        && name == member
    {
        group.uses.insert(file.location(name_of_access(&file.ir, access)), Basis::Imports);
    }
}

/// Returns the offset of `b` in `a.b` and in `a.b = c`.
fn name_of_access(ir: &Ir, access: NodeId) -> u32 {
    if let Kind::Store { key, .. } = *ir.kind(access) { ir[key].start } else { ir.name_offset(access) }
}

/// Returns the exports that `passes_on` selects. The new name in `export { a as b }` is a use too.
fn passed_on_by(
    group: &mut Group,
    file: &File,
    member: Option<&str>,
    passes_on: impl Fn(&Export) -> bool,
) -> Vec<State> {
    let mut next = Vec::new();
    for export in file.symbols.exports.named.iter().filter(|export| passes_on(export)) {
        if member.is_none() && !export.is_common_js && export.name != "default" && export.name != WHOLE_EXPORT {
            group.uses.insert(file.location(export.offset), Basis::Imports);
        }
        next.push(State::of_export(file, export, member));
    }
    next
}

/// Finds the uses of a symbol, given as the parts of a name such as `Parser.parse`.
pub(super) fn trace(repo: &Repo, imports: &Imports, parts: &[&str]) -> Traced {
    let word = parts[parts.len() - 1];
    let mut tracer = Tracer { repo, imports, files: BTreeMap::new(), traced: Traced::default() };
    let mentioning = repo.sources().iter().filter(|file| code(repo, file).is_some_and(|(text, _)| text.contains(word)));
    let files: Vec<_> = mentioning.filter_map(|file| tracer.file(file)).collect();

    if let [name] = parts {
        let own = imports.to.iter().filter(|(to, _)| repo.is_source(to)).flat_map(|(_, imports)| imports);
        let own: BTreeSet<_> = own.map(|import| (import.from.as_str(), import.specifier.as_str())).collect();
        let mut packages = BTreeMap::<String, Group>::new();
        for file in &files {
            tracer.follow_definitions(file, name);
            for import in file.symbols.imports.iter().filter(|import| !own.contains(&(&file.path, &import.specifier))) {
                let group = packages.entry(import.specifier.trim_start_matches("node:").to_owned()).or_default();
                tracer.follow_outside_import(group, file, import, name);
            }
        }
        let used = packages.into_iter().filter(|(_, group)| !group.uses.is_empty());
        tracer.traced.groups.extend(used.map(|(package, group)| Group { package: Some(package), ..group }));
    }

    if tracer.traced.groups.is_empty() {
        for file in &files {
            let offsets = file.ir.all().filter_map(|(node, _)| file.property_named(node, word));
            tracer.traced.by_name.extend(offsets.map(|offset| (file.location(offset), Basis::Name)));
        }
    }
    tracer.traced
}
