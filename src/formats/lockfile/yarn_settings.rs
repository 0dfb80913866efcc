//! Reads the settings that Yarn applies to a dependency before it looks the dependency up in `yarn.lock`.
//!
//! The other package managers lock a dependency after their overrides. Yarn 2 and later lock it as it was written, so
//! the lockfile can only be linked together with `resolutions` in `package.json`, and with the catalogs and
//! `packageExtensions` in `.yarnrc.yml`.

use std::collections::BTreeMap;

use node_semver::{Range, Version};
use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::formats::document::{self, Entries, Lenient};
use crate::formats::manifest::{Declared, Dependency, Manifest, naming, range};
use crate::record::{Code, Problem};
use crate::support::path;

/// The settings of the project that a `yarn.lock` belongs to.
#[derive(Default)]
pub struct YarnSettings {
    /// Whether the project's manifest was read, so that all `resolutions` are known.
    pub(super) has_manifest: bool,
    /// The range that each selector forces, with the selector's place in the manifest. The first that matches wins.
    resolutions: FxHashMap<Selector, (usize, String)>,
    /// The ranges of each catalog by package name. The default catalog has the empty name.
    catalogs: BTreeMap<String, BTreeMap<String, String>>,
    /// The dependencies that are added to some versions of a package, by the package's name.
    extensions: FxHashMap<String, Vec<(Range, Vec<Dependency>)>>,
}

/// A key of `resolutions`, which is `[parent[@reference]/]name[@range]`.
#[derive(PartialEq, Eq, Hash)]
struct Selector {
    parent: Option<NameAndRange>,
    dependency: NameAndRange,
}

/// A package name, with a normalised range unless any range will do.
type NameAndRange = (String, Option<String>);

/// The fields of `.yarnrc.yml` that change the graph.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Configuration {
    catalog: Lenient<BTreeMap<String, String>>,
    catalogs: Entries<BTreeMap<String, String>>,
    package_extensions: Entries<Declared>,
}

/// Returns a range or reference in one spelling: with a protocol, without the patches that are applied to it, and
/// without the parameters after `::`, which say who asked for it.
pub(super) fn normalise(range: &str) -> String {
    // Yarn puts a patch of its own on top of the user's. More levels than this do not occur.
    const MOST_PATCHES: usize = 8;
    let without_parameters = |range: &str| range.split("::").next().unwrap_or(range).to_owned();
    let mut range = without_parameters(range);
    for _ in 0..MOST_PATCHES {
        let patched = range.strip_prefix("patch:").and_then(|rest| rest.split('#').next()).map(path::from_url);
        let Some((_, inner)) = patched.as_deref().and_then(naming::split_descriptor) else { break };
        range = without_parameters(inner);
    }
    if range.contains([':', '/']) { range } else { format!("npm:{range}") }
}

impl Selector {
    fn parse(key: &str) -> Self {
        let part = |text: &str| match naming::split_descriptor(text) {
            Some((name, range)) => (name.to_owned(), Some(normalise(range))),
            None => (text.to_owned(), None),
        };
        let (first, rest) = naming::split_specifier(key);
        match rest.strip_prefix('/') {
            Some(dependency) => Self { parent: Some(part(first)), dependency: part(dependency) },
            None => Self { parent: None, dependency: part(first) },
        }
    }
}

impl YarnSettings {
    /// Takes the `resolutions` of the manifest beside the lockfile, if there is one.
    pub fn new(manifest: Option<&Manifest>) -> Self {
        let mut settings = Self { has_manifest: manifest.is_some(), ..Self::default() };
        for (place, (key, range)) in manifest.iter().flat_map(|manifest| &manifest.resolutions.0).enumerate() {
            settings.resolutions.entry(Selector::parse(key)).or_insert((place, range.clone()));
        }
        settings
    }

    /// Adds the catalogs and package extensions in the text of a `.yarnrc.yml`.
    pub fn add_configuration(&mut self, text: &str) -> Result<(), Problem> {
        let Some(document) = document::yaml(text, Code::ManifestInvalid)?.pop() else { return Ok(()) };
        let configuration: Configuration = document::typed(document, Code::ManifestInvalid)?;
        self.catalogs.extend(configuration.catalogs.0);
        self.catalogs.insert(String::new(), configuration.catalog.0.unwrap_or_default());
        for (descriptor, added) in configuration.package_extensions.0 {
            if let Some((name, versions)) = naming::split_descriptor(&descriptor)
                && let Some(versions) = range::parse(versions)
            {
                self.extensions.entry(name.to_owned()).or_default().push((versions, added.into_list()));
            }
        }
        Ok(())
    }

    /// Returns the dependencies that `packageExtensions` add to one version of a package.
    pub(super) fn extensions(&self, name: &str, version: Option<&str>) -> Vec<Dependency> {
        let Some(extensions) = self.extensions.get(name) else { return Vec::new() };
        let Ok(mut version) = Version::parse(version.unwrap_or("0.0.0")) else { return Vec::new() };
        // Yarn lets a prerelease match the ranges that its release matches.
        version.pre_release.clear();
        let matching = extensions.iter().filter(|(versions, _)| versions.satisfies(&version));
        matching.flat_map(|(_, added)| added).cloned().collect()
    }

    /// Returns the range under which Yarn locks a dependency of the package `parent`, whose reference is normalised.
    pub(super) fn effective_range(&self, parent: &str, reference: &str, dependency: &Dependency) -> String {
        let name = &dependency.name;
        let range = self.forced_range(parent, reference, dependency).unwrap_or(&dependency.spec);
        let in_catalog = range.strip_prefix("catalog:").and_then(|catalog| self.catalogs.get(catalog)?.get(name));
        let range = in_catalog.map_or(range, String::as_str);
        // JSR serves its package `@a/b` as `@jsr/a__b` in npm's protocol.
        let Some(rest) = range.strip_prefix("jsr:") else { return range.to_owned() };
        let (name, range) = naming::split_descriptor(rest).unwrap_or((name, rest));
        format!("npm:@jsr/{}@{range}", name.trim_start_matches('@').replace('/', "__"))
    }

    /// Returns the range of the first entry of `resolutions` that matches a dependency.
    fn forced_range(&self, parent: &str, reference: &str, dependency: &Dependency) -> Option<&str> {
        if self.resolutions.is_empty() {
            return None;
        }
        let mut matching = Vec::new();
        for parent in [None, Some((parent.to_owned(), None)), Some((parent.to_owned(), Some(reference.to_owned())))] {
            for range in [None, Some(normalise(&dependency.spec))] {
                let selector = Selector { parent: parent.clone(), dependency: (dependency.name.clone(), range) };
                matching.extend(self.resolutions.get(&selector));
            }
        }
        matching.into_iter().min().map(|(_, range)| range.as_str())
    }
}
