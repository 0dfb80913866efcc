//! `fix npm` and `fix audit` under each package manager, with its real program.

use serde_json::{Value, json};

use super::fix::{App, REGISTRY, faults};
use crate::describe::{row, rows};
use crate::kit::{on_disk, project, write};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Manager {
    Npm,
    Pnpm,
    Classic,
    Berry,
}

use Manager::*;

impl Manager {
    /// Returns the command that installs a project from a registry and updates its lockfile.
    fn install(self, registry: &str) -> String {
        let engines = project("tests/engines/node_modules/.bin").display().to_string();
        match self {
            Npm => format!("npm install --ignore-scripts --no-audit --registry {registry} >&2"),
            Pnpm => format!("{engines}/pnpm install --ignore-scripts --no-frozen-lockfile --registry {registry} >&2"),
            Classic => format!("{engines}/yarn install --ignore-scripts --registry {registry} >&2"),
            Berry => format!(
                "touch yarn.lock; YARN_NODE_LINKER=node-modules YARN_ENABLE_IMMUTABLE_INSTALLS=false YARN_ENABLE_TELEMETRY=0 \
                 YARN_UNSAFE_HTTP_WHITELIST=127.0.0.1 YARN_NPM_REGISTRY_SERVER={registry} yarn install --mode=skip-build >&2"
            ),
        }
    }

    fn lockfile(self) -> &'static str {
        match self {
            Npm => "package-lock.json",
            Pnpm => "pnpm-lock.yaml",
            Classic | Berry => "yarn.lock",
        }
    }

    fn app(self, files: &[(&str, &str)]) -> App {
        let app = App::with(files, "true");
        // The registry's packages are new, and Yarn would wait for them to age.
        write(&app.home.path().join(".yarnrc.yml"), "npmMinimalAgeGate: 0\n");
        app.shell(&self.install(&REGISTRY.0));
        app
    }

    /// Checks that the manager itself leaves the lockfile as the fix wrote it.
    fn accepts(self, app: &App) {
        let written = app.read(self.lockfile());
        app.shell(&self.install(&REGISTRY.0));
        assert_eq!(app.read(self.lockfile()), written, "{self:?}");
    }
}

fn manifest(dependencies: Value) -> String {
    format!("{:#}\n", json!({"name": "app", "version": "1.0.0", "dependencies": dependencies}))
}

/// Returns a project in which `bough`, which allows leaf `^1.0.0`, is locked to leaf 1.0.0.
fn with_old_leaf(manager: Manager, more: Value) -> App {
    let mut dependencies = json!({"bough": "1.0.0"});
    dependencies.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    let free = manifest(dependencies.clone());
    dependencies["leaf"] = "1.0.0".into();
    let app = manager.app(&[("package.json", &manifest(dependencies))]);
    if matches!(manager, Classic | Berry) {
        let lock = app.read("yarn.lock");
        let is_newer = |entry: &&str| entry.contains("leaf@") && entry.contains("1.1.0");
        let kept: Vec<_> = lock.split("\n\n").filter(|entry| !is_newer(entry)).collect();
        let both = kept.join("\n\n").replace("\nleaf@1.0.0:", "\nleaf@1.0.0, leaf@^1.0.0:");
        write(
            &app.folder.path().join("yarn.lock"),
            both.replace("\n\"leaf@npm:1.0.0\":", "\n\"leaf@npm:1.0.0, leaf@npm:^1.0.0\":") + "\n",
        );
    }
    write(&app.folder.path().join("package.json"), free);
    app.shell(&manager.install(&REGISTRY.0));
    app
}

