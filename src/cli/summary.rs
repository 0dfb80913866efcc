//! The `summary` command. It shows on one screen what the packages of an input can do.

use std::path::PathBuf;

use super::show::{Format, Show};
use super::{Outcome, Verdict, source};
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
    show: Show,
}

pub(super) fn run(Arguments { input, format, show }: Arguments) -> Outcome {
    let screen = show.open()?;
    screen.view(&Summary::new(source::inventory(&input)?)?, format).map(|()| Verdict::Passed)
}
