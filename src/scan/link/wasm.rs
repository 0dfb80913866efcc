//! Edges from code to the WASM that it compiles.

use super::Linker;
use super::code::{Unit, Wanted, embedded_path};
use super::paths::Located;
use crate::js::{CodeFacts, Load, LoadKind};
use crate::record::{Confidence, Reason, Target};
use crate::scan::extract::Facts;
use crate::scan::resolve::{Found, Mode};
use crate::support::path::{self, Rooted};
use crate::support::pattern::{Anchor, Part, Pattern};

const REASON: Reason = Reason::WasmImport;

fn imports(facts: &CodeFacts) -> impl Iterator<Item = &Load> {
    facts
        .loads
        .iter()
        .map(|(load, _)| load)
        .filter(|load| matches!(load.kind, LoadKind::Import | LoadKind::DynamicImport | LoadKind::Require))
}

impl Linker<'_, '_> {
    fn is_wasm(&self, index: usize) -> bool {
        matches!(self.facts[index], Facts::Wasm(_)) || self.path(index).ends_with(".wasm")
    }

    pub(super) fn wasm_load(&self, unit: &mut Unit, wanted: Wanted, facts: &CodeFacts) {
        let target = &wanted.load.target;
        let locate = |unit: &mut Unit, target: &Pattern| {
            self.locate(unit, target, |path| self.tree.index_of(path), |index| self.is_wasm(index))
        };
        match wanted.load.kind {
            LoadKind::WasmEmbedded(number) => {
                unit.add(wanted, REASON, Target::File(embedded_path(unit.path, number)), Confidence::HIGH, &[])
            }
            LoadKind::WasmRead => {
                let located = locate(unit, target);
                self.add_located(unit, wanted, REASON, located, Confidence::HIGH);
            }
            LoadKind::WasmNamed => {
                // The name may be the end of a longer path, so it counts only where there is such a file.
                let names = [target.clone(), target.map(|name| path::name(name).to_owned())];
                if let Some(file) =
                    names.iter().map(|name| locate(unit, name)).find(|located| matches!(located, Located::File(_)))
                {
                    self.add_located(unit, wanted, REASON, file, Confidence::LIKELY);
                }
            }
            LoadKind::WasmExported => {
                let modules = imports(facts)
                    .find(|load| load.target == *target)
                    .map(|load| self.exported_wasm(unit.path, load, 0))
                    .unwrap_or_default();
                let confidence = if modules.len() == 1 { Confidence::HIGH } else { Confidence::LIKELY };
                if modules.is_empty() {
                    unit.add_dynamic(wanted, REASON, &Part::Unknown.into());
                }
                modules.into_iter().for_each(|module| unit.add(wanted, REASON, Target::File(module), confidence, &[]));
            }
            _ => {
                unit.add_dynamic(wanted, REASON, target);
                let imported: Vec<_> =
                    unit.edges.iter().filter(|edge| edge.basis.reason == REASON).map(|edge| edge.to.clone()).collect();
                // A neighbour that holds or reads a module and compiles none does so for the code that imports it.
                for module in imports(facts)
                    .flat_map(|load| self.exported_wasm(unit.path, load, usize::MAX))
                    .filter(|module| !imported.contains(&module.to_string()))
                {
                    unit.add(
                        wanted,
                        REASON,
                        Target::File(module),
                        Confidence::WEAK,
                        &["held by an imported module".to_owned()],
                    );
                }
            }
        }
    }

    /// The WASM that an imported module is, holds, or passes on from its own imports.
    fn exported_wasm(&self, from: &str, load: &Load, depth: usize) -> Vec<Rooted> {
        const HOPS: usize = 2;
        let mode = if load.kind == LoadKind::Require { Mode::Require } else { Mode::Import };
        let Some(Found::File(index)) =
            load.target.as_text().and_then(|specifier| self.resolver.resolve(from, specifier, mode).found)
        else {
            return Vec::new();
        };
        let path = self.path(index);
        let Some(facts) = self.code(index).map(|code| &code.facts) else {
            return self.is_wasm(index).then(|| Rooted::new(path)).into_iter().collect();
        };
        let compiles = facts.loads.iter().any(|(load, _)| matches!(load.kind, LoadKind::WasmEmbedded(_)));
        let arguments = facts.capabilities.iter().flat_map(|(_, sighting)| &sighting.arguments);
        let read: Vec<_> = arguments
            .filter(|argument| argument.suffix().ends_with(".wasm"))
            .filter_map(|argument| match argument.anchor() {
                Anchor::Folder(relative) => {
                    self.tree.file(relative.under(path::parent(path))?.as_text()?).map(|file| Rooted::new(&file.path))
                }
                _ => None,
            })
            .collect();
        match facts.wasm.len() {
            0 if !read.is_empty() && facts.loads.iter().all(|(load, _)| load.kind != LoadKind::WasmRead) => read,
            0 if depth < HOPS && facts.loads.len() <= 8 => {
                imports(facts).flat_map(|load| self.exported_wasm(path, load, depth + 1)).collect()
            }
            _ if compiles && depth > 0 => Vec::new(),
            count => (0..count).map(|number| embedded_path(path, number)).collect(),
        }
    }
}
