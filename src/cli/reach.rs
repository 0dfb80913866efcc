//! The `reach` command. It says what can run in an input, or lists or copies the files that this needs.

use std::path::{Path, PathBuf};

use super::show::{Format, Show};
use super::{Failure, Outcome, Verdict, note, scan, source};
use crate::input::Tree;
use crate::reach::{OpeningKind, Reach};
use crate::support::text::{self, count};
use crate::support::{path, store};
use crate::views::ReachOverview;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A folder, one file, an archive or a container image
    #[arg(default_value = ".")]
    input: PathBuf,
    /// Start at this file, or call file#export (repeatable) [default: the image's command, or else the project's start script, bin
    /// and main]
    #[arg(long, value_name = "FILE")]
    entry: Vec<String>,
    /// List the files that a slim image needs, one on each line
    #[arg(long)]
    files: bool,
    /// Write those files into this folder, which must be new or empty
    #[arg(long, value_name = "FOLDER", conflicts_with_all = ["files", "format", "output"])]
    copy: Option<PathBuf>,
    /// The form of the answer. JSON has the state of every function
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    flags: scan::Flags,
    #[command(flatten)]
    show: Show,
}

pub(super) fn run(Arguments { input, entry, files, copy, format, flags, show }: Arguments) -> Outcome {
    let screen = show.open()?;
    if let Some(folder) = &copy {
        check_target(folder, &input)?;
    }
    let source = source::load(&input, &flags)?.with_reach(&entry)?.finish();
    let (Some(reach), Some((_, tree))) = (source.inventory.reach(), &source.scanned) else {
        unreachable!("only a tree has the answer of reach")
    };
    if let Some(folder) = &copy {
        write_copy(tree, reach, folder)?;
    } else if files {
        let paths: Vec<_> = reach.needed_files().iter().map(|file| path::relative(file)).collect();
        match format {
            Format::Json => screen.destination.json(&paths)?,
            Format::Text => screen.destination.text(&lines(&paths))?,
        }
    } else {
        return screen.view(&ReachOverview::new(&source.inventory)?, format).map(|()| Verdict::Passed);
    }
    let unknown_loads = reach.openings().iter().filter(|opening| opening.kind != OpeningKind::Evaluate).count();
    if unknown_loads > 0 {
        let places = count(unknown_loads, "place");
        note(&format!(
            "of the openings, {places} may load files that are not known; `reach` lists them, and --entry adds a file"
        ));
    }
    Ok(Verdict::Passed)
}

/// Returns one line for each path. A control character in a name is escaped, so that the name cannot pass for two.
fn lines(paths: &[&str]) -> String {
    paths.iter().map(|path| text::escape_controls(path) + "\n").collect()
}

/// Refuses a folder for the copy that holds anything, or that lies in the input.
fn check_target(folder: &Path, input: &Path) -> Result<(), Failure> {
    let is_free =
        folder.symlink_metadata().is_err() || folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    if !is_free {
        return Err(Failure::cannot("copy to", folder, "it is not an empty folder", "give --copy a new one"));
    }
    if scan::lies_inside(folder, input) {
        return Err(Failure::cannot("copy to", folder, "it lies inside the input", "put it elsewhere"));
    }
    Ok(())
}

fn write_copy(tree: &Tree, reach: &Reach, folder: &Path) -> Result<(), Failure> {
    let needed = reach.needed_files();
    let is_needed = |path: &str| needed.binary_search_by(|other| other.as_str().cmp(path)).is_ok();
    store::replace_folder_with(folder, |new| tree.copy_to(new, is_needed))
        .map_err(|error| Failure::cannot("copy to", folder, error, "choose another folder"))?;
    let bytes = |keep: &dyn Fn(&str) -> bool| {
        tree.files().iter().filter(|file| keep(&file.path)).map(|file| file.size).sum::<u64>() as f64 / 1e6
    };
    let (files, kept, all) = (count(needed.len(), "file"), bytes(&is_needed), bytes(&|path| !tree.is_mounted(path)));
    note(&format!("copied {files} to {}: {kept:.1} of {all:.1} MB", folder.display()));
    Ok(())
}
