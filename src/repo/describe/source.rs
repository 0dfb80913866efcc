//! The text of one file, and how the record cites it. No credential in it leaves through here.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits;
use crate::support::{path, redact, text};

/// A path from the codebase's root, and a line from 1.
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

pub struct Source {
    /// Rooted.
    pub path: String,
    pub text: String,
    starts: Vec<usize>,
    /// Sorted, each with the name that holds it.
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

/// Whether a variable or key is named as one that holds a credential. Code has many a `key` and `tokens` that are none.
pub fn names_a_credential(name: &str) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let key = "(api|access|private|secret|signing|encryption|master|license|app)[_.-]?key(s|[_.-]?id)?";
        Regex::new(&format!("(?i-u)(token|passw(or)?d|passphrase|secrets?|passwords|credentials?|authorization|{key}|(^|[_.-])(pass|pwd)|[_.-]auth)$"))
            .expect("the pattern is valid")
    });
    NAME.is_match(name)
}

/// Whether a literal is a credential, by its form or by the name that holds it.
pub fn is_credential(name: Option<&str>, value: &str) -> bool {
    let letters = |text: &str| text.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase();
    let is_value = value.len() >= 3 && value.split_whitespace().count() < 3 && !value.starts_with(['$', '<', '{', '/']);
    let is_value = is_value && !matches!(value, "include" | "omit" | "same-origin" | "true" | "false");
    let is_value = is_value && !matches!(value.trim(), "Bearer" | "Basic" | "pass" | "PASS" | "passed");
    let is_header = ["Bearer ", "Basic "].iter().filter_map(|scheme| value.strip_prefix(scheme)).any(|rest| {
        rest.len() >= 10 && !rest.contains([' ', '$', '<', '{', '=']) && rest.contains(|it: char| it.is_ascii_digit())
    });
    let is_random = value.len() >= 20 && value.contains(|character: char| character.is_ascii_digit());
    let by_name = |name: &str| {
        (names_a_credential(name) || is_random && redact::names_a_secret(name)) && letters(name) != letters(value)
    };
    is_header
        || is_value && name.is_some_and(by_name)
        || value.contains("PRIVATE KEY-----") && value.len() > 100
        || if value.contains('=') { redact::command(value) != value } else { hidden(value) != value }
}

fn hidden(text: &str) -> String {
    redact::tokens(&redact::url(text)).into_owned()
}

impl Source {
    pub fn new(path: &str, text: String) -> Self {
        let bytes = text.as_bytes();
        let ends = memchr::memchr2_iter(b'\n', b'\r', bytes)
            .filter(|&at| bytes[at] == b'\n' || bytes.get(at + 1) != Some(&b'\n'));
        let starts = [0].into_iter().chain(ends.map(|at| at + 1)).collect();
        Self { path: path.to_owned(), text, starts, secrets: Vec::new() }
    }

    pub fn line(&self, offset: usize) -> u32 {
        self.starts.partition_point(|&start| start <= offset) as u32
    }

    pub fn cite(&self, offset: usize) -> Cite {
        Cite::new(&self.path, self.line(offset))
    }

    /// Without its line end.
    pub fn line_span(&self, line: u32) -> Option<Range<usize>> {
        let start = *self.starts.get((line as usize).checked_sub(1)?)?;
        let whole = &self.text[start..self.starts.get(line as usize).copied().unwrap_or(self.text.len())];
        Some(start..start + whole.trim_end_matches(['\r', '\n']).len())
    }

    pub fn lines(&self) -> impl Iterator<Item = Range<usize>> {
        (1..).map_while(|line| self.line_span(line))
    }

    pub fn raw(&self, span: Range<usize>) -> &str {
        &self.text[self.text.floor_char_boundary(span.start.min(span.end))..self.text.floor_char_boundary(span.end)]
    }

    fn secrets_in(&self, span: &Range<usize>) -> impl Iterator<Item = &Range<usize>> {
        let after = &self.secrets[self.secrets.partition_point(|(secret, _)| secret.end <= span.start)..];
        after.iter().map(|(secret, _)| secret).take_while(|secret| secret.start < span.end)
    }

    pub fn has_secret(&self, span: &Range<usize>) -> bool {
        self.secrets_in(span).next().is_some()
    }

    /// The text with `***` for each credential.
    pub fn masked(&self, span: Range<usize>) -> String {
        let (mut text, mut done) = (String::new(), span.start);
        for secret in self.secrets_in(&span) {
            text.extend([self.raw(done..secret.start), "***"]);
            done = secret.end;
        }
        hidden(&(text + self.raw(done..span.end)))
    }

    /// For display: masked, on one line, and short.
    pub fn shown(&self, span: Range<usize>) -> String {
        let masked = self.masked(span.start..span.end.min(span.start + 16 * limits::QUOTE_CHARS));
        let words = masked.split_whitespace().collect::<Vec<_>>().join(" ");
        let kept = text::cut(&words, limits::QUOTE_CHARS);
        format!("{kept}{}", if kept.len() < words.len() { "…" } else { "" })
    }

    /// The start of a span, unless it holds a credential.
    pub fn quote(&self, span: Range<usize>) -> Option<Quote> {
        let text = text::cut(self.raw(span.clone()), limits::QUOTE_CHARS).trim_end();
        // The cut could leave half of a token.
        let around = self.raw(span.start..span.end.min(span.start + 2 * text.len()));
        let is_clean = !self.has_secret(&(span.start..span.start + text.len())) && hidden(around) == around;
        (is_clean && !text.is_empty()).then(|| Quote { at: self.cite(span.start), text: text.to_owned() })
    }

    /// The part of a span that stands on its first line.
    pub fn first_line(&self, span: Range<usize>) -> Range<usize> {
        span.start..self.line_span(self.line(span.start)).map_or(span.end, |line| line.end.min(span.end))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_is_told_by_its_name_or_form() {
        for (name, value) in
            [("dbPassword", "hunter2"), ("secret", "keyboard cat"), ("API_KEY", "abc"), ("url", "pg://me:pw@h/db")]
        {
            assert!(is_credential(Some(name), value), "{name}");
        }
        for (name, value) in
            [("key", "name"), ("TOKEN", "token"), ("badPassword", "The password is wrong"), ("token", "${T}")]
        {
            assert!(!is_credential(Some(name), value), "{name}");
        }
    }
}
