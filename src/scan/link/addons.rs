//! Adds the edges from code to native addons.
//!
//! Code reaches an addon through `process.dlopen`, through a loader package such as `bindings`, or through a package
//! that is published for one platform. The catalog lists where each loader searches.

use super::Linker;
use super::code::{LoadSite, Unit};
use crate::catalog::{LOADERS, Loader, Root};
use crate::formats::manifest::{DependencyKind, Manifest};
use crate::record::{Confidence, Reason, Target};
use crate::scan::facts::Facts;
use crate::support::path;
use crate::support::pattern::{Anchor, Part, Pattern};

impl Linker<'_, '_> {
    fn is_addon(&self, index: usize) -> bool {
        self.path(index).ends_with(".node")
    }

    /// Adds the edges for a call of `process.dlopen`. `template` says whether its path is written as a template.
    pub(super) fn dlopen(&self, unit: &mut Unit, site: LoadSite, template: bool) {
        let target = &site.load.target;
        let reason =
            if template || target.is_dynamic() { Reason::NativeDlopenTemplate } else { Reason::NativeDlopenString };
        let is_native = |index| self.is_addon(index) || matches!(self.facts[index], Facts::Native(_));
        let located = self.locate(unit, target, |path| self.tree.index_of(path), is_native);
        self.add_located(unit, site, reason, located, Confidence::HIGH);
    }

    /// Adds an edge to each binary that a loader could pick, on any platform. `loader` is an index into [`LOADERS`].
    pub(super) fn loader(&self, unit: &mut Unit, site: LoadSite, loader: usize) {
        let (loader, argument) = (&LOADERS[loader], &site.load.target);
        let root = self.loader_root(unit, loader, argument);
        let manifest = self.resolver.manifests.get(&root);
        let under_root = |glob: &String| search_pattern(glob, loader, argument, manifest).under(&root);
        let patterns: Vec<_> = loader.search.iter().filter_map(under_root).collect();
        let mut found = Vec::new();
        for pattern in &patterns {
            match pattern.as_text() {
                Some(path) => found.extend(self.tree.index_of(path)),
                None => found.extend(self.matching_files(unit, pattern, |index| self.is_addon(index))),
            }
        }
        if loader.platform_packages {
            let dependencies = manifest.into_iter().flat_map(|manifest| &manifest.dependencies);
            let optional = dependencies.filter(|dependency| dependency.kind == DependencyKind::Optional);
            let folders = optional.filter_map(|dependency| self.resolver.package_folder(&root, &dependency.name));
            found.extend(folders.flat_map(|folder| self.platform_addons(folder)));
        }
        let mut steps = vec![format!("loader {} searches {root}", loader.name)];
        self.add_addons(unit, site, &found, &steps);
        if found.is_empty() {
            let usual =
                patterns.iter().find(|pattern| pattern.prefix().contains("/build/Release/")).or(patterns.first());
            steps.push("stop: no binary is there".into());
            let target = Target::Unresolved(usual.map_or(root, Pattern::to_string));
            unit.add(site, Reason::NativeAddonLoader, target, Confidence::LIKELY, &steps);
        }
    }

    fn add_addons(&self, unit: &mut Unit, site: LoadSite, addons: &[usize], steps: &[String]) {
        for &index in addons {
            unit.add(site, Reason::NativeAddonLoader, self.target(index), Confidence::LIKELY, steps);
        }
    }

    /// Returns the folder that a loader searches from: the one that its argument names, or else the package's folder.
    fn loader_root(&self, unit: &Unit, loader: &Loader, argument: &Pattern) -> String {
        let given = match (loader.root, argument.anchor()) {
            (Root::Package, _) => None,
            (_, Anchor::Folder(relative)) => relative.under(path::parent(unit.runs_in)),
            (Root::Caller, Anchor::None(relative)) if relative.size() > 0 => relative.under(path::parent(unit.runs_in)),
            (_, Anchor::Resolved(relative)) if !relative.is_dynamic() => relative.under(path::parent(unit.runs_in)),
            _ => None,
        };
        let given = given.as_ref().and_then(Pattern::as_text);
        let given = if loader.root == Root::Manifest { given.map(path::parent) } else { given };
        given
            .and_then(|folder| self.tree.folder(folder))
            .unwrap_or_else(|| self.package_folder(unit.runs_in))
            .to_owned()
    }

    /// Returns the addons of the package in `folder`, if it is published for certain platforms only.
    fn platform_addons(&self, folder: &str) -> Vec<usize> {
        if !self.resolver.manifests.get(folder).is_some_and(|manifest| manifest.is_platform_bound) {
            return Vec::new();
        }
        self.tree.indices_under(folder, true).filter(|&index| self.is_addon(index)).collect()
    }

    /// Adds edges to the addons of the package that owns the file `loaded`, if that is an optional, platform-specific
    /// dependency of the unit's package. Code loads such a package for the binary in it.
    pub(super) fn platform_package(&self, unit: &mut Unit, site: LoadSite, loaded: &str) {
        let Some(package) = self.packages.owner(loaded) else { return };
        if !package.manifest.is_some_and(|manifest| manifest.is_platform_bound) {
            return;
        }
        let needs = self.packages.owner(unit.runs_in).into_iter().flat_map(|owner| &owner.needs);
        let mut optional =
            needs.filter(|need| need.dependency.kind == DependencyKind::Optional).filter_map(|need| need.to);
        if optional.any(|to| self.packages.all[to].path == package.path) {
            let steps = [format!("platform package {}", package.path)];
            self.add_addons(unit, site, &self.platform_addons(&package.path), &steps);
        }
    }
}

/// Turns one of a loader's globs into a pattern.
///
/// `{name}` comes from the loader's argument, and `{module_path}` and `{module_name}` from the manifest. Any other
/// placeholder depends on the host, and matches any word.
fn search_pattern(glob: &str, loader: &Loader, argument: &Pattern, manifest: Option<&Manifest>) -> Pattern {
    let field = |name| manifest.and_then(|manifest| manifest.binary.get(name)).map(String::as_str);
    let glob = glob
        .replace("{module_path}", field("module_path").unwrap_or("**"))
        .replace("{module_name}", field("module_name").unwrap_or("*"));
    let name = match &loader.default_name {
        Some(default) if argument.size() == 0 => Pattern::text(default),
        _ => argument.map(|name| name.strip_suffix(".node").unwrap_or(name).to_owned()),
    };
    let mut parts = Vec::new();
    let mut rest = glob.as_str();
    while let Some(start) = rest.find(['{', '*']) {
        let length = match rest.as_bytes()[start..] {
            [b'*', b'*', ..] => 2,
            [b'*', ..] => 1,
            _ => rest[start..].find('}').map_or(1, |end| end + 1),
        };
        parts.push(Pattern::text(&rest[..start]));
        parts.push(match &rest[start..start + length] {
            "{name}" => name.clone(),
            "**" => Part::Unknown.into(),
            _ => Part::Word.into(),
        });
        rest = &rest[start + length..];
    }
    parts.push(Pattern::text(rest));
    Pattern::concat(&parts)
}
