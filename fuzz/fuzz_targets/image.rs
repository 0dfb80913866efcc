//! The index, manifests and configuration of a container image, and the command that it starts.
#![no_main]

use node_scan_fuzz::{parts, scan_input, tar};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [config, index, manifest, docker] = parts(
        data,
        [
            "{}",
            r#"{"manifests":[{"digest":"sha256:m"}]}"#,
            r#"{"config":{"digest":"sha256:c"},"layers":[{"digest":"sha256:l"}]}"#,
            "[]",
        ],
    );
    let layer = tar(&[
        ("app/package.json", br#"{"name":"a","scripts":{"start":"node a.js"}}"#),
        ("app/a.js", b""),
        ("usr/local/bin/docker-entrypoint.sh", b"#!/bin/sh\nexec \"$@\"\n"),
    ]);
    scan_input(&tar(&[
        ("oci-layout", b"{}"),
        ("index.json", index),
        ("manifest.json", docker),
        ("blobs/sha256/m", manifest),
        ("blobs/sha256/c", config),
        ("blobs/sha256/l", &layer),
    ]));
});
