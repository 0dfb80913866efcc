//! Arguments in, exit status out. Each command has a file of its own.

mod check;
mod context;
mod describe;
mod diff;
mod fix;
mod manual;
mod output;
mod progress;
mod query;
mod report;
mod resolve;
mod sbom;
mod scan;
mod schema;
mod show;
mod source;
mod summary;
mod typecheck;
mod validate;
mod why;

use std::io::Write;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::support::text;

/// Says what is in a Node.js deployment, what it can do, and where the proof is, without running any of it.
#[derive(Parser)]
#[command(
    name = "node-scan",
    version,
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    arg_required_else_help = true
)]
#[command(after_help = "Exit status: 0 when the command did its job, 1 when a gate failed, 2 when it could not run.")]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    scan: scan::Arguments,
}

#[derive(Subcommand)]
enum Command {
    /// Write the records of an input as NDJSON (the default command)
    Scan(scan::Arguments),
    /// Show on one screen who can spawn, evaluate, connect, load native code or run at install
    Summary(summary::Arguments),
    /// Show what installs a package, and the import chain to a capability or file
    Why(why::Arguments),
    /// Show what an upgrade brings: new capabilities, install scripts, native files and bundled packages
    Diff(diff::Arguments),
    /// Hold an input against the policy in node-scan.toml, or its addons against a target system
    Check(check::Arguments),
    /// Write a CycloneDX bill of materials, with bundled packages, native files and WASM
    Sbom(sbom::Arguments),
    /// Write one HTML file to browse packages, evidence and bundles offline
    Report(report::Arguments),
    /// Write down how a repository is built, tested and deployed
    Context(context::Arguments),
    /// Ask a repository who depends on a package, imports or tests a file, or uses a symbol
    Query(query::Arguments),
    /// Write down what a codebase is at a commit: its interfaces, behaviors, tests and gaps
    Describe(describe::Arguments),
    /// Upgrade a package or a base image on a copy, check it, and show the diff
    Fix(fix::Arguments),
    /// Run the project's tsc here and at a commit, and fail only on new errors
    Typecheck(typecheck::Arguments),
    /// Show which file an import means, and the steps that decide it
    Resolve(resolve::Arguments),
    /// Hold a saved scan against the record contract
    Validate(validate::Arguments),
    /// Print the JSON Schema of a record, or of what `context`, `describe`, `fix` or `typecheck` writes
    Schema(schema::Arguments),
    /// Print the completion script for a shell
    Completions(manual::Completions),
    /// Print the man page
    Man(manual::Man),
}

/// How a command that could run ended.
#[derive(PartialEq)]
enum Verdict {
    Passed,
    Failed,
}

/// Why a command could not run: the cause and the cure, in one line.
struct Failure(String);

type Outcome = Result<Verdict, Failure>;

impl From<crate::views::Error> for Failure {
    fn from(error: crate::views::Error) -> Self {
        Self(error.to_string())
    }
}

impl Verdict {
    fn of(passed: bool) -> Self {
        if passed { Self::Passed } else { Self::Failed }
    }
}

pub fn main() -> ExitCode {
    let outcome = match Cli::try_parse() {
        Ok(cli) => run(cli.command.unwrap_or(Command::Scan(cli.scan))),
        Err(error)
            if !error.use_stderr()
                || error.kind() == clap::error::ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand =>
        {
            error.exit()
        }
        Err(error) => Err(usage_failure(&error)),
    };
    match outcome {
        Ok(Verdict::Passed) => ExitCode::SUCCESS,
        Ok(Verdict::Failed) => ExitCode::from(1),
        Err(Failure(message)) => {
            note(&message);
            ExitCode::from(2)
        }
    }
}

fn run(command: Command) -> Outcome {
    match command {
        Command::Scan(arguments) => scan::run(arguments),
        Command::Summary(arguments) => summary::run(arguments),
        Command::Why(arguments) => why::run(arguments),
        Command::Diff(arguments) => diff::run(arguments),
        Command::Check(arguments) => check::run(arguments),
        Command::Sbom(arguments) => sbom::run(arguments),
        Command::Report(arguments) => report::run(arguments),
        Command::Completions(arguments) => manual::completions(arguments),
        Command::Man(arguments) => manual::man(arguments),
        Command::Resolve(arguments) => resolve::run(arguments),
        Command::Validate(arguments) => validate::run(arguments),
        Command::Context(arguments) => context::run(arguments),
        Command::Query(arguments) => query::run(arguments),
        Command::Describe(arguments) => describe::run(arguments),
        Command::Fix(arguments) => fix::run(arguments),
        Command::Typecheck(arguments) => typecheck::run(arguments),
        Command::Schema(arguments) => schema::run(arguments),
    }
}

/// clap's message in one line, without its usage block.
fn usage_failure(error: &clap::Error) -> Failure {
    let text = error.to_string();
    let lines =
        text.lines().map(str::trim).take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
    let cause = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
    Failure(format!("{}; see --help", cause.trim_start_matches("error: ")))
}

/// One line on stderr. A closed stderr is no reason to stop.
fn note(message: &str) {
    let _ = writeln!(std::io::stderr(), "node-scan: {}", text::harmless(message));
}

fn variable_name(written: &str) -> Result<String, &'static str> {
    match written {
        "MODEL_KEY" => Err("the model's key reaches no child"),
        _ if written.is_empty() || written.contains('=') => {
            Err("give a variable's name alone; its value comes from the environment")
        }
        _ => Ok(written.to_owned()),
    }
}
