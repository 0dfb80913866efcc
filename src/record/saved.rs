//! Reads a saved scan back into records. A scan that is cut, filtered or from a newer release is refused as a whole.

use rayon::prelude::*;
use serde::Deserialize;

use super::extras::WithExtras;
use super::{Extras, Record, RecordType, SCHEMA};
use crate::support::{redact, text};

/// The reason why some bytes are not a complete scan that this release can read. Its message names the cause and the cure.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(transparent)]
pub struct Unreadable(Cause);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
enum Cause {
    #[error("it is empty; scan again")]
    Empty,
    #[error("it is no scan, which has one JSON record on each line; give the file that `node-scan <input>` wrote")]
    NotNdjson,
    #[error("it does not end in a summary record, so it was cut short; scan again")]
    Truncated,
    #[error("it has schema {0}, and this release reads {SCHEMA}; upgrade node-scan")]
    OtherSchema(u32),
    #[error("line {line} is no record: {detail}; {cure}")]
    BadLine { line: usize, detail: String, cure: &'static str },
    #[error("it holds several scans; give one")]
    SeveralScans,
    #[error("its summary counts {stated} records, but it has {found}; give the scan unfiltered")]
    WrongCount { stated: usize, found: usize },
}

/// Returns whether a file that starts with these bytes is meant as a scan, even if another tool has added white space.
pub fn starts_a_scan(head: &[u8]) -> bool {
    let head: String = text::decode(head).split_whitespace().collect();
    head.strip_prefix(r#"{"type":""#).and_then(|rest| RecordType::parse(rest.split_once('"')?.0)).is_some()
}

/// Returns the records of a saved scan, with the summary last.
///
/// Unknown fields are ignored. An unknown type, reason or code is an error, because a gate that skipped such a record
/// could pass by mistake.
pub fn read(bytes: &[u8]) -> Result<Vec<Record>, Unreadable> {
    Ok(read_with_extras(bytes)?.into_iter().map(|(record, _)| record).collect())
}

/// Does the same as [`read`], and returns each record with its [`Extras`].
pub fn read_with_extras(bytes: &[u8]) -> Result<Vec<(Record, Extras)>, Unreadable> {
    parse_scan(&text::decode(bytes)).map_err(Unreadable)
}

fn parse_scan(text: &str) -> Result<Vec<(Record, Extras)>, Cause> {
    /// The fields of the summary that are needed before the other lines are parsed.
    #[derive(Deserialize)]
    struct LastLine {
        schema: u32,
        records: usize,
    }
    let lines: Vec<(usize, &str)> = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()).collect();
    let ((_, first), (_, last)) = lines.first().zip(lines.last()).ok_or(Cause::Empty)?;
    let is_pretty_printed = lines.len() > 1 && !first.trim_end().ends_with('}');
    if is_pretty_printed || !first.trim_start().starts_with('{') {
        return Err(Cause::NotNdjson);
    }
    let summary: LastLine = serde_json::from_str(last).map_err(|_| Cause::Truncated)?;
    if summary.schema != SCHEMA {
        return Err(Cause::OtherSchema(summary.schema));
    }
    // All results are collected in order first, so that the error is always that of the first bad line.
    let parsed: Vec<_> =
        lines.par_iter().map(|&(number, line)| parse_line(line).map_err(|error| bad_line(number, &error))).collect();
    let records = parsed.into_iter().collect::<Result<Vec<_>, _>>()?;
    let found = records.len() - 1;
    if records.iter().position(|(record, _)| record.kind() == RecordType::Summary) != Some(found) {
        return Err(Cause::SeveralScans);
    }
    if summary.records != found {
        return Err(Cause::WrongCount { stated: summary.records, found });
    }
    Ok(records)
}

/// Parses one line of a scan.
pub(super) fn parse_line(line: &str) -> serde_json::Result<(Record, Extras)> {
    // Nine lines in ten are edges. Parsing them as such saves the copy that serde makes to find the tag of an enum.
    if line.starts_with(r#"{"type":"edge","#) {
        serde_json::from_str(line).map(|WithExtras { record, extras }| (Record::Edge(record), extras))
    } else {
        serde_json::from_str(line).map(|WithExtras { record, extras }| (record, extras))
    }
}

/// Shortens serde's message, which lists every known word and gives a position within the single line.
fn bad_line(line: usize, error: &serde_json::Error) -> Cause {
    let message = redact::url(&error.to_string()).into_owned();
    let detail = message.split(", expected one of").next().unwrap_or_default();
    let detail = detail.split(" at line ").next().unwrap_or_default();
    let cure = if detail.starts_with("unknown variant") {
        "a later release may have written it, so upgrade node-scan"
    } else {
        "scan again"
    };
    Cause::BadLine { line, detail: text::truncate(detail, 200).to_owned(), cure }
}
