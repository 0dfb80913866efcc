//! Finds the version of Node that a project asks for, and compares it with the one on this machine.

use node_semver::Version;
use schemars::JsonSchema;
use serde::Serialize;

use super::reader::Reader;
use super::repo_path::RepoPath;
use super::warning::WarningId;
use crate::formats::manifest::range;
use crate::limits;
use crate::repo::checkout::{Project, Repo};
use crate::repo::jail;
use crate::support::path;

/// The sources of a version, in the order in which they win. All but the first are the names of files.
const SOURCES: [&str; 4] = ["engines.node", ".nvmrc", ".node-version", ".tool-versions"];

#[derive(Serialize, JsonSchema)]
pub(super) struct NodeVersion {
    /// The value of the first of `sources`.
    wanted: Option<String>,
    sources: Vec<Source>,
    /// What `node --version` says on this machine.
    local: Option<String>,
    /// Whether `local` is within `wanted`, where both are known.
    local_fits: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
struct Source {
    #[schemars(extend("enum" = SOURCES))]
    name: &'static str,
    file: RepoPath,
    value: String,
}

/// Returns the host's version of Node. Node is started at most once for a repository.
pub(super) fn local(repo: &Repo) -> Option<&str> {
    repo.local_node.get_or_init(|| jail::node_version(&repo.root)).as_deref()
}

/// Returns the version or alias in a version manager's file.
///
/// Any other text gives a warning that does not quote it, because the file may be a link to a secret.
fn pinned_version(reader: &Reader, file: &str) -> Option<String> {
    let text = reader.text(file, limits::MANIFEST_BYTES)?;
    let mut lines =
        text.lines().map(|line| line.split('#').next().unwrap_or_default().trim()).filter(|line| !line.is_empty());
    let value = if path::name(file) == ".tool-versions" {
        let mut tools = lines.filter_map(|line| line.split_once(char::is_whitespace));
        let (_, versions) = tools.find(|(tool, _)| matches!(*tool, "nodejs" | "node"))?;
        versions.split_whitespace().next()?
    } else {
        lines.next().unwrap_or_default()
    };
    let is_alias = matches!(value, "node" | "stable" | "latest" | "lts" | "system" | "default")
        || value.len() < 20 && value.starts_with("lts/");
    if !is_alias && range::parse(value).is_none() {
        reader.warn(WarningId::DocumentShape, file, "it holds no version of Node");
        return None;
    }
    Some(value.to_owned())
}

/// Reads every source of a version, and warns where they disagree with each other or with the local Node.
pub(super) fn read(reader: &Reader, project: Project) -> NodeVersion {
    // Each entry has the name of a source, its file and its value.
    let mut found = Vec::new();
    if let Some(value) = project.manifest.and_then(|manifest| manifest.node_engine.clone()) {
        found.push((SOURCES[0], project.manifest_path(), value));
    }
    for &name in &SOURCES[1..] {
        let mut files = path::ancestors(project.folder).map(|folder| path::child(folder, name));
        found.extend(files.find_map(|file| pinned_version(reader, &file).map(|value| (name, file, value))));
    }

    let ranges: Vec<_> = found.iter().map(|(.., value)| range::parse(value)).collect();
    for (index, (name, file, value)) in found.iter().enumerate() {
        let Some(range) = &ranges[index] else { continue };
        let mut earlier = ranges[..index].iter();
        if let Some(other) = earlier.position(|other| other.as_ref().is_some_and(|other| !other.allows_any(range))) {
            let (other_name, _, other_value) = &found[other];
            let message = format!("{name} asks for {value}, but {other_name} for {other_value}");
            reader.warn(WarningId::NodeSourcesDisagree, file, message);
        }
    }

    let local = local(reader.repo);
    let wanted_range = ranges.first().and_then(Option::as_ref);
    let local_fits = local.and_then(|local| Some(wanted_range?.satisfies(&Version::parse(local).ok()?)));
    match (found.first(), local) {
        (_, None) => {
            reader.warn(WarningId::NodeLocalUnknown, "", "node is not on PATH, or did not give its version in time")
        }
        (Some((name, file, _)), _) if wanted_range.is_none() => {
            let message = format!("{name} is no range, so the local version is not held against it");
            reader.warn(WarningId::NodeNoRange, file, message);
        }
        (Some((name, file, value)), Some(local)) if local_fits == Some(false) => {
            let message = format!("the local Node is {local}, but {name} asks for {value}");
            reader.warn(WarningId::NodeLocalMismatch, file, message);
        }
        _ => {}
    }
    let wanted = found.first().map(|(.., value)| value.clone());
    let sources = found.into_iter().map(|(name, file, value)| Source { name, file: RepoPath::of(&file), value });
    NodeVersion { wanted, sources: sources.collect(), local: local.map(str::to_owned), local_fits }
}
