//! The `fix` command. It runs an engine on a copy, writes the patch if asked to, and prints the report.

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::{ArgGroup, Subcommand};

use super::running::Running;
use crate::cli::output::{Destination, escape_controls_in_lines};
use crate::cli::show::Format;
use crate::cli::{Outcome, Verdict, note, progress, source};
use crate::repo::fix::image::{self, Reference};
use crate::repo::fix::npm::{self, Wanted};
use crate::repo::fix::verify::{Settings, Status};
use crate::repo::fix::{self, Report};
use crate::views::Target;

#[derive(clap::Args)]
pub(in crate::cli) struct Arguments {
    #[command(subcommand)]
    engine: Engine,
    /// The repository
    #[arg(long, global = true, value_name = "FOLDER", default_value = ".")]
    repo: PathBuf,
    /// Change the repository: all files or none, and with --verify only if that passes
    #[arg(long, global = true)]
    write: bool,
    /// Install, build, test and type-check the change on a copy, and hold it against the alerts and the policy
    #[arg(long, global = true)]
    verify: bool,
    /// With --verify, let the alerts of this package pass; may be repeated
    #[arg(long, global = true, value_name = "PACKAGE", requires = "verify")]
    accept: Vec<String>,
    /// text is the diff, with all else on stderr
    #[arg(long, global = true, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    running: Running,
}

#[derive(Subcommand)]
enum Engine {
    /// Move an npm package to a range, or past an advisory
    #[command(group(ArgGroup::new("goal").required(true)))]
    Npm {
        /// The package. An advisory of one package names it
        #[arg(required_unless_present = "advisory")]
        package: Option<String>,
        /// The versions that are wanted. The lowest is taken
        #[arg(long, value_name = "RANGE", group = "goal")]
        to: Option<String>,
        /// An advisory in OSV's JSON. The lowest later version that it does not affect is taken
        #[arg(long, value_name = "FILE", group = "goal")]
        advisory: Option<PathBuf>,
        /// Take a version of another major release too
        #[arg(long)]
        allow_major: bool,
        /// The registry, in place of the one in your own npm settings
        #[arg(long, value_name = "URL")]
        registry: Option<String>,
        /// Let the repository's .npmrc choose registries and programs, and npm start git
        #[arg(long)]
        trust_npmrc: bool,
    },
    /// Replace a base image in each Dockerfile
    BaseImage {
        /// The image to replace. A tag alone also means that tag with any digest
        old: Reference,
        /// The image to use
        new: Reference,
        /// Only this Dockerfile, from the repository's root; may be repeated
        #[arg(long, value_name = "FILE")]
        file: Vec<String>,
        /// A saved scan, or any input, with the addons that must load [default: the repository]
        #[arg(long, value_name = "INPUT")]
        scan: Option<PathBuf>,
        /// The new image's system, as in linux-x64-musl, where its name does not tell
        #[arg(long)]
        target: Option<Target>,
    },
}

/// Writes everything in the report but the diff to stderr.
fn print_notes(report: &Report, wants_write: bool) {
    const LOG_LINES: usize = 30;
    for warning in &report.warnings {
        note(&format!("warning: {warning}"));
    }
    for signal in report.verification.iter().flat_map(|verification| &verification.signals) {
        note(&format!("{}: {}: {}", signal.name, signal.status.as_str().replace('-', " "), signal.detail));
        if signal.status == Status::Failed {
            let lines: Vec<_> = signal.log.lines().filter(|line| !line.trim().is_empty()).collect();
            for line in &lines[lines.len().saturating_sub(LOG_LINES)..] {
                note(&format!("  | {}", line.replace('\t', "  ")));
            }
        }
    }
    match &report.outcome {
        fix::Outcome::NotApplicable { reason } => {
            note(&format!("not applicable ({}): {}", reason.code, reason.message))
        }
        fix::Outcome::Applied { files, notes } => {
            for line in notes {
                note(line);
            }
            let verified = report.verification.as_ref().map(|verification| verification.passed);
            let verdict = verified.map_or("", |passed| if passed { ", verified" } else { ", but not verified" });
            let writing = if report.written {
                &format!("wrote {}", files.join(", "))
            } else if wants_write || verified == Some(false) {
                "nothing was written"
            } else {
                "add --write to change the repository"
            };
            note(&format!("applied {}{verdict}; {writing}", report.recipe.as_deref().unwrap_or_default()));
        }
    }
}

pub(super) fn run(Arguments { engine, repo, write, verify, accept, format, running }: Arguments) -> Outcome {
    progress::start_log(false);
    let settings = Settings { accepted: accept, ..running.settings() };
    let mut report = match engine {
        Engine::Npm { package, to, advisory, allow_major, registry, trust_npmrc } => {
            let (package, wanted) = match advisory {
                Some(file) => Wanted::advisory(&file, package.as_deref())?,
                None => (package.unwrap_or_default(), Wanted::within(&to.unwrap_or_default())?),
            };
            let request = npm::Request { package, wanted, allow_major, registry, trust_npmrc };
            npm::fix(&repo, request, &settings, verify)?
        }
        Engine::BaseImage { old, new, file, scan, target } => {
            let scan = scan.map(|input| source::inventory(&input, &Default::default())).transpose()?;
            image::fix(&repo, &image::Request { old, new, files: file, scan, target }, verify)?
        }
    };
    let passed = report.patch.is_some() && report.verification.as_ref().is_none_or(|verification| verification.passed);
    if write
        && passed
        && let Some(patch) = &report.patch
    {
        patch.write()?;
        report.written = true;
    }
    let stdout = Destination::new(None)?;
    match format {
        Format::Json => stdout.json(&report)?,
        Format::Text => {
            let diff = report.diff.as_deref().unwrap_or_default();
            // A pipe gets the exact bytes that `git apply` needs.
            stdout.text(&if std::io::stdout().is_terminal() {
                escape_controls_in_lines(diff)
            } else {
                diff.to_owned()
            })?;
            print_notes(&report, write);
        }
    }
    Ok(Verdict::of(passed))
}
