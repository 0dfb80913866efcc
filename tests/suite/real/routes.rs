//! Holds the routes of `describe` against those that each framework itself lists, in the apps of `tests/services/routes`.

use std::collections::BTreeSet;

use regex::Regex;

use super::shell;
use crate::describe::{describe_with, row, rows};
use crate::kit::{project, snapshot, write};

/// Returns a line such as `get /a/` as `describe` writes it, or `None` for the `HEAD` that frameworks add to a `GET`.
fn as_described(line: &str) -> Option<String> {
    let (method, path) = line.split_once(' ').unwrap();
    (method != "HEAD").then(|| format!("{} /{}", method.to_uppercase(), path.trim_matches('/')))
}

/// Checks the routes, their statuses, the OpenAPI file, and that a change of any status shows as drift.
fn judge(app: &str, start: &str, count: usize) {
    let folder = project("tests/services/routes").join(app);
    let listed: BTreeSet<_> = shell(&folder, start).lines().filter_map(as_described).collect();
    let copy = tempfile::tempdir().unwrap();
    let mut files = snapshot(&folder);
    files.retain(|path, _| !path.starts_with("dist"));
    for (path, bytes) in &files {
        write(&copy.path().join(path), bytes);
    }
    let described = describe_with(copy.path(), &[], &[]);
    assert_eq!(BTreeSet::from_iter(described.interfaces("routes", "method path")), listed);
    assert_eq!(listed.len(), count);
    let statuses = |behavior: &serde_json::Value| rows(&behavior["outputs"], "status").concat();
    for route in &listed {
        assert_eq!(statuses(&described.behavior(route)).len(), 3, "{route}");
    }
    let validator = project("tests/services/routes/node_modules/.bin/validate-api");
    assert!(shell(&described.path(""), &format!("{} openapi.json", validator.display())).contains(r#""valid": true"#));
    let operations = described.part("openapi")["paths"]
        .as_object()
        .unwrap()
        .values()
        .map(|path| path.as_object().unwrap().len())
        .sum::<usize>();
    assert_eq!(operations, count);

    let (status, previous) =
        (Regex::new(r"\b(20[0-6]|40[14]|503)\b|NO_CONTENT").unwrap(), described.path("record.json"));
    for (path, bytes) in &files {
        let text = String::from_utf8_lossy(bytes);
        for found in status.find_iter(&text) {
            let other = if found.as_str() == "NO_CONTENT" { "MULTI_STATUS" } else { "207" };
            write(&copy.path().join(path), [&text[..found.start()], other, &text[found.end()..]].concat());
            let drift = describe_with(copy.path(), &["--previous", previous.to_str().unwrap()], &[]).part("behaviors");
            let routes = drift["behaviors"].as_array().unwrap().iter().filter(|behavior| behavior["kind"] == "request");
            let changed: BTreeSet<_> = routes.map(|behavior| row(behavior, "anchor/name")).collect();
            // The status of a success belongs to one handler, and must mark no other.
            let own = if found.as_str() == "NO_CONTENT" { "204" } else { found.as_str() };
            let expected: BTreeSet<_> =
                listed.iter().filter(|route| statuses(&described.behavior(route)) == own).cloned().collect();
            assert!(!changed.is_empty() && (expected.is_empty() || changed == expected), "{path:?} {own}: {changed:?}");
        }
        write(&copy.path().join(path), bytes);
    }
}

#[test]
#[ignore = "needs Node and the packages of tests/services"]
fn express_has_the_same_routes() {
    judge("express", "node app.js", 7);
}

#[test]
#[ignore = "needs Node and the packages of tests/services"]
fn fastify_has_the_same_routes() {
    judge("fastify", "node app.js", 7);
}

#[test]
#[ignore = "needs Node and the packages of tests/services"]
fn koa_has_the_same_routes() {
    judge("koa", "node app.js", 4);
}

#[test]
#[ignore = "needs Node and the packages of tests/services"]
fn hono_has_the_same_routes() {
    judge("hono", "node app.js", 5);
}

#[test]
#[ignore = "needs Node and the packages of tests/services"]
fn nest_has_the_same_routes() {
    judge("nest", "../node_modules/.bin/tsc && node dist/app.js", 6);
}
