//! A package as the views see it: one copy, with all that the records say of it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Capability;
use crate::formats::manifest::naming;
use crate::record::{Scope, vocabulary};
use crate::support::path::relative;

vocabulary! {
    /// How a package comes to be in the input.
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
    /// The strongest of a package's scopes. `dev` is development alone.
    Need {
        Runtime = "runtime",
        Optional = "optional",
        Unknown = "unknown",
        Dev = "dev",
    }
}

impl Need {
    pub(super) fn of(scopes: &[Scope]) -> Self {
        let need = |scope: &Scope| match scope {
            Scope::Runtime => Self::Runtime,
            Scope::Optional => Self::Optional,
            Scope::Dev => Self::Dev,
        };
        scopes.iter().map(need).min().unwrap_or(Self::Unknown)
    }

    /// A package whose scope is not known may run in production, so it counts.
    pub fn is_production(self) -> bool {
        self != Self::Dev
    }

    pub(crate) fn words(self) -> &'static str {
        if self == Self::Unknown { "scope unknown" } else { self.as_str() }
    }
}

/// Names one copy of a package.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct PackageRef {
    /// Its path, where it has no name. Files outside any package are the package `/`.
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    pub path: String,
    pub origin: Origin,
    pub scope: Need,
}

impl PackageRef {
    /// `name@version`.
    pub fn title(&self) -> String {
        title(&self.name, self.version.as_deref())
    }

    /// Its scope, and where it is.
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

pub(super) fn title(name: &str, version: Option<&str>) -> String {
    if name == "/" { "(root)".to_owned() } else { naming::label(name, version) }
}

/// Each number is a place in [`super::Inventory`]'s records or packages.
pub(crate) struct Package {
    pub id: PackageRef,
    /// Its components: one, or for a bundled package one in each bundle of its host.
    pub records: Vec<usize>,
    /// The package whose bundles hold it.
    pub host: Option<usize>,
    /// The packages that it depends on, each with its edge.
    pub needs: Vec<(usize, usize)>,
    /// Its edges to dependencies that are neither installed nor locked.
    pub missing: Vec<usize>,
    /// Sorted by capability, the most telling first.
    pub findings: Vec<Finding>,
    pub diagnostics: Vec<usize>,
}

/// A record that shows a capability. Code in a bundle belongs to the package that ships the bundle.
#[derive(Clone, Copy)]
pub(crate) struct Finding {
    pub capability: Capability,
    pub record: usize,
    /// The bundled package that the code comes from, where a source map tells. That package has the finding too.
    pub inside: Option<usize>,
}

impl Package {
    pub fn new(id: PackageRef) -> Self {
        Self {
            id,
            records: Vec::new(),
            host: None,
            needs: Vec::new(),
            missing: Vec::new(),
            findings: Vec::new(),
            diagnostics: Vec::new(),
        }
    }

    /// The findings of each capability that it has.
    pub fn capabilities(&self) -> impl Iterator<Item = (Capability, &[Finding])> {
        self.findings.chunk_by(|a, b| a.capability == b.capability).map(|group| (group[0].capability, group))
    }

    pub fn can(&self, capability: Capability) -> bool {
        self.findings.iter().any(|finding| finding.capability == capability)
    }

    /// Whether its files were there to read, as its own.
    pub fn is_present(&self) -> bool {
        !matches!(self.id.origin, Origin::Bundled | Origin::Locked)
    }
}
