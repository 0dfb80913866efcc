//! Groups claims into copies of packages, keeps those with enough evidence, and says which versions they may be.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::builder::is_telling;
use super::claims::{Claim, Claims};
use super::index::name_hash;
use super::parts::{self, Extents};
use super::placements::{self, Code, Host};
use super::proof::{self, Proof};
use super::reference::{Reference, Source};
use super::versions::Fit;
use crate::js::prints::Fingerprint;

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

    fn proof(&self, copy: &Copy) -> Proof {
        proof::judge(self.reference, self.code, self.host, &copy.claims)
    }

    fn is_proven(&self, copy: &Copy) -> bool {
        self.proof(copy) == Proof::Enough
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
        distinct
    }

    /// Keeps the copies that are proven, and those with less evidence that one of the kept ones depends on.
    fn keep_proven(&self, copies: Vec<Copy<'r, 'i>>) -> Vec<Copy<'r, 'i>> {
        let (mut kept, mut doubtful): (Vec<_>, Vec<_>) = copies.into_iter().partition(|copy| self.is_proven(copy));
        let names: FxHashSet<_> = kept.iter().map(|copy| self.name(copy.claims[0])).collect();
        doubtful
            .retain(|copy| self.proof(copy) == Proof::EnoughIfExpected && !names.contains(self.name(copy.claims[0])));
        let mut next = 0;
        while let Some(dependent) = kept.get(next).filter(|_| !doubtful.is_empty()) {
            let needs = &self.reference.release(dependent.claims[0].unit).needs;
            kept.extend(doubtful.extract_if(.., |copy| needs.contains(&name_hash(self.name(copy.claims[0])))));
            next += 1;
        }
        kept.sort_by_key(|copy| self.name(copy.claims[0]));
        kept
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
    let copies: Vec<_> = by_name.into_values().flat_map(|claims| recogniser.copies(claims)).collect();
    let copies = recogniser.keep_proven(copies);

    let extents = Extents::new(&code);
    let mut ranges = Vec::new();
    for (number, copy) in copies.iter().enumerate() {
        ranges.extend(
            copy.claims.iter().flat_map(|claim| recogniser.ranges(claim, &extents)).map(|range| (range, number)),
        );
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
