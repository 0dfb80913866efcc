//! Decides what each file is, and hands it to the reader of that format.
//!
//! The file's extension, magic number and shebang decide. Each file is read by one worker, and a failure or a panic
//! costs only that file.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::facts::{CodeFile, Facts};
use super::maps::{self, MapReader};
use super::memo::{Memo, contained};
use super::options::{Options, Progress};
use super::schedule;
use crate::formats::{executable, native, wasm};
use crate::input::{Bytes, File, Opened, Tree};
use crate::js::{self, CodeFacts, Dialect, ImportedApi, Mention, Scripts};
use crate::limits;
use crate::record::{Code, Problem};
use crate::support::digest::Digest;
use crate::support::{path, text};

/// The bytes read to tell a file's kind. They are enough for any magic number and for a shebang line.
const HEAD_BYTES: u64 = 256;

/// Reads the files of one tree.
pub(super) struct Extractor<'a> {
    pub tree: &'a Tree,
    pub options: &'a Options,
    pub memo: Memo<'a>,
    progress: &'a Progress,
}

impl<'a> Extractor<'a> {
    pub fn new(tree: &'a Tree, options: &'a Options, progress: &'a Progress) -> Self {
        Self { tree, options, memo: Memo::new(options.cache.as_deref()), progress }
    }

    /// Returns the facts of every file, in the order of [`Tree::files`]. Only the `selected` files are read.
    pub fn extract_tree(&self, selected: &[usize]) -> Vec<Facts> {
        let mut facts: Vec<_> = self.tree.files().iter().map(|_| Facts::None).collect();
        for (index, found) in self.extract(selected, false) {
            facts[index] = found;
        }
        maps::limit_sharing(&mut facts);
        facts
    }

    /// Reads the files at `indices` on all threads, and returns their facts in no fixed order. With `as_code`, a file
    /// counts as JavaScript even if its name does not say so.
    pub fn extract(&self, indices: &[usize], as_code: bool) -> Vec<(usize, Facts)> {
        let files = self.tree.files();
        // A file's weight estimates its cost. Binaries, and files of which only the head is read, cost little.
        let weight = |index: usize| match &files[index] {
            file if as_code || Dialect::of(&file.path).is_some() => {
                let map = files.get(index + 1).filter(|next| next.path.strip_prefix(&*file.path) == Some(".map"));
                file.size.min(limits::CODE_BYTES) + map.map_or(0, |map| map.size.min(limits::MAP_BYTES) / 4)
            }
            file => file.size.min(limits::BINARY_BYTES) / 64,
        };
        let is_wanted = |&&index: &&usize| as_code || !files[index].is_known_as_data();
        let jobs: Vec<_> = indices.iter().filter(is_wanted).map(|&index| (weight(index), index)).collect();
        self.progress.total.fetch_add(jobs.iter().map(|(weight, _)| weight).sum(), Relaxed);
        schedule::run(jobs, |index| {
            let facts = contained(|| self.file(&files[index], as_code)).unwrap_or_else(Facts::Failed);
            self.progress.done.fetch_add(weight(index), Relaxed);
            (index, facts)
        })
    }

