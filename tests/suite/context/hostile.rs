//! Tests `context` on hostile input. Each input must give its warning, fail no probe, and leak no secret.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use super::{Place, warnings};
use crate::kit::write;

const WORKFLOW: &str = ".github/workflows/a.yml";
const POD: &str = "apiVersion: v1\nkind: Pod\n";

/// Returns a Node repository with these files. A file with a secret lies outside it.
fn place(files: &[(String, String)]) -> Place {
    let files: Vec<_> = files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
    let place = Place::new(
        &[&[("package.json", r#"{"name":"a"}"#), ("package-lock.json", r#"{"lockfileVersion":3}"#)], &files[..]]
            .concat(),
    );
    write(&place.at("secret.json"), r#"{"name":"hunter2","compilerOptions":{"target":"hunter2"},"image":"hunter2"}"#);
    place
}

fn one(path: &str, text: impl Into<String>) -> Vec<(String, String)> {
    vec![(path.to_owned(), text.into())]
}

/// Returns YAML whose aliases expand to billions of values.
fn bomb() -> String {
    (0..12).fold("k0: &k0 [a]\n".to_owned(), |text, level| {
        format!("{text}k{}: &k{0} [{}]\n", level + 1, format!("*k{level},").repeat(9))
    })
}

/// Returns a `tsconfig.json` that extends a chain of `length` others.
fn extends(length: usize) -> Vec<(String, String)> {
    let name = |number: usize| if number == 0 { "tsconfig.json".to_owned() } else { format!("{number}.json") };
    (0..=length)
        .map(|number| {
            (
                name(number),
                if number == length { "{}".to_owned() } else { format!(r#"{{"extends":"./{}"}}"#, name(number + 1)) },
            )
        })
        .collect()
}

/// Returns a kustomization with a chain of `length` bases.
fn bases(length: usize) -> Vec<(String, String)> {
    (0..=length)
        .map(|number| {
            (
                format!("{number}/kustomization.yaml"),
                if number == length { "{}".to_owned() } else { format!("resources: [../{}]", number + 1) },
            )
        })
        .collect()
}

/// Returns a kustomization with `count` resources.
fn resources(count: usize) -> Vec<(String, String)> {
    let names: Vec<_> = (0..count).map(|number| format!("{number}.yaml")).collect();
    [
        one("kustomization.yaml", format!("resources: [{}]", names.join(","))),
        names.into_iter().map(|name| (name, String::new())).collect(),
    ]
    .concat()
}

#[test]
fn hostile_files_end_in_their_warning() {
    let nested = |levels: usize| format!("{}{}", "[".repeat(levels), "]".repeat(levels));
    let growing = (0..60)
        .fold("ARG A0=aaaaaaaa\n".to_owned(), |text, level| format!("{text}ARG A{}=$A{level}$A{level}\n", level + 1));
    let rows = [
        ("ci", one(WORKFLOW, bomb()), "document.alias_bomb"),
        ("ci", one(WORKFLOW, nested(100_000)), "document.too_deep"),
        ("ci", one(WORKFLOW, "a: &a [*a]"), "document.invalid"),
        ("ci", one(WORKFLOW, "\0\u{1}\"hunter2"), "document.invalid"),
        ("ci", one(WORKFLOW, "#".repeat(10_000_001)), "file.too_large"),
        ("ci", one(WORKFLOW, "on: push\njobs: {}\njobs: {}"), "document.duplicate_key"),
        (
            "ci",
            one(".gitlab-ci.yml", "include: [../secret.json, 'https://me:hunter2@example.com/a.yml']"),
            "ci.include_unread",
        ),
        ("ci", [one(".gitlab-ci.yml", "include: a.yml"), one("a.yml", "include: .gitlab-ci.yml")].concat(), ""),
        ("deployment", [one("Chart.yaml", "name: a"), one("values.yaml", bomb())].concat(), "document.alias_bomb"),
        ("deployment", one("values.yaml", format!("a: {}", nested(63))), ""),
        ("deployment", one("values.yaml", format!("a: {}", nested(64))), "document.too_deep"),
        (
            "deployment",
            one(
                "values.yaml",
                "password: hunter2\nsecrets: {image: hunter2}\nenv: [TOKEN=hunter2]\nimage: 'https://me:hunter2@a/b'",
            ),
            "",
        ),
        ("deployment", one("a.yaml", format!("{POD}{}", bomb())), "document.alias_bomb"),
        ("deployment", one("a.yaml", format!("{POD}spec: {{{{ hunter2 }}}}")), "kubernetes.templated"),
        (
            "deployment",
            one("a.yaml", format!("{POD}spec: !!python/object/apply:os.system [hunter2]")),
            "document.unexpected_shape",
        ),
        ("deployment", one("kustomization.yaml", "resources: [.]"), "kustomize.cycle"),
        (
            "deployment",
            one("kustomization.yaml", "resources: [../secret.json, /etc/hunter2]"),
            "kustomize.outside_root",
        ),
        (
            "deployment",
            one("kustomization.yaml", "resources: ['https://me:hunter2@example.com/a']"),
            "kustomize.remote_resource",
        ),
        (
            "deployment",
            one("kustomization.yaml", "resources: [gone.yaml]\npatchesStrategicMerge: [\"a: b\\npassword: hunter2\"]"),
            "kustomize.resource_missing",
        ),
        ("deployment", bases(5), ""),
        ("deployment", bases(6), "kustomize.too_deep"),
        ("deployment", resources(50), ""),
        ("deployment", resources(51), "kustomize.too_many_files"),
        ("deployment", one("Dockerfile", "FROM a\nRUN <<E\nhunter2"), "dockerfile.invalid"),
        ("deployment", one("Dockerfile", format!("FROM a\n{}", "ONBUILD ".repeat(100_000))), "dockerfile.invalid"),
        ("deployment", one("Dockerfile", format!("{growing}FROM $A60")), "dockerfile.image_unresolved"),
        ("node_build_system", one("tsconfig.json", r#"{"extends":"./tsconfig.json"}"#), "tsconfig.extends_cycle"),
        (
            "node_build_system",
            one("tsconfig.json", r#"{"extends":["../secret.json","/etc/hunter2.json"]}"#),
            "tsconfig.extends_outside_root",
        ),
        ("node_build_system", one("tsconfig.json", r#"{"extends":"@tsconfig/node20"}"#), "tsconfig.extends_missing"),
        ("node_build_system", one("tsconfig.json", nested(100_000)), "document.too_deep"),
        ("node_build_system", one("tsconfig.json", "/* hunter2"), "document.invalid"),
        ("node_build_system", extends(4), ""),
        ("node_build_system", extends(5), "tsconfig.extends_too_deep"),
        ("node_build_system", one(".nvmrc", "hunter2"), "document.unexpected_shape"),
        ("node_build_system", one("package.json", nested(100_000)), "document.too_deep"),
        ("node_build_system", one("package.json", " ".repeat(6 << 20)), "file.too_large"),
        (
            "node_build_system",
            one("package.json", r#"{"scripts":{"\u001b[2J":"curl -u me:hunter2 x\u009b"},"engines":[1]}"#),
            "",
        ),
        ("node_manifest", one("package-lock.json", "<<<<<<< hunter2"), "lockfile.unread"),
        ("node_manifest", one("pnpm-lock.yaml", bomb()), "document.alias_bomb"),
        (
            "node_manifest",
            one("package.json", r#"{"dependencies":{"a":"git+https://me:hunter2@example.com/a"}}"#),
            "lockfile.dependency_not_locked",
        ),
        ("test_inventory", one("lcov.info", "SF:a\nLF:99999999999999999999\nend_of_record"), "coverage.invalid"),
        ("test_inventory", one("lcov.info", "SF:a\nLF:1\nend_of_record\nSF:b\nLF"), "coverage.invalid"),
        ("test_inventory", one("a.test.js", format!("import 'node:test'; {}", nested(100_000))), ""),
    ];
    for (probe, files, expected) in rows {
        let slice = place(&files).slice(probe);
        let mut found = warnings(&slice);
        found.dedup();
        assert_eq!(
            found.join(" "),
            expected,
            "{}: {}\n{:#}",
            files[0].0,
            &files[0].1[..files[0].1.len().min(80)],
            slice["warnings"]
        );
        assert_eq!(slice["confidence"] == "high", expected.is_empty());
    }
}

#[test]
fn no_link_leads_out_and_no_special_file_is_opened() {
    for (probe, link) in [
        ("ci", WORKFLOW),
        ("ci", ".github"),
        ("deployment", "values.yaml"),
        ("node_build_system", "tsconfig.json"),
        ("node_manifest", "package.json"),
        ("test_inventory", "lcov.info"),
    ] {
        for absolute in [true, false] {
            let place = place(&[]);
            let file = place.at("repo").join(link);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            let _ = std::fs::remove_file(&file);
            symlink(
                if absolute {
                    place.at("secret.json")
                } else {
                    format!("{}secret.json", "../".repeat(link.split('/').count())).into()
                },
                file,
            )
            .unwrap();
            assert_eq!(warnings(&place.slice(probe)), ["file.link_not_followed"], "{link}");
        }
    }
    let place = place(&[]);
    symlink("loop", place.at("repo/loop")).unwrap();
    symlink(".", place.at("repo/itself")).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(place.at("repo/Dockerfile")).status().unwrap().success());
    assert_eq!(warnings(&place.slice("language_detection")), ["file.unreadable", "file.link_not_followed"]);
    assert_eq!(warnings(&place.stored("deployment")), ["file.unreadable"]);
}

#[test]
fn odd_names_stay_text() {
    let place = place(&[]);
    let names: [&[u8]; 5] =
        [b"\xff.test.js", b"a\nb: c.test.js", b"\x1b[2J.test.js", b"- #*&!.test.js", "\u{202e}.test.js".as_bytes()];
    for name in names {
        write(&place.at("repo").join(std::ffi::OsStr::from_bytes(name)), "");
    }
    let files = ["\u{1b}[2J.test.js", "- #*&!.test.js", "\\xff.test.js", "a\nb: c.test.js", "\u{202e}.test.js"];
    assert_eq!(place.slice("test_inventory")["test_files"], serde_json::json!(files));
}
