//! Lists the test files with their cases. A case covers a behavior if it uses the export, requests the route or names
//! the command.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::behaviors::{AnchorKind, Behavior};
use super::gap::{GapKind, Gaps};
use super::program::{Link, NodeRef, Program};
use super::routes::{self, Route};
use super::source::Cite;
use crate::catalog::{self, REPOSITORY};
use crate::js::ir::{Ir, NodeId};
use crate::repo::checkout::{Repo, is_fixture};
use crate::support::path;

#[derive(Serialize, JsonSchema)]
pub struct TestFile {
    pub file: String,
    /// The files of the codebase that it imports.
    pub imports: Vec<String>,
    /// The ids of the behaviors that it imports or names.
    pub covers: BTreeSet<String>,
    pub cases: Vec<Case>,
}

#[derive(Serialize, JsonSchema)]
pub struct Case {
    /// `*` stands for each computed part.
    pub name: String,
    /// The groups around it, the outermost first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub within: Vec<String>,
    #[serde(flatten)]
    pub at: Cite,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub skipped: bool,
    pub covers: BTreeSet<String>,
}

/// Returns the tests, and every other file in a folder of tests or of test data.
pub fn with_support_files<'r>(repo: &'r Repo, tests: &BTreeSet<&'r str>) -> BTreeSet<&'r str> {
    let is_test_folder = |name: &str| {
        catalog::matches_any(&REPOSITORY.tests.folders, name) || matches!(name, "__mocks__" | "__snapshots__")
    };
    let serves_tests = |folder: &str| is_fixture(folder) || folder.split('/').any(is_test_folder);
    let all = repo.tree.files().iter().map(|file| &*file.path);
    all.filter(|file| tests.contains(file) || serves_tests(path::parent(file))).collect()
}

/// Returns the names in a callee such as `it.skip.each(…)`, the last one first.
fn words(ir: &Ir, callee: NodeId) -> Vec<&str> {
    // A name counts as what it imports, as in `import { it as check }` and `import check from 'node:test'`.
    let imported = |id: NodeId| {
        let value = ir.assigned(*ir.variable(id)?.writes.first()?)?;
        match ir.member(value).unwrap_or((value, "default")) {
            (module, "default") => {
                matches!(&**ir.imported(ir.through_temporary(module))?.0, "node:test" | "ava" | "tape")
                    .then_some("test")
            }
            (_, name) => Some(name),
        }
    };
    let inner = |&id: &NodeId| ir.member(id).map(|(object, _)| object).or(ir.call(id).map(|(callee, _)| callee));
    std::iter::successors(Some(callee), inner).take(8).filter_map(|id| imported(id).or(ir.last_name(id))).collect()
}

/// The properties that change how a case or a group runs, as in `it.only`.
const MODIFIERS: [&str; 11] =
    ["only", "skip", "todo", "each", "for", "concurrent", "serial", "failing", "fails", "skipIf", "runIf"];

/// A call that declares a test case, or a group of them.
struct TestCall {
    id: NodeId,
    title: String,
    is_case: bool,
    is_skipped: bool,
}

/// Returns the case or the group that a call declares, if it declares one.
fn test_call(program: &Program, call: NodeRef) -> Option<TestCall> {
    let ir = program.ir(call);
    let (callee, args) = ir.call(call.id)?;
    let words = words(ir, callee);
    let name = *words.iter().find(|word| !MODIFIERS.contains(word))?;
    let is_case = matches!(name, "it" | "test" | "specify" | "xit" | "xtest" | "fit");
    let is_group = matches!(name, "describe" | "suite" | "context" | "xdescribe" | "fdescribe");
    // In `it.each(table)(title, body)`, only the outer call declares a case.
    if !is_case && !is_group || ir.call_of(call.id).is_some() {
        return None;
    }
    let is_body =
        |&arg: &NodeId| !program.functions(&program.values(call.to(arg))).is_empty() || ir.call(arg).is_some();
    let has_body = args.iter().skip(1).any(is_body);
    let is_pending = words == ["it"] && !has_body;
    let is_skipped = is_pending || name.starts_with('x') || words.iter().any(|word| matches!(*word, "skip" | "todo"));
    if !has_body && !is_skipped {
        return None;
    }
    let title = if let [title] = &program.values(call.to(*args.first()?))[..] { title.pattern() } else { "*".into() };
    Some(TestCall { id: call.id, title, is_case, is_skipped })
}

