//! The files that import a file or a package.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::Serialize;

use super::imports::{Import, Imports};
use crate::catalog;
use crate::formats::manifest::naming;
use crate::repo::checkout::Repo;
use crate::support::path;
use crate::support::text::count;
use crate::views::{Look, Page, Tone, View, place};

#[derive(Serialize)]
pub struct Importers {
    target: String,
    /// The nearest first.
    importers: Vec<Importer>,
    /// The files with a load that could lead there unseen, each with what it is.
    uncertain: BTreeMap<String, String>,
}

#[derive(Serialize)]
struct Importer {
    #[serde(flatten)]
    import: Import,
    /// 1 for a direct one.
    depth: usize,
}

/// The imports of a package from outside it.
fn of_package<'i>(repo: &Repo, imports: &'i Imports, name: &str) -> Vec<&'i Import> {
    let builtin = catalog::builtin(name).map(|name| format!("node:{name}"));
    let workspace =
        repo.projects().find(|project| project.manifest.is_some_and(|manifest| manifest.name.as_deref() == Some(name)));
    let is_in = |file: &str| {
        let installed = naming::package_in_path(file).map(|(installed, _)| installed == name);
        installed.unwrap_or_else(|| {
            workspace.is_some_and(|workspace| {
                file.starts_with('/') && repo.project_of(file).is_some_and(|own| own.folder == workspace.folder)
            })
        })
    };
    let is_named = |import: &Import| {
        path::below(name, &import.specifier).is_some()
            || builtin.as_ref().is_some_and(|builtin| path::below(builtin, &import.to).is_some())
    };
    imports
        .to
        .values()
        .flatten()
        .filter(|import| is_named(import) || is_in(&import.to) && !is_in(&import.from))
        .collect()
}

impl Importers {
    /// `target` is a rooted path, or else a package or a module of Node.
    pub fn new(repo: &Repo, imports: &Imports, target: &str, transitive: bool) -> Self {
        let direct = if target.starts_with('/') { imports.of(repo, target) } else { of_package(repo, imports, target) };
        let (mut pending, mut seen, mut importers) = (VecDeque::new(), BTreeSet::from([target]), Vec::new());
        let sure_first = |mut found: Vec<_>, depth| {
            found.sort_by_key(|import: &&Import| (!import.sure, import.types_only));
            found.into_iter().map(move |import| (import, depth))
        };
        pending.extend(sure_first(direct, 1));
        while let Some((import, depth)) = pending.pop_front() {
            if seen.insert(&import.from) {
                importers.push(Importer { import: import.clone(), depth });
                pending.extend(sure_first(
                    if transitive { imports.of(repo, &import.from) } else { Vec::new() },
                    depth + 1,
                ));
            }
        }
        importers.sort_by(|a, b| (a.depth, &a.import.from).cmp(&(b.depth, &b.import.from)));
        let open = imports.open.iter().filter(|(file, _)| !seen.contains(file.as_str()));
        Self {
            target: path::relative(target).to_owned(),
            importers,
            uncertain: open.map(|(file, what)| (path::relative(file).to_owned(), what.clone())).collect(),
        }
    }
}

impl View for Importers {
    fn text(&self, look: Look) -> String {
        Page::fill(look, |page| {
            page.put(Tone::Strong, &self.target).text(format!(": {}", count(self.importers.len(), "importer"))).end();
            for Importer { import, depth } in &self.importers {
                let what = if *depth == 1 {
                    import.specifier.clone()
                } else {
                    format!("through {}", path::relative(&import.to))
                };
                let notes = [(import.types_only, "  (types only)"), (!import.sure, "  (perhaps)")]
                    .map(|(holds, note)| if holds { note } else { "" });
                page.text("  ").put(Tone::Place, place(&import.from, Some((import.line, import.column))));
                page.text(format!("  {what}")).put(Tone::Faint, notes.concat()).end();
            }
            let uncertain: Vec<_> = self.uncertain.iter().collect();
            let (shown, left) = page.some(&uncertain, 3);
            if !shown.is_empty() {
                page.put(Tone::Warning, format!("{} could import it unseen:", count(uncertain.len(), "more file")))
                    .end();
            }
            for (file, what) in shown {
                page.text("  ").put(Tone::Place, file).text(format!(" {what}")).end();
            }
            page.more(2, left);
        })
    }
}
