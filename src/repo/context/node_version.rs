//! The version of Node that a project asks for, and the one on this machine.

use node_semver::Version;
use schemars::JsonSchema;
use serde::Serialize;

use super::Place;
use super::reader::Reader;
use super::warning::WarningId;
use crate::formats::manifest::range;
use crate::limits;
use crate::repo::checkout::{Project, Repo};
use crate::repo::jail;
use crate::support::path;

#[derive(Serialize, JsonSchema)]
pub(super) struct NodeVersion {
    /// From the first of `sources`.
    wanted: Option<String>,
    sources: Vec<Source>,
    /// What `node --version` says here.
    local: Option<String>,
    /// Whether `local` is within `wanted`, where both are known.
    local_fits: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
struct Source {
    #[schemars(extend("enum" = ["engines.node", ".nvmrc", ".node-version", ".tool-versions"]))]
    name: &'static str,
    file: Place,
    value: String,
}

pub(super) fn local(repo: &Repo) -> Option<&str> {
    repo.local_node.get_or_init(|| jail::node_version(&repo.root)).as_deref()
}

/// The version in a version manager's file. Any other text in its place may be a secret that a link led to, and is not repeated.
fn pinned(reader: &Reader, name: &str, file: &str) -> Option<String> {
    let text = reader.text(file, limits::MANIFEST_BYTES)?;
    let mut lines =
        text.lines().map(|line| line.split('#').next().unwrap_or_default().trim()).filter(|line| !line.is_empty());
    let value = match name {
        ".tool-versions" => lines
            .find_map(|line| {
                line.split_once(char::is_whitespace).filter(|(tool, _)| matches!(*tool, "nodejs" | "node"))
            })?
            .1
            .split_whitespace()
            .next()?,
        _ => lines.next().unwrap_or_default(),
    };
    let is_alias = matches!(value, "node" | "stable" | "latest" | "lts" | "system" | "default")
        || value.len() < 20 && value.starts_with("lts/");
    if !is_alias && range::parse(value).is_none() {
        reader.warn(WarningId::DocumentShape, file, "it holds no version of Node");
        return None;
    }
    Some(value.to_owned())
}

pub(super) fn node_version(reader: &Reader, project: Project) -> NodeVersion {
    let engine = project.manifest.and_then(|manifest| manifest.node_engine.clone());
    let mut found =
        Vec::from_iter(engine.map(|value| ("engines.node", path::child(project.folder, "package.json"), value)));
    for name in [".nvmrc", ".node-version", ".tool-versions"] {
        let mut files = path::ancestors(project.folder).map(|folder| path::child(folder, name));
        found.extend(files.find_map(|file| pinned(reader, name, &file).map(|value| (name, file, value))));
    }
    let ranges: Vec<_> = found.iter().map(|(.., value)| range::parse(value)).collect();
    for (index, (name, file, value)) in found.iter().enumerate() {
        let clash =
            found.iter().zip(&ranges).take(index).find(|(_, earlier)| {
                earlier.as_ref().zip(ranges[index].as_ref()).is_some_and(|(a, b)| !a.allows_any(b))
            });
        if let Some(((other, _, wanted), _)) = clash {
            reader.warn(
                WarningId::NodeSourcesDisagree,
                file,
                format!("{name} asks for {value}, but {other} for {wanted}"),
            );
        }
    }
    let local = local(reader.repo);
    let local_fits = ranges
        .first()
        .and_then(Option::as_ref)
        .zip(local.and_then(|local| Version::parse(local).ok()))
        .map(|(range, local)| range.satisfies(&local));
    match (found.first(), local) {
        (_, None) => {
            reader.warn(WarningId::NodeLocalUnknown, "", "node is not on PATH, or did not give its version in time")
        }
        (Some((name, file, _)), _) if ranges[0].is_none() => reader.warn(
            WarningId::NodeNoRange,
            file,
            format!("{name} is no range, so the local version is not held against it"),
        ),
        (Some((name, file, value)), Some(local)) if local_fits == Some(false) => {
            reader.warn(
                WarningId::NodeLocalMismatch,
                file,
                format!("the local Node is {local}, but {name} asks for {value}"),
            );
        }
        _ => {}
    }
    NodeVersion {
        wanted: found.first().map(|(.., value)| value.clone()),
        sources: found.into_iter().map(|(name, file, value)| Source { name, file: Place::of(&file), value }).collect(),
        local: local.map(str::to_owned),
        local_fits,
    }
}
