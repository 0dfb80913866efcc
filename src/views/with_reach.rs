//! Applies the answer of `reach` to the records and packages of a scan.

use rustc_hash::FxHashMap;

use super::evidence::recovered_from;
use super::inventory::Reached;
use super::{Error, Evidence, Inventory, Origin, PackageRef, Reachability};
use crate::limits;
use crate::reach::{self, Reach, State};
use crate::record::{Edge, Position, Reason, Record, Span, Step};

impl Inventory {
    /// Adds the answer of `reach` for the same input. The views then say what can run, and put what is called first.
    pub fn with_reach(mut self, reach: Reach) -> Self {
        let initial = |id: &PackageRef| {
            if id.origin == Origin::Locked { Reachability::Unknown } else { unloaded(&reach, &id.path) }
        };
        let mut packages: Vec<_> = self.packages.iter().map(|package| initial(&package.id)).collect();
        let mut first_files = vec![None; packages.len()];
        for (index, file) in reach.files().iter().enumerate() {
            let Some(package) = self.owner_of_file(&file.path) else { continue };
            packages[package] = packages[package].min(file.state.into());
            if first_files[package].is_none_or(|first: usize| file.loads_before(&reach.files()[first])) {
                first_files[package] = Some(index);
            }
        }
        for (index, package) in self.packages.iter().enumerate().filter(|(_, package)| package.host.is_some()) {
            let states = package.records.iter().map(|&record| self.state_of_bundled(&reach, record));
            packages[index] = states.min().unwrap_or(Reachability::Unknown);
        }
        let mut in_bundles = FxHashMap::default();
        for record in &self.records {
            if let Record::Edge(edge) = record
                && edge.edge_type.is_hint()
                && recovered_from(record).is_none()
            {
                let state = state_of_edge(&reach, edge);
                let strongest = in_bundles.entry((edge.from.to_string(), edge.basis.reason)).or_insert(state);
                *strongest = state.min(*strongest);
            }
        }
        self.reached = Some(Reached { reach, packages, first_files, in_bundles });
        let findings = |package: usize| self.packages[package].findings.clone();
        let mut sorted: Vec<_> = (0..self.packages.len()).map(findings).collect();
        for findings in &mut sorted {
            findings.sort_by_cached_key(|finding| (finding.capability, self.reach_of_finding(finding)));
        }
        for (package, findings) in self.packages.iter_mut().zip(sorted) {
            package.findings = findings;
        }
        self
    }

    /// Returns the answer of `reach`, if one was added.
    pub fn reach(&self) -> Option<&Reach> {
        self.reached.as_ref().map(|reached| &reached.reach)
    }

    /// Does the same as [`Self::reach`], and fails if there is none.
    pub(super) fn require_reach(&self) -> Result<&Reach, Error> {
        self.reach().ok_or_else(|| Error("this needs the answer of reach; add it with Inventory::with_reach".into()))
    }

    /// Returns the package that a file of the input belongs to, which may be the one for the files outside any package.
    pub(super) fn owner_of_file(&self, path: &str) -> Option<usize> {
        self.holder(path).or(self.outside)
    }

    /// Returns the state of a package as a whole: that of the first of its files to load.
    pub(super) fn reach_of_package(&self, package: usize) -> Option<Reachability> {
        self.reached.as_ref().map(|reached| reached.packages[package])
    }

    /// Returns the shortest path from an entry to a file of a package, or nothing if there is none.
    pub(super) fn calls_to_package(&self, package: usize) -> Vec<reach::Hop> {
        let Some(Reached { reach, first_files, .. }) = &self.reached else { return Vec::new() };
        let records = self.packages[package].records.iter().copied();
        match (first_files[package], records.min_by_key(|&record| self.state_of_bundled(reach, record))) {
            (Some(file), _) => reach.path(&reach.files()[file], None),
            (None, Some(record)) => self.calls_to_bundled(reach, record),
            (None, None) => Vec::new(),
        }
    }

    /// Returns the shortest path from an entry into the code of a bundled package, in the bundle that one of its records is about.
    pub(super) fn calls_to_bundled(&self, reach: &Reach, record: usize) -> Vec<reach::Hop> {
        let bundle = self.bundle_of(reach, record);
        bundle.map_or_else(Vec::new, |bundle| reach.path(bundle, self.called_in_parts(reach, record).next()))
    }

    /// Returns the state of a file, or of a module inside it, with the shortest path that loads the file.
    pub(super) fn reach_of_file(&self, path: &str, is_inside: bool) -> Option<(Reachability, Vec<reach::Hop>)> {
        let reach = self.reach()?;
        let Some(file) = reach.file(path) else { return Some((unloaded(reach, path), Vec::new())) };
        Some((if is_inside { Reachability::Possible } else { file.state.into() }, reach.path(file, None)))
    }

