//! Records as sorted NDJSON.

use std::io::{self, Write};
use std::ops::Range;

use rayon::prelude::*;

use super::{
    Basis, Confidence, EdgeType, FeatureState, PHASE22, Reason, Record, RecordType, SCHEMA, Step, Summary, Trace,
};

/// One record as JSON, with what it is sorted by. It takes about half the memory of a [`Record`].
pub struct Line {
    /// The JSON, then each sort key that it holds only in escaped form.
    bytes: Box<[u8]>,
    length: u32,
    subject: Range<u32>,
    to: Range<u32>,
    kind: RecordType,
    edge_type: Option<EdgeType>,
}

impl Line {
    pub fn new(record: &Record) -> Self {
        let mut bytes = Vec::with_capacity(1024);
        serde_json::to_writer(&mut bytes, record).expect("a record is plain data");
        let length = bytes.len() as u32;
        let edge = if let Record::Edge(edge) = record { Some(edge) } else { None };
        // Only fixed words come before the subject, so it starts at the first slash; `to` is the next field.
        let subject = memchr::memchr(b'/', &bytes).unwrap_or(0);
        let subject = locate(&mut bytes, record.subject(), subject);
        let to = locate(&mut bytes, edge.map_or("", |edge| &edge.to), subject.end as usize + r#"","to":""#.len());
        Self {
            bytes: bytes.as_slice().into(),
            length,
            subject,
            to,
            kind: record.kind(),
            edge_type: edge.map(|edge| edge.edge_type),
        }
    }

    pub fn json(&self) -> &[u8] {
        &self.bytes[..self.length as usize]
    }

    fn record(&self) -> Record {
        str::from_utf8(self.json())
            .ok()
            .and_then(|line| super::saved::parse(line).ok())
            .expect("a line was written from a record")
    }

    fn key(&self) -> impl Ord {
        let part = |range: &Range<u32>| &self.bytes[range.start as usize..range.end as usize];
        (self.kind, part(&self.subject), part(&self.to), self.edge_type, self.json())
    }
}

/// Where `key` stands in `bytes`: at `expected`, or else appended.
fn locate(bytes: &mut Vec<u8>, key: &str, expected: usize) -> Range<u32> {
    let found = bytes.get(expected..).is_some_and(|rest| rest.starts_with(key.as_bytes()));
    let start = if found { expected } else { bytes.len() };
    if !found {
        bytes.extend(key.as_bytes());
    }
    start as u32..(start + key.len()) as u32
}

/// The whole result of a scan: sorted, without repeats, and ending in its summary.
pub struct Stream {
    lines: Vec<Line>,
    summary: Summary,
    diagnostics: usize,
}

impl Stream {
    pub(crate) fn new(mut lines: Vec<Line>, files: usize, filtered: bool, phase22: bool, emit: &[RecordType]) -> Self {
        lines.par_sort_by(|a, b| a.key().cmp(&b.key()));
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
        lines.push(Line::new(&Record::Summary(summary.clone())));
        Self { lines, summary, diagnostics }
    }

    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The number of diagnostics, emitted or not.
    pub fn diagnostics(&self) -> usize {
        self.diagnostics
    }

    /// The records in the order in which they are written.
    pub fn records(&self) -> impl Iterator<Item = Record> {
        self.lines.iter().map(Line::record)
    }

    /// The same, on every core.
    pub(crate) fn all_records(&self) -> Vec<Record> {
        self.lines.par_iter().map(Line::record).collect()
    }

    pub fn write_to(&self, out: impl Write) -> io::Result<()> {
        let mut out = io::BufWriter::with_capacity(1 << 18, out);
        for line in &self.lines {
            out.write_all(line.json())?;
            out.write_all(b"\n")?;
        }
        out.flush()
    }
}
