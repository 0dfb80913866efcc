//! `sbom`: a scan as a CycloneDX bill of materials.
//!
//! Each package, native file and WASM module becomes a component whose reference is its path.

mod completeness;
mod document;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::evidence::built_for;
use super::package::{Need, Origin, Package};
use super::{Error, Inventory};
use crate::formats::encoding;
use crate::formats::manifest::naming;
use crate::record::{self, EdgeType, Reason, Record, RecordType, Resolution};
use crate::support::digest::Digest;
use crate::support::{path, text};
use document::*;

/// The version of the CycloneDX specification to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SpecVersion {
    V1_5,
    V1_6,
}

/// A CycloneDX document, to be serialised as JSON. It holds no time, so one scan always gives the same bytes.
#[derive(Clone, Debug, Serialize)]
pub struct Sbom(Bom);

/// The licence ids that every release of CycloneDX's list has. That list lags behind SPDX's, and an id that it lacks
/// makes a document invalid, so all other ids are written as expressions.
#[rustfmt::skip]
const COMMON_LICENSES: [&str; 22] = [
    "0BSD", "AGPL-3.0-only", "Apache-2.0", "Artistic-2.0", "BSD-2-Clause", "BSD-3-Clause", "BlueOak-1.0.0", "CC-BY-3.0",
    "CC-BY-4.0", "CC0-1.0", "EPL-2.0", "GPL-2.0-only", "GPL-3.0-only", "ISC", "LGPL-3.0-or-later", "MIT", "MIT-0",
    "MPL-2.0", "Python-2.0", "Unlicense", "WTFPL", "Zlib",
];

fn property(name: &str, value: impl ToString) -> Property {
    Property { name: format!("node-scan:{name}"), value: value.to_string() }
}

/// Returns a `license` field as an id if it is a common one, else as an SPDX expression, and else as a name.
fn licensing(written: &str) -> Licensing {
    match COMMON_LICENSES.iter().find(|id| id.eq_ignore_ascii_case(written)) {
        Some(id) => Licensing::License(License::Id(id)),
        None if written.len() < 1_000 && spdx::Expression::parse(written).is_ok() => {
            Licensing::Expression(written.to_owned())
        }
        None => Licensing::License(License::Name(written.to_owned())),
    }
}

/// Returns the hashes of a package's tarball from its `integrity`. Yarn Berry's checksum is that of Yarn's own zip, and
/// gives none.
fn hashes(integrity: &str) -> Vec<Hash> {
    let hash = |part: &str| {
        let (name, digest) = part.split_once('-')?;
        let bytes = encoding::base64(digest);
        let alg = match (name, bytes.len()) {
            ("sha512", 64) => "SHA-512",
            ("sha384", 48) => "SHA-384",
            ("sha256", 32) => "SHA-256",
            ("sha1", 20) => "SHA-1",
            _ => return None,
        };
        Some(Hash { alg, content: hex::encode(bytes) })
    };
    integrity.split_whitespace().filter_map(hash).collect()
}

/// Returns CycloneDX's word for a scope.
fn scope(need: Need) -> Option<&'static str> {
    match need {
        Need::Runtime => Some("required"),
        Need::Optional => Some("optional"),
        Need::Dev => Some("excluded"),
        Need::Unknown => None,
    }
}

/// Collects the components and the dependency graph of a bill, both by path.
struct Writer<'r> {
    inventory: &'r Inventory,
    spec: SpecVersion,
    components: BTreeMap<&'r str, Component>,
    graph: BTreeMap<&'r str, BTreeSet<&'r str>>,
}

impl<'r> Writer<'r> {
    /// Returns the evidence that `records` give for a component's `field`, or `None` if there are no records.
    fn evidence(&self, field: &'static str, records: &[usize]) -> Option<Evidence> {
        let all: Vec<_> = records.iter().map(|&record| self.inventory.evidence(record)).collect();
        let method = |evidence: &super::Evidence| {
            let technique = match evidence.reason {
                Reason::PackageManifest | Reason::PackageLockfile => "manifest-analysis",
                Reason::BundledPackage => "source-code-analysis",
                _ => "binary-analysis",
            };
            let value = format!("{}: {}", evidence.path, evidence.detail);
            Method { technique, confidence: evidence.confidence, value }
        };
        let identity = Identity {
            field,
            confidence: all.iter().map(|evidence| evidence.confidence).max()?,
            methods: all.iter().map(method).collect(),
        };
        let mut occurrences: Vec<_> =
            all.into_iter().map(|evidence| Occurrence { location: evidence.bundle.unwrap_or(evidence.path) }).collect();
        occurrences.dedup();
        let identity = match self.spec {
            SpecVersion::V1_5 => Identities::One(identity),
            SpecVersion::V1_6 => Identities::List([identity]),
        };
        Some(Evidence { identity, occurrences })
    }

