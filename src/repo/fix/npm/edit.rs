//! Edits `package.json`, `pnpm-workspace.yaml` and lockfiles in the style that they have: the same indentation, line ends and encoding.

use std::io;
use std::sync::LazyLock;

use node_semver::Version;
use regex::{Match, Regex};
use serde::Serialize;
use serde_json::ser::PrettyFormatter;
use serde_json::{Serializer, Value};

use crate::formats::document::{Content, Spanned};
use crate::formats::manifest::range;
use crate::record::Code;
use crate::support::text;

/// A change to one string of a `package.json` or of pnpm's settings.
pub(super) struct Edit {
    pub file: String,
    /// The path of keys that leads to the string.
    pub keys: Vec<String>,
    /// The name under which the package is asked for, and the version that it is to get.
    pub name: String,
    pub version: Version,
    /// The value that locks exactly that version.
    pub pinned: String,
    /// The final value, in the style of the old one. Without one, the edit is undone once the version is locked.
    pub styled: Option<String>,
}

/// Returns a range that asks for the version `to` in the style of the range `old`. For example, `~1.0` becomes `~2.3`.
pub(super) fn restyled(old: &str, to: &Version) -> String {
    static SIMPLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^((?:[~^=]|>=)? *v?)[0-9]+(?:\.([0-9]+|[xX*])(?:\.([0-9]+|[xX*])(?:[-+][0-9A-Za-z.+-]+)?)?)?$")
            .expect("the pattern is valid")
    });
    if let Some(parts) = SIMPLE.captures(old.trim()) {
        let (operator, minor, patch) = (&parts[1], parts.get(2), parts.get(3));
        let is_caret = operator.contains('^');
        let is_number = |part: Option<Match>| part.is_some_and(|part| !matches!(part.as_str(), "x" | "X" | "*"));
        let wildcard = |part: Option<Match>| part.map(|part| format!(".{}", part.as_str())).unwrap_or_default();
        if is_number(patch) || operator.contains('>') || is_caret && is_number(minor) || to.is_prerelease() {
            return format!("{operator}{to}");
        } else if is_number(minor) {
            return format!("{operator}{}.{}{}", to.major, to.minor, wildcard(patch));
        } else if to.major > 0 || !is_caret {
            return format!("{operator}{}{}{}", to.major, wildcard(minor), wildcard(patch));
        }
    }
    // A tag stays as it is, and so does any other range that has room for the version.
    if range::parse(old).is_none_or(|range| range.satisfies(to)) { old.to_owned() } else { format!("^{to}") }
}

/// Returns the white space that ends at `offset`.
fn space_before(text: &str, offset: usize) -> &str {
    &text[text[..offset].trim_end().len()..offset]
}

/// Sets the string at a path of keys in a JSON file, and keeps every other byte.
/// A key that is missing is added at the end of its object, laid out like the first key of the file.
pub(super) fn set(bytes: &[u8], keys: &[&str], value: &str) -> io::Result<Vec<u8>> {
    let text = text::decode(bytes);
    let root = Spanned::json(&text, Code::ManifestInvalid).map_err(|problem| io::Error::other(problem.message))?;
    // `deepest` is the value that the first `depth` keys lead to.
    let (mut deepest, mut depth) = (&root, 0);
    while let Some(inner) = keys.get(depth).and_then(|key| deepest.get(key)) {
        (deepest, depth) = (inner, depth + 1);
    }
    // An override that has overrides of its own holds its version under ".".
    if depth == keys.len() && matches!(deepest.content, Content::Map(_)) {
        return set(bytes, &[keys, &["."]].concat(), value);
    }

    let (space, colon) = match root.entries().first() {
        Some(first) => (space_before(&text, first.key_span.start), &text[first.key_span.end..first.value.span.start]),
        None => ("", ": "),
    };
    let (line_end, indent_unit) = match space.rsplit_once('\n') {
        Some((_, unit)) => (if space.contains('\r') { "\r\n" } else { "\n" }, unit),
        None => (space, ""),
    };
    let indent = |depth: usize| format!("{line_end}{}", indent_unit.repeat(depth));
    let quoted = |text: &str| Value::from(text).to_string();
    // This returns the value, wrapped in one object for each of `keys[from..]`.
    let nested = |from: usize| {
        (from..keys.len()).rev().fold(quoted(value), |inner, level| {
            format!("{{{}{}{colon}{inner}{}}}", indent(level + 1), quoted(keys[level]), indent(level))
        })
    };
    let Some(last) = deepest.entries().last() else {
        return Ok(text::splice(bytes, deepest.span.clone(), &nested(depth)));
    };
    let space = match space_before(&text, last.key_span.start) {
        "" if colon.ends_with(' ') => " ",
        space => space,
    };
    let entry = format!(",{space}{}{colon}{}", quoted(keys[depth]), nested(depth + 1));
    Ok(text::splice(bytes, last.value.span.end..last.value.span.end, &entry))
}

