//! Reads advisories from OSV's JSON. What it does not understand is reported, so that no affected version is missed.

use std::collections::{BTreeMap, BTreeSet};

use node_semver::Version;
use serde::Deserialize;
use serde_json::Value;

use super::affected::{self, Advisory, Event, Events};
use super::severity::Severity;
use crate::formats::document::{self, Lenient, Texts};
use crate::record::{Code, Problem};
use crate::support::text;

/// Why a document cannot be used as an advisory.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", .0.message)]
    NotJson(Problem),
    #[error("{}; give advisories in OSV's JSON", .0.message)]
    NotOsv(Problem),
    #[error("it has no advisory, or several; give one advisory in OSV's JSON")]
    NotOne,
    #[error("the advisory is withdrawn; use --to if you still want the change")]
    Withdrawn,
    #[error("it names no package of npm")]
    NoPackage,
    #[error("it is of {}; name one of those as the package", .0.join(", "))]
    OtherPackages(Vec<String>),
    #[error("{0}; use --to")]
    Ranges(String),
}

/// Why the versions in an advisory cannot be read.
#[derive(Debug, thiserror::Error)]
enum RangeError {
    #[error("it names no versions of {0}")]
    NoVersions(String),
    #[error("\"{}\" is no version", text::truncate(.0, 40))]
    InvalidVersion(String),
    #[error("a range has the unknown type {}", text::truncate(.0, 40))]
    UnknownType(String),
    #[error("a range has the unknown event {}", text::truncate(.0, 40))]
    UnknownEvent(String),
    #[error("a range has no introduced event")]
    NotIntroduced,
}

/// One advisory, which may be about several packages. The schema allows `null` for its lists.
#[derive(Deserialize)]
pub(super) struct Osv {
    pub id: String,
    pub modified: Option<String>,
    pub withdrawn: Option<String>,
    pub aliases: Option<Vec<String>>,
    summary: Option<String>,
    details: Option<String>,
    severity: Option<Vec<Score>>,
    affected: Option<Vec<Affected>>,
    #[serde(default)]
    database_specific: Lenient<Specific>,
}

#[derive(Deserialize)]
struct Score {
    #[serde(default)]
    score: Lenient<String>,
}

/// The fields outside the schema that GitHub's advisories have.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Specific {
    severity: Lenient<String>,
    cwe_ids: Texts,
    affected_functions: Texts,
    last_known_affected_version_range: Lenient<String>,
}

/// An entry of `affected`. A document may have several for one package.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Affected {
    package: Option<Package>,
    ranges: Option<Vec<WrittenRange>>,
    versions: Option<Vec<String>>,
    severity: Option<Vec<Score>>,
    database_specific: Lenient<Specific>,
    ecosystem_specific: Lenient<Specific>,
}

#[derive(Deserialize)]
struct Package {
    ecosystem: String,
    name: String,
}

/// An entry of `ranges`. Each event is an object such as `{"fixed": "1.2.3"}`.
#[derive(Deserialize)]
struct WrittenRange {
    r#type: String,
    events: Vec<BTreeMap<String, String>>,
}

/// Reads the advisories in a file: one, a list of them, or an answer of OSV's API with its `vulns`. Other JSON holds none.
pub(super) fn parse_file(text: &str) -> Result<Vec<Osv>, Error> {
    let documents = match document::json(text, Code::ManifestInvalid).map_err(Error::NotJson)? {
        Value::Array(list) => list,
        Value::Object(mut object) => match object.remove("vulns") {
            Some(Value::Array(list)) => list,
            _ if ["id", "affected", "schema_version"].iter().any(|key| object.contains_key(*key)) => {
                vec![object.into()]
            }
            _ => Vec::new(),
        },
        other => vec![other],
    };
    documents.into_iter().map(|value| document::typed(value, Code::ManifestInvalid).map_err(Error::NotOsv)).collect()
}

impl Affected {
    /// Returns the name of the package, if it is one of npm.
    fn npm_name(&self) -> Option<&str> {
        let package = self.package.as_ref()?;
        if package.ecosystem.eq_ignore_ascii_case("npm") { Some(&package.name) } else { None }
    }

    fn specifics(&self) -> impl Iterator<Item = &Specific> {
        self.database_specific.0.iter().chain(&self.ecosystem_specific.0)
    }
}

impl Osv {
    /// Returns the names of the npm packages that it is about.
    pub fn packages(&self) -> BTreeSet<&str> {
        self.affected.iter().flatten().filter_map(Affected::npm_name).collect()
    }

