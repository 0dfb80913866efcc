//! Reads `package.json`, in today's spellings and in older ones.
//!
//! The file is deserialised leniently into `RawManifest`, where a field of the wrong type counts as absent. That is
//! then normalised into a [`Manifest`].

mod dependencies;
mod exports;
pub mod naming;
pub mod range;
pub mod script;

use serde::Deserialize;

pub use dependencies::{Declared, Dependency, DependencyKind};
pub use exports::{Entry, Exports};

use crate::formats::document::{self, Entries, Flag, Lenient, Texts};
use crate::record::{Code, Problem};
use crate::support::{path, redact};

/// The fields of a `package.json` that node-scan uses.
#[derive(Clone, Debug, Default)]
pub struct Manifest {
    pub name: Option<String>,
    pub version: Option<String>,
    pub license: Option<String>,
    /// Whether it has `"type": "module"`.
    pub is_module: bool,
    pub is_private: bool,
    /// Whether it is the placeholder that Yarn installs for a package of another platform.
    pub is_mock: bool,
    pub main: Option<String>,
    /// The entry file for bundlers.
    pub module: Option<String>,
    /// The files that `browser` names, as the entry or in place of others.
    pub browser: Vec<String>,
    pub types: Option<String>,
    pub exports: Option<Exports>,
    pub imports: Option<Exports>,
    /// The name and the file of each command in `bin`.
    pub bins: Vec<(String, String)>,
    /// The folder `directories.bin`, in which every file is a command. It is ignored if `bin` lists any.
    pub bin_folder: Option<String>,
    /// The scripts, in the order of the file.
    pub scripts: Entries<String>,
    /// The indices into `scripts`, sorted by name.
    scripts_by_name: Vec<usize>,
    pub dependencies: Vec<Dependency>,
    /// The ranges that Yarn forces on dependencies, by selector.
    pub resolutions: Entries<String>,
    pub workspaces: Vec<String>,
    pub package_manager: Option<String>,
    /// The range in `engines.node`.
    pub node_engine: Option<String>,
    /// Whether it names an `os` or a `cpu`.
    pub is_platform_bound: bool,
    /// Whether it has `"gypfile": false`, which stops npm from building a `binding.gyp`.
    pub declines_gyp: bool,
    /// The URL or repository that npm 6 and older fetched the package from.
    pub resolved: Option<String>,
    /// The `binary` field of node-pre-gyp.
    pub binary: Entries<String>,
}

