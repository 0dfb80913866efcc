//! The table in which Yarn's Plug'n'Play says where each package lies. It is read as data; nothing runs.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::{Item, Tree};
use crate::limits;
use crate::record::{Code, Problem};
use crate::support::{path, text};

/// For the folder of each package, the folder that each of its dependencies lies in.
#[derive(Default)]
pub(super) struct Plugged(FxHashMap<String, BTreeMap<String, String>>);

/// Each name with its references. The project itself has `null` for both.
type Registry = Vec<(Option<String>, Vec<(Option<String>, Package)>)>;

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
    Alias(String, String),
}

impl Plugged {
    pub fn dependencies(&self, folder: &str) -> Option<&BTreeMap<String, String>> {
        path::ancestors(folder).take_while(|_| !self.0.is_empty()).find_map(|folder| self.0.get(folder))
    }

    /// What a package lacks, Yarn looks for among the dependencies of the project around it.
    pub fn find(&self, folder: &str, name: &str) -> Option<&str> {
        path::ancestors(folder)
            .take_while(|_| !self.0.is_empty())
            .find_map(|folder| self.0.get(folder)?.get(name))
            .map(String::as_str)
    }

    pub fn zips(&self) -> BTreeSet<&str> {
        self.0
            .keys()
            .filter_map(|folder| folder.split_once("!/"))
            .map(|(zip, _)| zip)
            .filter(|zip| zip.ends_with(".zip"))
            .collect()
    }
}

pub(super) fn read(tree: &Tree) -> (Plugged, Vec<Item>) {
    let (mut plugged, mut problems) = (Plugged::default(), Vec::new());
    for file in
        tree.files().iter().filter(|file| file.path.ends_with("/.pnp.cjs") && !file.path.contains("/node_modules/"))
    {
        let folder = path::parent(&file.path);
        let data = tree.file(&path::child(folder, ".pnp.data.json")).unwrap_or(file);
        let state =
            tree.read(data, limits::LOCKFILE_BYTES, Code::PnpUnread).and_then(|bytes| parse(&text::decode(&bytes)));
        if let Err(problem) = state.and_then(|state| add(&mut plugged, folder, &state.package_registry_data)) {
            problems.push(Item::Problem(data.path.to_string(), problem));
        }
    }
    (plugged, problems)
}

fn parse(text: &str) -> Result<State, Problem> {
    // Yarn 4 holds the JSON in a string, with a backslash before each line break, quote and backslash.
    let quoted = text
        .split_once("RAW_RUNTIME_STATE =")
        .or_else(|| text.split_once("hydrateRuntimeState(JSON.parse("))
        .and_then(|(_, rest)| rest.trim_start().strip_prefix('\''));
    let mut json = String::new();
    let mut characters = quoted.unwrap_or_default().chars().filter(|&character| character != '\r');
    while let Some(character) = characters.next().filter(|&character| character != '\'') {
        json.extend(if character == '\\' { characters.next() } else { Some(character) });
    }
    // Yarn 3 may hold it as an object literal.
    let literal = || text.split_once("return hydrateRuntimeState(").map_or(text, |(_, rest)| rest);
    let state =
        State::deserialize(&mut serde_json::Deserializer::from_str(if quoted.is_some() { &json } else { literal() }));
    state.map_err(|_| {
        Problem::new(
            Code::PnpUnread,
            "Yarn's table of packages is not in a known form; run `yarn install` with Yarn 3 or later",
        )
    })
}

fn add(plugged: &mut Plugged, folder: &str, registry: &Registry) -> Result<(), Problem> {
    let packages = || {
        registry.iter().flat_map(|(name, versions)| {
            versions.iter().map(move |(reference, package)| ((name.as_deref(), reference.as_deref()), package))
        })
    };
    let folders: FxHashMap<_, _> =
        packages().map(|(locator, package)| (locator, location(folder, &package.package_location))).collect();
    for (locator, package) in packages() {
        let Some(own) = &folders[&locator] else { continue };
        let dependencies = plugged.0.entry(own.clone()).or_default();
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
    match folders.values().filter(|folder| folder.is_none()).count() {
        0 => Ok(()),
        count => Err(Problem::new(
            Code::PnpUnread,
            format!(
                "{count} packages lie outside the input; install with `enableGlobalCache: false` to have their code scanned"
            ),
        )),
    }
}

/// The real folder of a location. `__virtual__/<hash>/<n>/` stands for `n` times `../`.
fn location(folder: &str, written: &str) -> Option<String> {
    let real = match written
        .split_once("__virtual__/")
        .map(|(before, rest)| (before, rest.splitn(3, '/').collect::<Vec<_>>()))
    {
        Some((before, parts)) => {
            format!("{before}{}{}", "../".repeat(parts.get(1)?.parse::<u8>().ok()?.into()), parts.get(2)?)
        }
        None => written.to_owned(),
    };
    path::join_within(folder, &real.replacen(".zip/", ".zip!/", 1)).filter(|_| !real.starts_with('/'))
}