    /// Returns the strongest state of the places that a record names. An install script has none, because it runs without an entry.
    pub(super) fn reach_of(&self, index: usize) -> Option<Reachability> {
        let (Reached { reach, packages, in_bundles, .. }, record) = (self.reached.as_ref()?, &self.records[index]);
        let of_file = |path: &str| reach.file(path).map_or_else(|| unloaded(reach, path), |file| file.state.into());
        Some(match (record, recovered_from(record)) {
            (Record::Entrypoint(_), _) => return None,
            (_, Some(bundle)) if reach.file(bundle).is_none() => unloaded(reach, bundle),
            // The bundle is what runs, and the places of a recovered module do not tell where in the bundle it lies.
            (_, Some(bundle)) => match in_bundles.get(&(bundle.to_owned(), record.basis().reason)) {
                Some(Reachability::Unreached) => Reachability::Unreached,
                _ => Reachability::Possible,
            },
            (Record::Edge(edge), _) => state_of_edge(reach, edge),
            (Record::Diagnostic(diagnostic), _) if !diagnostic.code.hides_code() => return None,
            // What could not be listed, such as a folder or an archive, may hold code that loads.
            (Record::Diagnostic(diagnostic), _) if !reach::is_code(&diagnostic.path) => Reachability::Unknown,
            (Record::Diagnostic(diagnostic), _) => of_file(&diagnostic.path),
            (Record::Component(_), _) if record.basis().reason == Reason::WasmEmbedded => {
                let outer = record.subject().rsplit_once("!/").map_or(record.subject(), |(outer, _)| outer);
                of_file(outer).max(Reachability::Possible)
            }
            // A binary may be opened or started under a name that is not known, by any code of its package.
            _ => match (of_file(record.subject()), self.owner_of_file(record.subject())) {
                (Reachability::NotLoaded, Some(package)) => packages[package].max(Reachability::Possible),
                (state, _) => state,
            },
        })
    }

    /// Gives each piece of a record's evidence its state, and puts the strongest first. `overall` is the state of them all.
    pub(super) fn add_reach(&self, overall: Option<Reachability>, evidence: &mut Vec<Evidence>) {
        let (Some(reach), Some(overall)) = (self.reach(), overall) else { return };
        let file = evidence.first().filter(|first| first.bundle.is_none()).and_then(|first| reach.file(&first.path));
        for place in evidence.iter_mut() {
            let own = file.zip(place.position()).map(|(file, position)| file.state_at(position).into());
            place.reach = own.or(Some(overall));
        }
        evidence.sort_by_key(|place| place.reach);
        if let Some(first) = evidence.first().filter(|first| first.reach > Some(overall)) {
            let detail = format!("{}, at further places", first.detail);
            let (line, column, arguments, reach) = (None, None, Vec::new(), Some(overall));
            evidence.insert(0, Evidence { line, column, detail, arguments, reach, ..first.clone() });
        }
    }

    /// Returns the shortest path from an entry to the place of some evidence, or nothing if there is none.
    pub(super) fn calls_to(&self, evidence: &Evidence) -> Vec<reach::Hop> {
        let Some(reach) = self.reach().filter(|_| evidence.reach.is_some_and(|state| !state.is_ruled_out())) else {
            return Vec::new();
        };
        match (&evidence.bundle, reach.file(evidence.bundle.as_ref().unwrap_or(&evidence.path))) {
            (None, Some(file)) => reach.path(file, evidence.position().and_then(|at| file.function_at(at))),
            (Some(_), Some(bundle)) => reach.path(bundle, None),
            (_, None) => Vec::new(),
        }
    }

    /// Returns the state of a bundled package in the bundle that one of its records is about.
    pub(super) fn state_of_bundled(&self, reach: &Reach, record: usize) -> Reachability {
        match (self.bundle_of(reach, record), self.called_in_parts(reach, record).next()) {
            (None, _) => unloaded(reach, self.records[record].subject()),
            (Some(_), Some(_)) => Reachability::Called,
            // The parts may not be all of its code, so nothing in a bundle that loads is ruled out.
            (Some(_), None) => Reachability::Possible,
        }
    }

    /// Yields the called functions in the parts that the record of a bundled package has.
    fn called_in_parts<'r>(&'r self, reach: &'r Reach, record: usize) -> impl Iterator<Item = &'r reach::Function> {
        let functions = self.bundle_of(reach, record).map_or(&[][..], |bundle| &bundle.functions);
        let inside = move |part: &'r Span| {
            let from = &functions[functions.partition_point(|function| function.start < part.start)..];
            from.iter().take_while(|function| function.start < part.end)
        };
        self.extras()[record].parts.iter().flat_map(inside).filter(|function| function.state == State::Called)
    }

    /// Returns the bundle that the record of a bundled package is about, if that can load.
    fn bundle_of<'r>(&self, reach: &'r Reach, record: usize) -> Option<&'r reach::File> {
        reach.file(self.records[record].basis().resolver_trace.value(Step::Bundle)?)
    }
}

/// Returns the state of something at a path that no entry loads.
fn unloaded(reach: &Reach, path: &str) -> Reachability {
    if reach.is_apart(path) { Reachability::Unknown } else { Reachability::NotLoaded }
}

/// Returns the strongest state of the places of an edge.
pub(super) fn state_of_edge(reach: &Reach, edge: &Edge) -> Reachability {
    let Some(file) = reach.file(&edge.from) else { return unloaded(reach, &edge.from) };
    let sites = edge.argument_sites.iter().filter_map(|site| site.position);
    let places: Vec<Position> = edge.evidence.iter().copied().chain(sites).collect();
    let listed = places.iter().map(|&place| file.state_at(place)).min();
    // An edge lists only its first places, so a full list may hide one that runs.
    let unlisted =
        if places.is_empty() || edge.evidence.len() == limits::EDGE_ITEMS { State::Possible } else { State::Unreached };
    listed.map_or(unlisted, |listed| listed.min(unlisted)).into()
}
