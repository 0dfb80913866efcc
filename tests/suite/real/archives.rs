//! Archives that the real tools wrote give the records of their folders.

use std::path::Path;

use super::shell;
use crate::kit::{on_disk, run, write};
use crate::properties::every_kind;

/// A scratch folder whose `app` holds every kind of file, and a link.
fn packed(script: &str) -> tempfile::TempDir {
    let folder = on_disk(&[]);
    every_kind().iter().for_each(|(path, bytes)| write(&folder.path().join(format!("app{path}")), bytes));
    write(&folder.path().join("app/by-link.js"), "require('./linked/page.ts')");
    std::os::unix::fs::symlink("src", folder.path().join("app/linked")).unwrap();
    shell(folder.path(), script);
    folder
}

fn records(folder: &Path, input: &str) -> String {
    let (status, stdout, stderr) = run(folder, &[input]);
    assert!(status == 0 && stdout.contains("capability-child-process"), "{stderr}");
    stdout
}

fn gives_the_folder(script: &str, archives: &[&str]) {
    let folder = packed(script);
    for archive in archives {
        assert_eq!(records(folder.path(), archive), records(folder.path(), "app"), "{archive}");
    }
}

#[test]
#[ignore = "tests/run"]
fn tar_in_each_format() {
    gives_the_folder("tar -C app -czf a.tgz . && tar -C app --format=pax -cf a.tar .", &["a.tgz", "a.tar"]);
}

#[test]
#[ignore = "tests/run"]
fn a_lambda_package_with_zip() {
    gives_the_folder("cd app && zip -qry ../a.zip .", &["a.zip"]);
}

#[test]
#[ignore = "tests/run"]
fn an_electron_archive_and_its_unpacked_folder() {
    gives_the_folder("asar pack app a.asar --unpack '*.node' && test -d a.asar.unpacked", &["a.asar"]);
}

#[test]
#[ignore = "tests/run"]
fn an_npm_tarball() {
    let folder = packed("mv \"$(npm pack --silent --ignore-scripts ./app/sample)\" a.tgz && tar -xf a.tgz");
    assert_eq!(records(folder.path(), "a.tgz"), records(folder.path(), "package"));
}

#[test]
#[ignore = "tests/run"]
fn images_with_umoci_and_with_skopeo() {
    let folder = packed(
        "umoci init --layout oci && umoci new --image oci:a
        umoci unpack --rootless --image oci:a bundle && cp -a app/. bundle/rootfs
        echo 'require(\"vm\")' > bundle/rootfs/gone.js && umoci repack --refresh-bundle --image oci:a bundle
        rm bundle/rootfs/gone.js && umoci repack --image oci:a bundle
        umoci config --image oci:a --config.cmd node --config.cmd by-link.js
        copy() { skopeo --insecure-policy copy -q oci:oci:a \"$@\"; }
        copy docker-archive:docker.tar && copy oci-archive:zstd.tar --dest-compress-format zstd",
    );
    let lines = |input| records(folder.path(), input).lines().map(str::to_owned).collect::<Vec<_>>();
    let mut expected = lines("app");
    expected.pop();
    for image in ["oci", "docker.tar", "zstd.tar"] {
        let mut found = lines(image);
        found.pop();
        let command = found.remove(found.iter().position(|line| line.contains("container-command")).unwrap());
        assert!(command.contains(r#""path":"/by-link.js""#), "{command}");
        assert_eq!(found, expected, "{image}");
    }
}

#[test]
#[ignore = "tests/run"]
fn a_yarn_install_in_zips() {
    let folder = on_disk(&[
        ("dep/package.json", r#"{"name":"dep","version":"1.0.0"}"#),
        ("dep/index.js", "require('child_process').exec('ls')"),
        ("app/package.json", r#"{"name":"app","dependencies":{"dep":"file:./dep-1.0.0.tgz"}}"#),
        ("app/index.js", "require('dep')"),
        ("app/yarn.lock", ""),
        (
            "app/.yarnrc.yml",
            "enableGlobalCache: false\nenableScripts: false\nenableNetwork: false\nenableTelemetry: false\nenableImmutableInstalls: false\nglobalFolder: ../yarn\n",
        ),
    ]);
    let script = "cd app && npm pack --silent --ignore-scripts ../dep >&2 && yarn install >&2
        yarn node -p 'path.relative(\".\", require.resolve(\"dep\"))'";
    let by_yarn = shell(folder.path(), script).trim().replace(".zip/", ".zip!/");
    let scan = records(folder.path(), "app");
    assert!(scan.contains(&format!(r#""from":"/index.js","to":"/{by_yarn}""#)), "{by_yarn}\n{scan}");
    assert!(scan.contains(&format!(r#""from":"/{by_yarn}","to":"child_process.exec""#)), "{scan}");
}

#[test]
#[ignore = "tests/run"]
fn npm_installs_from_a_disguised_tarball_what_the_scan_reads() {
    for (about, tarball) in crate::tarballs::disguised() {
        let folder = on_disk(&[("package.json", "{}")]);
        write(&folder.path().join("p.tgz"), crate::inputs::gzip(&tarball));
        shell(folder.path(), "npm install --silent --offline --ignore-scripts --no-audit --cache cache ./p.tgz");
        let findings = |input| {
            let records = run(folder.path(), &[input, "--emit", "component,edge,entrypoint"]).1;
            records.lines().filter(|line| !line.contains("scan-complete")).map(str::to_owned).collect::<Vec<_>>()
        };
        // The releases of npm differ on what follows the end of an archive.
        assert!(about == "two empty blocks" || findings("p.tgz") == findings("node_modules/p"), "{about}");
    }
}
