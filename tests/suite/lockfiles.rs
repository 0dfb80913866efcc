//! One workspace in every lockfile format, and how a lockfile meets what is installed.

use node_scan::MemoryTree;
use node_scan::record::EdgeType;

use crate::kit::{project, scan, scan_tree, tree};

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
        ("yarn.lock", "some text\n", "LOCKFILE_INVALID", "line 1"),
    ] {
        let scan = scan(&[(name, text)]);
        assert!(scan.diagnostics() == [format!("/{name} {code}")] && scan.text.contains(cure), "{}", scan.text);
    }
}
