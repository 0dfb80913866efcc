//! Resolves bare specifiers, through self-reference, the search of `node_modules`, and the `exports` and `imports`
//! fields.

use rustc_hash::FxHashSet;

use super::{Attempt, Found, Mode, Outcome, Resolver, Rules, Stop};
use crate::catalog;
use crate::formats::manifest::{Entry, Exports, naming};
use crate::support::path;

/// What an entry of `exports` or `imports` gives under the active conditions.
enum Choice {
    Target(String),
    Blocked,
    Invalid,
    NoCondition,
}

impl<'a> Resolver<'a> {
    /// Returns the real folder of the package that code in `folder` gets under `name`.
    pub fn package_folder(&self, folder: &str, name: &str) -> Option<&'a str> {
        self.candidates(folder, name).find_map(|candidate| self.tree.folder(&candidate))
    }

    /// Returns the paths at which a package may lie, in the order of the search. Yarn's Plug'n'Play comes first.
    fn candidates(&self, folder: &str, name: &str) -> impl Iterator<Item = String> {
        let plugged = self.tree.plugged(folder, name).map(str::to_owned);
        // Few folders have a `node_modules`, and one lookup rules out every file that would be tried in it.
        let searched = self.manifests.module_folders(folder).filter(|modules| self.tree.folder(modules).is_some());
        plugged.into_iter().chain(searched.map(move |modules| path::join(&modules, name)))
    }

    /// Yields the name of each package that code in `folder` can load and that starts with `prefix`, the nearest first.
    pub fn package_names(&self, folder: &str, prefix: &str) -> impl Iterator<Item = &'a str> {
        let tree = self.tree;
        let searched = self.manifests.module_folders(folder).filter_map(move |modules| tree.folder(&modules));
        let installed = searched.flat_map(move |modules| {
            let folders = names_under(tree.files(), |file| &file.path, modules, prefix);
            folders.chain(names_under(tree.links_under(modules), |link| link, modules, prefix))
        });
        let mut plugged: Vec<_> = tree.plugged_names(folder).filter(|name| name.starts_with(prefix)).collect();
        plugged.sort_unstable();
        let mut seen = FxHashSet::default();
        plugged.into_iter().chain(installed).filter(move |name| seen.insert(*name))
    }
}

/// Yields the names of the packages in the folder `modules` that start with `prefix`, as the paths of `sorted` show them.
/// It skips over the contents of each package.
fn names_under<'t, T>(
    sorted: &'t [T],
    path_of: fn(&T) -> &str,
    modules: &'t str,
    prefix: &str,
) -> impl Iterator<Item = &'t str> + use<'t, T> {
    let start = path::child(modules, prefix);
    let mut rest = &sorted[sorted.partition_point(|item| path_of(item) < start.as_str())..];
    std::iter::from_fn(move || {
        let first = Some(path_of(rest.first()?)).filter(|first| first.starts_with(&start))?;
        let name = naming::split_specifier(path::below(modules, first)?).0;
        let inside = format!("{}/", path::child(modules, name));
        let count = if first.starts_with(&inside) {
            rest.partition_point(|item| path_of(item).starts_with(&inside))
        } else {
            1
        };
        rest = &rest[count..];
        Some(name)
    })
}

impl Attempt<'_, '_> {
    /// Resolves a specifier that starts with a package's name.
    pub(super) fn package(&mut self, folder: &str, specifier: &str) -> Outcome {
        let (name, subpath) = naming::split_specifier(specifier);
        if name.is_empty() {
            return Err(Stop::EmptySpecifier);
        }
        let manifests = self.resolver.manifests;
        if let Some(own) = manifests.scope(folder)
            && let Some(manifest) = manifests.get(own).filter(|manifest| manifest.name.as_deref() == Some(name))
            && let Some(exports) = &manifest.exports
        {
            self.steps.push(format!("self {own}"));
            return self.through_map(own, "exports", exports, &format!(".{subpath}"));
        }
        let mut failure = None;
        for candidate in self.resolver.candidates(folder, name) {
            let real = self.resolver.tree.folder(&candidate);
            // `node_modules/name.js` comes before the folder, unless that has `exports`.
            let exports = real.and_then(|real| manifests.get(real)?.exports.as_ref());
            if exports.is_none()
                && subpath.is_empty()
                && !self.is_exact()
                && let Some(found) = self.with_ending(&candidate)
            {
                self.steps.insert(0, format!("file in {}", path::parent(&candidate)));
                return Ok(found);
            }
            let Some(real) = real else { continue };
            let mark = self.steps.len();
            self.steps.push(format!("package {candidate}"));
            if real != candidate {
                self.steps.push(format!("link to {real}"));
            }
            let outcome = match exports {
                Some(exports) => self.through_map(real, "exports", exports, &format!(".{subpath}")),
                None if subpath.is_empty() => self.as_folder(real).ok_or(Stop::NoMain),
                None => self.file_or_folder(real, &format!(".{subpath}")),
            };
            // A search for types always goes on to the next folder. `require` does so unless `exports` or `main`
            // decided.
            let is_final = exports.is_some()
                || subpath.is_empty() && manifests.get(real).is_some_and(|manifest| manifest.main.is_some());
            match outcome {
                Err(cause) if self.mode == Mode::Require && !is_final || self.mode == Mode::Types => {
                    failure.get_or_insert((self.steps.split_off(mark), cause));
                }
                outcome => return outcome,
            }
        }
        if self.mode == Mode::Types && !name.starts_with("@types/") {
            let declarations = format!("@types/{}{subpath}", name.trim_start_matches('@').replace('/', "__"));
            let find = |this: &mut Self| this.package(folder, &declarations).ok();
            if let Some(found) = self.tentatively("declarations".into(), find) {
                return Ok(found);
            }
        }
        let Some((steps, cause)) = failure else {
            return Err(Stop::NoPackage { name: name.to_owned(), folder: folder.to_owned() });
        };
        self.steps.extend(steps);
        Err(cause)
    }

