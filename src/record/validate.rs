//! Holds a stream against the contract. Fields, reasons and codes that a later release adds pass.

use std::io::{self, BufRead, Read};

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Code, Confidence, EdgeType, Reason, Record, RecordType, Resolution, SCHEMA, Trace};
use crate::limits;
use crate::support::{path, redact};

/// Keys that would make a record a verdict, or make two scans of one tree differ.
const FORBIDDEN_KEYS: &[&str] = &[
    "severity",
    "cvss",
    "risk",
    "riskScore",
    "score",
    "reachable",
    "reachability",
    "timestamp",
    "time",
    "date",
    "mtime",
    "createdAt",
    "generatedAt",
    "scannedAt",
    "uuid",
    "hostname",
    "toolVersion",
];

/// A line that breaks a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    pub line: usize,
    pub rule: &'static str,
    pub detail: String,
}

type Fault = (&'static str, String);

/// What lines are sorted by.
type Key = ([String; 4], Vec<u8>);

/// Reports each violation in `input`, and gives the number of lines.
pub fn validate(mut input: impl BufRead, mut report: impl FnMut(Violation)) -> io::Result<usize> {
    let mut previous: Option<Key> = None;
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
            fault((
                "encoding",
                "the stream starts with a byte order mark; write it with --output, not through a shell that re-encodes"
                    .into(),
            ));
            return Ok(number);
        }
        if line.pop_if(|last| *last == b'\n').is_none() {
            fault(("complete", "the line has no newline: the stream is cut".into()));
        }
        let Ok(Value::Object(record)) = serde_json::from_slice(&line) else {
            fault(("json", "the line is not one JSON object in UTF-8".into()));
            continue;
        };
        form_faults(&record, &line).into_iter().chain(field_faults(&record, number).err()).for_each(&mut fault);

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
        report(Violation {
            line: number.max(1),
            rule: "complete",
            detail: "the last line is not the summary: the stream is cut".into(),
        });
    }
    Ok(number)
}

/// How the line is written, whatever it means.
fn form_faults(record: &Map<String, Value>, line: &[u8]) -> Vec<Fault> {
    let mut faults = Vec::new();
    let (mut quoted, mut escaped) = (false, false);
    let spaced = line.iter().any(|&byte| {
        quoted ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        !quoted && byte.is_ascii_whitespace()
    });
    if spaced {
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

fn value_faults(key: &str, value: &Value, faults: &mut Vec<Fault>) {
    if FORBIDDEN_KEYS.contains(&key) {
        faults.push(("observation", format!("{key} is a verdict or changes from run to run")));
    }
    match value {
        Value::Null => faults.push(("null", format!("{key} is null; leave it out"))),
        Value::String(text) if redact::url(text) != *text => {
            faults.push(("credential", format!("{key} holds a URL with a credential")))
        }
        Value::Array(items) => items.iter().for_each(|item| value_faults(key, item, faults)),
        Value::Object(fields) => fields.iter().for_each(|(key, value)| value_faults(key, value, faults)),
        _ => {}
    }
}

/// The first fault in what the line says.
fn field_faults(record: &Map<String, Value>, number: usize) -> Result<(), Fault> {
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
    let to_file = text("resolution") == Some(Resolution::File.as_str());
    let mut paths = [text("path"), text("from"), text("to").filter(|_| to_file)].into_iter().flatten();
    if let Some(path) = paths.find(|path| !path::is_rooted(path)) {
        return Err(("path", format!("{path:?} is not a rooted POSIX path")));
    }
    if let Some(code) = text("code").filter(|code| !is_code(code)) {
        return Err(("field", format!("the code {code:?} is not ERR_NODE_<AREA>_<CAUSE>")));
    }
    let added_later = text("reason").is_some_and(|reason| !reason.is_empty() && Reason::parse(reason).is_none())
        || text("code").is_some_and(|code| Code::parse(code).is_none());
    if added_later && kind != RecordType::Summary { Ok(()) } else { typed_faults(record, number) }
}

fn is_code(code: &str) -> bool {
    let word =
        |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
    code.strip_prefix("ERR_NODE_").is_some_and(|rest| rest.contains('_') && rest.split('_').all(word))
}

fn typed_faults(fields: &Map<String, Value>, number: usize) -> Result<(), Fault> {
    let record = Record::deserialize(fields).map_err(|error| ("field", error.to_string()))?;
    if let Ok(Value::Object(canonical)) = serde_json::to_value(&record) {
        let known = fields.keys().filter(|key| canonical.contains_key(*key));
        if let Some((found, expected)) = known.zip(canonical.keys()).find(|(found, expected)| found != expected) {
            return Err(("key-order", format!("{found} comes before {expected}")));
        }
    }
    match record {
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
