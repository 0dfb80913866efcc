//! Works out which file a loader such as node-gyp-build takes on a target.
//!
//! These loaders go by the names of files and folders alone. They take one file, and fail if it does not load, however
//! good the files beside it are.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::catalog::{Loader, Pick, wildcard_matches};
use crate::support::path;
use crate::views::target::{System, Target};

/// Returns the files among `candidates` that a loader may take when it searches `root`. There are several only if the
/// target leaves open something that the loader goes by.
pub(super) fn picked<'r>(loader: &Loader, root: &str, candidates: &BTreeSet<&'r str>, target: &Target) -> Vec<&'r str> {
    let all = || candidates.iter().copied();
    let in_folder = |folder: &str| {
        let folder = path::join(root, folder);
        all().filter(move |file| wildcard_matches(&folder, path::parent(file)))
    };
    for folder in loader.search.iter().map(|glob| glob.rsplit_once('/').map_or("", |(folder, _)| folder)) {
        if !folder.contains('*') {
            if let Some(first) = in_folder(folder).next() {
                return vec![first];
            }
        } else if loader.pick == Pick::First {
            // A star stands for words that name the system.
            let named: Vec<_> = in_folder(folder).filter(|file| target.may_be_in(&file[root.len()..])).collect();
            if !named.is_empty() {
                return named;
            }
        }
    }
    if loader.pick == Pick::First {
        return Vec::new();
    }
    let Some(system) = target.system() else { return all().collect() };

    let older = by_older_names(root, candidates, system, target);
    if !older.is_empty() {
        return older;
    }

    // A folder for one processor is preferred to one for several.
    let folders = in_folder("prebuilds/*").map(path::parent);
    let folder = folders.filter_map(|folder| Some((processors(path::name(folder), system)?, folder))).min();
    let prebuilt =
        by_tags(all().filter(|file| folder.is_some_and(|(_, folder)| path::parent(file) == folder)), system, target);
    if !prebuilt.is_empty() || !loader.platform_packages {
        return prebuilt;
    }
    let ending = format!("-{}-{}", system.platform, system.arch);
    by_tags(all().filter(|file| path::parent(file).ends_with(&ending)), system, target)
}

/// Returns the prebuilds that node-gyp-build 3 takes. It has the libc in the folder's name, as in
/// `linuxmusl-x64/node-napi.node`, and no tags.
fn by_older_names<'r>(root: &str, candidates: &BTreeSet<&'r str>, system: &System, target: &Target) -> Vec<&'r str> {
    let System { platform, arch, .. } = system;
    let libc = if system.has_musl() { "musl" } else { "glibc" };
    let mut picked = Vec::new();
    for (libc, version) in [(libc, "-v*"), ("", "-v*"), (libc, ""), ("", "")] {
        let start = path::join(root, &format!("prebuilds/{platform}{libc}-{arch}{version}/node-"));
        let abi = target.abi().map_or("*".to_owned(), |abi| abi.to_string());
        for name in [&*abi, "napi"] {
            let glob = format!("{start}{name}.node");
            picked.extend(candidates.iter().filter(|file| wildcard_matches(&glob, file)));
            // Without a version of Node, the search ends only at a file that serves all.
            if !picked.is_empty()
                && (target.abi().is_some() || picked.iter().any(|file: &&str| file.ends_with("-napi.node")))
            {
                return picked;
            }
        }
    }
    picked
}

/// Returns how many processors a folder such as `darwin-x64+arm64` is for, or `None` if it is not for the system.
fn processors(folder: &str, system: &System) -> Option<usize> {
    let arches = folder.strip_prefix(system.platform)?.strip_prefix('-').filter(|arches| !arches.contains('-'))?;
    if arches.split('+').any(|arch| arch == system.arch) { Some(arches.split('+').count()) } else { None }
}

/// The words between the dots of a prebuild's name, as in `node.napi.musl.node`.
#[derive(Default)]
struct Tags<'r> {
    file: &'r str,
    runtime: Option<&'r str>,
    is_napi: bool,
    abi: Option<&'r str>,
    /// Whether a tag names a libc, a libuv or a version of ARM that the system does not have.
    is_foreign: bool,
    count: usize,
}

impl<'r> Tags<'r> {
    fn new(file: &'r str, system: &System) -> Self {
        let mut tags = Self { file, ..Self::default() };
        for tag in path::name(file).trim_end_matches("node").split('.') {
            match tag {
                "node" | "electron" | "node-webkit" => tags.runtime = Some(tag),
                "napi" => tags.is_napi = true,
                // The loader says glibc on every system but one with musl.
                "glibc" | "musl" => tags.is_foreign |= (tag == "musl") != system.has_musl(),
                _ if tag.starts_with("abi") => tags.abi = Some(&tag["abi".len()..]),
                _ if tag.starts_with("uv") => tags.is_foreign |= tag != "uv1",
                _ if tag.starts_with("armv") => {
                    tags.is_foreign |= !matches!((system.arch, tag), ("arm64", "armv8") | ("arm", _))
                }
                _ => continue,
            }
            tags.count += 1;
        }
        tags
    }

    fn is_for_node(&self) -> bool {
        self.runtime.is_none_or(|runtime| runtime == "node")
    }

    /// Returns a key by which the file that the loader prefers sorts first.
    fn rank(&self) -> impl Ord + use<'r> {
        (self.runtime.is_none(), self.abi.is_none(), Reverse(self.count), self.file)
    }
}

/// Returns the files of one folder that win by their tags.
fn by_tags<'r>(files: impl Iterator<Item = &'r str>, system: &System, target: &Target) -> Vec<&'r str> {
    let mut fitting: Vec<_> = files.map(|file| Tags::new(file, system)).filter(|tags| !tags.is_foreign).collect();
    fitting.sort_by_key(Tags::rank);
    let is_for_any_abi = |tags: &Tags| tags.is_for_node() && (tags.abi.is_none() || tags.is_napi);
    match target.abi().map(|abi| abi.to_string()) {
        Some(abi) => {
            let fits = |tags: &&Tags| is_for_any_abi(tags) || tags.is_for_node() && tags.abi == Some(&abi);
            fitting.iter().find(fits).map(|tags| tags.file).into_iter().collect()
        }
        // Any file wins under some runtime, unless one for every ABI is preferred to it.
        None => {
            let last = fitting.iter().position(is_for_any_abi).unwrap_or(fitting.len());
            fitting.iter().take(last + 1).map(|tags| tags.file).collect()
        }
    }
}
