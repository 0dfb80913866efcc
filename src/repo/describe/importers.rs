//! Finds the places that import each export of a module, and the exports that only pass another one on.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::program::{NodeRef, Program};
use super::source::Cite;
use crate::js::ir::Kind;
use crate::js::symbols::Taken;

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
    pub node: NodeRef,
}

/// A module and the name of one of its exports. `None` stands for the whole module.
pub type ExportKey = (usize, Option<String>);

/// Returns the places that import each export.
pub fn by_export(program: &Program) -> BTreeMap<ExportKey, Vec<NodeRef>> {
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for (file, module) in program.modules.iter().enumerate() {
        for import in &module.symbols.imports {
            let Some(target) = program.imported(NodeRef { file, id: import.module }).filter(|target| *target != file)
            else {
                continue;
            };
            // The default import of a CommonJS module without a `default` of its own is that module again.
            let has_default = || {
                program.modules[target].ir.is_module
                    || !program.option(&program.module_exports(target), "default").is_empty()
            };
            let name = match &import.taken {
                _ if import.through_default && has_default() => continue,
                Taken::Alias => continue,
                Taken::Export(name) if name == "default" && !import.through_default && !has_default() => {
                    continue;
                }
                Taken::Export(name) => Some(name.to_string()),
                Taken::Whole => None,
            };
            all.entry((target, name)).or_default().push(NodeRef { file, id: import.node });
        }
    }
    all
}

/// Returns the export of another module that a value is taken from unchanged, if there is one.
pub fn origin(program: &Program, mut at: NodeRef) -> Option<ExportKey> {
    let (ir, mut name) = (program.ir(at), None);
    for _ in 0..16 {
        at = at.to(match *program.kind(at) {
            _ if ir.imported(at.id).is_some() => return Some((program.imported(at)?, name)),
            Kind::Read { var, .. } if ir[var].writes.len() == 1 => ir[var].writes[0],
            Kind::Write { value, .. } | Kind::Store { value, .. } | Kind::Typed { value, .. } => value,
            Kind::Call { .. } => program.unwrapped(at)?.id,
            Kind::Member { object, name: ref member } if name.is_none() => {
                name = Some(member.to_string());
                object
            }
            _ => return None,
        });
    }
    None
}
