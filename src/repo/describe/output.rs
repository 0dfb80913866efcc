//! The folder of a record: it is written whole, and replaces nothing but an earlier record.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::drift::Previous;
use super::record::{FORMAT, Piece, Pieces, VERSION};
use crate::formats::document;
use crate::limits;
use crate::record::Code;
use crate::support::digest::Digest;
use crate::support::{redact, store, text};

pub struct Files {
    all: BTreeMap<String, Vec<u8>>,
    /// The model's key, which the codebase or its tests' output may hold too.
    key: Option<String>,
}

impl Files {
    /// A key as short as a word is a local server's placeholder, and hiding it would only damage text.
    pub fn new(key: Option<&str>) -> Self {
        Self { all: BTreeMap::new(), key: key.filter(|key| key.len() >= 12).map(str::to_owned) }
    }

    pub fn add(&mut self, path: impl Into<String>, bytes: impl Into<Vec<u8>>) {
        self.all.insert(path.into(), bytes.into());
    }

    /// The last defence: no marked token gets through, wherever the text came from.
    pub fn add_text(&mut self, path: &str, text: &str) {
        let text = redact::tokens(text);
        self.add(path, self.key.as_ref().map_or_else(|| text.to_string(), |key| text.replace(key, "***")));
    }

    pub fn add_json(&mut self, path: &str, value: &impl Serialize) {
        self.add_text(path, &text::json(value));
    }

    pub fn pieces(&self) -> Vec<Piece> {
        self.all
            .iter()
            .map(|(path, bytes)| Piece { path: path.clone(), sha256: Digest::of(bytes).hex(), bytes: bytes.len() })
            .collect()
    }

    pub fn write(&self, output: &Path) -> Result<(), String> {
        check(output)?;
        store::replace_folder(output, &self.all)
            .map_err(|error| format!("cannot write {}: {error}; choose another --output", output.display()))
    }
}

/// The real place of an output folder that may be filled.
pub fn check(output: &Path) -> Result<PathBuf, String> {
    let refuse = |cause: &dyn std::fmt::Display| {
        format!("cannot write {}: {cause}; name a new or empty folder as --output", output.display())
    };
    let (real, present) = store::survey(output).map_err(|error| refuse(&error))?;
    let listed = store::read(&real.join("pieces.json"), limits::SCAN_BYTES)
        .ok()
        .and_then(|bytes| serde_json::from_slice::<Pieces>(&bytes).ok());
    let own: BTreeSet<_> = listed
        .iter()
        .flat_map(|listed| listed.pieces.iter().map(|piece| &*piece.path).chain(["record.json", "pieces.json"]))
        .collect();
    match present.iter().find(|file| !own.contains(file.as_str())) {
        Some(other) => Err(refuse(&format!("it holds {other}, which is no part of an earlier record"))),
        None => Ok(real),
    }
}

pub fn previous(file: &Path) -> Result<Previous, String> {
    #[derive(Deserialize)]
    struct Head {
        format: String,
        version: u32,
    }
    let refuse = |cause: &dyn std::fmt::Display| {
        format!("cannot read {}: {cause}; give --previous the record.json of an earlier run", file.display())
    };
    let bytes = store::read(file, limits::SCAN_BYTES).map_err(|error| refuse(&error))?;
    let value =
        document::json(&text::decode(&bytes), Code::ManifestInvalid).map_err(|problem| refuse(&problem.message))?;
    match Head::deserialize(&value).ok().filter(|head| head.format == FORMAT) {
        Some(head) if head.version > VERSION => Err(format!(
            "{} has version {}, which this release does not know; upgrade node-scan",
            file.display(),
            head.version
        )),
        Some(_) => document::typed(value, Code::ManifestInvalid).map_err(|problem| refuse(&problem.message)),
        None => Err(refuse(&"it is no as-built record")),
    }
}
