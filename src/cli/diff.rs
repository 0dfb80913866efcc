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
    #[command(flatten)]
    flags: scan::Flags,
    #[command(flatten)]
    show: Show,
}

pub(super) fn run(Arguments { old, new, format, exit_code, flags, show }: Arguments) -> Outcome {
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
    Ok(Verdict::of(!exit_code || diff.gains.is_empty()))
}
