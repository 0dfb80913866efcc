//! Text that code or a comment holds: specifiers, patterns, encodings, `data:` URLs, banners and paths of modules.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let raw = String::from_utf8_lossy(data);
    let text = serde_json::Value::from(&*raw);
    let code = format!(
        "const text = {text};
        require(text); require(text + unknown); require(unknown + text); import('data:' + text);
        require(require('path').join(__dirname, text, unknown)); process.dlopen(module, text); fetch(text);
        require('child_process').exec(text); eval(atob(text)); new URL(text, import.meta.url);
        for (const encoding of ['base64', 'hex', 'latin1']) WebAssembly.compile(Buffer.from(text, encoding));"
    );
    let line = raw.replace(['\n', '\r'], " ");
    let bundle = format!("/*! {raw} */\n// {line}\nvar __commonJS;\n//# sourceMappingURL={line}");
    let inline = format!("//# sourceMappingURL=data:{line}");
    let files = [("p/a.js", &*code), ("p/bundle.js", &bundle), ("p/inline.js", &inline), ("p/d.node", "")];
    node_scan_fuzz::scan_as(&[], data, &files);
});
