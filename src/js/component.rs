//! The scripts of a Vue, Svelte, Astro or HTML file.

use std::sync::LazyLock;

use regex::Regex;

use super::parse::Dialect;

static SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)<script((?:\s(?:[^>"']|"[^"]*"|'[^']*')*)?)>(.*?)</script\s*>|\A---\r?\n(.*?)\n---"#)
        .expect("the pattern is valid")
});

/// The text with all but its scripts blanked, so that lines and columns stay right. `None` if it has no script.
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
        dialect = match () {
            () if attributes.contains("lang=tsx") => Some(Dialect::Tsx),
            () if attributes.contains("lang=ts") => Some(Dialect::TypeScript),
            () => dialect.or(Some(Dialect::JavaScript)),
        };
    }
    Some((code, dialect?))
}
