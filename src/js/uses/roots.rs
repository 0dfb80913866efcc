//! Follows a chain of properties back to the global or the module that it starts at.

use super::Finder;
use crate::catalog::BUNDLERS;
use crate::js::ir::{Atom, Kind, NodeId, VarRole};

/// The most variables and properties that are followed from one node.
const MOST_STEPS: u32 = 10;
const GLOBAL_OBJECT: [&str; 4] = ["globalThis", "global", "window", "self"];

/// A value that is reached from the global object or from a module by some properties.
pub(super) struct Rooted<'a> {
    /// The specifier of the module, or `None` for the global object.
    pub module: Option<&'a Atom>,
    pub properties: Vec<&'a str>,
}

impl<'a> Finder<'_, 'a> {
    /// Returns where the value of a node comes from. With `through_calls`, the result of a call counts as its function.
    pub(super) fn root_of(&self, node: NodeId, through_calls: bool) -> Option<Rooted<'a>> {
        self.root_within(node, through_calls, &mut MOST_STEPS.clone())
    }

    fn root_within(&self, node: NodeId, through_calls: bool, steps: &mut u32) -> Option<Rooted<'a>> {
        let ir = self.ir;
        *steps = steps.checked_sub(1)?;
        if let Some((specifier, _)) = ir.imported(node) {
            return Some(Rooted { module: Some(specifier), properties: Vec::new() });
        }
        match *ir.kind(node) {
            Kind::Read { var, .. } if ir[var].role == VarRole::Global => {
                let name = Some(&*ir[var].name).filter(|name| !GLOBAL_OBJECT.contains(name));
                Some(Rooted { module: None, properties: name.into_iter().collect() })
            }
            Kind::Read { var, .. } if !matches!(ir[var].role, VarRole::This(_)) => {
                self.root_within(ir.first_value(var)?, through_calls, steps)
            }
            Kind::Member { object, ref name } => {
                let mut rooted = self.root_within(object, through_calls, steps)?;
                let is_alias = rooted.properties.is_empty()
                    && if rooted.module.is_some() { name == "default" } else { GLOBAL_OBJECT.contains(&&**name) };
                if !is_alias {
                    rooted.properties.push(name);
                }
                Some(rooted)
            }
            Kind::Either(first, second) => {
                self.root_within(first, through_calls, steps).or_else(|| self.root_within(second, through_calls, steps))
            }
            Kind::Call { callee, args, .. } if ir.last_name(callee).is_some_and(|name| BUNDLERS.is_interop(name)) => {
                self.root_within(ir.argument(args, 0), through_calls, steps)
            }
            Kind::Call { callee, .. } if through_calls => self.root_within(callee, through_calls, steps),
            _ => None,
        }
    }
}
