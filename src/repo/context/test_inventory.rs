//! The `test_inventory` probe: lists test frameworks, test files and test scripts, and sums up lcov reports.

use schemars::JsonSchema;
use serde::Serialize;

use super::probe::{Inputs, Probe};
use super::reader::Reader;
use super::repo_path::RepoPath;
use super::tools::{self, UsedTool};
use super::warning::WarningId;
use crate::catalog::{self, REPOSITORY};
use crate::formats::manifest::script;
use crate::js::{self, Dialect};
use crate::limits;
use crate::repo::checkout::{Repo, commands, is_fixture};
use crate::support::{path, redact};

pub(super) fn probe() -> Probe {
    let other = |repo: &Repo| format!("{:?}", lcov_files(repo));
    let inputs = Inputs { content: vec!["package.json"], names: vec!["*"], other: Some(other), ..Inputs::default() };
    Probe { needs_node: true, ..Probe::new("test_inventory", inputs, run) }
}

#[derive(Serialize, JsonSchema)]
struct Tests {
    frameworks: Vec<UsedTool>,
    test_files: Vec<RepoPath>,
    test_scripts: Vec<Script>,
    smoke_scripts: Vec<Script>,
    /// The code files and shell scripts with `smoke` in their path.
    smoke_files: Vec<RepoPath>,
    coverage: Option<Coverage>,
}

#[derive(Serialize, JsonSchema)]
struct Script {
    project: RepoPath,
    name: String,
    command: String,
}

/// The sums over all lcov reports.
#[derive(Default, Serialize, JsonSchema)]
struct Coverage {
    reports: Vec<RepoPath>,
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

/// Returns the lcov reports. Git usually ignores them, so the search is not limited to the repository's own files.
fn lcov_files(repo: &Repo) -> Vec<&str> {
    let all = repo.tree.files().iter().map(|file| &file.path).chain(repo.tree.links_under("/")).map(|path| &**path);
    all.filter(|file| file.ends_with("/lcov.info") && !file.contains("/node_modules/") && !is_fixture(file)).collect()
}

fn run(reader: &Reader) -> Tests {
    for file in reader.repo.possible_helpers() {
        reader.depend_on(file);
    }
    reader.check_manifests();
    let repo = reader.repo;
    let files = repo.tests();
    let mut frameworks = tools::used(repo, &REPOSITORY.test_framework);
    // Node's own runner is no dependency, so an import may be the only sign of it.
    if frameworks.iter().all(|used| used.name != "node:test")
        && let Some(file) = files.iter().find(|file| imports_node_test(reader, file))
    {
        frameworks.push(UsedTool { name: "node:test", evidence: vec![path::relative(file).to_owned()] });
    }
    let (mut test_scripts, mut smoke_scripts) = (Vec::new(), Vec::new());
    for (project, manifest) in repo.manifests() {
        for (name, command) in manifest.scripts.0.iter().filter(|(_, command)| !script::is_placeholder(command)) {
            let project = RepoPath::of(project.folder);
            let script = Script { project, name: name.clone(), command: redact::command(command) };
            if name.to_lowercase().contains("smoke") {
                smoke_scripts.push(script);
            } else if catalog::matches_any(&REPOSITORY.commands.test.tasks, name)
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
        test_files: files.iter().map(|file| RepoPath::of(file)).collect(),
        test_scripts,
        smoke_scripts,
        smoke_files: repo.sources().iter().filter(is_smoke).map(|file| RepoPath::of(file)).collect(),
        coverage: coverage(reader),
    }
}

fn imports_node_test(reader: &Reader, file: &str) -> bool {
    let text = reader.text(file, limits::CODE_BYTES).filter(|text| text.contains("node:test"));
    let facts = text.zip(Dialect::of(file)).map(|(text, dialect)| js::extract(&text, dialect));
    facts.is_some_and(|facts| facts.loads.iter().any(|(load, _)| load.target.as_text() == Some("node:test")))
}

/// Sums up the valid lcov reports, or returns `None` if there is none.
fn coverage(reader: &Reader) -> Option<Coverage> {
    let mut total = Coverage::default();
    for file in lcov_files(reader.repo) {
        let Some(text) = reader.text(file, limits::COVERAGE_BYTES) else { continue };
        let Some(source_files) = parse_lcov(&text) else {
            reader.warn(WarningId::LcovInvalid, file, "it is empty, cut short or no lcov report, and is left out");
            continue;
        };
        total.reports.push(RepoPath::of(file));
        total.source_files += source_files.len() as u64;
        for tallies in source_files {
            for (sum, part) in [&mut total.lines, &mut total.functions, &mut total.branches].into_iter().zip(tallies) {
                sum.found += part.found;
                sum.hit += part.hit;
            }
        }
    }
    if total.reports.is_empty() { None } else { Some(total) }
}

/// Returns the tallies of each source file in a report, or `None` if the report is empty, cut short or invalid.
fn parse_lcov(text: &str) -> Option<Vec<[Tally; 3]>> {
    let records = text.trim_end().strip_suffix("end_of_record")?;
    records.split("end_of_record").map(parse_lcov_record).collect()
}

/// Returns the tallies of lines, functions and branches in the record of one source file.
///
/// A record may state a total, as in `LF:12`. Where it does not, its detail lines, such as `DA:3,1`, are counted.
fn parse_lcov_record(record: &str) -> Option<[Tally; 3]> {
    let values =
        |key: &'static str| record.lines().filter_map(move |line| line.trim().strip_prefix(key)?.strip_prefix(':'));
    let stated_or = |key, counted: usize| match values(key).next() {
        Some(value) => value.trim().parse::<u32>().ok().map(u64::from),
        None => Some(counted as u64),
    };
    // `hits_column` is the position of the execution count in a detail line.
    let tally = |found_key, hit_key, detail_key, hits_column: usize| {
        let ran = |detail: &&str| detail.split(',').nth(hits_column).is_some_and(|hits| !matches!(hits, "0" | "-"));
        let found = stated_or(found_key, values(detail_key).count())?;
        let hit = stated_or(hit_key, values(detail_key).filter(ran).count())?;
        if hit <= found { Some(Tally { found, hit }) } else { None }
    };
    // Every record names its source file.
    values("SF").next()?;
    Some([tally("LF", "LH", "DA", 1)?, tally("FNF", "FNH", "FNDA", 0)?, tally("BRF", "BRH", "BRDA", 3)?])
}
