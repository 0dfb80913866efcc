//! The policies that `check --init` writes.
//!
//! The short one names a lock. The other denies the strong capabilities. Either gets an exception for each objection to its rules.

use std::collections::{BTreeMap, BTreeSet};

use super::policy::write::{exception, list};
use super::{Baseline, Check, Error, Inventory, Policy, Target};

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

const BESIDE_A_LOCK: &str = r#"
# Rules add what is never acceptable. An exception is an [[allow]] rule with a reason.
# Keys: capability, diagnostic, target, package (name or name@range), scope, path, reach, reason, expires.
#
# [[deny]]
# capability = ["install-script", "native"]
# scope = "production"
"#;

impl Policy {
    /// Returns the text of a policy that this scan passes, and that needs no lock. It also denies an addon without a binary for one of
    /// `targets`.
    pub fn first(inventory: &Inventory, targets: &[Target]) -> Result<String, Error> {
        Self::with_exceptions(RULES.to_owned(), inventory, targets)
    }

    /// Returns the text of a short policy whose accepted evidence is in the file `lock`.
    pub fn first_with_lock(inventory: &Inventory, targets: &[Target], lock: &str) -> Result<String, Error> {
        let advice = "# `node-scan check` fails on an alert against the lock. After a review, `node-scan check --accept` updates that.";
        let text = format!("{advice}\nversion = 1\nlock = {}\n{BESIDE_A_LOCK}", toml::Value::from(lock));
        Self::with_exceptions(text, inventory, targets)
    }

    fn with_exceptions(mut text: String, inventory: &Inventory, targets: &[Target]) -> Result<String, Error> {
        if !targets.is_empty() {
            let targets: Vec<_> = targets.iter().map(Target::to_string).collect();
            text += &format!("\n[[deny]]\ntarget = {}\nscope = \"production\"\n", list(&targets));
        }
        let check = Check::with_lock(inventory, &Self::parse(text.as_bytes(), "")?, &[], Some(&Baseline::default()))?;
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
