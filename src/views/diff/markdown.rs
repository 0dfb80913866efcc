//! Writes a [`Diff`] as a comment for a pull request.
//!
//! Scanned text appears only in code spans, where it can neither make a link nor mention a user.

use super::change::{Change, by_package};
use super::{Diff, details};
use crate::support::text::code_span as code;
use crate::views::Alert;
use crate::views::markdown::{push_folded_list, push_list, push_warnings};
use crate::views::unread::Gap;

impl Diff {
    /// Returns the diff as Markdown. The warnings, alerts and gains come first, and the other lists are folded. Lists are cut to the length
    /// that a GitHub comment may have, and say how many lines that left out.
    pub fn markdown(&self) -> String {
        let mut out = format!("### node-scan: {}\n", self.headline());
        push_warnings(&mut out, &self.warnings);
        if !self.alerts.is_empty() {
            out += "\n**Alerts**\n";
            push_list(&mut out, &self.alerts.iter().map(Alert::markdown).collect::<Vec<_>>());
            out += if self.gains.is_empty() { "" } else { "\n**Gains**\n" };
        }
        if !self.gains.is_empty() {
            push_list(&mut out, &change_lines(&self.gains));
        }
        if !self.losses.is_empty() {
            push_folded_list(&mut out, "Losses", &change_lines(&self.losses));
        }
        let mut lines = Vec::new();
        for group in self.changes.chunk_by(|a, b| a.package == b.package) {
            lines.push(format!("- {}", code(&group[0].package)));
            let list = |values: Vec<&str>| values.into_iter().map(code).collect::<Vec<_>>().join(", ");
            lines.extend(details::rows(group).map(|(label, values)| format!("  - `{label}` {}", list(values))));
        }
        if !lines.is_empty() {
            push_folded_list(&mut out, "Changed evidence", &lines);
        }
        for (title, names) in self.package_lists() {
            let lines: Vec<_> = names.iter().map(|name| format!("- {}", code(name))).collect();
            push_folded_list(&mut out, &title, &lines);
        }
        let unread: Vec<_> =
            self.warnings.iter().rev().flat_map(Gap::others).map(|name| format!("- {}", code(name))).collect();
        if !unread.is_empty() {
            push_folded_list(&mut out, &format!("{} more that the warnings are about", unread.len()), &unread);
        }
        out
    }
}

/// Returns the lines of a nested list, in which each change is an item under its package.
fn change_lines(changes: &[Change]) -> Vec<String> {
    let mut lines = Vec::new();
    for group in by_package(changes) {
        lines.push(format!("- {} ({})", code(&group[0].package.title()), group[0].circumstances()));
        for change in group {
            let (label, name) = change.label();
            let name = name.map(|name| format!(" {}", code(name))).unwrap_or_default();
            let evidence = &change.evidence;
            lines.push(format!("  - **{label}**{name} at {}: {}", code(&evidence.place()), code(&evidence.words())));
        }
    }
    lines
}
