//! Writes an audit as a SARIF log, with the path of calls of each finding as a code flow.

use serde::Serialize;
use serde_json::{Value, json};

use super::{AdvisoryFinding, Audit};
use crate::advisory::Severity;
use crate::reach::Hop;
use crate::support::path;
use crate::views::calls;
use crate::views::sarif::{Rule, location, location_of, log, message};

impl Audit {
    /// Returns the SARIF log, to be serialised as JSON. `prefix` is the path of the scanned folder in the repository.
    pub fn sarif(&self, prefix: &str) -> impl Serialize + use<> {
        let results = self.findings.iter().map(|finding| result(finding, prefix));
        let mut log = log(results, self.findings.len(), &self.warnings, prefix);
        log["runs"][0]["invocations"][0]["executionSuccessful"] = self.data.unreadable.is_empty().into();
        log["runs"][0]["properties"] = json!({ "advisories": self.data });
        log
    }
}

/// Returns the location of a call, or that of the entry for the first hop.
fn place_of(hop: &Hop, prefix: &str) -> Value {
    let (file, position) = hop.from.as_ref().map_or((&hop.path, hop.start), |from| (from, hop.position));
    let (line, column) = position.map_or((1, 1), |position| (position.line, position.column));
    location(&format!("{prefix}{file}"), line, column)
}

fn result(finding: &AdvisoryFinding, prefix: &str) -> (Rule, Value) {
    let score = match finding.severity {
        _ if finding.malicious => Some("10.0"),
        Severity::Critical => Some("9.5"),
        Severity::High => Some("8.0"),
        Severity::Moderate => Some("5.5"),
        Severity::Low => Some("2.0"),
        Severity::Unknown => None,
    };
    let cure = "Run node-scan why with the advisory's id to see how the package is installed and called.";
    let title = if finding.summary.is_empty() { &finding.id } else { finding.summary.trim_end_matches('.') };
    let rule = Rule { id: finding.id.clone(), title: title.to_owned(), cure, score };
    let level = if !finding.needs_reading() {
        "note"
    } else if finding.fails {
        "error"
    } else {
        "warning"
    };
    let doubt = finding.doubt.map(|doubt| format!(" Uncertain: {}.", doubt.words())).unwrap_or_default();
    let (package, id, reach, advice) = (finding.package.title(), &finding.id, finding.reach, finding.advice());
    let words = format!("{package} has {id} ({}, {reach}): {title}.{doubt} To fix it: {advice}.", finding.rating());
    // A repository has no `node_modules`, so the last call in the project's own code is the place that a reader can open.
    let own_call = finding.calls.iter().rfind(|hop| hop.from.as_ref().is_some_and(|from| !path::is_installed(from)));
    let place = own_call.map_or_else(|| location_of(&finding.evidence, prefix), |hop| place_of(hop, prefix));
    let mut result = rule.result(level, &words, &format!("{id} {}", finding.package.path), place, Vec::new());
    if !finding.calls.is_empty() {
        let step = |hop| json!({ "location": { "physicalLocation": place_of(hop, prefix), "message": message(&calls::describe(hop).1) } });
        result["codeFlows"] =
            json!([{ "threadFlows": [{ "locations": finding.calls.iter().map(step).collect::<Vec<_>>() }] }]);
    }
    if let Some(excuse) = &finding.excused {
        result["suppressions"] = json!([{ "kind": "external", "justification": excuse.reason }]);
    }
    (rule, result)
}
