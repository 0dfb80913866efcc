//! The `why` command. It shows what brings a package, capability or file into an input.

use std::path::PathBuf;

use super::show::{Format, Show};
use super::{Outcome, Verdict, source};
use crate::views::Why;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A package (name or name@range), a capability (child-process, or an API such as child_process.exec), or a file.
    /// Put package:, capability: or file: before a word that could be several
    what: String,
    /// A saved scan, - for one on stdin, or anything that can be scanned
    #[arg(default_value = ".")]
    input: PathBuf,
    /// Answer for this package only (name or name@range)
    #[arg(short, long)]
    package: Option<String>,
    /// The form of the answer
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    show: Show,
}

pub(super) fn run(Arguments { what, input, package, format, show }: Arguments) -> Outcome {
    let screen = show.open()?;
    screen.view(&Why::new(source::inventory(&input)?, &what, package.as_deref())?, format).map(|()| Verdict::Passed)
}
