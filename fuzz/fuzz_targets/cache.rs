//! A pack of the cache, read from a folder and then looked up by a scan.
#![no_main]

use std::ffi::OsString;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use node_scan::{Cache, MemoryTree, Options, Scanner};

fn scan_and_save(folder: &Path) {
    let cache = Arc::new(Cache::open(folder, 1 << 20).expect("the folder is usable"));
    let mut options = Options::default();
    (options.threads, options.cache) = (1, Some(cache.clone()));
    Scanner::new(options).expect("one thread starts").scan(&MemoryTree::default().file("a.js", "eval(a)").build());
    cache.save().expect("the folder is usable");
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    static PACK_NAME: LazyLock<OsString> = LazyLock::new(|| {
        let folder = tempfile::tempdir().expect("TMPDIR is usable");
        scan_and_save(folder.path());
        let mut files = folder.path().read_dir().expect("the cache exists").flatten().map(|file| file.file_name());
        files.find(|name| name.to_string_lossy().ends_with(".pack")).expect("the scan wrote a pack")
    });
    let folder = tempfile::tempdir().expect("TMPDIR is usable");
    std::fs::write(folder.path().join(&*PACK_NAME), data).expect("TMPDIR has room");
    scan_and_save(folder.path());
});
