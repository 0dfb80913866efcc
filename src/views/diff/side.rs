//! One side of a diff: the features of each package, in a form that can be compared across versions.
//!
//! A feature is a capability, an install script, a native file, a bundled package or a diagnostic. Features are grouped
//! under a key that leaves out what each release changes, such as the versions and hashes in file names.

use std::collections::{BTreeMap, BTreeSet};

use super::change::{Change, ChangeKind};
use crate::record::{Component, Record};
use crate::support::path;
use crate::views::evidence::recovered_from;
use crate::views::stable::{stable_name, stable_script};
use crate::views::unread::is_damage;
use crate::views::{Capability, Inventory, Need, Origin, Package, VersionChange, repeats_for};

/// The kind of a feature, and a text that stays the same through an upgrade.
type StableKey = (ChangeKind, String);

/// The features of one copy of a package. Under each key, files are told apart by their path in the package. Other
/// features occur once for each key, and have an empty path.
type Features = BTreeMap<StableKey, BTreeMap<String, Feature>>;

struct Feature {
    /// The value for [`Change::subject`].
    subject: String,
    /// The indices of the records that show the feature, the best evidence first.
    records: Vec<usize>,
}

/// What the copies of one package have under one key, taken together.
#[derive(Default)]
struct Merged<'s> {
    files: BTreeSet<&'s str>,
    /// The most files that one copy has.
    most_files: usize,
    /// Whether a copy that has the feature may be in production.
    in_production: bool,
    /// For unread files, what is known of the content of each.
    contents: BTreeSet<Content<'s>>,
}

/// What a diagnostic tells about the content of its file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Content<'s> {
    /// The scan is of a release that wrote no digests, or nothing that runs is hidden.
    Unknown,
    Digest(&'s str),
    /// The file could not be hashed. The message still differs if, for example, its size does.
    Message(&'s str),
    /// The input itself is damaged, so it is never known to be the same.
    Damaged,
}

impl Merged<'_> {
    /// Returns whether an unread file with this content is known to differ from all of these, or must be taken to.
    fn lacks(&self, content: Content) -> bool {
        match content {
            Content::Unknown => false,
            Content::Damaged => true,
            _ => !self.contents.contains(&content) && !self.contents.contains(&Content::Unknown),
        }
    }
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

    fn content(&self, record: usize) -> Content<'r> {
        let Record::Diagnostic(diagnostic) = &self.inventory.records[record] else { return Content::Unknown };
        let is_recovered = recovered_from(&self.inventory.records[record]).is_some();
        match &self.inventory.extras()[record].file_sha256 {
            _ if is_damage(diagnostic.code, &diagnostic.path) => Content::Damaged,
            Some(digest) => Content::Digest(digest),
            None if diagnostic.code.hides_code() && !is_recovered && self.inventory.analysis() > 1 => {
                Content::Message(&diagnostic.message)
            }
            None => Content::Unknown,
        }
    }

    /// Returns the features of all copies of a package, by key.
    fn merged(&self, name: &str) -> BTreeMap<&StableKey, Merged<'_>> {
        let mut all = BTreeMap::<_, Merged>::new();
        for (copy, features) in self.copies(name) {
            for (key, files) in features {
                let merged = all.entry(key).or_default();
                merged.files.extend(files.keys().map(String::as_str));
                merged.most_files = merged.most_files.max(files.len());
                merged.in_production |= copy.id.scope.is_production();
                if key.0 == ChangeKind::NotAnalysed {
                    let records = files.values().flat_map(|feature| &feature.records);
                    merged.contents.extend(records.map(|&record| self.content(record)));
                }
            }
        }
        all
    }

    /// Returns the features that a package has on this side and not on the other. If this is the new side, two more things
    /// count: a feature that is in production here and only in development there, and an unread file that has changed.
    pub fn missing_from(&self, other: &Self, package: &VersionChange, is_new: bool) -> Vec<Change> {
        let others = other.merged(&package.name);
        let nothing = Merged::default();
        let mut found = BTreeMap::new();
        for (copy, features) in self.copies(&package.name) {
            let scope = copy.id.scope;
            for (key, here) in features {
                let there = others.get(key);
                let was_dev = is_new && scope <= Need::Optional && there.is_some_and(|there| !there.in_production);
                let there = there.filter(|_| !was_dev).unwrap_or(&nothing);
                // Files that differ only in a version or hash stand in for each other, one for one.
                let mut unmatched = here.len().saturating_sub(there.most_files);
                for (file, feature) in here {
                    let is_fresh = unmatched > 0 && !there.files.contains(file.as_str());
                    let record = if is_fresh {
                        unmatched -= 1;
                        feature.records.first()
                    } else {
                        feature.records.iter().find(|&&record| is_new && there.lacks(self.content(record)))
                    };
                    if let Some(&record) = record {
                        found.entry((key, file)).or_insert_with(|| Change {
                            package: VersionChange::default(),
                            scope,
                            kind: key.0,
                            subject: feature.subject.clone(),
                            was_dev,
                            replaces: None,
                            changed: !is_fresh && self.content(record) != Content::Damaged,
                            evidence: self.inventory.evidence(record),
                        });
                    }
                }
            }
        }
        let versions = package.shortened(repeats_for(found.len()));
        let mut changes: Vec<_> =
            found.into_values().map(|change| Change { package: versions.clone(), ..change }).collect();
        // A native file implies the capability `native`, which would only repeat it.
        if changes.iter().any(|change| change.kind == ChangeKind::NativeFile) {
            let native = Capability::Native.as_str();
            changes.retain(|change| change.kind != ChangeKind::Capability || change.subject != native);
        }
        changes
    }
}

/// Adds a record to the feature with this key and file. The first record is the best evidence.
fn add(features: &mut Features, key: StableKey, file: &str, subject: &str, record: usize) {
    let entry = features.entry(key).or_default().entry(file.to_owned());
    entry.or_insert_with(|| Feature { subject: subject.to_owned(), records: Vec::new() }).records.push(record);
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
