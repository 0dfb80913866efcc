//! Joins the scripts of one file, and reads the attributes of their tags.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Match, Regex};

use crate::js::parse::Dialect;
use crate::record::Problem;

static CLOSING_TAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)</script[\s/>]").expect("the pattern is valid"));
/// Matches one attribute, with its name as group 1 and its value as one of the other groups.
static ATTRIBUTE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"([^\s=/]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+))"#).expect("the pattern is valid"));

/// The scripts of a file as one piece of code.
pub struct Scripts {
    pub code: String,
    pub dialect: Dialect,
    /// The fault of the first script that had to be left out.
    pub left_out: Option<Problem>,
}

/// The code that has been taken from a text so far.
pub(super) struct Collector<'t> {
    text: &'t str,
    code: String,
    /// The offset in `text` up to which `code` stands for it.
    done: usize,
    dialect: Option<Dialect>,
    /// Whether the last script may end in a line comment.
    may_end_in_comment: bool,
    pub left_out: Option<Problem>,
}

impl<'t> Collector<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text, code: String::new(), done: 0, dialect: None, may_end_in_comment: false, left_out: None }
    }

    /// Adds the code that a range of the text stands for. Code that is shorter than the range is filled up with spaces.
    pub fn add(&mut self, body: Range<usize>, code: &str, dialect: Dialect) {
        let between = &self.text[self.done..body.start];
        for (at, character) in between.char_indices() {
            // A semicolon in the place of the last character keeps two scripts from reading as one expression.
            let is_separator = self.dialect.is_some() && at + 1 == between.len();
            let blank = match character {
                '\n' | '\r' => character,
                _ if is_separator => ';',
                _ => ' ',
            };
            self.code.extend(std::iter::repeat_n(blank, character.len_utf16()));
        }
        // A line comment would hide another script on the same line.
        if self.may_end_in_comment && !between.contains('\n') {
            self.code.push('\n');
        }
        let last_line = code.rsplit('\n').next().unwrap_or_default();
        self.may_end_in_comment = ["//", "<!--", "-->", "#!"].iter().any(|start| last_line.contains(start));
        self.code.push_str(code);
        if code.len() != body.len() {
            let missing = self.text[body.clone()].encode_utf16().count().saturating_sub(code.encode_utf16().count());
            self.code.extend(std::iter::repeat_n(' ', missing));
        }
        self.done = body.end;
        if self.dialect.is_none_or(|known| known == Dialect::JavaScript) || dialect == Dialect::Tsx {
            self.dialect = Some(dialect);
        }
    }

    /// Returns the scripts, or `None` if there were none.
    pub fn finish(self) -> Option<Scripts> {
        let dialect = self.dialect.or(self.left_out.as_ref().map(|_| Dialect::JavaScript))?;
        Some(Scripts { code: self.code, dialect, left_out: self.left_out })
    }
}

/// Returns the offset at which the script that starts at `start` ends.
pub(super) fn end_of_script(text: &str, start: usize) -> usize {
    CLOSING_TAG.find_at(text, start).map_or(text.len(), |closing| closing.start())
}

/// Yields the name and the value of each attribute that has a value.
pub(super) fn attributes_in(tag: &str) -> impl Iterator<Item = (&str, Match<'_>)> {
    ATTRIBUTE
        .captures_iter(tag)
        .filter_map(|found| Some((found.get(1)?.as_str(), found.iter().skip(2).flatten().next()?)))
}

/// Returns the value of an attribute, in lower case.
pub(super) fn attribute(attributes: &str, name: &str) -> Option<String> {
    let (_, value) = attributes_in(attributes).find(|(found, _)| found.eq_ignore_ascii_case(name))?;
    Some(value.as_str().trim().to_ascii_lowercase())
}

/// Returns the dialect of a script with these attributes, or `None` if it holds data or a template.
pub(super) fn dialect_of(attributes: &str) -> Option<Dialect> {
    let kind = attribute(attributes, "type").unwrap_or_default();
    if !(kind.is_empty()
        || kind == "module"
        || kind.contains("script")
        || kind.contains("babel")
        || kind.ends_with("jsx"))
    {
        return None;
    }
    Some(match attribute(attributes, "lang").as_deref() {
        Some("tsx") => Dialect::Tsx,
        Some("ts" | "typescript") => Dialect::TypeScript,
        _ if kind.contains("typescript") => Dialect::TypeScript,
        _ => Dialect::JavaScript,
    })
}
