//! Writes parts of a policy as TOML, for `check --init` and for the advice that follows a failed check.

use std::collections::{BTreeMap, BTreeSet};

use super::selectors::PackagePattern;
use crate::views::Subject;

/// Returns an `[[allow]]` rule for these subjects in a package, without its `reason`. It is empty if there are no subjects.
pub fn exception<'s>(package: &str, subjects: impl Iterator<Item = &'s Subject>) -> String {
    let mut keys = BTreeMap::<_, BTreeSet<_>>::new();
    for subject in subjects {
        keys.entry(subject.key()).or_default().insert(subject.word());
    }
    if keys.is_empty() {
        return String::new();
    }
    let mut rule = format!("[[allow]]\npackage = {}\n", quoted(&PackagePattern::escape(package)));
    keys.remove("package");
    for (key, words) in &keys {
        rule += &format!("{key} = {}\n", list(words));
    }
    rule
}

/// Returns a TOML string. All but printable ASCII is escaped, so that nothing in it acts on a terminal.
fn quoted(text: &str) -> String {
    let escape = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        ' '..='~' => character.to_string(),
        _ => format!("\\U{:08X}", u32::from(character)),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// Returns a TOML string if there is one word, and otherwise a TOML list.
pub fn list<'w>(words: impl IntoIterator<Item = &'w String>) -> String {
    let words: Vec<_> = words.into_iter().map(|word| quoted(word)).collect();
    if let [one] = &words[..] { one.clone() } else { format!("[{}]", words.join(", ")) }
}
