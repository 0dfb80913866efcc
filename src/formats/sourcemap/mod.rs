//! Reads the sources of a source map, and works out the paths that they stand for.
//!
//! The `sourcemap` crate decodes every `mappings` field and refuses a map with a bad one. A scan does not need the
//! mappings, so this module reads the other fields itself. A test compares the result with the crate's.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::{Deserializer, Visitor};

use crate::formats::manifest::naming;
use crate::limits;
use crate::record::{Code, Problem};
use crate::support::{path, text};

/// One original file of a map.
pub struct Source<'a> {
    /// The name as it is written, with `sourceRoot` before it.
    pub name: Option<String>,
    pub content: Option<Cow<'a, [u8]>>,
}

/// The sources of a map, including those of all sections of an index map.
pub struct Sources<'a> {
    pub sources: Vec<Source<'a>>,
    /// Whether a section of an index map lies in another file, which is not read.
    pub incomplete: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Map<'a> {
    #[serde(borrow)]
    source_root: Option<RawString<'a>>,
    #[serde(borrow)]
    sources: Option<Vec<Option<RawString<'a>>>>,
    #[serde(borrow)]
    sources_content: Option<Vec<Option<RawString<'a>>>>,
    #[serde(borrow)]
    sections: Option<Vec<Section<'a>>>,
}

#[derive(Deserialize)]
struct Section<'a> {
    #[serde(borrow)]
    map: Option<Map<'a>>,
}

/// A JSON string as bytes. As text, serde_json would refuse half a surrogate pair, which real sources hold.
struct RawString<'a>(Cow<'a, [u8]>);

impl<'de: 'a, 'a> Deserialize<'de> for RawString<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Bytes;
        impl<'de> Visitor<'de> for Bytes {
            type Value = RawString<'de>;

            fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                out.write_str("a string")
            }

            fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<RawString<'de>, E> {
                Ok(RawString(bytes.into()))
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<RawString<'de>, E> {
                Ok(RawString(bytes.to_vec().into()))
            }
        }
        deserializer.deserialize_bytes(Bytes)
    }
}

/// Returns the sources of a map, or a problem if it is invalid or has too many.
pub fn read(text: &str) -> Result<Sources<'_>, Problem> {
    let invalid = |cause: String| Problem::new(Code::MapInvalid, format!("the source map {cause}"));
    let json = text.trim_start();
    // A server may put `)]}'` before the map, so that it cannot be run as a script.
    let json = json.strip_prefix(")]}").map_or(json, |rest| &rest[rest.find('{').unwrap_or(0)..]);
    if !json.starts_with('{') {
        return Err(invalid("is not a JSON object".into()));
    }
    let map = serde_json::from_str(json)
        .map_err(|error| invalid(format!("is not valid at line {}, column {}", error.line(), error.column())))?;
    let mut all = Sources { sources: Vec::new(), incomplete: false };
    let mut pending = vec![map];
    while let Some(Map { source_root, sources, sources_content, sections }) = pending.pop() {
        if sources.is_none() && sections.is_none() {
            return Err(invalid("has neither sources nor sections".into()));
        }
        let (names, contents) = (sources.unwrap_or_default(), sources_content.unwrap_or_default());
        let count = names.len().max(contents.len());
        if all.sources.len() + count > limits::MAP_SOURCES {
            let message = format!("the source map has over {} sources", limits::MAP_SOURCES);
            return Err(Problem::new(Code::MapTooLarge, message));
        }
        let root = source_root.as_ref().map_or("".into(), |root| text::decode(&root.0));
        // The root is repeated in every name, so a long one would multiply the map's size.
        if root.len() > 4096 {
            return Err(invalid("has a sourceRoot that is no path".into()));
        }
        let (mut names, mut contents) = (names.into_iter(), contents.into_iter());
        let non_empty = |raw: Option<_>| raw.map(|RawString(bytes)| bytes).filter(|bytes| !bytes.is_empty());
        for _ in 0..count {
            let name = non_empty(names.next().flatten()).map(|name| under_root(&root, &text::decode(&name)));
            all.sources.push(Source { name, content: non_empty(contents.next().flatten()) });
        }
        for section in sections.into_iter().flatten().rev() {
            all.incomplete |= section.map.is_none();
            pending.extend(section.map);
        }
    }
    Ok(all)
}

