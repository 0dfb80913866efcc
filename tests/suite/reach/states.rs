//! The state of each function in the programs of `fixtures/reach`, whose README explains their names.

use std::path::{Path, PathBuf};

use node_scan::reach::{OpeningKind, State};

use super::{analyse, named_states, open};
use crate::kit::{project, snapshot, tree};

/// Returns each program, with the name of the file at which it starts.
pub fn programs() -> Vec<(PathBuf, String)> {
    let name = |path: &Path| path.file_name().unwrap().to_str().unwrap().to_owned();
    let list =
        |folder: &Path| std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>();
    let mut programs = Vec::new();
    for path in list(&project("fixtures/reach")).into_iter().filter(|path| name(path) != "README.md") {
        let files = if path.is_dir() { list(&path) } else { Vec::new() };
        let main = files.iter().map(|file| name(file)).find(|file| file.starts_with("main."));
        programs.push((path.clone(), main.unwrap_or_else(|| name(&path))));
    }
    assert!(programs.len() > 10);
    programs
}

/// Returns the names in a program's text that say what is expected of a function.
pub fn telling_names(program: &Path) -> Vec<String> {
    let name = regex::Regex::new(r"\b(called|may|idle)[A-Z]\w*").unwrap();
    let text = String::from_utf8(snapshot(program).into_values().flatten().collect()).unwrap();
    let mut names: Vec<_> = name.find_iter(&text).map(|found| found.as_str().to_owned()).collect();
    names.sort();
    names.dedup();
    names
}

#[test]
fn each_function_has_the_state_that_its_name_says() {
    let mut wrong = Vec::new();
    for (program, main) in programs() {
        let reach = analyse(&open(&program), &[&main]).unwrap();
        let functions: Vec<_> = reach.files().iter().flat_map(|file| &file.functions).collect();
        for name in telling_names(&program) {
            let has_name = |own: &String| own.trim_start_matches('#') == name;
            let named = functions.iter().filter(|function| function.name.as_ref().is_some_and(has_name));
            let state = named.map(|function| function.state).min().unwrap_or(State::Unreached);
            let is_right = match state {
                State::Called => !name.starts_with("idle"),
                State::Possible => name.starts_with("may"),
                State::Unreached => name.starts_with("idle"),
            };
            if !is_right {
                wrong.push(format!("{}: {name} is {state:?}", program.display()));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn every_called_function_has_a_path_of_known_calls_from_the_entry() {
    for (program, main) in programs() {
        let reach = analyse(&open(&program), &[&main]).unwrap();
        for file in reach.files() {
            for function in &file.functions {
                let hops = reach.path(file, Some(function));
                assert_eq!(hops.is_empty(), function.state == State::Unreached, "{program:?} {function:?}");
                assert_eq!(hops.iter().all(|hop| hop.known), function.state != State::Possible, "{function:?}");
                assert!(hops.windows(2).all(|pair| pair[1].from.as_ref() == Some(&pair[0].path)), "{hops:?}");
            }
        }
    }
}

#[test]
fn only_the_openings_in_code_that_may_run_are_listed() {
    let code = "require(process.argv[2]);\nnew Function(process.argv[3]);\nrequire('./broken');\n\
                function idle() { require(process.argv[4]); new Function(process.argv[5]); }\nnew Function('return 1')();";
    let reach =
        analyse(&tree(&[("a.js", code), ("broken.js", "let let let"), ("other.js", "")]).build(), &["a.js"]).unwrap();
    let openings: Vec<_> = reach
        .openings()
        .iter()
        .map(|opening| (&*opening.path, opening.position.map(|at| at.line), opening.kind))
        .collect();
    let expected = [
        ("/a.js", Some(1), OpeningKind::Load),
        ("/a.js", Some(2), OpeningKind::Evaluate),
        ("/broken.js", None, OpeningKind::NotAnalysed),
    ];
    assert_eq!(openings, expected);
    assert!(reach.file("/other.js").is_none(), "an opening does not make everything possible");
}

#[test]
fn what_a_file_that_cannot_be_analysed_loads_or_is_given_is_possible() {
    let files = [
        ("a.js", "require('./broken')(function given() {}); function idle() {}"),
        ("broken.js", "const b = require('./b'); let let let"),
        ("b.js", "exports.exported = () => {}; function hidden() {}"),
    ];
    let states = named_states(&analyse(&tree(&files).build(), &["a.js"]).unwrap());
    assert!(states.contains(&"exported possible".into()) && states.contains(&"idle unreached".into()), "{states:?}");
    assert!(!states.contains(&"given unreached".into()) && states.contains(&"hidden unreached".into()), "{states:?}");
}

#[test]
fn a_dependency_that_the_project_names_in_a_string_may_be_what_an_opening_loads() {
    let files = |host: &'static str| {
        [
            ("package.json", r#"{"dependencies":{"host":"1","engine":"1","other":"1"}}"#),
            ("a.js", "require('host')({ view: 'engine' }); function idle() { use('other'); }"),
            ("node_modules/host/index.js", host),
            ("node_modules/engine/index.js", "exports.render = () => {};"),
            ("node_modules/other/index.js", ""),
        ]
    };
    let open =
        analyse(&tree(&files("module.exports = (o) => require(o.view.trim()).render()")).build(), &["a.js"]).unwrap();
    assert!(named_states(&open).contains(&"render possible".into()));
    assert!(open.file("/node_modules/other/index.js").is_none());
    let closed = analyse(&tree(&files("module.exports = () => {}")).build(), &["a.js"]).unwrap();
    assert!(closed.file("/node_modules/engine/index.js").is_none());
}

#[test]
fn values_for_which_a_variable_has_no_room_are_possible() {
    let count = node_scan::limits::REACH_VALUES + 50;
    let stores: String = (0..count).map(|index| format!("slot = function f{index}() {{}};\n")).collect();
    let reach = analyse(&tree(&[("a.js", &format!("let slot;\n{stores}slot();"))]).build(), &["a.js"]).unwrap();
    let functions = &reach.files()[0].functions;
    assert_eq!(functions.len(), count);
    assert!(functions.iter().all(|function| function.state != State::Unreached));
}
