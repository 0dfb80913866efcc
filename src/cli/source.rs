//! Loads the input of a view, which is a saved scan in a file or on stdin, or else something to scan now.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use super::{Failure, progress, scan};
use crate::input::Tree;
use crate::js::Dialect;
use crate::reach::{EntryError, Lookup, Reach};
use crate::scan::{Options, Scanner};
use crate::views::Inventory;
use crate::{limits, record};

/// How many bytes are enough to recognise a saved scan, even one that is indented and in UTF-16.
const HEAD_BYTES: u64 = 256;

/// The flags with which a view is asked to say what can run.
#[derive(clap::Args)]
pub(super) struct ReachFlags {
    /// Say what can run from the image's command, or else the project's start script, bin and main
    #[arg(long)]
    pub reach: bool,
    /// Say what can run from this file, or from file#export (repeatable)
    #[arg(long, value_name = "FILE")]
    pub entry: Vec<String>,
}

impl ReachFlags {
    pub fn is_set(&self) -> bool {
        self.reach || !self.entry.is_empty()
    }
}

/// The records of an input. They are never freed, because the process ends after one answer.
pub(super) struct Source {
    pub inventory: Inventory,
    /// The tree and its scanner, unless the input is a saved scan.
    pub scanned: Option<(Scanner, Tree)>,
}

impl Source {
    /// Adds the answer of `reach` from these entries, or from the default ones if there are none.
    pub fn with_reach(mut self, entries: &[String]) -> Result<Self, Failure> {
        let Some((scanner, tree)) = &self.scanned else {
            return Err(Failure("a saved scan holds no code, so it cannot say what runs; give the tree itself".into()));
        };
        let reach = Reach::new(scanner, tree, self.inventory.records(), entries).map_err(Failure::new)?;
        self.inventory = self.inventory.with_reach(reach);
        Ok(self)
    }

    /// Adds the answer of `reach` if the input is a tree that has default entries.
    pub fn with_default_reach(mut self) -> Result<Self, Failure> {
        if let Some((scanner, tree)) = &self.scanned {
            match Reach::new(scanner, tree, self.inventory.records(), &[]) {
                Ok(reach) => self.inventory = self.inventory.with_reach(reach),
                Err(EntryError::NoneFound) => {}
                Err(error) => return Err(Failure::new(error)),
            }
        }
        Ok(self)
    }

    /// Adds the answer of `reach` if the flags ask for it.
    pub fn with_flags(self, flags: &ReachFlags) -> Result<Self, Failure> {
        if flags.is_set() { self.with_reach(&flags.entry) } else { Ok(self) }
    }

    /// Saves what the cache has gained, and keeps the source for the rest of the process.
    pub fn finish(self) -> &'static Self {
        scan::save_cache(self.scanned.as_ref().and_then(|(scanner, _)| scanner.cache()));
        Box::leak(Box::new(self))
    }

    /// Returns what finds functions by name, if the source has the answer of `reach`.
    pub fn lookup(&self) -> Option<Lookup<'_>> {
        let (scanner, tree) = self.scanned.as_ref()?;
        Some(Lookup::new(scanner, tree, self.inventory.reach()?))
    }
}

/// Returns the inventory of an input, without the answer of `reach`.
pub(super) fn inventory(input: &Path, flags: &scan::Flags) -> Result<&'static Inventory, Failure> {
    Ok(&load(input, flags)?.finish().inventory)
}

/// Reads a saved scan, or scans any other input.
pub(super) fn load(input: &Path, flags: &scan::Flags) -> Result<Source, Failure> {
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
            _ => return scanned(input, flags),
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
        return scanned(input, flags);
    } else if !bytes.is_empty() {
        let cure = "give the file that `node-scan <input>` wrote, and an archive by its name";
        return Err(refuse(&format!("it is no saved scan; {cure}")));
    }
    Ok(Source { inventory: Inventory::read(&bytes).map_err(|error| refuse(&error))?, scanned: None })
}

fn scanned(input: &Path, flags: &scan::Flags) -> Result<Source, Failure> {
    progress::start_log(false);
    let scanner = scan::scanner(Options { is_for_view: true, ..flags.options(input)? })?;
    let (stream, tree) = progress::show(scanner.progress(), true, || {
        scan::open(&scanner, input).map(|tree| (scanner.scan(&tree), tree))
    })?;
    // A gate that passed a mistyped input, such as the log of a failed scan, would pass anything.
    if stream.summary().records == 0 && input.is_file() && Dialect::of(&input.to_string_lossy()).is_none() {
        let input = input.display();
        return Err(Failure(format!("{input} is no saved scan, and holds no package or code; check the path")));
    }
    Ok(Source { inventory: Inventory::taking(stream), scanned: Some((scanner, tree)) })
}
