//! The `describe` command, which writes the as-built record: what a codebase is at a commit, with a file and line for
//! each claim.
//!
//! It parses the code into a `program`, reads the interfaces, architecture and behaviors from that, drops what a previous
//! record already has, optionally runs the tests and asks a model for descriptions, and writes the output folder.

mod architecture;
mod baseline;
mod behaviors;
mod bill;
mod codebase;
mod commands;
mod documents;
mod drafts;
mod drift;
mod env_schemas;
mod error;
mod exports;
mod flow;
mod gap;
mod importers;
mod interfaces;
mod openapi;
mod output;
mod program;
mod readme;
mod record;
mod refusal;
mod routes;
mod settings;
mod shape;
mod signature;
mod source;
mod strings;
mod support;
mod testing;
mod written;

use std::path::PathBuf;

pub use baseline::Permission;
pub use error::Error;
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
use crate::support::{path, redact, text};
use crate::views::Inventory;

/// What to describe, and where to write the record.
pub struct Request {
    /// The folder or archive of the codebase.
    pub input: PathBuf,
    pub repository: String,
    pub commit: String,
    pub output: PathBuf,
    /// The folder above the codebase that `--repository-root` names.
    pub root: Option<PathBuf>,
    /// The `record.json` of an earlier run. With it, the record covers only the drift.
    pub previous: Option<PathBuf>,
    /// The tests run only if this is set.
    pub permission: Option<Permission>,
    pub model: Option<Model>,
    /// The greatest number of questions to the model.
    pub passes: usize,
}

/// Writes the record, and returns a few lines that sum it up.
pub fn describe(scanner: &Scanner, request: Request) -> Result<Vec<String>, Error> {
    scanner.on_worker(|| run(scanner, request))
}

