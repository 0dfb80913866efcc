//! Adds the edges for `import`, `require` and the scripts of workers.
//!
//! A constant specifier goes to the resolver. A pattern gives a dynamic edge, and an edge to each file that matches it.

use super::code::{LoadSite, Unit};
use super::paths::Located;
use super::{Linker, Output};
use crate::js::{self, Dialect, LoadKind};
use crate::record::{Confidence, Reason, Target};
use crate::scan::facts::Facts;
use crate::scan::resolve::{Answer, Found, Mode};
use crate::support::path::{self, Rooted};
use crate::support::pattern::{Anchor, Part, Pattern};

pub(super) fn mode(kind: LoadKind) -> Mode {
    match kind {
        LoadKind::Require | LoadKind::RequireResolve => Mode::Require,
        LoadKind::ImportType => Mode::Types,
        _ => Mode::Import,
    }
}

/// Returns whether the file is loaded, and not only looked up or used for its types.
pub(super) fn loads(kind: LoadKind) -> bool {
    matches!(kind, LoadKind::Import | LoadKind::DynamicImport | LoadKind::Require | LoadKind::Script)
}

/// Returns the reason for an edge to a file of that name. Loading an addon or a WASM file has a reason of its own.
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
    /// Adds the edges for one `import` or `require`.
    pub(super) fn module(&self, unit: &mut Unit, site: LoadSite, output: &mut Output) {
        let load = site.load;
        let anywhere =
            |rest: &Pattern| Pattern::concat([&Part::Unknown.into(), &Pattern::text("/"), rest]).normalized();
        // The file that the lookup starts from, if it is known.
        let from = match load.base.as_ref().map(Pattern::anchor) {
            None => Some(unit.path.to_owned()),
            Some(Anchor::Folder(relative)) if !relative.is_dynamic() => {
                let inside = if relative.suffix().ends_with('/') { "_" } else { "" };
                path::join_within(path::parent(unit.runs_in), &format!("{relative}{inside}"))
            }
            Some(_) => None,
        };
        self.module_in_project(unit, site, output);
        let specifier = match load.target.anchor() {
            Anchor::File => Pattern::text(unit.runs_in),
            Anchor::Folder(relative) => self.beside(unit, &relative).unwrap_or(relative),
            Anchor::Cwd(relative) => anywhere(&relative),
            Anchor::None(written) if from.is_none() && path::is_relative(written.prefix()) => anywhere(&written),
            Anchor::None(written) | Anchor::Resolved(written) => written,
        };
        match specifier.as_text() {
            Some(text) => self.constant_module(unit, site, from.as_deref(), text, output),
            None => self.dynamic_module(unit, site, from.as_deref().unwrap_or(unit.path), &specifier, output),
        }
    }

    /// Adds the edges of a load that starts from the working folder, on the guess that this is the project's folder.
    fn module_in_project(&self, unit: &mut Unit, site: LoadSite, output: &mut Output) {
        let (kind, target) = (site.load.kind, site.load.target.anchor());
        let (base, specifier) = match (site.load.base.as_ref().map(Pattern::anchor), target) {
            (_, Anchor::Cwd(relative)) => ("./".to_owned(), relative),
            (Some(Anchor::Cwd(base)), Anchor::None(written) | Anchor::Resolved(written)) => (base.to_string(), written),
            _ => return,
        };
        let inside = if base.ends_with('/') { "_" } else { "" };
        let project = self.project_folder(unit.runs_in);
        let Some(from) = path::join_within(project, &format!("{base}{inside}")) else { return };
        let files = match specifier.as_text() {
            Some(text) => self.resolver.resolve(&from, text, mode(kind)).file().into_iter().collect(),
            // Without a fixed start, a pattern would fit most of the project.
            None if specifier.prefix().strip_prefix("./").is_none_or(str::is_empty) => return,
            None => match specifier.under(path::parent(&from)) {
                Some(rooted) => self.matching_files(unit, &rooted, |index| self.is_loadable(index)),
                None => return,
            },
        };
        for index in files {
            let steps = [format!("working folder {project}")];
            unit.add(site, reason(kind, self.path(index)), self.target(index), Confidence::LIKELY, &steps);
            self.note_loaded(unit, site, index, output);
            if kind == LoadKind::Require && !unit.is_recovered {
                self.runs_as_code(index, output);
            }
        }
    }

    /// Adds the edge for a constant specifier. `base` is the file that the lookup starts from. If that is unknown, the
    /// unit's own path is tried, with less confidence.
    fn constant_module(
        &self,
        unit: &mut Unit,
        site: LoadSite,
        base: Option<&str>,
        specifier: &str,
        output: &mut Output,
    ) {
        let kind = site.load.kind;
        let from = base.unwrap_or(unit.path);
        if unit.is_recovered
            && let Some(sibling) = self.recovered_sibling(from, specifier)
        {
            let target = Target::File(Rooted::new(&sibling));
            unit.add(site, reason(kind, &sibling), target, Confidence::HIGH, &["recovered from a map".to_owned()]);
            return;
        }
        let Answer { found, by_bundler, steps } = &*self.resolver.resolve_once(from, specifier, mode(kind));
        match found {
            Some(Found::Builtin(name)) => {
                unit.add(site, reason(kind, ""), Target::Builtin(name.clone()), Confidence::CERTAIN, steps)
            }
            &Some(Found::File(index)) => {
                let confidence = if *by_bundler || base.is_none() { Confidence::LIKELY } else { Confidence::CERTAIN };
                unit.add(site, reason(kind, self.path(index)), self.target(index), confidence, steps);
                self.note_loaded(unit, site, index, output);
                let runs = kind == LoadKind::Require || loads(kind) && path::extension(self.path(index)).is_empty();
                // TypeScript finds a declaration file in the place of the code that it describes.
                let is_for_types =
                    js::is_declaration(self.path(index)) && Dialect::of(from).is_some_and(Dialect::is_typescript);
                if runs && !is_for_types && !unit.is_recovered {
                    self.runs_as_code(index, output);
                }
            }
            None if base.is_some() => {
                // A package's subpath may end in `.node` and be JavaScript, as `react-dom/server.node` is.
                let is_path = specifier.starts_with(['.', '/']) || specifier.contains("build");
                let name = if is_path || !specifier.ends_with(".node") { specifier } else { "" };
                // A missing addon or WASM file is named by its rooted path, and any other module as it is written.
                let is_binary = path::is_relative(specifier) && reason(kind, name) != reason(kind, "");
                let rooted = if is_binary { path::join_within(path::parent(from), specifier) } else { None };
                let target = Target::Unresolved(rooted.unwrap_or_else(|| specifier.to_owned()));
                unit.add(site, reason(kind, name), target, Confidence::CERTAIN, steps);
            }
            None => {
                let target = Target::Dynamic(format!("*/{specifier}"));
                unit.add(site, reason(kind, specifier), target, Confidence::WEAK, &[]);
            }
        }
    }

    /// Marks a file as referenced by a load, and adds the edges to the addons that loading it stands for.
    fn note_loaded(&self, unit: &mut Unit, site: LoadSite, index: usize, output: &mut Output) {
        let (kind, path) = (site.load.kind, self.path(index));
        if !unit.is_recovered && path != unit.path {
            output.referenced.push(index);
        }
        if loads(kind) && !path.ends_with(".node") && !path.ends_with(".json") {
            self.platform_package(unit, site, path);
        }
    }

    /// Returns the recovered module that a relative specifier names. The bundler resolved the import among the sources,
    /// which need not be in the input.
    fn recovered_sibling(&self, from: &str, specifier: &str) -> Option<String> {
        const ENDINGS: [&str; 9] = [".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".json"];
        if !path::is_relative(specifier) {
            return None;
        }
        let path = path::join_within(path::parent(from), specifier)?;
        let compiled = [".js", ".mjs", ".cjs", ".jsx"].iter().find_map(|ending| path.strip_suffix(ending));
        let stems = [Some(path.clone()), Some(path::child(&path, "index")), compiled.map(str::to_owned)];
        let with_endings =
            stems.iter().flatten().flat_map(|stem| ENDINGS.iter().map(move |ending| [stem, *ending].concat()));
        std::iter::once(path.clone()).chain(with_endings).find(|candidate| self.recovered.contains(candidate))
    }

    /// Adds a dynamic edge for a pattern, and an edge to each file that matches it.
    fn dynamic_module(&self, unit: &mut Unit, site: LoadSite, from: &str, specifier: &Pattern, output: &mut Output) {
        let (kind, prefix) = (site.load.kind, specifier.prefix());
        let is_path = prefix.starts_with(['.', '/']);
        let rooted = if is_path { specifier.under(path::parent(from)) } else { None };
        let pattern = rooted.unwrap_or_else(|| specifier.clone());
        unit.add_dynamic(site, reason(kind, pattern.suffix()), &pattern);

        let files = if is_path || prefix.is_empty() {
            self.matching_files(unit, &pattern, |index| self.is_loadable(index))
        } else if path::scheme(prefix).is_none() {
            self.matching_package_files(unit, from, &pattern, mode(kind))
        } else {
            Vec::new()
        };
        for index in files {
            let steps = [format!("fits {pattern}")];
            unit.add(site, reason(kind, self.path(index)), self.target(index), Confidence::LIKELY, &steps);
            self.note_loaded(unit, site, index, output);
        }
    }

    fn is_loadable(&self, index: usize) -> bool {
        let path = self.path(index);
        matches!(path::extension(path), "json" | "node" | "wasm")
            || Dialect::of(path).is_some()
            || js::is_component(path)
    }

    /// Returns the files that a bare pattern such as `@scope/name-*` or `name/locale/*.js` may mean.
    fn matching_package_files(&self, unit: &mut Unit, from: &str, pattern: &Pattern, mode: Mode) -> Vec<usize> {
        let (name, subpath) = pattern.split_segments(if pattern.prefix().starts_with('@') { 2 } else { 1 });
        let mut files = Vec::new();
        // A lone `@` or a single letter says too little about the name.
        if name.prefix().len() <= 1 {
            return files;
        }
        for name in self.matching_packages(unit, path::parent(from), &name) {
            if let Some(subpath) = subpath.as_text() {
                files.extend(self.resolver.resolve(from, &format!("{name}{subpath}"), mode).file());
            } else if let Some(folder) = self.resolver.package_folder(path::parent(from), &name) {
                let rooted = Pattern::concat([&Pattern::text(folder), &subpath]);
                files.extend(self.matching_files(unit, &rooted, |index| self.is_loadable(index)));
            }
        }
        files
    }

    /// Adds the edges for the file given to `new Worker` or `fork`, which is a path and not a specifier.
    pub(super) fn script(&self, unit: &mut Unit, site: LoadSite, output: &mut Output) {
        let find = |path: &str| self.resolver.resolve(unit.runs_in, path, Mode::Require).file();
        // A relative path starts from the working directory, which is only guessed.
        let guessed = matches!(site.load.target.anchor(), Anchor::None(_) | Anchor::Cwd(_));
        let located = self.locate(unit, &site.load.target, find, |index| matches!(self.facts[index], Facts::Code(_)));
        match &located {
            Located::File(index) => self.runs_as_code(*index, output),
            Located::Pattern(_, files) => output.referenced.extend(files),
            Located::Missing(_) => {}
        }
        let confidence = if guessed { Confidence::LIKELY } else { Confidence::CERTAIN };
        self.add_located(unit, site, Reason::ImportDynamic, located, confidence);
    }
}