    /// Tells the kind of one file and reads it.
    fn file(&self, file: &File, as_code: bool) -> Result<Facts, Problem> {
        let opened = self.tree.open(file)?;
        let dialect = match Dialect::of(&file.path) {
            None if as_code && js::is_declaration(&file.path) => Some(Dialect::TypeScript),
            None if as_code || js::has_script_blocks(&file.path) => Some(Dialect::JavaScript),
            by_name => by_name,
        };
        let head = if dialect.is_some() && file.size <= limits::CODE_BYTES {
            opened.whole()?
        } else {
            opened.head(HEAD_BYTES)?
        };
        let start = &head[..head.len().min(HEAD_BYTES as usize)];
        let extension = path::extension(&file.path);

        if start.starts_with(wasm::MAGIC) || extension == "wasm" && native::sniff(start).is_none() {
            return binary(file, &opened, wasm::extract).map(|facts| Facts::Wasm(facts.into()));
        }
        if native::sniff(start).is_some() || extension == "node" {
            match binary(file, &opened, native::extract) {
                // The two letters `MZ` prove little: the file may still be code, or anything else.
                Err(_) if start.starts_with(b"MZ") && !matches!(extension, "node" | "dll" | "exe") => {}
                facts => return facts.map(|facts| Facts::Native(facts.into())),
            }
        }
        if executable::is_bytecode(&file.path, start) {
            return Err(executable::only_bytecode());
        }
        if dialect.is_none() && js::is_declaration(&file.path) {
            return Ok(Facts::None);
        }
        let shebang = Dialect::of_shebang(start);
        let Some(announced) = dialect.or(shebang) else { return Ok(Facts::None) };
        if file.size > limits::CODE_BYTES {
            return Err(Problem::too_large(Code::FileTooLarge, file.size, limits::CODE_BYTES));
        }
        let bytes = if dialect.is_some() { head } else { opened.whole()? };
        log::debug!("analysing {}", file.path);
        let sha256 = Digest::of(&bytes);
        let is_component = js::has_script_blocks(&file.path) && !as_code;
        let scripts = if is_component { js::scripts_of(&file.path, &text::decode(&bytes)) } else { None };
        if is_component && scripts.is_none() && js::is_page(&file.path) {
            return Ok(Facts::None);
        }
        let (code, digest, dialect) = match &scripts {
            Some(Scripts { code, dialect, .. }) => (code.as_bytes(), Digest::of(code.as_bytes()), *dialect),
            None if is_component => (&[][..], Digest::of(&[]), announced),
            None => (&bytes[..], sha256, announced),
        };
        let facts = self.memo.code(digest, dialect, code);
        let reader = MapReader { tree: self.tree, memo: &self.memo };
        let map = if self.options.phase22 { reader.map_of(&file.path, &facts, code) } else { None };
        let license_mentions = self.license_mentions(&file.path);
        Ok(Facts::Code(Box::new(CodeFile {
            sha256,
            dialect,
            is_component,
            left_out: scripts.and_then(|scripts| scripts.left_out),
            facts,
            shebang: shebang.is_some(),
            map,
            license_mentions,
        })))
    }

    /// Analyses a code file again, now that its imports are known to lead to these APIs. Returns `None` if the file has changed
    /// or can no longer be read, in which case its first facts stand.
    pub fn analyse_again(&self, file: &File, code: &CodeFile, imported: &[ImportedApi]) -> Option<Arc<CodeFacts>> {
        let bytes = self.read_again(file, code)?;
        if code.is_component {
            let Scripts { code: scripts, dialect, .. } = js::scripts_of(&file.path, &text::decode(&bytes))?;
            return Some(self.memo.code_with(Digest::of(scripts.as_bytes()), dialect, scripts.as_bytes(), imported));
        }
        Some(self.memo.code_with(code.sha256, code.dialect, &bytes, imported))
    }

    /// Returns the bytes of a code file, unless it has changed or can no longer be read.
    pub fn read_again(&self, file: &File, code: &CodeFile) -> Option<Bytes> {
        let bytes = self.tree.read(file, limits::CODE_BYTES, Code::FileTooLarge).ok()?;
        if Digest::of(&bytes) == code.sha256 { Some(bytes) } else { None }
    }

    /// Returns the packages named in the licence file that a bundler writes beside a bundle.
    fn license_mentions(&self, path: &str) -> Vec<Mention> {
        let file = [".LICENSE.txt", ".LICENSE"].iter().find_map(|ending| self.tree.file(&[path, ending].concat()));
        let bytes = file.and_then(|file| self.tree.read(file, limits::MANIFEST_BYTES, Code::FileTooLarge).ok());
        bytes.map(|bytes| js::banner_mentions(&text::decode(&bytes))).unwrap_or_default()
    }
}

/// Maps a binary file into memory and runs `extract` on it.
fn binary<T>(file: &File, opened: &Opened, extract: fn(&[u8]) -> Result<T, Problem>) -> Result<T, Problem> {
    if file.size > limits::BINARY_BYTES {
        return Err(Problem::too_large(Code::FileTooLarge, file.size, limits::BINARY_BYTES));
    }
    let bytes = opened.map()?;
    let facts = extract(&bytes);
    bytes.verify().and(facts)
}
