//! The facts of one file, as extraction hands them to linking.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::formats::native::NativeFacts;
use crate::formats::wasm::WasmFacts;
use crate::js::{CodeFacts, Dialect, Mention};
use crate::record::{Code, MapStatus, Problem};
use crate::support::digest::Digest;

/// What one file of the tree turned out to be.
pub(super) enum Facts {
    /// The file is not selected, or is of no kind that a scan reads.
    None,
    Code(Box<CodeFile>),
    Native(Box<NativeFacts>),
    Wasm(Box<WasmFacts>),
    Failed(Problem),
}

/// A JavaScript or TypeScript file, with what was read from the files beside it.
pub(super) struct CodeFile {
    pub sha256: Digest,
    /// The dialect that the file was parsed in.
    pub dialect: Dialect,
    /// Whether the facts are those of the script blocks in the file, and not of its whole text.
    pub is_component: bool,
    /// The fault of a script block that the facts lack.
    pub left_out: Option<Problem>,
    pub facts: Arc<CodeFacts>,
    /// Whether its shebang names Node or a similar runner.
    pub shebang: bool,
    /// Its source map, or `None` if the file is not a bundle.
    pub map: Option<BundleMap>,
    /// The packages that the `.LICENSE.txt` beside it names.
    pub license_mentions: Vec<Mention>,
}

/// The source map of one bundle, whether or not it could be read.
#[derive(Clone)]
pub(super) struct BundleMap {
    pub status: MapStatus,
    /// The map's path, `inline`, or the URL of a map that is not in the input.
    pub location: Option<String>,
    pub contents: Arc<MapFacts>,
}

/// What the bytes of a source map say. It does not depend on where the map lies, so it can be cached.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct MapFacts {
    pub modules: Vec<Recovered>,
    pub packages: Vec<Mention>,
    /// Whether the name of some source is a bundler's URL, or leads into an installed package.
    pub is_bundled: bool,
    pub problem: Option<Problem>,
}

/// A module whose original text a map contains.
#[derive(Serialize, Deserialize)]
pub(super) struct Recovered {
    pub name: Option<String>,
    /// The package that its name leads into, with a version if the name or the module's text states one.
    pub package: Option<Mention>,
    pub sha256: Digest,
    pub bytes: u64,
    /// The facts of its code, or `None` for a style sheet or another asset.
    pub facts: Option<Arc<CodeFacts>>,
}

impl BundleMap {
    pub fn unread(status: MapStatus, location: Option<String>) -> Self {
        Self { status, location, contents: Arc::default() }
    }

    /// Creates the map from the result of reading it, which decides its status.
    pub fn read(location: &str, contents: Result<MapFacts, Problem>) -> Self {
        let contents = contents.unwrap_or_else(|problem| MapFacts { problem: Some(problem), ..MapFacts::default() });
        let status = match &contents.problem {
            _ if !contents.modules.is_empty() => MapStatus::Loaded,
            Some(Problem { code: Code::MapTooLarge, .. }) => MapStatus::TooLarge,
            None | Some(Problem { code: Code::MapNested, .. }) => MapStatus::NoContent,
            Some(_) => MapStatus::Invalid,
        };
        Self { status, location: Some(location.to_owned()), contents: contents.into() }
    }

    /// Returns the map's path in the input, or `None` if it is inline or remote.
    pub fn path(&self) -> Option<&str> {
        self.location.as_deref().filter(|location| location.starts_with('/'))
    }
}
