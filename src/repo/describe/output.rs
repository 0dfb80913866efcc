//! The output folder. Its files are collected in memory and written together, and replace nothing but an earlier record.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::drift::Previous;
use super::error::Error;
use super::record::{FORMAT, Piece, Pieces, VERSION};
use crate::formats::document;
use crate::limits;
use crate::record::Code;
use crate::support::digest::Digest;
use crate::support::{redact, store, text};

/// The files of a record. Several threads can add to it at once.
pub struct Files {
    /// The content and digest of each file, by its path in the record.
    all: Mutex<BTreeMap<String, (Vec<u8>, Digest)>>,
    /// The model's key, which the codebase or its tests' output may hold too.
    key: Option<String>,
}

impl Files {
    /// Starts an empty record in which `key` will be hidden.
    /// A key as short as a word is a local server's placeholder, and hiding it would only damage text.
    pub fn new(key: Option<&str>) -> Self {
        Self { all: Mutex::default(), key: key.filter(|key| key.len() >= 12).map(str::to_owned) }
    }

    /// Adds a file exactly as it is.
    pub fn add(&self, path: &str, bytes: Vec<u8>) {
        let digest = Digest::of(&bytes);
        self.all.lock().expect("no thread panics with the lock").insert(path.to_owned(), (bytes, digest));
    }

    /// Adds a text file without the model's key and recognisable tokens. This catches what earlier masking has missed.
    pub fn add_text(&self, path: &str, mut text: String) {
        if let Cow::Owned(masked) = redact::tokens(&text) {
            text = masked;
        }
        if let Some(key) = &self.key {
            text = text.replace(key, "***");
        }
        self.add(path, text.into_bytes());
    }

    pub fn add_json(&self, path: &str, value: &impl Serialize) {
        self.add_text(path, text::json(value));
    }

    /// Lists the files that have been added so far.
    pub fn pieces(&self) -> Vec<Piece> {
        let all = self.all.lock().expect("no thread panics with the lock");
        all.iter()
            .map(|(path, (bytes, digest))| Piece { path: path.clone(), sha256: digest.hex(), bytes: bytes.len() })
            .collect()
    }

    /// Replaces the output folder. It is checked again first, because it may have changed during a long run.
    pub fn write(self, output: &Path) -> Result<(), Error> {
        check(output)?;
        let all = self.all.into_inner().expect("no thread panics with the lock");
        let contents = all.into_iter().map(|(path, (bytes, _))| (path, bytes)).collect();
        store::replace_folder(output, &contents).map_err(|error| Error::Write(output.into(), error))
    }
}

/// Returns the real path of the output folder, provided that it holds nothing but an earlier record.
pub fn check(output: &Path) -> Result<PathBuf, Error> {
    let (real, present) = store::list_folder(output).map_err(|error| Error::OutputUnusable(output.into(), error))?;
    let mut own = BTreeSet::new();
    if let Ok(bytes) = store::read(&real.join("pieces.json"), limits::SCAN_BYTES)
        && let Ok(Pieces { pieces }) = serde_json::from_slice(&bytes)
    {
        own.extend(pieces.into_iter().map(|piece| piece.path).chain(["record.json".into(), "pieces.json".into()]));
    }
    match present.iter().find(|file| !own.contains(*file)) {
        Some(other) => Err(Error::OutputOccupied(output.into(), other.clone())),
        None => Ok(real),
    }
}

/// Reads the `record.json` of an earlier run.
pub fn previous(file: &Path) -> Result<Previous, Error> {
    #[derive(Deserialize)]
    struct Head {
        format: String,
        version: u32,
    }
    let refuse = |cause: &dyn std::fmt::Display| Error::PreviousUnreadable(file.into(), cause.to_string());
    let bytes = store::read(file, limits::SCAN_BYTES).map_err(|error| refuse(&error))?;
    let value =
        document::json(&text::decode(&bytes), Code::ManifestInvalid).map_err(|problem| refuse(&problem.message))?;
    match Head::deserialize(&value).ok().filter(|head| head.format == FORMAT) {
        Some(head) if head.version > VERSION => Err(Error::PreviousTooNew(file.into(), head.version)),
        Some(_) => document::typed(value, Code::ManifestInvalid).map_err(|problem| refuse(&problem.message)),
        None => Err(refuse(&"it is no as-built record")),
    }
}
