//! The probe `test_inventory`.

use schemars::JsonSchema;
use serde::Serialize;

use super::probe::{Inputs, Probe};
use super::reader::Reader;
use super::warning::WarningId;
use super::{Place, Used};
use crate::catalog::{self, REPOSITORY};
use crate::formats::manifest::script;
use crate::js::{self, Dialect};
use crate::limits;
use crate::repo::checkout::{Repo, commands, is_fixture};
use crate::support::{path, redact};

pub(super) fn probe() -> Probe {
    let host = |reader: &Reader| format!("{:?}", reports(reader.repo));
    let inputs = Inputs { content: vec!["package.json"], names: vec!["*"], host: Some(host), ..Inputs::default() };
    Probe { needs_node: true, ..Probe::new("test_inventory", inputs, run) }
}

#[derive(Serialize, JsonSchema)]
struct Tests {
    frameworks: Vec<Used>,
    test_files: Vec<Place>,
    test_scripts: Vec<Script>,
    smoke_scripts: Vec<Script>,
    /// Code and shell scripts with `smoke` in their path.
    smoke_files: Vec<Place>,
    coverage: Option<Coverage>,
}

#[derive(Serialize, JsonSchema)]
struct Script {
    project: Place,
    name: String,
    command: String,
}

/// The sums over every report.
#[derive(Default, Serialize, JsonSchema)]
struct Coverage {
    reports: Vec<Place>,
    source_files: u64,
    lines: Tally,
    functions: Tally,
    branches: Tally,
}

#[derive(Clone, Copy, Default, Serialize, JsonSchema)]
struct Tally {
    found: u64,
    hit: u64,
}

/// Coverage is mostly ignored by git, so it is looked for among all files.
fn reports(repo: &Repo) -> Vec<&str> {
    let all = repo.tree.files().iter().map(|file| &file.path).chain(repo.tree.links_under("/")).map(|path| &**path);
    all.filter(|file| file.ends_with("/lcov.info") && !file.contains("/node_modules/") && !is_fixture(file)).collect()
}

fn run(reader: &Reader) -> Tests {
    reader.check_manifests();
    let (repo, files) = (reader.repo, reader.repo.tests());
    let mut frameworks = Used::among(repo, &REPOSITORY.test_framework);
    if frameworks.iter().all(|used| used.name != "node:test")
        && let Some(file) = files.iter().find(|file| imports_node_test(reader, file))
    {
        frameworks.push(Used { name: "node:test", evidence: vec![path::relative(file).to_owned()] });
    }
    let (mut test_scripts, mut smoke_scripts) = (Vec::new(), Vec::new());
    for (folder, manifest) in repo.projects().filter_map(|project| Some((project.folder, project.manifest?))) {
        for (name, command) in manifest.scripts.0.iter().filter(|(_, command)| !script::is_placeholder(command)) {
            let script = Script { project: Place::of(folder), name: name.clone(), command: redact::command(command) };
            if name.to_lowercase().contains("smoke") {
                smoke_scripts.push(script);
            } else if catalog::lists(&REPOSITORY.commands.test.tasks, name)
                || commands::purposes(command, &manifest.scripts).test
            {
                test_scripts.push(script);
            }
        }
    }
    let is_smoke = |file: &&String| {
        file.to_lowercase().contains("smoke")
            && (Dialect::of(file).is_some() || matches!(path::extension(file), "sh" | "bash" | "py" | ""))
    };
    Tests {
        frameworks,
        test_files: files.iter().map(|file| Place::of(file)).collect(),
        test_scripts,
        smoke_scripts,
        smoke_files: repo.sources().iter().filter(is_smoke).map(|file| Place::of(file)).collect(),
        coverage: coverage(reader),
    }
}

fn imports_node_test(reader: &Reader, file: &str) -> bool {
    let text = reader.text(file, limits::CODE_BYTES).filter(|text| text.contains("node:test"));
    let facts = text.zip(Dialect::of(file)).map(|(text, dialect)| js::extract(&text, dialect));
    facts.is_some_and(|facts| facts.loads.iter().any(|(load, _)| load.target.as_text() == Some("node:test")))
}

fn coverage(reader: &Reader) -> Option<Coverage> {
    let mut total = Coverage::default();
    for file in reports(reader.repo) {
        let Some(text) = reader.text(file, limits::COVERAGE_BYTES) else { continue };
        let mut records: Vec<_> = text.split("end_of_record").collect();
        let is_cut = records.pop().is_some_and(|rest| !rest.trim().is_empty());
        let Some(tallies) =
            records.into_iter().map(tally).collect::<Option<Vec<_>>>().filter(|tallies| !tallies.is_empty() && !is_cut)
        else {
            reader.warn(WarningId::LcovInvalid, file, "it is empty, cut short or no lcov report, and is left out");
            continue;
        };
        total.reports.push(Place::of(file));
        total.source_files += tallies.len() as u64;
        for each in tallies {
            for (sum, part) in [&mut total.lines, &mut total.functions, &mut total.branches].into_iter().zip(each) {
                *sum = Tally { found: sum.found + part.found, hit: sum.hit + part.hit };
            }
        }
    }
    (!total.reports.is_empty()).then_some(total)
}

/// The lines, functions and branches of one source file: as the record states them, or else counted.
fn tally(record: &str) -> Option<[Tally; 3]> {
    let values =
        |key: &'static str| record.lines().filter_map(move |line| line.trim().strip_prefix(key)?.strip_prefix(':'));
    values("SF").next()?;
    let one = |(found, hit, each, field): (_, _, _, usize)| {
        let ran = |value: &&str| value.split(',').nth(field).is_some_and(|count| !matches!(count, "0" | "-"));
        let stated = |key, counted: usize| {
            values(key).next().map_or(Some(counted as u64), |value| value.trim().parse::<u32>().ok().map(u64::from))
        };
        let tally =
            Tally { found: stated(found, values(each).count())?, hit: stated(hit, values(each).filter(ran).count())? };
        (tally.hit <= tally.found).then_some(tally)
    };
    Some([one(("LF", "LH", "DA", 1))?, one(("FNF", "FNH", "FNDA", 0))?, one(("BRF", "BRH", "BRDA", 3))?])
}
