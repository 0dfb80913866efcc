//! A package as the views see it: one copy, with the indices of all records about it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Capability;
use crate::formats::manifest::naming;
use crate::record::{Scope, vocabulary};
use crate::support::path::relative;

vocabulary! {
    /// How a package comes to be in the input. A `loose` package has no component record: other records name it as
    /// their owner, or it stands for the files outside any package.
    #[non_exhaustive]
    Origin {
        Project = "project",
        Installed = "installed",
        Bundled = "bundled",
        Locked = "locked",
        Loose = "loose",
    }
}

vocabulary! {
    /// The strongest of a package's scopes. `dev` means that only development needs the package.
    Need {
        Runtime = "runtime",
        Optional = "optional",
        Unknown = "unknown",
        Dev = "dev",
    }
}

impl Need {
    /// Returns the strongest of `scopes`, or `Unknown` if there are none.
    pub(super) fn of(scopes: &[Scope]) -> Self {
        let need = |scope: &Scope| match scope {
            Scope::Runtime => Self::Runtime,
            Scope::Optional => Self::Optional,
            Scope::Dev => Self::Dev,
        };
        scopes.iter().map(need).min().unwrap_or(Self::Unknown)
    }

    /// Returns whether production may hold the package. An unknown scope counts as production.
    pub fn is_production(self) -> bool {
        self != Self::Dev
    }

    /// Returns the scope as it is shown in text.
    pub(crate) fn words(self) -> &'static str {
        if self == Self::Unknown { "scope unknown" } else { self.as_str() }
    }
}

/// Identifies one copy of a package.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct PackageRef {
    /// The package's name, or its path if it has none. Files outside any package belong to the package `/`.
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// For a bundled package without `version`: the versions that fit its code best.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub versions: Vec<String>,
    pub path: String,
    pub origin: Origin,
    pub scope: Need,
}

impl PackageRef {
    /// Returns a package of which no other version is in question.
    pub(super) fn new(name: String, version: Option<String>, path: String, origin: Origin, scope: Need) -> Self {
        Self { name, version, versions: Vec::new(), path, origin, scope }
    }

    /// Returns `name@version`, or the name alone if there is no version. Versions that are only likely end in `?`.
    pub fn title(&self) -> String {
        let likely = match &self.versions[..] {
            [] => None,
            [first, _, _, .., last] => Some(format!("{first}…{last}?")),
            few => Some(format!("{}?", few.join("|"))),
        };
        title(&self.name, self.version.as_deref().or(likely.as_deref()))
    }

    /// Describes the package's scope and location, as in `runtime, node_modules/a`.
    pub(crate) fn whereabouts(&self) -> String {
        let place = match self.origin {
            Origin::Locked => "locked, not installed".to_owned(),
            Origin::Bundled => {
                format!("inside {}", relative(self.path.rsplit_once("!/").map_or(&self.path, |(bundle, _)| bundle)))
            }
            Origin::Loose if self.name == "/" => return "files outside any package".to_owned(),
            Origin::Project if self.path == "/" => return "the project".to_owned(),
            _ => relative(&self.path).to_owned(),
        };
        format!("{}, {place}", self.scope.words())
    }
}

/// Returns `name@version` for display. The package `/` is shown as `(root)`.
pub(super) fn title(name: &str, version: Option<&str>) -> String {
    if name == "/" { "(root)".to_owned() } else { naming::label(name, version) }
}

/// One copy of a package. Each number is an index into the records or the packages of the [`super::Inventory`].
pub(crate) struct Package {
    pub id: PackageRef,
    /// Its component records. A bundled package has one for each bundle of its host that holds it.
    pub records: Vec<usize>,
    /// For a bundled package, the package whose bundles hold it.
    pub host: Option<usize>,
    /// For a bundled package, the records of its recovered modules.
    pub modules: Vec<usize>,
    /// Its dependencies, each as the index of the package and the index of the edge record.
    pub needs: Vec<(usize, usize)>,
    /// Its edge records for dependencies that are neither installed nor locked.
    pub missing: Vec<usize>,
    /// Its findings, sorted by capability. Within a capability the best evidence comes first.
    pub findings: Vec<Finding>,
    /// Its diagnostic records.
    pub diagnostics: Vec<usize>,
}

/// A record that shows a capability. Code in a bundle belongs to the package that ships the bundle.
#[derive(Clone, Copy)]
pub(crate) struct Finding {
    pub capability: Capability,
    pub record: usize,
    /// The bundled package that the code comes from, if a source map or its fingerprints tell. That package has the finding too, unless
    /// the bundle holds several versions of it and the scan does not say which one this is.
    pub inside: Option<usize>,
    pub places: Places,
}

/// The places of a record that a finding is about. One edge of a bundle may have places in several packages.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Places {
    All,
    /// Those that lie in no bundled package.
    Own,
    /// Those in one entry of the edge's `inPackages`, with the index of that package's record.
    InPackage {
        entry: usize,
        component: usize,
    },
}

impl Package {
    pub fn new(id: PackageRef) -> Self {
        Self {
            id,
            records: Vec::new(),
            host: None,
            modules: Vec::new(),
            needs: Vec::new(),
            missing: Vec::new(),
            findings: Vec::new(),
            diagnostics: Vec::new(),
        }
    }

    /// Returns each capability of the package with the findings that show it.
    pub fn capabilities(&self) -> impl Iterator<Item = (Capability, &[Finding])> {
        self.findings.chunk_by(|a, b| a.capability == b.capability).map(|group| (group[0].capability, group))
    }

    pub fn can(&self, capability: Capability) -> bool {
        self.findings.iter().any(|finding| finding.capability == capability)
    }

    /// Returns whether the package's own files were in the input, which they are not for a bundled or only locked one.
    pub fn is_present(&self) -> bool {
        !matches!(self.id.origin, Origin::Bundled | Origin::Locked)
    }
}
