//! What the repository commands know about languages, tools, tests, CI providers and native modules.
//!
//! `repository.toml` and `native_modules.toml` explain the fields.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::wildcard_matches;
use crate::support::path;

pub static REPOSITORY: LazyLock<Repository> = LazyLock::new(|| super::load(include_str!("repository.toml")));
pub static NATIVE_MODULES: LazyLock<NativeModules> = LazyLock::new(|| super::load(include_str!("native_modules.toml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Repository {
    pub languages: BTreeMap<String, Vec<String>>,
    pub formats: BTreeMap<String, Vec<String>>,
    pub framework: Vec<Tool>,
    pub monorepo: Vec<Tool>,
    pub bundler: Vec<Tool>,
    pub platform: Vec<Tool>,
    pub test_framework: Vec<Tool>,
    pub tests: Tests,
    pub commands: Commands,
    pub ci: Vec<Provider>,
}

/// A framework or tool, with the dependencies, files and script commands that show its use.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tool {
    pub name: String,
    pub packages: Vec<String>,
    pub files: Vec<String>,
    pub phrases: Vec<String>,
    pub by_folder: bool,
}

/// The names of the files and folders that hold or serve tests.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tests {
    pub named: Vec<String>,
    pub folders: Vec<String>,
    pub weak_names: Vec<String>,
    pub fixtures: Vec<String>,
    pub aides: Vec<String>,
    pub weak_aides: Vec<String>,
    pub folder_loaders: Vec<String>,
    pub shared: Vec<String>,
    pub file_settings: Vec<String>,
    pub setup: Vec<String>,
    pub built: Vec<String>,
}

/// The words that tell what a shell command is for.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Commands {
    pub runners: Vec<String>,
    pub installs: Vec<String>,
    pub valued: Vec<String>,
    pub compose: Vec<String>,
    pub test: Purpose,
    pub lint: Purpose,
    pub image: Purpose,
}

/// The task names and commands that serve one purpose, such as linting.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Purpose {
    pub tasks: Vec<String>,
    pub phrases: Vec<String>,
}

/// A CI provider, with its pipeline files and the keys in them that matter.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Provider {
    pub name: String,
    pub files: Vec<String>,
    pub folders: Vec<String>,
    pub commands: Vec<String>,
    pub includes: Vec<String>,
    pub image_steps: Vec<String>,
    pub test_steps: Vec<String>,
}

/// The known native modules, and the system packages that they need.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NativeModules {
    pub signs: Vec<String>,
    pub toolchain: SystemPackages,
    pub modules: BTreeMap<String, SystemNeeds>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SystemNeeds {
    /// The packages that are needed to compile the module if no prebuilt binary fits.
    pub build: SystemPackages,
    /// The libraries that such a build links to.
    pub runtime: SystemPackages,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SystemPackages {
    pub debian: Vec<String>,
    pub alpine: Vec<String>,
}

/// Returns whether the rooted path `file` matches one of the file patterns.
///
/// A pattern without `/` matches the file's name, one that starts with `/` matches the whole path, and any other
/// matches the end of the path. `*` is a wildcard in the last segment only.
pub fn matches_file(patterns: &[impl AsRef<str>], file: &str) -> bool {
    let name = path::name(file);
    patterns.iter().map(AsRef::as_ref).any(|pattern| match pattern.rsplit_once('/') {
        None => wildcard_matches(pattern, name),
        Some((folder, last)) if folder.is_empty() || folder.starts_with('/') => {
            wildcard_matches(last, name) && path::parent(file).trim_end_matches('/') == folder
        }
        Some((folder, last)) => {
            wildcard_matches(last, name)
                && path::parent(file).strip_suffix(folder).is_some_and(|above| above.ends_with('/'))
        }
    })
}

/// Returns whether `word` matches one of `words`, in which `*` stands for any text.
pub fn matches_any(words: &[String], word: &str) -> bool {
    words.iter().any(|listed| wildcard_matches(listed, word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_is_a_name_a_rooted_path_or_an_end() {
        assert!(matches_file(&["*.yml"], "/a/b.yml") && matches_file(&["/a/*.yml"], "/a/b.yml"));
        assert!(matches_file(&["/b.*"], "/b.yml") && matches_file(&["a/b.*"], "/x/a/b.js"));
        assert!(
            !matches_file(&["/a/*.yml"], "/a/x/b.yml")
                && !matches_file(&["/b.*"], "/a/b.yml")
                && !matches_file(&["a/b.*"], "/xa/b.js")
        );
    }

    #[test]
    fn no_ending_has_two_languages() {
        let mut endings: Vec<_> = REPOSITORY.languages.values().chain(REPOSITORY.formats.values()).flatten().collect();
        endings.sort();
        assert!(endings.windows(2).all(|pair| pair[0] != pair[1]));
    }
}