    /// Returns what it says about one of those packages.
    pub fn about(&self, package: &str) -> Advisory {
        let entries: Vec<_> =
            self.affected.iter().flatten().filter(|entry| entry.npm_name() == Some(package)).collect();
        let specifics = || entries.iter().flat_map(|entry| entry.specifics()).chain(&self.database_specific.0);
        let scores = entries.iter().flat_map(|entry| &entry.severity).chain(&self.severity).flatten();
        let stated = specifics().filter_map(|specific| Severity::named(specific.severity.0.as_ref()?)).min();
        let computed = || scores.filter_map(|score| Severity::of_vector(score.score.0.as_ref()?)).min();
        let mut advisory = Advisory {
            id: self.id.clone(),
            aliases: self.aliases.clone().unwrap_or_default(),
            package: package.to_owned(),
            summary: self.summary.clone().unwrap_or_default(),
            details: self.details.clone().unwrap_or_default(),
            severity: stated.or_else(computed).unwrap_or_default(),
            functions: specifics().flat_map(|specific| specific.affected_functions.0.clone()).collect(),
            ..Advisory::default()
        };
        // CWE-506 is "Embedded Malicious Code".
        let has_malicious_code = specifics().any(|specific| specific.cwe_ids.0.iter().any(|id| id == "CWE-506"));
        advisory.is_malicious = has_malicious_code || advisory.ids().any(|id| id.starts_with("MAL-"));

        let mut faults = Vec::new();
        for entry in entries {
            for written in entry.versions.iter().flatten() {
                match version(written) {
                    Ok(version) => advisory.versions.push(version),
                    Err(fault) => faults.push(fault),
                }
            }
            // A range of commits says nothing about versions.
            for range in entry.ranges.iter().flatten().filter(|range| range.r#type != "GIT") {
                match parse_range(range, entry) {
                    Ok(events) => advisory.ranges.push(events),
                    Err(fault) => faults.push(fault),
                }
            }
        }
        if advisory.ranges.is_empty() && advisory.versions.is_empty() {
            faults.push(RangeError::NoVersions(package.to_owned()));
        }
        advisory.fault = faults.first().map(RangeError::to_string);
        advisory
    }
}

impl Advisory {
    /// Reads what one OSV document says about an npm package, and fails on anything in doubt. `package` may be `None` if the
    /// document names only one.
    pub fn parse(text: &str, package: Option<&str>) -> Result<Self, Error> {
        let [osv] = <[Osv; 1]>::try_from(parse_file(text)?).map_err(|_| Error::NotOne)?;
        if osv.withdrawn.is_some() {
            return Err(Error::Withdrawn);
        }
        let names = osv.packages();
        let mut advisory = match (package, names.first()) {
            (_, None) => return Err(Error::NoPackage),
            (Some(name), _) if names.contains(name) => osv.about(name),
            (None, Some(only)) if names.len() == 1 => osv.about(only),
            _ => return Err(Error::OtherPackages(names.into_iter().map(str::to_owned).collect())),
        };
        match advisory.fault.take() {
            Some(fault) => Err(Error::Ranges(fault)),
            None => Ok(advisory),
        }
    }
}

fn version(written: &str) -> Result<Version, RangeError> {
    affected::parse_version(written).ok_or_else(|| RangeError::InvalidVersion(written.to_owned()))
}

/// Reads one of the ranges of `entry`.
fn parse_range(range: &WrittenRange, entry: &Affected) -> Result<Events, RangeError> {
    if !matches!(&*range.r#type, "SEMVER" | "ECOSYSTEM") {
        return Err(RangeError::UnknownType(range.r#type.clone()));
    }
    let (mut events, mut limits, mut is_unlimited) = (Vec::new(), Vec::new(), false);
    for (name, written) in range.events.iter().flatten() {
        match name.as_str() {
            "limit" if written.contains('*') => is_unlimited = true,
            "limit" => limits.push(version(written)?),
            "introduced" => events.push((version(written)?, Event::Introduced)),
            "fixed" => events.push((version(written)?, Event::Fixed)),
            "last_affected" => events.push((version(written)?, Event::LastAffected)),
            _ => return Err(RangeError::UnknownEvent(name.clone())),
        }
    }
    if events.iter().all(|(_, event)| *event != Event::Introduced) {
        return Err(RangeError::NotIntroduced);
    }
    events.sort();
    let noted = entry.specifics().find_map(|specific| specific.last_known_affected_version_range.0.as_ref());
    let last_known = noted.filter(|_| events.len() == 1).and_then(|bound| match bound.split_once(' ')? {
        ("<", end) => Some((affected::parse_version(end)?, Event::Fixed)),
        ("<=", end) => Some((affected::parse_version(end)?, Event::LastAffected)),
        _ => None,
    });
    Ok(Events { events, limit: if is_unlimited { None } else { limits.into_iter().max() }, last_known })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_upgrade_goes_to_where_the_affected_versions_end() {
        let ranges_after = |events: &str, versions: &str| {
            let ranges = format!(r#""ranges":[{{"type":"SEMVER","events":{events}}}],"versions":{versions}"#);
            let text = format!(r#"{{"id":"X","affected":[{{"package":{{"ecosystem":"npm","name":"a"}},{ranges}}}]}}"#);
            let ranges = Advisory::parse(&text, None).unwrap().upgrade_ranges(&Version::from((1, 0, 0)));
            Vec::from_iter(ranges.iter().map(ToString::to_string))
        };
        let unsorted = r#"[{"fixed":"2.0.3"},{"introduced":"2.0.0"},{"introduced":"0"},{"last_affected":"1.2.0"}]"#;
        assert_eq!(ranges_after(unsorted, r#"["2.0.3","1.1.0"]"#), [">1.2.0", ">2.0.3"]);
        assert_eq!(ranges_after(r#"[{"introduced":"0"},{"limit":"1.1.0"},{"limit":"2.0.0"}]"#, "[]"), [">=2.0.0"]);
    }
}
