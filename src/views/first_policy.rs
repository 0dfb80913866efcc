//! The policy that `check --init` writes.
//!
//! It denies the strong capabilities, runs a check with those rules, and adds an exception for each objection.

use std::collections::{BTreeMap, BTreeSet};

use super::policy::write::{exception, list};
use super::{Check, Error, Inventory, Policy, Target};

const RULES: &str = r#"# `node-scan check` fails on whatever fits a [[deny]] rule and no [[allow]] rule.
# Keys: capability, diagnostic, target, package (name or name@range), scope, path, reach, reason.
version = 1

[[deny]]
# There are also worker, dynamic-require, fs and env. Add scope = "production" to leave development tools out.
capability = ["install-script", "child-process", "eval", "vm", "network", "native", "wasm", "binding", "inspector"]

[[deny]]
# What cannot be analysed could hide any of them.
diagnostic = "*"
"#;

impl Policy {
    /// Returns the text of a policy that this scan passes. It also denies an addon without a binary for one of
    /// `targets`.
    pub fn first(inventory: &Inventory, targets: &[Target]) -> Result<String, Error> {
        let mut text = RULES.to_owned();
        if !targets.is_empty() {
            let targets: Vec<_> = targets.iter().map(Target::to_string).collect();
            text += &format!("\n[[deny]]\ntarget = {}\nscope = \"production\"\n", list(&targets));
        }
        let check = Check::new(inventory, &Self::parse(text.as_bytes(), "")?, &[])?;
        let mut by_package = BTreeMap::<_, BTreeSet<_>>::new();
        for objection in &check.objections {
            let is_dev = !objection.package.scope.is_production();
            by_package.entry((is_dev, &objection.package.name)).or_default().insert(&objection.subject);
        }
        for (&(is_dev, name), subjects) in &by_package {
            // The exception for a production copy has no scope, so it already covers the development copies.
            let covered = if is_dev { by_package.get(&(false, name)) } else { None };
            let subjects = subjects.iter().filter(|subject| covered.is_none_or(|covered| !covered.contains(*subject)));
            let exception = exception(name, subjects.copied());
            if !exception.is_empty() {
                // With this scope, the exception for a development tool ends when the tool moves into production.
                let scope = if is_dev { "scope = \"dev\"\n" } else { "" };
                text += &format!("\n{exception}{scope}reason = \"Present when the policy was written.\"\n");
            }
        }
        Ok(text)
    }
}
