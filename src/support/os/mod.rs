//! The calls that differ between operating systems. `unix` and `windows` offer the same items, and no other module names a system.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::io;
use std::path::{Component, Path, PathBuf};

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// Returns the place of a POSIX path under `folder`. It fails if this system would not take a segment for one plain name,
/// as Windows would not `..\a` or `C:a`. A name from an archive could otherwise lead out of the folder.
pub fn place_under(folder: &Path, path: &str) -> io::Result<PathBuf> {
    let mut place = folder.to_owned();
    for segment in path.split('/').filter(|segment| !segment.is_empty()) {
        let is_plain = Path::new(segment).components().eq([Component::Normal(segment.as_ref())]);
        if !is_plain || segment.contains(RESERVED_IN_NAMES) {
            return Err(io::Error::other(format!("{path} is no valid file name on this system")));
        }
        place.push(segment);
    }
    Ok(place)
}

/// Returns a relative path that the user has typed, or that the system has given, with `/` between its segments.
pub fn with_slashes(path: &str) -> String {
    path.replace(std::path::MAIN_SEPARATOR, "/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_leads_out_of_a_folder() {
        let folder = Path::new("top");
        assert_eq!(place_under(folder, "/a/b.js").unwrap(), folder.join("a").join("b.js"));
        assert!(place_under(folder, "/a/../b").is_err());
        for name in ["/..\\a", "/C:a", "/a.js:stream"] {
            assert_eq!(place_under(folder, name).is_err(), cfg!(windows), "{name}");
        }
    }
}
