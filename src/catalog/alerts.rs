//! The rules for alerts, and the names that they rest on, from `alerts.toml`.

use std::sync::{LazyLock, OnceLock};

use regex::{Regex, RegexBuilder};
use serde::Deserialize;

use super::repository::matches_any;

pub static ALERTS: LazyLock<Alerts> = LazyLock::new(|| super::load(include_str!("alerts.toml")));

/// The contents of `alerts.toml`, which explains the fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Alerts {
    platform_globals: Vec<String>,
    ordinary_writes: Vec<String>,
    sensitive_writes: Vec<String>,
    file_writes: Vec<String>,
    credential_files: Expression,
    piped_download: Expression,
    pub powerful_packages: Vec<String>,
    pub other_source: AlertRule,
    #[serde(rename = "alert")]
    pub rules: Vec<AlertRule>,
}

/// A regular expression that is compiled on first use, because a scan needs none.
#[derive(Deserialize)]
#[serde(transparent)]
struct Expression {
    source: String,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AlertRule {
    pub kind: String,
    pub why: String,
    pub facts: Vec<Tag>,
    #[serde(default)]
    pub near: Vec<Vec<Tag>>,
    #[serde(default)]
    pub lines: u32,
    pub when: Option<Moment>,
    #[serde(default)]
    pub upgrade: bool,
    #[serde(default)]
    pub shows: Vec<Tag>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tag {
    Script,
    Process,
    Command,
    Network,
    Host,
    Evaluate,
    FileWrite,
    Environment,
    Secret,
    Credential,
    PipedDownload,
    Patch,
    Borrowed,
    Native,
    Obfuscated,
    Unread,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Moment {
    Install,
    Load,
}

impl Expression {
    fn is_match(&self, text: &str) -> bool {
        let compile =
            || RegexBuilder::new(&self.source).case_insensitive(true).build().expect("the catalog's pattern is valid");
        self.compiled.get_or_init(compile).is_match(text)
    }
}

impl Alerts {
    pub fn is_platform_global(&self, name: &str) -> bool {
        self.platform_globals.binary_search_by(|known| known.as_str().cmp(name)).is_ok()
    }

    pub fn is_ordinary_write(&self, target: &str) -> bool {
        matches_any(&self.ordinary_writes, target)
    }

    pub fn is_sensitive_write(&self, target: &str) -> bool {
        matches_any(&self.sensitive_writes, target)
    }

    pub fn is_file_write(&self, api: &str) -> bool {
        matches_any(&self.file_writes, api)
    }

    pub fn names_credentials(&self, text: &str) -> bool {
        self.credential_files.is_match(text)
    }

    pub fn is_piped_download(&self, command: &str) -> bool {
        self.piped_download.is_match(command)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_globals_are_sorted() {
        assert!(super::ALERTS.platform_globals.is_sorted());
    }
}
