//! The `why` command. It shows what brings a package, capability or file into an input, what calls a function, or whether an
//! advisory applies.

use std::path::PathBuf;

use super::advisories::AdvisoryFlags;
use super::show::{Format, Show};
use super::source::{self, ReachFlags};
use super::{Outcome, Verdict, scan};
use crate::views::{Why, WhyAdvisory, WhyFunction};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A package (name or name@range), a capability (child-process, or an API such as child_process.exec), a file, a
    /// function (lodash.template, lib/a.js#parse, lib/a.js#12), or an advisory (GHSA-…, CVE-…). Put package:, capability:, file:,
    /// function: or advisory: before a word that could be several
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
    reach: ReachFlags,
    #[command(flatten)]
    advisories: AdvisoryFlags,
    #[command(flatten)]
    flags: scan::Flags,
    #[command(flatten)]
    show: Show,
}

pub(super) fn run(Arguments { what, input, package, format, reach, advisories, flags, show }: Arguments) -> Outcome {
    let screen = show.open()?;
    if WhyAdvisory::is_asked(&what) || advisories.db.is_some() {
        let loaded = advisories.load(&input, &reach.entry, &flags)?;
        let why =
            WhyAdvisory::new(&loaded.source.inventory, &loaded.database, &loaded.options(), &what, package.as_deref())?;
        return screen.view(&why, format).map(|()| Verdict::Passed);
    }
    let source = source::load(&input, &flags)?;
    let is_function = WhyFunction::is_asked(&source.inventory, &what);
    // For a saved scan, `lodash.template` keeps its meaning of a package that is not there.
    let is_function = is_function && (source.scanned.is_some() || what.starts_with("function:"));
    let source = if is_function { source.with_reach(&reach.entry) } else { source.with_flags(&reach) }?.finish();
    match source.lookup().filter(|_| is_function) {
        Some(lookup) => {
            screen.view(&WhyFunction::new(&source.inventory, lookup, &what, package.as_deref())?, format)?
        }
        None => screen.view(&Why::new(&source.inventory, &what, package.as_deref())?, format)?,
    }
    Ok(Verdict::Passed)
}
