//! AMD and SystemJS, which list a module's imports and hand them to its functions.

use super::{Finder, Held};
use crate::catalog::APIS;
use crate::js::ir::{Kind, NodeId};
use crate::js::track::{Doubt, Flow, Site};

impl<'a> Finder<'_, 'a> {
    /// The names in the first array among a call's arguments.
    fn listed_names(&self, site: Site) -> Option<Vec<&'a str>> {
        let ir = self.ir;
        let names = self
            .listed(site)
            .iter()
            .find_map(|&arg| if let Kind::Array(names) = *ir.kind(arg) { Some(names) } else { None })?;
        Some(ir[names].iter().map(|&name| ir.text(name).map_or("", |name| &**name)).collect())
    }

    /// `define(names, factory)` and `require(names, factory)`. Without names, a factory gets `require`.
    pub(super) fn define(&mut self, site: Site, factory: Option<NodeId>) {
        let (ir, names) = (self.ir, self.listed_names(site));
        for func in factory.map(|factory| self.tracker.callees(factory).0).unwrap_or_default() {
            let implied = names.is_none() && ir.param_var(func, 0).is_some_and(|var| ir[var].name == "require");
            for (&name, &param) in names.iter().flatten().chain(implied.then_some(&"require")).zip(&ir[ir[func].params])
            {
                match name {
                    "require" => self.hold(Held::new(APIS.named("require")), Flow::at(param)),
                    _ => self.hold_module(name, Flow::at(param).doubted(Doubt::Shared)),
                }
            }
        }
    }

    /// `System.register(names, () => ({setters: […]}))`: each setter gets the module in its place.
    pub(super) fn system_register(&mut self, site: Site) {
        let ir = self.ir;
        let (Some(names), Some(func)) =
            (self.listed_names(site), self.listed(site).iter().find_map(|&arg| ir.func(arg)))
        else {
            return;
        };
        for value in ir.returned(func) {
            if let Kind::Object(props) = *ir.kind(value)
                && let Some(&Kind::Array(setters)) = ir.prop(props, "setters").map(|setters| ir.kind(setters))
            {
                for (name, setter) in names.iter().zip(&ir[setters]) {
                    let param = ir.func(*setter).and_then(|setter| ir[ir[setter].params].first());
                    param.into_iter().for_each(|&param| self.hold_module(name, Flow::at(param)));
                }
            }
        }
    }
}
