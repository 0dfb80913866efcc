//! A system to deploy on, and the words with which users, files and packages name one.

use std::fmt;
use std::str::FromStr;

use super::Error;
use crate::record::NativeHeader;
use crate::support::path;

/// An operating system, a processor and, on Linux, a C library. It is parsed from and shown as text such as
/// `linux-x64-musl`, `linux-arm64-glibc-2.28` or `darwin-arm64`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(into = "String")]
pub struct Target {
    platform: &'static str,
    arch: &'static str,
    libc: Option<Libc>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Libc {
    Musl,
    /// glibc with the parts of its version. An empty version means one that is new enough for any binary.
    Glibc(Vec<u32>),
}

/// The operating systems. Each row has Node's word first, and then others that people and packages use.
#[rustfmt::skip]
const PLATFORMS: &[&[&str]] = &[
    &["linux", "linuxmusl", "alpine"],
    &["darwin", "macos", "mac", "osx"],
    &["win32", "windows", "win"],
    &["freebsd"], &["openbsd"], &["netbsd"], &["android"], &["sunos"], &["openharmony"],
];
/// The processors, in the same form.
#[rustfmt::skip]
const ARCHES: &[&[&str]] = &[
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
];

/// Why a binary does not load on a target. The variants are ordered from the nearest miss to the farthest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mismatch {
    GlibcVersion,
    Libc,
    Arch,
    Platform,
}

/// Returns Node's word for `word` from [`PLATFORMS`] or [`ARCHES`], or `None` if the table does not have it.
fn canonical(table: &[&[&'static str]], word: &str) -> Option<&'static str> {
    table.iter().find(|words| words.contains(&word)).map(|words| words[0])
}

/// Parses a dotted version. Trailing zeros are dropped, so that `2.28.0` equals `2.28`.
fn parse_version(version: &str) -> Option<Vec<u32>> {
    let mut numbers = version.split('.').map(|part| part.parse().ok()).collect::<Option<Vec<u32>>>()?;
    while numbers.pop_if(|last| *last == 0).is_some() {}
    Some(numbers)
}

/// Splits the name of a file or package into words.
fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(['-', '_', '.', '/', '@', '+'])
}

impl Target {
    /// Returns why a binary with this header does not load on the target, or `None` if it does.
    pub(super) fn mismatch(&self, header: &NativeHeader) -> Option<Mismatch> {
        let needed = header.glibc_min.as_deref().and_then(parse_version).unwrap_or_default();
        match (&self.libc, header.libc.as_deref()) {
            _ if header.platform.as_deref() != Some(self.platform) => Some(Mismatch::Platform),
            _ if header.arch.as_deref() != Some(self.arch) => Some(Mismatch::Arch),
            (Some(Libc::Musl), Some("glibc")) | (Some(Libc::Glibc(_)), Some("musl")) => Some(Mismatch::Libc),
            (Some(Libc::Glibc(version)), _) if !version.is_empty() && needed > *version => Some(Mismatch::GlibcVersion),
            _ => None,
        }
    }

    /// Returns whether the name of a package or file says that it is built for this target.
    pub(super) fn is_named_in(&self, name: &str) -> bool {
        words(name).any(|word| canonical(PLATFORMS, word) == Some(self.platform))
            && words(name).any(|word| canonical(ARCHES, word) == Some(self.arch))
            && name.contains("musl") == (self.libc == Some(Libc::Musl))
    }
}

impl FromStr for Target {
    type Err = Error;

    /// Parses the words of a target in any order. A libc alone means Linux on x64, and Linux without a libc means
    /// glibc.
    fn from_str(written: &str) -> Result<Self, Error> {
        let cure = "write one such as linux-x64-musl, linux-arm64-glibc-2.28 or darwin-arm64";
        let invalid = || Error(format!("\"{written}\" is no target; {cure}"));
        let lower = written.to_lowercase();
        let normal = lower.replace("x86_64", "x64").replace("linuxmusl", "linux-musl").replace("glibc", "glibc-");
        let (mut platform, mut arch, mut libc, mut version) = (None, None, None, None);
        for word in normal.split(['-', '/', '_', '@', ':', ' ']).filter(|word| !word.is_empty()) {
            let is_repeat = match (word, canonical(PLATFORMS, word)) {
                ("musl" | "glibc" | "gnu", _) => libc.replace(word).is_some(),
                // Alpine would be read as Linux with glibc, which is the opposite of what the user means.
                ("alpine", _) => return Err(invalid()),
                (_, Some(found)) => platform.replace(found).is_some(),
                _ if word.starts_with("2.") => version.replace(parse_version(word).ok_or_else(invalid)?).is_some(),
                _ => arch.replace(canonical(ARCHES, word).ok_or_else(invalid)?).is_some(),
            };
            if is_repeat {
                return Err(invalid());
            }
        }
        let has_libc = libc.is_some() || version.is_some();
        let (platform, arch) = match (platform, arch) {
            (None, None) if has_libc => ("linux", "x64"),
            (Some(platform), Some(arch)) if platform == "linux" || !has_libc => (platform, arch),
            _ => return Err(invalid()),
        };
        let libc = match (libc, version) {
            (Some("musl"), Some(_)) => return Err(invalid()),
            (Some("musl"), None) => Libc::Musl,
            (_, version) => Libc::Glibc(version.unwrap_or_default()),
        };
        Ok(Self { platform, arch, libc: (platform == "linux").then_some(libc) })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}-{}", self.platform, self.arch)?;
        match &self.libc {
            None => Ok(()),
            Some(Libc::Musl) => out.write_str("-musl"),
            Some(Libc::Glibc(version)) if version.is_empty() => out.write_str("-glibc"),
            Some(Libc::Glibc(version)) => {
                write!(out, "-glibc-{}", version.iter().map(u32::to_string).collect::<Vec<_>>().join("."))
            }
        }
    }
}

impl From<Target> for String {
    fn from(target: Target) -> Self {
        target.to_string()
    }
}

/// Returns the name of an addon's file without the words that tell its builds apart, so that all builds have the same
/// name. It is empty for a file such as `node.napi.node`.
pub(super) fn addon_name(file: &str) -> String {
    let is_build = |word: &&str| {
        canonical(PLATFORMS, word).or(canonical(ARCHES, word)).is_some()
            || BUILD_WORDS.contains(&word.trim_end_matches(|c: char| c.is_ascii_digit()))
    };
    words(&path::name(file).to_lowercase()).filter(|word| !is_build(word)).collect()
}

/// Returns whether the name of a package or file mentions an operating system.
pub(super) fn names_a_platform(name: &str) -> bool {
    words(name).any(|word| canonical(PLATFORMS, word).is_some())
}

/// Returns whether the name of a package or file says that it is a WASM build.
pub(super) fn names_wasm(name: &str) -> bool {
    words(name).any(|word| word == "wasm32")
}

/// Returns whether a package's name says that it holds a binary for one system, as `@img/sharp-linux-x64` does.
pub(crate) fn is_for_one_system(name: &str) -> bool {
    names_a_platform(name)
        && words(name).any(|word| canonical(ARCHES, word).is_some() || matches!(word, "universal" | "64"))
}
