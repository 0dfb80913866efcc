//! A system to deploy on, and how files and packages name one.

mod addons;

use std::fmt;
use std::str::FromStr;

pub(super) use addons::Misfit;

use super::Error;
use crate::record::NativeHeader;
use crate::support::path;

/// As in `linux-x64-musl`, `linux-arm64-glibc-2.28` or `darwin-arm64`.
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
    /// Its version, or nothing for any.
    Glibc(Vec<u32>),
}

/// Node's word for each, and then others that people and packages use.
const PLATFORMS: &[&[&str]] = &[
    &["linux", "linuxmusl", "alpine"],
    &["darwin", "macos", "mac", "osx"],
    &["win32", "windows", "win"],
    &["freebsd"],
    &["openbsd"],
    &["netbsd"],
    &["android"],
    &["sunos"],
    &["openharmony"],
];
const ARCHES: &[&[&str]] = &[
    &["x64", "amd64"],
    &["arm64", "aarch64", "arm64v8", "armv8"],
    &["ia32", "x86", "i386", "i686"],
    &["arm", "armv6", "armv7", "armv7l", "armhf"],
    &["ppc64", "ppc64le"],
    &["ppc"],
    &["s390x"],
    &["s390"],
    &["riscv64"],
    &["loong64"],
    &["mips64el"],
    &["mipsel"],
    &["mips"],
];
/// The other words with which a file's name tells one build from another.
const BUILD_WORDS: &[&str] = &[
    "glibc",
    "gnu",
    "musl",
    "msvc",
    "eabi",
    "gnueabihf",
    "musleabihf",
    "universal",
    "node",
    "napi",
    "electron",
    "abi",
    "uv",
    "v",
    "exe",
    "",
];

fn known(table: &[&[&'static str]], word: &str) -> Option<&'static str> {
    table.iter().find(|words| words.contains(&word)).map(|words| words[0])
}

fn numbers(version: &str) -> Option<Vec<u32>> {
    let mut numbers = version.split('.').map(|part| part.parse().ok()).collect::<Option<Vec<u32>>>()?;
    while numbers.pop_if(|last| *last == 0).is_some() {}
    Some(numbers)
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(['-', '_', '.', '/', '@', '+'])
}

impl FromStr for Target {
    type Err = Error;

    /// A libc alone means Linux on x64, and Linux alone means glibc.
    fn from_str(written: &str) -> Result<Self, Error> {
        let lower = written
            .to_lowercase()
            .replace("x86_64", "x64")
            .replace("linuxmusl", "linux-musl")
            .replace("glibc", "glibc-");
        let (mut platform, mut arch, mut libc, mut version) = (None, None, None, None);
        let fresh =
            lower.split(['-', '/', '_', '@', ':', ' ']).filter(|word| !word.is_empty()).all(|word| match word {
                "musl" | "glibc" | "gnu" => libc.replace(word).is_none(),
                _ if word.starts_with("2.") => numbers(word).is_some_and(|numbers| version.replace(numbers).is_none()),
                "alpine" => false,
                _ => match known(PLATFORMS, word) {
                    Some(found) => platform.replace(found).is_none(),
                    None => known(ARCHES, word).is_some_and(|found| arch.replace(found).is_none()),
                },
            });
        let has_libc = libc.is_some() || version.is_some();
        let target = match (platform, arch) {
            _ if !fresh || libc == Some("musl") && version.is_some() => None,
            (None, None) if has_libc => Some(("linux", "x64")),
            (Some(platform), Some(arch)) if platform == "linux" || !has_libc => Some((platform, arch)),
            _ => None,
        };
        let cure = "write one such as linux-x64-musl, linux-arm64-glibc-2.28 or darwin-arm64";
        let (platform, arch) = target.ok_or_else(|| Error(format!("\"{written}\" is no target; {cure}")))?;
        let libc = if libc == Some("musl") { Libc::Musl } else { Libc::Glibc(version.unwrap_or_default()) };
        Ok(Self { platform, arch, libc: (platform == "linux").then_some(libc) })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}-{}", self.platform, self.arch)?;
        match &self.libc {
            None => Ok(()),
            Some(Libc::Musl) => out.write_str("-musl"),
            Some(Libc::Glibc(version)) => {
                out.write_str("-glibc")?;
                version
                    .iter()
                    .enumerate()
                    .try_for_each(|(index, number)| write!(out, "{}{number}", if index == 0 { "-" } else { "." }))
            }
        }
    }
}

impl From<Target> for String {
    fn from(target: Target) -> Self {
        target.to_string()
    }
}

/// The least target that a binary asks for.
pub(super) fn built_for(header: &NativeHeader) -> String {
    let parts = [&header.platform, &header.arch, &header.libc, &header.glibc_min].into_iter().flatten();
    let name = parts.map(String::as_str).collect::<Vec<_>>().join("-");
    if name.is_empty() { "an unknown system".to_owned() } else { name }
}

/// The name of an addon's file without what tells its builds apart. Empty for a name such as `node.napi.node`.
fn stem(file: &str) -> String {
    let is_build = |word: &&str| {
        known(PLATFORMS, word).or(known(ARCHES, word)).is_some()
            || BUILD_WORDS.contains(&word.trim_end_matches(|c: char| c.is_ascii_digit()))
    };
    words(&path::name(file).to_lowercase()).filter(|word| !is_build(word)).collect()
}

/// Whether a package holds the binary of another for one system, as `@img/sharp-linux-x64` does.
pub(crate) fn is_for_one_system(name: &str) -> bool {
    words(name).any(|word| known(PLATFORMS, word).is_some())
        && words(name).any(|word| known(ARCHES, word).is_some() || matches!(word, "universal" | "64"))
}
