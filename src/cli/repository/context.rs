//! The `context` command. It runs the probes on a repository, and says on stderr how each of them did.

use std::path::PathBuf;
use std::time::Duration;

use crate::cli::{Failure, Outcome, Verdict, note, progress, scan};
use crate::limits;
use crate::repo::checkout::Repo;
use crate::repo::context::{self, FOLDERS, MAIN_FILE, Outcome as ProbeOutcome, Settings};
use crate::scan::Options;
use crate::support::store::Folder;
use crate::support::text;

#[derive(clap::Args)]
pub(in crate::cli) struct Arguments {
    /// The repository: a folder, or an archive of one
    #[arg(default_value = ".")]
    repo: PathBuf,
    /// The folder for repo-context.yaml, raw/, runs/ and cache/
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,
    /// Run every probe, even where its inputs are as they were
    #[arg(long)]
    no_cache: bool,
    /// The time that each probe may take
    #[arg(long, value_name = "SECONDS", default_value_t = limits::PROBE_SECONDS, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    probe_seconds: u64,
    /// Say nothing on stderr but which probes gave no slice
    #[arg(short, long)]
    quiet: bool,
}

pub(super) fn run(Arguments { repo, output, no_cache, probe_seconds, quiet }: Arguments) -> Outcome {
    progress::start_log(false);
    let tree = scan::list(&scan::scanner(Options::default())?, &repo)?;
    let unwritable = |error| Failure::cannot("write into", &output, error, "choose another --output");
    let folder = Folder::create(&output, &FOLDERS).map_err(unwritable)?;
    let outputs: Vec<_> = FOLDERS.iter().chain([&MAIN_FILE]).map(|name| folder.path().join(name)).collect();
    let settings = Settings { use_cache: !no_cache, limit: Duration::from_secs(probe_seconds) };
    let audit = context::gather(Repo::new(tree, &repo, &outputs), folder, &settings).map_err(unwritable)?;
    for probe in &audit.probes {
        let name = probe.name;
        let confidence = probe.confidence.as_deref().unwrap_or_default();
        let result = match probe.outcome {
            ProbeOutcome::Failed => "failed, so it has no slice; please report it".to_owned(),
            ProbeOutcome::TimedOut => format!("took over {probe_seconds} s, so it has no slice; raise --probe-seconds"),
            _ if quiet => continue,
            ProbeOutcome::Skipped => "skipped, as there is no package.json".to_owned(),
            outcome => {
                let warnings = text::count(probe.warnings, "warning");
                format!("{}, confidence {confidence}, {warnings}", outcome.as_str().replace('_', " "))
            }
        };
        note(&format!("{name}: {result}"));
    }
    if !quiet {
        note(&format!("wrote {}", output.join(MAIN_FILE).display()));
    }
    Ok(Verdict::Passed)
}
