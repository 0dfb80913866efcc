//! The as-built record: what a codebase is at a commit, each claim with its file and line.

mod architecture;
mod baseline;
mod behaviors;
mod bill;
mod codebase;
mod commands;
mod documents;
mod drafts;
mod drift;
mod exports;
mod flow;
mod gap;
mod importers;
mod interfaces;
mod output;
mod program;
mod readme;
mod record;
mod routes;
mod settings;
mod shape;
mod signature;
mod source;
mod strings;
mod support;
mod testing;
mod written;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use baseline::Permission;
pub use record::SCHEMAS;

use architecture::Architecture;
use behaviors::Change;
use codebase::{Codebase, ReadMode};
use drift::Ledger;
use gap::{GapKind, Gaps};
use interfaces::Interfaces;
use output::Files;
use record::{Behaviors, Completeness, Count, Mode, Pieces, Record, Strings, TestsAndGaps};

use crate::repo::model::Model;
use crate::repo::query::Imports;
use crate::scan::Scanner;
use crate::support::digest::Digest;
use crate::support::{path, redact, text};
use crate::views::Inventory;

pub struct Request {
    pub input: PathBuf,
    pub repository: String,
    pub commit: String,
    pub output: PathBuf,
    pub root: Option<PathBuf>,
    pub previous: Option<PathBuf>,
    pub permission: Option<Permission>,
    pub model: Option<Model>,
    pub passes: usize,
}

/// Writes the record, and gives some lines that sum it up; or else the cause and the cure, in one line.
pub fn describe(scanner: &Scanner, request: Request) -> Result<Vec<String>, String> {
    scanner.on_worker(|| run(scanner, request))
}