fn run(scanner: &Scanner, mut request: Request) -> Result<Vec<String>, Error> {
    let gaps = &Gaps::default();
    let place = output::check(&request.output)?;
    let files = Files::new(request.model.as_ref().and_then(|model| model.key.as_deref()));
    let repository = redact::command(&request.repository);
    let previous = request.previous.as_deref().map(output::previous).transpose()?;
    if request.previous.as_ref().is_some_and(|file| file.canonicalize().is_ok_and(|real| real.starts_with(&place))) {
        return Err(Error::OutputHoldsPrevious);
    }
    let address = |url: &str| url.trim_end_matches('/').trim_end_matches(".git").to_lowercase();
    if let Some(other) = previous.as_ref().filter(|previous| address(&previous.repository) != address(&repository)) {
        return Err(Error::PreviousOfOtherRepository(other.repository.clone()));
    }
    let codebase = Codebase::open(scanner, &request.input, request.root.as_deref(), &request.commit, &place, gaps)?;
    let repo = &codebase.repo;
    let tests = repo.tests();
    let support_files = testing::with_support_files(repo, &tests);
    let mut parsed = program::parse_all(repo);
    let known = parsed.iter_mut().filter_map(|file| file.known.take()).collect();
    let inventory = Inventory::of(&scanner.scan_knowing(&repo.tree, known));
    let documents = documents::all(repo, |file| support_files.contains(file), gaps);
    let program = program::load(repo, parsed, &Imports::new(repo, &inventory), &support_files, &documents, gaps);
    let function_events = flow::function_events(&program);
    let flow = flow::Flow::new(&program, &function_events);
    let mut interfaces = Interfaces::read(&flow, repo, &inventory, &documents, gaps);
    let mut architecture = Architecture::read(&program, repo, &inventory, &documents, &interfaces, gaps);
    let mut behaviors = behaviors::all(&flow, &interfaces, gaps);
    let mut strings = strings::all(&program, &documents, gaps);
    let bill = bill::bill(repo, &inventory, &documents, gaps)?;

    let mut ledger = Ledger::new(previous.as_ref());
    let code = program.modules.iter().map(|module| &module.source);
    ledger.add_files(&repo.tree, code.chain(documents.iter().map(|document| &document.source)));
    let index = ledger.index(&program, &mut behaviors);
    let mut test_files = testing::files(&program, &tests, &behaviors, &interfaces.routes, gaps);
    if !interfaces.routes.is_empty() {
        files.add_json(
            "openapi.json",
            &openapi::document(&repository, &codebase.commit, &interfaces.routes, &behaviors),
        );
    }
    support::copy(&codebase, &support_files, &mut ledger, &files, gaps);
    for &file in program.budget.exhausted.borrow().iter() {
        let detail = "some of its values took more steps than are allowed, and count as unknown";
        gaps.in_file(GapKind::Limit, &program.modules[file].source.path, detail);
    }
    let completeness = completeness(&interfaces, strings.len(), gaps);

    // On drift, the record has only what has changed.
    keep_changed(&mut ledger, &mut interfaces, &mut architecture);
    for purl in bill.purls() {
        ledger.note(format!("package {purl}"), &(), "");
    }
    behaviors.retain(|behavior| behavior.change != Some(Change::Unchanged));
    strings.retain(|string| ledger.is_new(&string.at, string.text.matches('\n').count() as u32));
    test_files.retain(|test| ledger.is_new_file(&test.file));
    let mut listed = gaps.take();
    listed.retain(|gap| gap.file.as_ref().is_none_or(|file| ledger.is_new_file(file)));

    let command = baseline::command(&codebase, &documents, &program);
    let baseline = baseline::baseline(&codebase, command.as_ref(), request.permission.as_ref(), gaps)?;
    let model = request.model.as_mut();
    let calls = model.map(|model| drafts::draft(model, request.passes, &program, &ledger, &mut behaviors, gaps));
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
    let mut summary = summary(&behaviors, &tests, calls.as_ref());
    if previous.as_ref().is_some_and(|previous| previous.basis.analysis != Some(drift::ANALYSIS)) {
        let warning =
            "another release made the previous record, so some changes may be ones of the analysis, not of the code";
        summary.insert(0, warning.to_owned());
    }
    let (behaviors, strings) = (Behaviors { behaviors }, Strings { strings });
    // These are the large files.
    rayon::scope(|scope| {
        scope.spawn(|_| files.add_json("behaviors.json", &behaviors));
        scope.spawn(|_| files.add_json("strings.json", &strings));
        scope.spawn(|_| files.add_json("interfaces.json", &interfaces));
        files.add_text("README.md", readme::readme(&record, &architecture, &interfaces, &behaviors.behaviors, &tests));
    });
    add_schemas(&interfaces, &files);
    if let Some(run) = &tests.baseline.run {
        files.add_text(run.log, run.text.clone());
    }
    files.add_json("architecture.json", &architecture);
    files.add_json("sbom.cdx.json", &bill);
    files.add_json("tests-and-gaps.json", &tests);
    files.add_json("calls.json", &calls.unwrap_or_default());
    files.add_json("pieces.json", &Pieces { pieces: files.pieces() });
    record.parts = files.pieces().into_iter().filter(|piece| !piece.path.contains('/')).collect();
    files.add_json("record.json", &record);
    files.write(&request.output).map(|()| summary)
}

/// Counts what is recorded, and the gaps that stand for what is missing.
fn completeness(interfaces: &Interfaces, strings: usize, gaps: &Gaps) -> Completeness {
    let count = |recorded, kind| Count { recorded, missing: gaps.count(kind) };
    let flags = interfaces.commands.iter().flat_map(|command| &command.flags);
    Completeness {
        exports: count(interfaces.exports.len(), GapKind::Export),
        written_files: count(interfaces.written_files.len(), GapKind::WrittenFile),
        required_flags: count(flags.filter(|flag| flag.required).count(), GapKind::RequiredFlag),
        declarations: count(interfaces.declarations.len(), GapKind::Declaration),
        strings: Count { recorded: strings, missing: gaps.count(GapKind::Text) + gaps.count(GapKind::Credential) },
        unread_files: gaps.count(GapKind::Unread) + gaps.count(GapKind::Language),
    }
}

