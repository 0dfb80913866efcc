//! Chooses which of a repository's settings reach a package manager that has the network.
//!
//! Those files can name registries, and programs or plugins to run. Unless the user trusts them, only the keys that shape
//! the tree of packages are kept.

use std::io;

use serde_json::{Map, Value};

use crate::formats::document::Spanned;
use crate::record::Code;
use crate::support::text;

pub(super) const NPMRC: &str = ".npmrc";
pub(super) const YARNRC: &str = ".yarnrc";
pub(super) const BERRY_SETTINGS: &str = ".yarnrc.yml";
pub(super) const PNPM_SETTINGS: &str = "pnpm-workspace.yaml";

/// The keys that name no host, file or program, in lower case and without dashes. The managers share many of them.
#[rustfmt::skip]
const HARMLESS_KEYS: [&str; 64] = [
    "audit", "before", "enginestrict", "formatpackagelock", "fund", "ignorescripts", "installlinks", "installstrategy",
    "legacypeerdeps", "lockfileversion", "minreleaseage", "omitlockfileregistryresolved", "preferdedupe", "saveexact",
    "saveprefix", "strictpeerdeps", "updatenotifier",
    // pnpm
    "packages", "catalog", "catalogs", "catalogmode", "overrides", "packageextensions", "patcheddependencies",
    "peerdependencyrules", "alloweddeprecatedversions", "ignoredoptionaldependencies", "supportedarchitectures",
    "onlybuiltdependencies", "ignoredbuiltdependencies", "neverbuiltdependencies", "allowbuilds", "autoinstallpeers",
    "dedupepeerdependents", "dedupedirectdeps", "strictpeerdependencies", "resolvepeersfromworkspaceroot",
    "excludelinksfromlockfile", "injectworkspacepackages", "linkworkspacepackages", "preferworkspacepackages",
    "saveworkspaceprotocol", "hoist", "hoistpattern", "publichoistpattern", "shamefullyhoist", "nodelinker",
    "resolutionmode", "minimumreleaseage", "minimumreleaseageexclude", "peerssuffixmaxlength", "enableprepostscripts",
    "shellemulator", "ignoreworkspacerootcheck",
    // Yarn
    "compressionlevel", "defaultsemverrangeprefix", "enabletransparentworkspaces", "enablescripts", "enabletelemetry",
    "enableglobalcache", "nmhoistinglimits", "nmmode", "logfilters", "npmminimalagegate",
];

/// The keys that choose a release of the manager. They are always left out, because the jail brings its own.
const RELEASE_KEYS: [&str; 2] = ["yarnpath", "managepackagemanagerversions"];

/// Keeps the settings that may be used, and notes the others.
pub(super) struct Filter {
    pub is_trusted: bool,
    /// The file and the name of each setting that was left out.
    pub ignored: Vec<(&'static str, String)>,
}

impl Filter {
    fn allows(&mut self, file: &'static str, key: &str, value: &str) -> bool {
        let plain: String =
            key.trim_end_matches("[]").chars().filter(|&letter| letter != '-').collect::<String>().to_lowercase();
        if RELEASE_KEYS.contains(&&*plain) {
            return false;
        }
        let is_allowed = self.is_trusted || HARMLESS_KEYS.contains(&&*plain) && !value.contains("${");
        if !is_allowed {
            self.ignored.push((file, text::truncate(key, 80).to_owned()));
        }
        is_allowed
    }

    /// Returns the allowed lines of an `.npmrc` or a `.yarnrc`.
    pub fn lines(&mut self, file: &'static str, text: &str) -> String {
        let separator = if file == NPMRC { '=' } else { ' ' };
        let mut kept = String::new();
        for line in
            text.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(['#', ';']))
        {
            let key = match line.split_once(separator) {
                Some((key, _)) => key.trim(),
                // A key without a value means `true`. Any other such line may be a secret, so it is not named.
                None if HARMLESS_KEYS.contains(&&*line.replace('-', "")) => line,
                None => "a line without =",
            };
            if self.allows(file, key, line) {
                kept.extend([line, "\n"]);
            }
        }
        kept
    }

    /// Returns the allowed entries of a file of YAML.
    pub fn yaml(&mut self, file: &'static str, text: &str) -> io::Result<Map<String, Value>> {
        let documents = Spanned::yaml(text, Code::ManifestInvalid);
        let documents =
            documents.map_err(|problem| io::Error::other(format!("cannot read {file}: {}", problem.message)))?;
        let entries =
            documents.iter().take(1).flat_map(Spanned::entries).map(|entry| (entry.key.clone(), entry.value.value()));
        Ok(entries.filter(|(key, value)| self.allows(file, key, &value.to_string())).collect())
    }
}
