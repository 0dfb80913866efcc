//! Where results go: to stdout, or whole into a file.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::Failure;
use crate::support::store;

/// Writes to stdout. A reader that has gone, as `head` does, is no failure.
pub(super) fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure(format!("cannot write to stdout: {error}")))
        }
        _ => Ok(()),
    }
}

/// Stdout, or a file that is known to have a folder.
pub(super) struct Destination(Option<PathBuf>);

impl Destination {
    /// Fails now, before the work, where the file clearly cannot be written.
    pub fn new(path: Option<PathBuf>) -> Result<Self, Failure> {
        let Some(path) = path.filter(|path| path != Path::new("-")) else { return Ok(Self(None)) };
        if path.is_dir() {
            return Err(Failure(format!("cannot write {}: it is a folder; give --output a file", path.display())));
        }
        if !store::folder_of(&path).is_dir() {
            return Err(Failure(format!(
                "cannot write {}: its folder does not exist; create it first",
                path.display()
            )));
        }
        Ok(Self(Some(path)))
    }

    pub fn is_stdout(&self) -> bool {
        self.0.is_none()
    }

    pub fn text(&self, text: &str) -> Result<(), Failure> {
        self.write(|out| out.write_all(text.as_bytes()))
    }

    pub fn write(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
        match &self.0 {
            None => print(write),
            Some(path) => replace(path, write).map_err(|error| {
                Failure(format!("cannot write {}: {}; choose another --output", path.display(), error.kind()))
            }),
        }
    }
}

/// A device or pipe is written in place, and a link leads to its target, as with `>`.
fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        return write(&mut std::fs::File::options().write(true).open(path)?);
    }
    store::replace(&path.canonicalize().unwrap_or_else(|_| path.to_owned()), true, write)
}
