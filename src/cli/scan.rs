//! The `scan` command, which is the default. It also has the helpers with which other commands open an input.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use super::output::Destination;
use super::{Failure, Outcome, Verdict, note, progress};
use crate::input::{Selection, Tree};
use crate::limits;
use crate::record::{PHASE22, RecordType};
use crate::scan::cache::Cache;
use crate::scan::{Index, Options, Scanner};
use crate::support::store;
use crate::support::text::count;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A folder, one file, a single executable, a tar, zip or asar archive, or a container image (docker save, OCI layout)
    #[arg(required = true)]
    input: Option<PathBuf>,
    /// Write the records to this file, whole or not at all
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Report only on paths that fit this glob (repeatable)
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,
    /// Leave out paths that fit this glob (repeatable)
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Write only these types of record: component, diagnostic, edge, entrypoint. The summary is always written
    #[arg(long, value_name = "TYPES", value_delimiter = ',', value_parser = record_type)]
    emit: Vec<RecordType>,
    /// Turn a feature on or off, as in scanner:node:phase22=false
    #[arg(long, value_name = "NAME=BOOL", value_parser = feature)]
    feature: Vec<bool>,
    /// Threads to use [default: one on each core]
    #[arg(short = 'j', long, value_name = "N", value_parser = clap::value_parser!(u16).range(0..=1024))]
    threads: Option<u16>,
    #[command(flatten)]
    flags: Flags,
    /// Exit with 1 if there is any diagnostic
    #[arg(long)]
    strict: bool,
    /// Show no progress and no closing line
    #[arg(short, long, conflicts_with = "verbose")]
    quiet: bool,
    /// Log each file to stderr
    #[arg(short, long)]
    verbose: bool,
}

/// The flags of every command that may scan an input.
#[derive(Default, clap::Args)]
pub(super) struct Flags {
    /// Keep what is learnt about each piece of code in this folder, for later scans
    #[arg(long, value_name = "FOLDER")]
    cache: Option<PathBuf>,
    /// The most that the cache may hold, in MiB
    #[arg(long, value_name = "MIB", requires = "cache", default_value_t = limits::CACHE_BYTES >> 20)]
    cache_size: u64,
    /// Also recognise the packages in this file from `node-scan index` (repeatable)
    #[arg(long, value_name = "FILE")]
    index: Vec<PathBuf>,
}

impl Flags {
    /// Returns the options for a scan of `input`.
    pub fn options(&self, input: &Path) -> Result<Options, Failure> {
        let cache = self.cache.as_ref().map(|folder| open_cache(folder, self.cache_size, input)).transpose()?;
        let indexes = self.index.iter().map(|file| read_index(file).map(Arc::new)).collect::<Result<_, _>>()?;
        Ok(Options { cache, indexes, ..Options::default() })
    }
}

/// Reads an index of fingerprints, or explains why it cannot be used.
pub(super) fn read_index(file: &Path) -> Result<Index, Failure> {
    let bytes = store::read(file, limits::PACKAGE_INDEX_BYTES);
    let bytes = bytes.map_err(|error| Failure::cannot("read the index", file, error, "check the path"))?;
    Index::read(bytes).map_err(|error| Failure(format!("cannot use the index {}: {error}", file.display())))
}

/// Parses a value of `--emit`, which may be in the plural.
fn record_type(word: &str) -> Result<RecordType, &'static str> {
    let word = word.trim();
    RecordType::parse(word.strip_suffix('s').unwrap_or(word))
        .ok_or("the types are component, diagnostic, edge, entrypoint and summary")
}

/// Parses a value of `--feature`, and returns whether it turns the feature on.
fn feature(setting: &str) -> Result<bool, &'static str> {
    match setting.split_once('=').unwrap_or((setting, "true")) {
        (PHASE22, "true" | "on") => Ok(true),
        (PHASE22, "false" | "off") => Ok(false),
        _ => Err("the only feature is scanner:node:phase22, set to true or false"),
    }
}

