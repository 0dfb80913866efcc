//! A system to deploy on, and what a binary needs of it. `names` has the words with which files and packages name one.

mod names;

use std::fmt;
use std::str::FromStr;

pub(crate) use names::is_for_one_system;
use names::{ARCHES, PLATFORMS, canonical, words};
pub(super) use names::{addon_name, named_abi, names_a_platform, names_wasm, without_system};

use super::Error;
use crate::catalog::RUNTIMES;
use crate::record::NativeHeader;

/// An operating system, a processor and, on Linux, a C library. It may also state the versions of libstdc++ and of
/// Node. It is parsed from and shown as text such as `linux-x64-musl`, `linux-arm64-glibc-2.28-glibcxx-3.4.25` or
/// `darwin-arm64-node-22`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(into = "String")]
pub struct Target {
    /// The system, or `None` for a target that is only a version of Node.
    system: Option<Box<System>>,
    /// The major version of Node. The catalog knows its ABI.
    node: Option<u32>,
}

/// The part of a target that does not depend on Node.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct System {
    pub platform: &'static str,
    pub arch: &'static str,
    libc: Option<Libc>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Libc {
    Musl,
    /// glibc with its version, and the newest symbol version of libstdc++, where the target states them.
    Glibc {
        version: Option<Version>,
        glibcxx: Option<Version>,
    },
}

/// The numbers of a dotted version. Trailing zeros are dropped, so that `2.28.0` equals `2.28`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Version(Vec<u32>);

/// What one binary needs of a target.
pub(super) struct Needs<'n> {
    pub header: &'n NativeHeader,
    /// The ABI number of the only version of Node that it serves.
    pub abi: Option<u32>,
    /// The symbol version that it needs of the system's libstdc++.
    pub glibcxx: Option<&'n str>,
    /// Whether it links to libstdc++, in a scan too old to say which version it needs.
    pub may_need_glibcxx: bool,
    /// Whether it is a library that serves both C libraries, though it names glibc's.
    pub is_portable: bool,
}

/// Why a binary does not load on a target. The variants are ordered from the nearest miss to the farthest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mismatch {
    /// The scan does not say which libstdc++ the binary needs.
    UnknownGlibcxx,
    /// It needs a newer libstdc++ than usually comes with the target's glibc.
    UsualGlibcxx,
    /// It would load, but its loader does not take it.
    Name,
    Glibcxx,
    GlibcVersion,
    Abi,
    Libc,
    Arch,
    Platform,
}

impl Mismatch {
    /// Returns whether the binary is known to fail.
    pub fn is_certain(self) -> bool {
        !matches!(self, Self::UnknownGlibcxx | Self::UsualGlibcxx)
    }
}

impl Version {
    fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.split('.').map(|part| part.parse().ok()).collect::<Option<Vec<u32>>>()?;
        while numbers.pop_if(|last| *last == 0).is_some() {}
        Some(Self(numbers))
    }

    /// Returns whether `needed` is a later version than this one.
    fn is_below(&self, needed: Option<&str>) -> bool {
        needed.and_then(Self::parse).is_some_and(|needed| needed > *self)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0.iter().map(u32::to_string).collect::<Vec<_>>().join("."))
    }
}

impl System {
    pub fn has_musl(&self) -> bool {
        self.libc == Some(Libc::Musl)
    }

    /// Returns the libstdc++ of the best-known distributions with this system's glibc.
    fn usual_glibcxx(&self) -> Option<Version> {
        let Some(Libc::Glibc { version: Some(version), .. }) = &self.libc else { return None };
        Version::parse(RUNTIMES.glibcxx.get(&version.to_string())?)
    }

