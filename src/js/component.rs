//! Extracts the scripts of a Vue, Svelte, Astro or HTML file, so that they can be parsed as one piece of code.

use std::sync::LazyLock;

use regex::Regex;

use super::parse::Dialect;

/// Matches a `<script>` element, with its attributes and body as groups 1 and 2, or Astro's front matter as group 3.
static SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)<script((?:\s(?:[^>"']|"[^"]*"|'[^']*')*)?)>(.*?)</script\s*>|\A---\r?\n(.*?)\n---"#)
        .expect("the pattern is valid")
});

/// Returns the scripts and their dialect, or `None` if there are none. The text between them is replaced by spaces, so
/// that lines and columns stay right.
pub fn scripts_of(text: &str) -> Option<(String, Dialect)> {
    let (mut code, mut done, mut dialect) = (String::with_capacity(text.len()), 0, None);
    for script in SCRIPT.captures_iter(text) {
        let attributes = script.get(1).map_or("lang=ts", |attributes| attributes.as_str()).replace(['"', '\''], "");
        let body = script.get(2).or(script.get(3))?;
        if attributes.contains("type=") && !attributes.contains("type=module") && !attributes.contains("script") {
            continue;
        }
        for character in text[done..body.start()].chars() {
            code.extend(std::iter::repeat_n(if character == '\n' { '\n' } else { ' ' }, character.len_utf16()));
        }
        code.push_str(body.as_str());
        done = body.end();
        dialect = if attributes.contains("lang=tsx") {
            Some(Dialect::Tsx)
        } else if attributes.contains("lang=ts") {
            Some(Dialect::TypeScript)
        } else {
            dialect.or(Some(Dialect::JavaScript))
        };
    }
    Some((code, dialect?))
}
