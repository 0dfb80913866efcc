//! Edges from code to native addons: `process.dlopen`, loaders and per-platform packages.

use super::Linker;
use super::code::{Unit, Wanted};
use crate::catalog::{LOADERS, Loader, Root};
use crate::formats::manifest::{DependencyKind, Manifest};
use crate::record::{Confidence, Reason, Target};
use crate::scan::extract::Facts;
use crate::support::path::{self, Rooted};
use crate::support::pattern::{Anchor, Part, Pattern};

impl Linker<'_, '_> {
    fn is_addon(&self, index: usize) -> bool {
        self.path(index).ends_with(".node")
    }

    pub(super) fn dlopen(&self, unit: &mut Unit, wanted: Wanted, template: bool) {
        let target = &wanted.load.target;
        let reason =
            if template || target.is_dynamic() { Reason::NativeDlopenTemplate } else { Reason::NativeDlopenString };
        let is_native = |index| self.is_addon(index) || matches!(self.facts[index], Facts::Native(_));
        let located = self.locate(unit, target, |path| self.tree.index_of(path), is_native);
        self.add_located(unit, wanted, reason, located, Confidence::HIGH);
    }

    /// An edge to each binary that the loader could pick, on any platform.
    pub(super) fn loader(&self, unit: &mut Unit, wanted: Wanted, loader: usize) {
        let (loader, argument) = (&LOADERS[loader], &wanted.load.target);
        let root = self.loader_root(unit, loader, argument);
        let manifest = self.resolver.manifests.get(&root);
        let patterns: Vec<_> = loader
            .search
            .iter()
            .filter_map(|glob| search_pattern(glob, loader, argument, manifest).under(&root))
            .collect();
        let mut found = Vec::new();
        for pattern in &patterns {
            match pattern.as_text() {
                Some(path) => found.extend(self.tree.index_of(path)),
                None => found.extend(self.fitting(unit, pattern, |index| self.is_addon(index))),
            }
        }
        if loader.platform_packages {
            let optional = manifest
                .into_iter()
                .flat_map(|manifest| &manifest.dependencies)
                .filter(|dependency| dependency.kind == DependencyKind::Optional);
            let folders = optional.filter_map(|dependency| self.resolver.package_folder(&root, &dependency.name));
            found.extend(folders.flat_map(|folder| self.platform_addons(folder)));
        }
        let mut steps = vec![format!("loader {} searches {root}", loader.name)];
        self.add_picked(unit, wanted, &found, &steps);
        if found.is_empty() {
            let usual =
                patterns.iter().find(|pattern| pattern.prefix().contains("/build/Release/")).or(patterns.first());
            steps.push("stop: no binary is there".into());
            unit.add(
                wanted,
                Reason::NativeAddonLoader,
                Target::Unresolved(usual.map_or(root, Pattern::to_string)),
                Confidence::LIKELY,
                &steps,
            );
        }
    }

    fn add_picked(&self, unit: &mut Unit, wanted: Wanted, addons: &[usize], steps: &[String]) {
        for &index in addons {
            unit.add(
                wanted,
                Reason::NativeAddonLoader,
                Target::File(Rooted::new(self.path(index))),
                Confidence::LIKELY,
                steps,
            );
        }
    }

    fn loader_root(&self, unit: &Unit, loader: &Loader, argument: &Pattern) -> String {
        let given = match (loader.root, argument.anchor()) {
            (Root::Package, _) => None,
            (_, Anchor::Folder(relative)) => relative.under(path::parent(unit.runs)),
            (Root::Caller, Anchor::None(relative)) if relative.size() > 0 => relative.under(path::parent(unit.runs)),
            (_, Anchor::Resolved(relative)) if !relative.is_dynamic() => relative.under(path::parent(unit.runs)),
            _ => None,
        };
        let given = given
            .as_ref()
            .and_then(Pattern::as_text)
            .map(|path| if loader.root == Root::Manifest { path::parent(path) } else { path });
        given.and_then(|folder| self.tree.folder(folder)).unwrap_or_else(|| self.package_folder(unit.runs)).to_owned()
    }

    /// The addons of a package that is published for one platform.
    fn platform_addons(&self, folder: &str) -> Vec<usize> {
        let bound = self.resolver.manifests.get(folder).is_some_and(|manifest| manifest.is_platform_bound);
        if bound {
            self.tree.indices_under(folder, true).filter(|&index| self.is_addon(index)).collect()
        } else {
            Vec::new()
        }
    }

    /// Code that loads one of its optional per-platform packages does so for the binary in it.
    pub(super) fn platform_package(&self, unit: &mut Unit, wanted: Wanted, loaded: &str) {
        let Some(package) = self
            .packages
            .owner(loaded)
            .filter(|package| package.manifest.is_some_and(|manifest| manifest.is_platform_bound))
        else {
            return;
        };
        let needs = self.packages.owner(unit.runs).into_iter().flat_map(|owner| &owner.needs);
        let mut optional =
            needs.filter(|need| need.dependency.kind == DependencyKind::Optional).filter_map(|need| need.to);
        if optional.any(|to| self.packages.all[to].path == package.path) {
            let steps = [format!("platform package {}", package.path)];
            self.add_picked(unit, wanted, &self.platform_addons(&package.path), &steps);
        }
    }
}

/// A loader's glob with its placeholders filled in. What the manifest leaves to the host is any word.
fn search_pattern(glob: &str, loader: &Loader, argument: &Pattern, manifest: Option<&Manifest>) -> Pattern {
    let field = |name| manifest.and_then(|manifest| manifest.binary.get(name)).map(String::as_str);
    let glob = glob
        .replace("{module_path}", field("module_path").unwrap_or("**"))
        .replace("{module_name}", field("module_name").unwrap_or("*"));
    let name = match &loader.default_name {
        Some(default) if argument.size() == 0 => Pattern::text(default),
        _ => argument.map(|name| name.strip_suffix(".node").unwrap_or(name).to_owned()),
    };
    let (mut parts, mut rest) = (Vec::new(), glob.as_str());
    while let Some(start) = rest.find(['{', '*']) {
        let length = if rest[start..].starts_with("**") {
            2
        } else if rest[start..].starts_with('*') {
            1
        } else {
            rest[start..].find('}').map_or(1, |end| end + 1)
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
