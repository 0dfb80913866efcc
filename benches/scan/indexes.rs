//! Times the scan of a bundle with no index, with one as large as the built-in one, and with one of ten times that size.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::measure::{self, CPU, Table};

const PACKAGES: usize = 900;
const FUNCTIONS: usize = 100;

/// Writes an index of made-up packages, none of which is in the bundle.
fn write_index(folder: &Path, packages: usize) -> io::Result<()> {
    for number in 0..packages {
        let package = folder.join(format!("node_modules/p{number}"));
        let function = |n| format!("exports.f{n} = (x) => x.check('package {number} has the function {n}');\n");
        fs::create_dir_all(&package)?;
        fs::write(package.join("package.json"), format!(r#"{{"name":"p{number}","version":"1.0.0"}}"#))?;
        fs::write(package.join("index.js"), (0..FUNCTIONS).map(function).collect::<String>())?;
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_node-scan"));
    command.arg("index").arg(folder).arg("--output").arg(folder.with_extension("index"));
    measure::run(command).map(drop)
}

pub fn print(bundle: &Path, runs: usize) -> io::Result<()> {
    let work = tempfile::tempdir()?;
    write_index(&work.path().join("small"), PACKAGES)?;
    write_index(&work.path().join("large"), 10 * PACKAGES)?;
    let scan = |index: Option<&str>| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_node-scan"));
        command.arg(bundle).stdout(File::create(work.path().join("out"))?).stderr(Stdio::null());
        if let Some(index) = index {
            command.arg("--index").arg(work.path().join(index));
        }
        Ok(command)
    };
    let mut table = Table::default();
    let [_, small, large] = table.rounds(
        runs,
        [
            ("the built-in index alone", &|| scan(None)),
            ("and 900 more packages", &|| scan(Some("small.index"))),
            ("and 9,000 more packages", &|| scan(Some("large.index"))),
        ],
    )?;
    table.ratio("CPU time with ten times the index", CPU, &large, &small);
    table.print();
    Ok(())
}
