//! Bare specifiers: `node_modules`, `exports`, `imports` and self-reference.

use std::collections::BTreeSet;

use super::{Attempt, Found, Mode, Outcome, Resolver, Rules};
use crate::catalog;
use crate::formats::manifest::{Exports, naming};
use crate::support::path;
use crate::support::pattern::Pattern;

/// What an entry of `exports` comes to under the conditions.
enum Choice {
    Target(String),
    Blocked,
    Invalid,
    NoCondition,
}

impl<'a> Resolver<'a> {
    /// The real folder of the package that code in `folder` gets under that name.
    pub fn package_folder(&self, folder: &str, name: &str) -> Option<&'a str> {
        self.candidates(folder, name).find_map(|candidate| self.tree.folder(&candidate))
    }

    /// Where a package may lie, in the order of the search.
    fn candidates(&self, folder: &str, name: &str) -> impl Iterator<Item = String> {
        let plugged = self.tree.plugged(folder, name).map(str::to_owned);
        plugged.into_iter().chain(self.manifests.module_folders(folder).map(move |modules| path::join(&modules, name)))
    }

    /// The names of the packages in reach of `folder` that fit a pattern, sorted.
    pub fn package_names(&self, folder: &str, pattern: &Pattern) -> Vec<String> {
        if let Some(name) = pattern.as_text() {
            return vec![name.to_owned()];
        }
        let mut names = BTreeSet::new();
        for modules in self.manifests.module_folders(folder).filter_map(|modules| self.tree.folder(&modules)) {
            let inside = self
                .tree
                .paths_starting(&path::child(modules, pattern.prefix()))
                .filter_map(|path| path::below(modules, path));
            names.extend(inside.map(|inner| naming::split_specifier(inner).0));
        }
        names.extend(self.tree.plugged_names(folder));
        names.into_iter().filter(|name| pattern.fits(name)).map(str::to_owned).collect()
    }
}

impl Attempt<'_, '_> {
    pub(super) fn package(&mut self, folder: &str, specifier: &str) -> Outcome {
        let (name, subpath) = naming::split_specifier(specifier);
        if name.is_empty() {
            return Err("the specifier is empty".into());
        }
        let manifests = self.resolver.manifests;
        if let Some(own) = manifests.scope(folder)
            && let Some(manifest) = manifests.get(own).filter(|manifest| manifest.name.as_deref() == Some(name))
            && let Some(exports) = &manifest.exports
        {
            self.steps.push(format!("self {own}"));
            return self.mapped(own, "exports", exports, &format!(".{subpath}"));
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
            self.steps.extend((real != candidate).then(|| format!("link to {real}")));
            let outcome = match exports {
                Some(exports) => self.mapped(real, "exports", exports, &format!(".{subpath}")),
                None if subpath.is_empty() => {
                    self.as_folder(real).ok_or_else(|| "the package has neither its main nor an index".to_owned())
                }
                None => self.below(real, &format!(".{subpath}")),
            };
            // Only `require` goes on to the next folder, and not after `exports` or a `main` has spoken.
            let spoke = exports.is_some()
                || subpath.is_empty() && manifests.get(real).is_some_and(|manifest| manifest.main.is_some());
            match outcome {
                Err(cause) if self.mode == Mode::Require && !spoke || self.mode == Mode::Types => {
                    failure.get_or_insert((self.steps.split_off(mark), cause));
                }
                outcome => return outcome,
            }
        }
        if self.mode == Mode::Types && !name.starts_with("@types/") {
            let declarations = format!("@types/{}{subpath}", name.trim_start_matches('@').replace('/', "__"));
            if let Some(found) =
                self.tentatively("declarations".into(), |this| this.package(folder, &declarations).ok())
            {
                return Ok(found);
            }
        }
        let (steps, cause) =
            failure.unwrap_or_else(|| (Vec::new(), format!("no package {name} in any node_modules above {folder}")));
        self.steps.extend(steps);
        Err(cause)
    }

    pub(super) fn package_import(&mut self, folder: &str, specifier: &str) -> Outcome {
        let own = self.resolver.manifests.scope(folder).ok_or("no package.json above the file")?;
        self.steps.push(format!("package {own}"));
        let imports = self.resolver.manifests.get(own).and_then(|manifest| manifest.imports.as_ref());
        self.mapped(own, "imports", imports.ok_or("the package has no imports")?, specifier)
    }

    fn mapped(&mut self, package: &str, field: &str, map: &Exports, subpath: &str) -> Outcome {
        let found = map.find(subpath).ok_or_else(|| format!("{field} does not list {subpath}"))?;
        let mut step = format!("{field} {}", found.key);
        let choice = self.choose(found.entry, field == "imports", &mut step);
        self.steps.push(step);
        let target = match choice {
            Choice::Target(_) if found.star.is_some_and(has_forbidden_segment) => {
                return Err(format!("{subpath} is no valid subpath"));
            }
            Choice::Target(target) => found.star.map(|star| target.replace('*', star)).unwrap_or(target),
            Choice::Blocked => return Err(format!("{field} blocks {subpath}")),
            Choice::Invalid => return Err(format!("{field} has an invalid target for {subpath}")),
            Choice::NoCondition => return Err(format!("no condition of {field} holds for {subpath}")),
        };
        if !target.starts_with("./") {
            return match catalog::builtin(&target) {
                Some(name) => Ok(Found::Builtin(format!("node:{name}"))),
                None => self.package(package, &target),
            };
        }
        let path = path::join(package, &path::from_url(target.split(['?', '#']).next().unwrap_or(&target)));
        let file = if self.rules == Rules::Bundler { self.with_ending(&path) } else { self.or_source(&path) };
        file.ok_or_else(|| format!("no file {path}"))
    }

    /// Appends each condition that it takes to `step`.
    fn choose(&self, entry: &Exports, may_name_package: bool, step: &mut String) -> Choice {
        match entry {
            Exports::Blocked => Choice::Blocked,
            Exports::Target(target) => {
                let valid = match target.strip_prefix("./") {
                    Some(rest) => !has_forbidden_segment(rest),
                    None => may_name_package && !target.starts_with(['.', '/', '#']) && path::scheme(target).is_none(),
                };
                if valid { Choice::Target(target.clone()) } else { Choice::Invalid }
            }
            Exports::Fallbacks(entries) => {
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
            Exports::Map(entries) => {
                let mark = step.len();
                for (condition, entry) in entries.iter().filter(|(condition, _)| self.holds(condition)) {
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

    fn holds(&self, condition: &str) -> bool {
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

fn has_forbidden_segment(path: &str) -> bool {
    path.split(['/', '\\'])
        .any(|segment| matches!(path::from_url(segment).to_ascii_lowercase().as_str(), "." | ".." | "node_modules"))
}
