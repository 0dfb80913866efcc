//! One alert, and how it is written.

use serde::Serialize;

use crate::support::text::code_span;
use crate::views::page::{Page, Tone};
use crate::views::{Evidence, Need, VersionChange};

/// How many subjects and places of one alert the text shows.
const SHOWN: usize = 6;

/// A change to a package that a person must read.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Alert {
    pub package: VersionChange,
    pub scope: Need,
    /// The name of its rule, such as `install-script`.
    pub kind: &'static str,
    /// One sentence on why it matters.
    pub why: &'static str,
    /// What is new, such as `NPM_TOKEN near example.org`. There is at least one.
    pub subjects: Vec<String>,
    /// The places that show it. There is at least one.
    pub evidence: Vec<Evidence>,
}

impl Alert {
    /// Writes alerts under a heading for each package. A place that an earlier alert of the package has shown is not repeated.
    pub(in crate::views) fn write_all(page: &mut Page, alerts: &[Self]) {
        for group in alerts.chunk_by(|a, b| a.package.name == b.package.name) {
            page.put(Tone::Bad, "alert").text(": ").put(Tone::Strong, group[0].package.title());
            page.put(Tone::Faint, format!("  {}", group[0].scope.words())).end();
            let mut shown = Vec::new();
            for alert in group {
                page.text("  ").put(Tone::Bad, alert.kind).text(format!(": {}", alert.why)).end();
                if alert.kind == "other-source" {
                    alert.subjects.iter().for_each(|subject| _ = page.text(format!("    {subject}")).end());
                    continue;
                }
                let fresh: Vec<_> = alert.evidence.iter().filter(|evidence| !shown.contains(evidence)).collect();
                let (first, left) = page.some(&fresh, SHOWN);
                for &evidence in first {
                    evidence.write(page.text("    "));
                    page.end();
                    shown.push(evidence);
                }
                page.more(4, left);
            }
            page.end();
        }
    }

    /// Returns the alert as an item of a list in Markdown.
    pub(in crate::views) fn markdown(&self) -> String {
        let mut lines = vec![format!("- **{}** {}: {}", self.kind, code_span(&self.package.title()), self.why)];
        lines.push(self.subjects.iter().take(SHOWN).map(|subject| code_span(subject)).collect::<Vec<_>>().join(", "));
        let place =
            |evidence: &Evidence| format!("at {}: {}", code_span(&evidence.place()), code_span(&evidence.words()));
        lines.extend(self.evidence.iter().take(SHOWN).map(place));
        lines.join("\n  - ")
    }
}
