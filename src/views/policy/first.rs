//! The first policy for a tree: it denies the strong capabilities, and excuses those that are there.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::{PackagePattern, Policy};
use crate::views::{Check, Error, Inventory, Subject, Target};

const RULES: &str = r#"# `node-scan check` fails on whatever fits a [[deny]] rule and no [[allow]] rule.
# Keys: capability, diagnostic, target, package (name or name@range), scope, path, reason.
version = 1

[[deny]]
# There are also worker, dynamic-require, fs and env. Add scope = "production" to leave development tools out.
capability = ["install-script", "child-process", "eval", "vm", "network", "native", "wasm", "binding", "inspector"]

[[deny]]
# What cannot be analysed could hide any of them.
diagnostic = "*"
"#;

/// A TOML string in which nothing acts on a terminal.
fn quoted(text: &str) -> String {
    let escape = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        ' '..='~' => character.to_string(),
        _ => format!("\\U{:08X}", u32::from(character)),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

fn list<'w>(words: impl IntoIterator<Item = &'w String>) -> String {
    let words: Vec<_> = words.into_iter().map(|word| quoted(word)).collect();
    if let [one] = &words[..] { one.clone() } else { format!("[{}]", words.join(", ")) }
}

impl Policy {
    /// The text of a policy that this scan passes. It also denies an addon without a binary for one of `targets`.
    pub fn first(inventory: &Inventory, targets: &[Target]) -> Result<String, Error> {
        let mut text = RULES.to_owned();
        if !targets.is_empty() {
            let targets: Vec<_> = targets.iter().map(Target::to_string).collect();
            let _ = write!(text, "\n[[deny]]\ntarget = {}\nscope = \"production\"\n", list(&targets));
        }
        let check = Check::new(inventory, &Self::parse(text.as_bytes(), "")?, &[])?;
        let mut by_package = BTreeMap::<_, Vec<_>>::new();
        for objection in &check.objections {
            // A tool's exception ends when it moves into production.
            by_package
                .entry((!objection.package.scope.is_production(), &objection.package.name))
                .or_default()
                .push(&objection.subject);
        }
        for (&(is_dev, name), subjects) in &by_package {
            let covered = by_package.get(&(false, name)).filter(|_| is_dev);
            let subjects = subjects.iter().filter(|subject| covered.is_none_or(|covered| !covered.contains(subject)));
            let exception = Self::exception(name, subjects.copied());
            if !exception.is_empty() {
                let scope = if is_dev { "scope = \"dev\"\n" } else { "" };
                let _ = write!(text, "\n{exception}{scope}reason = \"Present when the policy was written.\"\n");
            }
        }
        Ok(text)
    }

    /// The lines of an exception, short of its reason; none without a subject.
    pub(crate) fn exception<'s>(package: &str, subjects: impl Iterator<Item = &'s Subject>) -> String {
        let mut keys = BTreeMap::<_, BTreeSet<_>>::new();
        for subject in subjects {
            keys.entry(subject.key()).or_default().insert(subject.word());
        }
        let head =
            (!keys.is_empty()).then(|| format!("[[allow]]\npackage = {}\n", quoted(&PackagePattern::escape(package))));
        head.into_iter()
            .chain(
                keys.iter()
                    .filter(|(key, _)| **key != "package")
                    .map(|(key, words)| format!("{key} = {}\n", list(words))),
            )
            .collect()
    }
}
