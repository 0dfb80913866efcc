//! An index of fingerprints, and a scan that uses it. The checksum is mended first, so that the fuzzer gets past it.
#![no_main]

use std::sync::Arc;

use node_scan::{Index, IndexBuilder, MemoryTree, Options, Scanner};

const HEADER_BYTES: usize = 24;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut bytes = data.to_vec();
    if let Some(checksum) = data.get(HEADER_BYTES..).map(crc32fast::hash) {
        bytes[HEADER_BYTES - 4..HEADER_BYTES].copy_from_slice(&checksum.to_le_bytes());
    }
    let Ok(index) = Index::read(bytes) else { return };
    let mut builder = IndexBuilder::default();
    builder.add_index(&index);
    let _ = builder.build();

    let mut options = Options::default();
    options.threads = 1;
    options.indexes.push(Arc::new(index));
    let tree = MemoryTree::default().file("a.js", include_str!("../../samples/notes/vendor/search.min.js")).build();
    Scanner::new(options).expect("one thread starts").scan(&tree);
});
