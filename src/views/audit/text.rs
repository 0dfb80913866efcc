//! Writes an audit for a person: the findings that are called in full, and the rest folded.

use std::collections::BTreeSet;

use super::{AdvisoryFinding, Audit, FunctionState};
use crate::advisory::Severity;
use crate::reach::Hop;
use crate::support::path::relative;
use crate::support::text::{count, truncate};
use crate::views::page::{LABEL, Look, Page, Tone, View, label};
use crate::views::{Dependent, Reachability, Unused, calls};

/// How many findings are written in full, and how many more get a line each.
const IN_FULL: usize = 10;
const IN_BRIEF: usize = 20;

impl View for Audit {
    fn text(&self, look: Look) -> String {
        Page::fill(look, |page| {
            let open = self.findings.iter().filter(|finding| finding.needs_reading()).count();
            let is_urgent = |finding: &&AdvisoryFinding| finding.malicious || finding.reach == Reachability::Called;
            // If nothing is called, the first of the others are what a person reads.
            let urgent = self.findings[..open].iter().take_while(is_urgent).count();
            let malicious = self.findings[..open].iter().filter(|finding| finding.malicious).count();
            let in_full = if urgent > 0 { urgent.min(IN_FULL).max(malicious) } else { open.min(3) };
            let in_full = if page.look.all { self.findings.len() } else { in_full };
            for finding in &self.findings[..in_full] {
                finding.write(page, &self.policy, calls::write_short_path);
                page.end();
            }
            let (brief, left) = page.some(&self.findings[in_full.min(open)..open], IN_BRIEF);
            for finding in brief {
                finding.write_line(page);
            }
            page.more(0, left);
            if !brief.is_empty() {
                page.end();
            }
            self.write_counts(page);
            self.write_warnings(page);
            let (tone, verdict) = if self.passed { (Tone::Good, "passed") } else { (Tone::Bad, "failed") };
            page.put(tone, verdict).text(format!(": {}", self.headline())).end();
        })
    }
}

impl Audit {
    /// Returns the findings in groups, each with its name. A finding is in one group only.
    pub(super) fn groups(&self) -> Vec<(&'static str, &[AdvisoryFinding])> {
        let groups = self.findings.chunk_by(|a, b| a.group() == b.group());
        groups.map(|group| (group[0].group(), group)).collect()
    }

    /// Says in one line what was found, and in which data.
    pub(in crate::views) fn headline(&self) -> String {
        let failing = self.findings.iter().filter(|finding| finding.fails).count();
        let mut findings = count(self.findings.len(), "finding");
        if failing < self.findings.len() {
            findings += &format!(" ({failing} failing)");
        }
        let advisories = if self.data.advisories == 1 { "advisory" } else { "advisories" };
        let date = self.data.date.as_ref().map_or("without a date".to_owned(), |date| format!("up to {date}"));
        let is_unread = !self.passed && failing == 0 || !self.data.unreadable.is_empty();
        let unread = if is_unread { ", but not all could be read" } else { "" };
        let packages = count(self.packages, "package");
        let unaudited = match self.unread.packages.len() {
            0 => String::new(),
            number => format!(", with {number} more not audited"),
        };
        format!("{findings} in {packages}{unaudited}, from {} {advisories} {date}{unread}", self.data.advisories)
    }

    fn write_counts(&self, page: &mut Page) {
        for (name, group) in self.groups() {
            let mut seen = BTreeSet::new();
            let packages: Vec<_> = group
                .iter()
                .map(|finding| finding.package.title())
                .filter(|title| seen.insert(title.clone()))
                .collect();
            page.put(group[0].tone(), format!("{name:<11}")).put(Tone::Strong, format!("{:>4}", group.len()));
            page.text("  ").names(17, &packages);
        }
        if !self.findings.is_empty() {
            let hint =
                if page.look.all { "" } else { "`node-scan why <id>` explains one finding, and --all shows them all." };
            page.put(Tone::Faint, hint).end();
        }
    }

    pub(super) fn write_warnings(&self, page: &mut Page) {
        if let Some(premises) = self.reach.as_ref().filter(|_| !self.findings.is_empty()) {
            premises.write_entries(page);
        }
        for Unused { line, what } in &self.unused {
            let note = format!(": {}:{line}: {what} excuses nothing; remove or mend it", self.policy);
            page.put(Tone::Warning, "warning").text(note).end();
        }
        for gap in &self.warnings {
            gap.write(page);
        }
    }
}

