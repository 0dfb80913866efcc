//! One `[[deny]]` or `[[allow]]` rule, and how it is matched against what a scan found.
//!
//! The two kinds treat unknowns differently, so that a check errs on the side of failing: an unknown version, scope
//! or reach counts as a match for a `[[deny]]` rule, and as no match for an `[[allow]]` rule.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::day::Day;
use super::selectors::{Any, PackagePattern, PathPattern, ScopeWord, one_or_many};
use crate::record::Code;
use crate::views::{Capability, Origin, PackageRef, Reachability, Subject, Target};

/// A rule matches if all of its keys do, and a key matches if any of its values does.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a rule under [[deny]] or [[allow]]")]
pub struct Rule {
    #[serde(deserialize_with = "one_or_many")]
    capability: Vec<Any<Capability>>,
    #[serde(deserialize_with = "one_or_many")]
    diagnostic: Vec<Any<Code>>,
    #[serde(deserialize_with = "one_or_many")]
    pub(super) target: Vec<Any<Target>>,
    #[serde(deserialize_with = "one_or_many")]
    pub(super) package: Vec<PackagePattern>,
    #[serde(deserialize_with = "one_or_many")]
    scope: Vec<ScopeWord>,
    #[serde(deserialize_with = "one_or_many")]
    pub(super) path: Vec<PathPattern>,
    #[serde(deserialize_with = "one_or_many")]
    pub reach: Vec<Reachability>,
    #[serde(deserialize_with = "one_or_many")]
    pub advisory: Vec<Any<String>>,
    pub reason: Option<String>,
    /// The first day on which an exception no longer holds.
    pub expires: Option<Day>,
    /// The line of the policy file on which the rule starts.
    #[serde(skip)]
    pub line: usize,
}

/// One finding that a policy may object to.
pub struct Case<'c> {
    pub subject: &'c Subject,
    pub package: &'c PackageRef,
    /// The bundled package that the code comes from, if that is known.
    pub inside: Option<&'c PackageRef>,
    /// The file in the input. For a recovered module, this is its bundle.
    pub path: &'c str,
    pub reach: Reachability,
}

/// The one value of a rule's `package` or `path` key through which the rule is tried on a case, by its index.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Through {
    /// All values are tried.
    Any,
    Package(usize),
    Path(usize),
}

/// What an exception has excused.
#[derive(Clone, Default)]
pub struct Usage<'c> {
    subjects: BTreeSet<&'c Subject>,
    values: BTreeSet<Through>,
}

impl<'c> Usage<'c> {
    pub fn add(&mut self, case: &Case<'c>, through: Through) {
        self.subjects.insert(case.subject);
        self.values.insert(through);
    }
}

/// Returns whether any value of a key matches. An absent key has no values, and matches everything.
fn absent_or_any<T>(values: &[T], matches: impl Fn(&T) -> bool) -> bool {
    values.is_empty() || values.iter().any(matches)
}

/// Returns whether a finding is known to have the reach that a rule names. What cannot load is also unreached.
fn has(found: Reachability, named: Reachability) -> bool {
    found == named || (found, named) == (Reachability::NotLoaded, Reachability::Unreached)
}

/// Returns whether a finding may have the reach that a rule names. What is called is also possible.
fn may_have(found: Reachability, named: Reachability) -> bool {
    has(found, named)
        || found == Reachability::Unknown
        || (found, named) == (Reachability::Called, Reachability::Possible)
}

impl Case<'_> {
    /// Returns the packages that a rule's `package` key may match: the owner, and the bundled package if there is one.
    pub(super) fn packages(&self) -> impl Iterator<Item = &PackageRef> {
        std::iter::once(self.package).chain(self.inside)
    }
}

impl Rule {
    /// Returns whether the rule names a capability, a diagnostic or a target.
    fn has_subject(&self) -> bool {
        !(self.capability.is_empty() && self.diagnostic.is_empty() && self.target.is_empty())
    }

