//! Writes a [`Diff`] as a comment for a pull request.
//!
//! Scanned text appears only in code spans, where it can neither make a link nor mention a user.

use super::Diff;
use super::change::{Change, by_package};
use crate::limits;
use crate::support::text::{code_span as code, count, truncate};
use crate::views::unread::Gap;

/// The bytes that a list leaves free for the titles and closing lines of the lists after it.
const RESERVED_BYTES: usize = 2_000;
/// The most characters of the name that a warning gives as its example.
const EXAMPLE_CHARS: usize = 300;

impl Diff {
    /// Returns the diff as Markdown. The warnings and gains come first, and the other lists are folded. Lists are cut to the length
    /// that a GitHub comment may have, and say how many lines that left out.
    pub fn markdown(&self) -> String {
        let mut out = format!("### node-scan: {}\n", self.headline());
        // The warnings come before the lists, so that no length of those can push them out.
        for warning in &self.warnings {
            out +=
                &format!("\n> **Warning:** {}.\n", warning.sentence_with(|name| code(truncate(name, EXAMPLE_CHARS))));
        }
        if !self.gains.is_empty() {
            push_list(&mut out, &change_lines(&self.gains));
        }
        if !self.losses.is_empty() {
            push_folded_list(&mut out, "Losses", &change_lines(&self.losses));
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

fn push_folded_list(out: &mut String, title: &str, lines: &[String]) {
    *out += &format!("\n<details><summary>{title}</summary>\n");
    push_list(out, lines);
    *out += "\n</details>\n";
}

/// Appends as many of the lines as the comment has room for.
fn push_list(out: &mut String, lines: &[String]) {
    out.push('\n');
    for (index, line) in lines.iter().enumerate() {
        if out.len() + line.len() + RESERVED_BYTES > limits::MARKDOWN_BYTES {
            *out += &format!("- and {} that `--format json` has\n", count(lines.len() - index, "more line"));
            break;
        }
        *out += &format!("{line}\n");
    }
}
