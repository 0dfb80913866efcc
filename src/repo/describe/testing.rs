//! The tests: their cases, and what they cover.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::behaviors::{AnchorKind, Behavior};
use super::gap::{GapKind, Gaps};
use super::program::{At, Link, Program};
use super::source::Cite;
use crate::catalog::{self, REPOSITORY};
use crate::js::ir::{Ir, Kind, NodeId};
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

/// The tests, and what lies in a folder of tests or of test data.
pub fn with_aides<'r>(repo: &'r Repo, tests: &BTreeSet<&'r str>) -> BTreeSet<&'r str> {
    let is_aside =
        |name: &str| catalog::lists(&REPOSITORY.tests.folders, name) || matches!(name, "__mocks__" | "__snapshots__");
    let all = repo.tree.files().iter().map(|file| &*file.path);
    all.filter(|file| {
        tests.contains(file) || is_fixture(path::parent(file)) || path::parent(file).split('/').any(is_aside)
    })
    .collect()
}

/// The words of a callee such as `it.skip.each(…)`.
fn words(ir: &Ir, callee: NodeId) -> Vec<&str> {
    // `import { it as check }`, and `import check from 'node:test'`.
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

/// The title of a case or a group, whether it is a case, and whether it is skipped.
fn titled(program: &Program, call: At) -> Option<(String, bool, bool)> {
    let ir = program.ir(call);
    let (callee, args) = ir.call(call.id)?;
    let words = words(ir, callee);
    let is_mode = |word: &str| {
        matches!(
            word,
            "only"
                | "skip"
                | "todo"
                | "each"
                | "for"
                | "concurrent"
                | "serial"
                | "failing"
                | "fails"
                | "skipIf"
                | "runIf"
        )
    };
    let name = *words.iter().find(|word| !is_mode(word))?;
    let is_case = matches!(name, "it" | "test" | "specify" | "xit" | "xtest" | "fit");
    let has_body = args
        .iter()
        .skip(1)
        .any(|&arg| !program.functions(&program.values(call.to(arg))).is_empty() || ir.call(arg).is_some());
    let is_skipped = name.starts_with('x') || words.iter().any(|word| matches!(*word, "skip" | "todo"));
    let is_curried = matches!(ir.parent(call.id), Some((_, &Kind::Call { callee, .. })) if callee == call.id);
    let is_known = is_case || matches!(name, "describe" | "suite" | "context" | "xdescribe" | "fdescribe");
    let is_pending = name == "it" && words.len() == 1 && !has_body;
    let title = program
        .values(call.to(*args.first().filter(|_| is_known && !is_curried && (has_body || is_skipped || is_pending))?));
    Some((if let [title] = &title[..] { title.pattern() } else { "*".into() }, is_case, is_skipped || is_pending))
}

/// Whether a request such as `get('/users/1?a')` fits a route such as `GET /users/:id`.
fn requests(program: &Program, call: At, route: &str) -> bool {
    let (args, (method, wanted)) = (program.arguments(call), route.split_once(' ').unwrap_or_default());
    let name = program.ir(call).method_call(call.id).map(|(_, name, _)| name).unwrap_or_default();
    let is_method = name.eq_ignore_ascii_case(method) || method == "ALL" && super::routes::METHODS.contains(&name);
    let Some(first) = args.first().filter(|_| is_method || name == "inject").map(|&first| program.values(first)) else {
        return false;
    };
    let asked = program.texts(&program.option(&first, "method")).pop().unwrap_or_else(|| "GET".into());
    let urls = first
        .iter()
        .cloned()
        .chain(program.option(&first, "url"))
        .map(|url| url.pattern())
        .filter(|url| url.starts_with('/'));
    (is_method || asked.eq_ignore_ascii_case(method))
        && urls.into_iter().any(|url| {
            let parts = |path: &str| {
                path.split('?')
                    .next()
                    .unwrap_or_default()
                    .split('/')
                    .filter(|part| !part.is_empty())
                    .map(str::to_owned)
                    .collect::<Vec<_>>()
            };
            let (given, wanted) = (parts(&url), parts(wanted));
            given.len() == wanted.len()
                && given.iter().zip(&wanted).all(|(given, wanted)| given == wanted || wanted.starts_with(':'))
        })
}

/// The places in a test file that use a behavior.
fn uses(program: &Program, file: usize, behavior: &Behavior) -> Vec<NodeId> {
    let (module, name) = (&program.modules[file], &behavior.anchor.name);
    let ir = &module.ir;
    match behavior.anchor.kind {
        AnchorKind::Export => {
            // A file may take an export in several places, of which only the first is cited.
            let taken = behavior.tested_at.iter().filter(|at| at.file == file);
            let again = |at: &At| {
                ir.member(at.id).and_then(|(object, name)| Some((ir.var(object)?, name))).into_iter().flat_map(
                    |(var, name)| {
                        ir.reads(var).filter_map(move |read| {
                            ir[read].parent.get().filter(|&it| ir.member(it).is_some_and(|(_, other)| other == name))
                        })
                    },
                )
            };
            taken.flat_map(|at| again(at).chain([at.id])).flat_map(|id| ir.aliases(id)).collect()
        }
        AnchorKind::Route => ir
            .all()
            .map(|(id, _)| id)
            .filter(|&id| ir.call(id).is_some() && requests(program, At { file, id }, name))
            .collect(),
        AnchorKind::Command => {
            let (own, word) = (path::name(&behavior.anchor.at.file), name.split(' ').skip(1).last());
            let starts = module.source.text.contains("child_process") || module.source.text.contains("execa");
            let names =
                |text: &str| word.map_or_else(|| text.contains(own), |word| text.split(' ').any(|part| part == word));
            ir.all()
                .map(|(id, _)| id)
                .filter(|&id| starts && module.source.text.contains(own) && ir.text(id).is_some_and(|text| names(text)))
                .collect()
        }
    }
}

pub fn files(program: &Program, tests: &BTreeSet<&str>, behaviors: &[Behavior], gaps: &Gaps) -> Vec<TestFile> {
    let mut all = Vec::new();
    for (file, module) in program.modules.iter().enumerate().filter(|(_, module)| tests.contains(&*module.source.path))
    {
        let ir = &module.ir;
        let used: Vec<_> = behaviors
            .iter()
            .flat_map(|behavior| uses(program, file, behavior).into_iter().map(move |id| (id, &behavior.id)))
            .collect();
        let calls: Vec<_> = ir.all().filter_map(|(id, _)| Some((id, titled(program, At { file, id })?))).collect();
        let case = |(id, (name, _, skipped)): &(NodeId, (String, bool, bool))| {
            let groups = || calls.iter().rev().filter(|(group, _)| group != id && ir.contains(*group, *id));
            Case {
                name: name.clone(),
                within: groups().map(|(_, (name, ..))| name.clone()).collect(),
                at: program.cite(At { file, id: *id }),
                skipped: *skipped || groups().any(|(_, (.., skipped))| *skipped),
                covers: used
                    .iter()
                    .filter(|(place, _)| ir.contains(*id, *place))
                    .map(|(_, behavior)| (*behavior).clone())
                    .collect(),
            }
        };
        let mut cases: Vec<_> = calls.iter().filter(|(_, (_, is_case, _))| *is_case).map(case).collect();
        cases.sort_by_key(|case| case.at.line);
        let imports = module
            .links
            .values()
            .filter_map(|link| if let Link::Code(file) = link { Some(&program.modules[*file]) } else { None });
        all.push(TestFile {
            file: path::relative(&module.source.path).to_owned(),
            imports: imports
                .filter(|module| !module.is_test)
                .map(|module| path::relative(&module.source.path).to_owned())
                .collect(),
            covers: used.into_iter().map(|(_, behavior)| behavior.clone()).collect(),
            cases,
        });
    }
    let covered: BTreeSet<_> = all.iter().flat_map(|file| &file.covers).collect();
    for behavior in behaviors.iter().filter(|behavior| !all.is_empty() && !covered.contains(&behavior.id)) {
        gaps.at(
            GapKind::Test,
            behavior.anchor.at.clone(),
            format!("no test imports or names {}", behavior.anchor.name),
        );
    }
    if all.is_empty() {
        gaps.whole(GapKind::Test, "no test file was found");
    }
    all
}
