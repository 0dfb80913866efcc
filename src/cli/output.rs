//! Writes results to stdout or whole into a file, and messages to stderr.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::Failure;
use crate::support::{store, text};

/// Writes one line to stderr. A closed stderr is no reason to stop.
pub(super) fn note(message: &str) {
    let _ = writeln!(io::stderr(), "node-scan: {}", text::escape_controls(message));
}

/// Escapes what a terminal would obey, but keeps tabs and line breaks.
pub(super) fn escape_controls_in_lines(lines: &str) -> String {
    lines
        .lines()
        .map(|line| line.split('\t').map(text::escape_controls).collect::<Vec<_>>().join("\t") + "\n")
        .collect()
}

/// Writes to stdout. It is no failure if the reader stops early, as `head` does.
pub(super) fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.map_err(|error| Failure(format!("cannot write to stdout: {error}"))),
    }
}

/// Where a result goes: to a file whose folder exists, or else to stdout.
pub(super) struct Destination(Option<PathBuf>);

impl Destination {
    /// Checks the value of `--output`, so that a bad one fails before any work is done. `-` means stdout.
    pub fn new(path: Option<PathBuf>) -> Result<Self, Failure> {
        let Some(path) = path.filter(|path| path != Path::new("-")) else { return Ok(Self(None)) };
        if path.is_dir() {
            return Err(Failure::cannot("write", &path, "it is a folder", "give --output a file"));
        }
        if !store::folder_of(&path).is_dir() {
            return Err(Failure::cannot("write", &path, "its folder does not exist", "create it first"));
        }
        Ok(Self(Some(path)))
    }

    pub fn is_stdout(&self) -> bool {
        self.0.is_none()
    }

    pub fn text(&self, text: &str) -> Result<(), Failure> {
        self.write(|out| out.write_all(text.as_bytes()))
    }

    pub fn json(&self, value: &impl serde::Serialize) -> Result<(), Failure> {
        self.text(&text::json(value))
    }

    pub fn write(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
        let Some(path) = &self.0 else { return print(write) };
        replace(path, write).map_err(|error| Failure::cannot("write", path, error.kind(), "choose another --output"))
    }
}

/// Replaces a regular file whole. As with a shell's `>`, a link is followed, and a device or pipe is written in place.
fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        return write(&mut std::fs::File::options().write(true).open(path)?);
    }
    store::replace(&path.canonicalize().unwrap_or_else(|_| path.to_owned()), true, write)
}