/// Returns functions as `name (state)`.
pub(in crate::views) fn function_list(functions: &[FunctionState]) -> Vec<String> {
    functions.iter().map(|function| format!("{} ({})", function.name, function.state.as_str())).collect()
}

impl AdvisoryFinding {
    /// Returns whether it is neither excused nor out of reach. Such findings sort first.
    pub(super) fn needs_reading(&self) -> bool {
        self.excused.is_none() && (self.malicious || !self.reach.is_ruled_out())
    }

    fn group(&self) -> &'static str {
        if self.excused.is_some() {
            "excused"
        } else if self.malicious {
            "malicious"
        } else {
            self.reach.as_str()
        }
    }

    fn tone(&self) -> Tone {
        match self.group() {
            "excused" => Tone::Faint,
            "malicious" => Tone::Bad,
            _ => self.reach.tone(),
        }
    }

    fn rating_tone(&self) -> Tone {
        if self.malicious || self.severity <= Severity::High { Tone::Bad } else { Tone::Warning }
    }

    fn write_line(&self, page: &mut Page) {
        page.put(self.reach.tone(), format!("{:<9}", self.reach.as_str()))
            .put(self.rating_tone(), format!("{:<9}", self.rating()));
        let names =
            format!("{}  {}  {}", self.id, self.package.title(), if self.uncertain { "(uncertain)  " } else { "" });
        let room = page.look.width.saturating_sub(18 + names.chars().count()).max(20);
        let cut = if self.summary.chars().count() > room {
            format!("{}…", truncate(&self.summary, room - 1))
        } else {
            self.summary.clone()
        };
        page.text(names).put(Tone::Faint, cut).end();
    }

    /// Writes all rows of the finding. `write_path` is one of the two ways to write its calls.
    pub(super) fn write(&self, page: &mut Page, policy: &str, write_path: fn(&mut Page, &str, usize, &[Hop])) {
        page.put(Tone::Strong, self.package.title()).text("  ").put(self.rating_tone(), self.rating());
        page.text("  ").put(self.reach.tone(), self.reach.as_str());
        page.put(Tone::Faint, format!("  {}", self.package.whereabouts())).end();
        let aliases = if self.aliases.is_empty() { String::new() } else { format!(" ({})", self.aliases.join(", ")) };
        page.text(format!("  {}", self.id))
            .put(Tone::Faint, aliases)
            .text(format!("  {}", self.summary).trim_end())
            .end();
        if let Some(doubt) = self.doubt {
            label(page, "uncertain").text(doubt.words()).end();
        }
        if let Some(bundle) = &self.may_be_in {
            label(page, "may be in").text(format!("{}, a bundle without a map", relative(bundle))).end();
        }
        if self.installed_by.len() > 1 {
            Dependent::write_chain(label(page, "installed by"), &self.installed_by);
        }
        if !self.functions.is_empty() {
            label(page, "functions").names(LABEL, &function_list(&self.functions));
        } else if !self.mentioned.is_empty() {
            label(page, "mentions").names(LABEL, &function_list(&self.mentioned));
        }
        if !self.functions_not_found.is_empty() {
            let names = self.functions_not_found.join(", ");
            label(page, "not found").text(format!("{names}, so the package as a whole counts")).end();
        }
        let ends_in_function = self.calls.last().is_some_and(|hop| hop.start.is_some());
        write_path(page, if ends_in_function { "reached from" } else { "loaded from" }, LABEL, &self.calls);
        match self.reach {
            Reachability::NotLoaded => {
                _ = label(page, "loaded from").text("nowhere: no code that can run loads it").end()
            }
            Reachability::Unreached => {
                _ = label(page, "reached from").text("nowhere: no code that can run calls these").end()
            }
            _ => {}
        }
        match (&self.fixed, &self.fix) {
            (Some(fixed), Some(command)) if !self.malicious => {
                label(page, "fixed in").text(format!("{fixed}: {command}")).end()
            }
            _ => label(page, "fix").text(self.advice()).end(),
        };
        if let Some(excuse) = &self.excused {
            let until = excuse.expires.as_ref().map(|day| format!(" until {day}")).unwrap_or_default();
            label(page, "excused").text(format!("by {policy}:{}{until}: {}", excuse.line, excuse.reason)).end();
        }
    }
}
