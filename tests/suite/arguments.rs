//! What the arguments of a capability show, and where.

use node_scan::limits;
use node_scan::record::EdgeType;
use serde_json::{Value, json};

use crate::kit::{on_disk, run, scan, table};

/// Returns the value of every argument site of a file.
fn values(code: &str) -> Vec<String> {
    let scan = scan(&[("/lib/a.js", code)]);
    scan.edges(EdgeType::Capability).flat_map(|edge| &edge.argument_sites).map(|site| site.value.clone()).collect()
}

#[test]
fn hosts_in_options() {
    let host: &[&str] = &["a.invalid"];
    let rows: &[(&str, &[&str])] = &[
        ("require('https').request({ hostname: 'a.invalid', path: '/b', method: 'POST' })", host),
        ("const o = { port: 1 }; o.host = 'a.invalid'; require('http').get({ ...o })", host),
        ("require('https').get(url, Object.assign({ host: 'a.invalid' }, more))", host),
        ("require('tls').connect({ host: 'a.invalid', port: 443 })", host),
        ("const s = new (require('net').Socket)(); s.connect(1, 'a.invalid')", host),
        ("require('dgram').createSocket('udp4').send('text', 53, 'a.invalid')", host),
        ("Deno.connect({ hostname: 'a.invalid' })", host),
        ("const x = new XMLHttpRequest(); x.open('GET', 'https://a.invalid/')", &["https://a.invalid/"]),
        ("fetch(new Request('https://a.invalid/'))", &["https://a.invalid/"]),
        ("require('net').connect({ path: '/run/a.sock' })", &["/run/a.sock"]),
        ("Bun.spawn({ cmd: ['git', 'status'] })", &["git"]),
    ];
    table(rows, values);
}

#[test]
fn a_path_says_where_it_starts() {
    let reads =
        |path| values(&format!("const os = require('os'), path = require('path'); require('fs').readFile({path})"));
    let rows: &[(&str, &[&str])] = &[
        ("'/lib/b'", &["/lib/b"]),
        ("__dirname + '/b'", &["__dirname/b"]),
        ("new URL('b', import.meta.url)", &["__dirname/b"]),
        ("path.resolve('b')", &["./b"]),
        ("path.join(os.homedir(), '.npmrc')", &["~/.npmrc"]),
        ("path.resolve(os.userInfo().homedir, '.aws', 'config')", &["~/.aws/config"]),
        ("`${process.env.HOME || process.env.USERPROFILE}/.ssh/${a}`", &["~/.ssh/*"]),
    ];
    table(rows, reads);

    let scan = scan(&[("/lib/a.js", "require('fs').cp(__dirname + '/b', '/lib/b'); require(process.env.HOME + '/a')")]);
    let files: Vec<_> =
        scan.edge("/lib/a.js", "fs.cp").argument_sites.iter().map(|site| site.file.as_deref()).collect();
    assert_eq!(files, [Some("/lib/b"), None]);
    assert_eq!(scan.targets("/lib/a.js", EdgeType::Import), ["*/a dynamic", "node:fs"]);
}

#[test]
fn a_partly_known_value_is_a_site_and_no_argument() {
    let scan = scan(&[("/a.js", "fetch(`https://a.invalid/${id}`); fetch(a + '/')")]);
    let edge = scan.edge("/a.js", "fetch");
    assert!(edge.arguments.is_empty());
    assert_eq!(
        json!(edge.argument_sites),
        json!([{"value": "https://a.invalid/*", "partial": true, "line": 1, "column": 1}])
    );
}

#[test]
fn fields_under_symbols_are_kept_apart() {
    let code = "const P = Symbol(), F = Symbol(), OPEN = Symbol(), LOG = Symbol();
        class File {
          constructor() { this[P] = 'a.txt'; this[F] = 'w'; this[LOG]('hello'); this[OPEN]('b.txt') }
          [OPEN](other) { require('fs').open(this[P], this[F]); require('fs').rm(other) }
          [LOG](text) {}
        }";
    assert_eq!(values(code), ["a.txt", "b.txt"]);
}

#[test]
fn a_ninth_argument_has_a_site_and_the_limit_a_diagnostic() {
    let calls = |count| (0..count).map(|number| format!("fetch('/{number}')\n")).collect::<String>();
    let within = scan(&[("/a.js", &calls(limits::ARGUMENT_VALUES))]);
    let sites = &within.edge("/a.js", "fetch").argument_sites;
    assert_eq!(json!(sites[8]), json!({"value": "/8", "line": 9, "column": 1}));
    assert_eq!((sites.len(), within.diagnostics().len()), (limits::ARGUMENT_VALUES, 0));
    assert_eq!(scan(&[("/a.js", &calls(limits::ARGUMENT_VALUES + 1))]).diagnostics(), ["/a.js ARGUMENTS_TOO_MANY"]);
}

#[test]
fn why_shows_each_argument_at_its_own_line() {
    let code =
        "const { execSync } = require('child_process');\n\nexecSync('git status');\nexecSync(a);\nexecSync('make');";
    let folder = on_disk(&[("package.json", r#"{"name":"a"}"#), ("a.js", code)]);
    let places = |input: &str| {
        let (_, answer, _) = run(folder.path(), &["why", "child-process", input, "--format", "json"]);
        let answer: Value = serde_json::from_str(&answer).unwrap();
        let evidence = answer["answers"][0]["capabilities"][0]["evidence"].as_array().unwrap();
        json!(evidence.iter().map(|each| [&each["line"], &each["arguments"]]).collect::<Vec<_>>())
    };
    assert_eq!(places("."), json!([[3, ["git status"]], [4, null], [5, ["make"]]]));

    // A scan that has no sites does not say which call has which argument.
    let mut without_sites = String::new();
    for line in run(folder.path(), &["."]).1.lines() {
        let mut record: Value = serde_json::from_str(line).unwrap();
        record.as_object_mut().unwrap().shift_remove("argumentSites");
        without_sites += &format!("{record}\n");
    }
    std::fs::write(folder.path().join("old.ndjson"), without_sites).unwrap();
    assert_eq!(places("old.ndjson"), json!([[null, ["git status", "make"]], [3, null], [4, null], [5, null]]));
}
