//! `diff`: what packages gained or lost between two scans.
//!
//! Packages are compared by name, so a new version or a moved line is no change. `side` does the comparison.

mod change;
mod markdown;
mod side;

use std::collections::BTreeSet;

use serde::Serialize;

use change::by_package;
pub use change::{Change, ChangeKind, VersionChange};
use side::Side;

use super::{Error, Inventory, Look, Page, Tone, View};
use crate::support::text::count;

/// The difference between an old and a new scan.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// What only the new scan has. Production packages come first.
    pub gains: Vec<Change>,
    /// What only the old scan has, in the same order.
    pub losses: Vec<Change>,
    /// The packages that were added, were removed, or changed their version.
    pub packages: Vec<VersionChange>,
    /// The new dependencies that are neither installed nor locked, so that nothing is known about them.
    pub missing: Vec<String>,
    /// Whether `--include` or `--exclude` left files out of either scan.
    pub filtered: bool,
}

impl Diff {
    /// Compares two scans. It fails if either was written without some types of record.
    pub fn new(old: &Inventory, new: &Inventory) -> Result<Self, Error> {
        old.require_all()?;
        new.require_all()?;
        let missing =
            new.missing_dependencies().difference(&old.missing_dependencies()).map(|name| (*name).to_owned()).collect();
        let filtered = old.summary().filtered || new.summary().filtered;
        let (old, new) = (Side::new(old), Side::new(new));
        let mut diff = Self { gains: Vec::new(), losses: Vec::new(), packages: Vec::new(), missing, filtered };
        for name in old.names().chain(new.names()).collect::<BTreeSet<_>>() {
            let (before, after) = (old.versions(name, true), new.versions(name, true));
            let installed = new.versions(name, false);
            let not_installed = after.difference(&before).any(|version| !installed.contains(version));
            // A package that is now only locked was not read, so it is not known to have lost anything.
            let only_locked = !after.is_empty() && installed.is_empty();
            let package = VersionChange { name: name.to_owned(), old: before, new: after, not_installed };
            let mut gains = new.missing_from(&old, &package, true);
            let mut losses = if only_locked { Vec::new() } else { old.missing_from(&new, &package, false) };
            // A gained and a lost install script are reported as one changed script.
            let is_script = |change: &Change| change.kind == ChangeKind::InstallScript;
            for gain in gains.iter_mut().filter(|gain| is_script(gain)) {
                gain.replaces = losses.iter().position(is_script).map(|at| losses.remove(at).subject);
            }
            diff.gains.extend(gains);
            diff.losses.extend(losses);
            if package.old != package.new && name != "/" {
                diff.packages.push(package);
            }
        }
        diff.gains.sort_by_key(|change| !change.scope.is_production());
        diff.losses.sort_by_key(|change| !change.scope.is_production());
        Ok(diff)
    }

    /// Returns the counts of gains and losses in a few words.
    fn headline(&self) -> String {
        let tally = |changes: &[Change], noun: &str, plural: &str| match changes.len() {
            0 => format!("no {plural}"),
            1 => format!("1 {noun}"),
            number => format!("{number} {plural} in {}", count(by_package(changes).count(), "package")),
        };
        let scope = if self.filtered { ", in the files that --include or --exclude left" } else { "" };
        format!("{}, {}{scope}", tally(&self.gains, "gain", "gains"), tally(&self.losses, "loss", "losses"))
    }

    /// Returns the lists of packages that were added, changed, removed or not read. Each has a title such as
    /// `2 packages added`, and empty lists are left out.
    fn package_lists(&self) -> impl Iterator<Item = (String, Vec<String>)> {
        let titles = |wanted: fn(&VersionChange) -> bool| -> Vec<String> {
            self.packages.iter().filter(|package| wanted(package)).map(VersionChange::title).collect()
        };
        let lists = [
            ("added", titles(|package| package.old.is_empty() && !package.not_installed)),
            ("changed", titles(|package| !package.old.is_empty() && !package.new.is_empty() && !package.not_installed)),
            ("removed", titles(|package| package.new.is_empty())),
            ("locked only, so not analysed", titles(|package| package.not_installed)),
            ("declared only, so not analysed", self.missing.clone()),
        ];
        let filled = lists.into_iter().filter(|(_, names)| !names.is_empty());
        filled.map(|(label, names)| (format!("{} {label}", count(names.len(), "package")), names))
    }
}

impl View for Diff {
    fn text(&self, look: Look) -> String {
        Page::fill(look, |page| {
            // The gains come last, so that they stay on the screen, and they are never cut.
            write_changes(page, &self.losses, "-", Tone::Good, 3);
            write_changes(page, &self.gains, "+", Tone::Bad, usize::MAX);
            for (title, names) in self.package_lists() {
                let start = format!("{title}: ");
                page.put(Tone::Faint, &start).names(start.len().min(24), &names);
            }
            page.put(if self.gains.is_empty() { Tone::Good } else { Tone::Bad }, self.headline()).end();
        })
    }
}

/// Writes the changes under a heading for each package, at most `most` for each.
fn write_changes(page: &mut Page, changes: &[Change], sign: &str, tone: Tone, most: usize) {
    for group in by_package(changes) {
        page.put(Tone::Strong, group[0].package.title());
        page.put(Tone::Faint, format!("  {}", group[0].circumstances())).end();
        let (shown, left) = page.some(group, most);
        for change in shown {
            let (label, name) = change.label();
            page.put(tone, format!("  {sign} {label:<17}"));
            page.text(name.map(|name| format!("{name}  ")).unwrap_or_default());
            change.evidence.write(page);
            let replaced = change.replaces.as_ref().map(|old| format!("  (was {old})"));
            page.put(Tone::Faint, replaced.unwrap_or_default()).end();
        }
        page.more(4, left);
        page.end();
    }
}
