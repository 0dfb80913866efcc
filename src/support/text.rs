//! Text as people save it, and text that is safe to show.

use std::borrow::Cow;

/// Decodes UTF-8 and UTF-16, with or without a byte order mark. A byte that is not UTF-8 is Latin-1.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    match encoding(bytes) {
        (mark, Encoding::Utf8) => utf8(&bytes[mark..]),
        (mark, Encoding::LittleEndian) => utf16(&bytes[mark..], u16::from_le_bytes),
        (mark, Encoding::BigEndian) => utf16(&bytes[mark..], u16::from_be_bytes),
    }
}

enum Encoding {
    Utf8,
    LittleEndian,
    BigEndian,
}

/// With the length of its byte order mark.
fn encoding(bytes: &[u8]) -> (usize, Encoding) {
    match bytes {
        [0xff, 0xfe, ..] => (2, Encoding::LittleEndian),
        [0xfe, 0xff, ..] => (2, Encoding::BigEndian),
        [1..=0x7f, 0, 1..=0x7f, 0, ..] => (0, Encoding::LittleEndian),
        [0, 1..=0x7f, 0, 1..=0x7f, ..] => (0, Encoding::BigEndian),
        [0xef, 0xbb, 0xbf, ..] => (3, Encoding::Utf8),
        _ => (0, Encoding::Utf8),
    }
}

/// Replaces a span of what [`decode`] gives, in the file's own encoding. Every other byte stays.
pub fn splice(bytes: &[u8], span: std::ops::Range<usize>, with: &str) -> Vec<u8> {
    let ((mark, encoding), text) = (encoding(bytes), decode(bytes));
    let place = |offset: usize| match encoding {
        Encoding::Utf8 => {
            let widths = bytes[mark..]
                .utf8_chunks()
                .flat_map(|chunk| chunk.valid().chars().map(char::len_utf8).chain(chunk.invalid().iter().map(|_| 1)));
            mark + widths.take(text[..offset].chars().count()).sum::<usize>()
        }
        _ => mark + 2 * text[..offset].encode_utf16().count(),
    };
    let with = match encoding {
        Encoding::Utf8 => with.as_bytes().to_vec(),
        Encoding::LittleEndian => with.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        Encoding::BigEndian => with.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    };
    [&bytes[..place(span.start)], &with, &bytes[place(span.end)..]].concat()
}

fn utf8(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = simdutf8::basic::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().copied().map(char::from));
    }
    text.into()
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Cow<'static, str> {
    let units = bytes.as_chunks().0.iter().copied().map(unit);
    char::decode_utf16(units).map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}

/// The first `count` characters.
pub fn cut(text: &str, count: usize) -> &str {
    text.char_indices().nth(count).map_or(text, |(end, _)| &text[..end])
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Whether a terminal would obey it: a control character, or a change of writing direction.
pub fn acts(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Escapes each character that [`acts`].
pub fn harmless(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if acts(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Indented JSON. What JSON lets stand but a terminal would obey is escaped too.
pub fn json(value: &impl serde::Serialize) -> String {
    let text = serde_json::to_string_pretty(value).expect("an answer is plain data") + "\n";
    let stands = |character: char| character > '~' && acts(character);
    let escape =
        |character| if stands(character) { format!("\\u{:04x}", u32::from(character)) } else { character.to_string() };
    if text.chars().any(stands) { text.chars().map(escape).collect() } else { text }
}

/// A code span of Markdown that holds any text as it is.
pub fn code_span(words: &str) -> String {
    let words = harmless(cut(words, 300));
    let longest = words.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest + 1), if longest > 0 || words.is_empty() { " " } else { "" });
    format!("{fence}{pad}{words}{pad}{fence}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_encoding_gives_the_same_text() {
        let wide = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
        for bytes in [
            b"ab\xc3\xa9".to_vec(),
            b"\xef\xbb\xbfab\xc3\xa9".to_vec(),
            b"ab\xe9".to_vec(),
            wide("\u{feff}abé", u16::to_le_bytes),
            wide("\u{feff}abé", u16::to_be_bytes),
            wide("abé", u16::to_le_bytes),
            wide("abé", u16::to_be_bytes),
        ] {
            assert_eq!(decode(&bytes), "abé");
            let longer = splice(&bytes, 4..4, "xy");
            assert_eq!((&*decode(&longer), splice(&longer, 4..6, "")), ("abéxy", bytes));
        }
    }

    #[test]
    fn escapes_stay_text() {
        assert_eq!(harmless("a\x1b[2J\né\u{202e}"), "a\\u{1b}[2J\\né\\u{202e}");
    }
}
