//! An answer for a person.

use super::{Answer, Route, Why};
use crate::record::Reason;
use crate::support::path::relative;
use crate::support::text;
use crate::views::evidence::place;
use crate::views::page::{Look, Page, Tone, View};
use crate::views::{Capability, Chain, Hop, Origin};

const LABEL: usize = 16;

fn label<'p>(page: &'p mut Page, words: &str) -> &'p mut Page {
    page.put(Tone::Faint, format!("  {words:<0$}", LABEL - 2))
}

impl View for Why {
    fn text(&self, look: Look) -> String {
        Page::fill(look, |page| {
            let (shown, left) = page.some(&self.answers, 10);
            if shown.is_empty() {
                let capability = Capability::named(&self.query).filter(|_| self.kind == "capability");
                let none = capability.map(|capability| format!("No package was seen to {}.", capability.phrase()));
                page.text(none.unwrap_or_else(|| format!("No record names the {} {}.", self.kind, self.query))).end();
            }
            for (index, answer) in shown.iter().enumerate() {
                if index > 0 {
                    page.end();
                }
                answer.write(page);
            }
            if left > 0 {
                page.end().text(format!("{left} more; --all shows them, and --package one of them:")).end().text("  ");
                page.names(
                    2,
                    &self.answers[shown.len()..].iter().map(|answer| answer.package.title()).collect::<Vec<_>>(),
                );
            }
            if !self.has_entrypoint && !shown.is_empty() {
                page.end().put(Tone::Faint, "The project has no entrypoint, so chains start only at install scripts and commands of dependencies.").end();
            }
            if !self.see_also.is_empty() {
                page.text("See also: ").names("See also: ".len(), &self.see_also);
            }
        })
    }
}

impl Answer {
    fn write(&self, page: &mut Page) {
        page.put(Tone::Strong, self.package.title())
            .put(Tone::Faint, format!("  {}", self.package.whereabouts()))
            .end();
        if self.installed_by.len() > 1 {
            label(page, "installed by").text(self.installed_by[0].package.title());
            for link in &self.installed_by[1..] {
                let field = link
                    .field
                    .as_deref()
                    .and_then(|field| field.strip_suffix("Dependencies").or((field == "bundled").then_some(field)));
                let notes: Vec<_> = field.into_iter().chain(link.wants.as_deref()).collect();
                page.text(" → ").text(link.package.title()).put(Tone::Faint, format!(" ({})", notes.join(", ")));
            }
            page.end();
        } else if self.installed_by.is_empty() && self.package.origin != Origin::Loose {
            label(page, "installed by").text("no known chain: no project depends on it").end();
        }
        if self.dependents.len() > usize::from(self.installed_by.len() > 1) {
            label(page, "needed by").names(LABEL, &self.dependents);
        }
        self.loaded.iter().for_each(|route| route.write(page, "loaded from"));
        for proof in &self.capabilities {
            if self.loaded.is_none() {
                proof.route.write(page, "reached from");
            }
            let (shown, left) = page.some(&proof.evidence, if self.loaded.is_none() { 3 } else { 1 });
            for (index, evidence) in shown.iter().enumerate() {
                page.put(
                    Tone::Warning,
                    format!("  {:<1$} ", if index == 0 { proof.capability.as_str() } else { "" }, LABEL - 3),
                );
                evidence.write(page);
                page.put(
                    Tone::Faint,
                    if index + 1 == shown.len() && left > 0 { format!("  and {left} more") } else { String::new() },
                )
                .end();
            }
            self.loaded.iter().for_each(|loaded| proof.route.write_beyond(page, loaded));
        }
    }
}

fn write_hops(page: &mut Page, first: &str, hops: &[Hop]) {
    for (index, hop) in hops.iter().enumerate() {
        label(page, if index == 0 { first } else { "" }).put(Tone::Place, place(&hop.from, hop.line.zip(hop.column)));
        page.text(format!("  {} {}", hop.how, relative(&hop.to)))
            .put(Tone::Faint, if hop.sure { "" } else { "  (perhaps)" })
            .end();
    }
}

impl Route {
    /// What this route has that the one which stands above has not.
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

    fn write(&self, page: &mut Page, words: &str) {
        label(page, words);
        let Some(Chain { entrypoint, hops }) = &self.chain else {
            match self.hidden_by_count {
                0 => page.text("no known chain, and no dynamic load in reached code could hide one").end(),
                count => page
                    .text(format!(
                        "no known chain, but {} in reached code could hide one:",
                        text::count(count, "place")
                    ))
                    .end(),
            };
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
