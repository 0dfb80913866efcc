//! Groups claims into copies of packages, keeps those with enough evidence, and says which versions they may be.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::builder::is_telling;
use super::claims::{Claim, Claims};
use super::parts::{self, Extents};
use super::placements::{self, Code, Host};
use super::reference::{Reference, Sharing, Source};
use crate::js::prints::{Fingerprint, Print};

/// The evidence that names a package, whichever of its files it comes from.
const STRONG_EVIDENCE: f32 = 16.0;
/// The evidence that names a package if it is most of that package's main file.
const WHOLE_EVIDENCE: f32 = 5.0;
/// In a file that is no bundle, this many times as much is needed.
const PLAIN_FILE_FACTOR: f32 = 3.0;

/// One copy of a package in a host.
pub(in crate::scan) struct Recognised {
    pub name: String,
    /// The version that its code states.
    pub version: Option<String>,
    /// The versions of the reference that fit best, unless even those fit badly.
    pub versions: Vec<String>,
    pub source: Source,
    /// The byte ranges of its code, sorted.
    pub parts: Vec<Range<u32>>,
    /// The packages that its own published build holds, each with the versions that fit.
    pub embeds: Vec<(String, Vec<String>)>,
}

/// How well each version of one package explains some prints.
#[derive(Default)]
struct Fit<'i> {
    /// The weight of the prints that each version has, and the best index that knows the version.
    versions: BTreeMap<&'i str, (u32, Source)>,
    /// The weight of all the prints but the common ones.
    total: u32,
}

impl<'i> Fit<'i> {
    fn new(reference: &Reference<'i>, name: &str, prints: impl Iterator<Item = Print>) -> Self {
        let (mut fit, mut units, mut seen) = (Self::default(), Vec::new(), FxHashSet::default());
        for print in prints.filter(|print| print.weight > 0 && seen.insert(print.hash)) {
            if reference.find(print.hash, &mut units) == Sharing::Common {
                continue;
            }
            let own = units.iter().filter(|&&unit| reference.release(unit).name == name);
            let mut having: Vec<_> = own
                .flat_map(|&unit| reference.releases(unit).map(move |release| (&*release.version, reference.source(unit))))
                .collect();
            having.sort_unstable();
            having.dedup_by_key(|(version, _)| *version);
            fit.total += u32::from(print.weight);
            for (version, source) in having {
                fit.add(version, print.weight.into(), source);
            }
        }
        fit
    }

    fn add(&mut self, version: &'i str, weight: u32, source: Source) {
        let entry = self.versions.entry(version).or_insert((0, source));
        *entry = (entry.0 + weight, entry.1.min(source));
    }

    fn merge(&mut self, other: Self) {
        self.total += other.total;
        for (version, (weight, source)) in other.versions {
            self.add(version, weight, source);
        }
    }

    fn highest(&self) -> u32 {
        self.versions.values().map(|&(weight, _)| weight).max().unwrap_or(0)
    }

    fn best(&self) -> BTreeSet<&'i str> {
        let highest = self.highest();
        self.versions.iter().filter(|(_, (weight, _))| *weight == highest).map(|(&version, _)| version).collect()
    }

    /// Returns the highest weight that one of some versions has.
    fn of(&self, versions: &BTreeSet<&str>) -> u32 {
        versions.iter().filter_map(|&version| self.versions.get(version)).map(|&(weight, _)| weight).max().unwrap_or(0)
    }

    /// Returns the best versions, or none if too much of the code is in no version. The built-in index has few versions of each
    /// package, so there a difference more likely means another version than the work of a minifier.
    fn plausible(&self) -> Vec<String> {
        let share = self.highest() as f32 / self.total.max(1) as f32;
        let fits = |version: &&str| share >= if self.versions[version].1 == Source::BuiltIn { 0.95 } else { 0.4 };
        let best = self.best();
        let mut versions: Vec<_> = best.iter().map(|&version| version.to_owned()).collect();
        versions.sort_by_cached_key(|version| node_semver::Version::parse(version).ok());
        if best.iter().any(fits) { versions } else { Vec::new() }
    }
}

/// Returns the versions of a package that fit the sources which a map has of it, and the best index that knows them.
pub(in crate::scan) fn versions_of_sources<'f>(
    reference: &Reference,
    name: &str,
    sources: impl Iterator<Item = &'f Fingerprint>,
) -> Option<(Vec<String>, Source)> {
    let fit = Fit::new(reference, name, sources.flat_map(|source| source.prints.iter().copied()));
    let versions = fit.plausible();
    let source = versions.iter().map(|version| fit.versions[version.as_str()].1).min()?;
    Some((versions, source))
}

