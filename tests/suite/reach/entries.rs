//! Where a program starts.

use node_scan::reach::EntryError;

use super::{analyse, named_states};
use crate::kit::{on_disk, run, tree};

const LIBRARY: &str = "exports.handler = () => {}; exports.other = () => {}; function hidden() {}";

#[test]
fn a_named_entry_runs_its_top_level_and_only_the_named_export() {
    let tree = tree(&[("src/a.js", LIBRARY)]).build();
    let states = |entries: &[&str]| named_states(&analyse(&tree, entries).unwrap());
    assert_eq!(states(&["src/a.js"]), ["handler unreached", "hidden unreached", "other unreached"]);
    assert_eq!(states(&["./src/a#handler"]), ["handler called", "hidden unreached", "other unreached"]);
    assert_eq!(
        states(&["src/a.js#handler", "/src/a.js#other"]),
        ["handler called", "hidden unreached", "other called"]
    );
}

#[test]
fn an_export_that_is_not_there_is_refused() {
    let tree = tree(&[("a.js", LIBRARY), ("b.js", "module.exports = require('not-installed');")]).build();
    assert_eq!(analyse(&tree, &["a.js#handle"]).err(), Some(EntryError::NoSuchExport("a.js#handle".into())));
    assert_eq!(analyse(&tree, &["a.js#"]).err(), Some(EntryError::NoExportName("a.js#".into())));
    assert!(analyse(&tree, &["b.js#handler"]).is_ok(), "what is not known may be exported");
}

#[test]
fn the_default_entries_are_the_start_script_bin_and_main_with_their_exports() {
    let manifest = r#"{"name":"app","main":"lib.js","bin":"cli.js","scripts":{"start":"node -r ./hook server.js","test":"node t.js"}}"#;
    let files = [
        ("package.json", manifest),
        ("lib.js", LIBRARY),
        ("cli.js", ""),
        ("hook.js", ""),
        ("server.js", ""),
        ("t.js", ""),
        ("node_modules/tool/package.json", r#"{"name":"tool","bin":"bin.js"}"#),
        ("node_modules/tool/bin.js", ""),
    ];
    let reach = analyse(&tree(&files).build(), &[]).unwrap();
    let paths: Vec<_> = reach.files().iter().map(|file| file.path.as_str()).collect();
    assert_eq!(paths, ["/cli.js", "/hook.js", "/lib.js", "/server.js"]);
    assert_eq!(named_states(&reach), ["handler called", "hidden unreached", "other called"]);
}

#[test]
fn without_an_entry_the_command_says_so() {
    let folder = on_disk(&[
        ("a.js", ""),
        ("node_modules/tool/package.json", r#"{"bin":"b.js"}"#),
        ("node_modules/tool/b.js", ""),
    ]);
    for (arguments, cause) in
        [(&["reach"][..], "found no entry"), (&["reach", "--entry", "b.js"], "b.js is not in the input")]
    {
        let (status, stdout, stderr) = run(folder.path(), arguments);
        assert_eq!((status, stdout.as_str(), stderr.lines().count()), (2, "", 1));
        assert!(stderr.contains(cause), "{stderr}");
    }
}
