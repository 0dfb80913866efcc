//! What `fix` does without npm: base images, refusals, and the trait.

use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use node_scan::fix::{Outcome, Recipe, WorkingCopy, apply_first};
use serde_json::Value;

use crate::describe::row;
use crate::kit::{fits_schema, on_disk, run, snapshot, table, write};
use crate::objects::{ADDON, Library};

fn fix(folder: &Path, words: &str) -> (i32, Value) {
    let (status, stdout, stderr) =
        run(folder, &["fix", "--format", "json"].into_iter().chain(words.split(' ')).collect::<Vec<_>>());
    let report = serde_json::from_str(&stdout).unwrap_or(Value::String(stderr));
    if status != 2 {
        fits_schema("fix", &report);
    }
    (status, report)
}

#[test]
fn from_is_rewritten_and_every_other_byte_stays() {
    let digest = format!("FROM docker.io/library/node:18@sha256:{} AS a\n", "ab".repeat(32));
    let rows: &[(&str, &[&str])] = &[
        (
            "# FROM node:18\r\nfrom  --platform=$P \\\r\n  node:18  as A\r\nFROM a",
            &["# FROM node:18\r\nfrom  --platform=$P \\\r\n  node:22  as A\r\nFROM a"],
        ),
        (
            "FROM node:18\nRUN <<E\nFROM node:18\nE\nFROM node:18-slim\nFROM node:18",
            &["FROM node:22\nRUN <<E\nFROM node:18\nE\nFROM node:18-slim\nFROM node:22"],
        ),
        (&digest, &["FROM node:22 AS a\n"]),
        ("ARG A=1 V=\"18\"\nFROM node:${V}\nFROM node:$V\n", &["ARG A=1 V=\"22\"\nFROM node:${V}\nFROM node:$V\n"]),
        ("ARG V=18\nARG BASE=node:$V\nFROM $BASE\n", &["ARG V=22\nARG BASE=node:$V\nFROM $BASE\n"]),
        ("ARG V=18\nFROM node:$V-slim\nFROM node:$V\n", &["ARG V=18\nFROM node:$V-slim\nFROM node:22\n"]),
        ("ARG V=18\nFROM node:$V\nARG V\nRUN get $V\n", &["ARG V=18\nFROM node:22\nARG V\nRUN get $V\n"]),
        ("# escape=`\nFROM `\n node:18\n", &["# escape=`\nFROM `\n node:22\n"]),
        (
            "ARG R=docker.io V=18\nFROM ${R}/library/node:${V}\n",
            &["ARG R=docker.io V=22\nFROM ${R}/library/node:${V}\n"],
        ),
        ("FROM node:${V:-18}\n", &["FROM node:${V:-22}\n"]),
        ("FROM other/node:18\n", &["FROM other/node:18\n"]),
    ];
    table(rows, |text| {
        let folder = on_disk(&[("api/Dockerfile.prod", text)]);
        fix(folder.path(), "base-image node:18 node:22 --write");
        vec![std::fs::read_to_string(folder.path().join("api/Dockerfile.prod")).unwrap()]
    });
    let encodings: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for encode in encodings {
        let (old, new) = (encode("# é 🦀\r\nFROM node:18\r\n"), encode("# é 🦀\r\nFROM node:22\r\n"));
        let (folder, mode) = (on_disk(&[]), std::fs::Permissions::from_mode(0o664));
        let file = folder.path().join("Dockerfile");
        write(&file, &old);
        std::fs::set_permissions(&file, mode).unwrap();
        assert!(fix(folder.path(), "base-image node:18 node:22").0 == 0 && std::fs::read(&file).unwrap() == old);
        assert!(
            fix(folder.path(), "base-image node:18 node:22 --write").0 == 0 && std::fs::read(&file).unwrap() == new
        );
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o664);
    }
}

#[test]
fn a_file_that_does_not_decode_cleanly_is_not_edited() {
    let wide = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let lone_surrogate = [wide("\u{feff}FROM node:18\n# "), vec![0, 0xd8]].concat();
    for bytes in [b"# \xe9\nFROM node:18".to_vec(), lone_surrogate] {
        let folder = on_disk(&[("a/Dockerfile", "FROM node:18\nFROM other:1\n")]);
        write(&folder.path().join("b/Dockerfile"), bytes);
        let before = snapshot(folder.path());
        let (status, message) = fix(folder.path(), "base-image node:18 node:22 --write");
        let message = message.to_string();
        assert!(status == 2 && message.contains("cannot change b/Dockerfile: it is not valid UTF-8"), "{message}");
        assert!(message.contains("save it as UTF-8") && snapshot(folder.path()) == before);
        // A file that needs no edit does not stand in the way.
        assert_eq!(fix(folder.path(), "base-image other:1 other:2 --write").0, 0);
    }

    // UTF-16 without its mark is not recognised, so it is no Dockerfile.
    let folder = on_disk(&[]);
    write(&folder.path().join("Dockerfile"), wide("FROM node:18\n"));
    let (status, report) = fix(folder.path(), "base-image node:18 node:22 --write");
    assert!(status == 1 && row(&report, "warnings/0").contains("does not parse"), "{report}");
}

