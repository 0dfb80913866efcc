//! The tests that hold node-scan against real tools. `cargo test` ignores them; `tests/run` installs the tools and runs them.

mod archives;
mod formats;
mod indexer;
mod recipes;
mod story;

use std::path::Path;
use std::process::Command;

use crate::kit::project;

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
