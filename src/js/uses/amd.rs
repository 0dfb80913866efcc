//! Follows the imports of AMD and SystemJS modules, which list their specifiers in an array and receive the modules as
//! parameters.

use super::{Finder, TrackedApi};
use crate::catalog::APIS;
use crate::js::facts::Ambiguity;
use crate::js::ir::{Kind, NodeId};
use crate::js::track::{FlowState, Site};

impl<'a> Finder<'_, 'a> {
    /// Returns the strings in the first array among a call's arguments. An item that is no literal becomes empty.
    fn listed_names(&self, site: Site) -> Option<Vec<&'a str>> {
        let ir = self.ir;
        let as_array = |&arg: &NodeId| if let Kind::Array(items) = *ir.kind(arg) { Some(items) } else { None };
        let names = self.written_args(site).iter().find_map(as_array)?;
        Some(ir[names].iter().map(|&name| ir.text(name).map_or("", |name| &**name)).collect())
    }

    /// Handles `define(names, factory)` and `require(names, factory)`. Without names, the factory receives `require`.
    pub(super) fn define(&mut self, site: Site, factory: Option<NodeId>) {
        let (ir, names) = (self.ir, self.listed_names(site));
        for func in factory.map(|factory| self.tracker.callees(factory).0).unwrap_or_default() {
            let names = match &names {
                Some(names) => &names[..],
                None if ir.param_var(func, 0).is_some_and(|var| ir[var].name == "require") => &["require"],
                None => continue,
            };
            for (&name, &param) in names.iter().zip(&ir[ir[func].params]) {
                match name {
                    "require" => self.enqueue(TrackedApi::new(APIS.named("require")), FlowState::at(param)),
                    // In AMD this name means the module's own description, and not Node's `module`.
                    "module" => {}
                    _ => self.enqueue_module(name, FlowState::at(param).at_least(Ambiguity::Merged)),
                }
            }
        }
    }

    /// Handles `System.register(names, () => ({setters: […]}))`, where each setter receives the module at its index.
    pub(super) fn system_register(&mut self, site: Site) {
        let ir = self.ir;
        let Some(names) = self.listed_names(site) else { return };
        let Some(func) = self.written_args(site).iter().find_map(|&arg| ir.func(arg)) else { return };
        for value in ir.returned(func) {
            if let Kind::Object(props) = *ir.kind(value)
                && let Some(&Kind::Array(setters)) = ir.prop(props, "setters").map(|setters| ir.kind(setters))
            {
                for (name, setter) in names.iter().zip(&ir[setters]) {
                    if let Some(&param) = ir.function(*setter).and_then(|setter| ir[setter.params].first()) {
                        self.enqueue_module(name, FlowState::at(param));
                    }
                }
            }
        }
    }
}
