//! The other parts of a record, and its folder.

use super::{describe, describe_with, describing, row, rows};
use crate::kit::{finish, on_disk, snapshot, write};

const SERVICE: &[(&str, &str)] = &[
    (
        "package.json",
        "{\n\"name\": \"s\", \"main\": \"src/a.js\",\n\"scripts\": {\"start\": \"DB_PASSWORD=sesame1 node src/a.js\"}}",
    ),
    (
        "src/a.js",
        "require('pg'); require('./db/b'); const { PORT = 80, JWT_SECRET = 'sesame2' } = process.env;
         exports.url = 'postgres://me:sesame3@db/a'; exports.keys = { apiKey: 'sesame4' };
         exports.check = (password) => { if (password !== 'sesame5') throw new Error('Wrong password') };
         require('config').get('db.host'); process.env[name]",
    ),
    ("src/db/b.js", "require('../a').check()"),
    (".env", "# c\nexport MODE=sesame6\n"),
    ("Dockerfile", "FROM node:22\nENV API_TOKEN sesame7\nCMD [\"node\", \\\n \"src/a.js\"]\n"),
    ("compose.yaml", "services:\n  cache:\n    image: redis:7\n    environment:\n      REDIS_PASSWORD: sesame8\n"),
    ("k8s.yaml", "kind: Secret\ndata:\n  a: sesame9\n"),
    ("api.yaml", "openapi: 3.1.0\ninfo: {title: A}\npaths:\n  /a:\n    get: {}\n"),
    ("broken.json", "{"),
    ("tool.py", ""),
];

