//! The `report` command. It writes one HTML page about an input, or the data of that page.

use std::io::IsTerminal;
use std::path::PathBuf;

use super::advisories::AdvisoryFlags;
use super::output::Destination;
use super::source::{self, ReachFlags};
use super::{Failure, Outcome, Verdict, scan};
use crate::views::{Audit, Report};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Html,
    Json,
}

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A saved scan, - for one on stdin, or anything that can be scanned
    #[arg(default_value = ".")]
    input: PathBuf,
    /// The page, or the data in it
    #[arg(long, value_enum, default_value = "html")]
    format: Format,
    /// Write the report to this file, whole or not at all
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Add a page with the findings of `audit`. --db does so too
    #[arg(long)]
    audit: bool,
    #[command(flatten)]
    advisories: AdvisoryFlags,
    #[command(flatten)]
    reach: ReachFlags,
    #[command(flatten)]
    flags: scan::Flags,
}

pub(super) fn run(Arguments { input, format, output, audit, advisories, reach, flags }: Arguments) -> Outcome {
    if format == Format::Html && output.is_none() && std::io::stdout().is_terminal() {
        return Err(Failure("the report is a web page; add -o report.html, and open that".into()));
    }
    let destination = Destination::new(output)?;
    let report = if audit || advisories.db.is_some() {
        let loaded = advisories.load(&input, &reach.entry, &flags)?;
        let inventory = &loaded.source.inventory;
        Report::new(inventory)?.with_audit(&Audit::new(inventory, &loaded.database, &loaded.options())?)
    } else {
        Report::new(&source::load(&input, &flags)?.with_flags(&reach)?.finish().inventory)?
    };
    match format {
        Format::Html => destination.text(&report.html())?,
        Format::Json => destination.json(&report)?,
    }
    Ok(Verdict::Passed)
}
