//! The single executables of Node, Bun and pkg.
#![no_main]

const ELF: &[u8] = b"\x7fELF";
/// What stands before and behind the data of each tool, so that the fuzzer need not find these marks.
const MARKS: [(&[u8], &[u8]); 3] = [
    (b"NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2:1\x20\xda\x43\x01", b""),
    (b"/$bunfs/root/a.js", b"\n---- Bun! ----\n"),
    (
        b"require('a')(function(process, require, console, EXECPATH_FD, PAYLOAD_POSITION, PAYLOAD_SIZE) { return (function (REQUIRE_COMMON\n",
        b"\n);",
    ),
];

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for (before, behind) in MARKS {
        node_scan_fuzz::scan_input(&[ELF, before, data, behind].concat());
    }
});
