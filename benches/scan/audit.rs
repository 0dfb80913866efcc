//! Times `audit` with as many advisories as npm has, beside `reach` and osv-scanner.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::json;
use zip::write::SimpleFileOptions;

use crate::measure::{CPU, FINDS, MEMORY, Table, WALL};

const ADVISORIES: usize = 250_000;

/// Writes the advisories of a folder, and made-up ones of about 1.5 kB for other packages, as a zip and as a folder tree. As in GitHub's
/// database, each advisory has a folder of its own there.
fn write_database(real: &Path, zip: &Path, tree: &Path) -> io::Result<()> {
    fs::create_dir_all(zip.parent().unwrap_or(zip))?;
    let mut zip = zip::ZipWriter::new(BufWriter::new(File::create(zip)?));
    let mut add = |number: usize, bytes: &[u8]| {
        let folder = tree.join(format!("{}/{number}", number / 1_000));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("advisory.json"), bytes)?;
        zip.start_file(format!("{number}.json"), SimpleFileOptions::default())?;
        zip.write_all(bytes)
    };
    let mut count = 0;
    for entry in fs::read_dir(real)? {
        add(count, &fs::read(entry?.path())?)?;
        count += 1;
    }
    for number in count..ADVISORIES {
        let (name, range) = (format!("made-up-{number}"), json!({"type": "SEMVER", "events": [{"introduced": "0"}]}));
        let advisory = json!({
            "id": format!("MAL-2025-{number}"),
            "modified": "2025-01-01T00:00:00Z",
            "summary": format!("Malicious code in {name}"),
            "details": format!("The package {name} was made up for a benchmark. ").repeat(24),
            "affected": [{"package": {"ecosystem": "npm", "name": name}, "ranges": [range]}],
        });
        add(number, &serde_json::to_vec_pretty(&advisory)?)?;
    }
    zip.finish()?.flush()
}

/// Prints the figures for the program that starts at `entry`. With `quick` it leaves out osv-scanner.
pub fn print(folder: &Path, entry: &str, advisories: &Path, runs: usize, quick: bool) -> io::Result<()> {
    let work = tempfile::tempdir()?;
    let place = |name: &str| work.path().join(name);
    let (zip, tree) = (place("osv-scanner/npm/all.zip"), place("tree"));
    write_database(advisories, &zip, &tree)?;
    Command::new("sync").status()?;
    let own = |name: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_node-scan"));
        command.arg(name).arg(folder).args(["--entry", entry]).env("XDG_CACHE_HOME", place("cache"));
        command.stdout(File::create(place("out"))?).stderr(Stdio::null());
        Ok::<_, io::Error>(command)
    };
    let audit = |database: &Path| {
        let mut command = own("audit")?;
        command.arg("--db").arg(database).env(FINDS, "");
        Ok(command)
    };
    let osv_scanner = || {
        let mut command = Command::new("osv-scanner");
        command.args(["scan", "source", "--offline", "--lockfile"]).arg(folder.join("package-lock.json"));
        command.env("OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY", work.path()).env(FINDS, "");
        command.stdout(File::create(place("out"))?).stderr(Stdio::null());
        Ok(command)
    };

    let mut table = Table::default();
    table
        .rounds(1, [("audit, zip, first run", &|| audit(&zip)), ("audit, folder tree, first run", &|| audit(&tree))])?;
    let [reached, zipped, unpacked] = table.rounds(
        runs,
        [("reach", &|| own("reach")), ("audit, zip", &|| audit(&zip)), ("audit, folder tree", &|| audit(&tree))],
    )?;
    table.ratio("wall time of audit with the zip over that of reach", WALL, &zipped, &reached);
    table.ratio("the same with the folder tree", WALL, &unpacked, &reached);
    if !quick {
        let [theirs, ours] =
            table.rounds(runs.min(3), [("osv-scanner, lockfile only", &osv_scanner), ("", &|| audit(&zip))])?;
        table.ratio("CPU time of osv-scanner over that of audit", CPU, &theirs, &ours);
        table.ratio("peak memory of osv-scanner over that of audit", MEMORY, &theirs, &ours);
    }
    table.print();
    Ok(())
}
