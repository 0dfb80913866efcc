//! The `fix` command. It runs an engine on a copy, writes the patch if asked to, and prints the report.

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::{ArgGroup, Subcommand};

use super::running::Running;
use crate::advisory::Severity;
use crate::cli::advisories::AdvisoryFlags;
use crate::cli::output::{Destination, escape_controls_in_lines};
use crate::cli::show::Format;
use crate::cli::{Outcome, Verdict, note, progress, source};
use crate::formats::manifest::naming;
use crate::repo::fix::image::{self, Reference};
use crate::repo::fix::npm::{self, Connection, Wanted};
use crate::repo::fix::verify::{Settings, Status, Verification};
use crate::repo::fix::{self, Finding, Report, rewrite};
use crate::support::text;
use crate::views::{Audit, AuditOptions, FailOn, Target};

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
    /// Install, build, test and type-check the change on a copy, and hold it against the alerts, the advisories and the policy
    #[arg(long, global = true)]
    verify: bool,
    /// With --verify, let the alerts of this package pass; may be repeated
    #[arg(long, global = true, value_name = "PACKAGE", requires = "verify")]
    accept: Vec<String>,
    /// Advisories in the OSV format, for `fix audit` and --verify [default: those that `audit --update` has fetched]
    #[arg(long, global = true, value_name = "PATH")]
    db: Option<PathBuf>,
    /// text is the diff, with all else on stderr
    #[arg(long, global = true, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    running: Running,
}

#[derive(Subcommand)]
enum Engine {
    /// Move a package to a range, or past an advisory, under npm, pnpm or Yarn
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
        #[command(flatten)]
        registry: RegistryFlags,
    },
    /// Upgrade the packages that `audit` has findings for, and say what is left
    Audit {
        /// Fix only the findings that have at least this reach. An unknown reach and a malicious package always count
        #[arg(long, value_enum, value_name = "REACH", default_value = "any")]
        only: FailOn,
        /// Fix only the findings of at least this severity: low, moderate, high or critical
        #[arg(long, value_parser = crate::cli::audit::severity)]
        severity: Option<Severity>,
        /// Say what can run from this file, or from file#export (repeatable)
        #[arg(long, value_name = "FILE")]
        entry: Vec<String>,
        /// Take a version of another major release too
        #[arg(long)]
        allow_major: bool,
        #[command(flatten)]
        registry: RegistryFlags,
    },
    /// Run a recipe of OpenRewrite on the code, with your own install of @openrewrite/rewrite
    Rewrite {
        /// The recipe, such as org.openrewrite.javascript.change-import, or the end of its name
        #[arg(required_unless_present = "list")]
        recipe: Option<String>,
        /// An option of the recipe; may be repeated
        #[arg(long, value_name = "NAME=VALUE", value_parser = name_and_value)]
        option: Vec<(String, String)>,
        /// Only list the recipes and their options
        #[arg(long, conflicts_with_all = ["recipe", "option"])]
        list: bool,
        /// The folder in which OpenRewrite is installed [default: the repository]
        #[arg(long, value_name = "FOLDER")]
        from: Option<PathBuf>,
        /// Another package there that has recipes; may be repeated
        #[arg(long, value_name = "PACKAGE")]
        recipes: Vec<String>,
        #[command(flatten)]
        registry: RegistryFlags,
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

#[derive(clap::Args)]
struct RegistryFlags {
    /// The registry, in place of the one in your own npm settings
    #[arg(long, value_name = "URL")]
    registry: Option<String>,
    /// Let the repository's settings for npm, pnpm or Yarn choose registries, programs and plugins
    #[arg(long)]
    trust_npmrc: bool,
}

impl From<RegistryFlags> for Connection {
    fn from(RegistryFlags { registry, trust_npmrc }: RegistryFlags) -> Self {
        Self { registry, trusts_settings: trust_npmrc }
    }
}

fn name_and_value(written: &str) -> Result<(String, String), &'static str> {
    let (name, value) = written.split_once('=').ok_or("write it as name=value")?;
    Ok((name.to_owned(), value.to_owned()))
}

