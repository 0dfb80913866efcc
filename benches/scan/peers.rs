//! The other tools, each doing its own main job.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const JELLY: &str = "@cs-au-dk/jelly@0.13.0";
pub const JS_X_RAY: &str = "@nodesecure/js-x-ray@16.0.0";
pub const NFT: &str = "@vercel/nft@1.11.23";

/// It throws on a file that it cannot parse; the run fails if that is most of them.
const ANALYSE_EACH_FILE: &str = "
    import fs from 'node:fs';
    import { AstAnalyser } from '@nodesecure/js-x-ray';
    const files = fs.readdirSync(process.argv[1], { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    let done = 0;
    for (const file of files) {
      try { new AstAnalyser().analyse(fs.readFileSync(`${file.parentPath}/${file.name}`, 'utf8')); done += 1; } catch {}
    }
    process.exitCode = done * 2 > files.length ? 0 : 1;";

/// nft follows imports from entry files, so it starts at each dependency of the project.
const TRACE_DEPENDENCIES: &str = "
    import { createRequire } from 'node:module';
    import { nodeFileTrace } from '@vercel/nft';
    const base = process.argv[1], load = createRequire(`${base}/`), { dependencies, devDependencies } = load('./package.json');
    const entries = Object.keys({ ...dependencies, ...devDependencies }).flatMap((name) => { try { return load.resolve(name); } catch { return []; } });
    await nodeFileTrace(entries, { base });";

/// Prints the files that nft finds from one entry.
const TRACE_ENTRY: &str = "
    import { nodeFileTrace } from '@vercel/nft';
    const [base, entry] = process.argv.slice(1);
    const { fileList } = await nodeFileTrace([`${base}/${entry}`], { base, processCwd: base });
    for (const file of fileList) console.log(file);";

pub fn install(folder: &Path, packages: &[&str]) -> io::Result<PathBuf> {
    std::fs::create_dir_all(folder)?;
    let flags = ["install", "--prefix", ".", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
    let status = Command::new("npm").args(flags).args(packages).current_dir(folder).stdout(Stdio::null()).status()?;
    if status.success() {
        Ok(folder.to_owned())
    } else {
        Err(io::Error::other("npm could not install the other tools"))
    }
}

fn node(tools: &Path, script: &str, folder: &Path) -> Command {
    let mut command = Command::new("node");
    command.args(["--input-type=module", "--eval", script]).arg(folder).current_dir(tools);
    command
}

pub fn js_x_ray(tools: &Path, folder: &Path) -> Command {
    node(tools, ANALYSE_EACH_FILE, folder)
}

pub fn nft(tools: &Path, folder: &Path) -> Command {
    node(tools, TRACE_DEPENDENCIES, folder)
}

pub fn nft_from(tools: &Path, folder: &Path, entry: &str) -> Command {
    let mut command = node(tools, TRACE_ENTRY, folder);
    command.arg(entry);
    command
}

/// Has Jelly write the call graph from one entry to a file.
pub fn jelly(tools: &Path, folder: &Path, entry: &str, graph: &Path) -> Command {
    let mut command = Command::new(tools.join("node_modules/.bin/jelly"));
    command.arg("--callgraph-json").arg(graph).args(["--basedir", ".", entry]).current_dir(folder);
    command.stdout(Stdio::null());
    command
}

/// With only its JavaScript catalogers, the one for installed packages among them.
pub fn syft(folder: &Path) -> Command {
    let mut command = Command::new("syft");
    command
        .args(["scan", "--quiet", "--override-default-catalogers", "javascript", "--output", "syft-json"])
        .arg(format!("dir:{}", folder.display()));
    command.env("SYFT_CHECK_FOR_APP_UPDATE", "false").stdout(Stdio::null());
    command
}
