//! The `index` command. It writes the fingerprints of packages to a file, for `--index`.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::output::Destination;
use super::{Failure, Outcome, Verdict, note, progress, scan};
use crate::scan::{Index, IndexBuilder, Options};
use crate::support::text::count;

/// The most files that are named as unread.
const MOST_NOTES: usize = 5;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A folder with packages or their tarballs, a tarball, an image, npm's cache, or another index
    #[arg(required = true)]
    input: Vec<PathBuf>,
    /// Write the index to this file, whole or not at all
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

fn is_index(input: &Path) -> bool {
    let mut start = Vec::new();
    let read = |file: std::fs::File| file.take(64).read_to_end(&mut start);
    input.is_file() && std::fs::File::open(input).and_then(read).is_ok() && Index::is_start(&start)
}

pub(super) fn run(Arguments { input: inputs, output }: Arguments) -> Outcome {
    progress::start_log(false);
    let destination = Destination::new(Some(output))?;
    let scanner = scan::scanner(Options::default())?;
    let mut builder = IndexBuilder::default();
    let mut unread = Vec::new();
    for input in &inputs {
        let before = builder.files_added();
        if is_index(input) {
            builder.add_index(&scan::read_index(input)?);
        } else {
            let add = || scan::list(&scanner, input).map(|tree| scanner.index(&tree, &mut builder));
            let problems = progress::show(scanner.progress(), true, add)?;
            unread.extend(
                problems.into_iter().map(|(path, problem)| format!("{}{path}: {}", input.display(), problem.message)),
            );
        }
        if builder.files_added() == before {
            let cause = "it holds no code of a package that has a name and a version, and is not private";
            return Err(Failure::cannot("index", input, cause, "give installed packages or their tarballs"));
        }
    }
    let index = builder.build().map_err(|error| Failure(format!("cannot make the index: {error}")))?;
    destination.write(|out| out.write_all(index.bytes()))?;

    for problem in unread.iter().take(MOST_NOTES) {
        note(&format!("left out {problem}"));
    }
    let (packages, size) = (count(index.packages().len(), "package"), index.bytes().len() as f64 / 1e6);
    let left_out =
        if unread.is_empty() { String::new() } else { format!("; {} left out", count(unread.len(), "file")) };
    note(&format!("indexed {packages} in {size:.1} MB{left_out}"));
    Ok(Verdict::Passed)
}
