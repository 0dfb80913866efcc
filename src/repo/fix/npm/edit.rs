//! Changes JSON in the style that it has.

use std::io;
use std::sync::LazyLock;

use node_semver::Version;
use regex::Regex;
use serde::Serialize;
use serde_json::Value;

use crate::formats::document::{Content, Placed};
use crate::formats::manifest::range;
use crate::record::Code;
use crate::support::text;

/// The range that asks for `to` as `old` asked for its version.
pub(super) fn restyled(old: &str, to: &Version) -> String {
    static SIMPLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^((?:[~^=]|>=)? *v?)[0-9]+(?:\.([0-9]+|[xX*])(?:\.([0-9]+|[xX*])(?:[-+][0-9A-Za-z.+-]+)?)?)?$")
            .expect("the pattern is valid")
    });
    let is_open =
        |part: Option<regex::Match>| part.is_none_or(|part| !part.as_str().starts_with(|it: char| it.is_ascii_digit()));
    let rest = |part: Option<regex::Match>| part.map(|part| format!(".{}", part.as_str())).unwrap_or_default();
    match SIMPLE.captures(old.trim()) {
        Some(parts)
            if !is_open(parts.get(3))
                || parts[1].contains('>')
                || parts[1].contains('^') && !is_open(parts.get(2))
                || to.is_prerelease() =>
        {
            format!("{}{to}", &parts[1])
        }
        Some(parts) if !is_open(parts.get(2)) => {
            format!("{}{}.{}{}", &parts[1], to.major, to.minor, rest(parts.get(3)))
        }
        Some(parts) if to.major > 0 || !parts[1].contains('^') => {
            format!("{}{}{}{}", &parts[1], to.major, rest(parts.get(2)), rest(parts.get(3)))
        }
        // A tag, or a range of several parts that has room for it.
        _ if range::parse(old).is_none_or(|range| range.satisfies(to)) => old.to_owned(),
        _ => format!("^{to}"),
    }
}

/// The white space before a key.
fn space_before(text: &str, offset: usize) -> &str {
    &text[text[..offset].trim_end().len()..offset]
}

/// Sets a string in an object, or in the objects inside it, and adds the keys that are missing at their ends.
pub(super) fn set(bytes: &[u8], keys: &[&str], value: &str) -> io::Result<Vec<u8>> {
    let text = text::decode(bytes);
    let root = Placed::json(&text, Code::ManifestInvalid).map_err(|problem| io::Error::other(problem.message))?;
    let (mut object, mut depth, quoted) = (&root, 0, |text: &str| Value::from(text).to_string());
    while let Some(inner) = keys.get(depth).and_then(|key| object.get(key)) {
        (object, depth) = (inner, depth + 1);
    }
    let first = root.entries().first();
    let (space, colon) = first.map_or(("", ": "), |first| {
        (space_before(&text, first.key_span.start), &text[first.key_span.end..first.value.span.start])
    });
    let (line_end, unit) = space
        .rfind('\n')
        .map_or((space, ""), |at| (if space.contains('\r') { "\r\n" } else { "\n" }, &space[at + 1..]));
    let indent = |depth: usize| format!("{line_end}{}", unit.repeat(depth));
    let nested = |from: usize| {
        (from..keys.len()).rev().fold(quoted(value), |inner, at| {
            format!("{{{}{}{colon}{inner}{}}}", indent(at + 1), quoted(keys[at]), indent(at))
        })
    };
    Ok(match object.entries().last() {
        // An override with some of its own has its version under ".".
        _ if depth == keys.len() && matches!(object.content, Content::Map(_)) => {
            set(bytes, &[keys, &["."]].concat(), value)?
        }
        Some(last) => {
            let space = Some(space_before(&text, last.key_span.start))
                .filter(|space| !space.is_empty())
                .unwrap_or(if colon.ends_with(' ') { " " } else { "" });
            text::splice(
                bytes,
                last.value.span.end..last.value.span.end,
                &format!(",{space}{}{colon}{}", quoted(keys[depth]), nested(depth + 1)),
            )
        }
        None => text::splice(bytes, object.span.clone(), &nested(depth)),
    })
}

/// A document with the indentation, line ends and encoding of another.
pub(super) fn in_style_of(old: &[u8], document: &Value) -> Vec<u8> {
    let text = text::decode(old);
    let mut written = Vec::new();
    match text.trim().lines().nth(1).map(|line| &line[..line.len() - line.trim_start().len()]) {
        Some(unit) => document.serialize(&mut serde_json::Serializer::with_formatter(
            &mut written,
            serde_json::ser::PrettyFormatter::with_indent(unit.as_bytes()),
        )),
        None => serde_json::to_writer(&mut written, document),
    }
    .expect("a document is plain data");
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
        rows.iter().for_each(|(old, new)| assert_eq!(restyled(old, &Version::from((2, 3, 4))), *new));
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
