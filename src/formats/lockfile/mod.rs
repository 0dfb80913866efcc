//! The lockfiles of npm, pnpm, Yarn and Bun, read into one graph.

mod berry;
mod bun;
mod classic;
mod npm;
mod pnpm;

use rustc_hash::FxHashMap;

use crate::formats::manifest::{Dependency, naming};
use crate::record::{Code, Problem};

/// The names of lockfiles. One hides the next where that is its older form.
pub const NAMES: [&[&str]; 4] =
    [&["npm-shrinkwrap.json", "package-lock.json"], &["pnpm-lock.yaml"], &["yarn.lock"], &["bun.lock", "bun.lockb"]];

#[derive(Debug, Default)]
pub struct Lock {
    pub packages: Vec<Locked>,
    /// The project and its workspaces, where the format lists them.
    pub importers: Vec<Importer>,
    /// It lists no peers, and its manager keeps an optional peer wherever one is in reach.
    pub keeps_optional_peers: bool,
    /// For formats without importers: what `name@spec`, or else a name, leads to.
    descriptors: FxHashMap<String, Link>,
}

#[derive(Debug, Default)]
pub struct Locked {
    pub name: String,
    /// Only an exact version that the lockfile states.
    pub version: Option<String>,
    pub integrity: Option<String>,
    pub license: Option<String>,
    /// Where it comes from, if not from a registry.
    pub source: Option<String>,
    /// What npm's lockfile has as `resolved`.
    pub url: Option<String>,
    /// Where npm installs it, relative to the lockfile.
    pub folder: Option<String>,
    pub needs: Vec<Need>,
}

#[derive(Debug, Default)]
pub struct Importer {
    /// Relative to the lockfile.
    pub folder: String,
    pub name: Option<String>,
    pub version: Option<String>,
    pub needs: Vec<Need>,
    /// The format does not tell development dependencies from others.
    pub mixes_kinds: bool,
}

#[derive(Clone, Debug)]
pub struct Need {
    pub dependency: Dependency,
    pub to: Option<Link>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Link {
    /// By its place in [`Lock::packages`].
    Package(usize),
    /// A workspace or a linked folder, relative to the lockfile.
    Folder(String),
}

/// The package manager that writes one of the [`NAMES`].
pub fn manager(name: &str) -> &'static str {
    match name {
        "pnpm-lock.yaml" => "pnpm",
        "yarn.lock" => "yarn",
        "bun.lock" | "bun.lockb" => "bun",
        _ => "npm",
    }
}

/// Whether a `yarn.lock` is that of Yarn 2 or later.
pub fn is_berry(text: &str) -> bool {
    text.lines().any(|line| line.trim_start_matches('"').starts_with("__metadata"))
}

impl Lock {
    /// Reads the lockfile of one of the [`NAMES`].
    pub fn parse(name: &str, text: &str) -> Result<Self, Problem> {
        let manager = manager(name);
        if name == "bun.lockb" {
            let cure = "run `bun install --save-text-lockfile --frozen-lockfile --lockfile-only` to get a bun.lock";
            return Err(Problem::new(Code::LockfileUnsupported, format!("Bun's binary lockfile is not read; {cure}")));
        }
        if let Some(line) = text.lines().position(|line| line.starts_with("<<<<<<<") || line.starts_with(">>>>>>>")) {
            let message = format!(
                "line {} is a merge-conflict marker; resolve the conflict, or run `{manager} install` to rewrite the file",
                line + 1
            );
            return Err(Problem::new(Code::LockfileConflict, message));
        }
        match manager {
            "pnpm" => pnpm::read(text),
            "yarn" if is_berry(text) => berry::read(text),
            "yarn" => classic::read(text),
            "bun" => bun::read(text),
            _ => npm::read(text),
        }
    }

    /// What a project's dependency is locked to, in a format without importers.
    pub fn lookup(&self, dependency: &Dependency) -> Option<&Link> {
        self.descriptors
            .get(&format!("{}@{}", dependency.name, dependency.spec))
            .or_else(|| self.descriptors.get(&dependency.name))
    }
}

impl Locked {
    /// A package whose reference is a version, or else says where it comes from.
    fn new(name: &str, reference: &str) -> Self {
        let exact = naming::is_version(reference);
        let source = is_source(reference).then(|| reference.to_owned());
        Self { name: name.to_owned(), version: exact.then(|| reference.to_owned()), source, ..Self::default() }
    }
}

/// Whether a spec names a repository, a URL or a file, and not a registry's range, tag or alias.
fn is_source(spec: &str) -> bool {
    !["npm:", "jsr:", "catalog:", "workspace:", "patch:"].iter().any(|protocol| spec.starts_with(protocol))
        && spec.contains([':', '/'])
}

fn version(text: Option<String>) -> Option<String> {
    text.filter(|text| naming::is_version(text) && text != "0.0.0-use.local")
}

fn link_all(dependencies: Vec<Dependency>, mut link: impl FnMut(&Dependency) -> Option<Link>) -> Vec<Need> {
    dependencies.into_iter().map(|dependency| Need { to: link(&dependency), dependency }).collect()
}

fn invalid(message: impl AsRef<str>) -> Problem {
    Problem::new(Code::LockfileInvalid, message)
}

fn unsupported(manager: &str, version: impl std::fmt::Display) -> Problem {
    Problem::new(
        Code::LockfileUnsupported,
        format!("version {version} of {manager}'s lockfile is not known to this release"),
    )
}
