//! The tests that hold node-scan against real tools. `cargo test` ignores them; `tests/run` installs the tools and runs them.

mod archives;
mod baseline;
mod builtins;
mod bundled;
mod coverage;
mod described;
mod executables;
mod fix;
mod formats;
mod indexer;
mod managers;
mod obfuscator;
mod recipes;
mod rewrite;
mod routes;
mod story;
mod typecheck;

use std::path::Path;
use std::process::Command;

use crate::kit::project;

/// A folder for `PATH` that has only these programs, as on a host that lacks the others.
pub fn only(programs: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    shell(folder.path(), &format!("for name in {programs}; do ln -s \"$(command -v $name)\" .; done"));
    folder
}

/// Whether a process has this word among its arguments.
pub fn is_running(word: &str) -> bool {
    let lines =
        std::fs::read_dir("/proc").unwrap().filter_map(|entry| std::fs::read(entry.ok()?.path().join("cmdline")).ok());
    lines.into_iter().any(|line| line.split(|&byte| byte == 0).any(|argument| argument == word.as_bytes()))
}

#[track_caller]
pub fn wait_until(holds: impl Fn() -> bool) {
    assert!((0..2_400).any(|_| holds() || {
        std::thread::sleep(std::time::Duration::from_millis(50));
        false
    }));
}

/// Runs a shell script that finds node-scan and the npm tools on its `PATH`, and gives its stdout.
#[track_caller]
pub fn shell(folder: &Path, script: &str) -> String {
    let own = Path::new(env!("CARGO_BIN_EXE_node-scan")).parent().unwrap();
    let tools = project("tests/tools");
    let path = format!("{}:{}/node_modules/.bin:{}", own.display(), tools.display(), std::env::var("PATH").unwrap());
    let mut command = Command::new("bash");
    command.args(["-euo", "pipefail", "-c", script]).current_dir(folder).env("PATH", path).env("TOOLS", tools);
    let output = command.output().unwrap();
    let stdout = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{script}\n{stdout}\n{}", String::from_utf8_lossy(&output.stderr));
    stdout
}