/// Starts a scanner and its threads.
pub(super) fn scanner(options: Options) -> Result<Scanner, Failure> {
    Scanner::new(options).map_err(|error| Failure(format!("cannot start the threads: {error}; try fewer --threads")))
}

/// Lists an input with the archives and executables in it, or explains why it cannot be read.
pub(super) fn open(scanner: &Scanner, input: &Path) -> Result<Tree, Failure> {
    scanner.open(input).map_err(|error| unreadable(input, &error))
}

/// Does the same as [`open`], but leaves those archives and executables closed.
pub(super) fn list(scanner: &Scanner, input: &Path) -> Result<Tree, Failure> {
    scanner.list(input).map_err(|error| unreadable(input, &error))
}

fn unreadable(input: &Path, error: &std::io::Error) -> Failure {
    let cause = match error.kind() {
        ErrorKind::NotFound => "it does not exist; check the path, or see --help for the commands".into(),
        ErrorKind::PermissionDenied => "permission denied; run as a user who may read it".into(),
        _ => error.to_string(),
    };
    Failure(format!("cannot read {}: {cause}", input.display()))
}

/// Returns whether a folder lies in the input. It may not exist yet, so the nearest one above it that does stands in for it.
pub(super) fn lies_inside(folder: &Path, input: &Path) -> bool {
    let absolute = std::path::absolute(folder).unwrap_or_default();
    let existing = absolute.ancestors().find_map(|above| above.canonicalize().ok());
    existing.zip(input.canonicalize().ok()).is_some_and(|(folder, input)| folder.starts_with(input))
}

/// Writes what a cache has gained. A failure costs only time in later scans, so it is no more than noted.
pub(super) fn save_cache(cache: Option<&Cache>) {
    if let Some(Err(error)) = cache.map(Cache::save) {
        note(&format!("the scan is whole, but the cache could not be written: {error}"));
    }
}

/// Opens the cache in a folder, which must lie outside the input.
fn open_cache(folder: &Path, mebibytes: u64, input: &Path) -> Result<Arc<Cache>, Failure> {
    let shown = folder.display();
    if lies_inside(folder, input) {
        let cause = format!("the cache {shown} lies inside the input, which a scan never writes to");
        return Err(Failure(format!("{cause}; put it elsewhere")));
    }
    Cache::open(folder, mebibytes.saturating_mul(1 << 20)).map(Arc::new).map_err(|error| {
        Failure(format!("cannot use {shown} as the cache: {}; give --cache a folder that you may write", error.kind()))
    })
}

pub(super) fn run(arguments: Arguments) -> Outcome {
    let started = Instant::now();
    progress::start_log(arguments.verbose);
    let destination = Destination::new(arguments.output)?;
    let input = arguments.input.unwrap_or_default();
    let scanner = scanner(Options {
        threads: arguments.threads.map_or(0, usize::from),
        selection: Selection::new(&arguments.include, &arguments.exclude)
            .map_err(|error| Failure(format!("{error}; mend the glob")))?,
        emit: arguments.emit,
        phase22: arguments.feature.last().copied().unwrap_or(true),
        ..arguments.flags.options(&input)?
    })?;
    let shown = !arguments.quiet && !arguments.verbose;
    let (stream, tree) =
        progress::show(scanner.progress(), shown, || open(&scanner, &input).map(|tree| (scanner.scan(&tree), tree)))?;
    // This stays false if the reader of stdout stops early.
    let mut is_complete = false;
    destination.write(|out| stream.write_to(out).inspect(|()| is_complete = true))?;

    save_cache(scanner.cache());

    let (summary, diagnostics) = (stream.summary(), stream.diagnostics());
    if is_complete && !arguments.quiet {
        let counts = [count(summary.files, "file"), count(summary.records, "record"), count(diagnostics, "diagnostic")];
        note(&format!("{} in {:.2} s", counts.join(", "), started.elapsed().as_secs_f64()));
    }
    // The process ends here, and freeing each line would only take time.
    std::mem::forget((tree, stream));
    Ok(Verdict::of(!arguments.strict || diagnostics == 0))
}
