//! Names the analyser by its source, so that a cache entry never outlives the code that made it.

use std::io;
use std::path::Path;

use sha2::{Digest, Sha256};

fn add(path: &Path, hasher: &mut Sha256) -> io::Result<()> {
    if path.is_file() {
        hasher.update(std::fs::read(path)?);
    } else if path.is_dir() {
        let mut entries = std::fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        entries.sort();
        entries.iter().try_for_each(|entry| add(entry, hasher))?;
    }
    Ok(())
}

fn main() -> io::Result<()> {
    let mut hasher = Sha256::new();
    for path in ["src", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={path}");
        add(Path::new(path), &mut hasher)?;
    }
    let name: String = hasher.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    println!("cargo::rustc-env=ANALYSER_VERSION={name}");
    // Windows gives the main thread 1 MiB of stack, where Linux and macOS give it 8.
    if std::env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|environment| environment == "msvc") {
        println!("cargo::rustc-link-arg-bins=/STACK:{}", 8 << 20);
    }
    Ok(())
}
