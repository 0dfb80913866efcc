//! Writes a [`Check`] as a SARIF 2.1.0 log that stays within the limits of GitHub code scanning.

use std::collections::{BTreeMap, BTreeSet};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{Value, json};

use super::unread::Gap;
use super::{Check, Evidence, Level, Objection, Subject, Unused};
use crate::limits;
use crate::support::digest::Digest;
use crate::support::{path, text};

/// How many places of one objection are listed.
const LOCATIONS: usize = 10;
/// How many files of one notification are listed.
const NOTIFICATION_LOCATIONS: usize = 100;

/// A SARIF rule: the kind of a result, with advice on what to do about it.
struct Rule {
    id: &'static str,
    title: String,
    cure: &'static str,
}

impl Rule {
    /// Returns the rule of an objection. Its id is the reason or code of the records behind it, where there is one.
    fn of(objection: &Objection) -> Self {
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
        Self { id, title, cure }
    }

    fn json(&self) -> Value {
        json!({
            "id": self.id,
            "shortDescription": message(&self.title),
            "fullDescription": message(&format!("{}. {}", self.title, self.cure)),
            "help": message(self.cure),
        })
    }

    /// Returns a SARIF result of this rule. GitHub treats results with the same `identity` as one alert across runs.
    fn result(&self, level: Level, words: &str, identity: &str, place: Value, related: Vec<Value>) -> Value {
        let mut result = json!({
            "ruleId": self.id,
            "level": level,
            "message": message(words),
            "locations": [{ "physicalLocation": place }],
        });
        if !related.is_empty() {
            result["relatedLocations"] = related.into();
        }
        let hash = format!("{}:1", &Digest::of(identity.as_bytes()).hex()[..16]);
        result["partialFingerprints"] = json!({ "primaryLocationLineHash": hash });
        result
    }
}

/// Returns a SARIF message. Brackets and braces are escaped, because SARIF reads them as links and placeholders.
fn message(words: &str) -> Value {
    let plain = text::escape_controls(text::truncate(words, 900));
    let without_links = plain.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    json!({ "text": without_links.replace('{', "{{").replace('}', "}}") })
}

/// Returns a SARIF physical location that covers one character.
fn location(file: &str, line: u32, column: u32) -> Value {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~').remove(b'@');
    json!({
        "artifactLocation": { "uri": utf8_percent_encode(path::relative(&path::join("/", file)), ESCAPED).to_string() },
        "region": { "startLine": line, "startColumn": column, "endLine": line, "endColumn": column.saturating_add(1) },
    })
}

/// Returns the location of some evidence. SARIF can only point at files in the repository, so evidence inside a bundle or
/// an archive is placed at the start of that file.
fn location_of(evidence: &Evidence, prefix: &str) -> Value {
    let shipped = evidence.bundle.as_deref().unwrap_or(&evidence.path);
    let file = shipped.split("!/").next().unwrap_or(shipped);
    let is_inside = evidence.bundle.is_some() || file != shipped;
    let (line, column) = if is_inside { (1, 1) } else { evidence.line.zip(evidence.column).unwrap_or((1, 1)) };
    location(&format!("{prefix}{file}"), line, column)
}

/// Returns a SARIF notification, with the first of the files that it is about as its locations.
fn notification(gap: &Gap, prefix: &str) -> Value {
    let mut notification = json!({ "level": "warning", "message": message(&gap.sentence()) });
    let files = gap.names.iter().filter(|name| name.starts_with('/') && *name != "/").take(NOTIFICATION_LOCATIONS);
    // Two things inside one archive have the same location, which SARIF allows only once.
    let files: BTreeSet<_> = files.map(|file| file.split("!/").next().unwrap_or(file)).collect();
    if !files.is_empty() {
        let place = |file| json!({ "physicalLocation": location(&format!("{prefix}{file}"), 1, 1) });
        notification["locations"] = files.into_iter().map(place).collect();
    }
    notification
}

impl Check {
    /// Returns the SARIF log, to be serialised as JSON. `prefix` is the path of the scanned folder in the repository.
    pub fn sarif(&self, prefix: &str) -> impl Serialize + use<> {
        let objections = self.objections.iter().map(|objection| self.objection_result(objection, prefix));
        let unused = self.unused.iter().map(|unused| self.unused_result(unused));
        let mut rules = BTreeMap::new();
        let mut results = Vec::new();
        let mut bytes = 0;
        for (rule, result) in objections.chain(unused).take(limits::SARIF_RESULTS) {
            bytes += result.to_string().len() as u64;
            if bytes > limits::SARIF_BYTES {
                break;
            }
            rules.insert(rule.id, rule);
            results.push(result);
        }

        let mut notes = self.warnings.clone();
        let left_out = self.objections.len() + self.unused.len() - results.len();
        if left_out > 0 {
            let count = text::count(left_out, "more result");
            notes.insert(0, Gap::plain(format!("{count} did not fit GitHub's limits; --format json has all")));
        }
        let notes: Vec<_> = notes.iter().map(|note| notification(note, prefix)).collect();
        let rules: Vec<_> = rules.values().map(Rule::json).collect();
        let run = json!({
            "tool": { "driver": { "name": "node-scan", "semanticVersion": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "columnKind": "utf16CodeUnits",
            "invocations": [{ "executionSuccessful": true, "toolExecutionNotifications": notes }],
            "results": results,
        });
        json!({ "$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run] })
    }

    fn objection_result(&self, objection: &Objection, prefix: &str) -> (Rule, Value) {
        let Objection { package, subject, evidence, level, .. } = objection;
        let first = &evidence[0];
        let denial = objection.denial(&self.policy).map(|denial| format!(" It is {denial}.")).unwrap_or_default();
        let words = format!("{} {}. {}: {}.{denial}", package.title(), objection.claim(), first.place(), first.words());
        let related = evidence.iter().enumerate().take(LOCATIONS).skip(1).map(|(id, other)| {
            json!({ "id": id, "physicalLocation": location_of(other, prefix), "message": message(&other.words()) })
        });
        // The identity has no version and no line, so that an alert outlives an upgrade.
        let identity = format!("{} {} {}", package.name, subject.key(), subject.word());
        let rule = Rule::of(objection);
        let result = rule.result(*level, &words, &identity, location_of(first, prefix), related.collect());
        (rule, result)
    }

    fn unused_result(&self, Unused { line, what }: &Unused) -> (Rule, Value) {
        let title = "An exception is not needed".to_owned();
        let rule = Rule { id: "unused-exception", title, cure: "Remove it from node-scan.toml." };
        let file = if self.policy.starts_with('/') { path::name(&self.policy) } else { &self.policy };
        let words = format!("Nothing needs {what}.");
        let place = location(file, *line as u32, 1);
        let result = rule.result(Level::Warning, &words, &format!("{line} {what}"), place, Vec::new());
        (rule, result)
    }
}
