//! One workspace in every lockfile format, and how a lockfile meets what is installed.

use node_scan::MemoryTree;
use node_scan::record::EdgeType;

use crate::kit::{Scan, project, scan, scan_tree, snapshot, tree};

pub const FORMATS: [(&str, &str); 8] = [
    ("npm3", "package-lock.json"),
    ("npm1", "npm-shrinkwrap.json"),
    ("pnpm5", "pnpm-lock.yaml"),
    ("pnpm6", "pnpm-lock.yaml"),
    ("pnpm9", "pnpm-lock.yaml"),
    ("classic", "yarn.lock"),
    ("berry", "yarn.lock"),
    ("bun", "bun.lock"),
];

pub fn fixture(folder: &str, name: &str) -> String {
    std::fs::read_to_string(project(&format!("fixtures/lockfiles/{folder}/{name}"))).unwrap()
}

fn workspace() -> MemoryTree {
    ["package.json", "packages/api/package.json"]
        .iter()
        .fold(tree(&[]), |files, name| files.file(name, fixture("project", name)))
}

#[test]
fn every_format_gives_the_same_graph() {
    for (format, name) in FORMATS {
        let scan = scan_tree(workspace().file(name, fixture(format, name)));
        // Two formats do not state a git dependency's version, and two do not list peers.
        let git = if matches!(format, "npm1" | "bun") { "g runtime" } else { "g@6.0.0 runtime" };
        let peer = if matches!(format, "npm1" | "classic") { "p@4.0.0 dev" } else { "p@4.0.0 runtime" };
        let expected = [
            "@s/b@2.0.0 runtime",
            "a@1.0.0 runtime",
            "api@1.0.0 runtime",
            "app@1.0.0 runtime",
            "d@3.0.0 dev",
            git,
            "o@5.0.0 dev optional",
            peer,
        ];
        assert_eq!(scan.scopes(), expected, "{format}");
        assert_eq!(
            scan.targets(&format!("/{name}!/d@3.0.0"), EdgeType::Dependency),
            [format!("/{name}!/o@5.0.0")],
            "{format}"
        );
        assert_eq!(scan.text.matches("?vcs_url=").count(), 1, "{format}");
        assert!(
            !scan.text.contains("hunter2") && !scan.text.contains("download_url") && scan.diagnostics().is_empty(),
            "{format}"
        );

        let saved: Vec<u8> = format!("\u{feff}{}", fixture(format, name).replace('\n', "\r\n"))
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        assert_eq!(scan_tree(workspace().file(name, saved)).text, scan.text, "{format} in UTF-16 with CRLF");
    }
}

#[test]
fn a_lockfile_alone_gives_its_graph_and_the_scopes_that_it_can_tell() {
    for (format, name) in FORMATS {
        let scan = scan(&[(name, &fixture(format, name))]);
        let expected = if matches!(format, "npm1" | "classic" | "berry") { "d@3.0.0" } else { "d@3.0.0 dev" };
        assert!(scan.scopes().contains(&expected.to_owned()), "{format}: {:?}", scan.scopes());
        scan.edge(&format!("/{name}!/a@1.0.0"), &format!("/{name}!/@s/b@2.0.0"));
    }
}

