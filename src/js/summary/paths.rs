//! Finds the paths that code builds from its own folder or from the working folder, such as `path.join(__dirname, 'views')`.
//!
//! Such a path mostly goes to another package, which reads or loads it under a name that a scan cannot know there.

use rustc_hash::{FxHashMap, FxHashSet};

use super::data::{ModuleSummary, NamedPath, PathBase};
use crate::js::ir::{Ir, Kind, NodeId};
use crate::limits;

/// Stands for the name of the file itself, in a path that is relative to its folder.
const OWN_NAME: &str = "./<file>";

/// Adds each path to the function that builds it. A path that only serves as the start of longer ones is left out.
pub(super) fn find(ir: &Ir, summary: &mut ModuleSummary) {
    let mut finder = Finder { ir, paths: FxHashMap::default(), extended: FxHashSet::default() };
    let mut found = Vec::new();
    for (node, kind) in ir.all() {
        if let Some(path) = finder.path(node, kind).filter(|path| path.relative.len() <= limits::PATH_BYTES) {
            finder.paths.insert(node, path);
            found.push(node);
        }
    }
    for node in found {
        let is_only_stored = match *ir.kind(ir[node].parent) {
            Kind::Write { var, .. } => ir[var].writes.len() == 1 && !ir[var].shared,
            _ => false,
        };
        let path = &finder.paths[&node];
        let paths = &mut summary.functions[ir[node].function.0 as usize].paths;
        let is_new = paths.last() != Some(path);
        if is_new && !is_only_stored && !finder.extended.contains(&node) && !path.relative.ends_with(OWN_NAME) {
            paths.push(path.clone());
        }
    }
    // A function that lies above a variable's declaration reads it before the pass has seen its value.
    for (node, _) in ir.all().filter(|(node, _)| !finder.paths.contains_key(node)) {
        if let Some(path) = finder.of_variable(node).filter(|path| !path.relative.ends_with(OWN_NAME)) {
            summary.functions[ir[node].function.0 as usize].paths.push(path);
        }
    }
}

struct Finder<'a> {
    ir: &'a Ir,
    /// The path that each node stands for, if it is known to be one.
    paths: FxHashMap<NodeId, NamedPath>,
    /// The nodes whose path is the start of another.
    extended: FxHashSet<NodeId>,
}

impl Finder<'_> {
    fn path(&mut self, node: NodeId, kind: &Kind) -> Option<NamedPath> {
        let ir = self.ir;
        let start = |base, relative: &str| Some(NamedPath { base, relative: relative.to_owned(), is_whole: true });
        match *kind {
            Kind::Read { var, .. } if ir[var].name == "__dirname" => start(PathBase::OwnFolder, "."),
            Kind::Read { var, .. } if ir[var].name == "__filename" => start(PathBase::OwnFolder, OWN_NAME),
            Kind::Read { .. } => self.of_variable(node),
            Kind::Member { object, ref name } => match &**name {
                "dirname" if ir.is_global(object, "import.meta") => start(PathBase::OwnFolder, "."),
                "url" | "filename" if ir.is_global(object, "import.meta") => start(PathBase::OwnFolder, OWN_NAME),
                "href" | "pathname" => self.extend(object, "", &[], ""),
                _ => None,
            },
            Kind::Call { callee, args, .. } => match (ir.last_name(callee)?, &ir[args]) {
                ("cwd", []) => start(PathBase::WorkingFolder, "."),
                ("fileURLToPath" | "normalize" | "pathToFileURL", &[path]) => self.extend(path, "", &[], ""),
                ("dirname", &[path]) => self.extend(path, "/..", &[], ""),
                ("URL", &[path, base]) => {
                    let is_folder = self.paths.get(&base)?.relative.ends_with('/');
                    self.extend(base, if is_folder { "" } else { "/.." }, &[path], "/")
                }
                ("join" | "resolve", [first, rest @ ..]) if self.paths.contains_key(first) => {
                    self.extend(*first, "", rest, "/")
                }
                ("resolve", parts @ [first, ..]) if is_path_method(ir, callee) => {
                    constant(ir, *first).filter(|text| !text.starts_with('/'))?;
                    Some(appended(ir, start(PathBase::WorkingFolder, ".")?, parts, "/"))
                }
                _ => None,
            },
            Kind::Concat { parts, .. } => {
                let first = ir[parts].iter().position(|part| self.paths.contains_key(part))?;
                self.extend(ir[parts][first], "", &ir[parts][first + 1..], "")
            }
            _ => None,
        }
    }

    /// Returns the path of a read, if its variable is written once and with a path.
    fn of_variable(&self, read: NodeId) -> Option<NamedPath> {
        let var = self.ir.var(read).filter(|&var| self.ir[var].writes.len() == 1)?;
        self.paths.get(&self.ir.first_value(var)?).cloned()
    }

    /// Returns the path of `start`, followed by a fixed text and then by parts that each come after a separator.
    fn extend(&mut self, start: NodeId, fixed: &str, parts: &[NodeId], separator: &str) -> Option<NamedPath> {
        let mut path = self.paths.get(&start)?.clone();
        self.extended.insert(start);
        if path.is_whole {
            path.relative += fixed;
            path = appended(self.ir, path, parts, separator);
        }
        Some(path)
    }
}

/// Appends the parts up to the first one that is not constant, and then drops the unfinished last name.
fn appended(ir: &Ir, mut path: NamedPath, parts: &[NodeId], separator: &str) -> NamedPath {
    for &part in parts {
        path.relative += separator;
        let Some(text) = constant(ir, part) else {
            if let Kind::Concat { parts, .. } = *ir.kind(part) {
                path.relative.extend(ir[parts].iter().map_while(|&piece| constant(ir, piece)));
            }
            path.relative.truncate(path.relative.rfind('/').unwrap_or(path.relative.len()));
            path.is_whole = false;
            break;
        };
        path.relative += text;
    }
    path
}

/// Returns the text of a string, or of a variable that only ever holds that string.
fn constant(ir: &Ir, node: NodeId) -> Option<&str> {
    let stored = ir.var(node).filter(|&var| ir[var].writes.len() == 1).and_then(|var| ir.first_value(var));
    ir.text(stored.unwrap_or(node)).map(|text| &**text)
}

/// Returns whether a `resolve` is likely that of `node:path`, and not that of a promise or of `require`.
fn is_path_method(ir: &Ir, callee: NodeId) -> bool {
    let is_path = |name: &str| name.to_ascii_lowercase().contains("path");
    let stored = ir.var(callee).and_then(|var| ir.first_value(var));
    let Some((object, _)) = ir.member(stored.unwrap_or(callee)) else { return false };
    let object = ir.through_temporary(object);
    ir.last_name(object).is_some_and(is_path) || ir.imported(object).is_some_and(|(specifier, _)| is_path(specifier))
}
