//! What identifies a copy of a package: its version, where it is fetched from, and the hash of its bytes.

use percent_encoding::percent_decode_str;

use crate::record::{Component, Record};
use crate::views::{Inventory, PackageRef};

/// The source of a package whose lockfile names none, or names npm's own registry.
pub(super) const REGISTRY: &str = "registry";
const PUBLIC_REGISTRIES: [&str; 2] = ["https://registry.npmjs.org", "https://registry.yarnpkg.com"];

/// A field that is not known is empty.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Identity {
    pub version: String,
    /// [`REGISTRY`], the address of another registry, or else a whole URL.
    pub source: String,
    pub integrity: String,
    /// The `analysis` of the scan that its facts come from.
    pub analysis: u32,
}

impl Identity {
    pub fn of(inventory: &Inventory, package: &PackageRef, record: usize) -> Self {
        let (version, mut integrity, mut qualifier) = (package.version.clone().unwrap_or_default(), None, None);
        if let Record::Component(Component::Pkg(package)) = &inventory.records[record] {
            integrity = package.integrity.as_ref().map(|hashes| hashes.replace(' ', ","));
            qualifier = package.purl.as_ref().and_then(|purl| purl.split_once("_url=")).map(|(_, url)| url);
        }
        let url = inventory.extras()[record]
            .resolved
            .as_deref()
            .or(qualifier)
            .map(|url| percent_decode_str(url).decode_utf8_lossy());
        let source = url.map_or_else(|| REGISTRY.to_owned(), |url| source_of(&url, &package.name, &version).to_owned());
        Self { version, source, integrity: integrity.unwrap_or_default(), analysis: inventory.analysis() }
    }

    /// Returns whether two lists of hashes differ in an algorithm that both have.
    pub fn has_other_bytes(&self, other: &Self) -> bool {
        let differs = |(algorithm, hash): (&str, &str)| {
            other.hashes().any(|(theirs, their_hash)| theirs == algorithm && their_hash != hash)
        };
        self.hashes().any(differs)
    }

    fn hashes(&self) -> impl Iterator<Item = (&str, &str)> {
        self.integrity.split(',').filter(|hash| !hash.is_empty()).map(|hash| hash.split_once('-').unwrap_or(("", hash)))
    }

    /// Returns whether nothing shows that two copies differ. A scan by an older release does not know the sources of registries.
    pub fn is_same_copy(&self, other: &Self) -> bool {
        let knows_sources = self.analysis > 1 && other.analysis > 1;
        self.version == other.version && !self.has_other_bytes(other) && (self.source == other.source || !knows_sources)
    }

    /// Returns the source without what each release changes: the commit of a repository, and the version in a file's name.
    pub fn place(&self) -> String {
        let place = self.source.split('#').next().unwrap_or_default();
        if self.version.is_empty() { place.to_owned() } else { place.replace(&self.version, "*") }
    }
}

/// Returns the registry that a URL belongs to, if it is where a registry keeps this release. Otherwise it returns the URL.
fn source_of<'u>(url: &'u str, name: &str, version: &str) -> &'u str {
    let plain = url.split('#').next().unwrap_or(url);
    let files = [name.rsplit('/').next().unwrap_or(name), name].map(|file| format!("/{name}/-/{file}-{version}.tgz"));
    match files.iter().find_map(|file| plain.strip_suffix(file)) {
        Some(registry) if PUBLIC_REGISTRIES.contains(&registry) => REGISTRY,
        Some(registry) => registry,
        None => url,
    }
}
