//! `package.json`, in today's spellings and older ones.

mod dependencies;
mod exports;
pub mod naming;
pub mod range;
pub mod script;

use serde::Deserialize;

pub use dependencies::{Declared, Dependency, DependencyKind};
pub use exports::Exports;

use crate::formats::document::{self, Entries, Flag, Lenient, Texts};
use crate::record::{Code, Problem};

#[derive(Clone, Debug, Default)]
pub struct Manifest {
    pub name: Option<String>,
    pub version: Option<String>,
    pub license: Option<String>,
    /// `"type": "module"`.
    pub is_module: bool,
    pub is_private: bool,
    /// Yarn's stand-in for a package of another platform.
    pub is_mock: bool,
    pub main: Option<String>,
    /// The entry for bundlers.
    pub module: Option<String>,
    pub types: Option<String>,
    pub exports: Option<Exports>,
    pub imports: Option<Exports>,
    /// Each command with its file.
    pub bins: Vec<(String, String)>,
    /// `directories.bin`: every file in it is a command.
    pub bin_folder: Option<String>,
    pub scripts: Entries<String>,
    pub dependencies: Vec<Dependency>,
    pub workspaces: Vec<String>,
    pub package_manager: Option<String>,
    /// `engines.node`.
    pub node_engine: Option<String>,
    /// It names an `os` or a `cpu`.
    pub is_platform_bound: bool,
    /// `"gypfile": false`.
    pub declines_gyp: bool,
    /// The `binary` field of node-pre-gyp.
    pub binary: Entries<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Written {
    name: Lenient<String>,
    version: Lenient<Version>,
    license: Lenient<License>,
    licenses: Lenient<License>,
    r#type: Lenient<String>,
    private: Flag,
    mocked: Flag,
    main: Lenient<String>,
    module: Lenient<String>,
    types: Lenient<String>,
    typings: Lenient<String>,
    exports: Option<Exports>,
    imports: Option<Exports>,
    bin: Lenient<Bin>,
    directories: Entries<String>,
    scripts: Entries<String>,
    workspaces: Lenient<Workspaces>,
    #[serde(rename = "packageManager")]
    package_manager: Lenient<String>,
    engines: Entries<String>,
    os: Texts,
    cpu: Texts,
    gypfile: Lenient<bool>,
    binary: Entries<String>,
    #[serde(flatten)]
    declared: Declared,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Version {
    Text(String),
    Number(serde_json::Number),
}

#[derive(Deserialize)]
#[serde(untagged)]
pub(crate) enum License {
    Name(String),
    Choice(Vec<License>),
    Described { r#type: String },
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Bin {
    One(String),
    Files(Vec<String>),
    Named(Entries<String>),
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Workspaces {
    Globs(Vec<String>),
    Yarn { packages: Vec<String> },
}

impl License {
    pub(crate) fn expression(self) -> Option<String> {
        match self {
            Self::Name(name) | Self::Described { r#type: name } => {
                Some(name.trim().to_owned()).filter(|name| !name.is_empty())
            }
            Self::Choice(choices) => {
                let mut names: Vec<_> = choices.into_iter().filter_map(Self::expression).collect();
                if names.len() > 1 { Some(format!("({})", names.join(" OR "))) } else { names.pop() }
            }
        }
    }
}

impl Manifest {
    pub fn test_script(&self) -> Option<&str> {
        self.scripts
            .get("test")
            .map(|script| script.trim())
            .filter(|script| !script.is_empty() && !script::is_placeholder(script))
    }

    pub fn parse(text: &str) -> Result<Self, Problem> {
        let written: Written = document::typed(document::json(text, Code::ManifestInvalid)?, Code::ManifestInvalid)?;
        let plain =
            |text: &str| Some(crate::support::redact::url(text.trim()).into_owned()).filter(|text| !text.is_empty());
        let name = written.name.0.as_deref().and_then(plain);
        let version = written.version.0.and_then(|version| match version {
            // npm cleans `v1.0.0` and `=1.0.0`.
            Version::Text(text) => plain(
                Some(text.trim().trim_start_matches(['v', '=']))
                    .filter(|rest| naming::is_version(rest))
                    .unwrap_or(&text),
            ),
            Version::Number(number) => Some(number.to_string()),
        });
        let command = |file: &str| crate::support::path::name(file).to_owned();
        let bins = match written.bin.0 {
            Some(Bin::One(file)) => vec![(command(name.as_deref().unwrap_or(&file)), file)],
            Some(Bin::Files(files)) => files.into_iter().map(|file| (command(&file), file)).collect(),
            Some(Bin::Named(named)) => named.0,
            None => Vec::new(),
        };
        Ok(Self {
            license: [written.license, written.licenses]
                .into_iter()
                .find_map(|license| plain(&license.0?.expression()?)),
            is_module: written.r#type.0.as_deref() == Some("module"),
            is_private: written.private.0,
            is_mock: written.mocked.0,
            main: written.main.text(),
            module: written.module.text(),
            types: written.types.text().or(written.typings.text()),
            exports: written.exports,
            imports: written.imports,
            bin_folder: written.directories.get("bin").filter(|_| bins.is_empty()).cloned(),
            scripts: written.scripts,
            dependencies: written.declared.into_list(),
            workspaces: written
                .workspaces
                .0
                .map_or_else(Vec::new, |(Workspaces::Globs(globs) | Workspaces::Yarn { packages: globs })| globs),
            package_manager: written.package_manager.0.as_deref().and_then(plain),
            node_engine: written.engines.get("node").and_then(|range| plain(range)),
            is_platform_bound: !written.os.0.is_empty() || !written.cpu.0.is_empty(),
            declines_gyp: written.gypfile.0 == Some(false),
            binary: written.binary,
            name,
            version,
            bins,
        })
    }
}

/// The globs in `pnpm-workspace.yaml` or `lerna.json`.
pub fn workspace_globs(document: serde_json::Value) -> Result<Vec<String>, Problem> {
    #[derive(Deserialize)]
    struct Listing {
        #[serde(default)]
        packages: Texts,
    }
    document::typed(document, Code::ManifestInvalid).map(|listing: Listing| listing.packages.0)
}