/// The claims that make up one copy of a package.
#[derive(Default)]
struct Copy<'c, 'i> {
    claims: Vec<&'c Claim>,
    hashes: FxHashSet<u64>,
    fit: Fit<'i>,
}

impl<'c, 'i> Copy<'c, 'i> {
    fn merge(&mut self, other: Self) {
        self.claims.extend(other.claims);
        self.hashes.extend(other.hashes);
        self.fit.merge(other.fit);
    }

    /// Returns whether a further file can belong to this copy: it is not there yet, and is not clearly from another version.
    fn has_room_for(&self, file: &Self) -> bool {
        let repeated = file.hashes.iter().filter(|hash| self.hashes.contains(hash)).count();
        repeated * 2 < file.hashes.len() && file.fit.of(&self.fit.best()) * 2 >= file.fit.highest()
    }
}

struct Recogniser<'r, 'i> {
    reference: &'r Reference<'i>,
    code: &'r Code<'r>,
    claims: &'r Claims,
    host: &'r Host<'r>,
}

impl<'r, 'i> Recogniser<'r, 'i> {
    fn name(&self, claim: &Claim) -> &'i str {
        &self.reference.release(claim.unit).name
    }

    /// Returns a copy of one claim. Its fit also counts the prints between the claim's own that no other package has claimed.
    fn copy_of(&self, claim: &'r Claim) -> Copy<'r, 'i> {
        let name = self.name(claim);
        let is_own = |&place: &u32| {
            self.claims.owners[place as usize].is_none_or(|owner| self.name(&self.claims.all[owner as usize]) == name)
        };
        let places = claim.runs.iter().flat_map(|run| run[0]..=run[run.len() - 1]).filter(is_own);
        let fit = Fit::new(self.reference, name, places.map(|place| self.code.print(place)));
        Copy { claims: vec![claim], hashes: claim.places().map(|place| self.code.print(place).hash).collect(), fit }
    }

    fn is_proven(&self, copy: &Copy) -> bool {
        use super::claims::knob;
        let factor = if self.host.is_bundle { 1.0 } else { knob("PF", PLAIN_FILE_FACTOR) };
        let tally = self.code.tally(copy.claims.iter().flat_map(|claim| claim.places()));
        let first = copy.claims[0].unit;
        let share = if self.reference.unit(first).is_data { 0.0 } else { tally.weight as f32 / self.reference.release(first).weight.max(1) as f32 };
        if std::env::var_os("FP").is_some() {
            eprintln!("CP {} ce {:.1} e {:.1} share {:.2} n {} claims {} cov {:.2}", self.name(copy.claims[0]), tally.code_evidence, tally.evidence, share, tally.prints, copy.claims.len(), copy.claims[0].coverage);
        }
        let is_data = self.reference.unit(first).is_data;
        if !is_data && share < knob("DS", 0.25) && tally.code_evidence < knob("DC", 4.0) * factor {
            return false;
        }
        let name = self.name(copy.claims[0]);
        let is_undeclared = self.host.installed_with.is_some_and(|all| !all.iter().any(|dependency| dependency.name == name));
        if is_undeclared && Some(name) != self.host.name && !is_data && share < knob("US", 0.15) && tally.code_evidence < knob("UE", 60.0) {
            return false;
        }
        [(knob("E1", STRONG_EVIDENCE), 0.0), (knob("E2", 7.0), knob("S2", 0.08)), (knob("E3", 3.0), knob("S3", 0.25))].iter().any(|&(evidence, least)| tally.evidence >= evidence * factor && share >= least)
    }

    /// Returns the copies that the claims of one package make up. Copies that cannot be told apart by version are one.
    fn copies(&self, mut claims: Vec<&'r Claim>) -> Vec<Copy<'r, 'i>> {
        const MOST_COPIES: usize = 16;
        claims.sort_by_key(|claim| Reverse(claim.tally.weight));
        let mut copies: Vec<Copy> = Vec::new();
        for file in claims.into_iter().map(|claim| self.copy_of(claim)) {
            let roomy = copies.iter().enumerate().filter(|(_, copy)| copy.has_room_for(&file));
            match roomy.max_by_key(|&(number, copy)| (file.fit.of(&copy.fit.best()), Reverse(number))) {
                Some((number, _)) => copies[number].merge(file),
                None if copies.len() == MOST_COPIES => copies[0].merge(file),
                None => copies.push(file),
            }
        }
        let mut distinct: Vec<Copy> = Vec::new();
        for copy in copies {
            match distinct.iter().position(|other| other.fit.best() == copy.fit.best()) {
                Some(same) => distinct[same].merge(copy),
                None if !distinct.is_empty() && !self.is_proven(&copy) => distinct[0].merge(copy),
                None => distinct.push(copy),
            }
        }
        distinct.retain(|copy| self.is_proven(copy));
        distinct
    }

    /// Returns the packages inside the files of a copy that are bundles themselves.
    fn embedded_in(&self, outer: &Copy) -> Vec<(String, Vec<String>)> {
        let is_outer = |index: usize| outer.claims.iter().any(|&claim| std::ptr::eq(claim, &self.claims.all[index]));
        let mut by_name = BTreeMap::<_, Copy>::new();
        for (claim, _) in self.claims.nested.iter().filter(|(_, index)| is_outer(*index)) {
            let fit = Fit::new(self.reference, self.name(claim), claim.places().map(|place| self.code.print(place)));
            by_name.entry(self.name(claim)).or_default().merge(Copy { claims: vec![claim], fit, ..Copy::default() });
        }
        let proven = by_name.into_iter().filter(|(_, copy)| self.is_proven(copy));
        proven.map(|(name, copy)| (name.to_owned(), copy.fit.plausible())).collect()
    }

    /// Returns the version that a copy's code states. The string must lie in a file that is known to state its version and no other,
    /// or be one of the versions that fit best.
    fn stated_version(&self, copy: &Copy, strings: &[&(String, u32)], extents: &Extents) -> Option<String> {
        let stating = copy.claims.iter().filter(|claim| self.reference.unit(claim.unit).states_version);
        let ranges: Vec<_> = stating.flat_map(|claim| self.ranges(claim, extents)).collect();
        let in_stating = strings.iter().filter(|(_, at)| ranges.iter().any(|range| range.contains(at)));
        let best = copy.fit.best();
        let fitting = strings.iter().filter(|(text, _)| best.contains(text.as_str()));
        let stated: BTreeSet<_> = in_stating.chain(fitting).map(|(text, _)| text).collect();
        if stated.len() == 1 { stated.first().filter(|version| is_telling(version)).copied().cloned() } else { None }
    }

    fn ranges(&self, claim: &Claim, extents: &Extents) -> Vec<Range<u32>> {
        extents.of_claim(claim, self.reference.unit(claim.unit).weight.saturating_sub(claim.tally.weight))
    }
}

