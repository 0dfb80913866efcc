//! Edges for `import`, `require` and the scripts of workers.

use super::code::{Unit, Wanted};
use super::paths::Located;
use super::{Linker, Output};
use crate::js::{Dialect, LoadKind};
use crate::record::{Confidence, Reason, Target};
use crate::scan::extract::Facts;
use crate::scan::resolve::{Answer, Found, Mode};
use crate::support::path::{self, Rooted};
use crate::support::pattern::{Anchor, Part, Pattern};

fn mode(kind: LoadKind) -> Mode {
    match kind {
        LoadKind::Require | LoadKind::RequireResolve => Mode::Require,
        LoadKind::ImportType => Mode::Types,
        _ => Mode::Import,
    }
}

/// Whether the file is loaded, and not only looked up or used for its types.
fn loads(kind: LoadKind) -> bool {
    matches!(kind, LoadKind::Import | LoadKind::DynamicImport | LoadKind::Require | LoadKind::Script)
}

/// The reason of an edge to a file of that name.
fn reason(kind: LoadKind, name: &str) -> Reason {
    match kind {
        _ if loads(kind) && name.ends_with(".node") => Reason::NativeAddonRequire,
        _ if loads(kind) && name.split('?').next().is_some_and(|name| name.ends_with(".wasm")) => Reason::WasmImport,
        LoadKind::Import => Reason::ImportStatic,
        LoadKind::ImportType => Reason::ImportType,
        LoadKind::Require | LoadKind::RequireResolve => Reason::ImportRequire,
        _ => Reason::ImportDynamic,
    }
}

impl Linker<'_, '_> {
    pub(super) fn module(&self, unit: &mut Unit, wanted: Wanted, output: &mut Output) {
        let load = wanted.load;
        let anywhere =
            |rest: &Pattern| Pattern::concat([&Part::Unknown.into(), &Pattern::text("/"), rest]).normalized();
        // The file that the lookup starts from, if it is known.
        let from = match load.base.as_ref().map(Pattern::anchor) {
            None => Some(unit.path.to_owned()),
            Some(Anchor::Folder(relative)) if !relative.is_dynamic() => {
                let inside = if relative.suffix().ends_with('/') { "_" } else { "" };
                path::join_within(path::parent(unit.runs), &format!("{relative}{inside}"))
            }
            Some(_) => None,
        };
        let specifier = match load.target.anchor() {
            Anchor::File => Pattern::text(unit.runs),
            Anchor::Folder(relative) => self.beside(unit, &relative).unwrap_or(relative),
            Anchor::Cwd(relative) => anywhere(&relative),
            Anchor::None(written) if from.is_none() && path::is_relative(written.prefix()) => anywhere(&written),
            Anchor::None(written) | Anchor::Resolved(written) => written,
        };
        let start = from.as_deref().unwrap_or(unit.path);
        match specifier.as_text() {
            Some(text) => self.known_module(unit, wanted, start, text, from.is_some(), output),
            None => self.unknown_module(unit, wanted, start, &specifier, output),
        }
    }

    /// `sure`: the lookup is known to start from that file.
    fn known_module(
        &self,
        unit: &mut Unit,
        wanted: Wanted,
        from: &str,
        specifier: &str,
        sure: bool,
        output: &mut Output,
    ) {
        let kind = wanted.load.kind;
        if unit.is_recovered
            && let Some(sibling) = self.recovered_sibling(from, specifier)
        {
            let steps = ["recovered from a map".to_owned()];
            return unit.add(
                wanted,
                reason(kind, &sibling),
                Target::File(Rooted::new(&sibling)),
                Confidence::HIGH,
                &steps,
            );
        }
        let Answer { found, by_bundler, steps } = self.resolver.resolve(from, specifier, mode(kind));
        match found {
            Some(Found::Builtin(name)) => {
                unit.add(wanted, reason(kind, ""), Target::Builtin(name), Confidence::CERTAIN, &steps)
            }
            Some(Found::File(index)) => {
                let confidence = if by_bundler || !sure { Confidence::LIKELY } else { Confidence::CERTAIN };
                self.module_file(unit, wanted, index, confidence, &steps, output);
                let runs = kind == LoadKind::Require || loads(kind) && path::extension(self.path(index)).is_empty();
                if runs && !unit.is_recovered {
                    self.runs_as_code(index, output);
                }
            }
            None if sure => {
                // A package's subpath may end in `.node` and be JavaScript, as `react-dom/server.node` is.
                let is_path = specifier.starts_with(['.', '/']) || specifier.contains("build");
                let reason = reason(kind, if is_path || !specifier.ends_with(".node") { specifier } else { "" });
                let rooted = path::join_within(path::parent(from), specifier)
                    .filter(|_| path::is_relative(specifier) && reason != self::reason(kind, ""));
                unit.add(
                    wanted,
                    reason,
                    Target::Unresolved(rooted.unwrap_or_else(|| specifier.to_owned())),
                    Confidence::CERTAIN,
                    &steps,
                );
            }
            None => unit.add(
                wanted,
                reason(kind, specifier),
                Target::Dynamic(format!("*/{specifier}")),
                Confidence::WEAK,
                &[],
            ),
        }
    }

