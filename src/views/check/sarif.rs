//! Writes a [`Check`] as a SARIF log.

use serde::Serialize;
use serde_json::{Value, json};

use super::{Check, Level, Objection, Unused};
use crate::support::path;
use crate::views::sarif::{Rule, location, location_of, log, message};
use crate::views::{Alert, Evidence, Subject};

/// How many places of one objection are listed.
const LOCATIONS: usize = 10;

/// Returns the rule of an objection. Its id is the reason or code of the records behind it, where there is one.
fn rule_of(objection: &Objection) -> Rule {
    const CURE: &str = "Run node-scan why with the package's name to see how it comes in. Remove it, or allow it in node-scan.toml with a reason.";
    let (id, title, cure) = match &objection.subject {
        Subject::Package => ("denied-package", "A denied package is there".into(), CURE),
        Subject::Capability(capability) => {
            (objection.evidence[0].reason.as_str(), format!("A package can {}", capability.phrase()), CURE)
        }
        Subject::Diagnostic(code) => (
            code.as_str(),
            "A file was not analysed whole".into(),
            "Read the file, and allow the diagnostic in node-scan.toml with a reason.",
        ),
        Subject::Target(_) => (
            "native-target",
            "An addon has no binary for the target".into(),
            "Install or build the package on the target's system, or allow it in node-scan.toml with a reason.",
        ),
    };
    Rule { id: id.to_owned(), title, cure, score: None }
}

fn alert_result(alert: &Alert, prefix: &str) -> (Rule, Value) {
    let cure = "Read the lines. If you trust them, run node-scan check --accept with the package's name.";
    let rule = Rule {
        id: format!("alert-{}", alert.kind),
        title: alert.why.trim_end_matches('.').to_owned(),
        cure,
        score: None,
    };
    let words = format!("{}: {} New: {}.", alert.package.title(), alert.why, alert.subjects.join(", "));
    let identity = format!("{} alert {}", alert.package.name, alert.kind);
    let result = rule.result(
        "error",
        &words,
        &identity,
        location_of(&alert.evidence[0], prefix),
        related(&alert.evidence, prefix),
    );
    (rule, result)
}

/// Returns the places of some evidence after the first.
fn related(evidence: &[Evidence], prefix: &str) -> Vec<Value> {
    let place = |(id, other): (usize, &Evidence)| json!({ "id": id, "physicalLocation": location_of(other, prefix), "message": message(&other.words()) });
    evidence.iter().enumerate().take(LOCATIONS).skip(1).map(place).collect()
}

impl Check {
    /// Returns the SARIF log, to be serialised as JSON. `prefix` is the path of the scanned folder in the repository.
    pub fn sarif(&self, prefix: &str) -> impl Serialize + use<> {
        let objections = self.objections.iter().map(|objection| self.objection_result(objection, prefix));
        let unused = self.unused.iter().map(|unused| self.unused_result(unused));
        let alerts = self.alerts.iter().map(|alert| alert_result(alert, prefix));
        log(
            alerts.chain(objections).chain(unused),
            self.alerts.len() + self.objections.len() + self.unused.len(),
            &self.warnings,
            prefix,
        )
    }

    fn objection_result(&self, objection: &Objection, prefix: &str) -> (Rule, Value) {
        let Objection { package, subject, evidence, level, .. } = objection;
        let first = &evidence[0];
        let denial = objection.denial(&self.policy).map(|denial| format!(" It is {denial}.")).unwrap_or_default();
        let words = format!("{} {}. {}: {}.{denial}", package.title(), objection.claim(), first.place(), first.words());
        // The identity has no version and no line, so that an alert outlives an upgrade.
        let identity = format!("{} {} {}", package.name, subject.key(), subject.word());
        let rule = rule_of(objection);
        let result = rule.result(
            if *level == Level::Error { "error" } else { "warning" },
            &words,
            &identity,
            location_of(first, prefix),
            related(evidence, prefix),
        );
        (rule, result)
    }

    fn unused_result(&self, Unused { line, what }: &Unused) -> (Rule, Value) {
        let title = "An exception is not needed".to_owned();
        let rule =
            Rule { id: "unused-exception".to_owned(), title, score: None, cure: "Remove it from node-scan.toml." };
        let file = if self.policy.starts_with('/') { path::name(&self.policy) } else { &self.policy };
        let words = format!("Nothing needs {what}.");
        let place = location(file, *line as u32, 1);
        let result = rule.result("warning", &words, &format!("{line} {what}"), place, Vec::new());
        (rule, result)
    }
}
