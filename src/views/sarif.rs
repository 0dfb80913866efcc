//! A check as SARIF 2.1.0, within what GitHub code scanning takes.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;

use super::{Check, Evidence, Level, Objection, Subject};
use crate::limits;
use crate::support::digest::Digest;
use crate::support::{path, text};

#[derive(Serialize)]
struct Log {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Run {
    tool: Tool,
    column_kind: &'static str,
    invocations: [Invocation; 1],
    results: Vec<Finding>,
}

#[derive(Serialize)]
struct Tool {
    driver: Driver,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Driver {
    name: &'static str,
    semantic_version: &'static str,
    rules: Vec<Rule>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Rule {
    id: String,
    short_description: Message,
    full_description: Message,
    help: Message,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Invocation {
    execution_successful: bool,
    tool_execution_notifications: Vec<Notification>,
}

#[derive(Serialize)]
struct Notification {
    level: Level,
    message: Message,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Finding {
    rule_id: String,
    level: Level,
    message: Message,
    locations: [Location; 1],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    related_locations: Vec<Location>,
    partial_fingerprints: Fingerprints,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Fingerprints {
    primary_location_line_hash: String,
}

#[derive(Serialize)]
struct Message {
    text: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Location {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<usize>,
    physical_location: PhysicalLocation,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<Message>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PhysicalLocation {
    artifact_location: Artifact,
    region: Region,
}

#[derive(Serialize)]
struct Artifact {
    uri: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Region {
    start_line: u32,
    start_column: u32,
    end_line: u32,
    end_column: u32,
}

/// In SARIF, brackets make a link and braces a placeholder.
fn message(words: &str) -> Message {
    let plain = text::harmless(text::cut(words, 900));
    Message {
        text: plain.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}"),
    }
}

fn location(file: &str, line: u32, column: u32) -> Location {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~').remove(b'@');
    let uri = utf8_percent_encode(path::relative(file), ESCAPED).to_string();
    let region =
        Region { start_line: line, start_column: column, end_line: line, end_column: column.saturating_add(1) };
    Location {
        id: None,
        physical_location: PhysicalLocation { artifact_location: Artifact { uri }, region },
        message: None,
    }
}

/// A location is a file in the repository, so what lies inside a file stands at that file's start.
fn located(evidence: &Evidence, prefix: &str) -> Location {
    let shipped = evidence.bundle.as_deref().unwrap_or(&evidence.path);
    let file = shipped.split("!/").next().unwrap_or(shipped);
    let (line, column) =
        evidence.line.zip(evidence.column).filter(|_| evidence.bundle.is_none() && file == shipped).unwrap_or((1, 1));
    location(&path::join("/", &format!("{prefix}{file}")), line, column)
}

fn rule(id: String, short: String, cure: &str) -> Rule {
    Rule {
        id,
        short_description: message(&short),
        full_description: message(&format!("{short}. {cure}")),
        help: message(cure),
    }
}

/// A rule's id is the reason or code of the records behind it, where there is one.
fn rule_of(objection: &Objection) -> Rule {
    const CURE: &str = "Run node-scan why with the package's name to see how it comes in. Remove it, or allow it in node-scan.toml with a reason.";
    match &objection.subject {
        Subject::Package => rule("denied-package".into(), "A denied package is there".into(), CURE),
        Subject::Capability(capability) => {
            rule(objection.evidence[0].reason.to_string(), format!("A package can {}", capability.phrase()), CURE)
        }
        Subject::Diagnostic(code) => rule(
            code.to_string(),
            "A file was not analysed whole".into(),
            "Read the file, and allow the diagnostic in node-scan.toml with a reason.",
        ),
        Subject::Target(_) => rule(
            "native-target".into(),
            "An addon has no binary for the target".into(),
            "Install or build the package on the target's system, or allow it in node-scan.toml with a reason.",
        ),
    }
}

fn finding(rule: Rule, level: Level, words: &str, identity: &str, mut places: Vec<Location>) -> (Rule, Finding) {
    let hash = format!("{}:1", &Digest::of(identity.as_bytes()).hex()[..16]);
    let (rule_id, locations) = (rule.id.clone(), [Location { id: None, message: None, ..places.remove(0) }]);
    let partial_fingerprints = Fingerprints { primary_location_line_hash: hash };
    (
        rule,
        Finding { rule_id, level, message: message(words), locations, related_locations: places, partial_fingerprints },
    )
}

impl Check {
    /// The SARIF log, to be serialised as JSON. `prefix` is the scanned folder as seen from the repository's root.
    pub fn sarif(&self, prefix: &str) -> impl Serialize + use<> {
        let objections = self.objections.iter().map(|objection| {
            let (package, first) = (&objection.package, &objection.evidence[0]);
            let rule = objection.rule(&self.policy).map(|rule| format!(" It is {rule}.")).unwrap_or_default();
            let words =
                format!("{} {}. {}: {}.{rule}", package.title(), objection.claim(), first.place(), first.words());
            let place = |(id, evidence): (usize, &Evidence)| Location {
                id: Some(id),
                message: Some(message(&evidence.words())),
                ..located(evidence, prefix)
            };
            // Without version and line, so that an alert outlives an upgrade.
            let identity = format!("{} {} {}", package.name, objection.subject.key(), objection.subject.word());
            finding(
                rule_of(objection),
                objection.level,
                &words,
                &identity,
                objection.evidence.iter().take(10).enumerate().map(place).collect(),
            )
        });
        let unused = self.unused.iter().map(|unused| {
            let rule =
                rule("unused-exception".into(), "An exception is not needed".into(), "Remove it from node-scan.toml.");
            let file = if self.policy.starts_with('/') { path::name(&self.policy) } else { &self.policy };
            let (place, words) =
                (location(&path::join("/", file), unused.line as u32, 1), format!("Nothing needs {}.", unused.what));
            finding(rule, Level::Warning, &words, &format!("{} {}", unused.line, unused.what), vec![place])
        });
        let (mut rules, mut results, mut bytes) = (BTreeMap::new(), Vec::new(), 0);
        for (rule, finding) in objections.chain(unused).take(limits::SARIF_RESULTS) {
            bytes += serde_json::to_vec(&finding).map_or(0, |json| json.len() as u64);
            if bytes > limits::SARIF_BYTES {
                break;
            }
            rules.insert(rule.id.clone(), rule);
            results.push(finding);
        }
        let left = self.objections.len() + self.unused.len() - results.len();
        let cut = (left > 0).then(|| {
            format!("{} did not fit GitHub's limits; --format json has all", text::count(left, "more result"))
        });
        let notes = cut
            .into_iter()
            .chain(self.gaps.iter().cloned())
            .map(|note| Notification { level: Level::Warning, message: message(&note) });
        let driver = Driver {
            name: "node-scan",
            semantic_version: env!("CARGO_PKG_VERSION"),
            rules: rules.into_values().collect(),
        };
        let invocations = [Invocation { execution_successful: true, tool_execution_notifications: notes.collect() }];
        let run = Run { tool: Tool { driver }, column_kind: "utf16CodeUnits", invocations, results };
        Log { schema: "https://json.schemastore.org/sarif-2.1.0.json", version: "2.1.0", runs: [run] }
    }
}
