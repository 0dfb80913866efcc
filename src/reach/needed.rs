//! Lists the files and links that a slim copy of the program needs.
//!
//! They are the files that can load, the assets that code which may run names, the manifests that resolution reads, and the links on
//! the way to any of those.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::answer::{File, State};
use super::program::Program;
use super::solver::Solution;
use crate::record::{ArgumentSite, EdgeType, Record, Step};
use crate::scan::resolve::Mode;
use crate::support::path;

/// The files with which Yarn's Plug'n'Play resolves packages.
const PLUG_AND_PLAY: [&str; 3] = [".pnp.cjs", ".pnp.data.json", ".pnp.loader.mjs"];

/// Returns the rooted paths of what is needed, sorted. `files` are those that can load.
pub(super) fn find(program: &Program, solution: &Solution, records: &[Record], files: &[File]) -> Vec<String> {
    let tree = program.tree;
    let mut kept: BTreeSet<usize> = files.iter().filter_map(|file| tree.index_of(&file.path)).collect();
    kept.extend(named_assets(program, solution));
    kept.extend(accessed_assets(program, records, files));

    let mut paths: BTreeSet<String> = kept.iter().map(|&file| tree.files()[file].path.to_string()).collect();
    let has_typescript = files.iter().any(|file| matches!(path::extension(&file.path), "ts" | "tsx" | "mts" | "cts"));
    let folders: FxHashSet<&str> =
        kept.iter().flat_map(|&file| path::ancestors(path::parent(&tree.files()[file].path))).collect();
    for &folder in &folders {
        let mut names = vec!["package.json"];
        if !path::is_installed(folder) {
            names.extend(PLUG_AND_PLAY);
            if has_typescript {
                names.push("tsconfig.json");
            }
        }
        paths.extend(
            names.iter().filter_map(|name| tree.file(&path::child(folder, name))).map(|file| file.path.to_string()),
        );
    }
    // A folder may hold nothing but a manifest whose `main` leads elsewhere.
    for (folder, _) in program.resolver.manifests.all().into_iter().filter(|(folder, _)| !folders.contains(folder)) {
        let manifest = path::child(folder, "package.json");
        if program.resolver.resolve(&manifest, "./", Mode::Require).file().is_some_and(|main| kept.contains(&main)) {
            paths.insert(manifest);
        }
    }
    let links = links_to(program, &paths, &folders);
    paths.extend(links);
    // What lies in an archive needs the whole archive.
    let shipped = |path: String| match path.split_once("!/") {
        Some((archive, _)) if tree.is_mounted(&path) => archive.to_owned(),
        _ => path,
    };
    paths.into_iter().map(shipped).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Returns the files that functions which may run name by a path, or in the project's own code by a plain string.
fn named_assets(program: &Program, solution: &Solution) -> Vec<usize> {
    let mut assets = Vec::new();
    for module in &solution.modules[1..] {
        let Some(summary) = &module.summary else { continue };
        let mut texts = BTreeSet::new();
        for (function, &state) in summary.functions.iter().zip(&module.states) {
            if state != State::Unreached {
                assets.extend(function.paths.iter().flat_map(|named| program.files_at(module.file, named)));
                texts.extend(function.strings().into_iter().map(|(_, text)| summary.texts[text as usize].as_str()));
            }
        }
        if program.is_own(module.file) {
            assets.extend(texts.into_iter().flat_map(|text| program.files_named(module.file, text)));
        }
    }
    assets
}

/// Returns the files whose paths are given to an API of Node, such as `readFile` or `spawn`, in code that may run.
fn accessed_assets(program: &Program, records: &[Record], files: &[File]) -> Vec<usize> {
    let mut assets = Vec::new();
    for record in records {
        if let Record::Edge(edge) = record
            && edge.edge_type == EdgeType::Capability
            && edge.basis.resolver_trace.value(Step::Bundle).is_none()
            && let Some(file) = File::find(files, &edge.from)
        {
            let may_run = |site: &&ArgumentSite| site.position.is_none_or(|at| file.state_at(at) != State::Unreached);
            for site in edge.argument_sites.iter().filter(may_run) {
                assets.extend(files_of_argument(program, site));
            }
        }
    }
    assets
}

/// Returns the files that an argument names, or that fit it if it has a `*` for an unknown part.
fn files_of_argument(program: &Program, site: &ArgumentSite) -> Vec<usize> {
    let tree = program.tree;
    let targets = match &site.file {
        Some(file) => vec![file.clone()],
        None if site.value.starts_with(['*', '~']) => Vec::new(),
        None => program.working_folders.iter().filter_map(|folder| path::join_within(folder, &site.value)).collect(),
    };
    let mut files = Vec::new();
    for target in targets {
        let Some((start, _)) = target.split_once('*').filter(|_| site.partial) else {
            files.extend(tree.index_of(&target));
            continue;
        };
        let end = target.rsplit_once('*').map_or("", |(_, end)| end);
        let folder = if start.ends_with('/') { start.trim_end_matches('/') } else { path::parent(start) };
        // A pattern that says nothing but "somewhere in the project" is a path that the user gives when the program runs.
        let is_vague = end.is_empty() && start.ends_with('/') && site.file.is_none();
        if let Some(real) = tree.folder(if folder.is_empty() { "/" } else { folder }).filter(|_| !is_vague) {
            let first_name = &start[start.rfind('/').map_or(0, |slash| slash + 1)..];
            let fits = |inner: &str| inner.starts_with(first_name) && inner.ends_with(end);
            let under = tree.indices_under(real, true);
            files.extend(under.filter(|&file| path::below(real, &tree.files()[file].path).is_some_and(fits)));
        }
    }
    files
}

/// Returns the links that lead to a kept file or folder from a place where kept code looks, with the links that they pass through.
fn links_to(program: &Program, files: &BTreeSet<String>, folders: &FxHashSet<&str>) -> Vec<String> {
    let tree = program.tree;
    let mut links = Vec::new();
    for link in tree.links_under("/") {
        let owner = link.rsplit_once("/node_modules/").map_or(path::parent(link), |(owner, _)| owner);
        let leads_to_kept = match tree.file(link) {
            Some(file) => files.contains(&*file.path),
            None => tree.folder(link).is_some_and(|folder| folders.contains(folder)),
        };
        if leads_to_kept && (owner.is_empty() || folders.contains(owner)) {
            links.extend(tree.links_on(link).into_iter().map(str::to_owned));
        }
    }
    links
}