fn run(scanner: &Scanner, mut request: Request) -> Result<Vec<String>, String> {
    let (gaps, place) = (&Gaps::default(), output::check(&request.output)?);
    let mut files = Files::new(request.model.as_ref().and_then(|model| model.key.as_deref()));
    let repository = redact::command(&request.repository);
    let previous = request.previous.as_deref().map(output::previous).transpose()?;
    if request.previous.as_ref().and_then(|file| file.canonicalize().ok()).is_some_and(|file| file.starts_with(&place))
    {
        return Err("--output holds the previous record, which would be lost; name another folder".into());
    }
    let address = |url: &str| url.trim_end_matches('/').trim_end_matches(".git").to_lowercase();
    if let Some(other) = previous.as_ref().filter(|previous| address(&previous.repository) != address(&repository)) {
        return Err(format!("the previous record is of {}; give the same --repository", other.repository));
    }
    let codebase = Codebase::open(scanner, &request.input, request.root.as_deref(), &request.commit, &place, gaps)?;
    let (repo, tests) = (&codebase.repo, codebase.repo.tests());
    let aides = testing::with_aides(repo, &tests);
    let mut parsed = program::parse_all(repo);
    let known = parsed.iter_mut().filter_map(|file| file.known.take()).collect();
    let inventory = Inventory::of(&scanner.scan_knowing(&repo.tree, known));
    let documents = documents::all(repo, |file| aides.contains(file), gaps);
    let program = program::load(repo, parsed, &Imports::new(repo, &inventory), &aides, &documents, gaps);
    let flow = flow::Flow::new(&program);
    let mut interfaces = Interfaces::read(&flow, repo, &inventory, &documents, gaps);
    let mut architecture = Architecture::read(&program, repo, &inventory, &documents, &interfaces, gaps);
    let (mut behaviors, mut strings) =
        (behaviors::all(&flow, &interfaces, gaps), strings::all(&program, &documents, gaps));
    let bill = bill::bill(repo, &inventory, &documents, gaps)?;

    let mut ledger = Ledger::new(previous.as_ref());
    let sources =
        program.modules.iter().map(|module| &module.source).chain(documents.iter().map(|document| &document.source));
    let sources: BTreeMap<_, _> = sources.map(|source| (&*source.path, source)).collect();
    for file in repo.tree.files() {
        let bytes = repo.tree.open(file).and_then(|opened| opened.map());
        ledger.add_file(
            &file.path,
            bytes.ok().map(|bytes| Digest::of(&bytes).hex()),
            sources.get(&*file.path).copied(),
        );
    }
    let index = ledger.index(&program, &mut behaviors);
    let mut test_files = testing::files(&program, &tests, &behaviors, gaps);
    support::copy(&codebase, &aides, &mut ledger, &mut files, gaps);
    for &file in program.budget.exhausted.borrow().iter() {
        gaps.in_file(
            GapKind::Limit,
            &program.modules[file].source.path,
            "some of its values took more steps than are allowed, and count as unknown",
        );
    }
    let completeness = count(&interfaces, strings.len(), gaps);

    keep_changed(&mut ledger, &mut interfaces, &mut architecture);
    bill.purls().for_each(|purl| _ = ledger.note(format!("package {purl}"), &(), ""));
    behaviors.retain(|behavior| behavior.change != Some(Change::Unchanged));
    strings.retain(|string| ledger.is_new(&string.at, string.text.matches('\n').count() as u32));
    test_files.retain(|test| ledger.is_new_file(&test.file));
    let mut listed = gaps.take();
    listed.retain(|gap| gap.file.as_ref().is_none_or(|file| ledger.is_new_file(file)));

    let command = baseline::command(&codebase, &documents, &program);
    let baseline = baseline::baseline(&codebase, command.as_ref(), request.permission.as_ref(), gaps)?;
    let calls = request
        .model
        .as_mut()
        .map(|model| drafts::draft(model, request.passes, &program, &ledger, &mut behaviors, gaps));
    if calls.is_none() && !behaviors.is_empty() {
        gaps.whole(GapKind::Draft, "no model is set, so behaviors have no description");
    }
    listed.extend(gaps.take());
    listed.sort();
    let tests = TestsAndGaps { tests: test_files, command, baseline, gaps: listed };

    let mut record = Record {
        format: record::FORMAT,
        version: record::VERSION,
        repository,
        commit: codebase.commit.clone(),
        commit_checked: codebase.mode == ReadMode::Tracked,
        read_mode: codebase.mode,
        folder: path::relative(&codebase.folder).to_owned(),
        mode: if previous.is_some() { Mode::Drift } else { Mode::Adoption },
        drift: ledger.drift(),
        parts: Vec::new(),
        behaviors: index,
        completeness,
        basis: ledger.basis,
    };
    let summary = summary(&behaviors, &tests, calls.as_ref());
    files.add_text("README.md", &readme::readme(&record, &architecture, &interfaces, &behaviors, &tests));
    add_schemas(&interfaces, &mut files);
    tests.baseline.run.iter().for_each(|run| files.add_text(run.log, &run.text));
    files.add_json("interfaces.json", &interfaces);
    files.add_json("behaviors.json", &Behaviors { behaviors });
    files.add_json("architecture.json", &architecture);
    files.add_json("sbom.cdx.json", &bill);
    files.add_json("tests-and-gaps.json", &tests);
    files.add_json("strings.json", &Strings { strings });
    files.add_json("calls.json", &calls.unwrap_or_default());
    files.add_json("pieces.json", &Pieces { pieces: files.pieces() });
    record.parts = files.pieces().into_iter().filter(|piece| !piece.path.contains('/')).collect();
    files.add_json("record.json", &record);
    files.write(&request.output).map(|()| summary)
}

fn count(interfaces: &Interfaces, strings: usize, gaps: &Gaps) -> Completeness {
    let count = |recorded, kind| Count { recorded, missing: gaps.count(kind) };
    Completeness {
        exports: count(interfaces.exports.len(), GapKind::Export),
        written_files: count(interfaces.written_files.len(), GapKind::WrittenFile),
        required_flags: count(
            interfaces.commands.iter().flat_map(|command| &command.flags).filter(|flag| flag.required).count(),
            GapKind::RequiredFlag,
        ),
        declarations: count(interfaces.declarations.len(), GapKind::Declaration),
        strings: Count { recorded: strings, missing: gaps.count(GapKind::Text) + gaps.count(GapKind::Credential) },
        unread_files: gaps.count(GapKind::Unread) + gaps.count(GapKind::Language),
    }
}

