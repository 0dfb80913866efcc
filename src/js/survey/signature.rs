//! Recognises the bundler that produced a file, by matching its names, strings and comments against the signatures in
//! the catalog.

use std::sync::LazyLock;

use super::packages::path_in_comment;
use crate::catalog::{BUNDLERS, Shape, Signature, wildcard_matches};
use crate::js::comments::Comment;
use crate::js::ir::{Function, Ir, Kind, NodeId, VarId, VarRole};
use crate::js::module_tables::ModuleTables;

/// Rules out most names by their first byte and length alone. For each first byte, it has a bit for each length that a
/// pattern can match.
struct NameFilter([u32; 256]);

impl NameFilter {
    fn new<'a>(patterns: impl Iterator<Item = &'a String>) -> Self {
        let mut lengths = [0; 256];
        for pattern in patterns {
            let least = pattern.replace('*', "").len().min(31);
            lengths[usize::from(pattern.as_bytes()[0])] |=
                if pattern.contains('*') { u32::MAX << least } else { 1 << least };
        }
        Self(lengths)
    }

    #[inline]
    fn may_match(&self, name: &str) -> bool {
        name.as_bytes().first().is_some_and(|&first| self.0[usize::from(first)] >> name.len().min(31) & 1 == 1)
    }
}

/// The filter for every name and string that any signature mentions.
static NAMES: LazyLock<NameFilter> = LazyLock::new(|| {
    let names = |row: &'static Signature| {
        let plain = [&row.declared, &row.member, &row.global, &row.string].into_iter().flatten();
        plain.chain(row.near.iter().map(|near| &near.name))
    };
    NameFilter::new(BUNDLERS.signatures.iter().flat_map(names))
});

/// Collects the signatures that match while the survey passes over the nodes.
pub(super) struct Matcher<'a> {
    ir: &'a Ir,
    text: &'a [u8],
    names: &'static NameFilter,
    /// For each signature, the earliest offset at which it matches.
    found: Vec<Option<u32>>,
    /// How many more places may be tested against a `near` pattern. A limit is safe because helpers come first in a
    /// bundle.
    near_tests_left: u32,
}

impl<'a> Matcher<'a> {
    pub fn new(ir: &'a Ir, text: &'a str) -> Self {
        Self {
            ir,
            text: text.as_bytes(),
            names: &NAMES,
            found: vec![None; BUNDLERS.signatures.len()],
            near_tests_left: 2_000,
        }
    }

    /// Records `at` for each signature that passes the test and has no earlier match.
    fn record(&mut self, at: u32, test: impl Fn(&Signature) -> bool) {
        for (row, found) in BUNDLERS.signatures.iter().zip(&mut self.found) {
            if found.is_none_or(|earlier| at < earlier) && test(row) {
                *found = Some(at);
            }
        }
    }

    /// Tests the name of a property that is accessed on `object`.
    #[inline]
    pub fn member(&mut self, node: NodeId, object: NodeId, name: &str) {
        if self.names.may_match(name) {
            let on_global = self.ir.var(object).is_some_and(|var| !matches!(self.ir[var].role, VarRole::Declared));
            self.record(self.ir[node].start, |row| {
                let any_fits = |patterns: &[String]| patterns.iter().any(|pattern| wildcard_matches(pattern, name));
                any_fits(&row.member) || on_global && any_fits(&row.global)
            });
            self.near(node, name);
        }
    }

    /// Tests the name of a property in an object literal.
    #[inline]
    pub fn prop(&mut self, node: NodeId, name: &str) {
        if self.names.may_match(name) {
            self.near(node, name);
        }
    }

    /// Tests a string. It counts as an assigned key or as part of a concatenation, but not where code merely looks for it.
    #[inline]
    pub fn string(&mut self, node: NodeId, text: &str) {
        if self.names.may_match(text) {
            let user = self.ir.kind(self.ir[node].parent);
            if let Kind::Store { object, key, .. } = *user
                && key == node
            {
                self.member(node, object, text);
            } else if matches!(user, Kind::Concat { .. }) {
                self.record(self.ir[node].start, |row| row.string.iter().any(|known| known == text));
            }
        }
    }

