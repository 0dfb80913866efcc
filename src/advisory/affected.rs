//! The versions of one package that an advisory affects, by the rules of OSV's schema.

use node_semver::{Range, Version};

use super::severity::Severity;

/// What one advisory says about one npm package.
#[derive(Clone, Default)]
pub struct Advisory {
    pub id: String,
    pub aliases: Vec<String>,
    pub package: String,
    pub summary: String,
    pub details: String,
    pub severity: Severity,
    /// It says that the package itself is malicious.
    pub is_malicious: bool,
    /// The entries of `affected_functions`, as they are written.
    pub functions: Vec<String>,
    /// Why some of its ranges could not be read. Any version may then be affected.
    pub fault: Option<String>,
    pub(super) ranges: Vec<Events>,
    /// The affected versions that are listed one by one.
    pub(super) versions: Vec<Version>,
}

/// One affected range.
#[derive(Clone, Default)]
pub(super) struct Events {
    /// The events, sorted by version.
    pub events: Vec<(Version, Event)>,
    /// The highest of its limits. No version from there on is affected.
    pub limit: Option<Version>,
    /// The end that GitHub notes outside the schema, for a range that has none.
    pub last_known: Option<(Version, Event)>,
}

/// What happens to the flaw at a version.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Event {
    Fixed,
    Introduced,
    LastAffected,
}

/// Whether an advisory affects a version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    No,
    /// It lies in a range without an end, but after the last version that is known to be affected.
    PastLastKnown,
    Yes,
}

/// Parses an exact version. Advisories also write `1.0` for `1.0.0`, and `0` for a version below all others.
pub fn parse_version(written: &str) -> Option<Version> {
    let written = written.trim().trim_start_matches(['v', '=']);
    if written == "0" {
        return Version::parse("0.0.0-0").ok();
    }
    let (core, rest) = written.split_at(written.find(['-', '+']).unwrap_or(written.len()));
    let whole = format!("{core}{}{rest}", ".0".repeat(2_usize.saturating_sub(core.matches('.').count())));
    if crate::formats::manifest::naming::is_version(&whole) { Version::parse(whole).ok() } else { None }
}

impl Events {
    fn verdict(&self, version: &Version) -> Verdict {
        let mut is_affected = false;
        for same in self.events.chunk_by(|a, b| a.0 == b.0).take_while(|same| same[0].0 <= *version) {
            let has = |wanted| same.iter().any(|(_, event)| *event == wanted);
            let ends = has(Event::Fixed) || has(Event::LastAffected) && same[0].0 < *version;
            // A start and an end at one version join two ranges or make an empty one, and so change nothing.
            if ends != has(Event::Introduced) {
                is_affected = !ends;
            }
        }
        let is_past = |(end, event): &(Version, Event)| version > end || version == end && *event == Event::Fixed;
        if !is_affected || self.limit.as_ref().is_some_and(|limit| version >= limit) {
            Verdict::No
        } else if self.last_known.as_ref().is_some_and(is_past) {
            Verdict::PastLastKnown
        } else {
            Verdict::Yes
        }
    }

    /// Yields the versions at which the range may end, each with whether that version itself is still affected.
    fn ends(&self) -> impl Iterator<Item = (&Version, bool)> {
        let ends = self.events.iter().chain(&self.last_known).filter(|(_, event)| *event != Event::Introduced);
        let ends = ends.map(|(version, event)| (version, *event == Event::LastAffected));
        ends.chain(self.limit.iter().map(|limit| (limit, false)))
    }
}

impl Advisory {
    /// Says whether a version is listed as affected, or lies in an affected range.
    pub fn verdict(&self, version: &Version) -> Verdict {
        if self.versions.contains(version) {
            return Verdict::Yes;
        }
        self.ranges.iter().map(|range| range.verdict(version)).max().unwrap_or(Verdict::No)
    }

    /// Returns whether a version is known to be affected.
    pub fn affects(&self, version: &Version) -> bool {
        self.verdict(version) == Verdict::Yes
    }

    /// Returns whether it affects every version, so that a package's own need not be known.
    pub fn affects_all(&self) -> bool {
        let is_lowest = |version: &Version| *version <= Version::from((0, 0, 0));
        self.ranges
            .iter()
            .any(|range| range.ends().next().is_none() && range.events.iter().any(|(at, _)| is_lowest(at)))
    }

    /// Yields its id and its aliases.
    pub fn ids(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.id).chain(&self.aliases)
    }

    /// Yields the versions that it calls fixed.
    pub fn fixed_versions(&self) -> impl Iterator<Item = &Version> {
        let events = self.ranges.iter().flat_map(|range| range.events.iter().chain(&range.last_known));
        events.filter(|(_, event)| *event == Event::Fixed).map(|(version, _)| version)
    }

    /// Yields every version that the advisory names, in a range or in its list.
    pub fn named_versions(&self) -> impl Iterator<Item = &Version> {
        let events = self.ranges.iter().flat_map(|range| &range.events).map(|(version, _)| version);
        let ends = self.ranges.iter().flat_map(Events::ends).map(|(version, _)| version);
        events.chain(ends).chain(&self.versions)
    }

    /// Returns an open-ended range for each point at or after `from` where the affected versions end, the lowest first.
    /// A later part of such a range may be affected again.
    pub fn upgrade_ranges(&self, from: &Version) -> Vec<Range> {
        let listed = self.versions.iter().map(|version| (version, true));
        let mut ends: Vec<_> = listed.chain(self.ranges.iter().flat_map(Events::ends)).collect();
        ends.retain(|&(end, _)| end >= from);
        ends.sort();
        let range_after = |(end, is_affected): (&Version, bool)| {
            // An end in the middle of an affected range is no end. Advisories also list the versions inside a range.
            let next_patch = Version::from((end.major, end.minor, end.patch + 1));
            let (operator, first) = if is_affected { (">", &next_patch) } else { (">=", end) };
            if self.affects(first) { None } else { Range::parse(format!("{operator}{end}")).ok() }
        };
        ends.into_iter().filter_map(range_after).collect()
    }
}
