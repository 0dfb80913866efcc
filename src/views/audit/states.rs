//! Says for each finding whether the code at fault can run.

use std::collections::{BTreeMap, BTreeSet};

use super::finding::FunctionState;
use super::matching::Match;
use crate::advisory::{function_name, mentioned_names};
use crate::formats::manifest::naming;
use crate::reach::{Definition, File, Lookup, Reach, State};
use crate::record::{EdgeType, Reason, Record, Resolution, Step};
use crate::views::{Inventory, Need, Origin, Policy, Premises, Reachability};

/// Gives each match its state, its functions and its calls. Returns what the states rest on.
pub(super) fn add(
    inventory: &Inventory,
    lookup: Option<Lookup>,
    policy: &Policy,
    matches: &mut [Match],
) -> Option<Premises> {
    let Some(reach) = inventory.reach() else {
        // A saved scan has no functions, but it has the imports.
        if let Some(imported) = imported_packages(inventory) {
            for found in
                matches.iter_mut().filter(|found| inventory.packages[found.package].id.origin == Origin::Installed)
            {
                if !imported.contains(&found.package) {
                    found.finding.reach = Reachability::NotLoaded;
                }
            }
        }
        return None;
    };
    let left_out = left_out_of_install(inventory, reach);
    let hiding = hiding_bundles(inventory, reach);
    for same in matches.chunk_by_mut(|a, b| a.package == b.package) {
        let index = same[0].package;
        let package = &inventory.packages[index];
        for Match { finding, record, .. } in same.iter_mut() {
            (finding.reach, finding.calls) = match package.id.origin {
                Origin::Bundled => {
                    (inventory.state_of_bundled(reach, *record), inventory.calls_to_bundled(reach, *record))
                }
                Origin::Locked if left_out.contains(&index) => (Reachability::NotLoaded, Vec::new()),
                _ => (
                    inventory.reach_of_package(index).unwrap_or(Reachability::Unknown),
                    inventory.calls_to_package(index),
                ),
            };
        }
        // The functions in a bundle have mostly lost their names.
        if let Some(lookup) = lookup.filter(|_| package.is_present() && !reach.is_apart(&package.id.path)) {
            add_functions(lookup, &package.id.path, policy, same);
        }
        if let Some(&bundle) = hiding.get(&index) {
            for Match { finding, .. } in same.iter_mut().filter(|found| found.finding.reach.is_ruled_out()) {
                (finding.reach, finding.calls) = (Reachability::Possible, reach.path(bundle, None));
                finding.may_be_in = Some(bundle.path.clone());
            }
        }
    }
    Some(Premises::of(reach))
}

/// Returns the packages whose code may lie unrecognised in a bundle that loads and has no map, each with that bundle. They are the
/// dependencies of the packages that are recognised in it, and the packages in the other builds of the same package.
fn hiding_bundles<'r>(inventory: &Inventory, reach: &'r Reach) -> BTreeMap<usize, &'r File> {
    let unmapped = inventory.unmapped_bundles().into_iter();
    let loading: Vec<_> = unmapped.filter_map(|(bundle, host)| Some((reach.file(&bundle.path)?, host))).collect();
    let by_path: BTreeMap<_, _> = loading.iter().map(|&(file, _)| (file.path.as_str(), file)).collect();
    let by_host: BTreeMap<_, _> = loading.iter().filter_map(|&(file, host)| Some((host?, file))).collect();
    let (mut hiding, mut holders) = (BTreeMap::new(), BTreeMap::new());
    for (index, package) in inventory.packages.iter().enumerate() {
        let Some(host) = package.host else { continue };
        let mut bundles = package
            .records
            .iter()
            .filter_map(|&record| inventory.records[record].basis().resolver_trace.value(Step::Bundle));
        match bundles.find_map(|bundle| by_path.get(bundle)) {
            Some(&bundle) => _ = holders.insert(&package.id.name, bundle),
            None if inventory.packages[host].id.origin == Origin::Installed => {
                hiding.extend(by_host.get(&host).map(|&file| (index, file)))
            }
            None => {}
        }
    }
    let copies = inventory.packages.iter().filter_map(|package| Some((package, *holders.get(&package.id.name)?)));
    let mut pending: Vec<_> = copies.collect();
    while let Some((package, bundle)) = pending.pop() {
        for &(needed, _) in &package.needs {
            // A package that is recognised has a finding of its own.
            if !holders.contains_key(&inventory.packages[needed].id.name) && hiding.insert(needed, bundle).is_none() {
                pending.push((&inventory.packages[needed], bundle));
            }
        }
    }
    hiding
}

/// Returns the names of the functions that the policy lists for a match, or else those that its advisories list.
fn listed_names<'a>(found: &Match<'a>, policy: &'a Policy) -> BTreeSet<&'a str> {
    let package = &found.finding.package;
    let tables = policy.functions.iter().filter(|table| {
        found.finding.has_id(&table.id)
            && (table.package.is_empty() || table.package.iter().any(|pattern| pattern.matches(package)))
    });
    let mut written: Vec<_> = tables.flat_map(|table| &table.functions).collect();
    if written.is_empty() {
        written.extend(found.advisories.iter().flat_map(|advisory| &advisory.functions));
    }
    let written = written.into_iter().filter(|written| !written.trim().is_empty());
    // An entry that names the package itself is found in no file, so that the package as a whole counts.
    let name = |written: &'a String| {
        Some(function_name(written, &package.name)).filter(|name| !name.is_empty()).unwrap_or(written)
    };
    written.map(name).collect()
}

