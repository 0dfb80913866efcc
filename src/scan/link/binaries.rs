//! The records of native files and WASM modules.

use super::{Linker, Output};
use crate::catalog::SYMBOLS;
use crate::formats::native::{NativeFacts, Slice};
use crate::formats::wasm::WasmFacts;
use crate::record::{
    Basis, Component, Confidence, Edge, Format, Native, Owner, Reason, Record, Step, Target, Trace, Wasm,
};
use crate::support::path::{self, Rooted};

/// An imported function shows what the file may do, not that it does.
fn capability(from: &str, reason: Reason, symbol: &str, owner: &Owner, trace: &Trace) -> Edge {
    Edge::new(
        from,
        Target::Api(symbol.to_owned()),
        owner,
        Basis::new(reason, Confidence::WEAK, trace.clone().with(Step::Use, symbol)),
    )
}

impl Linker<'_, '_> {
    pub(super) fn native_file(&self, path: &str, native: &NativeFacts, output: &mut Output) {
        let (owner, trace) = (self.packages.label(path), Trace::new(Step::File, path));
        let in_package = self.packages.owner(path).is_some()
            || self.resolver.manifests.scope(path::parent(path)).is_some()
            || path.contains("/node_modules/");
        let mut edges = Vec::new();
        for slice in &native.slices {
            let reason = match () {
                () if path.ends_with(".node") || slice.registers && !slice.executable => Reason::NativeAddonFile,
                () if !in_package => continue,
                () if slice.executable => Reason::NativeExecutableFile,
                () => Reason::NativeLibraryFile,
            };
            let component = Native {
                path: Rooted::new(path),
                format: native.format,
                header: slice.header.clone(),
                sha256: native.sha256.hex(),
                owner: owner.clone(),
                basis: Basis::new(reason, Confidence::CERTAIN, trace.clone()),
            };
            self.emit(Record::Component(Component::Native(component)), output);
            edges.extend(
                slice.capabilities.iter().map(|(reason, symbol)| capability(path, *reason, symbol, owner, &trace)),
            );
            for needed in &slice.header.needs {
                if let Some((library, step)) = self.library(path, native.format, slice, needed) {
                    let basis = Basis::new(
                        Reason::NativeLink,
                        Confidence::HIGH,
                        trace.clone().with(Step::Specifier, needed).with_decisions(&[step]),
                    );
                    edges.push(Edge::new(path, Target::File(Rooted::new(library)), owner, basis));
                }
            }
        }
        Edge::merge_repeats(&mut edges);
        edges.into_iter().for_each(|edge| self.emit(Record::Edge(edge), output));
    }

    /// The file in the input that the system's loader would take for a needed library, and how it finds it.
    fn library(&self, path: &str, format: Format, slice: &Slice, needed: &str) -> Option<(&str, String)> {
        let folder = path::parent(path);
        if format == Format::Pe {
            let mut beside = self
                .tree
                .files_under(folder)
                .iter()
                .take(4096)
                .map(|file| &*file.path)
                .filter(|file| path::parent(file) == folder);
            return beside
                .find(|file| path::name(file).eq_ignore_ascii_case(needed))
                .map(|file| (file, "beside the file".to_owned()));
        }
        let at = |written: &str| {
            let own = ["$ORIGIN", "${ORIGIN}", "@loader_path", "@executable_path"]
                .iter()
                .find_map(|origin| written.strip_prefix(origin));
            let place = match own {
                Some(rest) => path::join_within(folder, &format!("./{rest}"))?,
                None => path::join_within("/", written).filter(|_| written.starts_with('/'))?,
            };
            self.tree.file(&place).map(|file| &*file.path)
        };
        let searched =
            if format == Format::Elf && !needed.contains('/') { Some(needed) } else { needed.strip_prefix("@rpath/") };
        match searched {
            Some(name) => slice
                .search_paths
                .iter()
                .find_map(|search| Some((at(&format!("{search}/{name}"))?, format!("search path {search}")))),
            None => at(needed).map(|file| (file, "by its path".to_owned())),
        }
    }

    pub(super) fn wasm_file(&self, path: &str, wasm: &WasmFacts, output: &mut Output) {
        self.wasm_module(path, wasm, Reason::WasmFile, self.packages.label(path), Trace::new(Step::File, path), output);
    }

    pub(super) fn wasm_module(
        &self,
        path: &str,
        wasm: &WasmFacts,
        reason: Reason,
        owner: &Owner,
        trace: Trace,
        output: &mut Output,
    ) {
        for import in &wasm.interface.imports {
            if let Some(reason) = SYMBOLS.wasm(import) {
                self.emit(Record::Edge(capability(path, reason, import, owner, &trace)), output);
            }
        }
        let component = Wasm {
            path: Rooted::new(path),
            format: Format::Wasm,
            interface: wasm.interface.clone(),
            sha256: wasm.sha256.hex(),
            owner: owner.clone(),
            basis: Basis::new(reason, Confidence::CERTAIN, trace),
        };
        self.emit(Record::Component(Component::Wasm(component)), output);
    }
}