    /// Adds a package and its dependencies. A package without a component record is left out.
    fn add_package(&mut self, package: &'r Package) {
        let inventory = self.inventory;
        let id = &package.id;
        let first = package.records.first().map(|&record| &inventory.records[record]);
        let Some(Record::Component(record::Component::Pkg(record))) = first else { return };
        let mut properties = vec![property("origin", id.origin)];
        properties.extend(id.versions.iter().map(|version| property("likely-version", version)));
        properties.extend(record.owner.scopes.iter().map(|scope| property("scope", scope)));
        properties.extend(package.capabilities().map(|(capability, _)| property("capability", capability)));
        let component = Component {
            kind: if id.origin == Origin::Project { "application" } else { "library" },
            reference: id.path.clone(),
            name: id.name.clone(),
            // CycloneDX 1.6 bounds a version's length.
            version: id.version.as_deref().map(|version| text::truncate(version, 1_024).to_owned()),
            scope: scope(id.scope),
            hashes: record.integrity.as_deref().map(hashes).unwrap_or_default(),
            licenses: record.license.as_deref().map(|license| [licensing(license)]),
            purl: if inventory.is_embedded(package) {
                Some(naming::purl(&id.name, None, None))
            } else {
                record.purl.clone()
            },
            evidence: self.evidence(if record.purl.is_some() { "purl" } else { "name" }, &package.records),
            properties,
        };
        self.components.insert(&id.path, component);
        let needed = package.needs.iter().map(|&(to, _)| inventory.packages[to].id.path.as_str());
        self.graph.entry(&id.path).or_default().extend(needed);
        if let Some(host) = package.host {
            self.graph.entry(&inventory.packages[host].id.path).or_default().insert(&id.path);
        }
    }

    /// Adds the native files and WASM modules of a package, and what loads them. The slices of a universal file are one
    /// component.
    fn add_binaries(&mut self, package: &'r Package) {
        #[derive(Default)]
        struct Binary<'r> {
            records: Vec<usize>,
            sha256: &'r str,
            properties: BTreeSet<Property>,
        }
        let mut files = BTreeMap::<&str, Binary>::new();
        for finding in &package.findings {
            let record = &self.inventory.records[finding.record];
            let (sha256, header) = match record {
                Record::Component(record::Component::Native(native)) => (&native.sha256, Some(&native.header)),
                Record::Component(record::Component::Wasm(wasm)) => (&wasm.sha256, None),
                Record::Edge(edge)
                    if edge.edge_type != EdgeType::Capability && edge.resolution == Some(Resolution::File) =>
                {
                    let loader = if edge.basis.reason == Reason::NativeLink { &*edge.from } else { &package.id.path };
                    self.graph.entry(loader).or_default().insert(&edge.to);
                    continue;
                }
                _ => continue,
            };
            let file = files.entry(record.subject()).or_insert(Binary { sha256, ..Binary::default() });
            file.records.push(finding.record);
            file.properties.insert(property("origin", record.basis().reason));
            if let Some(header) = header {
                file.properties.insert(property("target", built_for(header)));
                file.properties.extend(header.needs.iter().map(|library| property("needs", library)));
                file.properties.extend(header.abi.iter().map(|abi| property("abi", abi)));
            }
        }
        for (file, Binary { records, sha256, properties }) in files {
            let component = Component {
                kind: "file",
                reference: file.to_owned(),
                name: path::name(file).to_owned(),
                scope: scope(package.id.scope),
                hashes: vec![Hash { alg: "SHA-256", content: sha256.to_owned() }],
                evidence: self.evidence("hash", &records),
                properties: properties.into_iter().collect(),
                ..Component::default()
            };
            self.components.insert(file, component);
            self.graph.entry(&package.id.path).or_default().insert(file);
        }
    }
}

/// A package that a file of the repository lists, and that the scan has no record of.
pub(crate) struct Listed {
    pub name: String,
    pub version: Option<String>,
    pub purl: String,
    /// The range that is asked for, if it is not an exact version.
    pub range: Option<String>,
    pub sha256: Option<String>,
    pub need: Need,
    pub file: String,
    pub line: u32,
}

