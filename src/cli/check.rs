//! The `check` command. It checks an input against a policy and target systems, or writes a first policy and its lock.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::output::Destination;
use super::policy::{POLICY, lock_path, read_lock, read_policy};
use super::show::{self, Show};
use super::source::{self, ReachFlags};
use super::{Failure, Outcome, Verdict, note, scan};
use crate::support::text;
use crate::views::{Baseline, Check, Policy, Target};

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
    /// Write a short policy, and beside it a lock with today's evidence. With --policy -, print a policy that needs no lock
    #[arg(long, conflicts_with_all = ["format", "output", "prefix", "reach", "entry"])]
    init: bool,
    /// Write today's evidence of these packages, or of all, into the lock, and check nothing
    #[arg(long, value_name = "PACKAGE", num_args = 0.., conflicts_with_all = ["init", "format", "output", "prefix", "reach", "entry"])]
    accept: Option<Vec<String>>,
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
    if destination.is_stdout() {
        destination.text(&Policy::first(source::inventory(input, flags)?, targets)?)?;
        return Ok(Verdict::Passed);
    }
    let lock_file = file.with_extension("lock");
    if lock_file.symlink_metadata().is_ok() || lock_file == file {
        return Err(Failure(format!(
            "{} exists; remove it first, or name another policy with --policy",
            lock_file.display()
        )));
    }
    let inventory = source::inventory(input, flags)?;
    let policy =
        Policy::first_with_lock(inventory, targets, &lock_file.file_name().unwrap_or_default().to_string_lossy())?;
    let mut lock = Baseline::default();
    lock.accept(inventory, &[])?;
    Destination::new(Some(lock_file.clone()))?.text(&lock.to_lock())?;
    destination.text(&policy)?;
    note(&format!(
        "wrote {}, and {} with the evidence that is there today; commit both",
        file.display(),
        lock_file.display()
    ));
    Ok(Verdict::Passed)
}

/// Writes the evidence of some packages, or of all, into the lock of the policy in `file`.
fn accept(file: &Path, input: &Path, flags: &scan::Flags, packages: &[String]) -> Outcome {
    let lock_file = lock_path(file, &read_policy(file, false)?);
    let lock_file = lock_file.ok_or_else(|| {
        Failure(format!("{} names no lock; add lock = \"node-scan.lock\" at its top", file.display()))
    })?;
    let mut lock = if lock_file.exists() { read_lock(&lock_file)? } else { Baseline::default() };
    let before = lock.to_lock();
    lock.accept(source::inventory(input, flags)?, packages)?;
    let after = lock.to_lock();
    Destination::new(Some(lock_file.clone()))?.text(&after)?;
    let (old, new): (BTreeSet<_>, BTreeSet<_>) = (before.lines().collect(), after.lines().collect());
    let (added, removed) = (text::count(new.difference(&old).count(), "line"), old.difference(&new).count());
    note(&format!("{}: {added} added, {removed} removed", lock_file.display()));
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
    if let Some(mut packages) = arguments.accept {
        // In `check --accept .`, the word after the flag is the input. No package has such a name.
        let is_path = |word: &mut String| {
            word.starts_with('.') || word.starts_with('/') && word != "/" || word.ends_with(".ndjson")
        };
        let input = packages.pop_if(is_path).map_or(input, PathBuf::from);
        return accept(&file, &input, &flags, &packages);
    }
    let screen = show.open()?;
    let mut policy = read_policy(&file, optional)?;
    let lock = lock_path(&file, &policy).map(|lock| read_lock(&lock)).transpose()?;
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
    let check = Check::with_lock(&source.finish().inventory, &policy, &target, lock.as_ref())?;
    match format {
        Format::Text => screen.view(&check, show::Format::Text),
        Format::Json => screen.view(&check, show::Format::Json),
        Format::Sarif => screen.destination.json(&check.sarif(&prefix.unwrap_or_default())),
    }?;
    Ok(Verdict::of(check.passed))
}
