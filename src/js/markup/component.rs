//! Finds the scripts of a Vue, Svelte or Astro component.

use std::sync::LazyLock;

use regex::Regex;

use super::scripts::{Collector, Scripts, attribute, dialect_of, end_of_script};
use crate::js::parse::Dialect;

/// Matches the opening tag of a script, with its attributes as group 1. It also matches what may hold the text of such a tag
/// without being one: a comment, and any other tag, whose quoted attributes may hold anything.
static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    let attributes = r#"(?:[^>"']|"[^"]*"|'[^']*')*"#;
    let pattern = format!(
        r#"(?is)<!--.*?-->|<script((?:[\s/]{attributes})?)>|<[a-z][\w.:-]*\s(?:[^<>"'{{]|"[^"\n]*"|'[^'\n]*')*>"#
    );
    Regex::new(&pattern).expect("the pattern is valid")
});
/// Matches Astro's front matter, with its code as group 1.
static FRONT_MATTER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)\A\s*(?:<!--.*?-->\s*)*---(.*?)(?:\n[ \t]*---|\z)").expect("the pattern is valid")
});

pub(super) fn scripts(text: &str) -> Option<Scripts> {
    let (mut collector, mut next) = (Collector::new(text), 0);
    if let Some(code) = FRONT_MATTER.captures(text).and_then(|found| found.get(1)) {
        collector.add(code.range(), code.as_str(), Dialect::TypeScript);
        next = code.end();
    }
    while let Some(tag) = MARKUP.captures_at(text, next) {
        next = tag.get(0)?.end();
        let Some(attributes) = tag.get(1).map(|attributes| attributes.as_str()) else { continue };
        if attributes.ends_with('/') && attribute(attributes, "src").is_some() {
            continue;
        }
        let body = next..end_of_script(text, next);
        next = body.end;
        if let Some(dialect) = dialect_of(attributes) {
            collector.add(body.clone(), &text[body], dialect);
        }
    }
    collector.finish()
}
