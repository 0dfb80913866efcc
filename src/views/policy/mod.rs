//! `node-scan.toml`: what is denied, and the exceptions with their reasons.

mod first;
mod selectors;

use serde::Deserialize;
use toml::Spanned;

pub(crate) use selectors::PackagePattern;
use selectors::{Any, Many, PathPattern, ScopeWord};

use super::package::PackageRef;
use super::{Capability, Error, Subject, Target};
use crate::limits;
use crate::record::Code;
use crate::support::text;

/// The rules of a policy file.
#[derive(Default)]
pub struct Policy {
    /// What messages call the file.
    pub(super) file: String,
    pub(super) deny: Vec<Rule>,
    pub(super) allow: Vec<Rule>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Document {
    version: Option<Spanned<i64>>,
    deny: Vec<Spanned<Rule>>,
    allow: Vec<Spanned<Rule>>,
}

/// A rule holds where each key that it has fits, and a key fits where any of its values does.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a rule under [[deny]] or [[allow]]")]
pub(super) struct Rule {
    capability: Many<Any<Capability>>,
    diagnostic: Many<Any<Code>>,
    target: Many<Any<Target>>,
    package: Many<PackagePattern>,
    scope: Many<ScopeWord>,
    path: Many<PathPattern>,
    pub reason: Option<String>,
    #[serde(skip)]
    pub line: usize,
}

/// One thing that a policy may object to.
pub(super) struct Case<'c> {
    pub subject: &'c Subject,
    pub package: &'c PackageRef,
    /// The bundled package that the code comes from.
    pub inside: Option<&'c PackageRef>,
    /// The file that ships.
    pub path: &'c str,
}

impl Policy {
    /// `file` is what errors and results call it. An error starts with that name and the line.
    pub fn parse(bytes: &[u8], file: &str) -> Result<Self, Error> {
        if bytes.len() as u64 > limits::POLICY_BYTES {
            return Err(Error(format!("{file} is over the limit of {} bytes; use wider rules", limits::POLICY_BYTES)));
        }
        let source = text::decode(bytes);
        let ends: Vec<_> = source.match_indices('\n').map(|(at, _)| at).collect();
        let line = |offset: usize| 1 + ends.partition_point(|&end| end < offset);
        let fault = |line: usize, cause: &str| Error(format!("{file}:{line}: {cause}"));
        let document: Document = toml::from_str(&source).map_err(|error| {
            let cause = error.message().trim().replace('\n', "; ").replace("unknown field", "unknown key");
            let cause = cause.replace(
                "invalid type: map, expected a sequence",
                "a rule starts with [[deny]] or [[allow]], in double brackets",
            );
            fault(line(error.span().map_or(0, |span| span.start)), text::cut(&cause, 400))
        })?;
        if let Some(version) = document.version.filter(|version| *version.get_ref() != 1) {
            return Err(fault(line(version.span().start), "this release reads version 1 only; upgrade node-scan"));
        }
        let rules = |rules: Vec<Spanned<Rule>>, allows: bool| {
            let placed = rules.into_iter().map(|rule| Rule { line: line(rule.span().start), ..rule.into_inner() });
            placed
                .map(|rule| rule.fault(allows).map(|cause| fault(rule.line, cause)).map_or(Ok(rule), Err))
                .collect::<Result<Vec<_>, _>>()
        };
        Ok(Self { file: file.to_owned(), deny: rules(document.deny, false)?, allow: rules(document.allow, true)? })
    }

    /// The targets that a rule denies a missing binary for.
    pub(super) fn targets(&self) -> impl Iterator<Item = &Target> {
        self.deny.iter().flat_map(|rule| rule.target.iter()).filter_map(Any::one)
    }
}

impl Rule {
    fn has_subject(&self) -> bool {
        !(self.capability.is_empty() && self.diagnostic.is_empty() && self.target.is_empty())
    }