/// Returns the nodes of a test file that use a behavior. `requested` has its requests, each with its route.
fn uses(program: &Program, file: usize, behavior: &Behavior, requested: &[(NodeId, String)]) -> Vec<NodeId> {
    let (module, name) = (&program.modules[file], &behavior.anchor.name);
    let ir = &module.ir;
    let nodes = ir.all().map(|(id, _)| id);
    match behavior.anchor.kind {
        AnchorKind::Export => {
            let mut reads = Vec::new();
            for at in behavior.tested_at.iter().filter(|at| at.file == file) {
                // A file may read `module.name` in several places, of which only the first is cited.
                if let Some((object, name)) = ir.member(at.id)
                    && let Some(var) = ir.var(object)
                {
                    let users = ir.reads(var).map(|read| ir[read].parent);
                    reads.extend(users.filter(|&user| ir.member(user).is_some_and(|(_, other)| other == name)));
                }
                reads.push(at.id);
            }
            reads.into_iter().flat_map(|id| ir.aliases(id)).collect()
        }
        AnchorKind::Route => requested.iter().filter(|(_, route)| route == name).map(|(id, _)| *id).collect(),
        AnchorKind::Command => {
            let (script, text) = (path::name(&behavior.anchor.at.file), &module.source.text);
            let starts_programs = text.contains("child_process") || text.contains("execa");
            if !starts_programs || !text.contains(script) {
                return Vec::new();
            }
            let subcommand = name.split(' ').skip(1).last();
            let names_command = |text: &str| match subcommand {
                Some(word) => text.split(' ').any(|part| part == word),
                None => text.contains(script),
            };
            nodes.filter(|&id| ir.text(id).is_some_and(|text| names_command(text))).collect()
        }
    }
}

/// Returns the cases of one test file, and the behaviors that they cover.
fn test_file(program: &Program, file: usize, behaviors: &[Behavior], routes: &[Route]) -> TestFile {
    let module = &program.modules[file];
    let ir = &module.ir;
    let requested = routes::requested_in(program, file, routes);
    let mut used = Vec::new();
    for behavior in behaviors {
        used.extend(uses(program, file, behavior, &requested).into_iter().map(|node| (node, &behavior.id)));
    }
    let calls: Vec<_> = ir.all().filter_map(|(id, _)| test_call(program, NodeRef { file, id })).collect();
    let mut cases = Vec::new();
    for (index, call) in calls.iter().enumerate().filter(|(_, call)| call.is_case) {
        // A node comes after its children, so the groups around a case come after it.
        let groups: Vec<_> = calls[index + 1..].iter().rev().filter(|group| ir.contains(group.id, call.id)).collect();
        cases.push(Case {
            name: call.title.clone(),
            within: groups.iter().map(|group| group.title.clone()).collect(),
            at: program.cite(NodeRef { file, id: call.id }),
            skipped: call.is_skipped || groups.iter().any(|group| group.is_skipped),
            covers: used.iter().filter(|(node, _)| ir.contains(call.id, *node)).map(|&(_, id)| id.clone()).collect(),
        });
    }
    cases.sort_by_key(|case| case.at.line);
    let path_of = |file: usize| path::relative(&program.modules[file].source.path).to_owned();
    let imports = module.links.values().filter_map(|link| match *link {
        Link::Code(target) if !program.modules[target].is_test => Some(path_of(target)),
        _ => None,
    });
    let covers = used.into_iter().map(|(_, id)| id.clone()).collect();
    TestFile { file: path_of(file), imports: imports.collect(), covers, cases }
}

/// Returns every test file, and adds a gap for each behavior that none of them covers.
pub fn files(
    program: &Program,
    tests: &BTreeSet<&str>,
    behaviors: &[Behavior],
    routes: &[Route],
    gaps: &Gaps,
) -> Vec<TestFile> {
    let modules = program.modules.iter().enumerate().filter(|(_, module)| tests.contains(&*module.source.path));
    let all: Vec<_> = modules.map(|(file, _)| test_file(program, file, behaviors, routes)).collect();
    if all.is_empty() {
        gaps.whole(GapKind::Test, "no test file was found");
        return all;
    }
    let covered: BTreeSet<_> = all.iter().flat_map(|file| &file.covers).collect();
    for Behavior { anchor, .. } in behaviors.iter().filter(|behavior| !covered.contains(&behavior.id)) {
        gaps.at(GapKind::Test, anchor.at.clone(), format!("no test imports or names {}", anchor.name));
    }
    all
}