    fn mismatch(&self, needs: &Needs) -> Option<Mismatch> {
        let header = needs.header;
        if header.platform.as_deref() != Some(self.platform) {
            return Some(Mismatch::Platform);
        }
        if header.arch.as_deref() != Some(self.arch) {
            return Some(Mismatch::Arch);
        }
        let (version, glibcxx) = match (&self.libc, header.libc.as_deref()) {
            (Some(Libc::Musl), _) if needs.is_portable => return None,
            (Some(Libc::Musl), Some("glibc")) | (Some(Libc::Glibc { .. }), Some("musl")) => {
                return Some(Mismatch::Libc);
            }
            (Some(Libc::Glibc { version, glibcxx }), _) => (version, glibcxx),
            _ => return None,
        };
        if version.as_ref().is_some_and(|version| version.is_below(header.glibc_min.as_deref())) {
            return Some(Mismatch::GlibcVersion);
        }
        match glibcxx {
            Some(glibcxx) if glibcxx.is_below(needs.glibcxx) => Some(Mismatch::Glibcxx),
            Some(_) if needs.may_need_glibcxx => Some(Mismatch::UnknownGlibcxx),
            None if self.usual_glibcxx()?.is_below(needs.glibcxx) => Some(Mismatch::UsualGlibcxx),
            _ => None,
        }
    }
}

impl Target {
    pub(super) fn system(&self) -> Option<&System> {
        self.system.as_deref()
    }

    /// Returns the ABI number of the target's Node, if it states one.
    pub(super) fn abi(&self) -> Option<u32> {
        RUNTIMES.abi(self.node?)
    }

    /// Returns the target that is only a version of Node, which is written as `22` or `v22.11.0`.
    pub(crate) fn of_node(written: &str) -> Result<Self, Error> {
        Ok(Self { system: None, node: Some(node_major(written)?) })
    }

    /// Gives this target the version of Node of `other`, unless it states one itself.
    pub(crate) fn assume_node(&mut self, other: &Self) {
        self.node = self.node.or(other.node);
    }

    /// Returns why a binary does not load on the target, or `None` if it does.
    pub(super) fn mismatch(&self, needs: &Needs) -> Option<Mismatch> {
        let of_system = self.system.as_deref().and_then(|system| system.mismatch(needs));
        match (self.abi(), needs.abi) {
            (Some(offered), Some(needed)) if offered != needed => of_system.max(Some(Mismatch::Abi)),
            _ => of_system,
        }
    }

    /// Returns words to append to the evidence for a mismatch that the binary's system does not show. They may be empty.
    pub(super) fn explain(&self, mismatch: Mismatch, needs: &Needs) -> String {
        let glibcxx = needs.glibcxx.unwrap_or_default();
        match (mismatch, needs.abi, self.system.as_deref().and_then(System::usual_glibcxx)) {
            (Mismatch::Abi, Some(needed), _) => match RUNTIMES.nodes().find(|&(_, abi)| abi == needed) {
                Some((major, _)) => format!(", built for Node {major} (ABI {needed})"),
                None => format!(", built for ABI {needed}"),
            },
            (Mismatch::Glibcxx, ..) => format!(", needs GLIBCXX_{glibcxx}"),
            (Mismatch::UsualGlibcxx, _, Some(usual)) => format!(
                ", needs GLIBCXX_{glibcxx}; systems with this glibc usually have {usual}, so add -glibcxx-<version> to the target to be sure"
            ),
            (Mismatch::UnknownGlibcxx, ..) => {
                ", needs a libstdc++ that this scan does not state; scan again".to_owned()
            }
            _ => String::new(),
        }
    }

    /// Returns whether the name of a package or file says that it is built for this target. A name without a processor
    /// stands for all.
    pub(super) fn is_named_in(&self, name: &str) -> bool {
        self.system.as_deref().is_some_and(|system| self.may_be_in(name) && name.contains("musl") == system.has_musl())
    }

    /// Returns whether a name has the target's operating system, and no processor but the target's.
    pub(super) fn may_be_in(&self, name: &str) -> bool {
        let Some(system) = &self.system else { return true };
        // esbuild and Turborepo have written x64 as `64`.
        let arch = |word| if word == "64" { Some("x64") } else { canonical(ARCHES, word) };
        let arches: Vec<_> = words(name).filter_map(arch).collect();
        words(name).any(|word| canonical(PLATFORMS, word) == Some(system.platform))
            && (arches.is_empty() || arches.contains(&system.arch))
    }
}

