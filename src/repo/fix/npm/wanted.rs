//! Which versions must go: those outside a range, or those that an OSV advisory names.

use std::io;
use std::path::Path;

use node_semver::{Range, Version};
use serde::Deserialize;

use crate::formats::document;
use crate::formats::manifest::{naming, range};
use crate::limits;
use crate::record::Code;
use crate::support::{store, text};

pub enum Wanted {
    Within(Range, String),
    Advisory(Advisory),
}

#[derive(Default)]
pub struct Advisory {
    id: String,
    /// Each sorted by version.
    ranges: Vec<Vec<(Version, Event)>>,
    versions: Vec<Version>,
}

/// In the order in which they count at one version.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Fixed,
    Introduced,
    LastAffected,
}

#[derive(Deserialize)]
struct Osv {
    id: String,
    withdrawn: Option<String>,
    affected: Vec<Affected>,
}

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

#[derive(Deserialize)]
struct Events {
    r#type: String,
    events: Vec<std::collections::BTreeMap<String, String>>,
}

/// The part of a version that a caret keeps. Each is a major release.
pub fn line(version: &Version) -> (u64, u64) {
    (version.major, if version.major == 0 { version.minor } else { 0 })
}

fn version(written: &str) -> Result<Version, String> {
    let whole = if written == "0" { "0.0.0-0" } else { written };
    Version::parse(whole)
        .ok()
        .filter(|_| naming::is_version(whole))
        .ok_or_else(|| format!("\"{}\" is no version", text::cut(written, 40)))
}

