//! Chooses the files of a tree's packages that serve as a reference, and adds their fingerprints to an index.

use rayon::prelude::*;

use super::builder::{FileKind, IndexBuilder, UnitPrints};
use super::index::name_hash;
use crate::formats::manifest::{Dependency, DependencyKind, naming};
use crate::input::Tree;
use crate::js::Dialect;
use crate::limits;
use crate::record::Code;
use crate::scan::facts::{CodeFile, Facts};
use crate::scan::memo::Memo;
use crate::scan::packages::Package;
use crate::support::path;

/// A bundler's signature in a smaller file mostly comes from a library that was built from its own sources alone.
const SMALLEST_BUNDLE: u64 = 30_000;

/// A file of a package with a name and a version.
pub(in crate::scan) struct ReferenceFile<'p> {
    pub index: usize,
    name: &'p str,
    version: &'p str,
    dependencies: &'p [Dependency],
}

/// Returns the JavaScript and JSON files of packages that a bundler may have taken. Tests and examples are left out.
pub(in crate::scan) fn reference_files<'p, 'a: 'p>(
    tree: &Tree,
    packages: impl Iterator<Item = &'p Package<'a>>,
) -> Vec<ReferenceFile<'p>> {
    let mut files = Vec::new();
    for package in packages {
        let (Some(name), Some(version)) = (&package.name, &package.version) else { continue };
        if !naming::is_name(name) || !naming::is_version(version) {
            continue;
        }
        let dependencies = package.manifest.map_or(&[][..], |manifest| &manifest.dependencies);
        for index in tree.indices_under(&package.path, true) {
            let inner = path::below(&package.path, &tree.files()[index].path).unwrap_or_default();
            let is_bundled_kind = Dialect::of(inner) == Some(Dialect::JavaScript) || is_data(inner);
            let is_own = || tree.enclosure(&tree.files()[index].path) == tree.enclosure(&package.path);
            if is_bundled_kind && !path::is_named_as_test(inner) && is_own() {
                files.push(ReferenceFile { index, name, version, dependencies });
            }
        }
    }
    files
}

fn is_data(file: &str) -> bool {
    let name = path::name(file);
    name.ends_with(".json") && !name.starts_with('.') && !name.starts_with("tsconfig") && !name.ends_with("lock.json")
}

fn kind_of(code: &CodeFile, size: u64, own_name: &str) -> FileKind {
    let from_map = code.map.iter().flat_map(|map| &map.contents.packages);
    let names_another = code.facts.packages.iter().chain(from_map).any(|mention| mention.name != own_name);
    let is_built = size >= SMALLEST_BUNDLE && (code.facts.bundler.is_some() || code.facts.fingerprint.is_minified);
    if names_another || is_built { FileKind::Bundle } else { FileKind::Code }
}

/// Adds files to an index. `facts` has those of the code, by the index of the file; JSON is read here.
pub(in crate::scan) fn add_packages(
    builder: &mut IndexBuilder,
    tree: &Tree,
    memo: &Memo,
    files: &[ReferenceFile],
    facts: &[Facts],
) {
    let unit = |&ReferenceFile { index, name, version, .. }: &ReferenceFile| {
        let file = &tree.files()[index];
        match &facts[index] {
            Facts::Code(code) => UnitPrints::new(&code.facts.fingerprint, version, kind_of(code, file.size, name)),
            _ if is_data(&file.path) => {
                let bytes = tree.read(file, limits::DATA_BYTES, Code::FileTooLarge).ok()?;
                UnitPrints::new(&memo.data(&bytes), version, FileKind::Data)
            }
            _ => None,
        }
    };
    let units: Vec<_> = files.par_iter().map(unit).collect();
    for same in files.chunk_by(|a, b| std::ptr::eq(a.name, b.name)) {
        let needed = same[0].dependencies.iter().filter(|dependency| dependency.kind == DependencyKind::Normal);
        builder.add_needs(same[0].name, same[0].version, needed.map(|dependency| name_hash(&dependency.name)));
    }
    for (file, unit) in files.iter().zip(units) {
        if let Some(unit) = unit {
            builder.add_unit(file.name, file.version, unit);
        }
    }
}
