//! Finds where a project asks for a package: in its dependencies, in pnpm's catalogs, and in its overrides.

use node_semver::Version;

use super::lockfile::linked_copy;
use super::manager::Kind;
use super::project::Project;
use super::settings::PNPM_SETTINGS;
use crate::formats::document::Spanned;
use crate::formats::manifest::{Dependency, naming, range};
use crate::record::Code;
use crate::support::text;

/// An entry of one of the project's manifests that asks for the package.
pub(super) struct DirectDependency<'p> {
    pub file: &'p str,
    pub dependency: &'p Dependency,
    /// The file and the path of keys at which its range is written. That is elsewhere for an entry of a catalog.
    pub place: (&'p str, Vec<String>),
    /// What stands before the range: `npm:<name>@` for an alias, and else nothing.
    pub prefix: String,
    pub range: String,
    /// The copy in the lockfile that it leads to.
    pub copy: Option<usize>,
}

/// Returns whether the key of an override is about a package. pnpm writes a dependent before `>`, and Yarn before `/`.
fn selects(key: &str, package: &str) -> bool {
    key.rmatch_indices(package).any(|(start, _)| {
        let (before, after) = (&key[..start], &key[start + package.len()..]);
        let is_in_scope = before.rsplit(['>', '/']).nth(1).is_some_and(|part| part.starts_with('@'));
        let starts_here = before.is_empty() || before.ends_with('>') || before.ends_with('/') && !is_in_scope;
        starts_here && (after.is_empty() || after.starts_with('@') && !after.contains('/'))
    })
}

impl Project {
    fn parsed_pnpm_settings(&self) -> Option<Spanned> {
        Spanned::yaml(&text::decode(self.pnpm_settings.as_ref()?), Code::ManifestInvalid).ok()?.into_iter().next()
    }

    /// Returns the path of keys and the range of a dependency such as `catalog:` or `catalog:name`.
    fn catalog_entry(&self, dependency: &Dependency) -> Option<(Vec<String>, String)> {
        let (catalog, settings) = (dependency.spec.strip_prefix("catalog:")?, self.parsed_pnpm_settings()?);
        let mut candidates =
            vec![vec!["catalogs", if catalog.is_empty() { "default" } else { catalog }, &dependency.name]];
        if matches!(catalog, "" | "default") {
            candidates.push(vec!["catalog", &dependency.name]);
        }
        candidates.into_iter().find_map(|keys| {
            let entry = keys.iter().try_fold(&settings, |table, key| table.get(key))?.value();
            let range = entry.as_str().map_or_else(|| entry.to_string(), str::to_owned);
            Some((keys.into_iter().map(str::to_owned).collect(), range))
        })
    }

    /// Returns the file and the path of keys of the table that holds the overrides.
    pub(super) fn overrides_table(&self) -> (&'static str, Vec<String>) {
        let has_own_table = || self.parsed_pnpm_settings().is_some_and(|settings| settings.get("overrides").is_some());
        let has_resolutions = || text::decode(&self.root().bytes).contains("\"resolutions\"");
        let (file, keys): (_, &[&str]) = match self.client.kind() {
            Kind::Npm => ("package.json", &["overrides"]),
            // From release 11 on, pnpm reads no settings from `package.json`.
            Kind::Pnpm if has_own_table() || self.client.manager.major() > 10 && self.pnpm_settings.is_some() => {
                (PNPM_SETTINGS, &["overrides"])
            }
            Kind::Pnpm if !has_resolutions() => ("package.json", &["pnpm", "overrides"]),
            _ => ("package.json", &["resolutions"]),
        };
        (file, keys.iter().map(|&key| key.to_owned()).collect())
    }

    /// Returns each entry of the project's manifests that asks for a package, by its name or through an alias.
    pub(super) fn direct_dependencies(&self, package: &str) -> Vec<DirectDependency<'_>> {
        let lock = &self.lockfile.lock;
        let mut found = Vec::new();
        for (file, manifest) in &self.manifests {
            let folder = file.trim_end_matches("package.json").trim_end_matches('/');
            let importer = lock.importers.iter().find(|importer| importer.folder.trim_start_matches('.') == folder);
            for dependency in &manifest.parsed.dependencies {
                let (place, spec) = match self.catalog_entry(dependency) {
                    Some((keys, spec)) => ((PNPM_SETTINGS, keys), spec),
                    None => (
                        (&**file, vec![dependency.kind.field().to_owned(), dependency.name.clone()]),
                        dependency.spec.clone(),
                    ),
                };
                let aliased = spec.strip_prefix("npm:").and_then(naming::split_descriptor);
                let (name, range) = aliased.unwrap_or((&dependency.name, &spec));
                if name != package {
                    continue;
                }
                let mut needs = importer.iter().flat_map(|importer| &importer.needs);
                let link = needs.find(|need| need.dependency.name == dependency.name).and_then(|need| need.to.as_ref());
                let copy = linked_copy(link.or_else(|| lock.lookup(dependency)));
                let (prefix, range) = (spec[..spec.len() - range.len()].to_owned(), range.to_owned());
                found.push(DirectDependency { file, dependency, place, prefix, range, copy });
            }
        }
        found
    }

    /// Returns the path of keys to each override, at any depth, that allows this version of a package.
    pub(super) fn overrides_of(&self, package: &str, version: &Version) -> Vec<Vec<String>> {
        let (file, table_keys) = self.overrides_table();
        let root = match file {
            PNPM_SETTINGS => self.parsed_pnpm_settings(),
            _ => Spanned::json(&text::decode(&self.root().bytes), Code::ManifestInvalid).ok(),
        };
        let overrides = root.as_ref().and_then(|root| table_keys.iter().try_fold(root, |table, key| table.get(key)));
        let mut pending = Vec::from_iter(overrides.map(|overrides| (table_keys.clone(), overrides)));
        let mut found = Vec::new();
        while let Some((outer_keys, table)) = pending.pop() {
            for entry in table.entries() {
                let keys = [&outer_keys[..], std::slice::from_ref(&entry.key)].concat();
                let spec = entry.value.get(".").unwrap_or(&entry.value).text();
                if selects(&entry.key, package)
                    && spec.and_then(range::parse).is_some_and(|range| range.satisfies(version))
                {
                    found.push(keys.clone());
                }
                pending.push((keys, &entry.value));
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_selects_its_last_package() {
        for key in ["leaf", "leaf@1", "a>leaf@<2", "**/a/leaf", "@s/a/leaf", "a@npm:1.0.0/leaf"] {
            assert!(selects(key, "leaf"), "{key}");
        }
        for key in ["leaflet", "@types/leaf", "leaf>a", "leaf@npm:1.0.0/a", "my-leaf"] {
            assert!(!selects(key, "leaf"), "{key}");
        }
    }
}
