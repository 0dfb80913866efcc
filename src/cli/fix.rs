use std::io::IsTerminal;
use std::path::PathBuf;

use clap::{ArgGroup, Subcommand};

use super::output::Destination;
use super::show::{self, Format};
use super::{Failure, Outcome, Verdict, note, progress, source};
use crate::limits;
use crate::repo::fix::image::{self, Reference};
use crate::repo::fix::npm::{self, Wanted};
use crate::repo::fix::verify::{Settings, Status};
use crate::repo::fix::{self, Report};
use crate::support::text;
use crate::views::Target;

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(subcommand)]
    engine: Engine,
    /// The repository
    #[arg(long, global = true, value_name = "FOLDER", default_value = ".")]
    repo: PathBuf,
    /// Change the repository: all files or none, and with --verify only if that passes
    #[arg(long, global = true)]
    write: bool,
    /// Install, build, test and type-check the change on a copy, and look for what it gains
    #[arg(long, global = true)]
    verify: bool,
    /// text is the diff, with all else on stderr
    #[arg(long, global = true, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    running: Running,
}

/// How a project's code runs.
#[derive(clap::Args)]
pub(super) struct Running {
    /// The time that each run of npm, tsc or a script may take
    #[arg(long, global = true, value_name = "SECONDS", default_value_t = limits::STEP_SECONDS, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    step_seconds: u64,
    /// Run the project's code even where neither bubblewrap nor unshare works
    #[arg(long, global = true)]
    allow_unisolated: bool,
    /// A variable that the project's code gets from this environment; may be repeated
    #[arg(long, global = true, value_name = "NAME", value_parser = super::variable_name)]
    pass_env: Vec<String>,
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

impl Running {
    pub(super) fn settings(self) -> Settings {
        Settings { seconds: self.step_seconds, allows_unisolated: self.allow_unisolated, variables: self.pass_env }
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self(error.to_string())
    }
}

/// Each line with what a terminal would obey escaped, but for tabs.
pub(super) fn harmless_lines(lines: &str) -> String {
    lines.lines().map(|line| line.split('\t').map(text::harmless).collect::<Vec<_>>().join("\t") + "\n").collect()
}

fn tell(report: &Report, wants_write: bool) {
    report.warnings.iter().for_each(|warning| note(&format!("warning: {warning}")));
    for signal in report.verification.iter().flat_map(|verification| &verification.signals) {
        note(&format!("{}: {}: {}", signal.name, signal.status.as_str().replace('-', " "), signal.detail));
        let lines: Vec<_> =
            signal.log.lines().filter(|line| signal.status == Status::Failed && !line.trim().is_empty()).collect();
        lines[lines.len().saturating_sub(30)..]
            .iter()
            .for_each(|line| note(&format!("  | {}", line.replace('\t', "  "))));
    }
    match &report.outcome {
        fix::Outcome::NotApplicable { reason } => {
            note(&format!("not applicable ({}): {}", reason.code, reason.message))
        }
        fix::Outcome::Applied { files, notes } => {
            notes.iter().for_each(|line| note(line));
            let verdict = report
                .verification
                .as_ref()
                .map_or("", |it| if it.passed { ", verified" } else { ", but not verified" });
            let fate = match () {
                _ if report.written => format!("wrote {}", files.join(", ")),
                _ if wants_write || report.verification.as_ref().is_some_and(|it| !it.passed) => {
                    "nothing was written".to_owned()
                }
                _ => "add --write to change the repository".to_owned(),
            };
            note(&format!("applied {}{verdict}; {fate}", report.recipe.as_deref().unwrap_or_default()));
        }
    }
}

pub(super) fn run(Arguments { engine, repo, write, verify, format, running }: Arguments) -> Outcome {
    progress::start_log(false);
    let mut report = match engine {
        Engine::Npm { package, to, advisory, allow_major, registry, trust_npmrc } => {
            let (package, wanted) = match advisory {
                Some(file) => Wanted::advisory(&file, package.as_deref())?,
                None => (package.unwrap_or_default(), Wanted::within(&to.unwrap_or_default())?),
            };
            let request =
                npm::Request { package, wanted, allows_major: allow_major, registry, trusts_npmrc: trust_npmrc };
            npm::fix(&repo, request, &running.settings(), verify)?
        }
        Engine::BaseImage { old, new, file, scan, target } => {
            let scan = scan.map(|input| source::inventory(&input)).transpose()?;
            image::fix(&repo, &image::Request { old, new, files: file, scan, target }, verify)?
        }
    };
    let passed = report.patch.is_some() && report.verification.as_ref().is_none_or(|verification| verification.passed);
    if let Some(patch) = report.patch.as_ref().filter(|_| write && passed) {
        patch.write()?;
        report.written = true;
    }
    let (stdout, diff) = (Destination::new(None)?, report.diff.as_deref().unwrap_or_default());
    match format {
        Format::Json => show::json(&stdout, &report)?,
        // A pipe gets the bytes that `git apply` needs.
        Format::Text => stdout
            .text(&if std::io::stdout().is_terminal() { harmless_lines(diff) } else { diff.to_owned() })
            .map(|()| tell(&report, write))?,
    }
    Ok(Verdict::of(passed))
}