    /// Tests the source text around a name against the regular expressions that signatures have for that name.
    fn near(&mut self, node: NodeId, name: &str) {
        const REACH: usize = 100;
        if self.near_tests_left > 0 {
            self.near_tests_left -= 1;
            let at = self.ir[node].start as usize;
            let around = self.text.get(at.saturating_sub(REACH)..self.text.len().min(at + REACH)).unwrap_or_default();
            self.record(at as u32, |row| {
                row.near.iter().any(|near| near.name == name && near.regex().is_match(around))
            });
        }
    }

    /// Tests the variables, the comments and the shape of the file, then returns the bundler of the first signature
    /// that matches. If the earliest match is at the top level and from a bundler that hoists modules, only such
    /// bundlers count.
    pub fn bundler(mut self, tables: &ModuleTables, comments: &[Comment]) -> Option<&'static str> {
        let (ir, names) = (self.ir, self.names);
        for (var, id) in ir.vars.iter().zip(0..).filter(|(var, _)| names.may_match(&var.name)) {
            if var.role == VarRole::Global {
                for read in ir.reads(VarId(id)).take(16) {
                    self.near(read, &var.name);
                }
            } else if let Some(&write) = var.writes.first() {
                self.record(ir[write].start, |row| {
                    row.declared.iter().any(|pattern| wildcard_matches(pattern, &var.name))
                });
            }
        }
        for comment in comments.iter().filter(|comment| !comment.block) {
            let text = comment.text.trim_start();
            self.record(comment.at as u32, |row| row.comment.iter().any(|start| starts_with_words(text, start)));
        }
        let path_comment =
            comments.iter().find(|comment| comment.flush && !comment.block && path_in_comment(comment).is_some());
        let text = self.text;
        self.record(u32::MAX, |row| {
            row.shape.iter().any(|shape| match shape {
                Shape::TableLoader => tables.has_loader(),
                Shape::TableChunk => tables.is_chunk(),
                Shape::DependencyTable => !tables.dependents.is_empty(),
                Shape::PathComment => path_comment.is_some(),
                Shape::PathCommentAndTabs => path_comment.is_some_and(|comment| is_tabbed(&text[comment.at..])),
            })
        });
        let matching = || BUNDLERS.signatures.iter().zip(&self.found).filter_map(|(row, at)| Some((row, (*at)?)));
        // A table of modules comes before its loader, so the helpers in its first module must not count.
        let top_level = |at: u32| at < 4_000 && ir.functions.iter().skip(1).take(64).all(|func| !wraps(ir, func, at));
        let hoisted = matching().min_by_key(|(_, at)| *at).is_some_and(|(row, at)| row.hoists && top_level(at));
        matching().find(|(row, _)| row.hoists || !hoisted).map(|(row, _)| row.bundler.as_str())
    }
}

/// Returns whether a function is larger than a helper and starts before `at`, so that it may enclose that offset.
fn wraps(ir: &Ir, func: &Function, at: u32) -> bool {
    ir[func.node].start < at && func.node.0 - func.start.0 > 200
}

/// Returns whether the first indented line of code starts with a tab.
fn is_tabbed(text: &[u8]) -> bool {
    let indented = text.windows(3).find(|start| matches!(start, [b'\n', b'\t', _] | [b'\n', b' ', b' ']));
    indented.is_some_and(|start| start[1] == b'\t')
}

/// Returns whether `text` starts with `start`, and that prefix does not end in the middle of a word.
fn starts_with_words(text: &str, start: &str) -> bool {
    text.strip_prefix(start)
        .is_some_and(|rest| !start.ends_with(char::is_alphanumeric) || !rest.starts_with(char::is_alphanumeric))
}
