//! The `validate` command. It checks a saved scan against the record contract, and prints each violation.

use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use super::{Failure, Outcome, Verdict, output};
use crate::record::{self, Violation};
use crate::support::{redact, text};

/// How many violations are printed. More would usually only repeat one fault.
const SHOWN: usize = 100;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The saved scan, or - for stdin
    file: PathBuf,
}

pub(super) fn run(Arguments { file }: Arguments) -> Outcome {
    let cure = "give a saved scan, or - for stdin";
    let unreadable = |error: io::Error| Failure::cannot("read", &file, error.kind(), cure);
    let input: Box<dyn BufRead> = if file == Path::new("-") {
        Box::new(io::stdin().lock())
    } else {
        Box::new(BufReader::new(std::fs::File::open(&file).map_err(unreadable)?))
    };
    let (mut violations, mut count) = (Vec::new(), 0);
    let lines = record::validate(input, |violation| {
        count += 1;
        if count <= SHOWN {
            violations.push(violation);
        }
    });
    let lines = lines.map_err(unreadable)?;
    output::print(|out| {
        for Violation { line, rule, detail } in &violations {
            writeln!(out, "line {line}: {rule}: {}", text::escape_controls(text::truncate(&redact::url(detail), 300)))?;
        }
        match count {
            0 => writeln!(out, "valid: {lines} lines"),
            1..=SHOWN => Ok(()),
            _ => writeln!(out, "and {} more", count - SHOWN),
        }
    })?;
    Ok(Verdict::of(count == 0))
}
