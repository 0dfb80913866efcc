//! Holds `reach` against what V8's coverage sees run: in the small programs of `fixtures/reach`, and in the services of
//! `tests/services`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use node_scan::reach::State;
use node_scan::record::Position;
use serde::Deserialize;

use super::shell;
use crate::kit::project;
use crate::reach::states::{programs, telling_names};
use crate::reach::{analyse, open};

#[derive(Deserialize)]
struct Coverage {
    result: Vec<Script>,
}

#[derive(Deserialize)]
struct Script {
    url: String,
    functions: Vec<Covered>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Covered {
    function_name: String,
    ranges: Vec<Range>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Range {
    end_offset: usize,
    count: u64,
}

/// Runs a command in a folder. For each file there that loaded, it returns the functions that ran, each with its end and its name.
fn observe(folder: &Path, command: &str) -> BTreeMap<String, BTreeMap<Position, String>> {
    let (output, folder) = (tempfile::tempdir().unwrap(), folder.canonicalize().unwrap());
    shell(&folder, &format!("NODE_V8_COVERAGE='{}' {command}", output.path().display()));
    let mut files = BTreeMap::<_, BTreeMap<_, _>>::new();
    for report in std::fs::read_dir(output.path()).unwrap() {
        let coverage: Coverage = serde_json::from_slice(&std::fs::read(report.unwrap().path()).unwrap()).unwrap();
        for Script { url, functions } in coverage.result {
            let Some(path) = url.strip_prefix(&format!("file://{}", folder.display())) else { continue };
            let text: Vec<u16> = std::fs::read_to_string(folder.join(&path[1..])).unwrap().encode_utf16().collect();
            let line_starts: Vec<_> =
                (0..=text.len()).filter(|&at| at == 0 || text[at - 1] == u16::from(b'\n')).collect();
            let position = |offset: usize| {
                let line = line_starts.partition_point(|&start| start <= offset);
                Position { line: line as u32, column: (offset - line_starts[line - 1] + 1) as u32 }
            };
            // The first function is the top level, and those in angle brackets initialise the fields of a class.
            let ran = functions
                .into_iter()
                .skip(1)
                .filter(|ran| ran.ranges[0].count > 0 && !ran.function_name.starts_with('<'));
            files
                .entry(path.to_owned())
                .or_default()
                .extend(ran.map(|ran| (position(ran.ranges[0].end_offset), ran.function_name)));
        }
    }
    files
}

#[test]
#[ignore = "needs Node"]
fn the_names_in_the_small_programs_say_what_node_runs() {
    let names = regex::Regex::new(r"\w+$").unwrap();
    for (program, main) in programs() {
        let compiled = tempfile::tempdir().unwrap();
        let (folder, main) = if main.ends_with(".ts") {
            let flags = "--experimentalDecorators --module node16 --target es2022 --types node --typeRoots $TOOLS/node_modules/@types";
            shell(&program, &format!("tsc {flags} --skipLibCheck --outDir '{}' {main}", compiled.path().display()));
            (compiled.path(), main.replace(".ts", ".js"))
        } else {
            (if program.is_dir() { &program } else { program.parent().unwrap() }, main)
        };
        let observed = observe(folder, &format!("node {main}"));
        let ran: BTreeSet<_> =
            observed.values().flat_map(BTreeMap::values).filter_map(|name| Some(names.find(name)?.as_str())).collect();
        for name in telling_names(&program) {
            assert_eq!(ran.contains(name.as_str()), !name.starts_with("idle"), "{name} in {program:?}");
        }
    }
}

/// Checks that nothing ran which is ruled out, that most of what ran is called, and that the service runs on its slim copy.
fn judge(folder: &Path, main: &str, never_loaded: &str) {
    let reach = analyse(&open(folder), &[]).unwrap();
    let (mut ran, mut idle) = (BTreeMap::<State, usize>::new(), BTreeMap::<State, usize>::new());
    let mut ruled_out = Vec::new();
    for (path, ends) in observe(folder, &format!("node {main}")) {
        let file = reach.file(&path).unwrap_or_else(|| panic!("{path} loads"));
        // Of the functions that end at one place, as in `a => b => c`, the outer one is the first to run.
        let mut seen = BTreeSet::new();
        for function in &file.functions {
            let has_run = ends.contains_key(&function.end) && seen.insert(function.end);
            *if has_run { &mut ran } else { &mut idle }.entry(function.state).or_default() += 1;
            if has_run && function.state == State::Unreached {
                ruled_out.push(format!("{path}:{}", function.start.line));
            }
        }
    }
    println!("{}: ran {ran:?}, idle {idle:?}", folder.display());
    assert!(ruled_out.is_empty(), "these ran: {ruled_out:#?}");
    assert!(ran[&State::Called] > ran[&State::Possible] && idle[&State::Unreached] > 0);
    assert!(!reach.files().iter().any(|file| file.path.starts_with(&format!("/node_modules/{never_loaded}/"))));

    let slim = tempfile::tempdir().unwrap();
    shell(slim.path(), &format!("node-scan reach '{}' --copy app && cd app && node {main}", folder.display()));
}

#[test]
#[ignore = "needs Node and the packages of tests/services"]
fn nothing_that_runs_in_a_fastify_service_is_ruled_out() {
    judge(&project("tests/services/fastify"), "app.js", "execa");
}

#[test]
#[ignore = "needs Node and the packages of tests/services"]
fn nothing_that_runs_in_a_nest_service_is_ruled_out_in_its_build_or_its_source() {
    let folder = project("tests/services/nest");
    shell(&folder, "node_modules/.bin/tsc");
    judge(&folder, "dist/main.js", "tar");

    let source = analyse(&open(&folder), &["src/main.ts"]).unwrap();
    let own = source.files().iter().filter(|file| file.path.starts_with("/src/")).flat_map(|file| &file.functions);
    let unreached: Vec<_> =
        own.filter(|function| function.state == State::Unreached).map(|function| function.name.as_deref()).collect();
    assert_eq!(unreached, [Some("restore")]);
}
