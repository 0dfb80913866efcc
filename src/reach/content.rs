//! Reads what a file gives to the code that loads it: the summary of its code, data, or something foreign.

use std::sync::Arc;

use crate::input::{File, Tree};
use crate::js::summary::{self, ModuleSummary};
use crate::js::{self, Dialect};
use crate::limits;
use crate::record::{Code, Problem};
use crate::scan::cache::{Cache, Kind};
use crate::scan::contained;
use crate::support::digest::Digest;
use crate::support::{path, text};

/// What a file gives to the code that loads it.
#[derive(Clone)]
pub(super) enum Content {
    Code(Arc<ModuleSummary>),
    Json,
    /// An addon, a WASM module or an asset.
    Other,
    /// Code that cannot be analysed.
    Unreadable,
}

impl Content {
    /// Reads a file. It must run on a worker thread, because it may parse code.
    pub fn read(tree: &Tree, file: &File, cache: Option<&Cache>) -> Self {
        let is_binary = || tree.open(file).and_then(|file| file.head(8)).is_ok_and(|head| head.contains(&0));
        if path::extension(&file.path) == "json" {
            return Self::Json;
        }
        if js::is_declaration(&file.path) || !is_code(&file.path) && is_binary() {
            return Self::Other;
        }
        match contained(|| summarise(tree, file, cache)) {
            Ok(summary) => Self::Code(summary.into()),
            Err(_) if is_code(&file.path) || path::extension(&file.path).is_empty() => Self::Unreadable,
            Err(_) => Self::Other,
        }
    }

    pub fn summary(&self) -> Option<Arc<ModuleSummary>> {
        if let Self::Code(summary) = self { Some(summary.clone()) } else { None }
    }
}

/// Returns whether the name of a file says that it is code.
pub(crate) fn is_code(path: &str) -> bool {
    Dialect::of(path).is_some() || js::is_component(path)
}

fn summarise(tree: &Tree, file: &File, cache: Option<&Cache>) -> Result<ModuleSummary, Problem> {
    let bytes = tree.read(file, limits::CODE_BYTES, Code::FileTooLarge)?;
    let text = text::decode(&bytes);
    let scripts = if js::is_component(&file.path) { js::scripts_of(&file.path, &text) } else { None };
    let (code, dialect) = match &scripts {
        Some(scripts) => (scripts.code.as_str(), scripts.dialect),
        None => {
            let by_shebang = || Dialect::of_shebang(&bytes[..bytes.len().min(256)]);
            (&*text, Dialect::of(&file.path).or_else(by_shebang).unwrap_or(Dialect::JavaScript))
        }
    };
    let summarise = || summary::summarise(code, dialect);
    let Some(cache) = cache else { return summarise() };
    let key = serde_json::to_vec(&(Digest::of(code.as_bytes()), dialect)).expect("the key is plain data");
    cache.get_or_put(Digest::of(&key), Kind::Summary, summarise)
}