    /// Resolves a specifier that starts with `#` through the `imports` of the enclosing package.
    pub(super) fn package_import(&mut self, folder: &str, specifier: &str) -> Outcome {
        let own = self.resolver.manifests.scope(folder).ok_or(Stop::NoManifest)?;
        self.steps.push(format!("package {own}"));
        let imports = self.resolver.manifests.get(own).and_then(|manifest| manifest.imports.as_ref());
        self.through_map(own, "imports", imports.ok_or(Stop::NoImports)?, specifier)
    }

    /// Resolves `subpath` through `map`, which is the `exports` or `imports` field of the package in folder `package`.
    fn through_map(&mut self, package: &str, field: &'static str, map: &Exports, subpath: &str) -> Outcome {
        let found = map.find(subpath).ok_or_else(|| Stop::NotListed { field, subpath: subpath.into() })?;
        let mut step = format!("{field} {}", found.key);
        let choice = self.choose(found.entry, field == "imports", &mut step);
        self.steps.push(step);
        let target = match choice {
            Choice::Target(_) if found.star.is_some_and(has_forbidden_segment) => {
                return Err(Stop::InvalidSubpath(subpath.into()));
            }
            Choice::Target(target) => found.star.map(|star| target.replace('*', star)).unwrap_or(target),
            Choice::Blocked => return Err(Stop::Blocked { field, subpath: subpath.into() }),
            Choice::Invalid => return Err(Stop::InvalidTarget { field, subpath: subpath.into() }),
            Choice::NoCondition => return Err(Stop::NoCondition { field, subpath: subpath.into() }),
        };
        if !target.starts_with("./") {
            return match catalog::builtin(&target) {
                Some(name) => Ok(Found::Builtin(format!("node:{name}"))),
                None => self.package(package, &target),
            };
        }
        let path = path::join(package, &path::from_url(target.split(['?', '#']).next().unwrap_or(&target)));
        let file = if self.rules == Rules::Bundler { self.with_ending(&path) } else { self.file_or_source(&path) };
        file.ok_or(Stop::NoFile(path))
    }

    /// Picks the target of an entry, and appends each condition that it takes to `step`. Only a target of `imports` may
    /// name another package.
    fn choose(&self, entry: &Entry, may_name_package: bool, step: &mut String) -> Choice {
        match entry {
            Entry::Blocked => Choice::Blocked,
            Entry::Target(target) => {
                let valid = match target.strip_prefix("./") {
                    Some(rest) => !has_forbidden_segment(rest),
                    None => may_name_package && !target.starts_with(['.', '/', '#']) && path::scheme(target).is_none(),
                };
                if valid { Choice::Target(target.clone()) } else { Choice::Invalid }
            }
            Entry::Fallbacks(entries) => {
                let mut last = if entries.is_empty() { Choice::Blocked } else { Choice::NoCondition };
                for entry in entries {
                    match self.choose(entry, may_name_package, step) {
                        target @ Choice::Target(_) => return target,
                        Choice::NoCondition => {}
                        other => last = other,
                    }
                }
                last
            }
            Entry::Map(entries) => {
                let mark = step.len();
                for (condition, entry) in entries.iter().filter(|(condition, _)| self.condition_applies(condition)) {
                    step.extend([" ", condition]);
                    match self.choose(entry, may_name_package, step) {
                        Choice::NoCondition => step.truncate(mark),
                        choice => return choice,
                    }
                }
                Choice::NoCondition
            }
        }
    }

    fn condition_applies(&self, condition: &str) -> bool {
        match condition {
            "default" | "node" | "node-addons" | "module-sync" => true,
            "require" => self.mode == Mode::Require,
            "import" => self.mode != Mode::Require,
            "types" => self.mode == Mode::Types,
            "module" => self.rules == Rules::Bundler,
            _ => false,
        }
    }
}

/// Returns whether a path has a segment that Node refuses in a target or a subpath, even when it is escaped.
fn has_forbidden_segment(path: &str) -> bool {
    path.split(['/', '\\'])
        .any(|segment| matches!(path::from_url(segment).to_ascii_lowercase().as_str(), "." | ".." | "node_modules"))
}
