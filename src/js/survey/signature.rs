//! Names the bundler whose signature the code has.

use std::sync::LazyLock;

use super::packages::path_in_comment;
use crate::catalog::{BUNDLERS, Shape, Signature, fits};
use crate::js::comments::Comment;
use crate::js::ir::{Function, Ir, Kind, NodeId, VarId, VarRole};
use crate::js::module_tables::ModuleTables;

/// Tells most names from those in a list by their first byte and length alone.
struct Sieve([u32; 256]);

impl Sieve {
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
    fn may_hold(&self, name: &str) -> bool {
        name.as_bytes().first().is_some_and(|&first| self.0[usize::from(first)] >> name.len().min(31) & 1 == 1)
    }
}

static NAMES: LazyLock<Sieve> = LazyLock::new(|| {
    let names = |row: &'static Signature| {
        [&row.declared, &row.member, &row.global, &row.string]
            .into_iter()
            .flatten()
            .chain(row.near.iter().map(|near| &near.name))
    };
    Sieve::new(BUNDLERS.signatures.iter().flat_map(names))
});

pub(super) struct Matcher<'a> {
    ir: &'a Ir,
    text: &'a [u8],
    names: &'static Sieve,
    /// For each row that holds, where it first does.
    found: Vec<Option<u32>>,
    /// How many more places may be held against a `near` pattern. Helpers stand at the top of a bundle.
    looks: u32,
}

impl<'a> Matcher<'a> {
    pub fn new(ir: &'a Ir, text: &'a str) -> Self {
        Self { ir, text: text.as_bytes(), names: &NAMES, found: vec![None; BUNDLERS.signatures.len()], looks: 2_000 }
    }

    fn try_rows(&mut self, at: u32, holds: impl Fn(&Signature) -> bool) {
        for (row, found) in BUNDLERS.signatures.iter().zip(&mut self.found) {
            if found.is_none_or(|earlier| at < earlier) && holds(row) {
                *found = Some(at);
            }
        }
    }

    #[inline]
    pub fn member(&mut self, node: NodeId, object: NodeId, name: &str) {
        if self.names.may_hold(name) {
            let on_global = self.ir.var(object).is_some_and(|var| !matches!(self.ir[var].role, VarRole::Declared));
            self.try_rows(self.ir[node].start, |row| {
                row.member.iter().chain(row.global.iter().filter(|_| on_global)).any(|pattern| fits(pattern, name))
            });
            self.near(node, name);
        }
    }

    #[inline]
    pub fn prop(&mut self, node: NodeId, name: &str) {
        if self.names.may_hold(name) {
            self.near(node, name);
        }
    }

    /// A string counts where it is a key or is thrown, not where code merely looks for it.
    #[inline]
    pub fn string(&mut self, node: NodeId, text: &str) {
        if self.names.may_hold(text) {
            let user = self.ir.kind(self.ir[node].parent);
            if let Kind::Store { object, key, .. } = *user
                && key == node
            {
                self.member(node, object, text);
            } else if matches!(user, Kind::Concat { .. }) {
                self.try_rows(self.ir[node].start, |row| row.string.iter().any(|known| known == text));
            }
        }
    }

    fn near(&mut self, node: NodeId, name: &str) {
        const REACH: usize = 100;
        if self.looks > 0 {
            self.looks -= 1;
            let at = self.ir[node].start as usize;
            let around = self.text.get(at.saturating_sub(REACH)..self.text.len().min(at + REACH)).unwrap_or_default();
            self.try_rows(at as u32, |row| {
                row.near.iter().any(|near| near.name == name && near.regex().is_match(around))
            });
        }
    }

    pub fn bundler(mut self, tables: &ModuleTables, comments: &[Comment]) -> Option<&'static str> {
        let (ir, names) = (self.ir, self.names);
        for (var, id) in ir.vars.iter().zip(0..).filter(|(var, _)| names.may_hold(&var.name)) {
            if var.role == VarRole::Global {
                ir.reads(VarId(id)).take(16).for_each(|read| self.near(read, &var.name));
            } else if let Some(&write) = var.writes.first() {
                self.try_rows(ir[write].start, |row| row.declared.iter().any(|pattern| fits(pattern, &var.name)));
            }
        }
        for comment in comments.iter().filter(|comment| !comment.block) {
            let text = comment.text.trim_start();
            self.try_rows(comment.at as u32, |row| row.comment.iter().any(|start| starts_with_words(text, start)));
        }
        let path_comment =
            comments.iter().find(|comment| comment.flush && !comment.block && path_in_comment(comment).is_some());
        let text = self.text;
        self.try_rows(u32::MAX, |row| {
            row.shape.iter().any(|shape| match shape {
                Shape::TableLoader => tables.has_loader(),
                Shape::TableChunk => tables.is_chunk(),
                Shape::DependencyTable => !tables.dependents.is_empty(),
                Shape::PathComment => path_comment.is_some(),
                Shape::PathCommentAndTabs => path_comment.is_some_and(|comment| is_tabbed(&text[comment.at..])),
            })
        });
        let holding = || BUNDLERS.signatures.iter().zip(&self.found).filter_map(|(row, at)| Some((row, (*at)?)));
        // A table of modules comes before its loader, so the helpers in its first module must not count.
        let top_level = |at: u32| at < 4_000 && ir.functions.iter().skip(1).take(64).all(|func| !wraps(ir, func, at));
        let hoisted = holding().min_by_key(|(_, at)| *at).is_some_and(|(row, at)| row.hoists && top_level(at));
        holding().find(|(row, _)| row.hoists || !hoisted).map(|(row, _)| row.bundler.as_str())
    }
}

/// Whether a function that is no small helper starts before a place, and so may lie around it.
fn wraps(ir: &Ir, func: &Function, at: u32) -> bool {
    ir[func.node].start < at && func.node.0 - func.start.0 > 200
}

/// Whether the first indented line of code starts with a tab.
fn is_tabbed(text: &[u8]) -> bool {
    text.windows(3)
        .find(|start| matches!(start, [b'\n', b'\t', _] | [b'\n', b' ', b' ']))
        .is_some_and(|start| start[1] == b'\t')
}

fn starts_with_words(text: &str, start: &str) -> bool {
    text.strip_prefix(start)
        .is_some_and(|rest| !start.ends_with(char::is_alphanumeric) || !rest.starts_with(char::is_alphanumeric))
}
