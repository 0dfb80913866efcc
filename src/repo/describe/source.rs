//! The text of one file, and the ways in which the record cites, quotes and shows it.
//!
//! A `Source` knows the spans of the credentials in its text, and masks them in what it returns for display.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits;
use crate::support::{path, redact, text};

/// A place in the codebase: a path from its root, and a line that counts from 1.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Cite {
    pub file: String,
    #[schemars(range(min = 1))]
    pub line: u32,
}

/// Text exactly as it stands in the file, starting on that line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Quote {
    #[serde(flatten)]
    pub at: Cite,
    pub text: String,
}

/// The decoded text of a file. All spans and offsets are in bytes of this text.
pub struct Source {
    /// The path from the codebase's root, with a leading `/`.
    pub path: String,
    pub text: String,
    line_starts: Vec<usize>,
    /// The span of each credential, with the name that holds it. They are sorted and do not overlap.
    pub secrets: Vec<(Range<usize>, Option<String>)>,
}

impl Cite {
    pub fn new(rooted: &str, line: u32) -> Self {
        Self { file: path::relative(rooted).to_owned(), line }
    }
}

impl std::fmt::Display for Cite {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}

/// Returns whether the name of a variable or key says that it holds a credential.
/// This is stricter than `redact::names_a_secret`, because in code `key` and `tokens` seldom mean one.
pub fn names_a_credential(name: &str) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let key = "(api|access|private|secret|signing|encryption|master|license|app)[_.-]?key(s|[_.-]?id)?";
        Regex::new(&format!("(?i-u)(token|passw(or)?d|passphrase|secrets?|passwords|credentials?|authorization|{key}|(^|[_.-])(pass|pwd)|[_.-]auth)$"))
            .expect("the pattern is valid")
    });
    // `PWD` is the working folder, and a name of three or more words is a sentence.
    NAME.is_match(name) && name != "PWD" && name.split_whitespace().nth(2).is_none()
}

/// Returns whether a literal is a credential, by its form or by the name that holds it.
pub fn is_credential(name: Option<&str>, value: &str) -> bool {
    let letters = |text: &str| text.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase();
    let has_few_words = value.split_whitespace().nth(2).is_none();
    let is_value = value.len() >= 3 && has_few_words && !value.starts_with(['$', '<', '{', '/']);
    let is_complaint = |word: &str| {
        matches!(
            &*word.to_lowercase(),
            "invalid" | "required" | "missing" | "incorrect" | "wrong" | "expired" | "blank"
        )
    };
    // These are settings of `fetch`, permissions of a workflow, and messages about a field.
    let is_keyword = matches!(value, "include" | "omit" | "same-origin" | "true" | "false")
        || matches!(value, "read" | "write" | "none" | "inherit")
        || value.split_whitespace().any(is_complaint)
        || matches!(value.trim(), "Bearer" | "Basic" | "pass" | "PASS" | "passed");
    let is_header = ["Bearer ", "Basic "].iter().filter_map(|scheme| value.strip_prefix(scheme)).any(|rest| {
        rest.len() >= 10 && !rest.contains([' ', '$', '<', '{', '=']) && rest.contains(|c: char| c.is_ascii_digit())
    });
    let is_random = value.len() >= 20 && value.contains(|character: char| character.is_ascii_digit());
    let by_name = |name: &str| {
        (names_a_credential(name) || is_random && redact::names_a_secret(name)) && letters(name) != letters(value)
    };
    is_header
        || is_value && !is_keyword && name.is_some_and(by_name)
        || value.contains("PRIVATE KEY-----") && value.len() > 100
        || if value.contains('=') { redact::command(value) != value } else { mask_by_form(value) != value }
}

/// Masks the credentials that are recognisable by their form. Most text has none, and is not copied.
fn mask_by_form(text: &str) -> Cow<'_, str> {
    match redact::url(text) {
        Cow::Borrowed(text) => redact::tokens(text),
        Cow::Owned(text) => redact::tokens(&text).into_owned().into(),
    }
}

impl Source {
    pub fn new(path: &str, text: String) -> Self {
        let bytes = text.as_bytes();
        let ends = memchr::memchr2_iter(b'\n', b'\r', bytes)
            .filter(|&at| bytes[at] == b'\n' || bytes.get(at + 1) != Some(&b'\n'));
        let line_starts = [0].into_iter().chain(ends.map(|at| at + 1)).collect();
        Self { path: path.to_owned(), text, line_starts, secrets: Vec::new() }
    }