/// A `package.json` as it is written.
#[derive(Default, Deserialize)]
#[serde(default)]
struct RawManifest {
    name: Lenient<String>,
    version: Lenient<Version>,
    license: Lenient<License>,
    licenses: Lenient<License>,
    r#type: Lenient<String>,
    private: Flag,
    mocked: Flag,
    main: Lenient<String>,
    module: Lenient<String>,
    browser: Lenient<Browser>,
    types: Lenient<String>,
    typings: Lenient<String>,
    exports: Option<Exports>,
    imports: Option<Exports>,
    bin: Lenient<Bin>,
    directories: Entries<String>,
    scripts: Entries<String>,
    resolutions: Entries<String>,
    workspaces: Lenient<Workspaces>,
    #[serde(rename = "packageManager")]
    package_manager: Lenient<String>,
    engines: Entries<String>,
    os: Texts,
    cpu: Texts,
    gypfile: Lenient<bool>,
    #[serde(rename = "_resolved")]
    resolved: Lenient<String>,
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

/// A licence as a name, as a list of alternatives, or as the older object with a `type`.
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
enum Browser {
    Entry(String),
    Replacements(Entries<String>),
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Workspaces {
    Globs(Vec<String>),
    Yarn { packages: Vec<String> },
}

impl License {
    /// Returns the licence as one expression, with alternatives joined by `OR`, or `None` if it is blank.
    pub(crate) fn expression(self) -> Option<String> {
        match self {
            Self::Name(name) | Self::Described { r#type: name } if name.trim().is_empty() => None,
            Self::Name(name) | Self::Described { r#type: name } => Some(name.trim().to_owned()),
            Self::Choice(choices) => {
                let mut names: Vec<_> = choices.into_iter().filter_map(Self::expression).collect();
                if names.len() > 1 { Some(format!("({})", names.join(" OR "))) } else { names.pop() }
            }
        }
    }
}

impl Manifest {
    /// Returns the command of a script, unless it is empty.
    pub fn script(&self, name: &str) -> Option<&str> {
        let scripts = &self.scripts.0;
        let position = self.scripts_by_name.binary_search_by_key(&name, |&index| &scripts[index].0).ok()?;
        Some(scripts[self.scripts_by_name[position]].1.as_str()).filter(|command| !command.is_empty())
    }

    /// Returns the `test` script, unless it is blank or the placeholder of `npm init`.
    pub fn test_script(&self) -> Option<&str> {
        let command = self.scripts.get("test")?.trim();
        if command.is_empty() || script::is_placeholder(command) { None } else { Some(command) }
    }

    /// Parses the text of a `package.json`. It fails only if the text is not a JSON object within the limits.
    pub fn parse(text: &str) -> Result<Self, Problem> {
        let raw: RawManifest = document::typed(document::json(text, Code::ManifestInvalid)?, Code::ManifestInvalid)?;
        let name = raw.name.0.as_deref().and_then(cleaned);
        let version = raw.version.0.and_then(|version| match version {
            Version::Text(text) => {
                // npm reads `v1.0.0` and `=1.0.0` as `1.0.0`.
                let bare = text.trim().trim_start_matches(['v', '=']);
                cleaned(if naming::is_version(bare) { bare } else { &text })
            }
            Version::Number(number) => Some(number.to_string()),
        });
        let workspaces = match raw.workspaces.0 {
            Some(Workspaces::Globs(globs) | Workspaces::Yarn { packages: globs }) => globs,
            None => Vec::new(),
        };
        let command = |file: &str| path::name(file).to_owned();
        let bins = match raw.bin.0 {
            Some(Bin::One(file)) => vec![(command(name.as_deref().unwrap_or(&file)), file)],
            Some(Bin::Files(files)) => files.into_iter().map(|file| (command(&file), file)).collect(),
            Some(Bin::Named(named)) => named.0,
            None => Vec::new(),
        };
        let browser = match raw.browser.0 {
            Some(Browser::Entry(file)) => vec![file],
            Some(Browser::Replacements(files)) => files.0.into_iter().map(|(_, file)| file).collect(),
            None => Vec::new(),
        };
        let mut scripts_by_name: Vec<_> = (0..raw.scripts.0.len()).collect();
        scripts_by_name.sort_by_key(|&index| &raw.scripts.0[index].0);
        Ok(Self {
            license: [raw.license, raw.licenses].into_iter().find_map(|license| cleaned(&license.0?.expression()?)),
            is_module: raw.r#type.0.as_deref() == Some("module"),
            browser,
            is_private: raw.private.0,
            is_mock: raw.mocked.0 && raw.scripts.0.is_empty(),
            main: raw.main.text(),
            module: raw.module.text(),
            types: raw.types.text().or(raw.typings.text()),
            exports: raw.exports,
            imports: raw.imports,
            bin_folder: if bins.is_empty() { raw.directories.get("bin").cloned() } else { None },
            scripts: raw.scripts,
            scripts_by_name,
            resolved: raw.resolved.0,
            dependencies: raw.declared.into_list(),
            resolutions: raw.resolutions,
            workspaces,
            package_manager: raw.package_manager.0.as_deref().and_then(cleaned),
            node_engine: raw.engines.get("node").and_then(|range| cleaned(range)),
            is_platform_bound: !raw.os.0.is_empty() || !raw.cpu.0.is_empty(),
            declines_gyp: raw.gypfile.0 == Some(false),
            binary: raw.binary,
            name,
            version,
            bins,
        })
    }
}

/// Returns the text trimmed and without the credentials of a URL, or `None` if it is blank.
fn cleaned(text: &str) -> Option<String> {
    let text = text.trim();
    if text.is_empty() { None } else { Some(redact::url(text).into_owned()) }
}

/// Returns the workspace globs in a parsed `pnpm-workspace.yaml` or `lerna.json`.
pub fn workspace_globs(document: serde_json::Value) -> Result<Vec<String>, Problem> {
    #[derive(Deserialize)]
    struct Listing {
        #[serde(default)]
        packages: Texts,
    }
    document::typed(document, Code::ManifestInvalid).map(|listing: Listing| listing.packages.0)
}
