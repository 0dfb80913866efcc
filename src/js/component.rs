//! Extracts the scripts of a Vue, Svelte, Astro or HTML file, so that they can be parsed as one piece of code.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::parse::Dialect;
use crate::support::path;

/// Matches the opening tag of a script, with its attributes as group 1. It also matches what may hold the text of such a tag
/// without being one: a comment, and any other tag, whose quoted attributes may hold anything.
static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    let attributes = r#"(?:[^>"']|"[^"]*"|'[^']*')*"#;
    let pattern = format!(
        r#"(?is)<!--.*?-->|<script((?:[\s/]{attributes})?)>|<[a-z][\w.:-]*\s(?:[^<>"'{{]|"[^"\n]*"|'[^'\n]*')*>"#
    );
    Regex::new(&pattern).expect("the pattern is valid")
});
static CLOSING_TAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)</script[\s/>]").expect("the pattern is valid"));
/// Matches Astro's front matter, with its code as group 1.
static FRONT_MATTER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)\A\s*(?:<!--.*?-->\s*)*---(.*?)(?:\n[ \t]*---|\z)").expect("the pattern is valid")
});
/// Matches one attribute, with its name as group 1 and its value as one of the other groups.
static ATTRIBUTE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"([^\s=/]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+))"#).expect("the pattern is valid"));

/// Returns whether a file is a single-file component, which holds its code in script blocks.
pub fn is_component(file: &str) -> bool {
    matches!(path::extension(file), "vue" | "svelte" | "astro")
}

/// Returns the scripts and their dialect, or `None` if there are none. The text between them is replaced by spaces, so
/// that lines and columns stay right.
pub fn scripts_of(text: &str) -> Option<(String, Dialect)> {
    let mut scripts = Scripts { text, code: String::with_capacity(text.len()), done: 0, dialect: None, last_line: "" };
    if let Some(code) = FRONT_MATTER.captures(text).and_then(|found| found.get(1)) {
        scripts.add(code.range(), Dialect::TypeScript);
    }
    let mut next = scripts.done;
    while let Some(tag) = MARKUP.captures_at(text, next) {
        next = tag.get(0)?.end();
        let Some(attributes) = tag.get(1).map(|attributes| attributes.as_str()) else { continue };
        if attributes.ends_with('/') && attribute(attributes, "src").is_some() {
            continue;
        }
        let body = next..CLOSING_TAG.find_at(text, next).map_or(text.len(), |closing| closing.start());
        next = body.end;
        if let Some(dialect) = dialect_of(attributes) {
            scripts.add(body, dialect);
        }
    }
    Some((scripts.code, scripts.dialect?))
}

/// The code that has been taken from a text so far.
struct Scripts<'t> {
    text: &'t str,
    code: String,
    /// The offset in `text` up to which `code` stands for it.
    done: usize,
    dialect: Option<Dialect>,
    /// The last line of the last script.
    last_line: &'t str,
}

impl Scripts<'_> {
    fn add(&mut self, body: Range<usize>, dialect: Dialect) {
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
        // A script may end in a line comment, which would hide another script on the same line.
        if self.dialect.is_some() && !between.contains('\n') && self.last_line.contains("//") {
            self.code.push('\n');
        }
        self.last_line = self.text[body.clone()].rsplit('\n').next().unwrap_or_default();
        self.code.push_str(&self.text[body.clone()]);
        self.done = body.end;
        if self.dialect.is_none_or(|known| known == Dialect::JavaScript) || dialect == Dialect::Tsx {
            self.dialect = Some(dialect);
        }
    }
}

/// Returns the value of an attribute, in lower case.
fn attribute(attributes: &str, name: &str) -> Option<String> {
    let found = ATTRIBUTE.captures_iter(attributes).find(|found| found[1].eq_ignore_ascii_case(name))?;
    Some(found.iter().skip(2).flatten().next()?.as_str().trim().to_ascii_lowercase())
}

/// Returns the dialect of a script with these attributes, or `None` if it holds data or a template.
fn dialect_of(attributes: &str) -> Option<Dialect> {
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
