//! The least that any scanner built from these crates would have to do.

use std::collections::HashSet;
use std::hint::black_box;
use std::io;
use std::path::Path;
use std::sync::Mutex;

use node_scan::Allocator;
use node_scan::js::Dialect;
use rayon::prelude::*;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use swc_common::BytePos;
use swc_ecma_parser::{Parser, StringInput};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Floor {
    /// Read and hash every file of a kind that a scan reads whole.
    Read,
    /// Read code and maps, and parse each distinct piece of code once.
    Parse,
    /// Parse each line of a saved scan as JSON, and drop it.
    Json,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Map {
    sources: Vec<String>,
    sources_content: Vec<Option<String>>,
}

pub fn run(floor: Floor, folder: &Path, threads: usize) -> io::Result<()> {
    if floor == Floor::Json {
        let parse = |line| serde_json::from_str::<serde_json::Value>(line).map(|value| drop(black_box(value)));
        return Ok(std::fs::read_to_string(folder)?.lines().try_for_each(parse)?);
    }
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(256 << 20).build().map_err(io::Error::other)?;
    let (files, seen) = (crate::trees::files(folder)?, Mutex::new(HashSet::new()));
    let parse = |name: &str, text: &str| {
        if let Some(dialect) = Dialect::of(name)
            && let digest = Sha256::digest(text)
            && seen.lock().expect("no holder panics").insert(digest)
        {
            let input = StringInput::new(text, BytePos(1), BytePos(1 + text.len() as u32));
            Allocator::build_and_drop(|| black_box(Parser::new(dialect.syntax(), input, None).parse_program()));
        }
    };
    let each = |file: &std::path::PathBuf| {
        let name = file.to_string_lossy();
        let (is_code, is_map) = (Dialect::of(&name).is_some(), name.ends_with("js.map"));
        let is_other =
            ["package.json", "package-lock.json", ".node", ".wasm"].iter().any(|ending| name.ends_with(ending))
                || name.contains(".so");
        match floor {
            Floor::Read if is_code || is_map || is_other => drop(black_box(Sha256::digest(std::fs::read(file)?))),
            Floor::Parse if is_code => parse(&name, &encoding_rs::UTF_8.decode(&std::fs::read(file)?).0),
            Floor::Parse if is_map => {
                let map: Map = serde_json::from_slice(&std::fs::read(file)?).unwrap_or_default();
                map.sources
                    .iter()
                    .zip(&map.sources_content)
                    .for_each(|(name, text)| parse(name, text.as_deref().unwrap_or_default()));
            }
            _ => {}
        }
        Ok(())
    };
    pool.install(|| files.par_iter().with_max_len(16).try_for_each(each))
}
