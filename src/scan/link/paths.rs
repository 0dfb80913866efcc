//! From a path or a pattern in code to the files that it may mean.

use super::Linker;
use super::code::{Unit, Wanted};
use crate::formats::manifest::naming;
use crate::limits;
use crate::record::{Code, Confidence, Problem, Reason, Target};
use crate::scan::resolve::{Found, Mode};
use crate::support::path::{self, Rooted};
use crate::support::pattern::{Anchor, Pattern};

pub(super) enum Located {
    File(usize),
    /// Known, but not there.
    Missing(String),
    /// With the files that fit it.
    Pattern(Pattern, Vec<usize>),
}

impl Linker<'_, '_> {
    /// A path that starts at `__dirname`. In a recovered module that is the bundle's folder, unless the bundler kept the source's.
    pub(super) fn beside(&self, unit: &Unit, relative: &Pattern) -> Option<Pattern> {
        let exists = |path: &Pattern| path.as_text().is_some_and(|path| self.tree.file(path).is_some());
        let running = relative.under(path::parent(unit.runs));
        let original = || relative.under(path::parent(unit.path)).filter(exists);
        running.clone().filter(|path| !unit.is_recovered || exists(path)).or_else(original).or(running)
    }

    /// Where a path given to `process.dlopen`, `fetch` or `fs` leads. `find` gives the file at a rooted path.
    pub(super) fn locate(
        &self,
        unit: &mut Unit,
        target: &Pattern,
        find: impl Fn(&str) -> Option<usize>,
        wanted: impl Fn(usize) -> bool,
    ) -> Located {
        let (folder, package) = (path::parent(unit.runs), self.package_folder(unit.runs));
        let (written, candidates) = match target.anchor() {
            Anchor::File => (target.clone(), vec![Some(Pattern::text(unit.runs))]),
            Anchor::Folder(relative) => (target.clone(), vec![self.beside(unit, &relative)]),
            Anchor::Resolved(specifier) => (specifier.clone(), vec![self.resolved(unit, &specifier)]),
            Anchor::None(written) | Anchor::Cwd(written) => {
                let is_url = path::scheme(written.prefix()).is_some_and(|scheme| scheme != "file")
                    || written.prefix().starts_with("//");
                let local =
                    written.map(|text| text.trim_start_matches("file://").split('?').next().unwrap_or(text).to_owned());
                let candidates = match () {
                    () if is_url => Vec::new(),
                    () if local.starts_unknown() => vec![Some(local)],
                    // A server's root is mostly the package, its `public` folder or the bundle's folder.
                    () if local.is_absolute() => {
                        let relative = local.map(|text| format!(".{text}"));
                        ["/", package, &path::child(package, "public"), folder].map(|root| relative.under(root)).into()
                    }
                    () => vec![local.under(folder), local.under(package)],
                };
                (written, candidates)
            }
        };
        let candidates: Vec<Pattern> = candidates.into_iter().flatten().collect();
        let first = candidates.first().unwrap_or(&written).clone();
        if first.is_dynamic() {
            let mut tried = candidates.into_iter().map(|pattern| (self.fitting(unit, &pattern, &wanted), pattern));
            let (fitting, pattern) = tried.find(|(fitting, _)| !fitting.is_empty()).unwrap_or((Vec::new(), first));
            return Located::Pattern(pattern, fitting);
        }
        candidates
            .iter()
            .find_map(|path| find(path.as_text()?))
            .map_or_else(|| Located::Missing(first.to_string()), Located::File)
    }

    /// The path that `require.resolve` gives. A path built on a package's folder need not be among its `exports`.
    fn resolved(&self, unit: &Unit, specifier: &Pattern) -> Option<Pattern> {
        if let Some(Found::File(index)) =
            specifier.as_text().and_then(|text| self.resolver.resolve(unit.runs, text, Mode::Require).found)
        {
            return Some(Pattern::text(self.path(index)));
        }
        let (name, rest) = specifier.split_segments(if specifier.prefix().starts_with('@') { 2 } else { 1 });
        match name.as_text()? {
            name if naming::is_name(name) => {
                rest.map(|rest| format!(".{rest}")).under(self.resolver.package_folder(path::parent(unit.runs), name)?)
            }
            _ => specifier.under(path::parent(unit.runs)),
        }
    }

    pub(super) fn add_located(
        &self,
        unit: &mut Unit,
        wanted: Wanted,
        reason: Reason,
        located: Located,
        confidence: Confidence,
    ) {
        let file = |index| Target::File(Rooted::new(self.path(index)));
        match located {
            Located::File(index) => unit.add(wanted, reason, file(index), confidence, &[]),
            Located::Missing(path) => {
                let steps = [format!("stop: no file {path}")];
                unit.add(wanted, reason, Target::Unresolved(path), confidence, &steps);
            }
            Located::Pattern(pattern, fitting) => {
                unit.add_dynamic(wanted, reason, &pattern);
                fitting.into_iter().for_each(|index| {
                    unit.add(wanted, reason, file(index), Confidence::LIKELY, &[format!("fits {pattern}")])
                });
            }
        }
    }

    /// The wanted files that fit a rooted pattern. One that starts with an unknown part is tried within the unit's package.
    pub(super) fn fitting(&self, unit: &mut Unit, pattern: &Pattern, wanted: impl Fn(usize) -> bool) -> Vec<usize> {
        let (prefix, shown) = (pattern.prefix(), pattern.to_string());
        let has_ending = !path::extension(pattern.suffix()).is_empty();
        let folder = if prefix.starts_with('/') && (prefix.len() > 1 || has_ending || path::parent(unit.runs) == "/") {
            path::parent(prefix)
        } else if prefix.is_empty()
            && (has_ending
                || shown.split('/').rev().skip(1).any(|folder| !folder.contains(['*', '.']) && !folder.is_empty()))
        {
            self.package_folder(unit.runs)
        } else {
            return Vec::new();
        };
        let Some(real) = self.tree.folder(folder) else { return Vec::new() };
        // With both ends open, a pattern such as `*/server/*` would fit half a package.
        let narrowed = (prefix.is_empty() && shown.contains('/')).then(|| pattern.narrowed());
        let pattern = narrowed.as_ref().unwrap_or(pattern);
        let into_packages = shown[prefix.len()..].contains("node_modules");
        let fits = |path: &str| {
            let Some(inner) = path::below(real, path) else { return false };
            let linked = (real != folder).then(|| path::child(folder, inner));
            let path = linked.as_deref().unwrap_or(path);
            // `require` adds an ending, or looks for an index.
            let stem =
                path.rsplit_once('.').map(|(stem, _)| stem).filter(|_| !has_ending && !pattern.suffix().is_empty());
            [Some(path), stem, stem.and_then(|stem| stem.strip_suffix("/index"))]
                .into_iter()
                .flatten()
                .any(|name| pattern.fits(name))
        };
        const TRYING: usize = 10;
        let room = unit.fits_left.checked_sub(TRYING);
        let own = self
            .tree
            .indices_under(real, !into_packages)
            .filter(|&index| fits(self.path(index)) && wanted(index) && self.path(index) != unit.path);
        let mut fitting: Vec<_> = own.take(room.map_or(0, |room| room + 1)).collect();
        if room.is_none_or(|room| fitting.len() > room) {
            fitting.pop();
            let message = format!(
                "its patterns are past the limit of {} edges; the rest have only their dynamic edge",
                limits::PATTERN_FITS
            );
            unit.problems.push(Problem::new(Code::PatternTooWide, message));
        }
        unit.fits_left = room.map_or(0, |room| room - fitting.len());
        fitting
    }
}
