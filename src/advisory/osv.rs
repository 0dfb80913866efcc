//! Reads an advisory from OSV's JSON. Anything that it does not understand is an error, so no affected version is missed.

use std::collections::{BTreeMap, BTreeSet};

use node_semver::Version;
use serde::Deserialize;

use super::affected::{Advisory, Event};
use crate::formats::document;
use crate::formats::manifest::naming;
use crate::record::{Code, Problem};
use crate::support::text;

/// Why a document cannot be used as an advisory.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", .0.message)]
    NotJson(Problem),
    #[error("{}; give one advisory in OSV's JSON", .0.message)]
    NotOsv(Problem),
    #[error("the advisory is withdrawn; use --to if you still want the change")]
    Withdrawn,
    #[error("it names no package of npm")]
    NoPackage,
    #[error("it is of {}; name one of those as the package", .0.join(", "))]
    OtherPackages(Vec<String>),
    #[error("it names no versions of {0}; use --to")]
    NoVersions(String),
    #[error("\"{}\" is no version", text::truncate(.0, 40))]
    InvalidVersion(String),
    #[error("a range has the unknown type {}", text::truncate(.0, 40))]
    UnknownRangeType(String),
    #[error("a range has the unknown event {}", text::truncate(.0, 40))]
    UnknownEvent(String),
    #[error("a range has no introduced event")]
    NotIntroduced,
}

#[derive(Deserialize)]
struct Osv {
    id: String,
    withdrawn: Option<String>,
    affected: Vec<Affected>,
}

/// An entry of `affected`. A document may have several for one package.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Affected {
    package: Package,
    ranges: Vec<Events>,
    versions: Vec<String>,
    database_specific: document::Entries<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Package {
    ecosystem: String,
    name: String,
}

/// An entry of `ranges`. Each event is an object such as `{"fixed": "1.2.3"}`.
#[derive(Deserialize)]
struct Events {
    r#type: String,
    events: Vec<BTreeMap<String, String>>,
}

/// Parses an exact version. In OSV, `0` stands for a version below all others.
fn parse_version(written: &str) -> Result<Version, Error> {
    let whole = if written == "0" { "0.0.0-0" } else { written };
    match Version::parse(whole) {
        Ok(version) if naming::is_version(whole) => Ok(version),
        _ => Err(Error::InvalidVersion(written.to_owned())),
    }
}

impl Advisory {
    /// Reads what an OSV document says about an npm package. `package` may be `None` if the document names only one.
    pub fn parse(text: &str, package: Option<&str>) -> Result<Self, Error> {
        let value = document::json(text, Code::ManifestInvalid).map_err(Error::NotJson)?;
        let Osv { id, withdrawn, mut affected } =
            document::typed(value, Code::ManifestInvalid).map_err(Error::NotOsv)?;
        if withdrawn.is_some() {
            return Err(Error::Withdrawn);
        }
        affected.retain(|entry| entry.package.ecosystem.eq_ignore_ascii_case("npm"));
        let names: BTreeSet<_> = affected.iter().map(|entry| entry.package.name.clone()).collect();
        let package = match (package, names.first()) {
            (_, None) => return Err(Error::NoPackage),
            (Some(name), _) if names.contains(name) => name,
            (None, Some(only)) if names.len() == 1 => only,
            _ => return Err(Error::OtherPackages(Vec::from_iter(names))),
        };
        let mut advisory = Self { id, package: package.to_owned(), ..Self::default() };
        for entry in affected.iter().filter(|entry| entry.package.name == package) {
            for written in &entry.versions {
                advisory.versions.push(parse_version(written)?);
            }
            // A range of commits says nothing about versions.
            for range in entry.ranges.iter().filter(|range| range.r#type != "GIT") {
                advisory.ranges.push(parse_range(range, entry)?);
            }
        }
        if advisory.ranges.is_empty() && advisory.versions.is_empty() {
            return Err(Error::NoVersions(advisory.package));
        }
        Ok(advisory)
    }
}

/// Returns the events of one of the ranges of `entry`, sorted by version.
fn parse_range(range: &Events, entry: &Affected) -> Result<Vec<(Version, Event)>, Error> {
    if !matches!(&*range.r#type, "SEMVER" | "ECOSYSTEM") {
        return Err(Error::UnknownRangeType(range.r#type.clone()));
    }
    let mut events = Vec::new();
    for (name, written) in range.events.iter().flatten() {
        let event = match name.as_str() {
            "limit" if written == "*" => continue,
            "introduced" => Event::Introduced,
            "fixed" | "limit" => Event::Fixed,
            "last_affected" => Event::LastAffected,
            _ => return Err(Error::UnknownEvent(name.clone())),
        };
        events.push((parse_version(written)?, event));
    }
    if events.iter().all(|(_, event)| *event != Event::Introduced) {
        return Err(Error::NotIntroduced);
    }
    // GitHub's older advisories state the end of a range only here, as in `< 1.2.3`.
    let last_known = entry.database_specific.get("last_known_affected_version_range");
    if let (1, Some((operator, end))) = (events.len(), last_known.and_then(|bound| bound.split_once(' '))) {
        events.push((parse_version(end)?, if operator == "<" { Event::Fixed } else { Event::LastAffected }));
    }
    events.sort();
    Ok(events)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_count_in_the_order_of_their_versions() {
        let events = r#"[{"fixed":"2.0.3"},{"introduced":"2.0.0"},{"introduced":"0"},{"last_affected":"1.2.0"}]"#;
        let ranges = format!(r#""ranges":[{{"type":"SEMVER","events":{events}}}],"versions":["2.0.3","1.1.0"]"#);
        let text = format!(r#"{{"id":"X","affected":[{{"package":{{"ecosystem":"npm","name":"a"}},{ranges}}}]}}"#);
        let advisory = Advisory::parse(&text, None).unwrap();
        let affects = |written| advisory.affects(&parse_version(written).unwrap());
        assert_eq!(["0.0.1", "1.2.0", "2.0.0", "2.0.3-rc.1", "2.0.3"].map(affects), [true; 5]);
        assert_eq!(["1.2.1", "2.0.0-rc.1", "2.0.4"].map(affects), [false; 3]);
        let ranges = advisory.upgrade_ranges(&Version::from((1, 0, 0)));
        assert_eq!(Vec::from_iter(ranges.iter().map(ToString::to_string)), [">1.2.0", ">2.0.3"]);
    }
}
