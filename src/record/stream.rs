//! The output of a scan as sorted NDJSON.
//!
//! Workers serialise each record to a [`Line`] as soon as it is made. A [`Stream`] sorts the lines and adds the
//! summary.

use std::io::{self, Write};
use std::ops::Range;

use rayon::prelude::*;

use super::extras::WithExtras;
use super::{Basis, Confidence, EdgeType, Extras, FeatureState, PHASE22, Reason, Record, RecordType, SCHEMA};
use super::{Step, Summary, Trace};

/// The summary's `analysis`. It rises with each release that sees more in the same bytes.
const ANALYSIS: u32 = 2;

/// One record as JSON, with the keys that it is sorted by. It takes about half the memory of a [`Record`].
pub struct Line {
    /// The JSON, followed by a plain copy of each sort key that is escaped in the JSON.
    bytes: Box<[u8]>,
    /// The length of the JSON in `bytes`.
    length: u32,
    /// The range in `bytes` of the record's `path` or `from`.
    subject: Range<u32>,
    /// The range in `bytes` of an edge's `to`.
    to: Range<u32>,
    kind: RecordType,
    edge_type: Option<EdgeType>,
    /// What the line was written from, if a view will read that.
    source: Option<Box<(Record, Extras)>>,
}

impl Line {
    /// Serialises a record that has no extras.
    pub fn new(record: &Record) -> Self {
        Self::with_extras(record, &Extras::default())
    }

    /// Serialises a record, with its extras after its own fields.
    pub fn with_extras(record: &Record, extras: &Extras) -> Self {
        let mut bytes = Vec::with_capacity(1024);
        serde_json::to_writer(&mut bytes, &WithExtras { record, extras }).expect("a record is plain data");
        let length = bytes.len() as u32;
        let edge = if let Record::Edge(edge) = record { Some(edge) } else { None };
        // Only fixed words come before the subject, so it starts at the first slash; `to` is the next field.
        let subject = memchr::memchr(b'/', &bytes).unwrap_or(0);
        let subject = locate(&mut bytes, record.subject(), subject);
        let to = locate(&mut bytes, edge.map_or("", |edge| &edge.to), subject.end as usize + r#"","to":""#.len());
        let edge_type = edge.map(|edge| edge.edge_type);
        Self { bytes: bytes.as_slice().into(), length, subject, to, kind: record.kind(), edge_type, source: None }
    }

    /// Does the same as [`Self::with_extras`], and keeps both, so that the line need not be parsed again.
    pub(crate) fn keeping(record: Record, extras: Extras) -> Self {
        let line = Self::with_extras(&record, &extras);
        Self { source: Some(Box::new((record, extras))), ..line }
    }

    /// Returns the JSON object, without a newline.
    pub fn json(&self) -> &[u8] {
        &self.bytes[..self.length as usize]
    }

    fn parse(&self) -> (Record, Extras) {
        let json = str::from_utf8(self.json()).expect("JSON is UTF-8");
        super::saved::parse_line(json).expect("a line was written from a record")
    }

    fn sort_key(&self) -> impl Ord {
        let part = |range: &Range<u32>| &self.bytes[range.start as usize..range.end as usize];
        (self.kind, part(&self.subject), part(&self.to), self.edge_type, self.json())
    }
}

/// Returns the range of `key` in `bytes`. If the key does not start at `expected`, it is appended to `bytes` first.
fn locate(bytes: &mut Vec<u8>, key: &str, expected: usize) -> Range<u32> {
    let found = bytes.get(expected..).is_some_and(|rest| rest.starts_with(key.as_bytes()));
    let start = if found { expected } else { bytes.len() };
    if !found {
        bytes.extend(key.as_bytes());
    }
    start as u32..(start + key.len()) as u32
}

/// The whole result of a scan. Its lines are sorted and free of repeats, and the last one is the summary.
pub struct Stream {
    lines: Vec<Line>,
    summary: Summary,
    diagnostics: usize,
}

impl Stream {
    /// Sorts the lines, keeps those whose type is in `emit` (all, if it is empty), and adds the summary.
    pub(crate) fn new(mut lines: Vec<Line>, files: usize, filtered: bool, phase22: bool, emit: &[RecordType]) -> Self {
        lines.par_sort_by(|a, b| a.sort_key().cmp(&b.sort_key()));
        lines.dedup_by(|a, b| a.json() == b.json());
        let diagnostics = lines.iter().filter(|line| line.kind == RecordType::Diagnostic).count();
        let is_written = |kind: &RecordType| emit.is_empty() || emit.contains(kind) || *kind == RecordType::Summary;
        lines.retain(|line| is_written(&line.kind));
        let written: Vec<_> = RecordType::ALL.iter().copied().filter(is_written).collect();
        let state = if phase22 { FeatureState::Experimental } else { FeatureState::Off };
        let summary = Summary {
            schema: SCHEMA,
            records: lines.len(),
            files,
            filtered,
            features: [(PHASE22.to_owned(), state)].into(),
            emit: if written == RecordType::ALL { Vec::new() } else { written },
            basis: Basis::new(Reason::ScanComplete, Confidence::CERTAIN, Trace::new(Step::File, "/")),
        };
        let extras = Extras { analysis: Some(ANALYSIS), ..Extras::default() };
        lines.push(Line::with_extras(&Record::Summary(summary.clone()), &extras));
        Self { lines, summary, diagnostics }
    }

    /// Replaces the extras of the summary line.
    pub fn with_summary_extras(mut self, extras: &Extras) -> Self {
        self.lines.pop();
        self.lines.push(Line::with_extras(&Record::Summary(self.summary.clone()), extras));
        self
    }

    /// Returns the last record.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// Returns the number of diagnostics, including those that `emit` left out.
    pub fn diagnostics(&self) -> usize {
        self.diagnostics
    }

    /// Returns the records in the order in which they are written. Each is parsed from its line on demand.
    pub fn records(&self) -> impl Iterator<Item = Record> {
        self.records_with_extras().map(|(record, _)| record)
    }

    /// Does the same as [`Stream::records`], and returns each record with its [`Extras`].
    pub fn records_with_extras(&self) -> impl Iterator<Item = (Record, Extras)> {
        self.lines.iter().map(Line::parse)
    }

    /// Collects [`Stream::records_with_extras`] on all cores.
    pub(crate) fn parse_all(&self) -> Vec<(Record, Extras)> {
        self.lines.par_iter().map(Line::parse).collect()
    }

    /// Does the same as [`Self::parse_all`], but parses only the lines that have not kept their records.
    pub(crate) fn into_records(self) -> Vec<(Record, Extras)> {
        let record_of = |mut line: Line| line.source.take().map_or_else(|| line.parse(), |source| *source);
        self.lines.into_par_iter().map(record_of).collect()
    }

    /// Writes the scan as NDJSON. The writes are buffered.
    pub fn write_to(&self, out: impl Write) -> io::Result<()> {
        let mut out = io::BufWriter::with_capacity(1 << 18, out);
        for line in &self.lines {
            out.write_all(line.json())?;
            out.write_all(b"\n")?;
        }
        out.flush()
    }
}