/// Puts a map's `sourceRoot` before a source's name, unless the name is absolute. Backslashes become `/`.
fn under_root(root: &str, name: &str) -> String {
    let name = name.replace('\\', "/");
    let absolute =
        name.contains("://") || without_drive(&name) != name || name.starts_with('/') && !root.contains("://");
    if root.is_empty() || absolute {
        return name;
    }
    format!("{}/{name}", root.strip_suffix(['/', '\\']).unwrap_or(root).replace('\\', "/"))
}

/// Returns a path without its Windows drive, if it has one.
fn without_drive(path: &str) -> &str {
    match path.trim_start_matches('/').as_bytes() {
        [letter, b':', b'/', ..] if letter.is_ascii_alphabetic() => &path.trim_start_matches('/')[2..],
        _ => path,
    }
}

/// Returns a source's name without its query.
pub fn file_of(name: &str) -> &str {
    name.split('?').next().unwrap_or(name)
}

/// Returns the rooted path of a source.
///
/// A plain name is resolved against `map_folder`. A bundler's URL, such as `webpack://app/./a.js`, is resolved against
/// `package_folder`, the folder of the package that owns the bundle.
pub fn original_path(name: &str, map_folder: &str, package_folder: &str) -> String {
    let name = file_of(name);
    let (Some(_), Some((scheme, rest))) = (path::scheme(name), name.split_once("://")) else {
        return path::join(map_folder, without_drive(name));
    };
    // The namespace is a package's name, which may have a scope; in a URL it is the host.
    let rest = if rest.starts_with('@') {
        naming::split_specifier(rest).1
    } else {
        rest.find('/').map_or("", |slash| &rest[slash..])
    };
    match without_drive(rest) {
        absolute if scheme == "file" => path::join("/", &path::from_url(absolute)),
        absolute if absolute != rest || rest.starts_with("//") => path::join("/", absolute),
        relative => {
            let relative = relative.trim_start_matches('/');
            path::join(package_folder, relative.strip_prefix("[project]/").unwrap_or(relative))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_become_rooted_paths() {
        for (root, name, expected) in [
            ("", "../src/a.js", "/p/src/a.js"),
            ("../lib", "a.js", "/p/lib/a.js"),
            ("", r"C:\build\a.js", "/build/a.js"),
            ("", "file:///C:/build/a%20b.js", "/build/a b.js"),
            ("", "webpack://app/./src/a.js?5a1f", "/p/src/a.js"),
            ("", "webpack://@scope/app/./src/a.js", "/p/src/a.js"),
            ("webpack:///", "../../../a.js", "/a.js"),
            ("", "turbopack:///[project]/src/a.js", "/p/src/a.js"),
            ("", "https://me:pw@example.com/src/a.js", "/p/src/a.js"),
        ] {
            assert_eq!(original_path(&under_root(root, name), "/p/dist", "/p"), expected, "{name}");
        }
    }

    #[test]
    fn it_reads_what_the_sourcemap_crate_writes() {
        let mut builder = sourcemap::SourceMapBuilder::new(None);
        builder.set_source_root(Some("root"));
        for (name, content) in [("a.js", Some("'é\n\"'")), ("b.js", None)] {
            let token = builder.add(0, 0, 0, 0, Some(name), None, false);
            builder.set_source_contents(token.src_id, content);
        }
        let (theirs, mut json) = (builder.into_sourcemap(), Vec::new());
        theirs.to_writer(&mut json).unwrap();
        let ours = read(std::str::from_utf8(&json).unwrap()).unwrap().sources;
        assert!(ours.iter().map(|source| source.name.as_deref().unwrap()).eq(theirs.sources()));
        assert!(
            ours.iter()
                .map(|source| source.content.as_deref())
                .eq(theirs.source_contents().map(|content| content.map(str::as_bytes)))
        );
    }

    #[test]
    fn bad_mappings_and_half_a_surrogate_cost_nothing() {
        let map = read(r#"{"version":3,"mappings":"!!","sources":["a.js"],"sourcesContent":["'\ud800'"]}"#).unwrap();
        assert!(map.sources[0].content.is_some());
    }
}
