//! A project's tests in the jail.

use std::net::TcpListener;
use std::path::Path;

use super::{is_running, only, wait_until};
use crate::describe::{Described, describe_with, row};
use crate::kit::{on_disk, snapshot};

/// It prints what it can reach. The server that it tries is the test's own.
const PROBE: &str = r#"const fs = require('fs'), net = require('net'), { env } = process;
const can = (act) => { try { act(); return true } catch { return false } };
const reaches = (port) => new Promise((done) => net.connect(port, '127.0.0.1').on('connect', () => done(true)).on('error', () => done(false)));
require('node:test')('looks around', async () => {
  fs.writeFileSync('made.txt', require('dep'));
  const own = net.createServer().listen(0, '127.0.0.1');
  await new Promise((done) => own.on('listening', done));
  const hasKey = fs.readdirSync('/proc').some((id) => { try { return fs.readFileSync(`/proc/${id}/environ`, 'utf8').includes('key-' + 'of-baseline') } catch {} });
  console.log(`own=${await reaches(own.address().port)} host=${await reaches(Number(env.PORT))} unnamed=${'UNNAMED' in env} model=${hasKey}`,
    `home=${fs.readdirSync(env.HOME).includes('mark')} reads=${can(() => fs.readdirSync(env.ORIGINAL))} writes=${can(() => fs.accessSync(env.ORIGINAL, fs.constants.W_OK))}`);
  setTimeout(() => process.exit(), 200);
});"#;

fn baseline(programs: &str) -> (Described, String) {
    let codebase =
        on_disk(&[("a.test.js", PROBE), ("node_modules/dep/index.js", "module.exports = 'x'"), ("mark", "")]);
    let (host, search, before) = (TcpListener::bind("127.0.0.1:0").unwrap(), only(programs), snapshot(codebase.path()));
    let (port, text) = (host.local_addr().unwrap().port().to_string(), |path: &Path| path.to_str().unwrap().to_owned());
    let (original, search) = (text(codebase.path()), text(search.path()));
    let variables =
        [("PATH", &*search), ("PORT", &port), ("ORIGINAL", &original), ("HOME", &original), ("UNNAMED", "1")];
    let model = [
        ("MODEL_NAME", "m"),
        ("MODEL_ENDPOINT", &*format!("http://127.0.0.1:{port}")),
        ("MODEL_KEY", "key-of-baseline"),
    ];
    let described = describe_with(
        codebase.path(),
        &["--may-run", "--pass-env", "PORT", "--pass-env", "ORIGINAL"],
        &[&variables[..], &model].concat(),
    );
    assert!(snapshot(codebase.path()) == before);
    let log = std::fs::read_to_string(described.path("baseline.log")).unwrap();
    let seen = log.lines().find_map(|line| line.split_once("own=")).unwrap_or_else(|| panic!("{log}")).1;
    let summary = format!(
        "{} own={seen}",
        row(&described.part("tests-and-gaps"), "command/command baseline/outcome baseline/passed baseline/isolation")
    );
    (described, summary)
}

#[test]
#[ignore = "tests/run"]
fn with_bwrap_tests_reach_nothing_of_the_host() {
    let expected = "node --test passed 1 bubblewrap own=true host=false unnamed=false model=false home=false reads=false writes=false";
    assert_eq!(baseline("node bwrap unshare").1, expected);
}

#[test]
#[ignore = "tests/run"]
fn with_unshare_tests_have_no_network_and_cannot_change_the_codebase() {
    let expected =
        "node --test passed 1 unshare own=true host=false unnamed=false model=false home=false reads=true writes=false";
    assert_eq!(baseline("node unshare").1, expected);
}

#[test]
#[ignore = "tests/run"]
fn where_the_host_cannot_isolate_the_record_says_so() {
    let (described, summary) = baseline("node");
    assert_eq!(
        summary,
        "node --test passed 1 none own=true host=true unnamed=false model=false home=false reads=true writes=true"
    );
    assert_eq!(described.gaps("no-isolation").len(), 1);
}

#[test]
#[ignore = "tests/run"]
fn tests_run_only_with_leave_and_end_with_all_that_they_started() {
    let word = format!("left-behind-{}", std::process::id());
    let script = format!("node -e 'setInterval(() => {{}}, 99)' {word} & node -e 'setInterval(() => {{}}, 99)'");
    let (codebase, search) =
        (on_disk(&[("package.json", &serde_json::json!({"scripts": {"test": script}}).to_string())]), only("node npm"));
    let outcome = |more| {
        row(
            &describe_with(codebase.path(), more, &[("PATH", search.path().to_str().unwrap())]).part("tests-and-gaps"),
            "baseline/outcome baseline/reason",
        )
    };
    assert_eq!(outcome(&[]), "not-run --may-run was not given");
    std::thread::scope(|scope| {
        let run = scope.spawn(|| outcome(&["--may-run", "--baseline-seconds", "30"]));
        wait_until(|| is_running(&word));
        assert_eq!(run.join().unwrap(), "timed-out npm test was stopped at the limit of 30 s");
    });
    wait_until(|| !is_running(&word));
}
