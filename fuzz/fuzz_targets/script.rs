//! Shell lines and shell scripts: as a package's scripts, as a file that one runs, as the command of an image,
//! and as a `binding.gyp`.
#![no_main]

use node_scan_fuzz::{scan_input, tar};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let line = String::from_utf8_lossy(data);
    let scripts = json!({"start": line, "postinstall": line, "install": "sh run.sh", "test": "./run.sh", "prepare": "npm test -- a.js b"});
    let manifest = json!({"name": "a", "version": "1.0.0", "workspaces": ["w"], "scripts": scripts}).to_string();
    let script = [b"#!/bin/sh\n", data].concat();
    let layer = tar(&[
        ("package.json", manifest.as_bytes()),
        ("run.sh", &script),
        ("a.js", b""),
        ("w/package.json", br#"{"name":"w"}"#),
        ("w/binding.gyp", data),
        ("node_modules/b/package.json", manifest.as_bytes()),
        ("node_modules/b/run.sh", &script),
    ]);
    let config = json!({"config": {"Entrypoint": ["/run.sh"], "Cmd": ["/bin/sh", "-c", line]}}).to_string();
    let images = br#"[{"Config":"config.json","Layers":["layer.tar"]}]"#;
    scan_input(&tar(&[("manifest.json", images), ("config.json", config.as_bytes()), ("layer.tar", &layer)]));
});
