//! Writes the records of native files and WASM modules.
//!
//! Each gives a component, and a capability edge for each import that the catalog lists. A native file also gets an
//! edge to each library that it needs, if that library is in the input.

use super::{Linker, Output};
use crate::catalog::SYMBOLS;
use crate::formats::native::{NativeFacts, Slice};
use crate::formats::wasm::WasmFacts;
use crate::record::{
    Basis, Component, Confidence, Edge, Extras, Format, Line, Native, Owner, Reason, Record, Step, Target, Trace, Wasm,
};
use crate::support::path::{self, Rooted};

/// Returns the edge for an imported function. It is weak, because an import shows only what the file may do.
fn capability(from: &str, reason: Reason, symbol: &str, owner: &Owner, trace: &Trace) -> Edge {
    let basis = Basis::new(reason, Confidence::WEAK, trace.clone().with(Step::Use, symbol));
    Edge::new(from, Target::Api(symbol.to_owned()), owner, basis)
}

impl Linker<'_, '_> {
    /// Writes the records of a native file. Libraries and executables count only inside a package; addons count
    /// anywhere.
    pub(super) fn native_file(&self, path: &str, native: &NativeFacts, output: &mut Output) {
        let (owner, trace) = (self.packages.label(path), Trace::new(Step::File, path));
        let in_package = self.packages.owner(path).is_some()
            || self.resolver.manifests.scope(path::parent(path)).is_some()
            || path.contains("/node_modules/");
        let mut edges = Vec::new();
        for slice in &native.slices {
            let reason = if path.ends_with(".node") || slice.registers && !slice.executable {
                Reason::NativeAddonFile
            } else if !in_package {
                continue;
            } else if slice.executable {
                Reason::NativeExecutableFile
            } else {
                Reason::NativeLibraryFile
            };
            let component = Native {
                path: Rooted::new(path),
                format: native.format,
                header: slice.header.clone(),
                sha256: native.sha256.hex(),
                owner: owner.clone(),
                basis: Basis::new(reason, Confidence::CERTAIN, trace.clone()),
            };
            if self.extractor.options.phase22 {
                let extras = Extras { glibcxx_min: slice.glibcxx_min.clone(), ..Extras::default() };
                output.lines.push(Line::with_extras(&Record::Component(Component::Native(component)), &extras));
            }
            for (reason, symbol) in &slice.capabilities {
                edges.push(capability(path, *reason, symbol, owner, &trace));
            }
            for needed in &slice.header.needs {
                if let Some((library, step)) = self.library(path, native.format, slice, needed) {
                    let trace = trace.clone().with(Step::Specifier, needed).with_decisions(&[step]);
                    let basis = Basis::new(Reason::NativeLink, Confidence::HIGH, trace);
                    edges.push(Edge::new(path, Target::File(Rooted::new(library)), owner, basis));
                }
            }
        }
        self.emit_edges(edges, output);
    }

    /// Returns the file in the input that the system's loader would take for a needed library, and the step that finds
    /// it.
    fn library(&self, path: &str, format: Format, slice: &Slice, needed: &str) -> Option<(&str, String)> {
        let folder = path::parent(path);
        if format == Format::Pe {
            let files = self.tree.files_under(folder).iter().take(4096).map(|file| &*file.path);
            let mut beside = files.filter(|file| path::parent(file) == folder);
            let library = beside.find(|file| path::name(file).eq_ignore_ascii_case(needed))?;
            return Some((library, "beside the file".to_owned()));
        }
        let file_at = |written: &str| {
            let origins = ["$ORIGIN", "${ORIGIN}", "@loader_path", "@executable_path"];
            let rooted = match origins.iter().find_map(|origin| written.strip_prefix(origin)) {
                Some(rest) => path::join_within(folder, &format!("./{rest}"))?,
                None if written.starts_with('/') => path::join_within("/", written)?,
                None => return None,
            };
            self.tree.file(&rooted).map(|file| &*file.path)
        };
        let searched =
            if format == Format::Elf && !needed.contains('/') { Some(needed) } else { needed.strip_prefix("@rpath/") };
        let Some(name) = searched else { return Some((file_at(needed)?, "by its path".to_owned())) };
        let find_in = |search| Some((file_at(&format!("{search}/{name}"))?, format!("search path {search}")));
        slice.search_paths.iter().find_map(find_in)
    }

    pub(super) fn wasm_file(&self, path: &str, wasm: &WasmFacts, output: &mut Output) {
        self.wasm_module(path, wasm, Reason::WasmFile, self.packages.label(path), Trace::new(Step::File, path), output);
    }

    /// Writes the records of a WASM module, whether it is a file or is embedded in code.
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
