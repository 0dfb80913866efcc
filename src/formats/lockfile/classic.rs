//! Reads the `yarn.lock` of Yarn 1, which only looks like YAML.
//!
//! It is read line by line. A line without indentation starts an entry and lists its descriptors (`name@range`). The
//! indented lines after it are the entry's fields and lists.

use rustc_hash::FxHashSet;

use super::graph::{Link, Lock, Locked, Need, exact_version, invalid, is_source};
use crate::formats::manifest::{Dependency, DependencyKind, naming};
use crate::record::Problem;

pub(super) fn read(text: &str) -> Result<Lock, Problem> {
    let mut lock = Lock { keeps_optional_peers: true, locks_every_dependency: true, ..Lock::default() };
    // The open list: the kind of its dependencies (`None` for a list to skip), and the indentation of its heading.
    let mut list: Option<(Option<DependencyKind>, usize)> = None;
    let mut resolved = FxHashSet::default();
    for (number, line) in text.split('\n').enumerate() {
        let (content, indent) = (line.trim(), line.len() - line.trim_start().len());
        if content.is_empty() || content.starts_with('#') {
            continue;
        }
        let fault = || invalid(format!("line {} is not part of a Yarn lockfile", number + 1));
        list = list.filter(|&(_, heading)| indent > heading);
        if indent == 0 {
            let descriptors = words(content.strip_suffix(':').ok_or_else(fault)?);
            start_entry(&mut lock, &descriptors).ok_or_else(fault)?;
            continue;
        }
        let index = lock.packages.len().saturating_sub(1);
        let package = lock.packages.last_mut().ok_or_else(fault)?;
        match (&words(content)[..], list) {
            (_, Some((None, _))) => {}
            ([name, spec], Some((Some(kind), _))) => {
                let dependency = Dependency { name: (*name).to_owned(), spec: (*spec).to_owned(), kind };
                package.needs.push(Need { dependency, to: None });
            }
            (["dependencies:"], None) => list = Some((Some(DependencyKind::Normal), indent)),
            (["optionalDependencies:"], None) => list = Some((Some(DependencyKind::Optional), indent)),
            ([heading], None) if heading.ends_with(':') => list = Some((None, indent)),
            // Yarn writes 0.0.0 for a linked folder, whose version it never reads.
            (["version", "0.0.0"], None) if package.source.is_some() => {}
            (["version", stated], None) => package.version = exact_version(Some((*stated).to_owned())),
            (["resolved", url], None) if package.source.is_some() => package.source = Some((*url).to_owned()),
            (["resolved", url], None) => {
                package.url = Some((*url).to_owned());
                resolved.insert(index);
            }
            (["integrity", hashes @ ..], None) => {
                let hashes = hashes.join(" ");
                package.integrity = if hashes.is_empty() { None } else { Some(hashes) };
            }
            ([_, _], None) => {}
            _ => return Err(fault()),
        }
    }
    if lock.packages.is_empty() && !text.contains("yarn lockfile v1") {
        return Err(invalid("it has no entries; restore the file, or run `yarn install`"));
    }
    lock.is_cut = ends_within_entry(text, &lock.packages, &resolved);
    for index in 0..lock.packages.len() {
        let mut needs = std::mem::take(&mut lock.packages[index].needs);
        for need in &mut needs {
            need.to = lock.lookup(&need.dependency).cloned();
        }
        lock.packages[index].needs = needs;
    }
    Ok(lock)
}

/// Returns whether the file ends in the middle of a line, or before a field that all other entries have. `resolved`
/// holds the indices of the packages that have that field.
fn ends_within_entry(text: &str, packages: &[Locked], resolved: &FxHashSet<usize>) -> bool {
    // Only the packages of a registry all have the same fields.
    let from_registry = || packages.iter().enumerate().filter(|(_, package)| package.source.is_none());
    let only_last_lacks = |has: &dyn Fn(usize, &Locked) -> bool| {
        let mut lacking = from_registry().filter(|&(index, package)| !has(index, package));
        from_registry().count() > 1 && lacking.next().is_some_and(|(index, _)| index + 1 == packages.len())
    };
    let last = text.trim_end().rsplit('\n').next().unwrap_or_default().trim_start();
    match last.split_once(' ') {
        _ if last.starts_with('#') => false,
        _ if last.ends_with(':') || last.matches('"').count() % 2 == 1 => true,
        Some(("version", _)) => only_last_lacks(&|index, _| resolved.contains(&index)),
        Some(("resolved", _)) => only_last_lacks(&|_, package| package.integrity.is_some()),
        Some(("integrity", _)) => !text.ends_with(['\n', '=', '"']),
        _ => false,
    }
}

/// Adds a package for the descriptors of an entry's first line. Returns `None` if there are none.
fn start_entry(lock: &mut Lock, descriptors: &[&str]) -> Option<()> {
    let split: Vec<_> =
        descriptors.iter().map(|descriptor| naming::split_descriptor(descriptor).unwrap_or((descriptor, ""))).collect();
    let aliased = split
        .iter()
        .find_map(|(_, spec)| spec.strip_prefix("npm:"))
        .map(|real| naming::split_descriptor(real).map_or(real, |(name, _)| name));
    let name = aliased.filter(|name| naming::is_name(name) && !naming::is_version(name)).unwrap_or(split.first()?.0);
    let source = split.iter().map(|(_, spec)| *spec).find(|spec| is_source(spec)).map(str::to_owned);
    lock.descriptors
        .extend(descriptors.iter().map(|&descriptor| (descriptor.to_owned(), Link::Package(lock.packages.len()))));
    // Yarn rewrites a workspace's relative path to start at the root, so only the name leads to such an entry.
    for (alias, _) in split.iter().filter(|(_, spec)| spec.starts_with("file:") || spec.starts_with("link:")) {
        lock.descriptors.insert((*alias).to_owned(), Link::Package(lock.packages.len()));
    }
    lock.packages.push(Locked { name: name.to_owned(), source, ..Locked::default() });
    Some(())
}

/// Splits a line into its quoted and bare words.
fn words(mut line: &str) -> Vec<&str> {
    let mut words = Vec::new();
    loop {
        line = line.trim_start_matches([' ', '\t', ',']);
        let (word, rest) = match line.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"').unwrap_or((quoted, "")),
            None if line.is_empty() => return words,
            None => line.split_once([' ', '\t', ',']).unwrap_or((line, "")),
        };
        words.push(word);
        line = rest;
    }
}
