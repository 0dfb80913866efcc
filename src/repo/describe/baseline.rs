//! Finds the command that runs the tests and, if the user permits it, runs it once in the jail.

use std::io;
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::codebase::Codebase;
use super::documents::Document;
use super::error::Error;
use super::gap::{GapKind, Gaps};
use super::program::Program;
use super::source::Cite;
use crate::catalog::REPOSITORY;
use crate::record::vocabulary;
use crate::repo::jail::{Access, End, Isolation, Jail, Job, Tool};
use crate::support::path;

#[derive(Serialize, JsonSchema)]
pub struct TestCommand {
    pub command: String,
    /// The folder in which the command starts.
    pub folder: String,
    /// The script behind `npm test`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub script: Option<String>,
    /// The place of the script, or of what shows that the framework is in use.
    #[serde(flatten)]
    pub at: Cite,
}

vocabulary! {
    Outcome {
        Passed = "passed",
        Failed = "failed",
        TimedOut = "timed-out",
        NotRun = "not-run",
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Baseline {
    pub outcome: Outcome,
    /// Why it did not run, or how it ended.
    pub reason: String,
    #[serde(flatten)]
    pub run: Option<Run>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub isolation: Isolation,
    pub limit_seconds: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// The number of tests that passed, as the test runner's summary states it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passed: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed: Option<u64>,
    /// The file of the record that has the end of its output. It holds times, so it differs from run to run.
    pub log: &'static str,
    #[serde(skip)]
    pub text: String,
}

/// The user's permission to run the tests, with a time limit and the environment variables to pass on.
pub struct Permission {
    pub seconds: u64,
    pub variables: Vec<String>,
}

/// Returns the project's test script, or else the command of its test framework, or else `node --test` if a test uses that.
pub fn command(codebase: &Codebase, documents: &[Document], program: &Program) -> Option<TestCommand> {
    let project = codebase.repo.main_project();
    let folder = project.map_or("/", |project| project.folder);
    let manifest = documents.iter().find(|document| document.source.path == path::child(folder, "package.json"));
    let root = manifest.and_then(|manifest| Some((manifest, manifest.roots.first()?)));
    let found = |command: &str, script, at| {
        Some(TestCommand { command: command.to_owned(), folder: path::relative(folder).to_owned(), script, at })
    };
    if let Some((manifest, entry)) =
        root.and_then(|(manifest, root)| Some((manifest, root.get("scripts")?.entry("test")?)))
        && project.and_then(|project| project.manifest?.test_script()).is_some()
    {
        return found("npm test", manifest.safe(&entry.value).as_str().map(str::to_owned), manifest.cite(entry));
    }
    for tool in REPOSITORY.test_framework.iter().filter(|tool| !tool.packages.is_empty()) {
        let Some(sign) = project.and_then(|project| codebase.repo.tool_evidence(project, tool).into_iter().next())
        else {
            continue;
        };
        let (file, field) = sign.split_once(": ").unwrap_or((&sign, ""));
        let named = root
            .zip(field.split_once('.'))
            .and_then(|((manifest, root), (field, name))| Some(manifest.cite(root.get(field)?.entry(name)?)));
        let run = if tool.name == "vitest" { " run" } else { "" };
        return found(&format!("npm exec --no -- {}{run}", tool.phrases[0]), None, named.unwrap_or(Cite::new(file, 1)));
    }
    let mut tests = program.modules.iter().filter(|module| module.is_test);
    let import = tests.find_map(|module| Some(module.source.cite(module.source.text.find("node:test")?)))?;
    found("node --test", None, import)
}

/// Returns the last count for `word` (`pass` or `fail`) in the summary of Node, Jest, Vitest, Mocha, AVA or TAP.
pub(super) fn summary_count(log: &str, word: &str) -> Option<u64> {
    static SUM: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^(?:#|ℹ) (pass|fail) +([0-9]+)$|([0-9]+) (?:tests? )?(pass|fail)(?:ed|ing)")
            .expect("the pattern is valid")
    });
    let lines = log.lines().filter(|line| !line.contains("Test Suites:") && !line.contains("Test Files"));
    let sums = lines
        .flat_map(|line| SUM.captures_iter(line))
        .filter(|sum| sum.get(1).or(sum.get(4)).is_some_and(|found| found.as_str() == word));
    sums.last().and_then(|sum| sum.get(2).or(sum.get(3))?.as_str().parse().ok())
}

/// Runs the tests in the jail, on a copy of the codebase.
fn run(codebase: &Codebase, command: &TestCommand, permission: &Permission, gaps: &Gaps) -> io::Result<Baseline> {
    let jail = Jail::new(&codebase.place)?;
    let copy = jail.place("codebase");
    let isolation = jail.isolation()?;
    codebase.around.copy_to(&copy, |file| codebase.reads(file) || path::is_installed(file))?;
    let mut words = command.command.split(' ').map(str::to_owned);
    let tool = if words.next().as_deref() == Some("npm") { Tool::Npm } else { Tool::Node };
    let folder = path::join(&codebase.folder, &command.folder);
    let access = Access::Project(&permission.variables);
    let seconds = permission.seconds;
    let ran = jail.run(&Job { tool, arguments: words.collect(), copy: &copy, folder: &folder, access, seconds })?;
    if isolation == Isolation::None {
        gaps.whole(GapKind::Isolation, "this host has neither a working bubblewrap nor unshare, so the tests ran with the network and the host's files in reach");
    }
    let (outcome, exit_code) = match ran.end {
        End::Exit(code) => (if code == 0 { Outcome::Passed } else { Outcome::Failed }, Some(code)),
        End::Signal(_) => (Outcome::Failed, None),
        End::TimedOut(_) => (Outcome::TimedOut, None),
    };
    let manifest = codebase.repo.main_project().and_then(|project| project.manifest);
    let has_dependencies = manifest.is_some_and(|manifest| !manifest.dependencies.is_empty());
    let is_installed =
        path::ancestors(&folder).any(|above| codebase.around.folder(&path::child(above, "node_modules")).is_some());
    let mut reason = format!("{} {}", command.command, ran.end);
    if !ran.passed() && has_dependencies && !is_installed {
        reason += "; its dependencies are not installed, and the jail has no network";
    }
    let text = ran.tail();
    let (passed, failed) = (summary_count(&text, "pass"), summary_count(&text, "fail"));
    let run = Run { isolation, limit_seconds: seconds, exit_code, passed, failed, log: "baseline.log", text };
    Ok(Baseline { outcome, reason, run: Some(run) })
}

/// Runs the tests, or records why they did not run. It fails only if the user interrupts it.
pub fn baseline(
    codebase: &Codebase,
    command: Option<&TestCommand>,
    permission: Option<&Permission>,
    gaps: &Gaps,
) -> Result<Baseline, Error> {
    let reason = match (command, permission) {
        (None, _) => "there is no test script, and no test framework was found".to_owned(),
        (_, None) => "--may-run was not given".to_owned(),
        (Some(command), Some(permission)) => match run(codebase, command, permission, gaps) {
            Ok(baseline) => return Ok(baseline),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return Err(Error::Interrupted(error)),
            Err(error) => format!("the tests could not start: {error}"),
        },
    };
    gaps.whole(GapKind::Baseline, &reason);
    Ok(Baseline { outcome: Outcome::NotRun, reason, run: None })
}
