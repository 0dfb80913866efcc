//! Operations on POSIX paths that are rooted at the scanned input. They work on strings and never touch the disk.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::ops::Deref;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A path with a leading `/` and no empty, `.` or `..` segment.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("pattern" = "^/"))]
pub struct Rooted(String);

impl Rooted {
    /// Normalises `path`. A `..` stops at the root.
    pub fn new(path: &str) -> Self {
        Self(if is_rooted(path) { path.to_owned() } else { join("/", path) })
    }

    /// Returns `outer!/inner`, the path of something that lies inside the file `outer`.
    pub fn inside(outer: &str, inner: &str) -> Self {
        Self::new(&format!("{outer}!{}", join("/", inner)))
    }
}

impl TryFrom<String> for Rooted {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        if is_rooted(&path) { Ok(Self(path)) } else { Err(format!("the path {path:?} is not rooted")) }
    }
}

impl Deref for Rooted {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Rooted {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// Returns whether `path` has a leading `/` and no empty, `.` or `..` segment.
pub fn is_rooted(path: &str) -> bool {
    let plain = |segment: &[u8]| !matches!(segment, b"" | b"." | b"..");
    path == "/" || path.strip_prefix('/').is_some_and(|rest| rest.as_bytes().split(|&byte| byte == b'/').all(plain))
}

/// Returns whether a specifier starts with `./` or `../`, or is `.` or `..`.
pub fn is_relative(specifier: &str) -> bool {
    matches!(specifier, "." | "..") || specifier.starts_with("./") || specifier.starts_with("../")
}

/// Returns the normalised path of `relative` as seen from `folder`. A `..` stops at the root.
pub fn join(folder: &str, relative: &str) -> String {
    normalise(folder, relative).0
}

/// Works like [`join`], but returns `None` if the path climbs out of the root.
pub fn join_within(folder: &str, relative: &str) -> Option<String> {
    let (path, left_root) = normalise(folder, relative);
    (!left_root).then_some(path)
}

/// Returns the joined path, and whether a `..` tried to leave the root.
fn normalise(folder: &str, relative: &str) -> (String, bool) {
    let mut path = String::with_capacity(folder.len() + relative.len() + 8);
    if !relative.starts_with('/') {
        path.push_str(folder.trim_end_matches('/'));
    }
    let mut left_root = false;
    for segment in relative.split('/') {
        match segment {
            "" | "." => {}
            ".." => match path.rfind('/') {
                Some(slash) => path.truncate(slash),
                None => left_root = true,
            },
            _ => path.extend(["/", segment]),
        }
    }
    if path.is_empty() {
        path.push('/');
    }
    (path, left_root)
}

/// Returns the path of `name` directly under `folder`, without normalising it.
pub fn child(folder: &str, name: &str) -> String {
    [if folder == "/" { "" } else { folder }, "/", name].concat()
}

/// Returns the folder that holds `path`. The root is its own parent.
pub fn parent(path: &str) -> &str {
    match path.bytes().rposition(|byte| byte == b'/') {
        Some(0) | None => "/",
        Some(slash) => &path[..slash],
    }
}

/// Yields `path` itself, then each folder above it, up to the root.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| (*path != "/").then(|| parent(path)))
}

/// Returns the last segment of `path`.
pub fn name(path: &str) -> &str {
    path.bytes().rposition(|byte| byte == b'/').map_or(path, |slash| &path[slash + 1..])
}

/// Returns a rooted path without its leading `/`. The root becomes `.`.
pub fn relative(path: &str) -> &str {
    if path == "/" { "." } else { path.strip_prefix('/').unwrap_or(path) }
}

/// Returns what follows the last dot of the file's name, or an empty string if it has no dot.
pub fn extension(path: &str) -> &str {
    name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// Returns `path` relative to `folder`, or `None` if it is neither that folder nor inside it.
pub fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    match path.strip_prefix(folder.trim_end_matches('/'))? {
        "" => Some(""),
        rest => rest.strip_prefix('/'),
    }
}

/// Returns whether a path is a `node_modules` folder or lies in one.
pub fn is_installed(path: &str) -> bool {
    path.split('/').any(|name| name == "node_modules")
}

/// Returns whether a folder in a relative path, or a dotted part of its name, marks it as a test, example or benchmark.
pub fn is_named_as_test(relative: &str) -> bool {
    const NAMES: [&str; 7] = ["test", "spec", "example", "benchmark", "bench", "fixture", "__tests__"];
    relative.split(['/', '.']).any(|part| NAMES.contains(&part.trim_end_matches('s')))
}

/// Converts a path on disk that is relative to the input into a rooted one.
pub fn from_relative(inner: &std::path::Path) -> String {
    let segments: Vec<_> = inner.iter().map(|segment| escape(segment.as_encoded_bytes())).collect();
    join("/", &segments.join("/"))
}

/// Returns a file name as text, with `\xNN` for each byte that is not UTF-8.
pub fn escape(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = std::str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02x}");
        }
    }
    text.into()
}

/// Decodes the `%NN` escapes of a URL's path.
pub fn from_url(url: &str) -> String {
    escape(&Cow::from(percent_encoding::percent_decode_str(url))).into_owned()
}

/// Returns the scheme of a URL, or `None` if it has none. A single letter is a Windows drive, not a scheme.
pub fn scheme(url: &str) -> Option<&str> {
    let end = url.bytes().position(|byte| !(byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.')))?;
    (end > 1 && url.as_bytes()[end] == b':' && url.as_bytes()[0].is_ascii_alphabetic()).then(|| &url[..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joining_stops_at_the_root_or_says_that_it_left() {
        assert_eq!(join("/a/b", "../c/./d//e"), "/a/c/d/e");
        assert_eq!(join("/a", "../../../etc"), "/etc");
        assert_eq!(join("/a", "/b"), "/b");
        assert_eq!(join_within("/a", ".."), Some("/".into()));
        assert_eq!(join_within("/a", "../../a"), None);
    }

    #[test]
    fn a_folder_is_no_prefix_of_its_sibling() {
        assert_eq!(below("/a", "/a/b"), Some("b"));
        assert_eq!(below("/", "/a"), Some("a"));
        assert_eq!(below("/a", "/ab"), None);
    }

    #[test]
    fn an_inner_path_cannot_climb_out_of_its_file() {
        assert_eq!(&*Rooted::inside("/d/a.js", "../../x"), "/d/a.js!/x");
    }

    #[test]
    fn bytes_that_are_not_utf8_are_escaped() {
        assert_eq!(escape(b"\xff\xc3\xa9.js"), "\\xffé.js");
    }
}
