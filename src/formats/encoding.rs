//! Decodes the encodings in which code carries bytes: base64, hex and `data:` URLs.
//!
//! The decoders are as lenient as Node's, so that they give the bytes that the running code would get.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

const LENIENT: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// Decodes as Node's `Buffer` does: either alphabet, up to the first `=`, skipping any other character.
pub fn base64(text: &str) -> Vec<u8> {
    LENIENT.decode(text).unwrap_or_else(|_| {
        let digit = |byte| match byte {
            b'-' | b'+' => Some(b'+'),
            b'_' | b'/' => Some(b'/'),
            _ => byte.is_ascii_alphanumeric().then_some(byte),
        };
        let mut digits: Vec<u8> = text.bytes().take_while(|&byte| byte != b'=').filter_map(digit).collect();
        digits.truncate(digits.len() - usize::from(digits.len() % 4 == 1));
        LENIENT.decode(digits).unwrap_or_default()
    })
}

/// Returns the low byte of each character.
pub fn latin1(text: &str) -> Vec<u8> {
    text.chars().map(|character| character as u8).collect()
}

/// Returns what `Buffer.from(text, encoding)` gives, or `None` for an encoding that is not supported.
pub fn to_bytes(text: &str, encoding: &str) -> Option<Vec<u8>> {
    match encoding.to_ascii_lowercase().as_str() {
        "utf8" | "utf-8" => Some(text.into()),
        "base64" | "base64url" => Some(base64(text)),
        "latin1" | "binary" | "ascii" => Some(latin1(text)),
        "hex" => {
            let digits = text.bytes().take_while(u8::is_ascii_hexdigit).count();
            hex::decode(&text[..digits & !1]).ok()
        }
        _ => None,
    }
}

/// Returns what `buffer.toString(encoding)` gives, or `None` for an encoding that is not supported.
pub fn to_text(bytes: &[u8], encoding: &str) -> Option<String> {
    match encoding.to_ascii_lowercase().as_str() {
        "utf8" | "utf-8" => Some(String::from_utf8_lossy(bytes).into_owned()),
        "base64" => Some(LENIENT.encode(bytes)),
        "latin1" | "binary" | "ascii" => Some(bytes.iter().copied().map(char::from).collect()),
        "hex" => Some(hex::encode(bytes)),
        _ => None,
    }
}

/// A `data:` URL whose body is not decoded yet.
pub struct DataUrl<'a> {
    pub media_type: &'a str,
    base64: bool,
    body: &'a str,
}

impl<'a> DataUrl<'a> {
    pub fn parse(url: &'a str) -> Option<Self> {
        let (head, body) = url.strip_prefix("data:")?.split_once(',')?;
        let base64 = head.rsplit_once(';').is_some_and(|(_, last)| last.eq_ignore_ascii_case("base64"));
        Some(Self { media_type: head.split(';').next()?, base64, body })
    }

    /// Returns how many bytes [`Self::bytes`] would give, without decoding them.
    pub fn size(&self) -> u64 {
        let escapes = memchr::memchr_iter(b'%', self.body.as_bytes()).count();
        let characters = self.body.trim_end_matches('=').len().saturating_sub(2 * escapes);
        (if self.base64 { characters * 3 / 4 } else { characters }) as u64
    }

    pub fn bytes(&self) -> Vec<u8> {
        let unescaped = percent_encoding::percent_decode_str(self.body);
        if self.base64 { base64(&unescaped.decode_utf8_lossy()) } else { unescaped.collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn base64_is_as_lenient_as_node() {
        assert_eq!(base64("ZX hl\nYw"), b"exec");
        assert_eq!(base64("-_8=junk"), [0xfb, 0xff]);
    }

    #[test]
    fn a_data_url_knows_its_size() {
        for url in ["data:a/b;charset=utf-8;base64,ZXhlYw==", "data:a/b,ex%65c"] {
            let url = DataUrl::parse(url).unwrap();
            assert_eq!((url.media_type, url.size(), url.bytes()), ("a/b", 4, b"exec".to_vec()));
        }
    }
}
