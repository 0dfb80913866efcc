//! Decodes and edits text files, and makes untrusted text safe to show in a terminal, in JSON or in Markdown.

use std::borrow::Cow;
use std::ops::Range;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// Decodes a file as the encoding that its byte order mark names, or else as UTF-8.
/// The mark is dropped, and invalid bytes become U+FFFD.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

/// Returns whether [`decode`] loses nothing, so that the text can be written back as the same bytes.
pub fn decodes_cleanly(bytes: &[u8]) -> bool {
    let (_, _, had_errors) = UTF_8.decode(bytes);
    !had_errors
}

/// Replaces a span of the decoded text, and returns the file in its own encoding.
/// Every other byte stays as it was, provided that the file [`decodes_cleanly`].
pub fn splice(bytes: &[u8], span: Range<usize>, replacement: &str) -> Vec<u8> {
    let mut text = decode(bytes).into_owned();
    text.replace_range(span, replacement);
    let (encoding, mark_length) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let mut edited = bytes[..mark_length].to_vec();
    // encoding_rs has no encoder for UTF-16.
    if encoding == UTF_16LE {
        edited.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
    } else if encoding == UTF_16BE {
        edited.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
    } else {
        edited.extend(text.as_bytes());
    }
    edited
}

/// Returns the first `count` characters of `text`.
pub fn truncate(text: &str, count: usize) -> &str {
    text.char_indices().nth(count).map_or(text, |(end, _)| &text[..end])
}

/// Returns a number with its noun, as in `1 file` and `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Returns whether a terminal would obey the character instead of showing it: a control character, a line separator or
/// a change of writing direction.
fn is_terminal_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Escapes each character that a terminal would obey.
pub fn escape_controls(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_terminal_control(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Returns indented JSON. It also escapes the characters that JSON allows in a string but a terminal would obey.
pub fn json(value: &impl serde::Serialize) -> String {
    let text = serde_json::to_string_pretty(value).expect("an answer is plain data") + "\n";
    let needs_escape = |character: char| character > '~' && is_terminal_control(character);
    if text.bytes().all(|byte| byte <= b'~') || !text.chars().any(needs_escape) {
        return text;
    }
    let escape = |character| {
        if needs_escape(character) { format!("\\u{:04x}", u32::from(character)) } else { character.to_string() }
    };
    text.chars().map(escape).collect()
}

/// Returns a Markdown code span that shows the first 300 characters of any text literally.
pub fn code_span(words: &str) -> String {
    let words = escape_controls(truncate(words, 300));
    let longest = words.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest + 1);
    let pad = if longest > 0 || words.is_empty() { " " } else { "" };
    format!("{fence}{pad}{words}{pad}{fence}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_names_the_encoding_and_an_edit_keeps_it() {
        let wide = |bytes: fn(u16) -> [u8; 2]| "\u{feff}abé".encode_utf16().flat_map(bytes).collect();
        for bytes in ["abé".into(), "\u{feff}abé".into(), wide(u16::to_le_bytes), wide(u16::to_be_bytes)] {
            let bytes: Vec<u8> = bytes;
            assert!(decode(&bytes) == "abé" && decodes_cleanly(&bytes));
            let longer = splice(&bytes, 4..4, "xy");
            assert_eq!((&*decode(&longer), splice(&longer, 4..6, "")), ("abéxy", bytes));
        }
    }

    #[test]
    fn no_encoding_is_guessed() {
        assert_eq!(decode(b"a\0b\0"), "a\0b\0");
        for bytes in [&b"a\xe9"[..], b"\xff\xfea\0\0\xd8", b"\xfe\xff\0a\0"] {
            assert!(decode(bytes) == "a\u{fffd}" && !decodes_cleanly(bytes));
        }
    }

    #[test]
    fn escapes_stay_text() {
        assert_eq!(escape_controls("a\x1b[2J\né\u{202e}"), "a\\u{1b}[2J\\né\\u{202e}");
    }
}
