//! Reports the writes that replace a global of the platform, or a member of a built-in module.

use super::Finder;
use super::roots::Rooted;
use crate::catalog::{self, ALERTS};
use crate::js::facts::Capability;
use crate::js::ir::{Kind, NodeId, VarRole};
use crate::record::{Confidence, Reason};

impl Finder<'_, '_> {
    pub(super) fn report_patches(&mut self) {
        let ir = self.ir;
        for (node, kind) in ir.all() {
            match *kind {
                Kind::Write { var, .. } if ir[var].role == VarRole::Global => {
                    self.report_patch(Rooted { module: None, properties: vec![&ir[var].name] }, node);
                }
                Kind::Store { object, key, .. } => self.report_store(object, key, node),
                Kind::Call { args, .. } if args.len > 1 => match ir.method_call(node) {
                    Some((owner, "defineProperty" | "set", &[object, key, _]))
                        if ir.is_global(owner, "Object") || ir.is_global(owner, "Reflect") =>
                    {
                        self.report_store(object, key, node)
                    }
                    Some((owner, "assign" | "defineProperties", &[object, source, ..]))
                        if ir.is_global(owner, "Object") =>
                    {
                        let Kind::Object(members) = *ir.kind(source) else { continue };
                        for (name, _) in ir.props(members) {
                            if let Some(mut target) = self.root_of(object, false) {
                                target.properties.push(name);
                                self.report_patch(target, node);
                            }
                        }
                    }
                    _ => {}
                },
                _ => {}
            }
        }
    }

    fn report_store(&mut self, object: NodeId, key: NodeId, node: NodeId) {
        const KEY_STEPS: u32 = 300;
        let Some(owner) = self.root_of(object, false).filter(|owner| {
            owner.properties.first().is_none_or(|name| owner.module.is_some() || ALERTS.is_platform_global(name))
        }) else {
            return;
        };
        let keys = self.tracker.values(key, KEY_STEPS).present().patterns();
        for key in &keys {
            let name = key.as_text().unwrap_or("*");
            self.report_patch(
                Rooted { module: owner.module, properties: [&owner.properties[..], &[name]].concat() },
                node,
            );
        }
    }

    fn report_patch(&mut self, Rooted { module, properties }: Rooted, node: NodeId) {
        let owner = match module.map(|specifier| catalog::builtin(specifier)) {
            Some(Some("process")) => "globalThis.process",
            Some(Some(builtin)) => builtin,
            None if properties.first().is_some_and(|name| ALERTS.is_platform_global(name)) => "globalThis",
            _ => return,
        };
        let api = format!("{owner}.{}", properties.join("."));
        if !ALERTS.is_ordinary_write(&api) {
            let capability =
                Capability { reason: Reason::CapabilityPatch, api, specifier: module.map(ToString::to_string) };
            self.findings.capability(capability, self.ir[node].start, Confidence::HIGH, Vec::new());
        }
    }
}
