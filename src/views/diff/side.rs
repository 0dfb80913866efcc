//! One side of a diff: the features of each package, in a form that can be compared across versions.
//!
//! A feature is a capability, an install script, a native file, a bundled package or a diagnostic. Features are grouped
//! under a key that leaves out what each release changes, such as the versions and hashes in file names.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::change::{Change, ChangeKind, VersionChange};
use crate::record::{Component, Record};
use crate::support::path;
use crate::views::{Capability, Inventory, Need, Origin, Package};

/// The kind of a feature, and a text that stays the same through an upgrade.
type StableKey = (ChangeKind, String);

/// The features of one copy of a package. Under each key, files are told apart by their path in the package. Other
/// features occur once for each key, and have an empty path.
type Features = BTreeMap<StableKey, BTreeMap<String, Feature>>;

struct Feature {
    /// The value for [`Change::subject`].
    subject: String,
    /// The index of the record that shows the feature.
    record: usize,
}

/// The old or the new scan.
pub(super) struct Side<'r> {
    inventory: &'r Inventory,
    /// The copies of each package, those with the strongest scope first. Bundled packages are features of their host.
    by_name: BTreeMap<&'r str, Vec<(&'r Package, Features)>>,
}

impl<'r> Side<'r> {
    pub fn new(inventory: &'r Inventory) -> Self {
        let mut features: Vec<_> = inventory.packages.iter().map(|package| own_features(inventory, package)).collect();
        for package in &inventory.packages {
            if let Some(host) = package.host {
                let key = (ChangeKind::BundledPackage, package.id.name.clone());
                add(&mut features[host], key, "", &package.id.title(), package.records[0]);
            }
        }
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for (package, features) in inventory.packages.iter().zip(features) {
            if package.host.is_none() {
                by_name.entry(package.id.name.as_str()).or_default().push((package, features));
            }
        }
        for copies in by_name.values_mut() {
            copies.sort_by_key(|(package, _)| package.id.scope);
        }
        Self { inventory, by_name }
    }

    pub fn names(&self) -> impl Iterator<Item = &'r str> {
        self.by_name.keys().copied()
    }

    fn copies(&self, name: &str) -> &[(&'r Package, Features)] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// Returns the versions of a package. Copies that are only locked count if `with_locked` is set.
    pub fn versions(&self, name: &str, with_locked: bool) -> BTreeSet<String> {
        let ids = self.copies(name).iter().map(|(copy, _)| &copy.id);
        let counted = ids.filter(|id| with_locked || id.origin != Origin::Locked);
        counted.map(|id| id.version.clone().unwrap_or_default()).collect()
    }

    /// Returns the features that a package has on this side and not on the other. With `with_scope`, a feature that is in
    /// production here and only in development there counts too.
    pub fn missing_from(&self, other: &Self, package: &VersionChange, with_scope: bool) -> Vec<Change> {
        let mut changes = BTreeMap::new();
        let other_copies = other.copies(&package.name);
        for (copy, features) in self.copies(&package.name) {
            let scope = copy.id.scope;
            for (key, here) in features {
                let same_key = other_copies.iter().filter_map(|(copy, all)| Some((copy.id.scope, all.get(key)?)));
                let mut there: Vec<_> = same_key.collect();
                let only_dev_there = !there.is_empty() && there.iter().all(|(scope, _)| *scope == Need::Dev);
                let was_dev = with_scope && scope <= Need::Optional && only_dev_there;
                if was_dev {
                    there.clear();
                }
                // Files that differ only in a version or hash stand in for each other, one for one.
                let matched = there.iter().map(|(_, files)| files.len()).max().unwrap_or(0);
                let fresh = here.iter().filter(|(file, _)| !there.iter().any(|(_, files)| files.contains_key(*file)));
                for (file, feature) in fresh.take(here.len().saturating_sub(matched)) {
                    changes.entry((key, file)).or_insert_with(|| Change {
                        package: package.clone(),
                        scope,
                        kind: key.0,
                        subject: feature.subject.clone(),
                        was_dev,
                        replaces: None,
                        evidence: self.inventory.evidence(feature.record),
                    });
                }
            }
        }
        let mut changes: Vec<_> = changes.into_values().collect();
        // A native file implies the capability `native`, which would only repeat it.
        if changes.iter().any(|change| change.kind == ChangeKind::NativeFile) {
            let native = Capability::Native.as_str();
            changes.retain(|change| change.kind != ChangeKind::Capability || change.subject != native);
        }
        changes
    }
}

/// Adds a feature, unless there is one with the same key and file. The first record is the best evidence.
fn add(features: &mut Features, key: StableKey, file: &str, subject: &str, record: usize) {
    let entry = features.entry(key).or_default().entry(file.to_owned());
    entry.or_insert_with(|| Feature { subject: subject.to_owned(), record });
}

/// Returns all features of a package but its bundled packages.
fn own_features(inventory: &Inventory, package: &Package) -> Features {
    let mut features = Features::new();
    let in_package = |file| path::below(&package.id.path, file).unwrap_or(file);
    for finding in &package.findings {
        let record = finding.record;
        if finding.capability == Capability::InstallScript {
            let script = inventory.evidence(record).detail;
            add(&mut features, (ChangeKind::InstallScript, stable_script(&script)), "", &script, record);
            continue;
        }
        let capability = finding.capability.as_str();
        add(&mut features, (ChangeKind::Capability, capability.to_owned()), "", capability, record);
        if let Record::Component(Component::Native(native)) = &inventory.records[record] {
            let (name, header) = (path::name(&native.path), &native.header);
            let key = format!("{} {:?}", stable_name(name), (&header.platform, &header.arch, &header.libc));
            add(&mut features, (ChangeKind::NativeFile, key), in_package(&native.path), name, record);
        }
    }
    for &record in &package.diagnostics {
        if let Record::Diagnostic(diagnostic) = &inventory.records[record] {
            let code = diagnostic.code.as_str();
            let key = format!("{} {code}", stable_name(path::name(&diagnostic.path)));
            add(&mut features, (ChangeKind::NotAnalysed, key), in_package(&diagnostic.path), code, record);
        }
    }
    features
}

/// Replaces the versions and content hashes in a file name with `*`. A long word in lower case is not taken for a hash.
fn stable_name(name: &str) -> String {
    static VERSION_OR_HASH: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[0-9]+(\.[0-9]+)+|\.[0-9]+$|[0-9A-Za-z_]{8,}").expect("the pattern is valid"));
    let mask = |found: &regex::Captures| {
        let is_word = found[0].bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
        if is_word { found[0].to_owned() } else { "*".to_owned() }
    };
    VERSION_OR_HASH.replace_all(name, mask).into_owned()
}

/// Replaces the versions in an install script with `*`. Any other change counts, because the command is what runs. A
/// script with a URL is kept whole, because there another version means another download.
fn stable_script(script: &str) -> String {
    static VERSION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\bv?[0-9]+\.[0-9]+\.[0-9]+([^.0-9]|$)").expect("the pattern is valid"));
    if script.contains("://") { script.to_owned() } else { VERSION.replace_all(script, "*$1").into_owned() }
}