    fn fault(&self, allows: bool) -> Option<&'static str> {
        Some(match () {
            () if !self.has_subject() && self.package.is_empty() && self.scope.is_empty() && self.path.is_empty() => {
                "this rule names nothing; give it a capability, diagnostic, target, package, scope or path"
            }
            () if allows && self.reason.as_ref().is_none_or(|reason| reason.trim().is_empty()) => {
                "an exception needs a reason; add reason = \"…\""
            }
            () if !allows && self.target.iter().any(|target| target.one().is_none()) => {
                "a denied target cannot be \"*\"; name one, such as linux-x64-musl"
            }
            () => return None,
        })
    }

    fn covers(&self, subject: &Subject) -> bool {
        match subject {
            Subject::Capability(capability) => self.capability.iter().any(|named| named.holds(capability)),
            Subject::Diagnostic(code) => self.diagnostic.iter().any(|named| named.holds(code)),
            Subject::Target(target) => self.target.iter().any(|named| named.holds(target)),
            Subject::Package => false,
        }
    }

    /// Where a version or scope is not known, it may be the denied one. Without a subject, a rule denies the package itself.
    pub fn denies(&self, case: &Case) -> bool {
        let packages = || [case.package].into_iter().chain(case.inside);
        // A production install leaves development packages in the lockfile.
        let is_there = !self.package.is_empty() || case.package.origin != super::Origin::Locked;
        (if self.has_subject() { self.covers(case.subject) } else { *case.subject == Subject::Package && is_there })
            && self.package.fits(|pattern| packages().any(|package| pattern.may_hold(package)))
            && self.scope.fits(|scope| scope.may_hold(case.package.scope))
            && self.path.fits(|pattern| pattern.holds(case.path, &case.package.path))
    }

    /// An exception holds only for what is known to fit. Without a subject, it covers them all.
    pub fn allows(&self, case: &Case) -> bool {
        (!self.has_subject() || self.covers(case.subject))
            && self
                .package
                .fits(|pattern| [case.package].into_iter().chain(case.inside).any(|package| pattern.holds(package)))
            && self.scope.fits(|scope| scope.holds(case.package.scope))
            && self.path.fits(|pattern| pattern.holds(case.path, &case.package.path))
    }

    /// What an exception lists that none of the cases which it excused needed. `targets` are those that were checked.
    pub fn unused(&self, excused: &[&Case], targets: &[Target]) -> Vec<String> {
        let checked = |target: &Any<Target>| targets.iter().any(|checked| target.holds(checked));
        if excused.is_empty() {
            let idle = !self.target.is_empty()
                && !self.target.iter().any(checked)
                && self.capability.is_empty()
                && self.diagnostic.is_empty();
            let names: Vec<_> = self.package.iter().map(|pattern| pattern.written.as_str()).collect();
            let what = if names.is_empty() {
                "this exception".to_owned()
            } else {
                format!("the exception for {}", names.join(", "))
            };
            return Vec::from_iter((!idle).then_some(what));
        }
        let capabilities =
            self.capability.iter().filter_map(Any::one).map(|&capability| Subject::Capability(capability));
        let codes = self.diagnostic.iter().filter_map(Any::one).map(|&code| Subject::Diagnostic(code));
        let targets =
            self.target.iter().filter(|target| checked(target)).filter_map(Any::one).cloned().map(Subject::Target);
        let subjects = capabilities
            .chain(codes)
            .chain(targets)
            .filter(|subject| excused.iter().all(|case| case.subject != subject));
        let is_needed = |pattern: &PackagePattern| {
            excused
                .iter()
                .flat_map(|case| [case.package].into_iter().chain(case.inside))
                .any(|package| pattern.holds(package))
        };
        let packages = self.package.iter().filter(|pattern| !is_needed(pattern)).map(|pattern| pattern.written.clone());
        subjects
            .map(|subject| subject.word())
            .chain(packages)
            .map(|word| format!("\"{word}\" in this exception"))
            .collect()
    }
}
