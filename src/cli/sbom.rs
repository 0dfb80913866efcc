//! The `sbom` command. It writes a CycloneDX bill of materials for an input.

use std::path::PathBuf;

use super::output::Destination;
use super::{Outcome, Verdict, scan, source};
use crate::views::{Sbom, SpecVersion};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A saved scan, - for one on stdin, or anything that can be scanned
    #[arg(default_value = ".")]
    input: PathBuf,
    /// The version of CycloneDX
    #[arg(long, value_name = "VERSION", value_parser = ["1.5", "1.6"], default_value = "1.6")]
    spec_version: String,
    /// The form of the bill
    #[arg(long, value_parser = ["json"], default_value = "json")]
    format: String,
    /// Write the bill to this file, whole or not at all
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    flags: scan::Flags,
}

pub(super) fn run(Arguments { input, spec_version, output, flags, .. }: Arguments) -> Outcome {
    let destination = Destination::new(output)?;
    let spec = if spec_version == "1.5" { SpecVersion::V1_5 } else { SpecVersion::V1_6 };
    destination.json(&Sbom::new(source::inventory(&input, &flags)?, spec)?).map(|()| Verdict::Passed)
}
