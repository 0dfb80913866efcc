//! Tests the cache, the audit record and the output folder.

use sha2::{Digest, Sha256};

use super::{Place, program, read_json};
use crate::kit::{command, run, write};

/// Runs `context`, and returns the probes that did not come from the cache.
fn ran(place: &Place, flags: &[&str]) -> Vec<String> {
    let audit = place.run_on(&place.at("repo"), flags);
    let probes = audit["probes"].as_array().unwrap().iter().filter(|probe| probe["outcome"] != "cache_hit");
    probes.map(|probe| probe["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_probe_runs_again_exactly_when_one_of_its_inputs_changes() {
    let place = Place::new(&[
        ("package.json", r#"{"name":"a"}"#),
        ("package-lock.json", r#"{"lockfileVersion":3}"#),
        ("tsconfig.json", r#"{"extends":"./base.json"}"#),
        ("base.json", "{}"),
        ("a.js", ""),
        ("Dockerfile", "FROM a"),
        ("Jenkinsfile", ""),
        ("kustomization.yaml", "resources: [pod.json]"),
        ("pod.json", "{}"),
        ("lcov.info", ""),
    ]);
    let context = || std::fs::read_to_string(place.at("out/repo-context.yaml")).unwrap();
    assert_eq!(ran(&place, &[]).len(), 6);
    let first = context();
    assert_eq!((ran(&place, &[]).len(), context()), (0, first));

    for (file, text, expected) in [
        ("a.js", "x", &[][..]),
        ("Dockerfile", "FROM b", &["deployment"]),
        ("pod.json", "{ }", &["deployment"]),
        ("Jenkinsfile", "sh 'npm test'", &["ci"]),
        ("base.json", r#"{"compilerOptions":{"strict":true}}"#, &["node_build_system"]),
        ("package-lock.json", r#"{"lockfileVersion":2}"#, &["node_build_system", "node_manifest"]),
        ("lcov.info", "SF:a\nend_of_record", &["test_inventory"]),
        ("b.test.js", "", &["language_detection", "test_inventory"]),
        ("node_modules/a/package.json", r#"{"name":"bcrypt"}"#, &["node_manifest"]),
    ] {
        write(&place.at("repo").join(file), text);
        assert_eq!(ran(&place, &[]), expected, "{file}");
    }
    program(&place.at("bin/node"), "echo v22.0.0");
    assert_eq!(ran(&place, &[]), ["node_build_system"]);
    write(&place.at("out/raw/ci.json"), "{}");
    write(&place.at("out/cache/deployment.json"), "{");
    assert_eq!(ran(&place, &[]), ["ci", "deployment"]);

    let cached = context();
    assert_eq!((ran(&place, &["--no-cache"]).len(), context()), (6, cached));
    assert_eq!(place.at("out/runs").read_dir().unwrap().count(), 14);

    std::fs::remove_file(place.at("repo/package.json")).unwrap();
    place.run();
    assert!(!place.at("out/raw/node_manifest.json").exists() && !context().contains("node_manifest"));
}

#[test]
fn an_edited_slice_is_not_believed_even_with_a_matching_digest() {
    let place = Place::new(&[("package.json", "{}")]);
    let genuine = place.slice("ci");
    let mut plausible = genuine.clone();
    plausible["builds_image"] = true.into();
    for edited in ["{}".to_owned(), plausible.to_string()] {
        let mut entry = read_json(&place.at("out/cache/ci.json"));
        entry["output_digest"] = format!("sha256:{}", hex::encode(Sha256::digest(&edited))).into();
        write(&place.at("out/cache/ci.json"), entry.to_string());
        write(&place.at("out/raw/ci.json"), edited);
        assert_eq!(ran(&place, &[]), ["ci"]);
        assert_eq!(place.stored("ci"), genuine);
    }
}

#[test]
fn an_output_inside_the_repository_is_no_part_of_it_and_follows_no_link() {
    let place = Place::new(&[("a.js", "")]);
    write(&place.at("victim"), "kept");
    std::os::unix::fs::symlink(place.at("victim"), place.at("repo/repo-context.yaml")).unwrap();
    let context = || {
        assert_eq!(run(&place.at("repo"), &["context", "-o", "."]).0, 0);
        std::fs::read_to_string(place.at("repo/repo-context.yaml")).unwrap()
    };
    context();
    assert_eq!(context(), context());
    assert!(context().contains("files: 1\n") && std::fs::read(place.at("victim")).unwrap() == b"kept");

    std::fs::create_dir(place.at("repo/out")).unwrap();
    std::os::unix::fs::symlink(place.at("bin"), place.at("repo/out/raw")).unwrap();
    let (status, _, stderr) = run(&place.at("repo"), &["context", "-o", "out"]);
    assert!(status == 2 && stderr.contains("raw in it is a link"), "{stderr}");
}

#[test]
fn a_node_inside_the_repository_is_never_run() {
    let place = Place::new(&[("package.json", "{}")]);
    program(&place.at("repo/node_modules/.bin/node"), "echo v6.6.6");
    let path = std::env::join_paths([place.at("repo/node_modules/.bin"), "node_modules/.bin".into(), place.at("bin")])
        .unwrap();
    assert!(command(&place.at("repo"), &["context", "-qo", "../out"]).env("PATH", path).status().unwrap().success());
    assert_eq!(place.stored("node_build_system")["node_version"]["local"], "20.19.0");
}

#[test]
fn a_probe_past_its_limit_costs_its_own_slice() {
    let place = Place::new(&[("package.json", "{}")]);
    program(&place.at("bin/node"), "/bin/sleep 4");
    let output = command(&place.at("repo"), &["context", "-qo", "../out", "--probe-seconds", "2"])
        .env("PATH", place.at("bin"))
        .output()
        .unwrap();
    assert!(
        output.status.success() && String::from_utf8_lossy(&output.stderr).contains("node_build_system: took over 2 s")
    );
    crate::kit::fits_schema("context", &place.context());
    assert!(!place.at("out/raw/node_build_system.json").exists() && place.at("out/raw/ci.json").exists());
}
