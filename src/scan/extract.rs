//! Tells what each file is, and has it read.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::maps::BundleMap;
use super::memo::{Memo, contained};
use super::{Options, Progress, schedule};
use crate::formats::native::{self, NativeFacts};
use crate::formats::wasm::{self, WasmFacts};
use crate::input::{File, Opened, Tree};
use crate::js::{self, CodeFacts, Dialect, Mention};
use crate::limits;
use crate::record::{Code, Problem};
use crate::support::digest::Digest;
use crate::support::{path, text};

/// Enough for any magic number and for a shebang line.
const HEAD_BYTES: u64 = 256;

pub(super) enum Facts {
    /// Not selected, or nothing that a scan reads.
    None,
    Code(Box<CodeFile>),
    Native(Box<NativeFacts>),
    Wasm(Box<WasmFacts>),
    Failed(Problem),
}

pub(super) struct CodeFile {
    pub sha256: Digest,
    pub facts: Arc<CodeFacts>,
    /// Its shebang names Node.
    pub shebang: bool,
    /// `None` if it is no bundle.
    pub map: Option<BundleMap>,
    /// What the `.LICENSE.txt` beside it names.
    pub licensed: Vec<Mention>,
}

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

    /// The facts of every file of the tree, in its order. Only the selected files are read.
    pub fn all(&self, selected: &[usize]) -> Vec<Facts> {
        let mut facts: Vec<_> = self.tree.files().iter().map(|_| Facts::None).collect();
        for (index, found) in self.some(selected, false) {
            facts[index] = found;
        }
        super::maps::limit_sharing(&mut facts);
        facts
    }

    /// `loaded`: code loads these files as JavaScript, whatever their names.
    pub fn some(&self, indices: &[usize], loaded: bool) -> Vec<(usize, Facts)> {
        let files = self.tree.files();
        // Binaries and the files that are only sniffed take little time and no memory to speak of.
        let weight = |index: usize| match &files[index] {
            file if loaded || Dialect::of(&file.path).is_some() => {
                let map = files.get(index + 1).filter(|next| next.path.strip_prefix(&*file.path) == Some(".map"));
                file.size.min(limits::CODE_BYTES) + map.map_or(0, |map| map.size.min(limits::MAP_BYTES) / 4)
            }
            file => file.size.min(limits::BINARY_BYTES) / 64,
        };
        let jobs: Vec<_> = indices.iter().map(|&index| (weight(index), index)).collect();
        self.progress.total.fetch_add(jobs.iter().map(|(weight, _)| weight).sum(), Relaxed);
        schedule::run(jobs, |index| {
            let facts = contained(|| self.file(&files[index], loaded)).unwrap_or_else(Facts::Failed);
            self.progress.done.fetch_add(weight(index), Relaxed);
            (index, facts)
        })
    }

    fn file(&self, file: &File, loaded: bool) -> Result<Facts, Problem> {
        let opened = self.tree.open(file)?;
        let dialect = Dialect::of(&file.path).or(loaded.then_some(Dialect::JavaScript));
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
                // Two letters prove little: the file may be anything, or code.
                Err(_) if start.starts_with(b"MZ") && !matches!(extension, "node" | "dll" | "exe") => {}
                facts => return facts.map(|facts| Facts::Native(facts.into())),
            }
        }
        let is_declaration = dialect.is_none() && js::is_declaration(&file.path);
        let shebang = shebang_dialect(start).filter(|_| !is_declaration);
        let Some(announced) = dialect.or(shebang) else { return Ok(Facts::None) };
        if file.size > limits::CODE_BYTES {
            return Err(Problem::too_large(Code::FileTooLarge, file.size, limits::CODE_BYTES));
        }
        let bytes = if dialect.is_some() { head } else { opened.whole()? };
        log::debug!("analysing {}", file.path);
        let sha256 = Digest::of(&bytes);
        let facts = self.memo.code(sha256, announced, &bytes);
        let map = if self.options.phase22 { self.map_of(&file.path, &facts, &bytes) } else { None };
        Ok(Facts::Code(Box::new(CodeFile {
            sha256,
            shebang: shebang.is_some(),
            licensed: self.licensed(&file.path),
            map,
            facts,
        })))
    }

    fn licensed(&self, path: &str) -> Vec<Mention> {
        let bytes = [".LICENSE.txt", ".LICENSE"].iter().find_map(|ending| self.tree.file(&[path, ending].concat()));
        let bytes = bytes.and_then(|file| self.tree.read(file, limits::MANIFEST_BYTES, Code::FileTooLarge).ok());
        bytes.map(|bytes| js::banner_mentions(&text::decode(&bytes))).unwrap_or_default()
    }
}

fn binary<T>(file: &File, opened: &Opened, extract: fn(&[u8]) -> Result<T, Problem>) -> Result<T, Problem> {
    if file.size > limits::BINARY_BYTES {
        return Err(Problem::too_large(Code::FileTooLarge, file.size, limits::BINARY_BYTES));
    }
    let bytes = opened.map()?;
    let facts = extract(&bytes);
    bytes.verify().and(facts)
}

/// The dialect of a file whose shebang names Node or a stand-in for it.
fn shebang_dialect(head: &[u8]) -> Option<Dialect> {
    if !matches!(head, [b'#' | 0xef | 0xfe | 0xff | 0, ..]) {
        return None;
    }
    let head = text::decode(head);
    head.strip_prefix("#!")?.lines().next()?.split_whitespace().find_map(|word| {
        match path::name(word).trim_end_matches(|c: char| c.is_ascii_digit()) {
            "node" | "nodejs" | "iojs" | "zx" | "electron" => Some(Dialect::JavaScript),
            "tsx" | "ts-node" | "ts-node-script" | "ts-node-esm" | "bun" | "deno" => Some(Dialect::TypeScript),
            _ => None,
        }
    })
}
