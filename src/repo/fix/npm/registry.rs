//! Asks the registry which versions of a package there are, and what they depend on. npm does the asking, whichever manager
//! writes the lockfile.

use std::collections::BTreeMap;
use std::io;

use node_semver::{Range, Version};
use serde::Deserialize;

use super::client::{Client, failure};
use super::lockfile::Lockfile;
use super::manager::Kind;
use crate::formats::manifest::naming;
use crate::limits;
use crate::repo::jail::Jail;
use crate::support::store;

/// The fields of a published `package.json` that say what it depends on.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Published {
    dependencies: BTreeMap<String, String>,
    optional_dependencies: BTreeMap<String, String>,
}

impl Client {
    /// Returns the range that a published package states for each of its dependencies.
    pub fn published_ranges(&self, jail: &Jail, name: &str, version: &str) -> io::Result<BTreeMap<String, String>> {
        if !naming::is_name(name) || name.starts_with('-') {
            return Ok(BTreeMap::new());
        }
        let folder = store::Folder::create(&jail.place("probe"), &[])?;
        let question =
            [format!("{name}@{version}"), "name".into(), "dependencies".into(), "optionalDependencies".into()];
        let output = self.npm(jail, folder.path(), "view --json --loglevel=error", &question)?;
        if !output.passed() {
            return Err(failure(Kind::Npm, &output));
        }
        let Published { mut dependencies, optional_dependencies } =
            serde_json::from_str(&output.log).unwrap_or_default();
        dependencies.extend(optional_dependencies);
        Ok(dependencies)
    }

    /// Returns the version that npm locks for a range in an otherwise empty project, or `None` if none is published.
    fn pick(&self, jail: &Jail, package: &str, range: &str) -> io::Result<Option<Version>> {
        let folder = store::Folder::create(&jail.place("probe"), &[])?;
        folder.remove("package-lock.json")?;
        folder.write("package.json", serde_json::json!({"dependencies": {package: range}}).to_string().as_bytes())?;
        let flags = ["--legacy-peer-deps", "--force", "--lockfile-version=3"].map(str::to_owned);
        let output = self.npm(jail, folder.path(), "install --package-lock-only", &flags)?;
        match folder.read("package-lock.json", limits::FIX_LOCKFILE_BYTES + 1) {
            Some(bytes) if output.passed() => {
                let lockfile = Lockfile::read("package-lock.json", &bytes, None)?;
                let top_level = format!("node_modules/{package}");
                let found = lockfile.copies(package).find(|(copy, _)| lockfile.folder(*copy) == top_level);
                Ok(found.map(|(_, version)| version))
            }
            _ if output.log.contains(&format!("No matching version found for {package}@")) => Ok(None),
            _ => Err(failure(Kind::Npm, &output)),
        }
    }

    /// Returns the lowest published version in a range, or `None` if there is none.
    /// npm only ever picks the highest, so the range is cut off below each pick until nothing is left in it.
    pub fn lowest(&self, jail: &Jail, package: &str, range: &Range) -> io::Result<Option<Version>> {
        let Some(least) = range.min_version() else { return Ok(None) };
        if range.satisfies(&least) && self.pick(jail, package, &least.to_string())?.is_some() {
            return Ok(Some(least));
        }
        let pick_below = |end: Option<&Version>| match end.and_then(|end| Range::parse(format!("<{end}")).ok()) {
            Some(below) => range.intersect(&below).map_or(Ok(None), |both| self.pick(jail, package, &both.to_string())),
            None => self.pick(jail, package, &range.to_string()),
        };
        // To start low, it tries the first minor release, then the first major release, and only then the whole range.
        let next_minor = Version::from((least.major, least.minor + 1, 0));
        let next_major = Version::from((least.major + 1, 0, 0));
        let ends = [Some(&next_minor), Some(&next_major), None];
        let first = ends.into_iter().find_map(|end| pick_below(end).transpose());
        let Some(mut lowest) = first.transpose()? else { return Ok(None) };
        let steps = limits::FIX_PROBES;
        for _ in 0..steps {
            match pick_below(Some(&lowest))? {
                Some(lower) => lowest = lower,
                None => return Ok(Some(lowest)),
            }
        }
        let cause = format!("the lowest version of {package} in {range} was not found in {steps} steps");
        Err(io::Error::other(format!("{cause}; name it with --to")))
    }
}
