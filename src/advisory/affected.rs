//! The versions of one package that an advisory affects.
//!
//! As in OSV, a range is a sorted list of events. A version is affected if the last event before it introduced the flaw.

use node_semver::{Range, Version};

/// What one advisory says about one npm package.
#[derive(Default)]
pub struct Advisory {
    pub id: String,
    pub package: String,
    /// The affected ranges. The events of each are sorted by version.
    pub(super) ranges: Vec<Vec<(Version, Event)>>,
    /// The affected versions that are listed one by one.
    pub(super) versions: Vec<Version>,
}

/// What happens to the flaw at a version. Events at the same version take effect in the order of the variants.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Event {
    Fixed,
    Introduced,
    LastAffected,
}

impl Advisory {
    /// Returns whether a version is listed as affected, or lies in an affected range.
    pub fn affects(&self, version: &Version) -> bool {
        let has_passed =
            |(at, event): &&(Version, Event)| at < version || at == version && *event != Event::LastAffected;
        let mut last_events = self.ranges.iter().filter_map(|events| events.iter().rfind(has_passed));
        self.versions.contains(version) || last_events.any(|(_, event)| *event == Event::Introduced)
    }

    /// Yields every version that the advisory names, in an event or in its list.
    pub fn named_versions(&self) -> impl Iterator<Item = &Version> {
        self.ranges.iter().flatten().map(|(version, _)| version).chain(&self.versions)
    }

    /// Returns an open-ended range for each point at or after `from` where the affected versions end, the lowest first.
    /// A later part of such a range may be affected again.
    pub fn upgrade_ranges(&self, from: &Version) -> Vec<Range> {
        // Each end is a version, and whether that version itself is still affected.
        let mut ends: Vec<_> = self.versions.iter().map(|version| (version, true)).collect();
        for (version, event) in self.ranges.iter().flatten() {
            if *event != Event::Introduced {
                ends.push((version, *event == Event::LastAffected));
            }
        }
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