/// Looks up the listed and mentioned functions of the matches of the package in one folder.
fn add_functions(lookup: Lookup, folder: &str, policy: &Policy, matches: &mut [Match]) {
    let names_of = |found: &Match<'_>| -> (Vec<String>, Vec<String>) {
        let mentioned = found.advisories.iter().flat_map(|advisory| mentioned_names(advisory));
        (listed_names(found, policy).into_iter().map(str::to_owned).collect(), mentioned.map(str::to_owned).collect())
    };
    let wanted: Vec<_> = matches.iter().map(names_of).collect();
    let names: BTreeSet<&str> =
        wanted.iter().flat_map(|(listed, mentioned)| listed.iter().chain(mentioned)).map(String::as_str).collect();
    if names.is_empty() {
        return;
    }
    let names = Vec::from_iter(names);
    // A package may load a minified build and also ship its sources. A name that only those have proves nothing.
    let is_minified = lookup.loads_minified(folder);
    let strongest = |all: Vec<Definition>| all.into_iter().next().filter(|first| first.file_loads || !is_minified);
    let found = names.iter().zip(lookup.each_named(folder, &names));
    let definitions: BTreeMap<&str, Definition> =
        found.filter_map(|(name, all)| Some((*name, strongest(all)?))).collect();
    let states = |names: &[String]| {
        let mut states = Vec::<FunctionState>::new();
        for (name, found) in names.iter().filter_map(|name| definitions.get_key_value(name.as_str())) {
            if states.iter().all(|known| known.name != *name) {
                states.push(FunctionState {
                    name: name.to_string(),
                    state: found.state,
                    path: found.path.clone(),
                    start: found.start,
                });
            }
        }
        states.sort_by_key(|function| function.state);
        states
    };

    for (Match { finding, .. }, (listed, mentioned)) in matches.iter_mut().zip(&wanted) {
        finding.mentioned = states(mentioned);
        finding.functions_not_found =
            listed.iter().filter(|name| !definitions.contains_key(name.as_str())).cloned().collect();
        if finding.functions_not_found.is_empty() {
            finding.functions = states(listed);
        }
        let calls_to = |function: &FunctionState| definitions[function.name.as_str()].calls.clone();
        match (finding.functions.first(), finding.mentioned.first()) {
            _ if finding.reach == Reachability::NotLoaded => finding.functions_not_found.clear(),
            (Some(listed), _) => (finding.reach, finding.calls) = (listed.state.into(), calls_to(listed)),
            (None, Some(mentioned)) if mentioned.state == State::Called => finding.calls = calls_to(mentioned),
            (None, _) => {}
        }
    }
}

/// Returns the development packages that only the lockfile has, in a tree whose other packages are installed, unless code that can
/// load asks for them.
fn left_out_of_install(inventory: &Inventory, reach: &Reach) -> BTreeSet<usize> {
    let is_installed = inventory.packages.iter().any(|package| package.id.origin == Origin::Installed);
    if !is_installed || inventory.summary().filtered || !inventory.absent_packages().is_empty() {
        return BTreeSet::new();
    }
    let mut asked_for = BTreeSet::new();
    for record in &inventory.records {
        if let Record::Edge(edge) = record
            && (edge.edge_type, edge.resolution) == (EdgeType::Import, Some(Resolution::Unresolved))
            && reach.file(&edge.from).is_some()
        {
            asked_for.insert(naming::split_specifier(&edge.to).0);
        }
    }
    let is_left_out = |&index: &usize| {
        let id = &inventory.packages[index].id;
        id.origin == Origin::Locked && id.scope == Need::Dev && !asked_for.contains(id.name.as_str())
    };
    (0..inventory.packages.len()).filter(is_left_out).collect()
}

/// Returns the packages that any file of a project imports, directly or through any file of another package. It is `None` if the
/// project has no entrypoint, or if one of those files could load others unseen.
fn imported_packages(inventory: &Inventory) -> Option<BTreeSet<usize>> {
    let is_own = |&index: &usize| matches!(inventory.packages[index].id.origin, Origin::Project | Origin::Loose);
    let mut pending: Vec<usize> = (0..inventory.packages.len()).filter(is_own).collect();
    let (mut imports, mut open, mut has_entry) = (BTreeMap::<usize, Vec<usize>>::new(), BTreeSet::new(), false);
    for record in &inventory.records {
        let Some(owner) = inventory.owner_of_file(record.subject()) else { continue };
        match record {
            Record::Entrypoint(entrypoint) => match entrypoint.basis.reason {
                Reason::PackageMain | Reason::PackageExports | Reason::ContainerCommand | Reason::PackageScript => {
                    has_entry = true;
                    pending.push(owner);
                }
                Reason::PackageBin | Reason::Shebang => has_entry |= is_own(&owner),
                _ => {}
            },
            Record::Diagnostic(diagnostic) if diagnostic.code.hides_code() => _ = open.insert(owner),
            Record::Edge(edge) if edge.edge_type != EdgeType::Dependency => {
                let is_unknown =
                    matches!(edge.basis.reason, Reason::CapabilityDynamicRequire | Reason::CapabilityChildProcess);
                if is_unknown || edge.resolution == Some(Resolution::Dynamic) {
                    open.insert(owner);
                } else if edge.resolution == Some(Resolution::File) {
                    imports.entry(owner).or_default().extend(inventory.owner_of_file(&edge.to));
                }
            }
            _ => {}
        }
    }
    let mut imported = BTreeSet::new();
    while let Some(package) = pending.pop() {
        if imported.insert(package) {
            pending.extend(imports.remove(&package).unwrap_or_default());
        }
    }
    let is_whole = !inventory.summary().filtered && inventory.absent_packages().is_empty();
    if has_entry && is_whole && imported.is_disjoint(&open) { Some(imported) } else { None }
}
