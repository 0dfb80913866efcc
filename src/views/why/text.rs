//! Writes the answers of `why` as text: a heading for each package, and then rows with a label on the left.

use super::{Answer, Route, Why};
use crate::record::Reason;
use crate::support::path::relative;
use crate::support::text;
use crate::views::evidence::place;
use crate::views::page::{LABEL, Look, Page, Tone, View, label};
use crate::views::{Capability, Chain, Dependent, Hop, Origin, Reachability, calls};

const NO_ENTRYPOINT: &str =
    "The project has no entrypoint, so chains start only at install scripts and commands of dependencies.";

impl View for Why {
    fn text(&self, look: Look) -> String {
        Page::fill(look, |page| {
            let (shown, left) = page.some(&self.answers, 10);
            if shown.is_empty() {
                let none = match (self.kind, Capability::named(&self.query)) {
                    ("capability", Some(capability)) => format!("No package was seen to {}.", capability.phrase()),
                    (kind, _) => format!("No record names the {kind} {}.", self.query),
                };
                page.text(none).end();
            }
            for (index, answer) in shown.iter().enumerate() {
                if index > 0 {
                    page.end();
                }
                answer.write(page);
            }
            if left > 0 {
                page.end().text(format!("{left} more; --all shows them, and --package one of them:")).end().text("  ");
                let rest: Vec<_> = self.answers[shown.len()..].iter().map(|answer| answer.package.title()).collect();
                page.names(2, &rest);
            }
            if !self.has_entrypoint && self.reach.is_none() && !shown.is_empty() {
                page.end().put(Tone::Faint, NO_ENTRYPOINT).end();
            }
            if !self.see_also.is_empty() {
                page.text("See also: ").names("See also: ".len(), &self.see_also);
            }
            if !self.unread.is_empty() && !shown.is_empty() {
                page.end();
            }
            if let Some(premises) = &self.reach {
                premises.write(if self.unread.is_empty() { page.end() } else { page });
            }
            for gap in self.gaps() {
                gap.write(page);
            }
        })
    }
}

impl Answer {
    fn write(&self, page: &mut Page) {
        page.put(Tone::Strong, self.package.title());
        page.put(Tone::Faint, format!("  {}", self.package.whereabouts())).end();
        if self.installed_by.len() > 1 {
            Dependent::write_chain(label(page, "installed by"), &self.installed_by);
        } else if self.installed_by.is_empty() && self.package.origin != Origin::Loose {
            label(page, "installed by").text("no known chain: no project depends on it").end();
        }
        // The chain already shows one dependent, so the list is only written if it adds another.
        if self.dependents.len() > usize::from(self.installed_by.len() > 1) {
            label(page, "needed by").names(LABEL, &self.dependents);
        }
        if self.omitted_dependents > 0 {
            label(page, "").put(Tone::Faint, format!("and {} more", self.omitted_dependents)).end();
        }
        match (&self.loaded, self.reach) {
            (Some(_), Some(Reachability::NotLoaded)) => {
                label(page, "loaded from").put(Tone::Good, "nowhere").text(": no code that can run loads it").end();
            }
            (Some(_), Some(_)) => calls::write_path(page, "loaded from", LABEL, &self.calls),
            (Some(loaded), None) => loaded.write(page, "loaded from"),
            (None, _) => {}
        }
        for proof in &self.capabilities {
            let has_reach = proof.evidence[0].reach.is_some();
            if self.loaded.is_none() && has_reach {
                calls::write_path(page, "reached from", LABEL, &proof.calls);
            } else if self.loaded.is_none() {
                proof.route.write(page, "reached from");
            }
            let (shown, left) = page.some(&proof.evidence, if self.loaded.is_none() { 3 } else { 1 });
            for (index, evidence) in shown.iter().enumerate() {
                let name = if index == 0 { proof.capability.as_str() } else { "" };
                page.put(Tone::Warning, format!("  {name:<0$} ", LABEL - 3));
                evidence.write(page);
                let is_last = index + 1 == shown.len();
                let more = if is_last && left > 0 { format!("  and {left} more") } else { String::new() };
                page.put(Tone::Faint, more).end();
            }
            if let Some(loaded) = self.loaded.as_ref().filter(|_| self.reach.is_none()) {
                proof.route.write_beyond(page, loaded);
            }
        }
    }
}

/// Writes one row for each hop. Only the first row has a label, which is `first`.
fn write_hops(page: &mut Page, first: &str, hops: &[Hop]) {
    for (index, hop) in hops.iter().enumerate() {
        if hop.omitted_before > 0 {
            let steps = text::count(hop.omitted_before, "step");
            label(page, "").put(Tone::Faint, format!("{steps} left out; a narrower query shows more")).end();
        }
        label(page, if index == 0 { first } else { "" }).put(Tone::Place, place(&hop.from, hop.line.zip(hop.column)));
        page.text(format!("  {} {}", hop.how, relative(&hop.to)));
        page.put(Tone::Faint, if hop.sure { "" } else { "  (perhaps)" }).end();
    }
}

impl Route {
    /// Writes the part of this route that differs from `shown`, the route that was already written above it.
    fn write_beyond(&self, page: &mut Page, shown: &Self) {
        match (&self.chain, &shown.chain) {
            (Some(own), Some(shown)) if own.entrypoint == shown.entrypoint => {
                let shared = own.hops.iter().zip(&shown.hops).take_while(|(own, shown)| own == shown).count();
                write_hops(page, "  through", &own.hops[shared..]);
            }
            (Some(_), _) => self.write(page, "  from"),
            (None, Some(_)) => {
                let hidden = if self.hidden_by_count > 0 { ", but a dynamic load could hide one" } else { "" };
                label(page, "").put(Tone::Faint, format!("no known chain to this file{hidden}")).end();
            }
            (None, None) => {}
        }
    }

    /// Writes the whole route under the label `words`.
    fn write(&self, page: &mut Page, words: &str) {
        label(page, words);
        let Some(Chain { entrypoint, hops }) = &self.chain else {
            if self.hidden_by_count == 0 {
                page.text("no known chain, and no dynamic load in reached code could hide one").end();
            } else {
                let places = text::count(self.hidden_by_count, "place");
                page.text(format!("no known chain, but {places} in reached code could hide one:")).end();
            }
            for evidence in &self.hidden_by {
                evidence.write(label(page, ""));
                page.end();
            }
            return;
        };
        let kind = match (entrypoint.reason, entrypoint.own) {
            (Reason::PackageBin, false) => "a dependency's command; the project has no known chain to it",
            (reason, _) => reason.as_str(),
        };
        let command = entrypoint.command.as_ref().map(|command| format!(": {command}")).unwrap_or_default();
        page.put(Tone::Place, relative(&entrypoint.path)).put(Tone::Faint, format!("  ({kind}{command})")).end();
        write_hops(page, "", hops);
    }
}