#[test]
fn what_is_installed_wins_and_a_difference_is_said() {
    for (format, name) in FORMATS {
        let installed = workspace()
            .file(
                "node_modules/a/package.json",
                r#"{"name":"a","version":"1.0.0","dependencies":{"nick":"npm:@s/b@^2.0.0"}}"#,
            )
            .file("node_modules/d/package.json", r#"{"name":"d","version":"3.1.0"}"#);
        let scan = scan_tree(installed.file(name, fixture(format, name)));
        assert_eq!(scan.diagnostics(), ["/node_modules/d/package.json LOCKFILE_MISMATCH"], "{format}");
        assert!(!scan.text.contains("!/a@") && !scan.text.contains("!/d@"), "{format}");
        scan.edge("/node_modules/a", &format!("/{name}!/@s/b@2.0.0"));
        // The manifest lacks it, as Yarn's node-gyp is lacking in an addon's.
        scan.edge("/node_modules/d", &format!("/{name}!/o@5.0.0"));
    }
}

#[test]
fn a_production_install_does_not_lend_its_packages_to_development() {
    let scan = scan(&[
        (
            "package.json",
            r#"{"dependencies":{"a":"1"},"devDependencies":{"b":"2"},"optionalDependencies":{"mac":"1"}}"#,
        ),
        (
            "yarn.lock",
            "a@1:\n  version \"1.0.0\"\n  dependencies:\n    b \"1\"\nb@1:\n  version \"1.0.0\"\nb@2:\n  version \"2.0.0\"\nmac@1:\n  version \"1.0.0\"\n",
        ),
        ("node_modules/a/package.json", r#"{"name":"a","version":"1.0.0","dependencies":{"b":"1"}}"#),
        ("node_modules/b/package.json", r#"{"name":"b","version":"1.0.0"}"#),
        ("node_modules/mac/package.json", r#"{"name":"mac","mocked":true}"#),
    ]);
    assert_eq!(scan.scopes(), ["? runtime", "a@1.0.0 runtime", "b@1.0.0 runtime", "b@2.0.0 dev", "mac@1.0.0 optional"]);
    assert_eq!(scan.diagnostics(), [""; 0]);
}

#[test]
fn what_cannot_be_read_names_its_cure() {
    for (name, text, code, cure) in [
        ("bun.lockb", "binary", "LOCKFILE_UNSUPPORTED", "--save-text-lockfile"),
        ("yarn.lock", "<<<<<<< HEAD\n", "LOCKFILE_CONFLICT", "yarn install"),
        ("pnpm-lock.yaml", "lockfileVersion: 3\n", "LOCKFILE_UNSUPPORTED", "version 3"),
        ("pnpm-lock.yaml", "lockfileVersion: '9.0'\npackages: [a]\n", "LOCKFILE_INVALID", "expected a map"),
        ("package-lock.json", "{\n", "LOCKFILE_INVALID", "line 2"),
        ("yarn.lock", "", "LOCKFILE_INVALID", "yarn install"),
        ("yarn.lock", "# a comment\n", "LOCKFILE_INVALID", "no entries"),
        ("yarn.lock", "__metadata:\n  version: 8\n", "LOCKFILE_INVALID", "no entries"),
        ("pnpm-lock.yaml", " \n", "LOCKFILE_INVALID", "pnpm install"),
        ("package-lock.json", "", "LOCKFILE_INVALID", "npm install"),
        ("bun.lock", "\n", "LOCKFILE_INVALID", "bun install"),
        ("yarn.lock", "some text\n", "LOCKFILE_INVALID", "line 1"),
    ] {
        let scan = scan(&[(name, text)]);
        assert!(scan.diagnostics() == [format!("/{name} {code}")] && scan.text.contains(cure), "{}", scan.text);
    }
}

/// The projects whose lockfiles the real package managers wrote, each with overrides, a patch or an alias.
const OVERRIDDEN: [(&str, &str); 4] =
    [("berry", "yarn.lock"), ("classic", "yarn.lock"), ("pnpm5", "pnpm-lock.yaml"), ("pnpm9", "pnpm-lock.yaml")];

/// Returns one of those projects without some of its files.
fn overridden(format: &str, without: &[&str]) -> MemoryTree {
    let mut files = snapshot(&project(&format!("fixtures/lockfiles/overridden/{format}")));
    files.retain(|path, _| !without.contains(&path.to_str().unwrap()));
    files.iter().fold(tree(&[]), |tree, (path, bytes)| tree.file(path.to_str().unwrap(), bytes))
}

/// Returns the packages that are not `runtime`.
fn not_runtime(scan: &Scan) -> Vec<String> {
    scan.scopes().into_iter().filter(|package| !package.ends_with(" runtime")).collect()
}

#[test]
fn overrides_lead_to_the_forced_version() {
    for (format, name) in OVERRIDDEN {
        let scan = scan_tree(overridden(format, &[]));
        let mut expected = vec!["is-number@4.0.0 dev", "ms@2.0.0 dev"];
        if format == "berry" {
            expected.extend(["inherits@2.0.1 dev", "safe-buffer@5.2.1 dev"]);
            expected.sort();
        }
        assert_eq!(not_runtime(&scan), expected, "{format}");
        scan.edge(&format!("/{name}!/debug@4.3.4"), &format!("/{name}!/ms@2.1.3"));
        scan.edge(&format!("/{name}!/is-odd@3.0.1"), &format!("/{name}!/is-number@7.0.0"));
        assert!(scan.diagnostics().is_empty() && !scan.text.contains("unresolved"), "{format}");
    }
}

#[test]
fn yarn_s_catalogs_and_extensions_are_applied() {
    let whole = scan_tree(overridden("berry", &[]));
    let bare = scan_tree(overridden("berry", &[".yarnrc.yml"]));
    for scan in [&whole, &bare] {
        scan.edge("/", "/yarn.lock!/inherits@2.0.4");
        scan.edge("/", "/yarn.lock!/is-obj@2.0.0");
        scan.edge("/packages/w", "/yarn.lock!/isarray@0.0.1");
    }
    whole.edge("/yarn.lock!/wrappy@1.0.2", "/yarn.lock!/safe-buffer@5.1.2");
    assert!(not_runtime(&bare).contains(&"safe-buffer@5.1.2".to_owned()));
    let broken = scan_tree(overridden("berry", &[".yarnrc.yml"]).file(".yarnrc.yml", "catalog: ["));
    assert_eq!(broken.diagnostics(), ["/.yarnrc.yml MANIFEST_INVALID"]);
}

/// Returns a lockfile of Yarn 4. Each entry is its descriptors, its resolution and its dependencies.
fn berry(entries: &[(&str, &str, &str)]) -> String {
    let mut text = "__metadata:\n  version: 8\n".to_owned();
    for (descriptors, resolution, dependencies) in entries {
        let version = resolution.rsplit(':').next().unwrap();
        text += &format!(
            "'{descriptors}': {{version: '{version}', resolution: '{resolution}', dependencies: {{{dependencies}}}}}\n"
        );
    }
    text
}

#[test]
fn a_resolution_applies_where_its_selector_matches() {
    let lockfile = berry(&[
        ("app@workspace:.", "app@workspace:.", "'@s/a': 'npm:^1', old: 'npm:b@1', new: 'npm:b@2'"),
        ("@s/a@npm:^1", "@s/a@npm:1.2.0", "'@s/b': 'npm:^1'"),
        ("@s/b@npm:^1", "@s/b@npm:1.0.0", ""),
        ("@s/b@npm:2.0.0", "@s/b@npm:2.0.0", ""),
        ("old@npm:b@1", "b@npm:1.0.0", ""),
        ("new@npm:b@2", "b@npm:2.0.0", ""),
    ]);
    for (selector, version) in [
        ("@s/b", "2.0.0"),
        ("@s/b@^1", "2.0.0"),
        ("@s/b@npm:^1", "2.0.0"),
        ("@s/a/@s/b", "2.0.0"),
        ("@s/a@1.2.0/@s/b@^1", "2.0.0"),
        ("@s/b@^1.0.0", "1.0.0"),
        ("app/@s/b", "1.0.0"),
        ("@s/a@^1/@s/b", "1.0.0"),
    ] {
        let manifest = format!(r#"{{"name":"app","resolutions":{{"{selector}":"2.0.0"}}}}"#);
        let scan = scan(&[("package.json", &manifest), ("yarn.lock", &lockfile)]);
        let targets = scan.targets("/yarn.lock!/@s/a@1.2.0", EdgeType::Dependency);
        assert_eq!(targets, [format!("/yarn.lock!/@s/b@{version}")], "{selector}");
    }
}

#[test]
fn a_package_that_production_may_hold_is_not_called_dev() {
    let manifest = r#"{"name":"app","dependencies":{"a":"1"},"devDependencies":{"b":"1","d":"1"}}"#;
    let with = |needs_of_a, descriptors_of_b| {
        let lockfile = berry(&[
            ("app@workspace:.", "app@workspace:.", "a: 'npm:1', b: 'npm:1', d: 'npm:1'"),
            ("a@npm:1", "a@npm:1.0.0", needs_of_a),
            (descriptors_of_b, "b@npm:1.0.0", "c: 'npm:1'"),
            ("c@npm:1", "c@npm:1.0.0", ""),
            ("d@npm:1", "d@npm:1.0.0", ""),
        ]);
        let scan = scan(&[("package.json", manifest), ("yarn.lock", &lockfile)]);
        [not_runtime(&scan), scan.diagnostics()].concat()
    };
    assert_eq!(with("", "b@npm:1"), ["b@1.0.0 dev", "c@1.0.0 dev", "d@1.0.0 dev"]);
    assert_eq!(with("b: 'npm:^1'", "b@npm:1"), ["b@1.0.0", "c@1.0.0", "d@1.0.0 dev", "/yarn.lock LOCKFILE_INCOMPLETE"]);
    // One of Yarn's built-in extensions leaves only its descriptor behind.
    assert_eq!(with("", "b@npm:*, b@npm:1"), ["b@1.0.0", "c@1.0.0", "d@1.0.0 dev"]);

    // pnpm marks what only development needs, and `b` has no such mark.
    let lockfile = "lockfileVersion: 5.4\ndevDependencies: {b: 1.0.0, d: 1.0.0}\npackages: {/b/1.0.0: {}, /d/1.0.0: {dev: true}}\n";
    assert_eq!(not_runtime(&scan(&[("pnpm-lock.yaml", lockfile)])), ["b@1.0.0", "d@1.0.0 dev"]);

    // The workspace that asks for `b@^1` is not in the input.
    let manifest = r#"{"workspaces":["w/*"],"devDependencies":{"b":"1","d":"1"},"resolutions":{"**/d":"1.0.0"}}"#;
    let lockfile = "b@1, b@^1:\n  version \"1.0.0\"\nd@1, d@1.0.0:\n  version \"1.0.0\"\n";
    assert_eq!(not_runtime(&scan(&[("package.json", manifest), ("yarn.lock", lockfile)])), ["b@1.0.0", "d@1.0.0 dev"]);
}

#[test]
fn a_bundled_dependency_needs_no_entry() {
    let lockfile = "lockfileVersion: '6.0'\ndependencies: {a: 1.0.0}\ndevDependencies: {b: 1.0.0}\n\
        packages: {/a@1.0.0: {bundledDependencies: [b]}, /b@1.0.0: {}}\n";
    let scan = scan(&[("pnpm-lock.yaml", lockfile)]);
    assert_eq!([not_runtime(&scan), scan.diagnostics()].concat(), ["b@1.0.0 dev"]);
    assert_eq!(scan.targets("/pnpm-lock.yaml!/a@1.0.0", EdgeType::Dependency), ["b unresolved"]);
}

#[test]
fn a_cut_lockfile_is_reported_if_it_loses_a_package_or_turns_one_into_dev() {
    for (format, name) in OVERRIDDEN {
        let text = fixture(&format!("overridden/{format}"), name);
        let whole = scan_tree(overridden(format, &[])).scopes();
        let line_ends = text.match_indices('\n').map(|(end, _)| end);
        for length in line_ends.flat_map(|end| [end.saturating_sub(3), end + 1]) {
            // An entry of Yarn 1 may well end after its hash.
            if format == "classic" && text[..length].ends_with("=\n") {
                continue;
            }
            let scan = scan_tree(overridden(format, &[name]).file(name, &text[..length]));
            let scopes = scan.scopes();
            let is_true = |package: &String| !package.ends_with(" dev") || whole.contains(package);
            let is_harmless = scopes.len() == whole.len() && scopes.iter().all(is_true);
            assert!(is_harmless || !scan.diagnostics().is_empty(), "{format}:\n{}", &text[..length]);
        }
    }
}

#[test]
fn a_lockfile_without_entries_is_whole_only_for_a_project_without_dependencies() {
    for (name, text) in [
        ("yarn.lock", "# yarn lockfile v1\n"),
        ("pnpm-lock.yaml", "lockfileVersion: '9.0'\n"),
        ("package-lock.json", r#"{"lockfileVersion":3,"packages":{}}"#),
        ("bun.lock", r#"{"workspaces":{"":{}}}"#),
    ] {
        let diagnostics = |manifest| {
            let nested = ("docs/package.json", r#"{"name":"docs","dependencies":{"b":"1"}}"#);
            scan(&[("package.json", manifest), nested, (name, text)]).diagnostics()
        };
        assert_eq!(diagnostics(r#"{"dependencies":{"a":"1"}}"#), [format!("/{name} LOCKFILE_INCOMPLETE")]);
        assert_eq!(diagnostics(r#"{"name":"app","dependencies":{"a":"link:../a"}}"#), [""; 0], "{name}");
    }
}

#[test]
fn the_host_in_a_key_of_pnpm_is_no_name() {
    for (version, key, expected) in [
        ("5.4", "example.com/a/1.0.0", "a@1.0.0"),
        ("5.4", "example.com/@s/a/1.0.0-rc.1_p@2.0.0", "@s/a@1.0.0-rc.1"),
        ("5.4", "localhost+4873/a/1.0.0", "a@1.0.0"),
        ("6.0", "example.com/@s/a@1.0.0(p@2.0.0)", "@s/a@1.0.0"),
        ("5.4", "example.com/user/repository/0123abc", "nick"),
        ("5.4", "@example.com/a/-/a-1.0.0.tgz", "nick"),
    ] {
        let lockfile =
            format!("lockfileVersion: {version}\ndependencies: {{nick: '{key}'}}\npackages: {{'{key}': {{}}}}\n");
        assert_eq!(scan(&[("pnpm-lock.yaml", &lockfile)]).scopes(), [format!("{expected} runtime")], "{key}");
    }
}

#[test]
fn a_linked_folder_that_is_not_in_the_input_is_a_locked_package() {
    for (folder, field, scope) in [("libs/@s/a", "dependencies", "runtime"), ("../@s/a", "devDependencies", "dev")] {
        let manifest = serde_json::json!({"name": "app", field: {"nick": format!("file:{folder}")}});
        let lockfile = serde_json::json!({"lockfileVersion": 3, "packages": {
            "": manifest,
            "node_modules/nick": {"link": true, "resolved": folder},
            folder: {"version": "1.0.0", "dependencies": {"b": "2"}},
            format!("{folder}/node_modules/b"): {"version": "2.0.0"},
        }});
        let scan = scan(&[("package.json", &manifest.to_string()), ("package-lock.json", &lockfile.to_string())]);
        assert_eq!(
            scan.scopes(),
            [format!("@s/a@1.0.0 {scope}"), "app runtime".to_owned(), format!("b@2.0.0 {scope}")]
        );
        assert_eq!(scan.targets("/", EdgeType::Dependency), ["/package-lock.json!/@s/a@1.0.0"]);
    }
    let lockfile = "lockfileVersion: 5.4\nimporters: {.: {dependencies: {w: 'link:libs/w'}}, libs/w: {}}\n";
    assert_eq!(scan(&[("pnpm-lock.yaml", lockfile)]).targets("/", EdgeType::Dependency), ["/pnpm-lock.yaml!/w"]);
}
