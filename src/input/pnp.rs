//! Reads the table in which Yarn's Plug'n'Play says where each package lies.
//!
//! The table is JSON, in `.pnp.data.json` or embedded in `.pnp.cjs`. It is cut out as text, so nothing runs.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::record::{Code, Problem};
use crate::support::path;

/// Maps the folder of each package to its dependencies.
#[derive(Default)]
pub(super) struct PnpTable(FxHashMap<String, Dependencies>);

/// Maps the name of each dependency to its folder.
type Dependencies = BTreeMap<String, String>;

/// Each package name, with each of its references (Yarn's word for a version). The project has `null` for both.
type Registry = Vec<(Option<String>, Vec<(Option<String>, Package)>)>;

/// The part of Yarn's runtime state that is needed here.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct State {
    package_registry_data: Registry,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Package {
    package_location: String,
    package_dependencies: Vec<(String, Option<Reference>)>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Reference {
    Plain(String),
    /// The real name of an aliased package, and its reference.
    Alias(String, String),
}

impl PnpTable {
    /// Yields the dependencies of each package that holds `folder`, the innermost first.
    fn enclosing(&self, folder: &str) -> impl Iterator<Item = &Dependencies> {
        // Most trees have no table, and then no folder needs to be hashed.
        path::ancestors(folder).take_while(|_| !self.0.is_empty()).filter_map(|folder| self.0.get(folder))
    }

    /// Returns the dependencies of the package that holds `folder`.
    pub fn dependencies(&self, folder: &str) -> Option<&Dependencies> {
        self.enclosing(folder).next()
    }

    /// Returns the folder of the package `name` for code in `folder`.
    /// Like Yarn, it falls back to the dependencies of the project around a package.
    pub fn find(&self, folder: &str, name: &str) -> Option<&str> {
        self.enclosing(folder).find_map(|dependencies| dependencies.get(name)).map(String::as_str)
    }

    /// Returns the paths of the zip archives that hold packages.
    pub fn zips(&self) -> BTreeSet<&str> {
        let archives = self.0.keys().filter_map(|folder| Some(folder.rsplit_once("!/")?.0));
        archives.filter(|archive| archive.ends_with(".zip")).collect()
    }

    /// Adds the table of the project in `folder`. If some packages lie outside the input, it adds the rest and fails.
    pub fn add(&mut self, folder: &str, text: &str) -> Result<(), Problem> {
        let registry = parse(text)?.package_registry_data;
        let mut packages = Vec::new();
        for (name, versions) in &registry {
            for (reference, package) in versions {
                packages.push(((name.as_deref(), reference.as_deref()), package));
            }
        }
        let folders: FxHashMap<_, _> =
            packages.iter().map(|&(locator, package)| (locator, location(folder, &package.package_location))).collect();
        for (locator, package) in packages {
            let Some(own) = &folders[&locator] else { continue };
            let dependencies = self.0.entry(own.clone()).or_default();
            for (alias, reference) in &package.package_dependencies {
                let (name, reference) = match reference {
                    Some(Reference::Plain(reference)) => (alias, reference),
                    Some(Reference::Alias(name, reference)) => (name, reference),
                    None => continue,
                };
                if let Some(Some(target)) = folders.get(&(Some(name.as_str()), Some(reference.as_str()))) {
                    dependencies.entry(alias.clone()).or_insert_with(|| target.clone());
                }
            }
        }
        let outside = folders.values().filter(|folder| folder.is_none()).count();
        if outside > 0 {
            let cure = "install with `enableGlobalCache: false` to have their code scanned";
            return Err(Problem::new(Code::PnpUnread, format!("{outside} packages lie outside the input; {cure}")));
        }
        Ok(())
    }
}

/// Parses the state from the text of `.pnp.cjs` or `.pnp.data.json`.
fn parse(text: &str) -> Result<State, Problem> {
    let quoted = string_literal(text);
    // Yarn 3 may hold the state as an object literal. The code that follows the object is ignored.
    let object_literal = || text.split_once("return hydrateRuntimeState(").map_or(text, |(_, rest)| rest);
    let json = quoted.as_deref().unwrap_or_else(object_literal);
    State::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(|_| {
        let message = "Yarn's table of packages is not in a known form; run `yarn install` with Yarn 3 or later";
        Problem::new(Code::PnpUnread, message)
    })
}

/// Returns the JSON of a loader that holds it in a string, as that of Yarn 4 does.
/// The string has a backslash before each line break, quote and backslash.
fn string_literal(text: &str) -> Option<String> {
    let (_, rest) =
        text.split_once("RAW_RUNTIME_STATE =").or_else(|| text.split_once("hydrateRuntimeState(JSON.parse("))?;
    let mut characters = rest.trim_start().strip_prefix('\'')?.chars().filter(|&character| character != '\r');
    let mut json = String::new();
    while let Some(character) = characters.next() {
        match character {
            '\'' => break,
            '\\' => json.extend(characters.next()),
            _ => json.push(character),
        }
    }
    Some(json)
}

/// Returns the rooted folder for a package's location, or `None` if it lies outside the input.
fn location(folder: &str, written: &str) -> Option<String> {
    let mut relative = written.to_owned();
    // `__virtual__/<hash>/<n>/` stands for `n` times `../`.
    if let Some((before, rest)) = written.split_once("__virtual__/") {
        let (_hash, rest) = rest.split_once('/')?;
        let (depth, after) = rest.split_once('/')?;
        relative = format!("{before}{}{after}", "../".repeat(depth.parse::<u8>().ok()?.into()));
    }
    if relative.starts_with('/') {
        return None;
    }
    path::join_within(folder, &relative.replacen(".zip/", ".zip!/", 1))
}
