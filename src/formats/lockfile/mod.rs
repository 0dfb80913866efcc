//! Reads the lockfiles of npm, pnpm, Yarn and Bun into one kind of graph.
//!
//! [`Lock::parse`] picks a reader by the file's name. Each format has a module of its own, and `graph` has the types
//! and helpers that they share.

mod berry;
mod bun;
mod classic;
mod graph;
mod npm;
mod pnpm;
mod yarn_settings;

pub use graph::{Link, Lock, Locked, Need};
pub use yarn_settings::YarnSettings;

use crate::record::{Code, Problem};

/// The names of lockfiles, in one group for each package manager. Within a group, only the first that exists counts.
pub const NAMES: [&[&str]; 4] =
    [&["npm-shrinkwrap.json", "package-lock.json"], &["pnpm-lock.yaml"], &["yarn.lock"], &["bun.lock", "bun.lockb"]];

/// Returns the package manager that writes the lockfile with one of the [`NAMES`].
pub fn manager(name: &str) -> &'static str {
    match name {
        "pnpm-lock.yaml" => "pnpm",
        "yarn.lock" => "yarn",
        "bun.lock" | "bun.lockb" => "bun",
        _ => "npm",
    }
}

/// Returns whether the text of a `yarn.lock` was written by Yarn 2 or later.
pub fn is_berry(text: &str) -> bool {
    text.lines().any(|line| line.trim_start_matches('"').starts_with("__metadata"))
}

impl Lock {
    /// Reads the lockfile of one of the [`NAMES`]. `settings` is called only for a format that needs them.
    pub fn parse(name: &str, text: &str, settings: impl FnOnce() -> YarnSettings) -> Result<Self, Problem> {
        let manager = manager(name);
        if name == "bun.lockb" {
            let cure = "run `bun install --save-text-lockfile --frozen-lockfile --lockfile-only` to get a bun.lock";
            return Err(Problem::new(Code::LockfileUnsupported, format!("Bun's binary lockfile is not read; {cure}")));
        }
        if text.trim().is_empty() {
            return Err(graph::invalid(format!("it is empty; restore the file, or run `{manager} install`")));
        }
        if let Some(line) = text.lines().position(|line| line.starts_with("<<<<<<<") || line.starts_with(">>>>>>>")) {
            let message = format!(
                "line {} is a merge-conflict marker; resolve the conflict, or run `{manager} install` to rewrite the file",
                line + 1
            );
            return Err(Problem::new(Code::LockfileConflict, message));
        }
        match manager {
            "pnpm" => pnpm::read(text),
            "yarn" if is_berry(text) => berry::read(text, &settings()),
            "yarn" => classic::read(text),
            "bun" => bun::read(text),
            _ => npm::read(text),
        }
    }
}