#[test]
fn a_service_has_its_architecture_and_settings_but_no_credential() {
    let described = describe(SERVICE);
    let architecture = described.part("architecture");
    assert_eq!(
        rows(&architecture["parts"], "folder files packages/pg/line"),
        [r#"src ["src/a.js"] 1"#, r#"src/db ["src/db/b.js"]"#]
    );
    assert_eq!(
        rows(&architecture["entryPoints"], "reason path line"),
        ["package-script src/a.js 3", "package-main src/a.js 2"]
    );
    assert_eq!(
        rows(&architecture["dataStores"], "name evidence/0/file"),
        ["postgresql src/a.js", "redis compose.yaml"]
    );
    assert_eq!(
        rows(&architecture["starts"], "command line"),
        [r#"["node", "src/a.js"] 3"#, "DB_PASSWORD=*** node src/a.js 3"]
    );
    assert_eq!(
        rows(&architecture["credentials"], "name"),
        ["API_TOKEN", "DB_PASSWORD", "JWT_SECRET", "REDIS_PASSWORD", "a", "apiKey", "password", "url"]
    );
    assert_eq!(described.interfaces("variables", "name defaults"), ["API_TOKEN", "JWT_SECRET", "MODE", "PORT [80]"]);
    assert_eq!(described.interfaces("settings", "name"), ["db.host"]);
    assert_eq!(
        described.interfaces("schemas", "kind operations/0/path operations/0/line copy"),
        ["openapi /a 5 schemas/found/api.yaml"]
    );
    assert!(
        described
            .interfaces("declarations", "file line name value")
            .contains(&"package.json 2 main src/a.js".to_owned())
    );
    assert_eq!(
        ["missing-declaration", "unread-language"].map(|kind| described.gaps(kind)),
        [["broken.json"], ["tool.py"]]
    );
    assert!(!described.text().contains("sesame") && described.text().contains("Wrong password"));
}

#[test]
fn a_credential_is_withheld_in_each_usual_place() {
    let code = "export const API_KEYS = ['sesame1'], db = { pass: 'sesame2' }, head = { Authorization: 'Basic sesame3' };
        request.setHeader('Authorization', 'sesame4'); send('Bearer sesame5678'); program.option('--token <t>', 'Helps', 'sesame6')";
    let described = describe(&[
        ("a.mjs", code),
        ("compose.yaml", "command: redis-server --requirepass sesame7"),
        ("Dockerfile", "FROM a\nRUN A=1 NPM_TOKEN=sesame8 b"),
    ]);
    assert!(!described.text().contains("sesame") && described.text().contains("Helps"));
    assert_eq!(
        rows(&described.part("architecture")["credentials"], "name").join(" "),
        "(unnamed) --requirepass --token API_KEYS Authorization NPM_TOKEN pass"
    );
}

#[test]
fn the_bill_has_each_kind_of_listing() {
    let lock =
        r#"{"lockfileVersion":3,"packages":{"":{"dependencies":{"a":"^1"}},"node_modules/a":{"version":"1.2.0"}}}"#;
    let described = describe(&[
        ("package.json", r#"{"name":"root","dependencies":{"a":"^1"}}"#),
        ("package-lock.json", lock),
        ("web/package.json", r#"{"name":"web","dependencies":{"y":"^2"}}"#),
        ("web/yarn.lock", "y@^2:\n  version \"2.1.0\"\n"),
        ("bare/package.json", r#"{"dependencies":{"@s/b":"2.0.0"},"devDependencies":{"c":"~3.0.0"}}"#),
        (
            "requirements.txt",
            "# c\nFlask_Login[x]==0.6.3 ; python_version>'3' \\\n  --hash=sha256:00\nrequests>=2\n-e ./local\n-r base.txt",
        ),
        ("base.txt", "# c\rsix==1.16.0\r-r requirements.txt"),
        (
            "go.mod",
            "module m\nrequire (\n  a.io/x v1.0.0 // indirect\n  a.io/y v2.0.0+incompatible\n)\nreplace a.io/x => b.io/x v1.1.0\n",
        ),
        ("Cargo.lock", "version = 4\n[[package]]\nname = \"itoa\"\nversion = \"1.0.9\"\n"),
    ]);
    let mut purls = rows(&described.part("sbom.cdx")["components"], "purl");
    purls.sort();
    purls.retain(|purl| !purl.is_empty());
    let expected = "cargo/itoa@1.0.9 golang/a.io/y@v2.0.0%2Bincompatible golang/b.io/x@v1.1.0 npm/%40s/b@2.0.0 npm/a@1.2.0 npm/c npm/web npm/y@2.1.0 pypi/flask-login@0.6.3 pypi/requests pypi/six@1.16.0";
    assert_eq!(purls.join(" ").replace("pkg:", ""), expected);
    assert_eq!(described.gaps("unknown-version"), ["bare/package.json 1", "requirements.txt 4", "requirements.txt 5"]);
}

#[test]
fn tests_are_copied_with_what_they_import_from_outside() {
    let test = "\u{feff}const { a } = require('../a');\r\nrequire('../../shared/help');\r\n\
        describe('A', () => { it('works', () => a()); it.skip('later', () => {}); it('asks', () => ask().get('/u/7?x')) });";
    let root = on_disk(&[
        ("app/a.js", "exports.a = () => {}; require('express')().get('/u/:id', () => {}).post('/u', () => {})"),
        ("app/test/a.test.js", test),
        ("app/test/fixtures/x.bin", "\0\u{1}"),
        ("shared/help.js", "read(join(__dirname, '..', 'shared', 'data.json')); require('../../above')"),
        ("shared/data.json", "1"),
        ("shared/idle.js", ""),
    ]);
    let described = describe_with(&root.path().join("app"), &["--repository-root", root.path().to_str().unwrap()], &[]);
    let copies =
        |name| snapshot(&described.path(name)).into_keys().map(|path| path.display().to_string()).collect::<Vec<_>>();
    assert_eq!(
        [copies("tests"), copies("support")],
        [["test/a.test.js", "test/fixtures/x.bin"], ["shared/data.json", "shared/help.js"]]
    );
    assert_eq!(std::fs::read_to_string(described.path("tests/test/a.test.js")).unwrap(), test);
    let (all, id) = (described.part("tests-and-gaps"), |name| row(&described.behavior(name), "id"));
    let cases = [format!("A works {}", id("a")), "A later true".into(), format!("A asks {}", id("GET /u/:id"))];
    assert_eq!(rows(&all["tests"][0]["cases"], "within/0 name skipped covers/0"), cases);
    assert_eq!([described.gaps("no-test"), described.gaps("missing-support")], [["a.js 1"], ["test/a.test.js"]]);
    assert_eq!(describe_with(&root.path().join("app"), &[], &[]).gaps("missing-support"), ["test/a.test.js 2"]);
}

#[test]
fn the_same_files_give_the_same_bytes_from_any_folder_or_archive() {
    let (first, second) = (on_disk(SERVICE), on_disk(SERVICE));
    let before = snapshot(first.path());
    let records = [&first, &second].map(|codebase| describe_with(codebase.path(), &[], &[]));
    assert!(snapshot(&records[0].path("")) == snapshot(&records[1].path("")) && snapshot(first.path()) == before);

    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()));
    archive.append_dir_all("service-1.0", first.path()).unwrap();
    write(&second.path().join("s.tar.gz"), archive.into_inner().unwrap().finish().unwrap());
    let packed = describe_with(&second.path().join("s.tar.gz"), &[], &[]);
    assert_eq!(row(&packed.part("record"), "readMode commitChecked"), "whole-archive false");
    assert!(["interfaces", "behaviors", "strings"].iter().all(|name| packed.part(name) == records[0].part(name)));
}

#[test]
fn the_output_replaces_only_an_earlier_record() {
    let codebase = on_disk(&[("a.js", "exports.a = '<img src=x>`\\x1b[2J'"), ("a.test.js", "")]);
    let (output, run) =
        (codebase.path().join("out"), |output: &std::path::Path| finish(&mut describing(codebase.path(), output, &[])));
    let first = (run(&output).0, snapshot(&output));
    assert!((run(&output).0, snapshot(&output)) == first && first.0 == 0, "a record in the codebase is no part of it");
    assert!(
        std::fs::read_to_string(output.join("README.md")).unwrap().contains("`` a = \"<img src=x>`\\u001b[2J\" ``")
    );
    write(&output.join("notes.txt"), "mine");
    for (output, cause) in [
        (&*output, "it holds notes.txt"),
        (codebase.path(), "it holds a.js"),
        (&codebase.path().join("a.js"), "is no folder"),
    ] {
        let (status, _, stderr) = run(output);
        assert!(status == 2 && stderr.contains(cause), "{stderr}");
    }
    assert_eq!(snapshot(&output).len(), first.1.len() + 1);
}