impl Advisory {
    fn add(&mut self, affected: &Affected) -> Result<(), String> {
        for written in &affected.versions {
            self.versions.push(version(written)?);
        }
        // A range of commits says nothing of versions.
        for range in affected.ranges.iter().filter(|range| range.r#type != "GIT") {
            if !matches!(&*range.r#type, "SEMVER" | "ECOSYSTEM") {
                return Err(format!("a range has the unknown type {}", text::cut(&range.r#type, 40)));
            }
            let mut events = Vec::new();
            for (name, written) in range
                .events
                .iter()
                .flatten()
                .filter(|(name, written)| (name.as_str(), written.as_str()) != ("limit", "*"))
            {
                let event = match name.as_str() {
                    "introduced" => Event::Introduced,
                    "fixed" | "limit" => Event::Fixed,
                    "last_affected" => Event::LastAffected,
                    _ => return Err(format!("a range has the unknown event {}", text::cut(name, 40))),
                };
                events.push((version(written)?, event));
            }
            // GitHub's older advisories state the end only here.
            match affected
                .database_specific
                .get("last_known_affected_version_range")
                .and_then(|end| end.split_once(' '))
            {
                _ if events.iter().all(|(_, event)| *event != Event::Introduced) => {
                    return Err("a range has no introduced event".into());
                }
                Some((sign, end)) if events.len() == 1 => {
                    events.push((version(end)?, if sign == "<" { Event::Fixed } else { Event::LastAffected }))
                }
                _ => {}
            }
            events.sort();
            self.ranges.push(events);
        }
        Ok(())
    }

    fn affects(&self, version: &Version) -> bool {
        let within = |events: &Vec<(Version, Event)>| {
            let passed =
                events.iter().rfind(|(at, event)| at < version || at == version && *event != Event::LastAffected);
            passed.is_some_and(|(_, event)| *event == Event::Introduced)
        };
        self.versions.contains(version) || self.ranges.iter().any(within)
    }
}

impl Wanted {
    pub fn within(written: &str) -> io::Result<Self> {
        let range = range::parse(written)
            .ok_or_else(|| io::Error::other(format!("\"{written}\" is no range; write one such as 1.2.3 or ^1.2.3")))?;
        Ok(Self::Within(range, written.trim().to_owned()))
    }

    /// With the package, which may be left out where the advisory is of one.
    pub fn advisory(file: &Path, package: Option<&str>) -> io::Result<(String, Self)> {
        let refuse =
            |cause: &dyn std::fmt::Display| io::Error::other(format!("cannot use {}: {cause}", file.display()));
        let bytes = store::read(file, limits::MANIFEST_BYTES).map_err(|error| refuse(&error))?;
        let value =
            document::json(&text::decode(&bytes), Code::ManifestInvalid).map_err(|problem| refuse(&problem.message))?;
        let osv: Osv = document::typed(value, Code::ManifestInvalid)
            .map_err(|problem| refuse(&format!("{}; give one advisory in OSV's JSON", problem.message)))?;
        if osv.withdrawn.is_some() {
            return Err(refuse(&"the advisory is withdrawn; use --to if you still want the change"));
        }
        let of_npm: Vec<_> =
            osv.affected.iter().filter(|it| it.package.ecosystem.eq_ignore_ascii_case("npm")).collect();
        let names: Vec<_> =
            of_npm.iter().map(|it| &*it.package.name).collect::<std::collections::BTreeSet<_>>().into_iter().collect();
        let name = match (package, &names[..]) {
            (Some(name), _) if names.contains(&name) => name,
            (None, [name]) => name,
            (_, []) => return Err(refuse(&"it names no package of npm")),
            _ => return Err(refuse(&format!("it is of {}; name one of those as the package", names.join(", ")))),
        };
        let mut advisory = Advisory { id: osv.id.clone(), ..Advisory::default() };
        of_npm
            .iter()
            .filter(|it| it.package.name == name)
            .try_for_each(|affected| advisory.add(affected))
            .map_err(|cause| refuse(&cause))?;
        if advisory.ranges.is_empty() && advisory.versions.is_empty() {
            return Err(refuse(&format!("it names no versions of {name}; use --to")));
        }
        Ok((name.to_owned(), Self::Advisory(advisory)))
    }

    pub fn affects(&self, version: &Version) -> bool {
        match self {
            Self::Within(range, _) => !range.satisfies(version),
            Self::Advisory(advisory) => advisory.affects(version),
        }
    }

    /// Whether a copy is on a later major release than the range, so that it is not what the range is about.
    pub fn lies_beyond(&self, version: &Version) -> bool {
        matches!(self, Self::Within(range, _) if self.affects(version) && range.min_version().is_some_and(|least| line(version) > line(&least)))
    }

    /// The range for an override: from a version on, as far as neither its major release nor what is wanted ends.
    pub fn range_from(&self, version: &Version) -> String {
        let caret = Range::parse(format!("^{version}")).unwrap_or_else(|_| Range::any());
        match self {
            Self::Within(range, _) if range.allows_all(&caret) => format!("^{version}"),
            Self::Within(range, written) if caret.allows_all(range) => written.clone(),
            Self::Advisory(advisory)
                if !advisory
                    .ranges
                    .iter()
                    .flatten()
                    .map(|(at, _)| at)
                    .chain(&advisory.versions)
                    .any(|at| at > version && caret.satisfies(at)) =>
            {
                format!("^{version}")
            }
            _ => version.to_string(),
        }
    }

    /// The ranges in which to look for a version to go to from `from`, in order.
    pub fn ways_out(&self, from: &Version) -> Vec<Range> {
        let advisory = match self {
            Self::Within(range, _) => return vec![range.clone()],
            Self::Advisory(advisory) => advisory,
        };
        let ends = advisory
            .ranges
            .iter()
            .flatten()
            .filter(|(_, event)| *event != Event::Introduced)
            .map(|(at, event)| (at, *event == Event::LastAffected));
        let mut ends: Vec<_> = ends
            .chain(advisory.versions.iter().map(|at| (at, true)))
            .filter(|&(at, is_in)| at >= from && (is_in || !advisory.affects(at)))
            .collect();
        ends.sort();
        // Advisories also list each version that lies inside a range.
        let is_inside = |at: &Version| advisory.affects(&Version::from((at.major, at.minor, at.patch + 1)));
        ends.into_iter()
            .filter(|&(at, is_in)| !is_in || !is_inside(at))
            .filter_map(|(at, is_in)| Range::parse(format!("{}{at}", if is_in { ">" } else { ">=" })).ok())
            .collect()
    }
}

impl std::fmt::Display for Wanted {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Within(_, range) => write!(out, "outside {range}"),
            Self::Advisory(advisory) => write!(out, "affected by {}", advisory.id),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_count_in_the_order_of_their_versions() {
        let events = r#"[{"fixed":"2.0.3"},{"introduced":"2.0.0"},{"introduced":"0"},{"last_affected":"1.2.0"}]"#;
        let affected = format!(r#"{{"ranges":[{{"type":"SEMVER","events":{events}}}],"versions":["2.0.3","1.1.0"]}}"#);
        let mut advisory = Advisory::default();
        advisory.add(&serde_json::from_str(&affected).unwrap()).unwrap();
        let wanted = Wanted::Advisory(advisory);
        let hit = |written| wanted.affects(&version(written).unwrap());
        assert_eq!(["0.0.1", "1.2.0", "2.0.0", "2.0.3-rc.1", "2.0.3"].map(hit), [true; 5]);
        assert_eq!(["1.2.1", "2.0.0-rc.1", "2.0.4"].map(hit), [false; 3]);
        let ways: Vec<_> = wanted.ways_out(&version("1.0.0").unwrap()).iter().map(Range::to_string).collect();
        assert_eq!(ways, [">1.2.0", ">2.0.3"]);
    }
}
