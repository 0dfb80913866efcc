//! `cargo bench -- <folder>` times a scan beside two floors and three other tools, and the views beside a third floor. It prints Markdown.
//! `docs/performance.md` explains each figure.

mod audit;
mod floors;
mod growth;
mod indexes;
mod measure;
mod peers;
mod reach;
mod trees;

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use clap::Parser;
use measure::{CPU, MEMORY, Table, WALL};

/// The floors allocate as the scanner does.
#[global_allocator]
static ALLOCATOR: node_scan::Allocator = node_scan::Allocator;

#[derive(Parser)]
struct Arguments {
    /// The tree to scan
    #[arg(default_value = "fixtures/server")]
    folder: PathBuf,
    /// How often the quick measurements are repeated; the median counts
    #[arg(long, default_value_t = 7)]
    runs: usize,
    /// Leave out the other tools and the ten trees, which take minutes
    #[arg(long)]
    quick: bool,
    /// Another build of node-scan, such as the last release, to run beside this one
    #[arg(long, value_name = "BINARY")]
    baseline: Option<PathBuf>,
    /// Only show how each command grows with the size of trees of these shapes, or of all shapes
    #[arg(long, value_name = "SHAPE", num_args = 0..)]
    growth: Option<Vec<String>>,
    /// Only measure `reach`, from this entry of the tree
    #[arg(long, value_name = "FILE")]
    entry: Option<String>,
    /// With --entry: measure `audit`, with the advisories in this folder among 250,000
    #[arg(long, value_name = "FOLDER", requires = "entry")]
    advisories: Option<PathBuf>,
    /// Only show how the scan of a bundle grows with the size of an index
    #[arg(long)]
    indexes: bool,
    /// For --growth: the size of the smaller trees
    #[arg(long, default_value_t = 1_000)]
    size: usize,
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

/// Compares this build with another on a scan, and on `describe` of the tree's webpack if it has one.
fn compare(table: &mut Table, baseline: &Path, folder: &Path, runs: usize, work: &Path) -> io::Result<()> {
    let own = Path::new(env!("CARGO_BIN_EXE_node-scan"));
    let scan = |binary: &Path| {
        let mut command = Command::new(binary);
        command.arg(folder).args(["--quiet", "--threads", "2", "--output"]).arg(work.join("out"));
        Ok(command)
    };
    let [theirs, ours] = table.rounds(runs, [("baseline, 2 threads", &|| scan(baseline)), ("", &|| scan(own))])?;
    table.ratio("CPU time of a scan over the baseline's", CPU, &ours, &theirs);
    table.ratio("peak memory of a scan over the baseline's", MEMORY, &ours, &theirs);

    let webpack = folder.join("node_modules/webpack");
    let describe = |binary: &Path| {
        let mut command = Command::new(binary);
        command.arg("describe").arg(&webpack).args(["--repository", "webpack", "--commit", "0000000", "--output"]);
        command.arg(work.join("described")).stderr(Stdio::null());
        Ok(command)
    };
    if webpack.is_dir() {
        let [theirs, ours] = table.rounds(
            runs.min(3),
            [("baseline, describe of webpack", &|| describe(baseline)), ("describe of webpack", &|| describe(own))],
        )?;
        table.ratio("wall time of describe over the baseline's", WALL, &ours, &theirs);
    }
    Ok(())
}

fn main() -> io::Result<()> {
    let Arguments { folder, runs, quick, baseline, growth, entry, advisories, indexes, size, floor, threads, .. } =
        Arguments::parse();
    if let Some(floor) = floor {
        return floors::run(floor, &folder, threads);
    }
    if let Some(shapes) = growth {
        return growth::print(&shapes, size, runs);
    }
    if indexes {
        return indexes::print(&folder, runs);
    }
    match (entry, advisories) {
        (Some(entry), Some(advisories)) => {
            return audit::print(&folder.canonicalize()?, &entry, &advisories, runs, quick);
        }
        (Some(entry), None) => return reach::print(&folder.canonicalize()?, &entry, runs, quick),
        (None, _) => {}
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
    let [_, parse, parse_two, one, two, first, second] = table.rounds(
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
    table.ratio("CPU time over the parse floor, 1 thread", CPU, &one, &parse);
    table.ratio("speed-up from 1 to 2 threads", WALL, &one, &two);
    table.ratio("the same for the parse floor", WALL, &parse, &parse_two);
    table.ratio("speed-up from the cache", WALL, &first, &second);

    if let Some(baseline) = baseline {
        compare(&mut table, &baseline, &folder, runs, work.path())?;
    }

    let (saved, policy) = (place("one"), place("policy.toml"));
    let view = |words: &[&str], last: &Path| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_node-scan"));
        command.args(words).arg(last).arg(&saved).stdout(std::fs::File::create(place("out"))?);
        Ok::<_, io::Error>(command)
    };
    table.rounds(1, [("", &|| view(&["check", "--init", "--policy"], &policy))])?;
    let views = table.rounds(
        runs,
        [
            ("JSON floor of the saved scan, 1 thread", &|| floor_in(&saved, "json", "1")),
            ("summary", &|| view(&["summary", "--format"], "text".as_ref())),
            ("why", &|| view(&["why"], "child-process".as_ref())),
            ("diff, which reads two scans", &|| view(&["diff"], &saved)),
            ("check", &|| view(&["check", "--policy"], &policy)),
            ("sbom", &|| view(&["sbom", "--format"], "json".as_ref())),
            ("report", &|| view(&["report", "--format"], "html".as_ref())),
        ],
    )?;
    for (name, costs) in ["summary", "why", "diff", "check", "sbom", "report"].iter().zip(&views[1..]) {
        table.ratio(&format!("wall time of {name} over the JSON floor"), WALL, costs, &views[0]);
    }

    trees::repository(&folder, &place("repository"))?;
    let context = || {
        let mut command = Command::new(env!("CARGO_BIN_EXE_node-scan"));
        command.args(["context", "--quiet", "--no-cache", "--output"]).args([place("context"), place("repository")]);
        Ok(command)
    };
    let [probed, scanned] = table.rounds(
        runs,
        [
            ("context, 1,000 files", &context),
            ("node-scan, the same files, 2 threads", &|| scan(&place("repository"), "2", &place("out"))),
        ],
    )?;
    table.ratio("wall time of context over a scan", WALL, &probed, &scanned);
    table.ratio("CPU time of context over a scan", CPU, &probed, &scanned);

    if !quick {
        let few = runs.min(3);
        trees::tenth(&folder, &place("tenth"))?;
        let tools = peers::install(&place("peers"), &[peers::JS_X_RAY, peers::NFT])?;
        let [least, ours, theirs] = table.rounds(
            few,
            [
                ("parse floor, every tenth file, 1 thread", &|| floor_in(&place("tenth"), "parse", "1")),
                ("node-scan, every tenth file, 1 thread", &|| scan(&place("tenth"), "1", &place("out"))),
                ("js-x-ray, every tenth file", &|| Ok(peers::js_x_ray(&tools, &place("tenth")))),
            ],
        )?;
        table.ratio("CPU time of js-x-ray over node-scan's", CPU, &theirs, &ours);
        table.ratio("CPU time of js-x-ray over the parse floor", CPU, &theirs, &least);
        table.rounds(1, [("nft, from the project's dependencies", &|| Ok(peers::nft(&tools, &folder)))])?;
        match table.rounds(few, [("syft", &|| Ok(peers::syft(&folder))), ("", &|| scan(&folder, "2", &place("out")))]) {
            Ok([syft, ours]) => table.ratio("wall time of syft over node-scan's, 2 threads", WALL, &syft, &ours),
            Err(error) if error.kind() == io::ErrorKind::NotFound => eprintln!("syft is not on PATH, and is left out"),
            Err(error) => return Err(error),
        }
        trees::ten(&folder, &place("ten"))?;
        // The copies would otherwise still be on their way to the disk while they are scanned.
        Command::new("sync").status()?;
        let [single, ten] = table.rounds(
            few,
            [
                ("node-scan, one of the ten trees, 2 threads", &|| scan(&place("ten/0"), "2", &place("out"))),
                ("node-scan, ten distinct trees, 2 threads", &|| scan(&place("ten"), "2", &place("out"))),
            ],
        )?;
        table.ratio("wall time of ten trees over one", WALL, &ten, &single);
    }
    table.print();
    Ok(())
}
