//! `query importers`: finds the files that import a file or a package, by a breadth-first search of the import graph.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::Serialize;

use super::imports::{Import, Imports};
use crate::catalog;
use crate::formats::manifest::naming;
use crate::repo::checkout::Repo;
use crate::support::path;
use crate::support::text::count;
use crate::views::{Look, Page, Tone, View, place};

/// The answer of `query importers`.
#[derive(Serialize)]
pub struct Importers {
    target: String,
    /// One import for each importing file, the nearest first.
    importers: Vec<Importer>,
    /// The other files with a load that could lead to the target, each with a phrase that says why.
    uncertain: BTreeMap<String, String>,
}

#[derive(Serialize)]
struct Importer {
    #[serde(flatten)]
    import: Import,
    /// The number of imports between the file and the target, which is 1 for a direct importer.
    depth: usize,
}

/// Returns the imports that name a package or builtin module, or that lead into the package from outside it.
fn imports_of_package<'i>(repo: &Repo, imports: &'i Imports, name: &str) -> Vec<&'i Import> {
    let builtin = catalog::builtin(name).map(|name| format!("node:{name}"));
    let workspace = repo.manifests().find(|(_, manifest)| manifest.name.as_deref() == Some(name));
    let is_inside = |file: &str| match (naming::package_in_path(file), workspace) {
        (Some((installed, _)), _) => installed == name,
        (None, Some((workspace, _))) => {
            file.starts_with('/') && repo.project_of(file).is_some_and(|project| project.folder == workspace.folder)
        }
        (None, None) => false,
    };
    let names_it = |import: &Import| {
        path::below(name, &import.specifier).is_some()
            || builtin.as_ref().is_some_and(|builtin| path::below(builtin, &import.to).is_some())
    };
    let all = imports.to.values().flatten();
    all.filter(|import| names_it(import) || is_inside(&import.to) && !is_inside(&import.from)).collect()
}

/// Pairs imports with their depth. Only a file's first import is reported, so certain imports of values come first.
fn best_first(mut imports: Vec<&Import>, depth: usize) -> impl Iterator<Item = (&Import, usize)> {
    imports.sort_by_key(|import| (!import.sure, import.types_only));
    imports.into_iter().map(move |import| (import, depth))
}

impl Importers {
    /// Finds the importers of `target`, which is a rooted path, or else the name of a package or builtin module.
    pub fn new(repo: &Repo, imports: &Imports, target: &str, transitive: bool) -> Self {
        let is_file = target.starts_with('/');
        let direct = if is_file { imports.of(repo, target) } else { imports_of_package(repo, imports, target) };
        let mut pending: VecDeque<_> = best_first(direct, 1).collect();
        let mut seen = BTreeSet::from([target]);
        let mut importers = Vec::new();
        while let Some((import, depth)) = pending.pop_front() {
            if seen.insert(&import.from) {
                importers.push(Importer { import: import.clone(), depth });
                if transitive {
                    pending.extend(best_first(imports.of(repo, &import.from), depth + 1));
                }
            }
        }
        importers.sort_by(|a, b| (a.depth, &a.import.from).cmp(&(b.depth, &b.import.from)));
        let others = imports.uncertain.iter().filter(|(file, _)| !seen.contains(file.as_str()));
        let uncertain = others.map(|(file, cause)| (path::relative(file).to_owned(), cause.clone())).collect();
        Self { target: path::relative(target).to_owned(), importers, uncertain }
    }
}

impl View for Importers {
    fn text(&self, look: Look) -> String {
        Page::fill(look, |page| {
            page.put(Tone::Strong, &self.target).text(format!(": {}", count(self.importers.len(), "importer"))).end();
            for Importer { import, depth } in &self.importers {
                let route = match depth {
                    1 => import.specifier.clone(),
                    _ => format!("through {}", path::relative(&import.to)),
                };
                let types_only = if import.types_only { "  (types only)" } else { "" };
                let perhaps = if import.sure { "" } else { "  (perhaps)" };
                page.text("  ").put(Tone::Place, place(&import.from, Some((import.line, import.column))));
                page.text(format!("  {route}")).put(Tone::Faint, [types_only, perhaps].concat()).end();
            }
            let uncertain: Vec<_> = self.uncertain.iter().collect();
            let (shown, left) = page.some(&uncertain, 3);
            if !shown.is_empty() {
                let heading = format!("{} could import it unseen:", count(uncertain.len(), "more file"));
                page.put(Tone::Warning, heading).end();
            }
            for (file, cause) in shown {
                page.text("  ").put(Tone::Place, file).text(format!(" {cause}")).end();
            }
            page.more(2, left);
        })
    }
}