fn only_the_lockfile_changes_where_the_ranges_allow_it(manager: Manager) {
    let app = with_old_leaf(manager, json!({}));
    let heads = |app: &App| {
        app.read(manager.lockfile())
            .lines()
            .filter(|line| line.ends_with(':'))
            .collect::<String>()
            .replace("1.0.3", "1.0.0")
    };
    let before = heads(&app);
    let report = app.fix("leaf --to >=1.0.3 --write");
    assert_eq!(
        row(&report, "recipe files notes"),
        format!(r#"npm.lockfile ["{}"] ["leaf 1.0.0 → 1.0.3"]"#, manager.lockfile())
    );
    assert_eq!(heads(&app), before);
    manager.accepts(&app);
}

fn each_alternative_of_a_range_serves_its_own_major_release(manager: Manager) {
    let app = manager.app(&[("package.json", &manifest(json!({"branch": "1.0.0", "twig": "1.0.0"})))]);
    assert_eq!(
        row(&app.fix("leaf --to ^1.0.0||^2.0.1 --write"), "recipe notes/0"),
        "npm.overrides leaf 1.0.0, 2.0.0 → 1.0.0, 2.0.1"
    );
    manager.accepts(&app);
    assert_eq!(row(&app.fix("leaf --to ^1.0.3||^2.0.1 --write"), "notes/0"), "leaf 1.0.0, 2.0.1 → 1.0.3, 2.0.1");
    manager.accepts(&app);
}

fn a_workspace_and_an_alias_are_raised_and_verified(manager: Manager) {
    let member = json!({"name": "w", "version": "1.0.0", "scripts": {"test": "node -e \"require('greeter')\"", "postinstall": "exit 9"},
        "dependencies": {"greeter": "1.0.0", "other": "npm:leaf@1.0.0"}});
    let mut files = vec![
        ("package.json", r#"{"private":true,"workspaces":["w"]}"#.to_owned()),
        ("w/package.json", member.to_string()),
    ];
    if manager == Pnpm {
        files.push(("pnpm-workspace.yaml", "packages:\n  - w\n".to_owned()));
    }
    let app = manager.app(&files.iter().map(|(file, text)| (*file, &**text)).collect::<Vec<_>>());
    assert_eq!(
        row(&app.fix("leaf --to 1.0.3 --write"), "files/0 notes/0 warnings"),
        "w/package.json leaf 1.0.0 → 1.0.3 []"
    );
    let report = app.fix("greeter --to ^1.0.1 --verify --write");
    assert!(
        report["written"] == true
            && rows(&report["verification"]["signals"], "name status").contains(&"tests passed".into()),
        "{report}"
    );
    manager.accepts(&app);
}

fn all_of(manager: Manager) {
    only_the_lockfile_changes_where_the_ranges_allow_it(manager);
    each_alternative_of_a_range_serves_its_own_major_release(manager);
    a_workspace_and_an_alias_are_raised_and_verified(manager);
}

#[test]
#[ignore = "tests/run"]
fn with_unshare_npm_is_fixed() {
    all_of(Npm);
}

#[test]
#[ignore = "tests/run"]
fn with_unshare_pnpm_is_fixed() {
    all_of(Pnpm);
}

#[test]
#[ignore = "tests/run"]
fn with_unshare_yarn_classic_is_fixed() {
    all_of(Classic);
}

#[test]
#[ignore = "tests/run"]
fn with_unshare_yarn_berry_is_fixed() {
    all_of(Berry);
}

#[test]
#[ignore = "tests/run"]
fn the_catalog_and_the_overrides_of_pnpm_are_edited_in_its_settings() {
    let settings = "# ours\ncatalog:\n  greeter: '1.0.0' # pinned\noverrides:\n  absent: 1.0.0\n";
    let app = Pnpm.app(&[
        ("package.json", &manifest(json!({"greeter": "catalog:", "branch": "1.0.0"}))),
        ("pnpm-workspace.yaml", settings),
    ]);
    app.fix("greeter --to 1.0.1 --write");
    app.fix("leaf --to ^1.0.3 --write");
    assert_eq!(
        app.read("pnpm-workspace.yaml"),
        settings.replace("'1.0.0'", "'1.0.1'").replace("  absent", "  \"leaf\": \"^1.0.3\"\n  absent")
    );
    Pnpm.accepts(&app);
}

#[test]
#[ignore = "tests/run"]
fn no_code_of_the_repository_runs_while_a_lockfile_is_written() {
    let trap = "throw new Error('it ran')";
    for (manager, file, text, warning) in [
        (Pnpm, ".pnpmfile.cjs", trap, ".pnpmfile.cjs may not set hooks"),
        (
            Classic,
            ".yarnrc",
            "yarn-path \"./trap.cjs\"\nregistry \"http://other.invalid\"\n",
            ".yarnrc may not set registry",
        ),
        (Berry, ".yarnrc.yml", "yarnPath: trap.cjs\nplugins:\n  - path: trap.cjs\n", ".yarnrc.yml may not set plugins"),
    ] {
        let app = manager.app(&[("package.json", &manifest(json!({"greeter": "1.0.0"}))), ("trap.cjs", trap)]);
        write(&app.folder.path().join(file), text);
        assert_eq!(
            row(&app.fix("greeter --to 1.0.1"), "outcome warnings/0"),
            format!("applied the repository's {warning}; --trust-npmrc allows it")
        );
    }
}

/// Writes advisories, each with its id, its package and the range that it affects, and returns their folder.
fn database(all: &[(&str, &str, &str, Option<&str>)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (id, name, introduced, fixed) in all {
        let events: Vec<_> =
            [json!({"introduced": introduced})].into_iter().chain(fixed.map(|fixed| json!({"fixed": fixed}))).collect();
        let affected =
            json!({"package": {"ecosystem": "npm", "name": name}, "ranges": [{"type": "SEMVER", "events": events}]});
        write(&folder.path().join(format!("{id}.json")), json!({"id": id, "affected": [affected]}).to_string());
    }
    folder
}

#[test]
#[ignore = "tests/run"]
fn with_unshare_an_audit_is_fixed_as_far_as_it_can_be() {
    let db = database(&[
        ("BOUGH", "bough", "0", Some("1.0.1")),
        ("LEAF", "leaf", "0", Some("1.0.3")),
        ("MINOR", "greeter", "0", Some("1.0.1")),
        ("MAJOR", "greeter", "0", Some("2.0.0")),
        ("NEXT", "greeter", "1.0.1", Some("1.1.0")),
    ]);
    for manager in [Npm, Pnpm] {
        let app = with_old_leaf(manager, json!({"greeter": "1.0.0"}));
        write(&app.folder.path().join("main.js"), "require('greeter').greet()");
        let fix = |words: &str| {
            app.report(
                &mut app.engine_command("audit", &format!("--db {} --entry main.js {words}", db.path().display())),
            )
        };
        assert_eq!(row(&fix("--only called"), "notes"), r#"["greeter 1.0.0 → 1.1.0"]"#);
        let report = fix("--verify --write");
        assert!(faults(&report).iter().all(|fault| fault.starts_with("not-applicable")), "{report}");
        let mut findings = rows(&report["findings"], "id left");
        findings.sort();
        let refusal = "MAJOR major-bump: greeter 1.0.0 to 2.0.0 is another major release; add --allow-major to take it";
        assert_eq!(findings, ["BOUGH", "LEAF", refusal, "MINOR"]);
        let (status, _, stderr) =
            crate::kit::finish(&mut app.engine_command("audit", &format!("--db {}", db.path().display())));
        assert!(status == 2 && stderr.contains("the installed packages differ from"), "{manager:?}: {stderr}");
        manager.accepts(&app);
        assert_eq!(row(&fix("--allow-major"), "notes/0"), "greeter 1.1.0 → 2.0.0");
    }
}

#[test]
#[ignore = "tests/run"]
fn with_unshare_verify_fails_on_a_new_advisory_and_prints_each_step() {
    let db = database(&[("OLD", "leaf", "0", None), ("NEW", "greeter", "1.0.1", Some("1.1.0"))]);
    let app = Npm.app(&[("package.json", &manifest(json!({"greeter": "1.0.0", "leaf": "1.0.0"})))]);
    let words = |to: &str| format!("greeter --to {to} --verify --db {}", db.path().display());
    assert!(faults(&app.fix(&words("1.0.1"))).contains(&"failed advisories 1 new finding: NEW in greeter".to_owned()));
    let (status, _, stderr) = crate::kit::finish(&mut app.command(&words("1.1.0")));
    assert!(status == 0 && stderr.contains("installing with the change …\nnode-scan: installing without"), "{stderr}");
}

/// This one uses the user's own registry. No manager but npm is on `PATH`, so the others are fetched.
#[test]
#[ignore = "tests/run"]
fn with_unshare_the_upgrade_of_the_real_express_is_verified_under_each_manager() {
    let test = "const app = require('express')().get('/', (q, r) => r.send('hi'));
        const server = app.listen(0, '127.0.0.1', async () => {
          require('assert').equal(await (await fetch(`http://127.0.0.1:${server.address().port}`)).text(), 'hi'); process.exit() })";
    let manifest =
        json!({"name": "app", "scripts": {"test": "node test.js"}, "dependencies": {"express": "4.18.2"}}).to_string();
    for manager in [Npm, Pnpm, Classic, Berry] {
        let folder = on_disk(&[("package.json", &manifest), ("test.js", test)]);
        let install = manager.install("\"$(npm config get registry | sed 's,/$,,')\"");
        super::shell(folder.path(), &install);
        let (status, _, stderr) =
            crate::kit::run(folder.path(), &["fix", "npm", "express", "--to", "4.21.2", "--verify"]);
        assert!(
            status == 0 && stderr.contains("tests: passed") && stderr.contains("npm.direct, verified"),
            "{manager:?}: {stderr}"
        );
    }
}