/// Sets the string at a path of keys in a YAML file, and keeps every other byte. Only the last two keys may be missing.
pub(super) fn set_in_yaml(bytes: &[u8], keys: &[&str], value: &str) -> io::Result<Vec<u8>> {
    let text = text::decode(bytes);
    let root = Spanned::yaml(&text, Code::ManifestInvalid)
        .map_err(|problem| io::Error::other(problem.message))?
        .into_iter()
        .next();
    let find = |keys: &[&str]| keys.iter().try_fold(root.as_ref()?, |table, key| table.get(key));
    let quoted = |text: &str| Value::from(text).to_string();
    if let Some(old) = find(keys) {
        let (start, written) = (old.span.start, &text[old.span.clone()]);
        // The span of a quoted value may go on past its closing quote.
        if let Some(quote @ ('\'' | '"')) = written.chars().next()
            && let Some(length) = written[1..].find(quote)
        {
            return Ok(text::splice(bytes, start + 1..start + 1 + length, value));
        }
        let is_plain = value.starts_with(['^', '~']) || value.matches('.').count() > 1 && !value.starts_with('>');
        return Ok(text::splice(bytes, old.span.clone(), &if is_plain { value.to_owned() } else { quoted(value) }));
    }
    let [tables @ .., key] = keys else { return Ok(bytes.to_vec()) };
    let (entry, line_end) =
        (format!("{}: {}", quoted(key), quoted(value)), if text.contains("\r\n") { "\r\n" } else { "\n" });
    let (at, inserted) = match find(tables).map(Spanned::entries) {
        None => (text.trim_end().len(), format!("{line_end}{}:{line_end}  {entry}", tables.concat())),
        Some([first, ..]) if space_before(&text, first.key_span.start).contains('\n') => {
            let indent = space_before(&text, first.key_span.start).rsplit('\n').next().unwrap_or_default();
            (first.key_span.start, format!("{entry}{line_end}{indent}"))
        }
        Some([first, ..]) => (first.key_span.start, format!("{entry}, ")),
        Some([]) => {
            return Err(io::Error::other(format!("cannot add to the empty {}; remove that key", tables.concat())));
        }
    };
    Ok(text::splice(bytes, at..at, &inserted))
}

/// Returns a text as a file with the line ends and encoding of the file `old`.
pub(super) fn with_line_ends_of(old: &[u8], new: &str) -> Vec<u8> {
    let text = text::decode(old);
    text::splice(old, 0..text.len(), &new.replace('\n', if text.contains("\r\n") { "\r\n" } else { "\n" }))
}

/// Returns `document` as a file with the indentation, line ends and encoding of the file `old`.
pub(super) fn in_style_of(old: &[u8], document: &Value) -> Vec<u8> {
    let text = text::decode(old);
    let mut written = Vec::new();
    let result = match text.trim().lines().nth(1) {
        Some(line) => {
            let indent_unit = &line.as_bytes()[..line.len() - line.trim_start().len()];
            document.serialize(&mut Serializer::with_formatter(&mut written, PrettyFormatter::with_indent(indent_unit)))
        }
        None => serde_json::to_writer(&mut written, document),
    };
    result.expect("a document is plain data");
    let written = String::from_utf8_lossy(&written).replace('\n', if text.contains("\r\n") { "\r\n" } else { "\n" });
    text::splice(old, 0..text.trim_end().len(), &written)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_keeps_its_style() {
        let rows = [
            ("^1.0.0", "^2.3.4"),
            ("~1.0.0", "~2.3.4"),
            ("1.0.0-rc.1", "2.3.4"),
            (">= 1", ">= 2.3.4"),
            ("=v1.0.0", "=v2.3.4"),
            ("1.x", "2.x"),
            ("1.0.*", "2.3.*"),
            ("~1.0", "~2.3"),
            ("^1", "^2"),
            ("*", "*"),
            ("latest", "latest"),
            ("^1 || ^2", "^1 || ^2"),
            (">=1 <2", "^2.3.4"),
        ];
        for (old, new) in rows {
            assert_eq!(restyled(old, &Version::from((2, 3, 4))), new);
        }
    }

    #[test]
    fn a_new_key_is_written_as_its_neighbours_are() {
        for (old, new) in [
            ("{\r\n\t\"a\": 1\r\n}", "{\r\n\t\"a\": 1,\r\n\t\"o\": {\r\n\t\t\"p\": \"2\"\r\n\t}\r\n}"),
            ("{\"a\":1}\n", "{\"a\":1,\"o\":{\"p\":\"2\"}}\n"),
            ("\u{feff}{\n  \"o\": {}\n}", "\u{feff}{\n  \"o\": {\n    \"p\": \"2\"\n  }\n}"),
            ("{\n  \"o\": { \"p\": { \"q\": \"1\" } }\n}", "{\n  \"o\": { \"p\": { \"q\": \"1\", \".\": \"2\" } }\n}"),
            ("{ \"o\": {\"p\": \"1\"}, \"é\": 0 }", "{ \"o\": {\"p\": \"2\"}, \"é\": 0 }"),
        ] {
            assert_eq!(String::from_utf8(set(old.as_bytes(), &["o", "p"], "2").unwrap()).unwrap(), new);
        }
    }
}