    fn module_file(
        &self,
        unit: &mut Unit,
        wanted: Wanted,
        index: usize,
        confidence: Confidence,
        steps: &[String],
        output: &mut Output,
    ) {
        let (kind, path) = (wanted.load.kind, self.path(index));
        unit.add(wanted, reason(kind, path), Target::File(Rooted::new(path)), confidence, steps);
        if !unit.is_recovered && path != unit.path {
            output.referenced.push(index);
        }
        if loads(kind) && !path.ends_with(".node") && !path.ends_with(".json") {
            self.platform_package(unit, wanted, path);
        }
    }

    /// A bundler resolved this import among the sources, which the input may no longer hold.
    fn recovered_sibling(&self, from: &str, specifier: &str) -> Option<String> {
        const ENDINGS: [&str; 9] = [".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".json"];
        let path = path::join_within(path::parent(from), specifier).filter(|_| path::is_relative(specifier))?;
        let compiled = [".js", ".mjs", ".cjs", ".jsx"].iter().find_map(|ending| path.strip_suffix(ending));
        let stems = [Some(path.clone()), Some(path::child(&path, "index")), compiled.map(str::to_owned)];
        let with_endings =
            stems.iter().flatten().flat_map(|stem| ENDINGS.iter().map(move |ending| [stem, *ending].concat()));
        std::iter::once(path.clone()).chain(with_endings).find(|candidate| self.recovered.contains(candidate))
    }

    fn unknown_module(&self, unit: &mut Unit, wanted: Wanted, from: &str, specifier: &Pattern, output: &mut Output) {
        let (kind, prefix) = (wanted.load.kind, specifier.prefix());
        let is_path = prefix.starts_with(['.', '/']);
        let pattern = specifier.under(path::parent(from)).filter(|_| is_path).unwrap_or_else(|| specifier.clone());
        unit.add_dynamic(wanted, reason(kind, pattern.suffix()), &pattern);

        let fitting = if is_path || prefix.is_empty() {
            self.fitting(unit, &pattern, |index| self.is_loadable(index))
        } else if path::scheme(prefix).is_none() {
            self.fitting_packages(unit, from, &pattern, mode(kind))
        } else {
            Vec::new()
        };
        for index in fitting {
            self.module_file(unit, wanted, index, Confidence::LIKELY, &[format!("fits {pattern}")], output);
        }
    }

    fn is_loadable(&self, index: usize) -> bool {
        let path = self.path(index);
        matches!(path::extension(path), "json" | "node" | "wasm") || Dialect::of(path).is_some()
    }

    /// The files that a bare pattern such as `@scope/name-*` or `name/locale/*.js` may mean.
    fn fitting_packages(&self, unit: &mut Unit, from: &str, pattern: &Pattern, mode: Mode) -> Vec<usize> {
        let (name, subpath) = pattern.split_segments(if pattern.prefix().starts_with('@') { 2 } else { 1 });
        let mut files = Vec::new();
        // A lone `@` or a single letter says too little about the name.
        for name in
            if name.prefix().len() > 1 { self.resolver.package_names(path::parent(from), &name) } else { Vec::new() }
        {
            if let Some(subpath) = subpath.as_text() {
                if let Some(Found::File(index)) = self.resolver.resolve(from, &format!("{name}{subpath}"), mode).found {
                    files.push(index);
                }
            } else if let Some(folder) = self.resolver.package_folder(path::parent(from), &name) {
                files.extend(self.fitting(unit, &Pattern::concat([&Pattern::text(folder), &subpath]), |index| {
                    self.is_loadable(index)
                }));
            }
        }
        files
    }

    /// The file given to `new Worker` or `fork`, which is a path and not a specifier.
    pub(super) fn script(&self, unit: &mut Unit, wanted: Wanted, output: &mut Output) {
        let find = |path: &str| match self.resolver.resolve(unit.runs, path, Mode::Require).found? {
            Found::File(index) => Some(index),
            Found::Builtin(_) => None,
        };
        // A relative path starts from the working directory, which is only guessed.
        let guessed = matches!(wanted.load.target.anchor(), Anchor::None(_) | Anchor::Cwd(_));
        let located = self.locate(unit, &wanted.load.target, find, |index| matches!(self.facts[index], Facts::Code(_)));
        match &located {
            Located::File(index) => self.runs_as_code(*index, output),
            Located::Pattern(_, fitting) => output.referenced.extend(fitting),
            Located::Missing(_) => {}
        }
        self.add_located(
            unit,
            wanted,
            Reason::ImportDynamic,
            located,
            if guessed { Confidence::LIKELY } else { Confidence::CERTAIN },
        );
    }
}
