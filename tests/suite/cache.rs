//! `--cache` never changes a byte, whatever state it is in.

use std::path::{Path, PathBuf};

use crate::kit::{command, run, write};
use crate::properties::every_kind;

fn workplace() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (path, bytes) in every_kind() {
        write(&folder.path().join(format!("app{path}")), bytes);
    }
    folder
}

fn packs(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder.join("cache")).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "pack")).collect()
}

fn cached(folder: &Path) -> String {
    let (status, records, _) = run(folder, &["app", "--cache", "cache"]);
    assert_eq!(status, 0);
    records
}

#[test]
fn a_second_scan_adds_nothing_and_gives_the_same_bytes() {
    let folder = workplace();
    let plain = run(folder.path(), &["app"]).1;
    assert_eq!([cached(folder.path()), cached(folder.path())], [plain.clone(), plain]);
    assert_eq!(packs(folder.path()).len(), 1);
}

#[test]
fn content_decides_not_size_or_time() {
    let folder = workplace();
    let file = folder.path().join("app/a.js");
    for name in ["A", "B"] {
        write(&file, format!("process.env.{name}"));
        std::fs::File::open(&file).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        assert!(cached(folder.path()).contains(&format!("\"process.env.{name}\"")));
    }
}

#[test]
fn a_damaged_entry_is_computed_again() {
    let folder = workplace();
    let expected = cached(folder.path());
    let pack = packs(folder.path()).pop().unwrap();
    let whole = std::fs::read(&pack).unwrap();
    let word = whole.windows(8).position(|word| word == b"execFile").unwrap();
    let changed = [&whole[..word], b"E", &whole[word + 1..]].concat();
    for damaged in [changed, whole[..whole.len() / 2].to_vec(), vec![0xff; 500], Vec::new()] {
        for pack in packs(folder.path()) {
            std::fs::remove_file(pack).unwrap();
        }
        write(&pack, damaged);
        write(&pack.with_extension("unfinished"), &whole[..99]);
        assert_eq!([cached(folder.path()), cached(folder.path())], [expected.clone(), expected.clone()]);
        assert_eq!(packs(folder.path()).len(), 2);
    }
}

#[test]
fn scans_may_share_a_cache() {
    let folder = workplace();
    let expected = run(folder.path(), &["app"]).1;
    let start = |_| {
        command(folder.path(), &["app", "-q", "--cache", "cache"]).stdout(std::process::Stdio::piped()).spawn().unwrap()
    };
    for scan in [1, 2, 3, 4].map(start) {
        assert_eq!(String::from_utf8(scan.wait_with_output().unwrap().stdout).unwrap(), expected);
    }
}

#[test]
fn the_bound_removes_old_packs_and_nothing_else() {
    let folder = workplace();
    let (old, other) = (folder.path().join("cache/node-scan-0-old.pack"), folder.path().join("cache/mine.pack"));
    for path in [&old, &other] {
        write(path, vec![0; 1 << 20]);
        std::fs::File::open(path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    assert_eq!(run(folder.path(), &["app", "--cache", "cache", "--cache-size", "1"]).0, 0);
    assert_eq!((old.exists(), other.exists(), packs(folder.path()).len()), (false, true, 2));
}

#[test]
fn a_cache_inside_the_input_is_refused() {
    let folder = workplace();
    assert_eq!(run(folder.path(), &["app", "--cache", "app/new/cache"]).0, 2);
    assert!(!folder.path().join("app/new").exists());
}
