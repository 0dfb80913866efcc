//! Says which versions of a package must be replaced, and which may replace them.

use std::io;
use std::path::Path;

use node_semver::{Range, Version};

use crate::advisory::Advisory;
use crate::formats::manifest::range;
use crate::limits;
use crate::support::{store, text};

/// The versions that the user wants. A version that is not wanted is called affected.
pub enum Wanted {
    /// Those in a range, which is also kept as it was written.
    Within(Range, String),
    /// Those that none of some advisories affects.
    Advisories(Vec<Advisory>),
}

/// Returns the part of a version that a caret range keeps. Before 1.0, each minor release counts as a major one.
pub fn major_release(version: &Version) -> (u64, u64) {
    (version.major, if version.major == 0 { version.minor } else { 0 })
}

impl Wanted {
    /// Parses the range of `--to`.
    pub fn within(written: &str) -> io::Result<Self> {
        let range = range::parse(written)
            .ok_or_else(|| io::Error::other(format!("\"{written}\" is no range; write one such as 1.2.3 or ^1.2.3")))?;
        Ok(Self::Within(range, written.trim().to_owned()))
    }

    /// Reads the file of `--advisory`, and also returns the name of the package.
    /// `package` may be `None` if the advisory names only one.
    pub fn advisory(file: &Path, package: Option<&str>) -> io::Result<(String, Self)> {
        let refuse =
            |cause: &dyn std::fmt::Display| io::Error::other(format!("cannot use {}: {cause}", file.display()));
        let bytes = store::read(file, limits::MANIFEST_BYTES).map_err(|error| refuse(&error))?;
        let advisory = Advisory::parse(&text::decode(&bytes), package).map_err(|error| refuse(&error))?;
        Ok((advisory.package.clone(), Self::Advisories(vec![advisory])))
    }

    /// Returns whether a version is one that the user does not want.
    pub fn affects(&self, version: &Version) -> bool {
        match self {
            Self::Within(range, _) => !range.satisfies(version),
            Self::Advisories(all) => all.iter().any(|advisory| advisory.affects(version)),
        }
    }

    /// Returns the alternatives of the wanted range, such as `^6.3.1` and `^7.5.2`, each with its lowest version, in order.
    fn alternatives(&self) -> Vec<(Version, Range)> {
        let Self::Within(_, written) = self else { return Vec::new() };
        let ranges = written.split("||").filter_map(range::parse);
        let mut all: Vec<_> = ranges.filter_map(|range| Some((range.min_version()?, range))).collect();
        all.sort_by(|a, b| a.0.cmp(&b.0));
        all
    }

    /// Returns whether a version is outside the wanted range, and of a later major release than each of its alternatives
    /// starts with.
    pub fn is_later_major(&self, version: &Version) -> bool {
        let last = self.alternatives().pop();
        self.affects(version) && last.is_some_and(|(least, _)| major_release(version) > major_release(&least))
    }

    /// Returns the range to write in an override for `version`.
    /// It is as wide as it can be while it stays in that major release and holds only wanted versions.
    pub fn override_range(&self, version: &Version) -> String {
        let caret = Range::parse(format!("^{version}")).unwrap_or_else(|_| Range::any());
        let is_later_in_caret = |named: &Version| named > version && caret.satisfies(named);
        match self {
            Self::Within(..) if self.alternatives().iter().any(|(_, range)| range.allows_all(&caret)) => {
                format!("^{version}")
            }
            Self::Within(range, written) if !written.contains("||") && caret.allows_all(range) => written.clone(),
            Self::Advisories(all) if !all.iter().flat_map(Advisory::named_versions).any(is_later_in_caret) => {
                format!("^{version}")
            }
            _ => version.to_string(),
        }
    }

    /// Returns the ranges in which to look for a version to replace `from`, in the order to try them.
    pub fn upgrade_ranges(&self, from: &Version) -> Vec<Range> {
        match self {
            // A later version is preferred. Only without one does the package go back.
            Self::Within(..) => {
                let (later, mut earlier): (Vec<_>, Vec<_>) =
                    self.alternatives().into_iter().partition(|(least, _)| least > from);
                earlier.reverse();
                later.into_iter().chain(earlier).map(|(_, range)| range).collect()
            }
            Self::Advisories(all) => {
                let ranges = all.iter().flat_map(|advisory| advisory.upgrade_ranges(from));
                let mut ranges: Vec<_> =
                    ranges.filter(|range| range.min_version().is_some_and(|least| !self.affects(&least))).collect();
                ranges.sort_by_key(Range::min_version);
                ranges
            }
        }
    }
}

/// Describes the affected versions, to complete a sentence such as "no version is …".
impl std::fmt::Display for Wanted {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Within(_, range) => write!(out, "outside {range}"),
            Self::Advisories(all) => {
                let ids: Vec<_> = all.iter().map(|advisory| advisory.id.as_str()).collect();
                write!(out, "affected by {}", ids.join(" or "))
            }
        }
    }
}
