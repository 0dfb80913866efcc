//! Finds the files that a path or a pattern in code may mean.
//!
//! The working directory at run time is unknown, so a relative path is tried against the folders that it most likely
//! starts from. A pattern is matched against the files under its fixed part, within the limits that `budget` keeps.

use super::Linker;
use super::code::{LoadSite, Unit};
use crate::formats::manifest::naming;
use crate::record::{Confidence, Reason, Target};
use crate::scan::resolve::Mode;
use crate::support::path;
use crate::support::pattern::{Anchor, Pattern};

/// What a path or a pattern leads to.
pub(super) enum Located {
    File(usize),
    /// A known path at which there is no file.
    Missing(String),
    /// A pattern, with the files that match it.
    Pattern(Pattern, Vec<usize>),
}

impl Linker<'_, '_> {
    /// Resolves a path that starts at `__dirname`.
    ///
    /// In a recovered module that is the bundle's folder, unless the file exists only beside the original source.
    pub(super) fn beside(&self, unit: &Unit, relative: &Pattern) -> Option<Pattern> {
        let exists = |path: &Pattern| path.as_text().is_some_and(|path| self.tree.file(path).is_some());
        let running = relative.under(path::parent(unit.runs_in));
        if running.as_ref().is_some_and(|path| !unit.is_recovered || exists(path)) {
            return running;
        }
        relative.under(path::parent(unit.path)).filter(exists).or(running)
    }

    /// Returns where a path given to `process.dlopen`, `fetch` or `fs` leads.
    ///
    /// `find` returns the file at a rooted path. `accepts` says which files a pattern may match.
    pub(super) fn locate(
        &self,
        unit: &mut Unit,
        target: &Pattern,
        find: impl Fn(&str) -> Option<usize>,
        accepts: impl Fn(usize) -> bool,
    ) -> Located {
        let (folder, package) = (path::parent(unit.runs_in), self.package_folder(unit.runs_in));
        let (written, candidates) = match target.anchor() {
            Anchor::File => (target.clone(), vec![Some(Pattern::text(unit.runs_in))]),
            Anchor::Folder(relative) => (target.clone(), vec![self.beside(unit, &relative)]),
            Anchor::Resolved(specifier) => (specifier.clone(), vec![self.resolved(unit, &specifier)]),
            Anchor::None(written) | Anchor::Cwd(written) => {
                let is_url = path::scheme(written.prefix()).is_some_and(|scheme| scheme != "file")
                    || written.prefix().starts_with("//");
                let local =
                    written.map(|text| text.trim_start_matches("file://").split('?').next().unwrap_or(text).to_owned());
                let candidates = if is_url {
                    Vec::new()
                } else if local.starts_unknown() {
                    vec![Some(local)]
                } else if local.is_absolute() {
                    // A web server's root is mostly the package, its `public` folder or the bundle's folder.
                    let relative = local.map(|text| format!(".{text}"));
                    [self.tree.enclosure(folder), package, &path::child(package, "public"), folder]
                        .map(|root| relative.under(root))
                        .into()
                } else {
                    vec![local.under(folder), local.under(package), local.under(self.project_folder(unit.runs_in))]
                };
                (written, candidates)
            }
        };
        let candidates: Vec<Pattern> = candidates.into_iter().flatten().collect();
        let first = candidates.first().unwrap_or(&written).clone();
        if first.is_dynamic() {
            let mut tried =
                candidates.into_iter().map(|pattern| (self.matching_files(unit, &pattern, &accepts), pattern));
            let (files, pattern) = tried.find(|(files, _)| !files.is_empty()).unwrap_or((Vec::new(), first));
            return Located::Pattern(pattern, files);
        }
        let found = candidates.iter().find_map(|path| find(path.as_text()?));
        found.map_or_else(|| Located::Missing(first.to_string()), Located::File)
    }

    /// Returns the path that `require.resolve` gives. A path built on a package's folder need not be among its
    /// `exports`.
    fn resolved(&self, unit: &Unit, specifier: &Pattern) -> Option<Pattern> {
        let find = |text| self.resolver.resolve(unit.runs_in, text, Mode::Require).file();
        if let Some(index) = specifier.as_text().and_then(find) {
            return Some(Pattern::text(self.path(index)));
        }
        let (name, rest) = specifier.split_segments(if specifier.prefix().starts_with('@') { 2 } else { 1 });
        match name.as_text()? {
            name if naming::is_name(name) => rest
                .map(|rest| format!(".{rest}"))
                .under(self.resolver.package_folder(path::parent(unit.runs_in), name)?),
            _ => specifier.under(path::parent(unit.runs_in)),
        }
    }

