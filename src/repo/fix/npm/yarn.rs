//! Makes Yarn lock a chosen version.
//!
//! An entry of `yarn.lock` starts with the ranges that lead to it, and Yarn keeps an entry for as long as one of them is
//! asked for. So Yarn first locks the new version in an empty project. That entry then takes the place of the old one, under
//! the ranges that allow it, and Yarn's next run adds what it needs and drops what nothing needs.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use node_semver::Version;

use super::edit::Edit;
use super::lockfile::excludes;
use super::manager::Kind;
use super::plan::Plan;
use crate::formats::manifest::naming;
use crate::limits;
use crate::repo::jail::Jail;
use crate::support::{store, text};

/// One entry of the lockfile.
pub(super) struct Entry<'t> {
    /// The descriptors in its first line, such as `braces@^3.0.2`.
    descriptors: Vec<&'t str>,
    /// Its other lines.
    body: &'t str,
}

/// Returns the package and the range that a descriptor asks for, also through an alias such as `a@npm:b@^1`.
fn target(descriptor: &str) -> Option<(&str, &str)> {
    let (name, range) = naming::split_descriptor(descriptor)?;
    let range = range.trim_start_matches("npm:");
    Some(naming::split_descriptor(range).unwrap_or((name, range)))
}

impl<'t> Entry<'t> {
    pub fn parse(block: &'t str) -> Option<Self> {
        let (head, body) = block.trim_matches('\n').split_once('\n')?;
        let descriptors = head.strip_suffix(':')?.split(", ").map(|descriptor| descriptor.trim_matches('"')).collect();
        Some(Self { descriptors, body })
    }

    /// Returns its version, if it is an entry of this package.
    pub fn version_of(&self, package: &str) -> Option<Version> {
        let stated = self.body.lines().find_map(|line| line.strip_prefix("  version"))?;
        let is_of_package =
            self.descriptors.iter().any(|descriptor| target(descriptor).is_some_and(|(name, _)| name == package));
        Version::parse(stated.trim_matches([':', ' ', '"'])).ok().filter(|_| is_of_package)
    }
}

/// Has Yarn lock one version in an empty project, and returns the lines of its entry.
fn locked_body(plan: &Plan, jail: &Jail, version: &Version) -> io::Result<String> {
    let (client, folder) = (&plan.project.client, store::Folder::create(&jail.place("entry"), &[])?);
    folder.write("yarn.lock", b"")?;
    folder
        .write("package.json", text::json(&serde_json::json!({"dependencies": {plan.package: version}})).as_bytes())?;
    client.require_success(&client.lock(jail, folder.path(), &[])?)?;
    let lock = store::read(&folder.path().join("yarn.lock"), limits::FIX_LOCKFILE_BYTES)?;
    let lock = text::decode(&lock);
    let entry = lock
        .split("\n\n")
        .filter_map(Entry::parse)
        .find(|entry| entry.version_of(plan.package).as_ref() == Some(version));
    entry
        .map(|entry| entry.body.to_owned())
        .ok_or_else(|| io::Error::other(format!("yarn did not lock {}@{version}", plan.package)))
}

/// Returns the project's lockfile with the new versions in place of the old ones.
pub(super) fn with_moves(plan: &Plan, jail: &Jail, edits: &[Edit]) -> io::Result<String> {
    let (lockfile, is_berry) = (&plan.project.lockfile, plan.project.client.kind() == Kind::Berry);
    let moves: BTreeMap<_, _> =
        plan.moves.iter().filter_map(|(&copy, to)| Some((lockfile.version(copy)?, to))).collect();
    let mut descriptors: BTreeMap<&Version, BTreeSet<String>> = BTreeMap::new();
    let (mut blocks, mut taken) = (Vec::new(), BTreeSet::new());
    for block in lockfile.text.trim_end().split("\n\n") {
        let entry = Entry::parse(block);
        match entry.as_ref().and_then(|entry| Some((entry, *moves.get(&entry.version_of(plan.package)?)?))) {
            Some((entry, to)) => {
                let allowing = entry
                    .descriptors
                    .iter()
                    .filter(|descriptor| target(descriptor).is_some_and(|(_, range)| !excludes(range, to)));
                descriptors.entry(to).or_default().extend(allowing.map(|&descriptor| descriptor.to_owned()));
            }
            None => {
                taken.extend(entry.into_iter().flat_map(|entry| entry.descriptors));
                blocks.push(block.to_owned());
            }
        }
    }
    for Edit { name, version, styled, .. } in edits {
        let Some(range) = styled else { continue };
        let protocol = if is_berry && !range.starts_with("npm:") { "npm:" } else { "" };
        descriptors.entry(version).or_default().insert(format!("{name}@{protocol}{range}"));
    }
    for (version, descriptors) in descriptors {
        let body = locked_body(plan, jail, version)?;
        // Yarn merges the entries of one version again.
        let free = descriptors.iter().filter(|descriptor| !taken.contains(descriptor.as_str()));
        blocks.extend(free.map(|descriptor| format!("\"{descriptor}\":\n{body}")));
    }
    if !is_berry {
        // Yarn 1 writes the file in its own form only if it has something to change, such as an entry to drop.
        blocks.push("unused-entry@0.0.0:\n  version \"0.0.0\"".to_owned());
    }
    Ok(blocks.join("\n\n") + "\n")
}