/// Prints each recipe of OpenRewrite with its options.
fn print_recipes(recipes: &[rewrite::Listed], format: Format) -> Outcome {
    let mut lines = String::new();
    for rewrite::Listed { name, title, options } in recipes {
        lines += &format!("{name}  {title}\n");
        for rewrite::RecipeOption { name, description, required } in options {
            let description = description.split_whitespace().collect::<Vec<_>>().join(" ");
            lines += &format!("  {name}{}  {description}\n", if *required { " (required)" } else { "" });
        }
    }
    match format {
        Format::Json => Destination::new(None)?.json(&recipes)?,
        Format::Text => Destination::new(None)?.text(&escape_controls_in_lines(&lines))?,
    }
    Ok(Verdict::Passed)
}

/// Says what is left of the findings of an audit. Those that were not selected are only counted.
fn print_findings(findings: &[Finding]) {
    let left: Vec<_> = findings.iter().filter_map(|finding| Some((finding, finding.left.as_ref()?))).collect();
    for (Finding { id, package, version, .. }, why) in left.iter().filter(|(finding, _)| finding.selected) {
        note(&format!("left: {id} in {}: {why}", naming::label(package, version.as_deref())));
    }
    let unselected = left.iter().filter(|(finding, _)| !finding.selected).count();
    let fixed = text::count(findings.len() - left.len(), "finding");
    note(&format!("{fixed} fixed, {} left, and {unselected} left that were not selected", left.len() - unselected));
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
    if let fix::Outcome::Applied { notes, .. } = &report.outcome {
        notes.iter().for_each(|line| note(line));
    }
    if let Some(findings) = &report.findings {
        print_findings(findings);
    }
    match &report.outcome {
        fix::Outcome::NotApplicable { reason } => {
            note(&format!("not applicable ({}): {}", reason.code, reason.message))
        }
        fix::Outcome::Applied { files, .. } => {
            let verified = report.verification.as_ref().map(|verification| verification.passed);
            let verdict = match &report.verification {
                None => String::new(),
                Some(Verification { passed: true, unverified: Some(why), .. }) => {
                    format!(", with no known problem, but {why}")
                }
                Some(Verification { unverified: Some(why), .. }) => format!(", but a check failed, and {why}"),
                Some(Verification { passed: true, .. }) => ", verified".to_owned(),
                Some(_) => ", but not verified".to_owned(),
            };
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

pub(super) fn run(Arguments { engine, repo, write, verify, accept, db, format, running }: Arguments) -> Outcome {
    progress::start_log(false);
    let advisories = AdvisoryFlags::of_repository(db, &repo);
    let mut settings = Settings { accepted: accept, ..running.settings() };
    if verify && matches!(engine, Engine::Npm { .. } | Engine::Rewrite { .. }) {
        settings.advisories = advisories.open_if_any()?;
    }
    // `fix audit` succeeds only if it has seen all of the project.
    let mut is_audit_whole = true;
    let mut report = match engine {
        Engine::Npm { package, to, advisory, allow_major, registry } => {
            let (package, wanted) = match advisory {
                Some(file) => Wanted::advisory(&file, package.as_deref())?,
                None => (package.unwrap_or_default(), Wanted::within(&to.unwrap_or_default())?),
            };
            let request = npm::Request { package, wanted, allow_major, connection: registry.into() };
            npm::fix(&repo, request, &settings, verify)?
        }
        Engine::Audit { only, severity, entry, allow_major, registry } => {
            let loaded = advisories.load(&repo, &entry, &Default::default())?;
            let options = AuditOptions { fail_on: only, severity, ..loaded.options() };
            let audit = Audit::new(&loaded.source.inventory, &loaded.database, &options)?;
            is_audit_whole = audit.is_whole;
            settings.advisories = Some(loaded.database);
            let database = settings.advisories.as_ref().expect("it has just been set");
            let request = npm::audit::Request { audit: &audit, database, allow_major, connection: registry.into() };
            npm::audit::fix(&repo, &request, &settings, verify)?
        }
        Engine::Rewrite { recipe, option, from, recipes, registry, .. } => {
            let installation = rewrite::Installation { folder: from, packages: recipes };
            let Some(recipe) = recipe else {
                return print_recipes(&rewrite::list(&repo, &installation, &settings)?, format);
            };
            let request = rewrite::Request {
                recipe,
                options: option.into_iter().collect(),
                installation,
                connection: registry.into(),
            };
            rewrite::fix(&repo, &request, &settings, verify)?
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
    Ok(Verdict::of(match &report.findings {
        Some(findings) => {
            let is_done = findings.iter().all(|finding| !finding.selected || finding.left.is_none());
            is_audit_whole && is_done && (passed || report.patch.is_none())
        }
        None => passed,
    }))
}
