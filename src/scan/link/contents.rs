//! Works out which packages a code file holds, from all clues: mentions in its text and its map, and its fingerprints.

use std::collections::{BTreeMap, BTreeSet};

use super::Linker;
use crate::formats::manifest::naming;
use crate::js::{self, Clue, Mention};
use crate::record::{Embedded, Position, Span};
use crate::scan::facts::{CodeFile, Recovered};
use crate::scan::fingerprints::{self, Host, Recognised, Reference, Source};
use crate::scan::packages::Kind;
use crate::support::{path, text};

/// A file of the project's own of this size is searched as a bundle, even if nothing else says that it is one.
const LARGE_OWN_FILE: u64 = 20_000;
/// The same for a file of an installed package.
const LARGE_INSTALLED_FILE: u64 = 200_000;

/// One copy of a package in a file.
#[derive(Default)]
pub(super) struct Held {
    pub name: String,
    pub version: Option<String>,
    pub versions: Vec<String>,
    /// The clues that name it, and those that name its package without saying which copy is meant.
    pub clues: Vec<Clue>,
    pub general_clues: Vec<Clue>,
    /// Its folders in the bundle's map, where the name alone does not say which copy a module belongs to.
    pub folders: Vec<String>,
    pub source: Option<Source>,
    pub parts: Vec<Span>,
    pub bytes: u64,
    pub embeds: Vec<Embedded>,
}

/// The packages in a file.
#[derive(Default)]
pub(super) struct Contents {
    pub held: Vec<Held>,
    /// The parts of all of them, sorted, each with the index of its package.
    parts: Vec<(Span, usize)>,
    /// The bytes that lie in some part, those of the file's own package included.
    pub accounted_bytes: u64,
}

impl Contents {
    /// Returns the index of the package whose code a position lies in.
    pub fn owner_at(&self, position: Position) -> Option<usize> {
        let (span, owner) = self.parts.get(self.parts.partition_point(|(span, _)| span.end <= position))?;
        if span.start <= position { Some(*owner) } else { None }
    }

    pub fn has_parts(&self) -> bool {
        !self.parts.is_empty()
    }

    /// Returns the number of packages that are known by their code.
    pub fn recognised(&self) -> usize {
        self.held.iter().filter(|held| !held.parts.is_empty()).count()
    }
}

/// The modules that a map has of one package in one folder.
#[derive(Default)]
struct MappedCopy<'m> {
    version: Option<&'m str>,
    modules: Vec<(&'m str, &'m Recovered)>,
    /// The reference that the version comes from, unless a path or a manifest states it.
    source: Option<Source>,
}

/// The copies of one package in a map, by their folders.
type Copies<'m> = BTreeMap<String, MappedCopy<'m>>;

/// Returns the copies of each package among a map's modules, whose original paths are `paths`.
fn copies_by_name<'m>(paths: &'m [String], modules: &'m [Recovered]) -> BTreeMap<&'m str, Copies<'m>> {
    let mut copies = BTreeMap::<_, Copies>::new();
    for (path, module) in paths.iter().zip(modules) {
        if let Some(package) = &module.package
            && let Some(folder) = naming::copy_folder(path, &package.name)
        {
            let copy = copies.entry(package.name.as_str()).or_default().entry(folder).or_default();
            copy.version = copy.version.or(package.version.as_deref());
            copy.modules.push((path, module));
        }
    }
    copies
}

/// Gives the one copy without a version the one among `versions` that no other copy has, such as that of a banner.
/// With more of either, nothing says which belongs to which.
fn settle_last_copy<'m>(copies: &mut Copies<'m>, versions: impl Iterator<Item = &'m str>) {
    let taken: BTreeSet<&str> = copies.values().filter_map(|copy| copy.version).collect();
    let free: Vec<&str> = versions.filter(|version| !taken.contains(version)).collect();
    let mut unknown: Vec<_> = copies.values_mut().filter(|copy| copy.version.is_none()).collect();
    if let ([copy], [version]) = (&mut unknown[..], &free[..]) {
        copy.version = Some(version);
    }
}

/// Adds a copy that is known by its code to those of the same name that other clues show, or else as a further one.
fn add_recognised(same_name: &mut Vec<Held>, found: Recognised, parts: Vec<Span>, is_only_copy: bool) {
    let fits = |held: &Held| match (&held.version, &found.version) {
        (Some(own), Some(stated)) => own == stated,
        (Some(own), None) => found.versions.contains(own),
        (None, Some(stated)) => held.versions.contains(stated),
        (None, None) => held.versions.iter().any(|version| found.versions.contains(version)),
    };
    let may_be = |held: &Held| {
        let is_mapped = held.clues.contains(&Clue::MapSources);
        let contradicts = held.version.is_some() && found.version.is_some();
        let is_open = held.version.is_none() && held.source.is_none();
        !contradicts && (is_open || is_mapped || is_only_copy && same_name.len() == 1)
    };
    let index = same_name.iter().position(fits).or_else(|| same_name.iter().position(may_be)).unwrap_or_else(|| {
        same_name.push(Held { name: found.name, ..Held::default() });
        same_name.len() - 1
    });
    let held = &mut same_name[index];
    held.clues.push(Clue::Fingerprint);
    if held.version.is_none() && found.version.is_some() {
        held.clues.push(Clue::VersionConstant);
        (held.version, held.versions) = (found.version, Vec::new());
    } else if held.version.is_none() && held.versions.is_empty() {
        held.versions = found.versions;
    }
    held.source = held.source.or(Some(found.source));
    held.bytes += found.parts.iter().map(|part| part.len() as u64).sum::<u64>();
    held.embeds.extend(found.embeds.into_iter().map(|(name, versions)| Embedded { name, versions }));
    held.parts.extend(parts);
    held.parts.sort_unstable();
}