/// Returns the major version in a version of Node, if its ABI is known.
fn node_major(written: &str) -> Result<u32, Error> {
    let major = written.trim_start_matches('v').split('.').next().and_then(|major| major.parse().ok());
    major.filter(|&major| RUNTIMES.abi(major).is_some()).ok_or_else(|| {
        let majors = || RUNTIMES.nodes().map(|(major, _)| major);
        let (first, last) = (majors().min().unwrap_or_default(), majors().max().unwrap_or_default());
        Error(format!("\"{written}\" is no version of Node that this release knows; write one from {first} to {last}"))
    })
}

impl FromStr for Target {
    type Err = Error;

    /// Parses the words of a target in any order. A libc alone means Linux on x64, and Linux without a libc means
    /// glibc.
    fn from_str(written: &str) -> Result<Self, Error> {
        let cure = "write one such as linux-x64-musl, linux-arm64-glibc-2.28 or darwin-arm64";
        let invalid = || Error(format!("\"{written}\" is no target; {cure}"));
        let mut normal = written.to_lowercase().replace("x86_64", "x64").replace("linuxmusl", "linux-musl");
        for (word, spaced) in [("glibcxx", "cxx-"), ("glibc", "glibc-"), ("node", "node-")] {
            normal = normal.replace(word, spaced);
        }
        let (mut platform, mut arch, mut libc) = (None, None, None);
        let (mut version, mut glibcxx, mut node) = (None, None, None);
        let mut words = normal.split(['-', '/', '_', '@', ':', ' ']).filter(|word| !word.is_empty());
        while let Some(word) = words.next() {
            let is_repeat = match (word, canonical(PLATFORMS, word)) {
                ("musl" | "glibc" | "gnu", _) => libc.replace(word).is_some(),
                ("node", _) => node.replace(node_major(words.next().ok_or_else(invalid)?)?).is_some(),
                ("cxx", _) => {
                    let number = words.next().filter(|number| number.starts_with("3.4")).and_then(Version::parse);
                    glibcxx.replace(number.ok_or_else(invalid)?).is_some()
                }
                // Alpine would be read as Linux with glibc, which is the opposite of what the user means.
                ("alpine", _) => return Err(invalid()),
                (_, Some(found)) => platform.replace(found).is_some(),
                _ if word.starts_with("2.") => version.replace(Version::parse(word).ok_or_else(invalid)?).is_some(),
                _ => arch.replace(canonical(ARCHES, word).ok_or_else(invalid)?).is_some(),
            };
            if is_repeat {
                return Err(invalid());
            }
        }
        let has_version = version.is_some() || glibcxx.is_some();
        let has_libc = libc.is_some() || has_version;
        let (platform, arch) = match (platform, arch) {
            (None, None) if has_libc => ("linux", "x64"),
            (None, None) if node.is_some() => return Ok(Self { system: None, node }),
            (Some(platform), Some(arch)) if platform == "linux" || !has_libc => (platform, arch),
            _ => return Err(invalid()),
        };
        let libc = match libc {
            Some("musl") if has_version => return Err(invalid()),
            Some("musl") => Libc::Musl,
            _ => Libc::Glibc { version, glibcxx },
        };
        Ok(Self {
            system: Some(Box::new(System { platform, arch, libc: (platform == "linux").then_some(libc) })),
            node,
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut words = Vec::new();
        if let Some(System { platform, arch, libc }) = self.system() {
            words.push(format!("{platform}-{arch}"));
            match libc {
                None => {}
                Some(Libc::Musl) => words.push("musl".to_owned()),
                Some(Libc::Glibc { version, glibcxx }) => {
                    words.push("glibc".to_owned());
                    words.extend(version.iter().map(Version::to_string));
                    words.extend(glibcxx.iter().map(|version| format!("glibcxx-{version}")));
                }
            }
        }
        words.extend(self.node.map(|major| format!("node-{major}")));
        out.write_str(&words.join("-"))
    }
}

impl From<Target> for String {
    fn from(target: Target) -> Self {
        target.to_string()
    }
}
