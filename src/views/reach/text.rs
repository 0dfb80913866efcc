//! Writes the answer of `reach` on one screen.

use std::collections::BTreeSet;

use super::{Borrowed, CapabilityReach, ReachOverview};
use crate::reach::State;
use crate::support::text::count;
use crate::views::package::title;
use crate::views::page::{Look, Page, Tone, View};
use crate::views::{Capability, PackageRef, Reachability};

/// The capabilities that each group of rows stands for. With `--all`, every capability has its own group.
const GROUPS: [&[Capability]; 5] = [
    &[Capability::ChildProcess],
    &[Capability::Eval, Capability::Vm],
    &[Capability::Network],
    &[Capability::Native],
    &[Capability::Fs],
];

impl View for ReachOverview<'_> {
    fn text(&self, look: Look) -> String {
        Page::fill(look, |page| {
            self.write_counts(page);
            self.write_packages(page.end());
            page.end().put(Tone::Strong, "Capabilities").end();
            let all: Vec<_> = Capability::ALL.chunks(1).filter(|group| group[0] != Capability::InstallScript).collect();
            for group in if page.look.all { all } else { GROUPS.to_vec() } {
                let found: Vec<_> = group.iter().filter_map(|capability| self.capabilities.get(capability)).collect();
                write_group(page, group[0].phrase(), &found);
            }
            self.premises.write_openings(page.end());
            let unread = &self.unread;
            let gaps = [self.premises.budget_gap(), unread.packages_gap(), unread.files_gap(), unread.filter_gap()];
            for gap in gaps.into_iter().flatten() {
                gap.write(page);
            }
        })
    }
}

impl ReachOverview<'_> {
    fn write_counts(&self, page: &mut Page) {
        let heading = self.project.as_ref().map_or_else(|| "Reach".to_owned(), PackageRef::title);
        page.put(Tone::Strong, &heading).text(" from ");
        page.names(heading.chars().count() + " from ".len(), &self.premises.entry_names());
        let (files, functions) = (count(self.files.len(), "file"), count(self.functions.values().sum(), "function"));
        let [called, possible, unreached] =
            [State::Called, State::Possible, State::Unreached].map(|state| self.functions[&state]);
        page.text(format!(
            "{files} can load, with {functions}: {called} called, {possible} possible, {unreached} unreached"
        ))
        .end();
    }

    fn write_packages(&self, page: &mut Page) {
        page.put(Tone::Strong, "Packages").end();
        let of = |state| self.packages.iter().filter(move |found| found.reach == state).map(|found| &found.package);
        let (production, development): (Vec<_>, Vec<_>) =
            of(Reachability::NotLoaded).partition(|id| id.scope.is_production());
        let rows = [
            ("load", Tone::Plain, of(Reachability::Called).collect()),
            ("may load", Tone::Plain, of(Reachability::Possible).collect()),
            ("never load", Tone::Good, production),
            ("never load, dev only", Tone::Good, development),
        ];
        // Another version of a package may be in another row, and only the version then tells the two apart.
        let versions: BTreeSet<_> =
            self.packages.iter().map(|found| (&found.package.name, &found.package.version)).collect();
        let names: Vec<_> = versions.into_iter().map(|(name, _)| name).collect();
        let ambiguous: BTreeSet<_> = names.windows(2).filter(|pair| pair[0] == pair[1]).map(|pair| pair[0]).collect();
        for (label, tone, packages) in rows {
            if !packages.is_empty() || label == "never load" {
                let name =
                    |id: &PackageRef| if ambiguous.contains(&id.name) { id.title() } else { title(&id.name, None) };
                page.text("  ").put(tone, format!("{label:<21}"));
                page.counted_names(23, &packages.into_iter().map(name).collect::<Vec<_>>());
            }
        }
    }
}

/// Writes a row for each state in which some package has one of a group of capabilities. A package is in its strongest row only.
fn write_group(page: &mut Page, phrase: &str, found: &[&CapabilityReach]) {
    let mut seen = BTreeSet::new();
    let [called, possible, out_of_reach] = Reachability::ROWS.map(|(words, states)| {
        let uses = found.iter().flat_map(|found| &found.uses).filter(|used| states.contains(&used.reach));
        let names = uses.map(|used| title(&used.package.name, None)).filter(|name| seen.insert(name.clone()));
        (words, states[0].tone(), names.collect::<Vec<_>>())
    });
    let mut borrowers: BTreeSet<_> = called.2.iter().cloned().collect();
    let borrowed = found.iter().flat_map(|found| &found.borrowed);
    let borrowed = borrowed.filter(|borrowed| borrowers.insert(title(&borrowed.package.name, None)));
    let with_lender = |Borrowed { package, from, .. }: &Borrowed| {
        format!("{} (from {})", title(&package.name, None), title(&from.name, None))
    };
    let rows = [called, ("borrowed", Tone::Bad, borrowed.map(with_lender).collect()), possible, out_of_reach];
    let mut label = phrase;
    for (state, tone, names) in rows.iter().filter(|(_, _, names)| !names.is_empty()) {
        page.text(format!("  {:<23}", std::mem::take(&mut label))).put(*tone, format!("{state:<12}"));
        page.counted_names(37, names);
    }
    if !label.is_empty() {
        page.text(format!("  {label:<23}")).put(Tone::Good, "no package can").end();
    }
}
