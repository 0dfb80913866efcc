//! The command line. It parses the arguments, runs one command, and turns the outcome into an exit status.
//!
//! Each command has a file with its `Arguments` and a `run` function. The doc comments on the clap types are the text
//! of `--help`.

mod advisories;
mod audit;
mod check;
mod diff;
mod index;
mod manual;
mod outcome;
mod output;
mod policy;
mod progress;
mod reach;
mod report;
#[cfg_attr(not(feature = "repository"), path = "no_repository.rs")]
mod repository;
mod resolve;
mod sbom;
mod scan;
mod schema;
mod show;
mod source;
mod summary;
mod validate;
mod why;

use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{Parser, Subcommand};

use crate::support::signals;
use outcome::{Failure, Outcome, Verdict, failing_on_panic};
use output::note;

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
    /// Show what installs a package, the import chain to a capability or file, the calls to a function, or whether an advisory applies
    Why(why::Arguments),
    /// Say which functions can run from the entries, and which packages never load
    Reach(reach::Arguments),
    /// Say which advisories apply, also inside bundles, and which of them can run
    Audit(audit::Arguments),
    /// Show what an upgrade brings: new capabilities, install scripts, native files and bundled packages
    Diff(diff::Arguments),
    /// Hold an input against the policy in node-scan.toml, or its addons against a target system
    Check(check::Arguments),
    /// Write a CycloneDX bill of materials, with bundled packages, native files and WASM
    Sbom(sbom::Arguments),
    /// Write one HTML file to browse packages, evidence and bundles offline
    Report(report::Arguments),
    /// Write the fingerprints of packages, by which --index recognises them in minified bundles
    Index(index::Arguments),
    #[command(flatten)]
    Repository(repository::Command),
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

/// Runs `node-scan` with the arguments of this process.
///
/// Unlike the rest of the crate, this treats the process as its own: it may install signal handlers and a panic hook.
pub fn main() -> ExitCode {
    signals::opt_in();
    let outcome = match Cli::try_parse() {
        Ok(cli) => failing_on_panic(|| run(cli.command.unwrap_or(Command::Scan(cli.scan)))),
        // clap itself prints the help and the version.
        Err(error) if error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => error.exit(),
        Err(error) if !error.use_stderr() => error.exit(),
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
        Command::Reach(arguments) => reach::run(arguments),
        Command::Audit(arguments) => audit::run(arguments),
        Command::Summary(arguments) => summary::run(arguments),
        Command::Why(arguments) => why::run(arguments),
        Command::Diff(arguments) => diff::run(arguments),
        Command::Check(arguments) => check::run(arguments),
        Command::Sbom(arguments) => sbom::run(arguments),
        Command::Report(arguments) => report::run(arguments),
        Command::Index(arguments) => index::run(arguments),
        Command::Completions(arguments) => manual::completions(arguments),
        Command::Man(arguments) => manual::man(arguments),
        Command::Resolve(arguments) => resolve::run(arguments),
        Command::Validate(arguments) => validate::run(arguments),
        Command::Repository(command) => repository::run(command),
        Command::Schema(arguments) => schema::run(arguments),
    }
}

/// Returns clap's message in one line, without its usage block.
fn usage_failure(error: &clap::Error) -> Failure {
    let text = error.to_string();
    let lines =
        text.lines().map(str::trim).take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
    let cause = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
    Failure(format!("{}; see --help", cause.trim_start_matches("error: ")))
}
