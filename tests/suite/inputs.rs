//! Archives, images and Plug'n'Play trees give the records of the folders that they stand for.

use std::io::{Cursor, Write};

use node_scan::MemoryTree;
use node_scan::record::{EdgeType, Record};
use serde_json::json;
use tar::EntryType;

use crate::kit::{Scan, on_disk, run, scan_tree, scan_with, tree, write};
use crate::properties::every_kind;

type Files = [(String, Vec<u8>)];

pub fn input(bytes: &[u8]) -> Scan {
    scan_with(&MemoryTree::input("input", bytes).unwrap(), 1)
}

/// A tar of raw entries, whose names the `tar` crate would not all write. A link's data is its target.
fn tar_of(entries: &[(EntryType, &str, &[u8])]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for &(kind, name, data) in entries {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(kind);
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        let data = if kind == EntryType::Regular {
            data
        } else {
            header.set_link_name_literal(data).map(|()| &[][..]).unwrap()
        };
        header.set_size(data.len() as u64);
        header.set_cksum();
        builder.append(&header, data).unwrap();
    }
    builder.into_inner().unwrap()
}

fn file<'a>(name: &'a str, text: &'a str) -> (EntryType, &'a str, &'a [u8]) {
    (EntryType::Regular, name, text.as_bytes())
}

