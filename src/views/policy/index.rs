//! Finds the few rules that could match a case, so that a check does not try every rule on every case.
//!
//! A rule is filed under the fixed text of each of its `package` values, or else of each of its `path` values.

use super::rule::{Case, Rule, Through};
use crate::support::affixes::Affixes;
use crate::support::path;

/// The rules of one kind, by what a case must have to match them. Each rule is named by its index.
#[derive(Default)]
pub struct RuleIndex {
    /// The keys are in lower case, because a `[[deny]]` rule ignores the letter case of a name.
    by_package: Affixes<(usize, Through)>,
    by_path: Affixes<(usize, Through)>,
    /// The rules with neither key.
    general: Vec<(usize, Through)>,
}

impl RuleIndex {
    pub fn new(rules: &[Rule]) -> Self {
        let mut index = Self::default();
        for (number, rule) in rules.iter().enumerate() {
            if !rule.package.is_empty() {
                for (value, pattern) in rule.package.iter().enumerate() {
                    let (start, end) = pattern.fixed_ends();
                    let (start, end) = (start.to_ascii_lowercase(), end.to_ascii_lowercase());
                    index.by_package.insert(&start, &end, (number, Through::Package(value)));
                }
            } else if !rule.path.is_empty() {
                for (value, pattern) in rule.path.iter().enumerate() {
                    let (start, end) = pattern.fixed_ends();
                    index.by_path.insert(start, end, (number, Through::Path(value)));
                }
            } else {
                index.general.push((number, Through::Any));
            }
        }
        index
    }

    /// Returns, in the order of the file, each rule that could match a case, once for each value through which it could.
    pub fn candidates(&self, case: &Case) -> Vec<(usize, Through)> {
        let mut found = self.general.clone();
        for package in case.packages() {
            found.extend(self.by_package.matching(&package.name.to_ascii_lowercase()).map(|(rule, _)| rule));
        }
        for base in ["/", &case.package.path] {
            for inner in path::ancestors(case.path).map_while(|place| path::below(base, place)) {
                found.extend(self.by_path.matching(inner).map(|(rule, _)| rule));
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}
