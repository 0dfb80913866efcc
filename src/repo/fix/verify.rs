//! What the engines share for `--verify`: the settings for running a project's code, and the results.
//!
//! A signal is the result of one check, such as the install or the tests. A change is verified if no signal fails.

use std::io;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::advisory::Database;
use crate::record::vocabulary;
use crate::repo::jail::{Access, Isolation, Jail, Job, ProcessOutput, Tool};

/// How a project's code is run.
pub struct Settings {
    /// The time limit of each step.
    pub seconds: u64,
    /// The code may run even if the host has no sandbox.
    pub allows_unisolated: bool,
    /// The names of the host's variables that the project's code gets.
    pub variables: Vec<String>,
    /// The packages whose alerts the user has read and accepts.
    pub accepted: Vec<String>,
    /// The advisories that a change must not bring in, if there are any to look at.
    pub advisories: Option<Database>,
    /// It is told of each long step as that starts.
    pub announce: fn(&str),
}

vocabulary! {
    Status {
        Passed = "passed",
        Failed = "failed",
        NotApplicable = "not-applicable",
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Signal {
    pub name: &'static str,
    pub status: Status,
    pub detail: String,
    pub log: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Verification {
    /// No signal failed.
    pub passed: bool,
    /// Where a program ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub isolation: Option<Isolation>,
    pub signals: Vec<Signal>,
    /// Why the change is not verified even if no signal failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unverified: Option<&'static str>,
}

/// Why a step is refused if [`Settings::may_run`] says no.
pub const REFUSAL: &str =
    "it runs the project's code, and this host cannot isolate that; install bubblewrap, or add --allow-unisolated";
/// The name of the signal for the type check.
pub const TYPES: &str = "typecheck.typescript";

impl Signal {
    pub fn passed(name: &'static str, detail: impl Into<String>, log: String) -> Self {
        Self { name, status: Status::Passed, detail: detail.into(), log }
    }

    pub fn failed(name: &'static str, detail: impl Into<String>, log: String) -> Self {
        Self { status: Status::Failed, ..Self::passed(name, detail, log) }
    }

    pub fn not_applicable(name: &'static str, detail: impl Into<String>) -> Self {
        Self { status: Status::NotApplicable, ..Self::passed(name, detail, String::new()) }
    }

    /// Returns the signal for a command that has run. It passes if the command exited with 0.
    pub fn of_command(name: &'static str, command: &str, output: &ProcessOutput) -> Self {
        let status = if output.passed() { Status::Passed } else { Status::Failed };
        Self { name, status, detail: format!("{command} {}", output.end), log: output.tail() }
    }
}

impl Verification {
    pub fn new(isolation: Option<Isolation>, signals: Vec<Signal>) -> Self {
        Self {
            passed: signals.iter().all(|signal| signal.status != Status::Failed),
            isolation,
            signals,
            unverified: None,
        }
    }
}

impl Settings {
    /// Returns whether the project's code may run in this jail.
    pub fn may_run(&self, jail: &Jail) -> io::Result<bool> {
        Ok(self.allows_unisolated || jail.isolation()? != Isolation::None)
    }

    /// Returns a job that runs the project's code in the root of a copy, without the network.
    pub fn job<'j>(&'j self, tool: Tool, arguments: &[&str], copy: &'j Path) -> Job<'j> {
        let arguments = arguments.iter().map(|&word| word.to_owned()).collect();
        Job { tool, arguments, copy, folder: "/", access: Access::Project(&self.variables), seconds: self.seconds }
    }
}
