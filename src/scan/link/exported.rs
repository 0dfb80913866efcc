//! Follows APIs from the file that exports them into the files that use them.
//!
//! The facts of a file say which APIs of the catalog it exports. Each file that imports such a file, or a built-in module under
//! another name such as `#fs`, is analysed again with that knowledge. It may export the APIs in its turn, so this goes on in
//! rounds until nothing changes.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::Linker;
use super::modules::{loads, mode};
use crate::catalog::{self, APIS, ApiId};
use crate::js::{Ambiguity, ExportedApi, ImportedApi};
use crate::limits;
use crate::scan::facts::Facts;
use crate::scan::resolve::Found;
use crate::scan::schedule;

/// A file, with where its constant specifiers lead.
struct Importer {
    file: usize,
    imports: Vec<(String, Source)>,
}

enum Source {
    File(usize),
    /// A built-in module that the specifier does not name itself.
    Builtin(ApiId),
}

impl Linker<'_, '_> {
    /// Replaces the facts of those `files` whose imports lead to APIs of the catalog.
    pub(super) fn follow_exported_apis(&mut self, files: &[usize]) {
        let importers: Vec<_> = files.par_iter().filter_map(|&file| self.importer(file)).collect();
        let mut pending: Vec<usize> = (0..importers.len()).collect();
        for _ in 0..limits::EXPORT_HOPS {
            let jobs = pending.iter().filter(|&&index| self.imports_an_api(&importers[index]));
            let jobs = jobs.map(|&index| (self.tree.files()[importers[index].file].size, index)).collect();
            let analysed = schedule::run(jobs, |index| {
                let importer = &importers[index];
                let (file, code) = (&self.tree.files()[importer.file], self.code(importer.file)?);
                Some((importer.file, self.extractor.analyse_again(file, code, &self.imported_apis(importer))?))
            });
            let mut changed = FxHashSet::default();
            for (file, facts) in analysed.into_iter().flatten() {
                if let Facts::Code(code) = &mut self.facts[file] {
                    if code.facts.exported_apis != facts.exported_apis {
                        changed.insert(file);
                    }
                    code.facts = facts;
                }
            }
            if changed.is_empty() {
                return;
            }
            let is_changed =
                |(_, source): &(String, Source)| matches!(source, Source::File(file) if changed.contains(file));
            pending = (0..importers.len()).filter(|&index| importers[index].imports.iter().any(is_changed)).collect();
        }
    }

    /// Resolves the constant specifiers of a file. Returns `None` if it is no code.
    fn importer(&self, file: usize) -> Option<Importer> {
        let mut imports = Vec::new();
        for (load, _) in &self.code(file)?.facts.loads {
            let Some(specifier) = load.target.as_text() else { continue };
            if !loads(load.kind) || load.base.is_some() || catalog::builtin(specifier).is_some() {
                continue;
            }
            let source = match &self.resolver.resolve_once(self.path(file), specifier, mode(load.kind)).found {
                &Some(Found::File(other)) if other != file => Some(Source::File(other)),
                Some(Found::Builtin(name)) => APIS.module(name).map(Source::Builtin),
                _ => None,
            };
            imports.extend(source.map(|source| (specifier.to_owned(), source)));
        }
        Some(Importer { file, imports })
    }

    fn exported_apis(&self, file: usize) -> &[ExportedApi] {
        self.code(file).map_or(&[], |code| &code.facts.exported_apis)
    }

    fn imports_an_api(&self, importer: &Importer) -> bool {
        importer.imports.iter().any(|(_, source)| match *source {
            Source::File(file) => !self.exported_apis(file).is_empty(),
            Source::Builtin(_) => true,
        })
    }

    /// Returns the APIs that the imports of a file lead to, sorted.
    fn imported_apis(&self, importer: &Importer) -> Vec<ImportedApi> {
        let mut all = Vec::new();
        for (specifier, source) in &importer.imports {
            let imported = |export, is_builtin| ImportedApi { specifier: specifier.clone(), export, is_builtin };
            match *source {
                Source::File(file) => {
                    all.extend(self.exported_apis(file).iter().map(|export| imported(export.clone(), false)))
                }
                Source::Builtin(api) => {
                    all.push(imported(ExportedApi { path: Vec::new(), api, ambiguity: Ambiguity::None }, true))
                }
            }
        }
        all.sort();
        all.dedup();
        all
    }
}
