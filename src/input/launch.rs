//! The part of a container image's configuration that says what the container runs.

use serde::Deserialize;

/// The command that a container of the image starts, with its working folder and environment.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Launch {
    pub entrypoint: Option<Vec<String>>,
    pub cmd: Option<Vec<String>>,
    pub working_dir: Option<String>,
    env: Option<Vec<String>>,
}

impl Launch {
    /// Yields the name and the value of each environment variable that the image sets.
    pub(crate) fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.env.iter().flatten().filter_map(|setting| setting.split_once('='))
    }

    /// Returns the value that the image gives to an environment variable, or `None` if it sets none.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.env.iter().flatten().find_map(|setting| setting.strip_prefix(name)?.strip_prefix('='))
    }
}
