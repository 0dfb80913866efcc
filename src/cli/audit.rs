//! The `audit` command. It holds an input against advisories, or fetches those.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::advisories::AdvisoryFlags;
use super::show::{self, Show};
use super::{Failure, Outcome, Verdict, note, scan};
use crate::advisory::Severity;
use crate::views::{Audit, AuditOptions, FailOn};

const OSV_URL: &str = "https://osv-vulnerabilities.storage.googleapis.com/npm/all.zip";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
    Markdown,
    Openvex,
    #[value(alias = "cyclonedx-vex")]
    Cyclonedx,
}

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A saved scan, - for one on stdin, or anything that can be scanned [default: the working folder]
    input: Option<PathBuf>,
    #[command(flatten)]
    advisories: AdvisoryFlags,
    /// Fetch OSV's advisories for npm into your cache. Nothing is audited unless an input is named
    #[arg(long, conflicts_with = "db")]
    update: bool,
    /// Fetch that zip from this mirror
    #[arg(long, value_name = "URL", requires = "update")]
    db_url: Option<String>,
    /// Say what can run from this file, or from file#export (repeatable) [default: the policy's entry, else the image's command, or
    /// else the project's start script, bin and main]
    #[arg(long, value_name = "FILE")]
    entry: Vec<String>,
    /// Fail only on findings that have at least this reach. An unknown reach and a malicious package always fail
    #[arg(long, value_enum, value_name = "REACH", default_value = "any")]
    fail_on: FailOn,
    /// Fail only on findings of at least this severity: low, moderate, high or critical. One without a severity always fails
    #[arg(long, value_parser = severity)]
    severity: Option<Severity>,
    /// The form of the answer. openvex and cyclonedx are VEX documents
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// For SARIF: where the scanned folder lies in the repository
    #[arg(long, value_name = "FOLDER")]
    prefix: Option<String>,
    /// For OpenVEX: the package URL of the deployment that the statements are about
    #[arg(long, value_name = "PURL", value_parser = product)]
    product: Option<String>,
    #[command(flatten)]
    flags: scan::Flags,
    #[command(flatten)]
    show: Show,
}

pub(super) fn severity(word: &str) -> Result<Severity, &'static str> {
    Severity::named(word).ok_or("the severities are low, moderate, high and critical")
}

fn product(word: &str) -> Result<String, &'static str> {
    let is_purl = word.starts_with("pkg:") && word.bytes().all(|byte| byte.is_ascii_graphic());
    if is_purl { Ok(word.to_owned()) } else { Err("write a package URL, such as pkg:oci/shop or pkg:npm/shop@1.0.0") }
}

pub(super) fn run(arguments: Arguments) -> Outcome {
    let Arguments { input, advisories, entry, fail_on, severity, format, prefix, product, flags, show, .. } = arguments;
    let screen = show.open()?;
    if arguments.update {
        update(arguments.db_url.as_deref().unwrap_or(OSV_URL))?;
        if input.is_none() {
            return Ok(Verdict::Passed);
        }
    }
    let loaded = advisories.load(&input.unwrap_or(".".into()), &entry, &flags)?;
    let options = AuditOptions { fail_on, severity, ..loaded.options() };
    let audit = Audit::new(&loaded.source.inventory, &loaded.database, &options)?;
    match format {
        Format::Text => screen.view(&audit, show::Format::Text),
        Format::Json => screen.view(&audit, show::Format::Json),
        Format::Sarif => screen.destination.json(&audit.sarif(&prefix.unwrap_or_default())),
        Format::Markdown => screen.destination.text(&audit.markdown()),
        Format::Openvex => screen.destination.json(&audit.openvex(product.as_deref(), issue_time())),
        Format::Cyclonedx => screen.destination.json(&audit.cyclonedx()),
    }?;
    // OpenVEX has no place for warnings.
    if format == Format::Openvex {
        audit.gaps.iter().for_each(|gap| note(gap));
    }
    Ok(Verdict::of(audit.passed))
}

/// Returns the present, or the time in `SOURCE_DATE_EPOCH` for a build that must be reproducible.
fn issue_time() -> SystemTime {
    let stated = std::env::var("SOURCE_DATE_EPOCH").ok().and_then(|seconds| seconds.parse::<u32>().ok());
    stated.map_or_else(SystemTime::now, |seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.into()))
}

#[cfg(feature = "network")]
fn update(url: &str) -> Result<(), Failure> {
    use crate::advisory::{Download, download};
    use crate::support::redact;

    let file = super::advisories::fetched_file()?;
    let (words, data) = match download(url, &file) {
        Ok(Download::Fetched(data)) => ("fetched", data),
        Ok(Download::Unchanged(data)) => ("nothing has changed; kept", data),
        Err(error) => {
            let cure = "nothing was changed, so check the network and HTTPS_PROXY, or name a mirror with --db-url";
            let cause = error.to_string().replace(url, "the URL");
            return Err(Failure(format!("cannot fetch {} into {}: {cause}; {cure}", redact::url(url), file.display())));
        }
    };
    let date = data.date.map(|date| format!(" up to {date}")).unwrap_or_default();
    note(&format!("{words} {} advisories{date} in {}", data.advisories, file.display()));
    Ok(())
}

#[cfg(not(feature = "network"))]
fn update(_: &str) -> Result<(), Failure> {
    Err(Failure(format!("this build cannot use the network; fetch {OSV_URL} yourself, and give it to --db")))
}
