//! Checks a saved scan against the record contract, one line at a time.
//!
//! Each line is checked as plain JSON first, so that fields, reasons and codes that a later release adds pass. A line
//! whose words are all known is then parsed as a record and checked further.

use std::io::{self, BufRead, Read};

use serde::Deserialize;
use serde_json::{Map, Value};

use super::extras::WithExtras;
use super::{Code, Confidence, EdgeType, Reason, Record, RecordType, Resolution, SCHEMA, Trace};
use crate::limits;
use crate::support::{path, redact};

/// Keys that would make a record a verdict, or make two scans of one tree differ.
#[rustfmt::skip]
const FORBIDDEN_KEYS: &[&str] = &[
    "severity", "cvss", "risk", "riskScore", "score", "reachable", "reachability",
    "timestamp", "time", "date", "mtime", "createdAt", "generatedAt", "scannedAt", "uuid", "hostname", "toolVersion",
];

/// A line that breaks a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// The number of the line, from 1.
    pub line: usize,
    /// The short name of the rule, such as `order` or `credential`.
    pub rule: &'static str,
    /// What is wrong, for a person.
    pub detail: String,
}

/// The `rule` and `detail` of a [`Violation`].
type Fault = (&'static str, String);

/// What lines are sorted by: `type`, `path` or `from`, `to` and `edgeType`, and then the whole line.
type SortKey = ([String; 4], Vec<u8>);

/// Calls `report` for each violation in `input`, and returns the number of lines that were read.
pub fn validate(mut input: impl BufRead, mut report: impl FnMut(Violation)) -> io::Result<usize> {
    let mut previous: Option<SortKey> = None;
    let mut number = 0;
    loop {
        let mut line = Vec::new();
        if input.by_ref().take(limits::RECORD_BYTES).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        number += 1;
        let mut fault = |(rule, detail)| report(Violation { line: number, rule, detail });
        if line.len() as u64 == limits::RECORD_BYTES {
            fault(("json", format!("the line is longer than the limit of {} bytes", limits::RECORD_BYTES)));
            return Ok(number);
        }
        if number == 1 && matches!(line[..], [0xef, 0xbb, 0xbf, ..] | [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
            let cure = "write it with --output, not through a shell that re-encodes";
            fault(("encoding", format!("the stream starts with a byte order mark; {cure}")));
            return Ok(number);
        }
        if line.pop_if(|last| *last == b'\n').is_none() {
            fault(("complete", "the line has no newline: the stream is cut".into()));
        }
        let Ok(Value::Object(record)) = serde_json::from_slice(&line) else {
            fault(("json", "the line is not one JSON object in UTF-8".into()));
            continue;
        };
        for found in form_faults(&record, &line) {
            fault(found);
        }
        if let Err(found) = check_fields(&record, number) {
            fault(found);
        }

        let text = |key| record.get(key).and_then(Value::as_str);
        let fields = [text("type"), text("path").or(text("from")), text("to"), text("edgeType")];
        let key = (fields.map(|field| field.unwrap_or_default().to_owned()), line);
        match &previous {
            Some(before) if *before == key => fault(("order", "the line repeats the one before".into())),
            Some(before) if *before > key => fault(("order", "the line sorts before the one above it".into())),
            _ => {}
        }
        previous = Some(key);
    }
    if previous.is_none_or(|([kind, ..], _)| kind != "summary") {
        let detail = "the last line is not the summary: the stream is cut".into();
        report(Violation { line: number.max(1), rule: "complete", detail });
    }
    Ok(number)
}

/// Returns the faults in how a line is written. These rules hold for every kind of record.
fn form_faults(record: &Map<String, Value>, line: &[u8]) -> Vec<Fault> {
    let mut faults = Vec::new();
    if has_space_outside_strings(line) {
        faults.push(("compact", "the line has white space or a carriage return outside strings".into()));
    }
    if record.keys().next().is_none_or(|key| key != "type") {
        faults.push(("key-order", "the first key is not type".into()));
    }
    for (key, value) in record {
        value_faults(key, value, &mut faults);
    }
    faults
}

fn has_space_outside_strings(json: &[u8]) -> bool {
    let (mut in_string, mut escaped) = (false, false);
    json.iter().any(|&byte| {
        in_string ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        !in_string && byte.is_ascii_whitespace()
    })
}

/// Looks for forbidden keys, nulls and credentials in a value and in all that it contains.
fn value_faults(key: &str, value: &Value, faults: &mut Vec<Fault>) {
    if FORBIDDEN_KEYS.contains(&key) {
        faults.push(("observation", format!("{key} is a verdict or changes from run to run")));
    }
    match value {
        Value::Null => faults.push(("null", format!("{key} is null; leave it out"))),
        Value::String(text) if redact::url(text) != *text => {
            faults.push(("credential", format!("{key} holds a URL with a credential")))
        }
        Value::Array(items) => {
            for item in items {
                value_faults(key, item, faults);
            }
        }
        Value::Object(fields) => {
            for (key, value) in fields {
                value_faults(key, value, faults);
            }
        }
        _ => {}
    }
}

/// Returns the first fault in the fields of the record on line `number`.
fn check_fields(record: &Map<String, Value>, number: usize) -> Result<(), Fault> {
    let text = |key| record.get(key).and_then(Value::as_str);
    let kind = text("type").and_then(RecordType::parse).ok_or(("field", "type is missing or unknown".into()))?;
    let required: &[&str] = match kind {
        RecordType::Component => &["componentType", "path", "format"],
        RecordType::Edge if text("edgeType") == Some("capability") => &["from", "to"],
        RecordType::Edge => &["edgeType", "from", "to", "resolution"],
        RecordType::Entrypoint => &["path", "format"],
        RecordType::Diagnostic => &["path", "code", "message"],
        RecordType::Summary => &["schema", "records", "files", "features"],
    };
    if let Some(key) = required.iter().chain(&["reason", "confidence"]).find(|key| !record.contains_key(**key)) {
        return Err(("field", format!("{key} is missing")));
    }
    let trace = record.get("resolverTrace").ok_or(("trace", "resolverTrace is missing".into()))?;
    Trace::deserialize(trace).map_err(|error| ("trace", error.to_string()))?;
    let confidence =
        Confidence::deserialize(&record["confidence"]).map_err(|error| ("confidence", error.to_string()))?;
    let hint = text("edgeType").and_then(EdgeType::parse).is_some_and(EdgeType::is_hint);
    if hint && !(Confidence::WEAK..=Confidence::HIGH).contains(&confidence) {
        return Err(("confidence", "a hint edge's confidence is not within 0.6 to 0.9".into()));
    }
    let target_file = if text("resolution") == Some(Resolution::File.as_str()) { text("to") } else { None };
    let mut paths = [text("path"), text("from"), target_file].into_iter().flatten();
    if let Some(path) = paths.find(|path| !path::is_rooted(path)) {
        return Err(("path", format!("{path:?} is not a rooted POSIX path")));
    }
    if let Some(code) = text("code").filter(|code| !is_code(code)) {
        return Err(("field", format!("the code {code:?} is not ERR_NODE_<AREA>_<CAUSE>")));
    }
    let added_later = text("reason").is_some_and(|reason| !reason.is_empty() && Reason::parse(reason).is_none())
        || text("code").is_some_and(|code| Code::parse(code).is_none());
    if added_later && kind != RecordType::Summary { Ok(()) } else { check_typed(record, number) }
}

/// Returns whether `code` has the form `ERR_NODE_<AREA>_<CAUSE>`.
fn is_code(code: &str) -> bool {
    let word =
        |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
    code.strip_prefix("ERR_NODE_").is_some_and(|rest| rest.contains('_') && rest.split('_').all(word))
}

/// Parses the line as a record with its extras, and checks the order of its keys and the rules of its kind.
fn check_typed(fields: &Map<String, Value>, number: usize) -> Result<(), Fault> {
    let line = WithExtras::<Record>::deserialize(fields).map_err(|error| ("field", error.to_string()))?;
    if let Ok(Value::Object(canonical)) = serde_json::to_value(&line) {
        let known = fields.keys().filter(|key| canonical.contains_key(*key));
        if let Some((found, expected)) = known.zip(canonical.keys()).find(|(found, expected)| found != expected) {
            return Err(("key-order", format!("{found} comes before {expected}")));
        }
    }
    match line.record {
        Record::Summary(summary) if summary.schema != SCHEMA => {
            Err(("field", format!("schema {} is not {SCHEMA}", summary.schema)))
        }
        Record::Summary(summary) if summary.records != number - 1 => Err((
            "complete",
            format!("the summary counts {} records, but {} come before it", summary.records, number - 1),
        )),
        Record::Edge(edge) if edge.basis.reason.edge_type() != Some(edge.edge_type) => {
            Err(("field", format!("{} is no reason of a {} edge", edge.basis.reason, edge.edge_type)))
        }
        Record::Edge(edge) if edge.evidence.iter().any(|place| place.line == 0 || place.column == 0) => {
            Err(("field", "lines and columns count from 1".into()))
        }
        Record::Edge(edge) if edge.evidence.len().max(edge.arguments.len()) > limits::EDGE_ITEMS => {
            Err(("field", format!("evidence and arguments hold at most {} items", limits::EDGE_ITEMS)))
        }
        _ => Ok(()),
    }
}