impl Listed {
    fn component(&self) -> Component {
        let place = format!("{}:{}", path::relative(&self.file), self.line);
        let range = self.range.iter().filter(|range| !range.is_empty()).map(|range| property("range", range));
        Component {
            kind: "library",
            reference: format!("{}!/{}:{}", self.file, self.name, self.line),
            name: self.name.clone(),
            version: self.version.clone(),
            scope: scope(self.need),
            hashes: self.sha256.iter().map(|sum| Hash { alg: "SHA-256", content: sum.clone() }).collect(),
            purl: Some(self.purl.clone()),
            properties: [property("origin", "listed"), property("place", place)].into_iter().chain(range).collect(),
            ..Component::default()
        }
    }
}

impl Sbom {
    /// Makes the bill of a scan. It fails if the scan was written without components or edges.
    pub fn new(inventory: &Inventory, spec: SpecVersion) -> Result<Self, Error> {
        let mut bom = Self::document(inventory, spec, &[])?;
        completeness::add(&mut bom, inventory);
        Ok(Self::numbered(bom))
    }

    /// Returns the package URLs of the components, sorted and without repeats.
    pub(crate) fn purls(&self) -> impl Iterator<Item = &str> {
        self.0.components.iter().filter_map(|component| component.purl.as_deref()).collect::<BTreeSet<_>>().into_iter()
    }

    /// Returns the JSON Schema of the part of CycloneDX that is written.
    pub(crate) fn json_schema() -> schemars::Schema {
        let settings = schemars::generate::SchemaSettings::draft2020_12().for_serialize();
        settings.into_generator().into_root_schema_for::<Bom>()
    }

    /// Makes the bill of a scan, with the `listed` packages as further components. It has no compositions,
    /// because its caller lists what was not read.
    pub(crate) fn with(inventory: &Inventory, spec: SpecVersion, listed: &[Listed]) -> Result<Self, Error> {
        Self::document(inventory, spec, listed).map(Self::numbered)
    }

    fn numbered(mut bom: Bom) -> Self {
        bom.serial_number = serial_number(&serde_json::to_vec(&bom).expect("a bill is plain data"));
        Self(bom)
    }

    /// Returns the document, without its serial number and its compositions.
    fn document(inventory: &Inventory, spec: SpecVersion, listed: &[Listed]) -> Result<Bom, Error> {
        inventory.require(&[RecordType::Component, RecordType::Edge], false)?;
        let mut writer = Writer { inventory, spec, components: BTreeMap::new(), graph: BTreeMap::new() };
        for package in &inventory.packages {
            writer.add_package(package);
        }
        // The binaries of a bundled package are listed with its host.
        for package in inventory.packages.iter().filter(|package| package.host.is_none()) {
            writer.add_binaries(package);
        }
        let Writer { mut components, graph, .. } = writer;
        let dependency = |&reference: &&str| {
            let needed = graph.get(reference).into_iter().flatten();
            let needed = needed.filter(|to| **to != reference && components.contains_key(*to));
            Dependency { reference: reference.to_owned(), depends_on: needed.map(|to| (*to).to_owned()).collect() }
        };
        let dependencies = components.keys().map(dependency).collect();
        let unread = inventory.records.iter().filter_map(|record| match record {
            Record::Diagnostic(diagnostic) => {
                Some(property("diagnostic", format!("{} {}", diagnostic.code, diagnostic.path)))
            }
            _ => None,
        });
        let tool = Component { kind: "application", name: "node-scan".to_owned(), ..Component::default() };
        let spec_version = if spec == SpecVersion::V1_5 { "1.5" } else { "1.6" };
        Ok(Bom {
            schema: format!("http://cyclonedx.org/schema/bom-{spec_version}.schema.json"),
            bom_format: "CycloneDX",
            spec_version,
            serial_number: String::new(),
            version: 1,
            metadata: Metadata {
                tools: Tools { components: [tool] },
                component: components.remove("/"),
                properties: unread.collect(),
            },
            components: components.into_values().chain(listed.iter().map(Listed::component)).collect(),
            dependencies,
            compositions: Vec::new(),
        })
    }
}

/// Returns a name-based UUID of the content. Some consumers refuse a bill without a serial number.
pub(super) fn serial_number(content: &[u8]) -> String {
    let mut digest = Digest::of(content);
    // Set the bits of the UUID's version, 5, and of its variant.
    digest.0[6] = digest.0[6] & 0x0f | 0x50;
    digest.0[8] = digest.0[8] & 0x3f | 0x80;
    let hex = digest.hex();
    format!("urn:uuid:{}-{}-{}-{}-{}", &hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..32])
}