fn keep_changed(ledger: &mut Ledger, interfaces: &mut Interfaces, architecture: &mut Architecture) {
    ledger.sift(&mut interfaces.exports, |it| format!("export {} in {}", it.name, it.at.file));
    ledger.sift(&mut interfaces.commands, |it| format!("command {}", it.name));
    ledger.sift(&mut interfaces.routes, |it| format!("route {} {}", it.method, it.path));
    ledger.sift(&mut interfaces.variables, |it| format!("variable {}", it.name));
    ledger.sift(&mut interfaces.settings, |it| format!("setting {}", it.name));
    ledger.sift(&mut interfaces.declarations, |it| format!("declaration {} in {}", it.name, it.at.file));
    ledger.sift(&mut interfaces.written_files, |it| format!("written file {} in {}", it.path, it.at.file));
    interfaces.schemas.retain(|it| ledger.note(format!("schema {}", it.at.file), it, &it.text));
    ledger.sift(&mut architecture.parts, |it| format!("part {}", it.folder));
    ledger.sift(&mut architecture.entry_points, |it| format!("entry point {} by {}", it.path, it.reason));
    ledger.sift(&mut architecture.data_stores, |it| format!("data store {}", it.name));
    ledger.sift(&mut architecture.starts, |it| format!("start {} in {}", it.name, it.at.file));
    ledger.sift(&mut architecture.credentials, |it| format!("credential {}", it.name));
}

fn add_schemas(interfaces: &Interfaces, files: &mut Files) {
    interfaces.schemas.iter().for_each(|found| files.add_text(&found.copy, &found.text));
    for written in &interfaces.written_files {
        if let Some((file, serde_json::Value::Object(shape))) = written.schema.as_ref().zip(written.shape.clone()) {
            let head = [("$schema", "https://json-schema.org/draft/2020-12/schema"), ("title", &written.path)]
                .map(|(key, value)| (key.to_owned(), value.into()));
            files.add_json(file, &head.into_iter().chain(shape).collect::<serde_json::Map<_, _>>());
        }
    }
}

fn summary(behaviors: &[behaviors::Behavior], tests: &TestsAndGaps, calls: Option<&drafts::Calls>) -> Vec<String> {
    let mut lines = Vec::new();
    lines.extend(tests.baseline.run.as_ref().map(|run| {
        format!("baseline {}: {}; isolation: {}", tests.baseline.outcome, tests.baseline.reason, run.isolation)
    }));
    if let Some(calls) = calls {
        let (accepted, held_back) =
            calls.passes.iter().fold((0, 0), |sum, pass| (sum.0 + pass.accepted, sum.1 + pass.held_back));
        let fault = calls
            .passes
            .iter()
            .find_map(|pass| pass.attempts.last()?.error.as_deref().or(pass.fault))
            .map(|fault| format!("; a pass failed: {fault}"));
        lines.push(format!(
            "the model drafted {} that check, and {held_back} that are held back{}",
            text::count(accepted, "claim"),
            fault.unwrap_or_default()
        ));
    }
    let mut unread = tests
        .gaps
        .iter()
        .filter(|gap| gap.kind == GapKind::Unread && !gap.file.as_deref().is_some_and(path::is_installed));
    if let Some(first) = unread.next() {
        let more =
            Some(unread.count()).filter(|more| *more > 0).map(|more| format!(" (and {more} more)")).unwrap_or_default();
        lines.push(format!("not read: {}: {}{more}", first.file.as_deref().unwrap_or_default(), first.detail));
    }
    lines.push(format!(
        "{}, {}, {}",
        text::count(behaviors.len(), "behavior"),
        text::count(tests.tests.len(), "test file"),
        text::count(tests.gaps.len(), "gap")
    ));
    lines
}
