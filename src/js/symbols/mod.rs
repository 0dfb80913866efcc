//! The names that a file declares, imports and exports, with their uses. Scopes count, types do not.

mod modules;
mod walk;

use swc_ecma_visit::VisitWith;
pub(super) use walk::names_of;

use super::{Dialect, parse, positions, stack};
use crate::record::{Position, Problem};

/// The name of the export that `module.exports = …` and `export =` make.
pub const WHOLE: &str = "=";

/// Each `at` is a byte offset, which [`Symbols::position`] turns into a place.
#[derive(Debug, Default)]
pub struct Symbols {
    pub bindings: Vec<Binding>,
    pub exports: Vec<Export>,
    /// The modules whose exports it passes on.
    pub stars: Vec<String>,
    /// Where the wanted word stands as the name of a property or method.
    pub members: Vec<u32>,
    places: Vec<(u32, Position)>,
}

/// A variable, function, class or type; or a nameless one for an import that is used or passed on at once.
#[derive(Debug, Default)]
pub struct Binding {
    pub name: String,
    pub at: Option<u32>,
    pub is_top: bool,
    pub source: Option<Source>,
    pub uses: Vec<Use>,
}

#[derive(Clone, Debug)]
pub struct Source {
    pub specifier: String,
    /// The export, with where it is named; `None` for the whole module.
    pub name: Option<(String, u32)>,
}

#[derive(Debug)]
pub struct Use {
    pub at: u32,
    /// The property that is read there.
    pub member: Option<(String, u32)>,
}

#[derive(Debug)]
pub struct Export {
    pub name: String,
    pub at: u32,
    /// `None` where an expression is exported.
    pub binding: Option<usize>,
    /// It is a property of `module.exports`, which a default import gives too.
    pub is_common: bool,
}

impl Symbols {
    pub fn position(&self, at: u32) -> Position {
        self.places[self.places.partition_point(|(offset, _)| *offset < at)].1
    }
}

/// Call it on a thread with a stack of [`crate::limits::WORKER_STACK_BYTES`].
pub fn symbols(text: &str, dialect: Dialect, word: &str) -> Result<Symbols, Problem> {
    stack::start();
    let mut walk = walk::Walk::new(word);
    parse::parse(text, dialect, 0)?.program.visit_with(&mut walk);
    let mut found = walk.found;
    let of_binding = |binding: &Binding| {
        let uses =
            binding.uses.iter().flat_map(|used| [used.at].into_iter().chain(used.member.as_ref().map(|(_, at)| *at)));
        uses.chain(binding.at)
            .chain(binding.source.iter().filter_map(|source| source.name.as_ref()).map(|(_, at)| *at))
            .collect::<Vec<_>>()
    };
    let mut offsets: Vec<_> = found
        .bindings
        .iter()
        .flat_map(of_binding)
        .chain(found.exports.iter().map(|export| export.at))
        .chain(found.members.clone())
        .collect();
    offsets.sort_unstable();
    found.places = offsets.iter().copied().zip(positions::locate(text, &offsets)).collect();
    Ok(found)
}
