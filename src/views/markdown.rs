//! A diff as a comment on a pull request. Scanned text stands only in code spans, where nothing links or mentions.

use std::fmt::Write;

use super::Diff;
use super::diff::{Change, by_package};
use crate::limits;
use crate::support::text::{self, code_span as code};

/// The lines of a list, where each change is an item under its package.
fn items(changes: &[Change]) -> Vec<String> {
    let item = |change: &Change| {
        let (label, name) = change.label();
        let name = name.map(|name| format!(" {}", code(name))).unwrap_or_default();
        format!("  - **{label}**{name} at {}: {}", code(&change.evidence.place()), code(&change.evidence.words()))
    };
    let package = |group: &[Change]| format!("- {} ({})", code(&group[0].package.title()), group[0].circumstances());
    by_package(changes).flat_map(|group| std::iter::once(package(group)).chain(group.iter().map(item))).collect()
}

impl Diff {
    /// It stays within the length of a GitHub comment, gains first, and says how much that left out.
    pub fn markdown(&self) -> String {
        let mut out = format!("### node-scan: {}\n", self.headline());
        let lists = self.package_lists().map(|(label, names)| {
            (
                format!("{} {label}", text::count(names.len(), "package")),
                names.iter().map(|name| format!("- {}", code(name))).collect(),
            )
        });
        let folded = [("Losses".to_owned(), items(&self.losses))]
            .into_iter()
            .chain(lists)
            .map(|(title, lines)| (Some(title), lines));
        for (title, lines) in
            [(None, items(&self.gains))].into_iter().chain(folded).filter(|(_, lines)| !lines.is_empty())
        {
            let _ = title.as_ref().map(|title| write!(out, "\n<details><summary>{title}</summary>\n"));
            out.push('\n');
            for (index, line) in lines.iter().enumerate() {
                // What is kept back has room for the frames of the lists that follow.
                if out.len() + line.len() + 2_000 > limits::MARKDOWN_BYTES {
                    let _ = writeln!(
                        out,
                        "- and {} that `--format json` has",
                        text::count(lines.len() - index, "more line")
                    );
                    break;
                }
                let _ = writeln!(out, "{line}");
            }
            out.extend(title.map(|_| "\n</details>\n"));
        }
        out
    }
}