/// Notes each fact in the ledger, and drops those that the previous record already has.
fn keep_changed(ledger: &mut Ledger, interfaces: &mut Interfaces, architecture: &mut Architecture) {
    ledger.filter(&mut interfaces.exports, |export| format!("export {} in {}", export.name, export.at.file));
    ledger.filter(&mut interfaces.commands, |command| format!("command {}", command.name));
    ledger.filter(&mut interfaces.routes, |route| format!("route {} {}", route.method, route.path));
    ledger.filter(&mut interfaces.variables, |variable| format!("variable {}", variable.name));
    ledger.filter(&mut interfaces.settings, |setting| format!("setting {}", setting.name));
    ledger.filter(&mut interfaces.declarations, |entry| format!("declaration {} in {}", entry.name, entry.at.file));
    ledger.filter(&mut interfaces.written_files, |file| format!("written file {} in {}", file.path, file.at.file));
    interfaces.schemas.retain(|found| ledger.note(format!("schema {}", found.at.file), found, &found.text));
    ledger.filter(&mut architecture.parts, |part| format!("part {}", part.folder));
    ledger.filter(&mut architecture.entry_points, |entry| format!("entry point {} by {}", entry.path, entry.reason));
    ledger.filter(&mut architecture.data_stores, |store| format!("data store {}", store.name));
    ledger.filter(&mut architecture.starts, |start| format!("start {} in {}", start.name, start.at.file));
    ledger.filter(&mut architecture.credentials, |secret| format!("credential {}", secret.name));
}

/// Adds the copies of the codebase's own schemas, and the schema of each file that the code writes.
fn add_schemas(interfaces: &Interfaces, files: &Files) {
    for found in &interfaces.schemas {
        files.add_text(&found.copy, found.text.clone());
    }
    for written in &interfaces.written_files {
        if let Some((file, serde_json::Value::Object(shape))) = written.schema.as_ref().zip(written.shape.clone()) {
            let head = [("$schema", "https://json-schema.org/draft/2020-12/schema"), ("title", &written.path)]
                .map(|(key, value)| (key.to_owned(), value.into()));
            files.add_json(file, &head.into_iter().chain(shape).collect::<serde_json::Map<_, _>>());
        }
    }
}

/// Returns the lines that the command prints.
fn summary(behaviors: &[behaviors::Behavior], tests: &TestsAndGaps, calls: Option<&drafts::Calls>) -> Vec<String> {
    let mut lines = Vec::new();
    let baseline = &tests.baseline;
    if let Some(run) = &baseline.run {
        lines.push(format!("baseline {}: {}; isolation: {}", baseline.outcome, baseline.reason, run.isolation));
    }
    if let Some(drafts::Calls { passes, .. }) = calls {
        let accepted = text::count(passes.iter().map(|pass| pass.accepted).sum(), "claim");
        let held_back: usize = passes.iter().map(|pass| pass.held_back).sum();
        let fault = passes.iter().find_map(|pass| pass.attempts.last()?.error.as_deref().or(pass.fault));
        let fault = fault.map(|fault| format!("; a pass failed: {fault}")).unwrap_or_default();
        lines.push(format!("the model drafted {accepted} that check, and {held_back} that are held back{fault}"));
    }
    let unread = tests.gaps.iter().filter(|gap| gap.kind == GapKind::Unread);
    let mut unread = unread.filter(|gap| !gap.file.as_deref().is_some_and(path::is_installed));
    if let Some(first) = unread.next() {
        let others = unread.count();
        let more = if others > 0 { format!(" (and {others} more)") } else { String::new() };
        lines.push(format!("not read: {}: {}{more}", first.file.as_deref().unwrap_or_default(), first.detail));
    }
    let totals = [(behaviors.len(), "behavior"), (tests.tests.len(), "test file"), (tests.gaps.len(), "gap")];
    lines.push(totals.map(|(number, noun)| text::count(number, noun)).join(", "));
    lines
}

/// Reads a fuzz target's text as the log of a test run and as a model's answer.
#[cfg(feature = "fuzzing")]
pub fn fuzz(text: &str) {
    let _ = (baseline::summary_count(text, "pass"), drafts::find_answer(text).is_some());
}
