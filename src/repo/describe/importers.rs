//! Which file takes which export of another.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::program::{At, Program};
use super::source::Cite;
use crate::js::outline::{Id, Kind};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Importer {
    #[serde(flatten)]
    pub at: Cite,
    /// It takes the module as a whole, so which exports it uses is not known.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub whole: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub test: bool,
    /// The file that passes the export on to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub through: Option<String>,
    #[serde(skip)]
    pub node: At,
}

/// For each module and name, the places that take it. `None` stands for the whole module.
pub type Taken = BTreeMap<(usize, Option<String>), Vec<At>>;

pub fn taken(program: &Program) -> Taken {
    let mut all = Taken::new();
    for (file, module) in program.modules.iter().enumerate() {
        for at in module.outline.all().map(|(id, _)| At { file, id }) {
            if let Some(target) = program.imported(at).filter(|target| *target != file) {
                follow(program, at, target, false, &mut all);
            }
        }
    }
    all
}

/// `is_inner` says that the value is the default import of a CommonJS module, which is that module again.
fn follow(program: &Program, module: At, target: usize, is_inner: bool, all: &mut Taken) {
    let outline = program.outline(module);
    let is_exported = |id: Id| outline.stars.contains(&id) || outline.exports.iter().any(|(_, value)| *value == id);
    let places = outline.aliases(module.id);
    for &place in &places {
        let name = match outline.parent(place) {
            Some((member, &Kind::Member { object, key })) if object == place => {
                outline.text(key).filter(|name| *name != "then").map(|name| (name, member))
            }
            Some((call, _)) if !is_inner && program.unwrapped(module.to(call)) == Some(module.to(place)) => {
                follow(program, module.to(call), target, false, all);
                continue;
            }
            Some((parent, _)) if places.contains(&parent) => continue,
            Some((_, Kind::Write { .. } | Kind::Other | Kind::Function(_))) | None if !is_exported(place) => continue,
            _ => None,
        };
        let has_default = || {
            program.modules[target].outline.is_module || !program.option(&program.whole(target), "default").is_empty()
        };
        match name {
            Some(("default", member)) if !is_inner && !has_default() => {
                follow(program, module.to(member), target, true, all)
            }
            Some((name, member)) => all.entry((target, Some(name.to_owned()))).or_default().push(module.to(member)),
            None => all.entry((target, None)).or_default().push(module.to(place)),
        }
    }
}

/// The module and export that a value is taken from unchanged.
pub fn origin(program: &Program, mut at: At) -> Option<(usize, Option<String>)> {
    let (outline, mut name) = (program.outline(at), None);
    for _ in 0..16 {
        at = at.to(match *program.kind(at) {
            Kind::Import { .. } => return Some((program.imported(at)?, name)),
            Kind::Read(var) => *outline[var].writes.first().filter(|_| outline[var].writes.len() == 1)?,
            Kind::Write { value, .. } | Kind::Store { value, .. } | Kind::Typed { value, .. } => value,
            Kind::Call { .. } => program.unwrapped(at)?.id,
            Kind::Member { object, key } if name.is_none() => {
                name = Some(outline.text(key)?.to_owned());
                object
            }
            _ => return None,
        });
    }
    None
}
