//! `fix npm` with the real npm and tsc, against a registry of the tests' own.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::{is_running, only, shell, wait_until};
use crate::describe::{row, rows};
use crate::kit::{command, finish, fits_schema, on_disk, project, snapshot, write};

/// It ends with this process, which holds its stdin.
pub static REGISTRY: LazyLock<(String, Child)> = LazyLock::new(|| {
    let mut node = Command::new("node");
    let mut child =
        node.arg(project("tests/tools/registry.js")).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
    (lines.find(|line| line.starts_with("http://")).expect("the registry starts"), child)
});

/// Returns a `PATH` with pnpm, Yarn 1 and Yarn 4.
fn search_path() -> String {
    let [engines, tools] = ["engines", "tools"].map(|name| project(&format!("tests/{name}/node_modules/.bin")));
    format!("{}:{}:{}", engines.display(), tools.display(), std::env::var("PATH").unwrap())
}

pub struct App {
    pub folder: tempfile::TempDir,
    /// Its `.npmrc` names the registry, and temporary files go there.
    pub home: tempfile::TempDir,
}

impl App {
    /// `lock` is a script that makes the lockfile.
    pub fn with(files: &[(&str, &str)], lock: &str) -> Self {
        let app = Self { folder: on_disk(files), home: on_disk(&[(".npmrc", &format!("registry={}\n", REGISTRY.0))]) };
        app.shell(lock);
        app
    }

    fn new(manifest: Value) -> Self {
        Self::with(&[("package.json", &format!("{manifest:#}\n"))], "lock")
    }

    pub fn shell(&self, script: &str) -> String {
        let start = "unset \"${!npm_@}\" \"${!NPM_@}\"; lock() { npm install --package-lock-only --ignore-scripts --no-audit \"$@\" >&2; }";
        shell(self.folder.path(), &format!("export HOME={}; {start}; {script}", self.home.path().display()))
    }

    pub fn command(&self, words: &str) -> Command {
        self.engine_command("npm", words)
    }

    pub fn engine_command(&self, engine: &str, words: &str) -> Command {
        let mut command = command(self.folder.path(), &["fix", "--format", "json", engine]);
        command
            .args(words.split(' '))
            .env_clear()
            .env("PATH", search_path())
            .env("HOME", self.home.path())
            .env("TMPDIR", self.home.path());
        command
    }

    /// Unless the report says that it wrote, the repository must be as it was.
    #[track_caller]
    pub fn report(&self, command: &mut Command) -> Value {
        let (before, (status, stdout, stderr)) = (snapshot(self.folder.path()), finish(command));
        let report: Value = serde_json::from_str(&stdout).unwrap_or_else(|_| panic!("{stderr}"));
        fits_schema("fix", &report);
        let is_done = match report["findings"].as_array() {
            Some(findings) => findings.iter().all(|finding| finding["selected"] == false || finding["left"].is_null()),
            None => report["outcome"] == "applied",
        };
        assert_eq!(status == 0, is_done && report["verification"]["passed"] != false);
        assert_eq!(snapshot(self.folder.path()) != before, report["written"] == true);
        report
    }

    #[track_caller]
    pub fn fix(&self, words: &str) -> Value {
        self.report(&mut self.command(words))
    }

    pub fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(file)).unwrap()
    }

    fn overrides(&self) -> Value {
        serde_json::from_str::<Value>(&self.read("package.json")).unwrap()["overrides"].take()
    }

    pub fn advisory(&self, events: Value) {
        let affected =
            json!({"package": {"ecosystem": "npm", "name": "leaf"}, "ranges": [{"type": "SEMVER", "events": events}]});
        write(&self.folder.path().join("osv.json"), json!({"id": "TEST-1", "affected": [affected]}).to_string());
    }
}

#[test]
#[ignore = "tests/run"]
fn a_manifest_or_lockfile_that_does_not_decode_cleanly_is_not_edited() {
    let app = App::new(json!({"name": "app", "license": "caf~", "dependencies": {"greeter": "1.0.0"}}));
    for name in ["package.json", "package-lock.json"] {
        let (file, clean) = (app.folder.path().join(name), app.read(name));
        let (start, end) = clean.split_once('~').unwrap();
        write(&file, [start.as_bytes(), b"\xe9", end.as_bytes()].concat());
        let before = snapshot(app.folder.path());
        let (status, _, stderr) = finish(&mut app.command("greeter --to 1.0.1 --write"));
        assert!(status == 2 && stderr.contains(&format!("cannot change {name}: it is not valid UTF-8")), "{stderr}");
        assert!(snapshot(app.folder.path()) == before);
        write(&file, clean);
    }
}

