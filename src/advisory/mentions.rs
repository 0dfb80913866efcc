//! Finds the names of functions in what an advisory says.

use std::sync::LazyLock;

use regex::Regex;

use super::affected::Advisory;
use crate::limits;

/// Matches the ways in which prose marks a name as code. Each alternative captures the name.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    const NAME: &str = r"[A-Za-z_$][A-Za-z0-9_$]*";
    const KIND: &str = "(?:functions?|methods?|constructor|class|API)";
    let path = format!("{NAME}(?:[.#]{NAME})*");
    let alternatives = [
        // `a.b`, or `new A(x)`, in backticks.
        format!(r"`(?:new )?\.?({path})(?:\([^`]*\))?`"),
        // A call, as in "setKey()".
        format!(r"({path})\("),
        // "the template function", and "the function new Range".
        format!(r"\b{KIND} (?:new )?({path})"),
        format!(r"({path}) {KIND}\b"),
        // A name with a dot or an inner capital is no word of English.
        format!(r"({NAME}(?:[.#]{NAME})+)"),
        "([a-z]+[A-Z][A-Za-z0-9]*)".to_owned(),
    ];
    Regex::new(&alternatives.join("|")).expect("the pattern is valid")
});

/// Words that stand beside "function" in a sentence without naming one, and the endings of files and hosts.
#[rustfmt::skip]
const PLAIN_WORDS: [&str; 26] = [
    "a", "an", "and", "as", "by", "can", "com", "for", "from", "in", "is", "js", "json", "of", "on", "or", "org", "that", "the",
    "this", "to", "ts", "when", "which", "with", "prototype",
];

/// Returns the name by which to look up a function that an advisory or a user lists, as `lodash.template`, `(js-yaml).load` or
/// `Parser#parse()`. It is empty if the entry names the package itself, or nothing.
pub fn function_name<'w>(written: &'w str, package: &str) -> &'w str {
    let path = written.trim().trim_end_matches("()");
    if path.trim_matches(['(', ')']) == package {
        return "";
    }
    path.rsplit(['.', '#', ' ', ':']).next().unwrap_or_default()
}

/// Returns the words in an advisory's text that may name functions of its package, in the order of the text. Blocks of code are
/// left out, because an example calls much that is not at fault.
pub fn mentioned_names(advisory: &Advisory) -> Vec<&str> {
    let prose = std::iter::once(advisory.summary.as_str()).chain(advisory.details.split("```").step_by(2));
    let mut names = Vec::new();
    for text in prose {
        let mut from = 0;
        while names.len() < limits::ADVISORY_MENTIONS
            && let Some(found) = MENTION.captures_at(text, from)
            && let Some(written) = found.iter().skip(1).flatten().next()
        {
            // The word "function" after one name may also stand before the next.
            from = written.end();
            let name = function_name(written.as_str(), &advisory.package);
            let is_plain = PLAIN_WORDS.iter().any(|word| word.eq_ignore_ascii_case(name));
            if name.len() > 1 && !is_plain && !names.contains(&name) {
                names.push(name);
            }
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_those_that_prose_marks_as_code() {
        let names = |details: &str| {
            let advisory = Advisory { package: "lib".into(), details: details.into(), ..Advisory::default() };
            mentioned_names(&advisory).join(" ")
        };
        assert_eq!(names("The `trim` and `lib.pad(x)` functions of `lib` are slow."), "trim pad");
        assert_eq!(names("The function setKey() in index.js is at fault."), "setKey");
        assert_eq!(names("Input to the template function, or to the function new Range."), "template Range");
        assert_eq!(names("It reaches lib.locale through deepMerge.\n```js\nconsole.log(1)\n```"), "locale deepMerge");
        assert_eq!(names("An attacker can merge and parse objects with this function."), "");
    }
}
