//! The `summary` command. It shows on one screen what the packages of an input can do.

use std::path::PathBuf;

use super::show::{Format, Show};
use super::source::{self, ReachFlags};
use super::{Outcome, Verdict, scan};
use crate::views::Summary;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A saved scan, - for one on stdin, or anything that can be scanned
    #[arg(default_value = ".")]
    input: PathBuf,
    /// The form of the answer
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    reach: ReachFlags,
    #[command(flatten)]
    flags: scan::Flags,
    #[command(flatten)]
    show: Show,
}

pub(super) fn run(Arguments { input, format, reach, flags, show }: Arguments) -> Outcome {
    let screen = show.open()?;
    let source = source::load(&input, &flags)?.with_flags(&reach)?.finish();
    screen.view(&Summary::new(&source.inventory)?, format).map(|()| Verdict::Passed)
}