#[test]
#[ignore = "tests/run"]
fn a_direct_dependency_keeps_its_style_and_gets_the_lowest_version() {
    let manifest = "{\r\n\t\"z\": 1,\r\n\t\"dependencies\": { \"greeter\": \"1.0.0\" }\r\n}";
    let app = App::with(&[("package.json", manifest)], "lock; sed -i 's/\"1.0.0\" }/\"^1.0.0\" }/' package.json; lock");
    let (lock, report) = (app.read("package-lock.json"), app.fix("greeter --to ^1.0.1"));
    assert_eq!(
        row(&report, "recipe files notes"),
        r#"npm.direct ["package.json","package-lock.json"] ["greeter 1.0.0 → 1.0.1"]"#
    );
    assert_eq!(app.fix("greeter --to ^1.0.1 --write")["diff"], report["diff"]);
    assert_eq!(app.read("package.json"), manifest.replace("1.0.0", "^1.0.1"));
    let rest = |lock: &str| {
        lock.split_inclusive('\n')
            .filter(|line| !line.contains("integrity"))
            .collect::<String>()
            .replace("1.0.1", "1.0.0")
    };
    assert_eq!(rest(&app.read("package-lock.json")), rest(&lock));
    assert_eq!(row(&app.fix("greeter --to ^1.0.1"), "reason/code"), "not-affected");
    assert_eq!(row(&app.fix("greeter --to ^2"), "recipe reason/code"), "npm.major-bump major-bump");
    assert_eq!(row(&app.fix("greeter --to ^2 --allow-major"), "notes/0"), "greeter 1.0.1 → 2.0.0");
    assert_eq!(row(&app.fix("greeter --to ^1.9.0"), "reason/code"), "no-version");
}

#[test]
#[ignore = "tests/run"]
fn a_transitive_dependency_gets_an_override_that_npm_installs() {
    let app = App::new(json!({"dependencies": {"branch": "1.0.0"}}));
    app.advisory(json!([{"introduced": "0"}, {"last_affected": "1.0.0"}]));
    assert_eq!(row(&app.fix("--advisory osv.json --write"), "recipe notes/0"), "npm.overrides leaf 1.0.0 → 1.0.3");
    assert_eq!(app.overrides(), json!({"leaf": "^1.0.3"}));
    assert_eq!(
        app.shell("npm ci --ignore-scripts --no-audit >&2; node -p 'require(\"leaf/package.json\").version'"),
        "1.0.3\n"
    );
}

#[test]
#[ignore = "tests/run"]
fn each_major_release_goes_to_its_own_fix() {
    let app = App::new(json!({"dependencies": {"branch": "1.0.0", "twig": "1.0.0", "leaf": "1.0.0"}}));
    app.advisory(json!([{"introduced": "0"}, {"fixed": "1.0.4"}, {"introduced": "2.0.0"}, {"fixed": "2.0.1"}]));
    assert_eq!(row(&app.fix("leaf --to 1.0.3"), "notes/0"), "leaf 1.0.0, 2.0.0 → 1.0.3, 2.0.0");
    assert_eq!(
        row(&app.fix("leaf --advisory osv.json --write"), "recipe notes/0"),
        "npm.direct leaf 1.0.0, 2.0.0 → 1.0.4, 2.0.1"
    );
    assert_eq!(app.overrides(), json!({"leaf@1.0.0": "$leaf", "leaf@2.0.0": "^2.0.1"}));
    app.shell("npm ci --ignore-scripts --no-audit");
}