impl Linker<'_, '_> {
    fn reference(&self) -> Reference<'_> {
        let given = self.extractor.options.indexes.iter().map(|index| (Source::Given, &**index));
        let installed = self.installed.iter().map(|index| (Source::Installed, index));
        Reference {
            indexes: installed.chain(given).chain([(Source::BuiltIn, fingerprints::Index::built_in())]).collect(),
        }
    }

    /// Returns the packages in a code file. `paths` are the original paths of the modules in its map.
    pub(super) fn contents(&self, index: usize, code: &CodeFile, paths: &[String]) -> Contents {
        if !self.extractor.options.phase22 {
            return Contents::default();
        }
        let path = self.path(index);
        let from_map = code.map.iter().flat_map(|map| &map.contents.packages);
        let mentions = code.facts.packages.iter().chain(&code.license_mentions).chain(from_map);
        let copies = code.map.as_ref().map(|map| copies_by_name(paths, &map.contents.modules)).unwrap_or_default();
        let mut by_name = self.mentioned(path, mentions, copies);

        let own = self.packages.owner(path).and_then(|holder| holder.name.as_deref());
        let found = self.recognised(index, code);
        let mut contents = Contents::default();
        let mut counts = BTreeMap::<String, usize>::new();
        for (copy, _) in &found {
            *counts.entry(copy.name.clone()).or_default() += 1;
        }
        for (copy, parts) in found {
            contents.accounted_bytes += copy.parts.iter().map(|part| part.len() as u64).sum::<u64>();
            if Some(copy.name.as_str()) != own && !self.is_in_vendored(path, &copy.name) {
                let is_only_copy = counts[&copy.name] == 1;
                add_recognised(by_name.entry(copy.name.clone()).or_default(), copy, parts, is_only_copy);
            }
        }
        contents.held = by_name.into_values().flatten().collect();
        for (owner, held) in contents.held.iter().enumerate() {
            contents.parts.extend(held.parts.iter().map(|&span| (span, owner)));
        }
        contents.parts.sort_unstable();
        contents
    }

    /// Returns whether a file lies in a vendored copy of a package that has a manifest, and so a record already.
    fn is_in_vendored(&self, file: &str, name: &str) -> bool {
        let mut copies = self.packages.vendored.iter();
        copies.any(|copy| copy.name == name && path::below(copy.folder, file).is_some())
    }

    /// Returns the packages that a file's fingerprints show, each with its parts.
    fn recognised(&self, index: usize, code: &CodeFile) -> Vec<(Recognised, Vec<Span>)> {
        let (file, facts) = (&self.tree.files()[index], &code.facts);
        if facts.fingerprint.prints.is_empty() {
            return Vec::new();
        }
        let holder = self.packages.owner(&file.path);
        let manifest = holder.filter(|holder| holder.kind == Kind::Installed).and_then(|holder| holder.manifest);
        let is_large = file.size >= if manifest.is_some() { LARGE_INSTALLED_FILE } else { LARGE_OWN_FILE };
        let is_mapped_bundle = code.map.as_ref().is_some_and(|map| map.contents.is_bundled);
        let host = Host {
            is_bundle: is_large || is_mapped_bundle || facts.bundler.is_some() || facts.fingerprint.is_minified,
            name: holder.and_then(|holder| holder.name.as_deref()),
            installed_with: manifest.map(|manifest| &manifest.dependencies[..]),
        };
        let found = fingerprints::recognise(&self.reference(), &facts.fingerprint, &host);

        let others = found.iter().filter(|copy| Some(copy.name.as_str()) != host.name);
        let mut offsets: Vec<u32> =
            others.flat_map(|copy| &copy.parts).flat_map(|part| [part.start, part.end]).collect();
        offsets.sort_unstable();
        let bytes = if offsets.is_empty() { None } else { self.extractor.read_again(file, code) };
        let locate = |bytes: crate::input::Bytes| {
            let text = text::decode(&bytes);
            let scripts = if code.is_component { js::scripts_of(&file.path, &text) } else { None };
            js::locate(scripts.as_ref().map_or(&*text, |scripts| &scripts.code), &offsets)
        };
        let positions = bytes.map(locate).unwrap_or_default();
        let position = |offset: u32| positions.get(offsets.binary_search(&offset).ok()?).copied();
        let with_spans = |copy: Recognised| {
            let spans = copy
                .parts
                .iter()
                .filter_map(|part| Some(Span { start: position(part.start)?, end: position(part.end)? }));
            let spans = spans.collect();
            (copy, spans)
        };
        found.into_iter().map(with_spans).collect()
    }

    /// Returns a copy for each name and version among the mentions in a file.
    pub(super) fn mentioned_in<'m>(&'m self, file: &str, mentions: impl Iterator<Item = &'m Mention>) -> Vec<Held> {
        self.mentioned(file, mentions, BTreeMap::new()).into_values().flatten().collect()
    }

    fn mentioned<'m>(
        &'m self,
        file: &str,
        mentions: impl Iterator<Item = &'m Mention>,
        mut copies_by_name: BTreeMap<&str, Copies<'m>>,
    ) -> BTreeMap<String, Vec<Held>> {
        let mut clues: BTreeMap<&str, BTreeMap<Option<&str>, Vec<Clue>>> = BTreeMap::new();
        for mention in mentions {
            clues.entry(&mention.name).or_default().entry(mention.version.as_deref()).or_default().push(mention.clue);
        }
        let of_name = |(name, versions): (&str, _)| {
            (name.to_owned(), self.copies_of(file, name, versions, copies_by_name.remove(name).unwrap_or_default()))
        };
        clues.into_iter().map(of_name).collect()
    }

    /// Returns the copies of one package, from the clues for each of its versions and from its folders in a map.
    fn copies_of<'m>(
        &'m self,
        file: &str,
        name: &str,
        mut versions: BTreeMap<Option<&'m str>, Vec<Clue>>,
        mut copies: Copies<'m>,
    ) -> Vec<Held> {
        let holder = self.packages.owner(file);
        let is_own = holder.and_then(|holder| holder.name.as_deref()) == Some(name);
        settle_last_copy(&mut copies, versions.keys().flatten().copied());
        for (folder, copy) in copies.iter_mut().filter(|(_, copy)| copy.version.is_none()) {
            if let Some(version) = self.installed_version(name, folder, copy) {
                (copy.version, copy.source) = (Some(version), Some(Source::Installed));
                versions.entry(Some(version)).or_default().extend([Clue::MapSources, Clue::Fingerprint]);
            }
        }
        // A clue without a version adds to those that have one, unless the map has a copy of an unknown version.
        let is_general = versions.len() > 1 && copies.values().all(|copy| copy.version.is_some());
        let general = if is_general { versions.remove(&None).unwrap_or_default() } else { Vec::new() };
        let needs_folders = copies.len() > 1 || is_own;

        let mut all = Vec::new();
        for (version, clues) in versions {
            // A mention of the bundle's own package is not a bundled package, unless a path shows another version of it.
            let other_version = version.is_some() && version != holder.and_then(|holder| holder.version.as_deref());
            if is_own && !(other_version && clues.iter().any(|clue| *clue <= Clue::PathComment)) {
                continue;
            }
            let held = || Held {
                name: name.to_owned(),
                version: version.map(str::to_owned),
                clues: clues.clone(),
                general_clues: general.clone(),
                ..Held::default()
            };
            // The copies of this version, by the versions that fit their sources if it is not known.
            let mut groups = BTreeMap::<Vec<String>, Held>::new();
            for (folder, copy) in copies.iter().filter(|(_, copy)| copy.version == version) {
                let sources = copy.modules.iter().filter_map(|(_, module)| Some(&module.facts.as_ref()?.fingerprint));
                let fitting = if version.is_none() {
                    fingerprints::versions_of_sources(&self.reference(), name, sources)
                } else {
                    None
                };
                let (fitting, source) = fitting.unzip();
                let group = groups.entry(fitting.unwrap_or_default()).or_insert_with(held);
                group.source = group.source.or(source).or(copy.source);
                if source.is_some() {
                    group.clues.push(Clue::Fingerprint);
                }
                if needs_folders && (version.is_some() || source.is_some()) {
                    group.folders.push(folder.clone());
                }
            }
            if groups.is_empty() {
                all.push(held());
            }
            all.extend(groups.into_iter().map(|(versions, held)| Held { versions, ..held }));
        }
        all
    }

    /// Returns the version of the package that is installed in the folder which a map names, if each of its modules there has the
    /// bytes that the map has.
    fn installed_version(&self, name: &str, folder: &str, copy: &MappedCopy) -> Option<&str> {
        let installed = self.packages.owner(self.tree.folder(folder)?)?;
        let is_same = |&(path, module): &(&str, &Recovered)| match self.tree.index_of(path) {
            Some(index) => self.code(index).map(|code| code.sha256 == module.sha256),
            None => None,
        };
        let compared: Vec<bool> =
            copy.modules.iter().filter(|(path, _)| path::extension(path) != "json").filter_map(is_same).collect();
        let is_identical =
            installed.name.as_deref() == Some(name) && !compared.is_empty() && !compared.contains(&false);
        installed.version.as_deref().filter(|version| is_identical && naming::is_version(version))
    }
}
