//! Reads the dependency fields of a manifest into one list. Lockfiles repeat these fields, so their readers use it too.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use crate::formats::document::{Entries, Flag, Lenient, Texts};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DependencyKind {
    Normal,
    Peer,
    Optional,
    OptionalPeer,
    Dev,
}

impl DependencyKind {
    /// Returns the field of `package.json` that lists dependencies of this kind.
    pub fn field(self) -> &'static str {
        match self {
            Self::Normal => "dependencies",
            Self::Peer | Self::OptionalPeer => "peerDependencies",
            Self::Optional => "optionalDependencies",
            Self::Dev => "devDependencies",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Dependency {
    /// The name that code imports, which may be an alias.
    pub name: String,
    /// The range, URL or other reference, as written.
    pub spec: String,
    pub kind: DependencyKind,
}

/// The dependency fields as they are written.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Declared {
    pub dependencies: Entries<String>,
    optional_dependencies: Entries<String>,
    dev_dependencies: Entries<String>,
    peer_dependencies: Entries<String>,
    peer_dependencies_meta: Entries<Meta>,
    /// Yarn Berry's lockfile marks optional dependencies here.
    dependencies_meta: Entries<Meta>,
    /// Bun's lockfile lists optional peers here.
    optional_peers: Texts,
    bundle_dependencies: Lenient<Vec<String>>,
    bundled_dependencies: Lenient<Vec<String>>,
}

/// An entry of `peerDependenciesMeta` or `dependenciesMeta`.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Meta {
    optional: Flag,
}

impl Declared {
    /// Returns the names of the dependencies that come inside the package's own tarball.
    pub fn bundled(&self) -> BTreeSet<String> {
        [&self.bundle_dependencies, &self.bundled_dependencies]
            .into_iter()
            .flat_map(|names| &names.0)
            .flatten()
            .cloned()
            .collect()
    }

    /// Returns all dependencies, sorted by name and kind. As in npm, an optional dependency replaces a plain one of the
    /// same name.
    pub fn into_list(self) -> Vec<Dependency> {
        use DependencyKind::*;
        let bundled = self.bundled();
        let marked = |meta: Entries<Meta>| meta.0.into_iter().filter(|(_, meta)| meta.optional.0).map(|(name, _)| name);
        let optional: BTreeSet<_> = marked(self.dependencies_meta).collect();
        let optional_peers: BTreeSet<_> = marked(self.peer_dependencies_meta).chain(self.optional_peers.0).collect();

        let mut installed: BTreeMap<_, _> = bundled.into_iter().map(|name| (name, ("*".to_owned(), Normal))).collect();
        installed.extend(self.dependencies.0.into_iter().map(|(name, spec)| {
            let kind = if optional.contains(&name) { Optional } else { Normal };
            (name, (spec, kind))
        }));
        installed.extend(self.optional_dependencies.0.into_iter().map(|(name, spec)| (name, (spec, Optional))));

        let mut list: Vec<_> =
            installed.into_iter().map(|(name, (spec, kind))| Dependency { name, spec, kind }).collect();
        list.extend(self.dev_dependencies.0.into_iter().map(|(name, spec)| Dependency { name, spec, kind: Dev }));
        list.extend(self.peer_dependencies.0.into_iter().map(|(name, spec)| {
            let kind = if optional_peers.contains(&name) { OptionalPeer } else { Peer };
            Dependency { name, spec, kind }
        }));
        list.sort_by(|a, b| (&a.name, a.kind).cmp(&(&b.name, b.kind)));
        list
    }
}
