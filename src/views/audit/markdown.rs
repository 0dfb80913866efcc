//! Writes an audit as a comment for a pull request.
//!
//! Scanned text and the text of advisories appear only in code spans, where they can neither make a link nor mention a user.

use super::text::function_list;
use super::{AdvisoryFinding, Audit};
use crate::support::text::code_span as code;
use crate::views::markdown::{push_folded_list, push_list, push_warnings};
use crate::views::{Reachability, calls};

impl Audit {
    /// Returns the audit as Markdown. Malicious packages and called findings come first, and the other lists are folded.
    pub fn markdown(&self) -> String {
        let verdict = if self.passed { "passed" } else { "failed" };
        let mut out = format!("### node-scan audit {verdict}: {}\n", self.headline());
        push_warnings(&mut out, &self.warnings);
        for (name, group) in self.groups() {
            let lines: Vec<_> = group.iter().map(item).collect();
            let title = format!("{} {name}", group.len());
            if group[0].needs_reading() && (group[0].malicious || group[0].reach != Reachability::Possible) {
                out += &format!("\n**{title}**\n");
                push_list(&mut out, &lines);
            } else {
                push_folded_list(&mut out, &title, &lines);
            }
        }
        out
    }
}

/// Returns the item of a finding, with a nested item for each of its facts.
fn item(finding: &AdvisoryFinding) -> String {
    let (package, id) = (code(&finding.package.title()), code(&finding.id));
    let mut facts = vec![format!("- **{}** {package} {id}: {}", finding.rating(), code(&finding.summary))];
    facts.extend(finding.doubt.map(|doubt| format!("uncertain: {}", doubt.words())));
    facts.extend(finding.excused.iter().map(|excuse| format!("excused: {}", code(&excuse.reason))));
    if finding.needs_reading() {
        let chain: Vec<_> = finding.installed_by.iter().map(|link| code(&link.package.title())).collect();
        let through = if chain.len() > 2 {
            format!(", through {}", chain[1..chain.len() - 1].join(" → "))
        } else {
            String::new()
        };
        facts.push(format!("{}{through}", code(&finding.package.whereabouts())));
        let places: Vec<_> = finding.calls.iter().skip(1).map(|hop| code(&calls::describe(hop).0)).collect();
        if !places.is_empty() {
            facts.push(format!("reached by {}", places.join(" → ")));
        }
        let command = finding.fix.as_ref().filter(|_| !finding.malicious).map(|command| format!(": {}", code(command)));
        facts.push(finding.advice() + &command.unwrap_or_default());
    }
    for (words, functions) in [("functions", &finding.functions), ("mentions", &finding.mentioned)] {
        if !functions.is_empty() && (words == "functions" || finding.functions.is_empty()) {
            facts.push(format!("{words} {}", code(&function_list(functions).join(", "))));
        }
    }
    facts.join("\n  - ")
}
