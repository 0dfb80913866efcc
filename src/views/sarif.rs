//! The parts of a SARIF 2.1.0 log that stays within the limits of GitHub code scanning.

use std::collections::{BTreeMap, BTreeSet};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::Evidence;
use super::unread::Gap;
use crate::limits;
use crate::support::digest::Digest;
use crate::support::{path, text};

/// How many files of one notification are listed.
const NOTIFICATION_LOCATIONS: usize = 100;

/// A SARIF rule: the kind of a result, with advice on what to do about it.
pub struct Rule {
    pub id: String,
    pub title: String,
    pub cure: &'static str,
    /// The score from 0 to 10 by which GitHub rates a security alert.
    pub score: Option<&'static str>,
}

impl Rule {
    fn json(&self) -> Value {
        let mut rule = json!({
            "id": self.id,
            "shortDescription": message(&self.title),
            "fullDescription": message(&format!("{}. {}", self.title, self.cure)),
            "help": message(self.cure),
        });
        if let Some(score) = self.score {
            rule["properties"] = json!({ "tags": ["security"], "security-severity": score });
        }
        rule
    }

    /// Returns a SARIF result of this rule. GitHub treats results with the same `identity` as one alert across runs.
    pub fn result(&self, level: &str, words: &str, identity: &str, place: Value, related: Vec<Value>) -> Value {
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
pub fn message(words: &str) -> Value {
    let plain = text::escape_controls(text::truncate(words, 900));
    let without_links = plain.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    json!({ "text": without_links.replace('{', "{{").replace('}', "}}") })
}

/// Returns a SARIF physical location that covers one character.
pub fn location(file: &str, line: u32, column: u32) -> Value {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~').remove(b'@');
    json!({
        "artifactLocation": { "uri": utf8_percent_encode(path::relative(&path::join("/", file)), ESCAPED).to_string() },
        "region": { "startLine": line, "startColumn": column, "endLine": line, "endColumn": column.saturating_add(1) },
    })
}

/// Returns the location of some evidence. SARIF can only point at files in the repository, so evidence inside a bundle or
/// an archive is placed at the start of that file.
pub fn location_of(evidence: &Evidence, prefix: &str) -> Value {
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

/// Returns the log of as many of `total` results as fit. `prefix` is the path of the scanned folder in the repository.
pub fn log(all: impl Iterator<Item = (Rule, Value)>, total: usize, warnings: &[Gap], prefix: &str) -> Value {
    let mut rules = BTreeMap::new();
    let mut results = Vec::new();
    let mut bytes = 0;
    for (rule, result) in all.take(limits::SARIF_RESULTS) {
        bytes += result.to_string().len() as u64;
        if bytes > limits::SARIF_BYTES {
            break;
        }
        rules.insert(rule.id.clone(), rule);
        results.push(result);
    }

    let mut notes = warnings.to_vec();
    let left_out = total - results.len();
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
