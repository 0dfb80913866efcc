//! Loads the input of a view, which is a saved scan in a file or on stdin, or else something to scan now.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use super::{Failure, progress, scan};
use crate::js::Dialect;
use crate::scan::Options;
use crate::views::Inventory;
use crate::{limits, record};

/// How many bytes are enough to recognise a saved scan, even one that is indented and in UTF-16.
const HEAD_BYTES: u64 = 256;

/// Returns the inventory of an input. It is never freed, because the process ends after one answer.
pub(super) fn inventory(input: &Path) -> Result<&'static Inventory, Failure> {
    load(input).map(|inventory| &*Box::leak(Box::new(inventory)))
}

fn load(input: &Path) -> Result<Inventory, Failure> {
    let is_stdin = input == Path::new("-");
    let name = if is_stdin { Path::new("stdin") } else { input };
    let refuse = |cause: &dyn std::fmt::Display| Failure(format!("cannot read {}: {cause}", name.display()));
    if is_stdin && io::stdin().is_terminal() {
        return Err(refuse(&"it is a terminal; pipe a scan into it"));
    }
    let is_stream = is_stdin || input.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir());
    let reader: Box<dyn Read> = if is_stdin {
        Box::new(io::stdin().lock())
    } else {
        match File::open(input) {
            Ok(file) if !input.is_dir() => Box::new(file),
            // If the file cannot be opened, the scan says why.
            _ => return scanned(input),
        }
    };
    let mut reader = reader.take(HEAD_BYTES);
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).map_err(|error| refuse(&error.kind()))?;
    if record::starts_a_scan(&bytes) {
        let size = input.metadata().map_or(0, |metadata| metadata.len());
        if size <= limits::SCAN_BYTES {
            bytes.reserve(size as usize);
            reader.set_limit(limits::SCAN_BYTES);
            reader.read_to_end(&mut bytes).map_err(|error| refuse(&error.kind()))?;
        }
        if size.max(bytes.len() as u64) > limits::SCAN_BYTES {
            let limit = limits::SCAN_BYTES;
            return Err(refuse(&format!("it is over the limit of {limit} bytes; scan parts of the tree")));
        }
    } else if !is_stream && !input.extension().is_some_and(|extension| extension == "ndjson" || extension == "jsonl") {
        return scanned(input);
    } else if !bytes.is_empty() {
        let cure = "give the file that `node-scan <input>` wrote, and an archive by its name";
        return Err(refuse(&format!("it is no saved scan; {cure}")));
    }
    Inventory::read(&bytes).map_err(|error| refuse(&error))
}

/// Scans an input with the default options.
fn scanned(input: &Path) -> Result<Inventory, Failure> {
    progress::start_log(false);
    let scanner = scan::scanner(Options::default())?;
    let stream =
        progress::show(scanner.progress(), true, || scan::open(&scanner, input).map(|tree| scanner.scan(&tree)))?;
    // A gate that passed a mistyped input, such as the log of a failed scan, would pass anything.
    if stream.summary().records == 0 && input.is_file() && Dialect::of(&input.to_string_lossy()).is_none() {
        let input = input.display();
        return Err(Failure(format!("{input} is no saved scan, and holds no package or code; check the path")));
    }
    Ok(Inventory::of(&stream))
}