    /// Returns the message for a rule that is well-formed TOML but makes no sense, or `None` if the rule is valid.
    pub(super) fn mistake(&self, is_exception: bool) -> Option<&'static str> {
        let selects_all =
            self.package.is_empty() && self.scope.is_empty() && self.path.is_empty() && self.reach.is_empty();
        if !is_exception && (!self.advisory.is_empty() || self.expires.is_some()) {
            Some("only an exception can have advisory or expires; start this rule with [[allow]]")
        } else if self.has_subject() && !self.advisory.is_empty() {
            Some("an exception for an advisory cannot also name a capability, diagnostic or target; write two")
        } else if !self.has_subject() && self.advisory.is_empty() && selects_all {
            Some("this rule names nothing; give it a capability, diagnostic, target, package, scope, path or reach")
        } else if is_exception && self.reason.as_ref().is_none_or(|reason| reason.trim().is_empty()) {
            Some("an exception needs a reason; add reason = \"…\"")
        } else if !is_exception && self.target.iter().any(|target| target.one().is_none()) {
            Some("a denied target cannot be \"*\"; name one, such as linux-x64-musl")
        } else {
            None
        }
    }

    fn names_subject(&self, subject: &Subject) -> bool {
        match subject {
            Subject::Capability(capability) => self.capability.iter().any(|named| named.matches(capability)),
            Subject::Diagnostic(code) => self.diagnostic.iter().any(|named| named.matches(code)),
            Subject::Target(target) => self.target.iter().any(|named| named.matches(target)),
            Subject::Package => false,
        }
    }

    /// Returns the values of `package` and of `path` that are to be tried.
    fn values(&self, through: Through) -> (&[PackagePattern], &[PathPattern]) {
        match through {
            Through::Any => (&self.package, &self.path),
            Through::Package(value) => (&self.package[value..=value], &self.path),
            Through::Path(value) => (&self.package, &self.path[value..=value]),
        }
    }

    /// Returns whether this `[[deny]]` rule is about certain packages or their capabilities, so that one of them could
    /// escape it by lying unrecognised in a bundle.
    pub fn needs_package_names(&self) -> bool {
        !self.package.is_empty() && (!self.has_subject() || !self.capability.is_empty())
    }

    /// Returns whether the rule's `scope` and `path` may hold for the bundle that a case stands for.
    pub fn may_cover(&self, bundle: &Case) -> bool {
        absent_or_any(&self.scope, |scope| scope.may_match(bundle.package.scope))
            && absent_or_any(&self.path, |pattern| pattern.matches(bundle.path, &bundle.package.path))
    }

    /// Returns a value that is equal for rules with the same `scope` and `path`.
    pub fn coverage(&self) -> impl Ord {
        (&self.scope, self.path.iter().map(PathPattern::identity).collect::<Vec<_>>())
    }

    /// Returns whether this `[[deny]]` rule may match the case. A rule without a subject denies the package itself.
    pub fn denies(&self, case: &Case, through: Through) -> bool {
        let (packages, paths) = self.values(through);
        let subject_matches = if self.has_subject() {
            self.names_subject(case.subject)
        } else {
            // A production install leaves development packages in the lockfile. So a package that is only locked counts
            // only for a rule that names packages.
            *case.subject == Subject::Package && (!self.package.is_empty() || case.package.origin != Origin::Locked)
        };
        subject_matches
            && absent_or_any(packages, |pattern| case.packages().any(|package| pattern.may_match(package)))
            && absent_or_any(&self.scope, |scope| scope.may_match(case.package.scope))
            && absent_or_any(&self.reach, |&reach| may_have(case.reach, reach))
            && absent_or_any(paths, |pattern| pattern.matches(case.path, &case.package.path))
    }

    /// Returns whether this `[[allow]]` rule is known to match the case. A rule without a subject allows all subjects.
    pub fn allows(&self, case: &Case, through: Through) -> bool {
        let (packages, paths) = self.values(through);
        (!self.has_subject() || self.names_subject(case.subject))
            && absent_or_any(packages, |pattern| case.packages().any(|package| pattern.matches(package)))
            && absent_or_any(&self.scope, |scope| scope.matches(case.package.scope))
            && absent_or_any(&self.reach, |&reach| has(case.reach, reach))
            && absent_or_any(paths, |pattern| pattern.matches(case.path, &case.package.path))
    }

    /// Describes the parts of this exception that nothing it excused needed. An exception for a target can
    /// only be judged if that target is among the checked `targets`.
    pub fn unused(&self, usage: &Usage, targets: &[Target]) -> Vec<String> {
        let was_checked = |target: &Any<Target>| targets.iter().any(|checked| target.matches(checked));
        if usage.subjects.is_empty() {
            let only_names_targets = self.has_subject() && self.capability.is_empty() && self.diagnostic.is_empty();
            if only_names_targets && !self.target.iter().any(was_checked) {
                return Vec::new();
            }
            if self.package.is_empty() {
                return vec!["this exception".to_owned()];
            }
            let names: Vec<_> = self.package.iter().map(|pattern| pattern.written.as_str()).collect();
            return vec![format!("the exception for {}", names.join(", "))];
        }
        let capabilities = self.capability.iter().filter_map(Any::one).copied().map(Subject::Capability);
        let codes = self.diagnostic.iter().filter_map(Any::one).copied().map(Subject::Diagnostic);
        let targets = self.target.iter().filter(|target| was_checked(target)).filter_map(Any::one);
        let mut unused = Vec::new();
        for subject in capabilities.chain(codes).chain(targets.cloned().map(Subject::Target)) {
            if !usage.subjects.contains(&subject) {
                unused.push(subject.word());
            }
        }
        for (value, pattern) in self.package.iter().enumerate() {
            if !usage.values.contains(&Through::Package(value)) {
                unused.push(pattern.written.clone());
            }
        }
        unused.iter().map(|word| format!("\"{word}\" in this exception")).collect()
    }
}
