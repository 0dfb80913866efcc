//! The words with which users, files and packages name a system.

use crate::catalog::RUNTIMES;
use crate::support::path;

/// The operating systems. Each row has Node's word first, and then others that people and packages use.
#[rustfmt::skip]
pub(super) const PLATFORMS: &[&[&str]] = &[
    &["linux", "linuxmusl", "alpine"],
    &["darwin", "macos", "mac", "osx"],
    &["win32", "windows", "win"],
    &["freebsd"], &["openbsd"], &["netbsd"], &["android"], &["sunos"], &["openharmony"],
];
/// The processors, in the same form.
#[rustfmt::skip]
pub(super) const ARCHES: &[&[&str]] = &[
    &["x64", "amd64"],
    &["arm64", "aarch64", "arm64v8", "armv8"],
    &["ia32", "x86", "i386", "i686"],
    &["arm", "armv6", "armv7", "armv7l", "armhf"],
    &["ppc64", "ppc64le"],
    &["ppc"], &["s390x"], &["s390"], &["riscv64"], &["loong64"], &["mips64el"], &["mipsel"], &["mips"],
];
/// The other words that tell the builds of one addon apart in its file names.
#[rustfmt::skip]
const BUILD_WORDS: &[&str] = &[
    "glibc", "gnu", "musl", "msvc", "eabi", "gnueabihf", "musleabihf", "universal",
    "node", "napi", "electron", "abi", "uv", "v", "exe", "",
    "debian", "ubuntu", "rhel", "centos", "nixos", "static", "openssl", "so", "dylib", "dll",
];

/// Returns Node's word for `word` from [`PLATFORMS`] or [`ARCHES`], or `None` if the table does not have it.
pub(super) fn canonical(table: &[&[&'static str]], word: &str) -> Option<&'static str> {
    table.iter().find(|words| words.contains(&word)).map(|words| words[0])
}

/// Splits the name of a file or package into words.
pub(super) fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(['-', '_', '.', '/', '@', '+'])
}

/// Returns the name of an addon's file without the words that tell its builds apart, so that all builds have the same
/// name. It is empty for a file such as `node.napi.node`.
pub(in crate::views) fn addon_name(file: &str) -> String {
    // Prisma ends a version of OpenSSL in `.x`, and its libraries start with `lib` on all systems but Windows.
    let name = without_system(&path::name(file).to_lowercase().replace(".x.", "."));
    name.strip_prefix("lib").filter(|rest| !rest.is_empty()).unwrap_or(&name).to_owned()
}

/// Returns a name without its separators and without the words that tell builds apart.
pub(in crate::views) fn without_system(name: &str) -> String {
    let is_build = |word: &&str| {
        let stem = word.trim_end_matches(|character: char| character.is_ascii_digit());
        canonical(PLATFORMS, stem).or(canonical(PLATFORMS, word)).or(canonical(ARCHES, word)).is_some()
            || BUILD_WORDS.contains(&stem)
    };
    words(name).filter(|word| !is_build(word)).collect()
}

/// Returns the ABI number that a file or its folder is named for, as in `node-v127-linux-x64/a.node` and
/// `a-linux-x64-127.node`. Code that builds such a name finds no file under another version of Node, even if the
/// addon could load there.
pub(in crate::views) fn named_abi(file: &str) -> Option<u32> {
    let is_known = |number: &u32| RUNTIMES.nodes().any(|(_, abi)| abi == *number);
    let in_folder = path::name(path::parent(file)).strip_prefix("node-v").and_then(|rest| words(rest).next());
    let name = path::name(file).trim_end_matches(".node");
    let in_name = name.rsplit_once('-').filter(|(start, _)| names_a_platform(start)).map(|(_, last)| last);
    in_folder.or(in_name)?.parse().ok().filter(is_known)
}

/// Returns whether the name of a package or file mentions an operating system.
pub(in crate::views) fn names_a_platform(name: &str) -> bool {
    words(name).any(|word| canonical(PLATFORMS, word).is_some())
}

/// Returns whether the name of a package or file says that it is a WASM build.
pub(in crate::views) fn names_wasm(name: &str) -> bool {
    words(name).any(|word| word == "wasm32")
}

/// Returns whether a package's name says that it holds a binary for one system, as `@img/sharp-linux-x64` does.
pub(crate) fn is_for_one_system(name: &str) -> bool {
    names_a_platform(name)
        && words(name).any(|word| canonical(ARCHES, word).is_some() || matches!(word, "universal" | "64"))
}
