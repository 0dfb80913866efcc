//! Reads a saved scan back, whole or not at all.

use std::fmt;

use rayon::prelude::*;
use serde::Deserialize;

use super::{Record, RecordType, SCHEMA};
use crate::support::text;

/// Why some bytes are no whole scan that this release can read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unreadable(String);

impl fmt::Display for Unreadable {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Unreadable {}

/// Whether a file that starts with these bytes is meant as a scan, even one that another tool has respaced.
pub fn starts_a_scan(head: &[u8]) -> bool {
    let head: String = text::decode(head).split_whitespace().collect();
    head.strip_prefix(r#"{"type":""#).and_then(|rest| RecordType::parse(rest.split_once('"')?.0)).is_some()
}

/// The records of a saved scan. A record of a kind that this release does not know is an error: a gate that skipped it could pass in error.
pub fn read(bytes: &[u8]) -> Result<Vec<Record>, Unreadable> {
    #[derive(Deserialize)]
    struct Ending {
        schema: u32,
        records: usize,
    }
    let text = text::decode(bytes);
    let lines: Vec<(usize, &str)> = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()).collect();
    let refuse = |cause: String| Err(Unreadable(cause));
    let Some(((_, first), (_, last))) = lines.first().zip(lines.last()) else {
        return refuse("it is empty; scan again".into());
    };
    if !first.trim_end().ends_with('}') && lines.len() > 1 || !first.trim_start().starts_with('{') {
        return refuse(
            "it is no scan, which has one JSON record on each line; give the file that `node-scan <input>` wrote"
                .into(),
        );
    }
    let Ok(Ending { schema, records: count }) = serde_json::from_str(last) else {
        return refuse("it does not end in a summary record, so it was cut short; scan again".into());
    };
    if schema != SCHEMA {
        return refuse(format!("it has schema {schema}, and this release reads {SCHEMA}; upgrade node-scan"));
    }
    let parsed: Vec<_> =
        lines.par_iter().map(|&(number, line)| parse(line).map_err(|error| fault(number, &error))).collect();
    let records = parsed.into_iter().collect::<Result<Vec<_>, _>>()?;
    if records.iter().position(|record| record.kind() == RecordType::Summary) != Some(records.len() - 1) {
        return refuse("it holds several scans; give one".into());
    }
    if count != records.len() - 1 {
        return refuse(format!(
            "its summary counts {count} records, but it has {}; give the scan unfiltered",
            records.len() - 1
        ));
    }
    Ok(records)
}

pub(super) fn parse(line: &str) -> serde_json::Result<Record> {
    // Nine lines in ten are edges, and serde would copy each whole to look for its tag.
    if line.starts_with(r#"{"type":"edge","#) {
        serde_json::from_str(line).map(Record::Edge)
    } else {
        serde_json::from_str(line)
    }
}

fn fault(line: usize, error: &serde_json::Error) -> Unreadable {
    let message = crate::support::redact::url(&error.to_string()).into_owned();
    let cause =
        message.split(", expected one of").next().and_then(|cause| cause.split(" at line ").next()).unwrap_or_default();
    let cure = if cause.starts_with("unknown variant") {
        "a later release may have written it, so upgrade node-scan"
    } else {
        "scan again"
    };
    Unreadable(format!("line {line} is no record: {}; {cure}", text::cut(cause, 200)))
}
