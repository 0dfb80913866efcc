//! The modules that Node itself provides.

/// Sorted as bytes.
#[rustfmt::skip]
const BUILTINS: &[&str] = &[
    "_http_agent", "_http_client", "_http_common", "_http_incoming", "_http_outgoing", "_http_server",
    "_stream_duplex", "_stream_passthrough", "_stream_readable", "_stream_transform", "_stream_wrap",
    "_stream_writable", "_tls_common", "_tls_wrap", "assert", "assert/strict", "async_hooks", "buffer",
    "child_process", "cluster", "console", "constants", "crypto", "dgram", "diagnostics_channel", "dns",
    "dns/promises", "domain", "events", "fs", "fs/promises", "http", "http2", "https", "inspector",
    "inspector/promises", "module", "net", "os", "path", "path/posix", "path/win32", "perf_hooks", "process",
    "punycode", "querystring", "readline", "readline/promises", "repl", "stream", "stream/consumers",
    "stream/promises", "stream/web", "string_decoder", "sys", "timers", "timers/promises", "tls", "trace_events",
    "tty", "url", "util", "util/types", "v8", "vm", "wasi", "worker_threads", "zlib",
];

/// Those that a package may also be called, and that therefore need the prefix.
const PREFIXED_ONLY: &[&str] = &["sea", "sqlite", "test", "test/reporters"];

/// The name of the built-in module that a specifier means, without `node:`.
pub fn builtin(specifier: &str) -> Option<&str> {
    match specifier.strip_prefix("node:") {
        Some(name) => (PREFIXED_ONLY.contains(&name) || BUILTINS.binary_search(&name).is_ok()).then_some(name),
        None => BUILTINS.binary_search(&specifier).is_ok().then_some(specifier),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn some_builtins_need_their_prefix() {
        assert!(BUILTINS.is_sorted());
        assert_eq!([builtin("fs"), builtin("node:fs"), builtin("node:test")], [Some("fs"), Some("fs"), Some("test")]);
        assert_eq!([builtin("test"), builtin("node:nothing"), builtin("fs/")], [None; 3]);
    }
}