    /// Adds the edges to what was located. A pattern gives a dynamic edge, and one edge for each file that matches.
    pub(super) fn add_located(
        &self,
        unit: &mut Unit,
        site: LoadSite,
        reason: Reason,
        located: Located,
        confidence: Confidence,
    ) {
        match located {
            Located::File(index) => unit.add(site, reason, self.target(index), confidence, &[]),
            Located::Missing(path) => {
                let steps = [format!("stop: no file {path}")];
                unit.add(site, reason, Target::Unresolved(path), confidence, &steps);
            }
            Located::Pattern(pattern, files) => {
                unit.add_dynamic(site, reason, &pattern);
                for index in files {
                    unit.add(site, reason, self.target(index), Confidence::LIKELY, &[format!("fits {pattern}")]);
                }
            }
        }
    }

    /// Returns the accepted files that match a rooted pattern.
    ///
    /// A pattern that starts with an unknown part is tried within the unit's package. One that names neither a folder
    /// nor an extension says too little, and matches nothing.
    pub(super) fn matching_files(
        &self,
        unit: &mut Unit,
        pattern: &Pattern,
        accepts: impl Fn(usize) -> bool,
    ) -> Vec<usize> {
        let (prefix, shown) = (pattern.prefix(), pattern.to_string());
        let has_ending = !path::extension(pattern.suffix()).is_empty();
        let names_folder = || shown.split('/').rev().skip(1).any(|name| !name.contains(['*', '.']) && !name.is_empty());
        let folder = if prefix.starts_with('/') && (prefix.len() > 1 || has_ending || path::parent(unit.runs_in) == "/")
        {
            path::parent(prefix)
        } else if prefix.is_empty() && (has_ending || names_folder()) {
            self.package_folder(unit.runs_in)
        } else {
            return Vec::new();
        };
        let Some(real) = self.tree.folder(folder) else { return Vec::new() };
        // With both ends open, a pattern such as `*/server/*` would fit half a package.
        let narrowed = (prefix.is_empty() && shown.contains('/')).then(|| pattern.narrowed());
        let pattern = narrowed.as_ref().unwrap_or(pattern);
        let into_packages = shown[prefix.len()..].contains("node_modules");
        let may_omit_ending = !has_ending && !pattern.suffix().is_empty();
        let is_match = |path: &str| {
            let Some(inner) = path::below(real, path) else { return false };
            let linked = (real != folder).then(|| path::child(folder, inner));
            let path = linked.as_deref().unwrap_or(path);
            // `require` adds an ending, or looks for an index.
            let stem = if may_omit_ending { path.rsplit_once('.').map(|(stem, _)| stem) } else { None };
            let names = [Some(path), stem, stem.and_then(|stem| stem.strip_suffix("/index"))];
            names.into_iter().flatten().any(|name| pattern.fits(name))
        };
        // The part of the prefix that names the folder may be a link, and so is not in the real paths.
        let start = prefix.strip_prefix(folder.trim_end_matches('/')).unwrap_or(prefix);
        let pieces = std::iter::once(start).chain(pattern.pieces().skip(1));
        let candidates = self.search.candidates(real, !into_packages, pieces);
        let (own_path, enclosure) = (unit.path, self.tree.enclosure(unit.runs_in));
        let is_in_sight = |path: &str| path != own_path && self.tree.enclosure(path) == enclosure;
        let fits = |&index: &usize| accepts(index) && is_match(self.path(index)) && is_in_sight(self.path(index));
        self.budget.search(&mut unit.patterns, &mut unit.problems, candidates.iter().copied(), fits)
    }

    /// Returns the names of the packages that code in `folder` can load and that match a pattern.
    pub(super) fn matching_packages(&self, unit: &mut Unit, folder: &str, pattern: &Pattern) -> Vec<String> {
        if let Some(name) = pattern.as_text() {
            return vec![name.to_owned()];
        }
        let names = self.resolver.package_names(folder, pattern.prefix());
        self.budget
            .search(&mut unit.patterns, &mut unit.problems, names, |name| pattern.fits(name))
            .into_iter()
            .map(str::to_owned)
            .collect()
    }
}
