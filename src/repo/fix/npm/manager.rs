//! The package managers that `fix` can drive: which one a project uses, and where its program comes from.

use std::io;
use std::path::Path;

use node_semver::Version;

use crate::formats::lockfile;
use crate::formats::manifest::Manifest;
use crate::limits;
use crate::repo::fix::{Reason, ReasonCode, WorkingCopy};
use crate::repo::jail::{Jail, Tool};
use crate::support::{path, store, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Npm,
    Pnpm,
    /// Yarn 1.
    Classic,
    /// Yarn 2 and later.
    Berry,
}

/// The package manager of a project.
pub(super) struct Manager {
    pub kind: Kind,
    /// The exact release that `packageManager` names.
    declared: Option<Version>,
    /// The major releases that write the project's lockfile, the preferred one first.
    majors: Vec<u64>,
}

/// Returns the major number after a key such as `lockfileVersion:` at the start of a lockfile.
fn format_version(lock: &str, key: &str) -> Option<u64> {
    let (_, rest) = lock.split_once(key)?;
    rest.trim_start_matches([' ', '\'', '"']).split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}

impl Kind {
    pub fn program(self) -> &'static str {
        match self {
            Self::Npm => "npm",
            Self::Pnpm => "pnpm",
            Self::Classic | Self::Berry => "yarn",
        }
    }

    pub fn tool(self) -> Tool {
        if self == Self::Npm { Tool::Npm } else { Tool::Added(self.program()) }
    }

    /// Returns the package that holds its program.
    pub fn package(self) -> &'static str {
        if self == Self::Berry { "@yarnpkg/cli-dist" } else { self.program() }
    }

    /// Returns the names that its lockfile may have. The first that exists counts.
    pub fn lock_names(self) -> &'static [&'static str] {
        lockfile::NAMES.into_iter().find(|names| lockfile::manager(names[0]) == self.program()).unwrap_or_default()
    }
}

impl Manager {
    /// Finds the manager by `packageManager`, or else by the project's files. It refuses one that it cannot drive.
    pub fn of(copy: &WorkingCopy, root: &Manifest) -> io::Result<Result<Self, Reason>> {
        let exists = |name: &&&str| copy.repo.tree.file(&path::child("/", name)).is_some();
        let mut files = lockfile::NAMES[1..].iter().flat_map(|names| *names).chain(&["pnpm-workspace.yaml"]);
        let (name, declared, evidence) = match (root.package_manager.as_deref(), files.find(exists)) {
            (Some(named), _) => {
                let (name, version) = named.split_once('@').unwrap_or((named, ""));
                (name, version.split('+').next().and_then(|version| Version::parse(version).ok()), "packageManager")
            }
            (None, Some(file)) if file.starts_with("pnpm") => ("pnpm", None, *file),
            (None, Some(file)) => (lockfile::manager(file), None, *file),
            (None, None) => ("npm", None, ""),
        };
        let lock = |name| -> io::Result<String> {
            Ok(text::decode(&copy.original(name, limits::FIX_LOCKFILE_BYTES)?.unwrap_or_default()).into_owned())
        };
        let (kind, majors) = match name {
            "npm" => (Kind::Npm, Vec::new()),
            "pnpm" => match format_version(&lock("pnpm-lock.yaml")?, "lockfileVersion:") {
                Some(..=5) => (Kind::Pnpm, vec![7]),
                Some(6) => (Kind::Pnpm, vec![8]),
                _ => (Kind::Pnpm, vec![10, 9]),
            },
            "yarn" => match (lock("yarn.lock")?, &declared) {
                (text, _) if lockfile::is_berry(&text) => {
                    (Kind::Berry, vec![if format_version(&text, "  version:") < Some(8) { 3 } else { 4 }])
                }
                (_, Some(Version { major: 2.., .. })) => (Kind::Berry, Vec::new()),
                _ => (Kind::Classic, vec![1]),
            },
            _ => {
                let cause =
                    format!("this project uses {name}, as {evidence} shows, and only npm, pnpm and Yarn are supported");
                let message = format!("{cause}; upgrade with {name}, then run `node-scan diff`");
                return Ok(Err(Reason::new(ReasonCode::OtherManager, message)));
            }
        };
        let majors = declared.as_ref().map_or(majors, |declared| vec![declared.major]);
        Ok(Ok(Self { kind, declared, majors }))
    }

    /// Returns the major release that is preferred.
    pub fn major(&self) -> u64 {
        self.majors.first().copied().unwrap_or_default()
    }

    /// Returns the release to fetch if the host has none that fits.
    pub fn wanted_range(&self) -> String {
        self.declared.as_ref().map_or_else(|| self.major().to_string(), Version::to_string)
    }

    /// Adds the program in a package's folder to the jail if it is a release that fits, and returns whether it is.
    pub fn add_from(&self, jail: &Jail, folder: &Path) -> io::Result<bool> {
        let bytes = store::read(&folder.join("package.json"), limits::MANIFEST_BYTES).unwrap_or_default();
        let Ok(manifest) = Manifest::parse(&text::decode(&bytes)) else { return Ok(false) };
        let version = manifest.version.as_ref().and_then(|version| Version::parse(version).ok());
        let fits = manifest.name.as_deref() == Some(self.kind.package())
            && version.is_some_and(|version| self.majors.contains(&version.major));
        match manifest.bins.iter().find(|(name, _)| name == self.kind.program()) {
            Some((name, script)) if fits => jail.add_program(name, &folder.join(script), folder).map(|()| true),
            _ => Ok(false),
        }
    }

    /// Adds the host's program to the jail if it has one that fits, and returns whether it has.
    pub fn add_from_host(&self, jail: &Jail) -> io::Result<bool> {
        for script in jail.host_programs(self.kind.program()) {
            if let Some(package) = script.ancestors().nth(2)
                && self.add_from(jail, package)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
