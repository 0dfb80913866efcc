//! `why` for a function: whether it can run, and by which calls.

use serde::Serialize;

use super::explain::Explainer;
use crate::reach::{Definition, Lookup, State};
use crate::support::path;
use crate::views::calls::{self, Premises};
use crate::views::page::{LABEL, Look, Page, Tone, View};
use crate::views::policy::PackagePattern;
use crate::views::{Error, Inventory, PackageRef, Reachability, Unread, reach};

const PREFIX: &str = "function:";

/// The result of a `why` query for a function.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct WhyFunction {
    /// The query, without its `function:` prefix.
    pub query: String,
    /// It is always `function`.
    pub kind: &'static str,
    /// One answer for each function that the query names, the strongest state first. There is at least one.
    pub answers: Vec<FunctionAnswer>,
    pub reach: Premises,
    /// What was not read, and could change the answer.
    #[serde(skip_serializing_if = "Unread::is_empty")]
    pub unread: Unread,
}

/// One function, with the package that holds it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FunctionAnswer {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub package: Option<PackageRef>,
    #[serde(flatten)]
    pub definition: Definition,
}

/// Reads `word` as `package.function`, and returns the folders of that package's copies with the function's name. Both names may
/// have dots, so the longest name of a package wins, and of the rest only the last part counts.
pub(super) fn in_package<'r, 'w>(inventory: &'r Inventory, word: &'w str) -> Option<(Vec<&'r str>, &'w str)> {
    let name = word.rsplit_once('.')?.1;
    let mut packages = word.rmatch_indices('.').map(|(dot, _)| folders_of(inventory, &word[..dot]));
    Some((packages.find(|folders| !folders.is_empty())?, name))
}

/// Returns the folders of the packages in the input that a name, or `name@range`, means.
fn folders_of<'r>(inventory: &'r Inventory, word: &str) -> Vec<&'r str> {
    let Ok(pattern) = word.parse::<PackagePattern>() else { return Vec::new() };
    let present = inventory.packages.iter().filter(|package| package.is_present());
    present.filter(|package| pattern.matches(&package.id)).map(|package| package.id.path.as_str()).collect()
}

impl WhyFunction {
    /// Returns whether a query of `why` names a function: it says so with `function:` or `#`, or it is `package.function` and has no
    /// other meaning.
    pub fn is_asked(inventory: &Inventory, query: &str) -> bool {
        let is_marked = query.starts_with(PREFIX);
        let may_be = query.contains('#') || in_package(inventory, query).is_some();
        is_marked
            || may_be && {
                let explainer = Explainer::new(inventory);
                explainer
                    .of_capability(query)
                    .or_else(|| explainer.of_package(query))
                    .or_else(|| explainer.of_file(query))
                    .is_none()
            }
    }

    /// Answers `package.function`, `package#function`, `file#function` or `file#line`. If `within` is given, only the functions of the
    /// packages that match that name or `name@range` are kept. It fails if no function fits.
    pub fn new(inventory: &Inventory, lookup: Lookup, query: &str, within: Option<&str>) -> Result<Self, Error> {
        let premises = Premises::of(inventory.require_reach()?);
        let within = within.map(str::parse::<PackagePattern>).transpose()?;
        let query = query.strip_prefix(PREFIX).unwrap_or(query);
        let (places, name) = match query.split_once('#') {
            Some((place, name)) => {
                let folders = folders_of(inventory, place);
                let places = if folders.is_empty() { lookup.files_ending(&path::join("/", place)) } else { folders };
                (places, name.rsplit('.').next().unwrap_or(name))
            }
            None => in_package(inventory, query).unwrap_or_default(),
        };
        if places.is_empty() || name.is_empty() {
            let cure = "write package.function, file#function or file#line";
            return Err(Error(format!("{query} names no installed package or file with a function; {cure}")));
        }
        let mut answers = Vec::new();
        for place in places {
            let found = match name.parse() {
                Ok(line) => lookup.at_line(place, line).into_iter().collect(),
                Err(_) => lookup.named(place, name),
            };
            for definition in found {
                let package = inventory.holder(&definition.path).map(|index| inventory.packages[index].id.clone());
                if within.as_ref().is_none_or(|within| package.as_ref().is_some_and(|id| within.may_match(id))) {
                    answers.push(FunctionAnswer { package, definition });
                }
            }
        }
        if answers.is_empty() {
            let cure = "a function that is made while the program runs has no name, so ask for it as file#line";
            return Err(Error(format!("no function is declared or exported as {query}; {cure}")));
        }
        answers.sort_by_key(|FunctionAnswer { definition, .. }| {
            (definition.state, !definition.file_loads, definition.calls.len())
        });
        Ok(Self {
            query: query.to_owned(),
            kind: "function",
            answers,
            reach: premises,
            unread: reach::unread(inventory),
        })
    }
}

impl View for WhyFunction {
    fn text(&self, look: Look) -> String {
        Page::fill(look, |page| {
            let (shown, left) = page.some(&self.answers, 3);
            for answer in shown {
                answer.write(page, &self.query);
                page.end();
            }
            page.more(0, left);
            // The openings and the unread code matter only where they could undo an answer.
            if self.answers[0].definition.state == State::Unreached {
                self.reach.write(page);
                for gap in [self.unread.packages_gap(), self.unread.files_gap()].into_iter().flatten() {
                    gap.write(page);
                }
            }
        })
    }
}

impl FunctionAnswer {
    fn write(&self, page: &mut Page, query: &str) {
        let Definition { path, name, start, state, file_loads, calls } = &self.definition;
        page.put(Tone::Strong, name.as_deref().unwrap_or(query)).text(" is ");
        page.put(Reachability::from(*state).tone(), state.as_str()).text("  ");
        page.put(Tone::Place, calls::place_at(path, Some(*start)));
        page.put(Tone::Faint, self.package.as_ref().map(|id| format!("  {}", id.title())).unwrap_or_default()).end();
        match state {
            State::Unreached if *file_loads => {
                page.text("  Its file can load, but nothing that can run can call it.").end()
            }
            State::Unreached => page.text("  No code that can run loads its file.").end(),
            _ => {
                calls::write_path(page, "reached from", LABEL, calls);
                page
            }
        };
    }
}
