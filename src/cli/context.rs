use std::path::PathBuf;
use std::time::Duration;

use super::{Failure, Outcome, Verdict, note, progress, scan};
use crate::limits;
use crate::repo::checkout::Repo;
use crate::repo::context::{self, FOLDERS, MAIN_FILE, Settings};
use crate::scan::Options;
use crate::support::store::Folder;
use crate::support::text;

#[derive(clap::Args)]
pub(super) struct Arguments {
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
    let tree = scan::open(&scan::scanner(Options::default())?, &repo)?;
    let unwritable = |error: std::io::Error| {
        Failure(format!("cannot write into {}: {error}; choose another --output", output.display()))
    };
    let folder = Folder::create(&output, &FOLDERS).map_err(unwritable)?;
    let outputs: Vec<_> = FOLDERS.iter().chain([&MAIN_FILE]).map(|name| folder.path().join(name)).collect();
    let settings = Settings { use_cache: !no_cache, limit: Duration::from_secs(probe_seconds) };
    let audit = context::gather(Repo::new(tree, &repo, &outputs), folder, &settings).map_err(unwritable)?;
    for probe in &audit.probes {
        let (name, confidence) = (probe.name, probe.confidence.as_deref().unwrap_or_default());
        match probe.outcome {
            context::Outcome::Failed => note(&format!("{name}: failed, so it has no slice; please report it")),
            context::Outcome::TimedOut => {
                note(&format!("{name}: took over {probe_seconds} s, so it has no slice; raise --probe-seconds"))
            }
            context::Outcome::Invalid => note(&format!(
                "{name}: its output is in raw/{name}.json.invalid: {}",
                probe.fault.as_deref().unwrap_or_default()
            )),
            _ if quiet => {}
            context::Outcome::Skipped => note(&format!("{name}: skipped, as there is no package.json")),
            outcome => note(&format!(
                "{name}: {}, confidence {confidence}, {}",
                outcome.as_str().replace('_', " "),
                text::count(probe.warnings, "warning")
            )),
        }
    }
    if !quiet {
        note(&format!("wrote {}", output.join(MAIN_FILE).display()));
    }
    Ok(Verdict::of(audit.probes.iter().all(|probe| probe.outcome != context::Outcome::Invalid)))
}