    /// Returns the number of the line that contains an offset.
    pub fn line(&self, offset: usize) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset) as u32
    }

    pub fn cite(&self, offset: usize) -> Cite {
        Cite::new(&self.path, self.line(offset))
    }

    /// Returns the span of a line without its line end, or `None` if there is no such line.
    pub fn line_span(&self, line: u32) -> Option<Range<usize>> {
        let start = *self.line_starts.get((line as usize).checked_sub(1)?)?;
        let whole = &self.text[start..self.line_starts.get(line as usize).copied().unwrap_or(self.text.len())];
        Some(start..start + whole.trim_end_matches(['\r', '\n']).len())
    }

    pub fn lines(&self) -> impl Iterator<Item = Range<usize>> {
        (1..).map_while(|line| self.line_span(line))
    }

    /// Returns the unmasked text of a span, whose ends are moved back to character boundaries.
    pub fn raw(&self, span: Range<usize>) -> &str {
        &self.text[self.text.floor_char_boundary(span.start.min(span.end))..self.text.floor_char_boundary(span.end)]
    }

    fn secrets_in(&self, span: &Range<usize>) -> impl Iterator<Item = &Range<usize>> {
        let after = &self.secrets[self.secrets.partition_point(|(secret, _)| secret.end <= span.start)..];
        after.iter().map(|(secret, _)| secret).take_while(|secret| secret.start < span.end)
    }

    /// Returns whether a span overlaps a known credential.
    pub fn has_secret(&self, span: &Range<usize>) -> bool {
        self.secrets_in(span).next().is_some()
    }

    /// Returns the text of a span with `***` for each credential.
    pub fn masked(&self, span: Range<usize>) -> String {
        self.masked_cow(span).into_owned()
    }

    /// Returns the same as [`Self::masked`], but borrows the text if there is nothing to mask.
    pub fn masked_cow(&self, span: Range<usize>) -> Cow<'_, str> {
        if !self.has_secret(&span) {
            return mask_by_form(self.raw(span));
        }
        let (mut text, mut done) = (String::new(), span.start);
        for secret in self.secrets_in(&span) {
            text.extend([self.raw(done..secret.start), "***"]);
            done = secret.end;
        }
        mask_by_form(&(text + self.raw(done..span.end))).into_owned().into()
    }

    /// Returns the text of a span for display: masked, on one line, and shortened.
    pub fn shown(&self, span: Range<usize>) -> String {
        let masked = self.masked_cow(span.start..span.end.min(span.start + 16 * limits::QUOTE_CHARS));
        let words = masked.split_whitespace().collect::<Vec<_>>().join(" ");
        let kept = text::truncate(&words, limits::QUOTE_CHARS);
        format!("{kept}{}", if kept.len() < words.len() { "…" } else { "" })
    }

    /// Quotes the start of a span, or returns `None` if it is empty or holds a credential.
    pub fn quote(&self, span: Range<usize>) -> Option<Quote> {
        let text = text::truncate(self.raw(span.clone()), limits::QUOTE_CHARS).trim_end();
        // The cut could leave half of a token.
        let around = self.raw(span.start..span.end.min(span.start + 2 * text.len()));
        let is_clean = !self.has_secret(&(span.start..span.start + text.len())) && mask_by_form(around) == around;
        (is_clean && !text.is_empty()).then(|| Quote { at: self.cite(span.start), text: text.to_owned() })
    }

    /// Returns the part of a span that is on its first line.
    pub fn first_line(&self, span: Range<usize>) -> Range<usize> {
        span.start..self.line_span(self.line(span.start)).map_or(span.end, |line| line.end.min(span.end))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_is_told_by_its_name_or_form() {
        for (name, value) in [
            ("dbPassword", "hunter2"),
            ("secret", "keyboard cat"),
            ("API_KEY", "abc"),
            ("pwd", "abc"),
            ("Admin Password", "abc"),
            ("id-token", "abc"),
            ("url", "pg://me:pw@h/db"),
        ] {
            assert!(is_credential(Some(name), value), "{name}");
        }
        for (name, value) in [
            ("key", "name"),
            ("TOKEN", "token"),
            ("badPassword", "The password is wrong"),
            ("token", "${T}"),
            ("PWD", "folder"),
            ("email or password", "unknown"),
            ("password", "is invalid"),
            ("id-token", "write"),
        ] {
            assert!(!is_credential(Some(name), value), "{name}");
        }
    }
}
