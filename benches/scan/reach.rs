//! Times `reach` beside a scan, Jelly and nft, and compares the size of `reach --files` with that of nft's list.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::measure::{CPU, MEMORY, Table};
use crate::peers;

/// Returns the megabytes of the files that a list names, one on each line and relative to `folder`.
fn listed_size(folder: &Path, list: &Path) -> io::Result<f64> {
    let mut bytes = 0;
    for path in fs::read_to_string(list)?.lines() {
        bytes += folder.join(path).symlink_metadata()?.len();
    }
    Ok(bytes as f64 / 1e6)
}

/// Prints the figures for the program that starts at `entry`. With `quick` it leaves out the other tools.
pub fn print(folder: &Path, entry: &str, runs: usize, quick: bool) -> io::Result<()> {
    let work = tempfile::tempdir()?;
    let place = |name: &str| work.path().join(name);
    let own = |words: &[&str], output: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_node-scan"));
        command.args(words).arg(folder).stdout(File::create(place(output))?).stderr(Stdio::null());
        Ok(command)
    };
    let reach = || own(&["reach", "--entry", entry, "--format", "json"], "out");
    let files = || own(&["reach", "--entry", entry, "--files"], "kept");

    let mut table = Table::default();
    let [scanned, reached, _] =
        table.rounds(runs, [("scan", &|| own(&["scan"], "out")), ("reach", &reach), ("reach --files", &files)])?;
    table.ratio("CPU time of reach over a scan", CPU, &reached, &scanned);
    let mut sizes = format!("`reach --files` lists {:.1} MB.", listed_size(folder, &place("kept"))?);

    if !quick {
        let tools = peers::install(&place("peers"), &[peers::JELLY, peers::NFT])?;
        let nft = || {
            let mut command = peers::nft_from(&tools, folder, entry);
            command.stdout(File::create(place("traced"))?);
            Ok(command)
        };
        let jelly = || Ok(peers::jelly(&tools, folder, entry, &place("graph.json")));
        let [graph, ours, traced, kept] =
            table.rounds(runs.min(3), [("Jelly", &jelly), ("", &reach), ("nft", &nft), ("", &files)])?;
        table.ratio("CPU time of Jelly over that of reach", CPU, &graph, &ours);
        table.ratio("peak memory of Jelly over that of reach", MEMORY, &graph, &ours);
        table.ratio("CPU time of nft over that of reach --files", CPU, &traced, &kept);
        sizes += &format!(" nft lists {:.1} MB.", listed_size(folder, &place("traced"))?);
    }
    table.print();
    println!("\n{sizes}");
    Ok(())
}
