//! The modules that Node itself provides.

/// The modules that can be imported with or without `node:`. The list is sorted for binary search.
#[rustfmt::skip]
const BUILTINS: &[&str] = &[
    "_http_agent", "_http_client", "_http_common", "_http_incoming", "_http_outgoing", "_http_server",
    "_stream_duplex", "_stream_passthrough", "_stream_readable", "_stream_transform", "_stream_wrap",
    "_stream_writable", "_tls_common", "_tls_wrap", "assert", "assert/strict", "async_hooks", "buffer",
    "child_process", "cluster", "console", "constants", "crypto", "dgram", "diagnostics_channel", "dns",
    "dns/promises", "domain", "events", "fs", "fs/promises", "http", "http2", "https", "inspector",
    "inspector/promises", "module", "net", "os", "path", "path/posix", "path/win32", "perf_hooks", "process",
    "punycode", "querystring", "readline", "readline/promises", "repl", "stream", "stream/consumers",
    "stream/iter", "stream/promises", "stream/web", "string_decoder", "sys", "timers", "timers/promises", "tls", "trace_events",
    "tty", "url", "util", "util/types", "v8", "vm", "wasi", "worker_threads", "zlib", "zlib/iter",
];

/// The modules that need the `node:` prefix. Without it, these names mean packages.
const PREFIXED_ONLY: &[&str] =
    &["bench", "bench/reporters", "dtls", "ffi", "quic", "sea", "sqlite", "test", "test/reporters", "vfs"];

/// Returns the name of the built-in module that `specifier` means, without `node:`, or `None` if it means no such
/// module.
pub fn builtin(specifier: &str) -> Option<&str> {
    let name = specifier.strip_prefix("node:").unwrap_or(specifier);
    let has_prefix = name.len() < specifier.len();
    let is_builtin = BUILTINS.binary_search(&name).is_ok() || has_prefix && PREFIXED_ONLY.contains(&name);
    is_builtin.then_some(name)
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
