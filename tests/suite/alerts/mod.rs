//! Alerts, the evidence that `diff` compares, and the lock. Every harmful release here is an inert stand-in that never runs.

mod evidence;
mod lock;
mod rules;

use node_scan::MemoryTree;
use node_scan::views::Diff;

use crate::views::{app, inventory, with};

/// Returns an app that depends on one release of the package `a`, which has these manifest fields and this `index.js`.
pub fn release(version: &str, fields: &str, code: &str) -> MemoryTree {
    with(app(r#""dependencies":{"a":"*"}"#, "require('a')"), &format!("a@{version}"), fields, code)
}

pub fn diff(old: MemoryTree, new: MemoryTree) -> Diff {
    Diff::new(&inventory(old), &inventory(new)).unwrap()
}

/// Returns each alert as its package and kind.
pub fn alerts(old: MemoryTree, new: MemoryTree) -> Vec<String> {
    diff(old, new).alerts.iter().map(|alert| format!("{} {}", alert.package.name, alert.kind)).collect()
}
