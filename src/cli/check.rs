//! The `check` command. It checks an input against a policy and target systems, or writes a first policy.

use std::path::{Path, PathBuf};

use super::output::Destination;
use super::policy::{POLICY, read_policy};
use super::show::{self, Show};
use super::source::{self, ReachFlags};
use super::{Failure, Outcome, Verdict, note, scan};
use crate::support::text;
use crate::views::{Check, Policy, Target};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
}

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A saved scan, - for one on stdin, or anything that can be scanned
    #[arg(default_value = ".")]
    input: PathBuf,
    /// The policy [default: node-scan.toml in the working folder]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Write a policy that the input passes, and check nothing. With --policy -, print it
    #[arg(long, conflicts_with_all = ["format", "output", "prefix", "reach", "entry"])]
    init: bool,
    /// Name each addon with no binary for this system, such as linux-x64-musl, linux-arm64-glibc-2.28 or darwin-arm64
    /// (repeatable). It needs no policy
    #[arg(long)]
    target: Vec<Target>,
    /// The version of Node on each target, such as 22. Name each addon that is built for another version's ABI
    #[arg(long, value_name = "VERSION", value_parser = Target::of_node)]
    node: Option<Target>,
    /// The form of the answer. SARIF suits GitHub code scanning
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// For SARIF: where the scanned folder lies in the repository
    #[arg(long, value_name = "FOLDER")]
    prefix: Option<String>,
    #[command(flatten)]
    reach: ReachFlags,
    #[command(flatten)]
    flags: scan::Flags,
    #[command(flatten)]
    show: Show,
}

/// Writes a policy that the input passes. It never overwrites one.
fn init(file: PathBuf, input: &Path, flags: &scan::Flags, targets: &[Target]) -> Outcome {
    let destination = Destination::new(Some(file.clone()))?;
    if !destination.is_stdout() && file.symlink_metadata().is_ok() {
        let cure = "remove it first, or print a new one with --policy -";
        return Err(Failure(format!("{} exists, with its reasons; {cure}", file.display())));
    }
    let policy = Policy::first(source::inventory(input, flags)?, targets)?;
    destination.text(&policy)?;
    if !destination.is_stdout() {
        let exceptions = text::count(policy.lines().filter(|line| *line == "[[allow]]").count(), "exception");
        note(&format!("wrote {} with {exceptions} for what is there today", file.display()));
    }
    Ok(Verdict::Passed)
}

pub(super) fn run(arguments: Arguments) -> Outcome {
    let Arguments { input, policy, mut target, node, format, prefix, reach, flags, show, .. } = arguments;
    let optional = policy.is_none() && (!target.is_empty() || node.is_some());
    let file = policy.unwrap_or(POLICY.into());
    if let Some(node) = &node {
        target.iter_mut().for_each(|target| target.assume_node(node));
    }
    if arguments.init {
        if target.is_empty() {
            target.extend(node);
        }
        return init(file, &input, &flags, &target);
    }
    let screen = show.open()?;
    let mut policy = read_policy(&file, optional)?;
    if let Some(node) = node {
        policy.assume_node(&node);
        if target.is_empty() && policy.targets().next().is_none() {
            target.push(node);
        }
    }
    let mut source = source::load(&input, &flags)?;
    if reach.is_set() || policy.uses_reach() && source.scanned.is_some() {
        source = source.with_reach(if reach.entry.is_empty() { policy.entries() } else { &reach.entry })?;
    }
    let check = Check::new(&source.finish().inventory, &policy, &target)?;
    match format {
        Format::Text => screen.view(&check, show::Format::Text),
        Format::Json => screen.view(&check, show::Format::Json),
        Format::Sarif => screen.destination.json(&check.sarif(&prefix.unwrap_or_default())),
    }?;
    Ok(Verdict::of(check.passed))
}
