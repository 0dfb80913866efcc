//! Shell text, as an install script, as a file that the script runs, and as a `binding.gyp`.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let escape = |character: char| match character {
        '"' | '\\' | '\0'..' ' => format!("\\u{:04x}", u32::from(character)),
        _ => character.to_string(),
    };
    let line: String = String::from_utf8_lossy(data).chars().map(escape).collect();
    let manifest = format!(
        r#"{{"workspaces":["w"],"scripts":{{"postinstall":"{line}","x":"sh run.sh","prepare":"npm run x -- a.js b"}}}}"#
    );
    let fixed = [("package.json", &*manifest), ("w/package.json", r#"{"name":"w"}"#), ("a.js", "")];
    node_scan_fuzz::scan_as(&["run.sh", "binding.gyp"], data, &fixed);
});
