//! Adds the edges from code to the WebAssembly that it compiles.
//!
//! The bytes may be embedded in the code, read from a file, or exported by a module that the code imports.

use super::Linker;
use super::code::{LoadSite, Unit, embedded_path};
use super::paths::Located;
use crate::js::{CodeFacts, Load, LoadKind};
use crate::record::{Confidence, Reason, Target};
use crate::scan::facts::Facts;
use crate::scan::resolve::Mode;
use crate::support::path::{self, Rooted};
use crate::support::pattern::{Anchor, Part, Pattern};

const REASON: Reason = Reason::WasmImport;

/// Returns the loads that give the code another module's exports.
fn imports(facts: &CodeFacts) -> impl Iterator<Item = &Load> {
    let loads = facts.loads.iter().map(|(load, _)| load);
    loads.filter(|load| matches!(load.kind, LoadKind::Import | LoadKind::DynamicImport | LoadKind::Require))
}

impl Linker<'_, '_> {
    fn is_wasm(&self, index: usize) -> bool {
        matches!(self.facts[index], Facts::Wasm(_)) || self.path(index).ends_with(".wasm")
    }

    /// Adds the edges for one place that compiles WASM. `facts` are those of the unit's code.
    pub(super) fn wasm_load(&self, unit: &mut Unit, site: LoadSite, facts: &CodeFacts) {
        let target = &site.load.target;
        let locate = |unit: &mut Unit, target: &Pattern| {
            self.locate(unit, target, |path| self.tree.index_of(path), |index| self.is_wasm(index))
        };
        match site.load.kind {
            LoadKind::WasmEmbedded(number) => {
                unit.add(site, REASON, Target::File(embedded_path(unit.path, number)), Confidence::HIGH, &[])
            }
            LoadKind::WasmRead => {
                let located = locate(unit, target);
                self.add_located(unit, site, REASON, located, Confidence::HIGH);
            }
            LoadKind::WasmNamed => {
                // The name may be the end of a longer path, so it counts only where there is such a file.
                let names = [target.clone(), target.map(|name| path::name(name).to_owned())];
                if let Some(file) =
                    names.iter().map(|name| locate(unit, name)).find(|located| matches!(located, Located::File(_)))
                {
                    self.add_located(unit, site, REASON, file, Confidence::LIKELY);
                }
            }
            LoadKind::WasmExported => {
                let import = imports(facts).find(|load| load.target == *target);
                let modules = import.map(|load| self.exported_wasm(unit.path, load, 0)).unwrap_or_default();
                let confidence = if modules.len() == 1 { Confidence::HIGH } else { Confidence::LIKELY };
                if modules.is_empty() {
                    unit.add_dynamic(site, REASON, &Part::Unknown.into());
                }
                for module in modules {
                    unit.add(site, REASON, Target::File(module), confidence, &[]);
                }
            }
            _ => {
                unit.add_dynamic(site, REASON, target);
                let imported: Vec<_> =
                    unit.edges.iter().filter(|edge| edge.basis.reason == REASON).map(|edge| edge.to.clone()).collect();
                // An imported module that embeds or reads WASM, but compiles none, does so for its importer.
                let steps = ["held by an imported module".to_owned()];
                for module in imports(facts).flat_map(|load| self.exported_wasm(unit.path, load, usize::MAX)) {
                    if !imported.contains(&module.to_string()) {
                        unit.add(site, REASON, Target::File(module), Confidence::WEAK, &steps);
                    }
                }
            }
        }
    }

    /// Returns the WASM that the module behind `load` is, embeds, reads, or passes on from its own imports.
    ///
    /// `depth` counts the imports followed so far. Above 0, a module that compiles its embedded WASM itself gives none.
    fn exported_wasm(&self, from: &str, load: &Load, depth: usize) -> Vec<Rooted> {
        const MAX_DEPTH: usize = 2;
        let mode = if load.kind == LoadKind::Require { Mode::Require } else { Mode::Import };
        let answer = load.target.as_text().map(|specifier| self.resolver.resolve(from, specifier, mode));
        let Some(index) = answer.and_then(|answer| answer.file()) else { return Vec::new() };
        let path = self.path(index);
        let Some(facts) = self.code(index).map(|code| &code.facts) else {
            return if self.is_wasm(index) { vec![Rooted::new(path)] } else { Vec::new() };
        };
        let compiles = facts.loads.iter().any(|(load, _)| matches!(load.kind, LoadKind::WasmEmbedded(_)));
        let arguments = facts.capabilities.iter().flat_map(|(_, sighting)| &sighting.arguments).map(|(value, _)| value);
        let file_beside = |argument: &Pattern| {
            let Anchor::Folder(relative) = argument.anchor() else { return None };
            self.tree.file(relative.under(path::parent(path))?.as_text()?).map(|file| Rooted::new(&file.path))
        };
        let wasm_paths = arguments.filter(|argument| argument.suffix().ends_with(".wasm"));
        let read: Vec<_> = wasm_paths.filter_map(file_beside).collect();
        match facts.wasm.len() {
            0 if !read.is_empty() && facts.loads.iter().all(|(load, _)| load.kind != LoadKind::WasmRead) => read,
            0 if depth < MAX_DEPTH && facts.loads.len() <= 8 => {
                imports(facts).flat_map(|load| self.exported_wasm(path, load, depth + 1)).collect()
            }
            _ if compiles && depth > 0 => Vec::new(),
            count => (0..count).map(|number| embedded_path(path, number)).collect(),
        }
    }
}