/// Returns the packages in a piece of code, sorted by name. The host's own package may be among them.
pub(in crate::scan) fn recognise(reference: &Reference, fingerprint: &Fingerprint, host: &Host) -> Vec<Recognised> {
    let (code, placements) = placements::find(reference, &fingerprint.prints, host);
    if placements.is_empty() {
        return Vec::new();
    }
    let claims = Claims::settle(reference, &code, &placements, host);
    let recogniser = Recogniser { reference, code: &code, claims: &claims, host };
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for claim in &claims.all {
        by_name.entry(recogniser.name(claim)).or_default().push(claim);
    }
    if std::env::var_os("FP").is_some() {
        for (name, all) in &by_name {
            for c in all {
                eprintln!("FP {name} {} cov {:.2} n {} w {} e {:.1} runs {} at {} major {} bundle {} {:?}", reference.release(c.unit).version, c.coverage, c.tally.prints, c.tally.weight, c.tally.evidence, c.runs.len(), code.print(c.runs[0][0]).start, reference.is_major(c.unit), reference.unit(c.unit).is_bundle, reference.source(c.unit));
            }
        }
    }
    let copies: Vec<_> = by_name.into_values().flat_map(|claims| recogniser.copies(claims)).collect();

    let extents = Extents::new(&code);
    let mut ranges = Vec::new();
    for (number, copy) in copies.iter().enumerate() {
        ranges.extend(copy.claims.iter().flat_map(|claim| recogniser.ranges(claim, &extents)).map(|range| (range, number)));
    }
    let parts = parts::flatten(&ranges);
    let mut strings = vec![Vec::new(); copies.len()];
    for string in &fingerprint.versions {
        let next = parts.get(parts.partition_point(|(range, _)| range.end <= string.1));
        if let Some((_, owner)) = next.filter(|(range, _)| range.contains(&string.1)) {
            strings[*owner].push(string);
        }
    }
    let describe = |(copy, strings): (&Copy, &Vec<_>)| Recognised {
        name: recogniser.name(copy.claims[0]).to_owned(),
        version: recogniser.stated_version(copy, strings, &extents),
        versions: copy.fit.plausible(),
        source: reference.source(copy.claims[0].unit),
        parts: Vec::new(),
        embeds: recogniser.embedded_in(copy),
    };
    let mut recognised: Vec<_> = copies.iter().zip(&strings).map(describe).collect();
    for (range, owner) in parts {
        recognised[owner].parts.push(range);
    }
    recognised
}