pub fn tar(files: &Files, prefix: &str) -> Vec<u8> {
    let names: Vec<_> = files.iter().map(|(path, _)| format!("{prefix}{path}")).collect();
    tar_of(
        &names
            .iter()
            .zip(files)
            .map(|(name, (_, bytes))| (EntryType::Regular, name.as_str(), &bytes[..]))
            .collect::<Vec<_>>(),
    )
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn zip(files: &Files) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (path, bytes) in files {
        writer.start_file(&path[1..], zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// Files that end in `unpacked` are left out, and marked as lying beside the archive.
pub fn asar(files: &Files, unpacked: &str) -> Vec<u8> {
    let (mut root, mut body) = (json!({"files": {}}), Vec::<u8>::new());
    for (path, bytes) in files {
        let entry = path[1..].split('/').fold(&mut root, |folder, name| &mut folder["files"][name]);
        *entry = if path.ends_with(unpacked) {
            json!({"size": bytes.len(), "unpacked": true})
        } else {
            json!({"size": bytes.len(), "offset": body.len().to_string()})
        };
        body.extend(if path.ends_with(unpacked) { &[][..] } else { bytes });
    }
    let mut table = root.to_string().into_bytes();
    let (length, padded) = (table.len() as u32, table.len().next_multiple_of(4));
    table.resize(padded, 0);
    [4, padded as u32 + 8, padded as u32 + 4, length]
        .into_iter()
        .flat_map(u32::to_le_bytes)
        .chain(table)
        .chain(body)
        .collect()
}

fn owned(files: &[(&str, &[u8])]) -> Vec<(String, Vec<u8>)> {
    files.iter().map(|(path, bytes)| ((*path).to_owned(), bytes.to_vec())).collect()
}

fn docker(layers: &[Vec<u8>], config: serde_json::Value) -> Vec<u8> {
    let mut files: Vec<_> =
        layers.iter().enumerate().map(|(number, layer)| (format!("/{number}/layer.tar"), layer.clone())).collect();
    let names: Vec<_> = files.iter().map(|(path, _)| &path[1..]).collect();
    let manifest = json!([{"Config": "config.json", "Layers": names}]).to_string();
    files.extend(owned(&[
        ("/manifest.json", manifest.as_bytes()),
        ("/config.json", json!({"config": config}).to_string().as_bytes()),
    ]));
    tar(&files, ".")
}

fn oci(layer: Vec<u8>) -> Vec<u8> {
    let index = r#"{"manifests":[{"digest":"sha256:a","platform":{"architecture":"unknown"}},{"digest":"sha256:m"}]}"#;
    let manifest = r#"{"config":{"digest":"sha256:c"},"layers":[{"digest":"sha256:l"}]}"#;
    let texts = [
        ("/oci-layout", "{}"),
        ("/index.json", r#"{"manifests":[{"digest":"sha256:i"}]}"#),
        ("/blobs/sha256/i", index),
        ("/blobs/sha256/m", manifest),
        ("/blobs/sha256/c", "{}"),
    ];
    tar(
        &[owned(&texts.map(|(path, text)| (path, text.as_bytes()))), vec![("/blobs/sha256/l".to_owned(), layer)]]
            .concat(),
        ".",
    )
}

/// One tree in every form that a scan takes.
pub fn every_form(files: &Files) -> [(&'static str, Vec<u8>); 7] {
    let plain = tar(files, ".");
    [
        ("npm tarball", gzip(&tar(files, "package"))),
        ("zstd tar", zstd::encode_all(&plain[..], 1).unwrap()),
        ("zip", zip(files)),
        ("asar", asar(files, "none")),
        ("docker save", docker(&[tar(&files[..5], "."), gzip(&tar(&files[5..], "."))], json!({}))),
        ("OCI layout", oci(zstd::encode_all(&plain[..], 1).unwrap())),
        ("tar", plain),
    ]
}

#[test]
fn every_form_gives_the_records_of_the_folder() {
    let files = every_kind();
    let expected = scan_tree(files.iter().fold(tree(&[]), |tree, (path, bytes)| tree.file(path, bytes))).text;
    let folder = on_disk(&[("temporary/keep", "")]);
    for (form, bytes) in every_form(&files) {
        assert_eq!(input(&bytes).text, expected, "{form}");
        write(&folder.path().join("input"), bytes);
        let output = crate::kit::command(folder.path(), &["input"])
            .env("TMPDIR", folder.path().join("temporary"))
            .output()
            .unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), expected, "{form} on disk");
        assert_eq!(std::fs::read_dir(folder.path().join("temporary")).unwrap().count(), 1);
    }
}

#[test]
fn one_file_is_scanned_without_its_neighbours() {
    let folder = on_disk(&[("a.js", "eval(a)\n//# sourceMappingURL=a.js.map"), ("a.js.map", "{}")]);
    let records = run(folder.path(), &["a.js"]).1;
    assert!(
        records.contains(r#""from":"/a.js","to":"eval""#)
            && records.contains(r#""mapStatus":"missing""#)
            && records.contains(r#""files":1"#)
    );
}

#[test]
fn an_asar_has_its_unpacked_files_alone_and_in_a_folder() {
    let folder = on_disk(&[("app.asar.unpacked/b.cjs", "eval(a)")]);
    write(
        &folder.path().join("app.asar"),
        asar(&owned(&[("/a.js", b"require('./b.cjs')"), ("/b.cjs", b"eval(a)"), ("/gone.cjs", b"")]), ".cjs"),
    );
    let alone = run(folder.path(), &["app.asar"]).1;
    assert!(
        alone.contains(r#""from":"/b.cjs","to":"eval""#)
            && alone.contains(r#""path":"/gone.cjs","code":"ERR_NODE_ARCHIVE_INVALID""#),
        "{alone}"
    );
    assert!(run(folder.path(), &["."]).1.contains(r#""from":"/app.asar!/a.js","to":"/app.asar.unpacked/b.cjs""#));
}

#[test]
fn layers_hide_replace_and_link() {
    let lower = tar_of(&[
        file("app/gone.js", "eval(a)"),
        file("app/old/a.js", "eval(a)"),
        file("app/opaque/a.js", "eval(a)"),
        file("app/replaced/a.js", "eval(a)"),
        file("app/changed.js", "eval(a)"),
        file("app/kept.js", "eval(a); require('/lib/b')"),
        (EntryType::Symlink, "lib", b"/usr/lib"),
    ]);
    let upper = tar_of(&[
        file("app/.wh.gone.js", ""),
        file("app/.wh.old", ""),
        file("app/opaque/new.js", "eval(a)"),
        file("app/opaque/.wh..wh..opq", ""),
        file("app/replaced", ""),
        file("app/changed.js", ""),
        file("lib/b.js", ""),
        (EntryType::Link, "app/hard.js", b"app/kept.js"),
    ]);
    let scan = input(&docker(&[lower, upper], json!({})));
    assert_eq!(scan.paths("capability-eval"), ["/app/hard.js", "/app/kept.js", "/app/opaque/new.js"]);
    assert_eq!(
        (scan.targets("/app/kept.js", EdgeType::Import), scan.diagnostics()),
        (vec!["/usr/lib/b.js".to_owned()], vec![])
    );
}

#[test]
fn an_image_names_what_it_starts() {
    let layer = tar_of(&[
        file("app/package.json", r#"{"name":"a","scripts":{"start":"node server"}}"#),
        file("app/server.js", ""),
        file("bin/tool", "#!/bin/node"),
    ]);
    for (config, expected) in [
        (
            json!({"WorkingDir": "/app", "Entrypoint": ["docker-entrypoint.sh"], "Cmd": ["node", "server.js"]}),
            "/app/server.js",
        ),
        (json!({"WorkingDir": "/app", "Entrypoint": ["/nodejs/bin/node"], "Cmd": ["server.js"]}), "/app/server.js"),
        (json!({"WorkingDir": "/app", "Cmd": ["/bin/sh", "-c", "TOKEN=hunter2 npm start"]}), "/app/server.js"),
        (json!({"Cmd": ["tool"], "Env": ["PASSWORD=hunter2"]}), "/bin/tool"),
        (json!({"WorkingDir": "/app", "Entrypoint": null, "Cmd": ["nginx"]}), "/app"),
    ] {
        let scan = input(&docker(std::slice::from_ref(&layer), config));
        assert_eq!(scan.paths("container-command"), [expected]);
        assert!(!scan.text.contains("hunter2"));
    }
}

#[test]
fn a_hostile_entry_costs_only_itself() {
    let zeros = vec![0; 1 << 20];
    let copies: Vec<_> = (0..140).map(|number| format!("copy{number}")).collect();
    let mut entries = vec![
        file("../out.js", "eval(a)"),
        file("/absolute.js", "eval(a)"),
        (EntryType::Fifo, "pipe", b""),
        (EntryType::Regular, "zeros", &zeros),
    ];
    entries.extend(copies.iter().map(|name| (EntryType::Link, name.as_str(), &b"zeros"[..])));
    entries.push(file("last.js", "eval(a)"));
    let scan = input(&gzip(&tar_of(&entries)));
    assert_eq!(scan.paths("capability-eval"), ["/absolute.js", "/last.js"]);
    for diagnostic in ["/ ARCHIVE_PATH", "/pipe FILE_SPECIAL", "/copy139 ARCHIVE_TOO_LARGE"] {
        assert!(scan.diagnostics().contains(&diagnostic.to_owned()), "{diagnostic}");
    }
}

#[test]
fn a_cut_archive_is_an_error_or_a_diagnostic() {
    let files = owned(&[
        ("/package.json", b"{}"),
        ("/a.js", &b"1;".repeat(999)),
        ("/b.js", b"2"),
        ("/c.js", b"3"),
        ("/d.js", b"4"),
        ("/e.js", b"5"),
    ]);
    for (form, bytes) in every_form(&files) {
        for length in [bytes.len() / 2, bytes.len() * 3 / 4 / 512 * 512, bytes.len() - 1]
            .into_iter()
            .filter(|length| (20..bytes.len() - 1024.min(bytes.len() / 8)).contains(length))
        {
            let said = MemoryTree::input("input", &bytes[..length]).map_or(true, |tree| {
                scan_with(&tree, 1).records.iter().any(|record| matches!(record, Record::Diagnostic(_)))
            });
            assert!(said, "{form} cut at {length} of {}", bytes.len());
        }
    }
}

#[test]
fn plug_n_play_leads_into_the_zip_cache() {
    let package = |name: &str, code: &str| {
        let manifest = json!({"name": name, "version": "1.0.0", "dependencies": if name == "a" { json!({"b": "1"}) } else { json!({}) }});
        zip(&[
            (format!("/node_modules/{name}/package.json"), manifest.to_string().into()),
            (format!("/node_modules/{name}/index.js"), code.into()),
        ])
    };
    let entry =
        |location: &str, dependencies| json!({"packageLocation": location, "packageDependencies": dependencies});
    let state = json!({"packageRegistryData": [
        [null, [[null, entry("./", json!([["nick", ["a", "virtual:1"]], ["far", "npm:1"]]))]]],
        ["a", [["virtual:1", entry("./.yarn/__virtual__/a-1/0/cache/a.zip/node_modules/a/", json!([["b", "npm:1"], ["peer", null]]))]]],
        ["b", [["npm:1", entry("./.yarn/cache/b.zip/node_modules/b/", json!([]))]]],
        ["far", [["npm:1", entry("../home/far.zip/node_modules/far/", json!([]))]]],
    ]});
    let loader = format!("const RAW_RUNTIME_STATE =\n'{}';", format!("{state:#}").replace('\n', "\\\n"));
    let files = tree(&[
        ("package.json", r#"{"devDependencies":{"nick":"npm:a@1"}}"#),
        ("main.js", "require('nick')"),
        (".pnp.cjs", &loader),
    ]);
    let zips = [("a", "require('b')"), ("b", "eval(a)"), ("stale", "eval(a)")];
    let scan = scan_tree(
        zips.iter()
            .fold(files, |files, (name, code)| files.file(&format!(".yarn/cache/{name}.zip"), package(name, code))),
    );
    let (a, b) = ("/.yarn/cache/a.zip!/node_modules/a/index.js", "/.yarn/cache/b.zip!/node_modules/b/index.js");
    assert_eq!([scan.targets("/main.js", EdgeType::Import), scan.targets(a, EdgeType::Import)], [[a], [b]]);
    assert_eq!(scan.scopes(), ["? runtime", "a@1.0.0 dev", "b@1.0.0 dev"]);
    assert_eq!((scan.paths("capability-eval"), scan.diagnostics()), (vec![b], vec!["/.pnp.cjs PNP_UNREAD".to_owned()]));
}
