//! `diff`: what packages gained or lost between two scans.
//!
//! Packages are compared by name, so a new version or a moved line is no change. `side` compares capabilities and files,
//! `details` the evidence within them, and `unseen` says what they could not cover.

mod change;
mod details;
mod markdown;
mod side;
mod unseen;

use std::collections::BTreeSet;

use serde::Serialize;

use change::by_package;
pub use change::{Change, ChangeKind};
pub use details::Detail;
use side::Side;
pub use unseen::Analyses;

use super::alerts::Facts;
use super::unread::Gap;
use super::{Alert, Baseline, Error, Inventory, Look, Page, Tone, Unread, VersionChange, View};
use crate::support::text::count;

/// The difference between an old and a new scan.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// What only the new scan has. Production packages come first.
    pub gains: Vec<Change>,
    /// What only the old scan has, in the same order.
    pub losses: Vec<Change>,
    /// The changes that a person must read, in the same order.
    pub alerts: Vec<Alert>,
    /// The evidence that a package has on one side only.
    pub changes: Vec<Detail>,
    /// The packages that were added, were removed, or changed their version.
    pub packages: Vec<VersionChange>,
    /// The new dependencies that are neither installed nor locked, so that nothing is known about them.
    pub missing: Vec<String>,
    /// Whether `--include` or `--exclude` left files out of either scan.
    pub filtered: bool,
    /// The `analysis` of both scans, if it differs. Some changes may then be ones of the scanner, and not of the code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub analysis: Option<Analyses>,
    /// Descriptions of what the diff could not compare.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<String>,
    /// All files, bundles and packages that those descriptions are about.
    #[serde(skip_serializing_if = "Unread::is_empty")]
    pub unread: Unread,
    #[serde(skip)]
    warnings: Vec<Gap>,
}

impl Diff {
    /// Compares two scans. It fails if either was written without some types of record.
    pub fn new(old: &Inventory, new: &Inventory) -> Result<Self, Error> {
        old.require_all()?;
        new.require_all()?;
        let missing: Vec<_> =
            new.missing_dependencies().difference(&old.missing_dependencies()).map(|name| (*name).to_owned()).collect();
        let (gains, losses, packages) = Self::compare(&Side::new(old), &Side::new(new));
        let locked = packages.iter().filter(|package| package.not_installed).map(|package| &package.name);
        let unread = unseen::unread(old, new, &gains, &locked.chain(&missing).map(String::as_str).collect());
        let warnings = unseen::gaps(old, new, &unread);
        let analyses = Analyses { old: old.analysis(), new: new.analysis() };
        let (before, after) = rayon::join(|| Facts::new(old), || Facts::new(new));
        Ok(Self {
            gains,
            losses,
            alerts: Baseline::of_facts(&before).alerts_of(&after),
            changes: details::details(&before, &after),
            packages,
            missing,
            filtered: unread.filtered,
            analysis: if analyses.old == analyses.new { None } else { Some(analyses) },
            gaps: warnings.iter().map(Gap::sentence).collect(),
            unread,
            warnings,
        })
    }

    /// Returns the gains, the losses, and the packages whose versions differ.
    fn compare(old: &Side, new: &Side) -> (Vec<Change>, Vec<Change>, Vec<VersionChange>) {
        let (mut all_gains, mut all_losses, mut packages) = (Vec::new(), Vec::new(), Vec::new());
        for name in old.names().chain(new.names()).collect::<BTreeSet<_>>() {
            let (before, after) = (old.versions(name, true), new.versions(name, true));
            let installed = new.versions(name, false);
            let not_installed = after.difference(&before).any(|version| !installed.contains(version));
            // A package that is now only locked was not read, so it is not known to have lost anything.
            let only_locked = !after.is_empty() && installed.is_empty();
            let package =
                VersionChange { name: name.to_owned(), old: before, new: after, not_installed, omitted_versions: 0 };
            let mut gains = new.missing_from(old, &package, true);
            let mut losses = if only_locked { Vec::new() } else { old.missing_from(new, &package, false) };
            // A gained and a lost install script are reported as one changed script.
            let is_script = |change: &Change| change.kind == ChangeKind::InstallScript;
            let gained_scripts = gains.iter().filter(|gain| is_script(gain)).count();
            let replaced: Vec<_> = losses.extract_if(.., |loss| is_script(loss)).take(gained_scripts).collect();
            for (gain, loss) in gains.iter_mut().filter(|gain| is_script(gain)).zip(replaced) {
                gain.replaces = Some(loss.subject);
            }
            all_gains.extend(gains);
            all_losses.extend(losses);
            if package.old != package.new && name != "/" {
                packages.push(package);
            }
        }
        all_gains.sort_by_key(|change| !change.scope.is_production());
        all_losses.sort_by_key(|change| !change.scope.is_production());
        (all_gains, all_losses, packages)
    }

    /// Returns the counts of alerts, gains and losses in a few words.
    fn headline(&self) -> String {
        let tally = |changes: &[Change], noun: &str, plural: &str| match changes.len() {
            0 => format!("no {plural}"),
            1 => format!("1 {noun}"),
            number => format!("{number} {plural} in {}", count(by_package(changes).count(), "package")),
        };
        let scope = if self.filtered { ", in the files that --include or --exclude left" } else { "" };
        let packages = self.alerts.chunk_by(|a, b| a.package.name == b.package.name).count();
        let alerts = match self.alerts.len() {
            0 => "no alerts".to_owned(),
            number => format!("{} in {}", count(number, "alert"), count(packages, "package")),
        };
        format!("{alerts}, {}, {}{scope}", tally(&self.gains, "gain", "gains"), tally(&self.losses, "loss", "losses"))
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
            // The gains and the alerts come last, so that they stay on the screen, and they are never cut.
            details::write(page, &self.changes);
            write_changes(page, &self.losses, "-", Tone::Good, 3);
            write_changes(page, &self.gains, "+", Tone::Bad, usize::MAX);
            Alert::write_all(page, &self.alerts);
            for (title, names) in self.package_lists() {
                let start = format!("{title}: ");
                page.put(Tone::Faint, &start).names(start.len().min(24), &names);
            }
            for warning in &self.warnings {
                warning.write(page);
            }
            let tone = match (self.alerts.is_empty(), self.gains.is_empty()) {
                (true, true) => Tone::Good,
                (true, false) => Tone::Warning,
                (false, _) => Tone::Bad,
            };
            page.put(tone, self.headline()).end();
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