#[test]
fn a_new_image_warns_of_addons_and_of_commands_that_need_a_shell() {
    let text = "FROM node:18 AS base\nENV DB_PASSWORD=sesame\nFROM base\nRUN [\"node\", \"a.js\"]\nCMD node a.js\nFROM other\nRUN true\n";
    let folder =
        on_disk(&[("Dockerfile", text), ("node_modules/fast/package.json", r#"{"name":"fast","version":"1.0.0"}"#)]);
    write(
        &folder.path().join("node_modules/fast/fast.node"),
        Library { needs: &["libc.so.6"], versions: &["GLIBC_2.28"], ..ADDON }.elf(),
    );
    let warnings = |new: &str| {
        serde_json::from_value::<Vec<String>>(
            fix(folder.path(), &format!("base-image node:18 {new}")).1["warnings"].take(),
        )
        .unwrap()
    };
    assert_eq!(warnings("node:22-trixie"), [""; 0]);
    for (new, start) in [
        ("node:22-alpine", "fast@1.0.0 would not load on node:22-alpine (linux-x64-musl)"),
        (
            "gcr.io/distroless/nodejs22-debian13",
            "Dockerfile:5: on gcr.io/distroless/nodejs22-debian13, this CMD needs a shell",
        ),
        ("own/base", "own/base does not tell its libc"),
    ] {
        assert!(matches!(&warnings(new)[..], [only] if only.starts_with(start)), "{:?}", warnings(new));
    }
    let debian = on_disk(&[("Dockerfile_test", "FROM node:18\nRUN true && apt-get install a")]);
    assert!(
        row(&fix(debian.path(), "base-image node:18 node:22-alpine").1, "warnings/0")
            .contains("Dockerfile_test:2: on node:22-alpine, this RUN uses")
    );
    let (before, (status, report)) =
        (snapshot(folder.path()), fix(folder.path(), "base-image node:18 node:22-alpine --verify --write"));
    assert!(
        status == 1
            && row(&report, "verification/passed written") == "false false"
            && snapshot(folder.path()) == before
    );
    assert!(
        row(&report, "diff").contains("-FROM node:18 AS base\n+FROM node:22-alpine AS base\n ENV DB_PASSWORD=***\n")
    );
}

#[test]
fn a_program_an_option_or_a_user_that_the_new_image_lacks_fails_the_check() {
    const DISTROLESS: &str = "gcr.io/distroless/nodejs22-debian12";
    for (new, lines, problem) in [
        ("node:22-slim", "RUN addgroup -S app && adduser -S -G app app\nUSER app", "gives addgroup the option -S"),
        ("node:22", "RUN adduser -DH app", "gives adduser the option -D"),
        ("node:22", "RUN addgroup --system app && adduser --system --ingroup app app\nUSER app", ""),
        ("node:22-slim", "HEALTHCHECK --interval=5s CMD wget -q localhost", "uses wget"),
        ("node:22-alpine", "RUN set -e; \\\n  useradd -m app", "uses useradd, which Alpine lacks"),
        ("node:22-alpine", "RUN <<EOF\ngroupadd app\nEOF", "uses groupadd"),
        ("node:22-alpine", "SHELL [\"/bin/bash\", \"-c\"]", "uses bash"),
        ("node:22-alpine", "ENTRYPOINT [\"./start.sh\"]", "uses bash"),
        ("node:22-alpine", "RUN apk add bash shadow\nFROM base\nRUN bash -c true && useradd app\nUSER app:app", ""),
        ("node:22-alpine", "RUN echo bash\nUSER node", ""),
        (DISTROLESS, "USER node", "names the user node"),
        (DISTROLESS, "COPY --chown=node:node . .", "names the user node"),
        (DISTROLESS, "USER nonroot\nUSER 1000", ""),
        (DISTROLESS, "COPY --from=a /etc/passwd /etc/passwd\nUSER node", ""),
        ("own/alpine-base", "USER app", ""),
    ] {
        let folder =
            on_disk(&[("Dockerfile", &format!("FROM old AS base\n{lines}\n")), ("start.sh", "#!/usr/bin/env bash\n")]);
        let (status, _, stderr) = crate::kit::run(folder.path(), &["fix", "base-image", "old", new, "--verify"]);
        assert!((status == 0) == problem.is_empty() && stderr.contains(problem), "{lines}: {stderr}");
        assert!(!stderr.contains("verified") && stderr.contains("no image was built"), "{stderr}");
    }
}

#[test]
fn what_npm_cannot_fix_is_refused_before_it_starts() {
    let deep = format!(r#"{{"lockfileVersion":3,"packages":{{}},"x":{}1{}}}"#, "[".repeat(24), "]".repeat(24));
    let (large, lock) = (
        format!("{{}}{}", " ".repeat(1 << 20)),
        r#"{"lockfileVersion":3,"packages":{"node_modules/a":{"version":"1.2.0"}}}"#,
    );
    for (file, text, status, answer) in [
        ("pnpm-lock.yaml", "", 2, "it is empty"),
        ("yarn.lock", "a@^1:\n  version \"1.2.0\"\n", 1, "not-affected"),
        ("bun.lockb", "", 1, "uses bun"),
        ("package.json", r#"{"packageManager":"bun@1.0.0"}"#, 1, "other-package-manager"),
        ("package-lock.json", lock, 1, "not-affected"),
        ("package-lock.json", &lock.replace("/a", "/b"), 1, "not-found"),
        ("package-lock.json", &lock.replace("\"1.2.0\"", r#""1.0.0","resolved":"file:a.tgz""#), 1, "not-from-registry"),
        ("package-lock.json", &deep, 2, "limit of 24 levels"),
        ("package.json", &large, 2, "over the limit of 1048576"),
        ("package.json", "{", 2, "not valid JSON"),
    ] {
        let (found, report) = fix(on_disk(&[("package.json", "{}"), (file, text)]).path(), "npm a --to ^1.1.0");
        assert!(found == status && report.to_string().contains(answer), "{report}");
    }
    let folder = on_disk(&[
        ("real.json", "{}"),
        ("osv.json", r#"{"id":"X","affected":[{"package":{"ecosystem":"npm","name":"b"}}]}"#),
    ]);
    symlink("real.json", folder.path().join("package.json")).unwrap();
    for (words, cause) in [
        ("npm a --to 1", "it is a link"),
        ("npm a --to newest", "is no range"),
        ("npm a --advisory osv.json", "it is of b"),
        ("npm --advisory osv.json", "no versions"),
    ] {
        let (status, report) = fix(folder.path(), words);
        assert!(status == 2 && report.to_string().contains(cause), "{report}");
    }
}

#[test]
fn an_advisory_that_is_not_understood_is_refused_with_the_cause() {
    let with_range = |kind: &str, events: &str| {
        let range = format!(r#"{{"type":"{kind}","events":[{events}]}}"#);
        format!(r#"{{"id":"X","affected":[{{"package":{{"ecosystem":"npm","name":"a"}},"ranges":[{range}]}}]}}"#)
    };
    for (text, cause) in [
        ("{", "not valid JSON"),
        ("{}", "; give one advisory in OSV's JSON"),
        (r#"{"id":"X","withdrawn":"2020","affected":[]}"#, "the advisory is withdrawn"),
        (r#"{"id":"X","affected":[]}"#, "it names no package of npm"),
        (&with_range("GIT", r#"{"introduced":"abc"}"#), "it names no versions of a; use --to"),
        (&with_range("DATE", ""), "a range has the unknown type DATE"),
        (&with_range("SEMVER", r#"{"introduced":"1.x"}"#), "\"1.x\" is no version"),
        (&with_range("SEMVER", r#"{"patched":"1.0.0"}"#), "a range has the unknown event patched"),
        (&with_range("SEMVER", r#"{"fixed":"1.0.0"}"#), "a range has no introduced event"),
    ] {
        let (status, message) = fix(on_disk(&[("osv.json", text)]).path(), "npm --advisory osv.json");
        let message = message.as_str().unwrap();
        assert!(status == 2 && message.contains("cannot use osv.json: ") && message.contains(cause), "{message}");
    }
}

struct Stamp(&'static str, u32, bool);

impl Recipe for Stamp {
    fn name(&self) -> &str {
        self.0
    }

    fn precedence(&self) -> u32 {
        self.1
    }

    fn applies(&self, _: &WorkingCopy) -> bool {
        self.2
    }

    fn apply(&self, copy: &WorkingCopy) -> io::Result<Outcome> {
        ["a", "b"].iter().try_for_each(|file| copy.write(file, self.0.as_bytes()))?;
        Ok(Outcome::Applied { files: vec!["a".into(), "b".into()], notes: Vec::new() })
    }
}

#[test]
fn the_first_recipe_that_applies_wins_and_its_patch_is_written_whole_or_not_at_all() {
    let folder = on_disk(&[("a", "old"), ("b", "old")]);
    let (copy, read) = (WorkingCopy::new(folder.path()).unwrap(), || {
        snapshot(folder.path()).into_values().map(|bytes| String::from_utf8(bytes).unwrap()).collect::<Vec<_>>()
    });
    let (name, _) =
        apply_first(&[&Stamp("a", 3, true), &Stamp("z", 2, true), &Stamp("y", 2, true), &Stamp("x", 1, false)], &copy)
            .unwrap();
    let patch = copy.patch(&["a".into(), "b".into()]).unwrap();
    write(&folder.path().join("b"), "new");
    assert!(name.unwrap() == "y" && patch.write().is_err() && read() == ["old", "new"]);
    write(&folder.path().join("b"), "old");
    patch.write().unwrap();
    assert_eq!(read(), ["y", "y"]);
}
