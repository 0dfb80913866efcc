//! Turns tokens into prints.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::formats::manifest::naming;

/// The number of bits in the hash of a print.
pub const PRINT_BITS: u32 = 40;
/// A print gets one unit of weight for this many bytes of tokens, up to [`MOST_WEIGHT`].
const BYTES_PER_WEIGHT: usize = 10;
const MOST_WEIGHT: usize = 20;
/// A string of this length has a print of its own.
const LONG_TEXT: usize = 20;
/// An object or array has a print if it has this many different tokens.
const FEWEST_ITEMS: usize = 4;
/// Bundlers add and remove these tokens.
#[rustfmt::skip]
const UNSTABLE: [&str; 12] = [
    "", "__esModule", "default", "exports", "global", "globalThis", "import.meta", "module", "require", "u", "undefined", "use strict",
];

/// The prints of one file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// The prints, in the order in which their code ends.
    #[serde(serialize_with = "pack", deserialize_with = "unpack")]
    pub prints: Vec<Print>,
    /// The strings that are versions, each with its offset.
    pub versions: Vec<(String, u32)>,
    /// Whether the lines of the text are as long as a minifier makes them.
    pub is_minified: bool,
    /// Whether the file is an ES module.
    pub is_module: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Print {
    pub hash: u64,
    /// How much text it stands for. A function with too few tokens has the weight 0, and is listed only for its span.
    pub weight: u8,
    /// Whether it is the print of a function, and not of data.
    pub is_function: bool,
    /// The byte offsets of its code.
    pub start: u32,
    pub end: u32,
}

/// Writes prints as one base64 string, which the cache reads much faster than a list of objects.
fn pack<S: Serializer>(prints: &[Print], serializer: S) -> Result<S::Ok, S::Error> {
    let words = prints.iter().flat_map(|print| {
        let first = print.hash << 9 | u64::from(print.is_function) << 8 | u64::from(print.weight);
        [first, u64::from(print.start) << 32 | u64::from(print.end)]
    });
    serializer.serialize_str(&STANDARD.encode(words.flat_map(u64::to_le_bytes).collect::<Vec<_>>()))
}

fn unpack<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Print>, D::Error> {
    let bytes = STANDARD.decode(String::deserialize(deserializer)?).map_err(serde::de::Error::custom)?;
    let print = |words: &[[u8; 8]; 2]| {
        let [first, second] = words.map(u64::from_le_bytes);
        let (start, end) = ((second >> 32) as u32, second as u32);
        Print { hash: first >> 9, is_function: first >> 8 & 1 == 1, weight: first as u8, start, end }
    };
    Ok(bytes.as_chunks().0.as_chunks().0.iter().map(print).collect())
}

/// The hash of a string, a name or a number. Its lowest byte is the length of that.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Token(u64);

impl Token {
    fn new(hash: u64, length: usize) -> Self {
        Self(hash << 8 | length.min(255) as u64)
    }

    /// Returns the token of a text, unless bundlers change that. All versions are one token, so that releases share their prints.
    pub fn of_text(text: &str) -> Option<Self> {
        if UNSTABLE.contains(&text) {
            return None;
        }
        let text = if is_version(text) { "0.0.0" } else { text };
        Some(Self::new(xxh3_64(text.as_bytes()), text.len()))
    }

    pub fn of_number(number: f64) -> Self {
        Self::new(xxh3_64(&number.to_le_bytes()), 2)
    }
}

fn is_version(text: &str) -> bool {
    text.len() < 40 && text.starts_with(|first: char| first.is_ascii_digit()) && naming::is_version(text)
}

/// What a set of tokens was taken from. Equal sets from different things have different hashes.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Function,
    Text,
    Items,
}

#[derive(Default)]
pub(super) struct Collector {
    pub fingerprint: Fingerprint,
}

impl Collector {
    /// Returns the token of a string, and gives a long one a print.
    pub fn text(&mut self, text: &str, span: &Range<u32>) -> Option<Token> {
        let token = Token::of_text(text)?;
        if is_version(text) {
            self.fingerprint.versions.push((text.to_owned(), span.start));
        } else if text.len() >= LONG_TEXT {
            self.add(Shape::Text, &[token], span);
        }
        Some(token)
    }

    /// Does the same for the key of a property. A long key is data only if it is no plain name.
    pub fn key(&mut self, key: &str, span: &Range<u32>) -> Option<Token> {
        let is_data = key.len() >= LONG_TEXT && key.contains(|letter: char| !letter.is_alphanumeric() && letter != '_');
        if is_data { self.text(key, span) } else { Token::of_text(key) }
    }

    /// Gives an object, a class or an array a print, if it has enough tokens.
    pub fn items(&mut self, tokens: &mut Vec<Token>, span: &Range<u32>) {
        if tokens.len() >= FEWEST_ITEMS {
            tokens.sort_unstable();
            tokens.dedup();
        }
        if tokens.len() >= FEWEST_ITEMS && weight_of(tokens) > 1 {
            self.add(Shape::Items, tokens, span);
        }
    }

    /// Gives a function a print. One without weight is kept only if it holds other prints, as the wrapper of a module does.
    pub fn function(&mut self, tokens: &mut Vec<Token>, span: &Range<u32>) {
        tokens.sort_unstable();
        tokens.dedup();
        if weight_of(tokens) > 0 || self.fingerprint.prints.last().is_some_and(|last| last.start >= span.start) {
            self.add(Shape::Function, tokens, span);
        }
    }

    /// Removes the prints inside the code that has just ended.
    pub fn forget(&mut self, span: &Range<u32>) {
        while self.fingerprint.prints.pop_if(|last| last.start >= span.start).is_some() {}
    }

    fn add(&mut self, shape: Shape, tokens: &[Token], span: &Range<u32>) {
        let sum = tokens.iter().fold(0, |sum: u64, token| sum.wrapping_add(token.0));
        let hash = xxh3_64_with_seed(&sum.to_le_bytes(), shape as u64) >> (64 - PRINT_BITS);
        let is_function = shape == Shape::Function;
        self.fingerprint.prints.push(Print {
            hash,
            is_function,
            weight: weight_of(tokens),
            start: span.start,
            end: span.end,
        });
    }

    pub fn finish(mut self) -> Fingerprint {
        self.fingerprint.prints.sort_by_key(|print| print.end);
        self.fingerprint.prints.shrink_to_fit();
        self.fingerprint
    }
}

fn weight_of(tokens: &[Token]) -> u8 {
    let bytes: usize = tokens.iter().map(|token| (token.0 & 0xff) as usize).sum();
    (bytes / BYTES_PER_WEIGHT).min(MOST_WEIGHT) as u8
}
