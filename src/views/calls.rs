//! Writes what several views take from the answer of `reach`: call paths, and what the answer rests on.

use serde::Serialize;

use super::evidence::place;
use super::page::{Page, Tone};
use super::unread::Gap;
use crate::reach::{Entry, Hop, HopKind, Opening, OpeningKind, Reach, Start};
use crate::record::Position;
use crate::support::path::{is_installed, relative};
use crate::support::text::count;

/// What the states in an answer rest on.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Premises {
    pub entries: Vec<Entry>,
    /// The places in code that may run past which the analysis cannot see. Those in called code come first.
    pub openings: Vec<Opening>,
    /// Whether the budget ran out, so that nothing in a file that may load is ruled out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cut_short: bool,
}

impl Premises {
    pub(super) fn of(reach: &Reach) -> Self {
        Self { entries: reach.entries().to_vec(), openings: reach.openings().to_vec(), cut_short: reach.is_cut_short() }
    }

    /// Returns the entries as they are shown, each with what names it.
    pub(super) fn entry_names(&self) -> Vec<String> {
        let name = |entry: &Entry| match &entry.start {
            Start::AllExports => format!("{entry} ({})", entry.source),
            _ => entry.to_string(),
        };
        self.entries.iter().map(name).collect()
    }

    /// Returns the warning that the budget ran out, if it did.
    pub(super) fn budget_gap(&self) -> Option<Gap> {
        let claim = "the program is too large to follow to the end, so all code that may load counts as possible";
        if self.cut_short { Some(Gap::plain(claim)) } else { None }
    }

    /// Returns the warning that the openings could lead to what is ruled out, if there are any.
    pub(super) fn openings_gap(&self) -> Option<Gap> {
        let places: Vec<_> =
            self.openings.iter().map(|opening| rooted_place(&opening.path, opening.position)).collect();
        Gap::about(places.iter(), "opening", |openings| format!("{openings} could lead to what is out of reach"))
    }

    /// Writes the entries on one line.
    pub(super) fn write_entries(&self, page: &mut Page) {
        const LABEL: &str = "Reach is from ";
        page.put(Tone::Faint, LABEL).names(LABEL.len(), &self.entry_names());
    }

    /// Writes the entries, and then the warnings.
    pub(super) fn write(&self, page: &mut Page) {
        self.write_entries(page);
        for gap in self.budget_gap().into_iter().chain(self.openings_gap()) {
            gap.write(page);
        }
    }

    /// Writes the openings under a heading, one on each line.
    pub(super) fn write_openings(&self, page: &mut Page) {
        if self.openings.is_empty() {
            page.put(Tone::Good, "No openings")
                .text(": no code that may run loads or evaluates what is not known")
                .end();
            return;
        }
        page.put(Tone::Strong, count(self.openings.len(), "opening"));
        page.put(Tone::Faint, ", which could lead to what is out of reach").end();
        let (shown, left) = page.some(&self.openings, 4);
        for opening in shown {
            let words = match opening.kind {
                OpeningKind::Load => "loads a name that is not known",
                OpeningKind::Evaluate => "evaluates text that is not known",
                OpeningKind::NotAnalysed => "loads, but cannot be analysed",
            };
            page.text(format!("  {:<10}", opening.state.as_str()));
            page.put(Tone::Place, place_at(&opening.path, opening.position)).text(format!("  {words}")).end();
        }
        page.more(2, left);
    }
}

fn rooted_place(path: &str, position: Option<Position>) -> String {
    format!("/{}", place_at(path, position))
}

/// Returns `file:line:column` relative to the input, or the file alone.
pub(super) fn place_at(path: &str, position: Option<Position>) -> String {
    place(path, position.map(|position| (position.line, position.column)))
}

/// Returns where a hop lies, and what happens there.
pub(super) fn describe(hop: &Hop) -> (String, String) {
    let target = match (&hop.name, hop.start) {
        (Some(name), _) => name.clone(),
        (None, Some(start)) => format!("the function at {}", place_at(&hop.path, Some(start))),
        (None, None) => relative(&hop.path).to_owned(),
    };
    let Some(from) = &hop.from else {
        let words = if hop.start.is_some() { format!("the entry exports {target}") } else { "is an entry".to_owned() };
        return (place_at(&hop.path, hop.start), words);
    };
    let words = match hop.kind {
        HopKind::Entry | HopKind::Load => format!("loads {target}"),
        HopKind::Start => format!("starts {target}"),
        HopKind::Call => format!("calls {target}"),
        HopKind::Accessor => format!("runs the accessor {target}"),
        HopKind::Callback => format!("passes {target} as a callback"),
        HopKind::Implicit => format!("makes an object whose {target} the language may call"),
        HopKind::Escape if hop.start.is_none() => format!("names {target}"),
        HopKind::Escape => format!("lets {target} get to code that is not understood"),
    };
    (place_at(from, hop.position), words)
}

/// Writes a path with one hop on each line. The first line starts with `label`, which is padded to `indent` columns.
pub(super) fn write_path(page: &mut Page, label: &str, indent: usize, hops: &[Hop]) {
    for (index, hop) in hops.iter().enumerate() {
        let (place, words) = describe(hop);
        page.put(Tone::Faint, format!("  {:<1$}", if index == 0 { label } else { "" }, indent - 2));
        page.put(Tone::Place, place).text(format!("  {words}"));
        page.put(Tone::Faint, if hop.known { "" } else { "  (perhaps)" }).end();
    }
}

/// Does the same as [`write_path`], but of each long stretch inside dependencies it writes only the last hop.
pub(super) fn write_short_path(page: &mut Page, label: &str, indent: usize, hops: &[Hop]) {
    let is_foreign = |hop: &Hop| hop.from.as_deref().is_some_and(is_installed);
    for (index, stretch) in hops.chunk_by(|a, b| is_foreign(a) == is_foreign(b)).enumerate() {
        let left_out =
            if is_foreign(&stretch[0]) && stretch.len() > 3 && !page.look.all { stretch.len() - 1 } else { 0 };
        if left_out > 0 {
            page.text(" ".repeat(indent)).put(Tone::Faint, format!("{left_out} steps inside dependencies")).end();
        }
        write_path(page, if index == 0 { label } else { "" }, indent, &stretch[left_out..]);
    }
}
