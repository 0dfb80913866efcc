//! `cargo bench -- <folder>` times a scan beside two floors and three other tools, and prints Markdown.
//! `docs/performance.md` explains each figure.

mod floors;
mod measure;
mod peers;
mod trees;

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Parser;
use measure::Table;

/// The floors get the crate that the scanner allocates with, but not its laying out of syntax trees.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
struct Arguments {
    /// The tree to scan
    #[arg(default_value = "fixtures/server")]
    folder: PathBuf,
    /// How often the quick measurements are repeated; the fastest counts
    #[arg(long, default_value_t = 5)]
    runs: usize,
    /// Leave out the other tools and the ten trees, which take minutes
    #[arg(long)]
    quick: bool,
    #[arg(long, hide = true)]
    floor: Option<floors::Floor>,
    #[arg(long, hide = true, default_value_t = 1)]
    threads: usize,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn scan(folder: &Path, threads: &str, output: &Path) -> io::Result<Command> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_node-scan"));
    command.arg(folder).args(["--quiet", "--threads", threads]).stdout(std::fs::File::create(output)?);
    Ok(command)
}

fn main() -> io::Result<()> {
    let Arguments { folder, runs, quick, floor, threads, .. } = Arguments::parse();
    if let Some(floor) = floor {
        return floors::run(floor, &folder, threads);
    }
    let (folder, work) = (folder.canonicalize()?, tempfile::tempdir()?);
    let (cache, place) = (work.path().join("cache"), |name: &str| work.path().join(name));
    let floor_in = |folder: &Path, name: &str, threads: &str| {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg(folder).args(["--floor", name, "--threads", threads]);
        Ok(command)
    };
    let floor = |name: &str, threads: &str| floor_in(&folder, name, threads);
    let cached = |output: &str| {
        let mut command = scan(&folder, "2", &place(output))?;
        command.arg("--cache").arg(&cache);
        Ok(command)
    };

    let mut table = Table::default();
    let [_, parse, parse_two, one, two, first, second] = table.interleaved(
        runs,
        [
            ("read floor, 1 thread", &|| floor("read", "1")),
            ("parse floor, 1 thread", &|| floor("parse", "1")),
            ("parse floor, 2 threads", &|| floor("parse", "2")),
            ("node-scan, 1 thread", &|| scan(&folder, "1", &place("one"))),
            ("node-scan, 2 threads", &|| scan(&folder, "2", &place("two"))),
            ("node-scan, empty cache, 2 threads", &|| {
                let _ = std::fs::remove_dir_all(&cache);
                cached("first")
            }),
            ("node-scan, full cache, 2 threads", &|| cached("second")),
        ],
    )?;
    for other in ["two", "first", "second"] {
        if std::fs::read(place(other))? != std::fs::read(place("one"))? {
            return Err(io::Error::other(format!("the output of the run `{other}` differs")));
        }
    }
    table.ratio("CPU time over the parse floor, 1 thread", one.cpu / parse.cpu);
    table.ratio("speed-up from 1 to 2 threads", one.wall / two.wall);
    table.ratio("the same for the parse floor", parse.wall / parse_two.wall);
    table.ratio("speed-up from the cache", first.wall / second.wall);

    if !quick {
        trees::tenth(&folder, &place("tenth"))?;
        let [least, ours] = table.interleaved(
            runs,
            [
                ("parse floor, every tenth file, 1 thread", &|| floor_in(&place("tenth"), "parse", "1")),
                ("node-scan, every tenth file, 1 thread", &|| scan(&place("tenth"), "1", &place("out"))),
            ],
        )?;
        let tools = peers::install(&place("peers"))?;
        let theirs = table.once("js-x-ray, every tenth file", peers::js_x_ray(&tools, &place("tenth")))?;
        table.ratio("CPU time of js-x-ray over node-scan's", theirs.cpu / ours.cpu);
        table.ratio("CPU time of js-x-ray over the parse floor", theirs.cpu / least.cpu);
        table.once("nft, from the project's dependencies", peers::nft(&tools, &folder))?;
        match table.interleaved(runs.min(3), [("syft", &|| Ok(peers::syft(&folder)))]) {
            Ok([syft]) => table.ratio("wall time of syft over node-scan's, 2 threads", syft.wall / two.wall),
            Err(error) if error.kind() == io::ErrorKind::NotFound => eprintln!("syft is not on PATH, and is left out"),
            Err(error) => return Err(error),
        }
        trees::ten(&folder, &place("ten"))?;
        // The copies would otherwise still be on their way to the disk while they are scanned.
        Command::new("sync").status()?;
        let [ten] = table.interleaved(
            runs.min(3),
            [("node-scan, ten distinct trees, 2 threads", &|| scan(&place("ten"), "2", &place("out")))],
        )?;
        table.ratio("wall time of ten trees over one", ten.wall / two.wall);
        table.ratio("CPU time of ten trees over one", ten.cpu / two.cpu);
    }
    table.print();
    Ok(())
}
