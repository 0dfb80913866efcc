//! The `diff` command. It compares two inputs, and can fail if the second gains anything.

use std::path::{Path, PathBuf};

use super::show::{self, Show};
use super::{Failure, Outcome, Verdict, scan, source};
use crate::views::Diff;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
}

/// What fails a diff. Each includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd, clap::ValueEnum)]
enum FailOn {
    /// A change that a person must read
    Alert,
    /// Also a new capability, install script, native file, bundled package or unread file
    Gain,
    /// Also a loss, and any change of evidence
    Change,
}

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Before: a saved scan, - for one on stdin, or anything that can be scanned
    old: PathBuf,
    /// After: the same
    new: PathBuf,
    /// The form of the answer. Markdown suits a pull request
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Exit with 1 if anything was gained. A new or changed file that cannot be analysed is a gain
    #[arg(long)]
    exit_code: bool,
    /// Exit with 1 on this, and on all that is listed before it
    #[arg(long, value_enum, value_name = "WHAT")]
    fail_on: Option<FailOn>,
    #[command(flatten)]
    flags: scan::Flags,
    #[command(flatten)]
    show: Show,
}

pub(super) fn run(Arguments { old, new, format, exit_code, fail_on, flags, show }: Arguments) -> Outcome {
    if old == Path::new("-") && new == old {
        return Err(Failure("stdin holds one scan only; give the other as a file".into()));
    }
    let screen = show.open()?;
    let diff = Diff::new(source::inventory(&old, &flags)?, source::inventory(&new, &flags)?)?;
    match format {
        Format::Text => screen.view(&diff, show::Format::Text),
        Format::Json => screen.view(&diff, show::Format::Json),
        Format::Markdown => screen.destination.text(&diff.markdown()),
    }?;
    let found = [
        (FailOn::Alert, !diff.alerts.is_empty()),
        (FailOn::Gain, !diff.gains.is_empty()),
        (FailOn::Change, !diff.losses.is_empty() || !diff.changes.is_empty()),
    ];
    let fails = found.into_iter().any(|(level, is_found)| is_found && fail_on >= Some(level));
    Ok(Verdict::of(!fails && (!exit_code || diff.gains.is_empty())))
}
