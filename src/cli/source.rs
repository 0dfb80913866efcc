//! What a view reads: a saved scan, stdin, or anything that can be scanned.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use super::{Failure, progress, scan};
use crate::js::Dialect;
use crate::scan::Options;
use crate::views::Inventory;
use crate::{limits, record};

/// Enough to tell a scan by, even in UTF-16 and indented.
const HEAD_BYTES: u64 = 256;

/// It is never freed: the process ends after one answer, and freeing each record would only take time.
pub(super) fn inventory(input: &Path) -> Result<&'static Inventory, Failure> {
    load(input).map(|inventory| &*Box::leak(Box::new(inventory)))
}

fn load(input: &Path) -> Result<Inventory, Failure> {
    let is_stdin = input == Path::new("-");
    let refuse = |cause: &dyn std::fmt::Display| {
        Failure(format!("cannot read {}: {cause}", if is_stdin { Path::new("stdin") } else { input }.display()))
    };
    if is_stdin && io::stdin().is_terminal() {
        return Err(refuse(&"it is a terminal; pipe a scan into it"));
    }
    let is_stream = is_stdin || input.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir());
    let reader: Box<dyn Read> = match is_stdin {
        true => Box::new(io::stdin().lock()),
        // A scan says why a file cannot be opened.
        false => match File::open(input) {
            Ok(file) if !input.is_dir() => Box::new(file),
            _ => return scanned(input),
        },
    };
    let (mut reader, mut bytes) = (reader.take(HEAD_BYTES), Vec::new());
    reader.read_to_end(&mut bytes).map_err(|error| refuse(&error.kind()))?;
    if record::starts_a_scan(&bytes) {
        let size = input.metadata().map_or(0, |it| it.len());
        if size <= limits::SCAN_BYTES {
            bytes.reserve(size as usize);
            reader.set_limit(limits::SCAN_BYTES);
            reader.read_to_end(&mut bytes).map_err(|error| refuse(&error.kind()))?;
        }
        if size.max(bytes.len() as u64) > limits::SCAN_BYTES {
            return Err(refuse(&format!(
                "it is over the limit of {} bytes; scan parts of the tree",
                limits::SCAN_BYTES
            )));
        }
    } else if !is_stream && !input.extension().is_some_and(|extension| extension == "ndjson" || extension == "jsonl") {
        return scanned(input);
    } else if !bytes.is_empty() {
        return Err(refuse(
            &"it is no saved scan; give the file that `node-scan <input>` wrote, and an archive by its name",
        ));
    }
    Inventory::read(&bytes).map_err(|error| refuse(&error))
}

fn scanned(input: &Path) -> Result<Inventory, Failure> {
    progress::start_log(false);
    let scanner = scan::scanner(Options::default())?;
    let stream =
        progress::show(scanner.progress(), true, || scan::open(&scanner, input).map(|tree| scanner.scan(&tree)))?;
    // A gate that passed a mistyped input, such as the log of a failed scan, would pass anything.
    if stream.summary().records == 0 && input.is_file() && Dialect::of(&input.to_string_lossy()).is_none() {
        return Err(Failure(format!(
            "{} is no saved scan, and holds no package or code; check the path",
            input.display()
        )));
    }
    Ok(Inventory::of(&stream))
}
