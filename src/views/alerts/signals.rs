//! Applies the rules of the catalog to the facts of one package.

use std::collections::{BTreeMap, BTreeSet};

use super::facts::Fact;
use crate::catalog::{ALERTS, AlertRule, Moment, Tag};
use crate::record::Position;
use crate::views::Inventory;

/// In minified code, this many columns count as one line.
const COLUMNS_PER_LINE: u32 = 60;
/// The most facts of one list of tags that are tried as the neighbours of another, and that are paired with it.
const MOST_TRIED: usize = 2_000;
const MOST_NEIGHBOURS: usize = 16;

/// Something that would be an alert if it were new.
pub(super) struct Signal<'f> {
    pub rule: &'static AlertRule,
    /// What tells it from the other signals of its kind. It holds no version or line number.
    pub subject: String,
    /// The facts that make it up, each with the place that counts.
    pub facts: Vec<(&'f Fact, Option<Position>)>,
    /// The facts in the same file.
    pub beside: std::rc::Rc<[&'f Fact]>,
}

/// Returns a place of `other` that lies within some lines of a place of `fact`. A fact without places is near everything in its file.
fn place_near(fact: &Fact, other: &Fact, lines: u32) -> Option<Option<Position>> {
    if fact.places.is_empty() || other.places.is_empty() {
        return Some(None);
    }
    let distance =
        |a: &Position, b: &Position| a.line.abs_diff(b.line).max(a.column.abs_diff(b.column) / COLUMNS_PER_LINE);
    other
        .places
        .iter()
        .find(|theirs| fact.places.iter().any(|own| distance(own, theirs) <= lines))
        .map(|&place| Some(place))
}

/// Returns the facts that have one of some tags and lie near a fact. A call whose host is known counts by that host, and not by its API.
fn neighbours<'f>(fact: &Fact, candidates: &[&'f Fact], lines: u32) -> Vec<(&'f Fact, Option<Position>)> {
    let near = candidates.iter().take(MOST_TRIED).filter_map(|&other| Some((other, place_near(fact, other, lines)?)));
    let (hosts, mut others): (Vec<_>, Vec<_>) = near.partition(|(other, _)| other.has(&[Tag::Host]));
    others.retain(|(other, _)| {
        other.places.is_empty()
            || other.places.iter().any(|place| hosts.iter().all(|(host, _)| !host.places.contains(place)))
    });
    let mut seen = BTreeSet::new();
    hosts.into_iter().chain(others).filter(|(other, _)| seen.insert(name_of(other))).take(MOST_NEIGHBOURS).collect()
}

/// Returns the words for a fact in a subject. An API counts by what it does, so that a change from `exec` to `spawn` is no news.
fn name_of(fact: &Fact) -> &str {
    match fact.tags.first() {
        Some(Tag::Process) => "a process",
        Some(Tag::Network) => "the network",
        Some(Tag::Evaluate) => "evaluated code",
        Some(Tag::FileWrite) => "a written file",
        Some(Tag::Native) => "native code",
        _ => &fact.value,
    }
}

/// Returns the signals among the facts of one package.
pub(super) fn signals<'f>(inventory: &Inventory, facts: &'f [Fact]) -> Vec<Signal<'f>> {
    let mut by_file = BTreeMap::<&str, Vec<&Fact>>::new();
    for fact in facts.iter().filter(|fact| !fact.tags.is_empty() && fact.runs.at_all()) {
        by_file.entry(inventory.records[fact.record].subject()).or_default().push(fact);
    }
    let mut signals = Vec::new();
    for beside in by_file.into_values().map(std::rc::Rc::<[_]>::from) {
        for rule in &ALERTS.rules {
            let candidates: Vec<Vec<&Fact>> =
                rule.near.iter().map(|tags| beside.iter().copied().filter(|fact| fact.has(tags)).collect()).collect();
            for &fact in beside.iter().filter(|fact| fact.has(&rule.facts)) {
                let place = match rule.when {
                    Some(Moment::Install) if !fact.runs.at_install || fact.has(&[Tag::Script]) => continue,
                    Some(Moment::Load) if !fact.runs.when_loaded || fact.at_load.is_none() => continue,
                    Some(Moment::Load) => fact.at_load,
                    _ => None,
                };
                let mut combinations = vec![vec![(fact, place)]];
                for candidates in &candidates {
                    let near = neighbours(fact, candidates, rule.lines);
                    combinations = combinations
                        .iter()
                        .flat_map(|known| near.iter().map(move |&other| [known, &[other][..]].concat()))
                        .collect();
                }
                for facts in combinations {
                    let subject = facts.iter().map(|(fact, _)| name_of(fact)).collect::<Vec<_>>().join(" near ");
                    signals.push(Signal { rule, subject, facts, beside: beside.clone() });
                }
            }
        }
    }
    signals
}