#[test]
#[ignore = "tests/run"]
fn workspaces_aliases_old_lockfiles_and_no_lockfile_are_fixed() {
    let files = [
        ("package.json", r#"{"workspaces":["w"]}"#),
        ("w/package.json", r#"{"name":"w","devDependencies":{"other":"npm:leaf@1.0.0"}}"#),
    ];
    let app = App::with(&files, "lock --omit-lockfile-registry-resolved");
    assert_eq!(row(&app.fix("leaf --to 1.0.3 --write"), "files"), r#"["w/package.json","package-lock.json"]"#);
    assert!(
        app.read("w/package.json") == files[1].1.replace("1.0.0", "1.0.3")
            && !app.read("package-lock.json").contains("http")
    );
    let manifest = [("package.json", r#"{"name":"a","dependencies":{"branch":"1.0.0"}}"#)];
    let old = App::with(&manifest, "lock --lockfile-version 1");
    assert!(
        old.fix("leaf --to 1.0.3 --write")["written"] == true
            && old.read("package-lock.json").replace(' ', "").contains("\"lockfileVersion\":1")
    );
    assert_eq!(row(&App::with(&manifest, "true").fix("leaf --to 1.0.3"), "files"), r#"["package.json"]"#);
}

#[test]
#[ignore = "tests/run"]
fn an_override_reaches_under_a_workspace_and_stays_in_its_major_release() {
    let member = ("w/package.json", r#"{"name":"w","version":"1.0.0","dependencies":{"twig":"1"}}"#);
    for (root, notes) in [
        (r#"{"workspaces":["w"]}"#, "leaf 2.0.0 → 2.0.1"),
        (r#"{"workspaces":["w"],"dependencies":{"branch":"1"}}"#, "leaf 1.0.0, 2.0.0 → 1.0.3, 2.0.1"),
    ] {
        let app = App::with(&[("package.json", root), member], "lock");
        app.advisory(json!([{"introduced": "0"}, {"fixed": "1.0.3"}, {"introduced": "2.0.0"}, {"fixed": "2.0.1"}]));
        assert_eq!(row(&app.fix("--advisory osv.json --write"), "notes/0 reason/message"), notes);
        app.shell("npm ci --ignore-scripts --no-audit; npm ls --all");
    }
    let nested = App::new(json!({"dependencies": {"branch": "1"}, "overrides": {"branch": {"leaf": "1.0.3"}}}));
    nested.fix("leaf --to >=1.0.4 --write");
    assert_eq!(nested.overrides(), json!({"branch": {"leaf": "^1.0.4"}}));
}

#[test]
#[ignore = "tests/run"]
fn a_peer_conflict_names_both_sides() {
    let app = App::new(json!({"dependencies": {"plugin": "1.0.0", "leaf": "1.0.0"}}));
    let sides = |words| rows(&app.fix(words)["reason"]["conflicts"], "dependent peer wants gets");
    assert_eq!(sides("leaf --to 1.1.0"), ["plugin@1.0.0 leaf ~1.0.0 1.1.0"]);
    assert_eq!(sides("plugin --to 1.1.0"), ["plugin@1.1.0 leaf ^2.0.0 1.0.0"]);
}

#[test]
#[ignore = "tests/run"]
fn the_repository_chooses_no_registry_or_program() {
    let app = App::new(json!({"dependencies": {"greeter": "1.0.0"}}));
    assert!(
        row(&app.fix("greeter --to 1.5.0"), "reason/code reason/message")
            .starts_with("lockfile-policy leaf would come from http://localhost:")
    );
    let other = REGISTRY.0.replace("127.0.0.1", "localhost");
    write(
        &app.folder.path().join(".npmrc"),
        format!("save-exact=true\nregistry={other}\nignore-scripts=false\ngit=./trap\n"),
    );
    let report = app.fix("greeter --to 1.0.1");
    assert_eq!(
        row(&report, "outcome warnings/0"),
        "applied the repository's .npmrc may not set registry, git; --trust-npmrc allows it"
    );
    assert!(row(&app.fix("greeter --to 1.0.1 --trust-npmrc"), "reason/message").contains(&other));
}

fn typed_app() -> App {
    let scripts = json!({"build": "node -e 0", "test": "node test.js", "postinstall": "exit 9"});
    let manifest =
        json!({"scripts": scripts, "dependencies": {"greeter": "1.0.0"}, "devDependencies": {"typescript": "*"}});
    let test = "const assert = require('assert');
        assert(!require('fs').existsSync('node_modules/greeter/ran'), 'an install script ran');
        assert.equal(require('greeter').greet(), 'Hello');";
    let files = [
        ("package.json", &*manifest.to_string()),
        ("tsconfig.json", r#"{"compilerOptions":{"lib":["es5"],"types":[],"skipLibCheck":true}}"#),
        ("a.ts", "import { greet } from 'greeter';\nconst old: number = '';\nexport const words: string = greet();\n"),
        ("test.js", test),
    ];
    App::with(&files, "lock")
}

/// Each signal that did not pass.
pub fn faults(report: &Value) -> Vec<String> {
    let signals = &report["verification"]["signals"];
    assert_eq!(
        rows(signals, "name"),
        ["install", "build", "tests", "lockfile", "typecheck.typescript", "diff", "policy", "advisories"]
    );
    let is_fine = |signal: &String| {
        ["passed", "not-applicable policy", "not-applicable advisories"].iter().any(|start| signal.starts_with(start))
    };
    rows(signals, "status name detail").into_iter().filter(|signal| !is_fine(signal)).collect()
}

#[test]
#[ignore = "tests/run"]
fn with_unshare_verify_fails_on_exactly_what_an_upgrade_breaks_or_gains() {
    let app = typed_app();
    for (version, fault, log) in [
        ("1.1.0", "typecheck.typescript 1 new error, 1 old, 0 fixed", "a.ts:3:14: TS2322"),
        ("1.2.0", "tests npm run test exited with 1; it passes without the change", "Bye"),
        (
            "1.3.0",
            "diff 1 alert: first-power in greeter; if you trust its lines, add --accept greeter",
            "child_process.execSync",
        ),
        // The tests pass, so neither its install script nor the project's has run.
        ("1.4.0", "diff", "postinstall"),
    ] {
        let report = app.fix(&format!("greeter --to {version} --verify --write"));
        assert!(
            matches!(&faults(&report)[..], [only] if only.starts_with(&format!("failed {fault}"))),
            "{:?}",
            faults(&report)
        );
        assert!(
            report["written"] == false && rows(&report["verification"]["signals"], "log").concat().contains(log),
            "{report}"
        );
    }
    let report = app.fix("greeter --to 1.0.1 --verify --write");
    assert!(faults(&report).is_empty() && report["written"] == true, "{report}");
}

#[test]
#[ignore = "tests/run"]
fn with_unshare_verify_passes_a_harmless_gain_and_an_accepted_alert_but_not_a_denied_one() {
    let app = App::new(json!({"dependencies": {"greeter": "1.0.0"}}));
    let failures = |words: &str| -> Vec<String> {
        faults(&app.fix(words)).into_iter().filter(|fault| fault.starts_with("failed")).collect()
    };
    assert_eq!(failures("greeter --to 1.6.0 --verify"), [""; 0]);
    assert_eq!(failures("greeter --to 1.3.0 --verify --accept greeter"), [""; 0]);
    assert_eq!(failures("greeter --to 1.3.0 --verify --accept other").len(), 1);

    write(&app.folder.path().join("node-scan.toml"), "[[deny]]\ncapability = \"eval\"\n");
    let denied = "failed policy 1 new error: greeter can evaluate code (eval)";
    assert_eq!(failures("greeter --to 1.6.0 --verify --accept greeter"), [denied]);

    // The lock may have accepted the evidence beforehand, on another branch.
    write(&app.folder.path().join("node-scan.toml"), "lock = \"node-scan.lock\"\n");
    write(&app.folder.path().join("node-scan.lock"), "# node-scan lock, format 1\ngreeter first-power a process\n");
    assert_eq!(failures("greeter --to 1.3.0 --verify"), [""; 0]);
}

#[test]
#[ignore = "tests/run"]
fn without_isolation_the_code_of_the_project_needs_leave() {
    let (app, search) =
        (App::new(json!({"scripts": {"test": "node -e 0"}, "dependencies": {"greeter": "1.0.0"}})), only("node npm"));
    let faults = |more| {
        faults(&app.report(app.command(&format!("greeter --to 1.0.1 --verify{more}")).env("PATH", search.path())))
    };
    let idle = [
        "not-applicable build there is no build script",
        "not-applicable typecheck.typescript there is no tsconfig.json",
    ];
    assert!(matches!(&faults("")[..], [_, tests, _] if tests.starts_with("failed tests refused")));
    assert_eq!(faults(" --allow-unisolated"), idle);
}

#[test]
#[ignore = "tests/run"]
fn with_unshare_a_kill_halfway_leaves_the_repository_as_it_was() {
    let word = format!("halfway-{}", std::process::id());
    let test = format!("echo > package.json; node -e 'setInterval(() => {{}}, 99)' {word}");
    let app = App::new(json!({"scripts": {"test": test}, "dependencies": {"greeter": "1.0.0"}}));
    let (before, copies) = (snapshot(app.folder.path()), || app.shell("ls ~ | grep -c node-scan || true"));
    for (signal, left) in [("TERM", "0\n"), ("KILL", "1\n")] {
        let mut child = app.command("greeter --to 1.0.1 --verify --write").stderr(Stdio::null()).spawn().unwrap();
        wait_until(|| is_running(&word));
        app.shell(&format!("kill -{signal} {}", child.id()));
        assert!(!child.wait().unwrap().success() && snapshot(app.folder.path()) == before);
        wait_until(|| !is_running(&word));
        assert_eq!(copies(), left);
    }
}
