//! Follows one API to its members and calls, and reports the capabilities that those show.

use super::{Finder, TrackedApi};
use crate::catalog::{APIS, Api, Open, Role, When};
use crate::js::facts::Capability;
use crate::js::ir::Kind;
use crate::js::track::{Ambiguity, FlowState, Site, Use, Value};
use crate::limits;
use crate::record::{Confidence, Reason};

/// Members that every object or module has.
#[rustfmt::skip]
const GENERIC: [&str; 12] = [
    "__esModule", "__proto__", "constructor", "default", "hasOwnProperty", "isPrototypeOf", "length",
    "propertyIsEnumerable", "prototype", "then", "toString", "valueOf",
];

/// A call of a capability whose arguments are still to be listed.
pub(super) struct CapabilityCall {
    capability: Capability,
    site: Site,
    /// The number of leading arguments to list.
    arguments: usize,
    confidence: Confidence,
}

/// Returns the number of steps for which an API is worth following into other functions.
fn reach(api: &Api) -> u32 {
    if api.reason.is_some() || api.role == Some(Role::Require) {
        limits::VALUE_STEPS
    } else if api.is_module {
        4_000
    } else {
        300
    }
}

fn confidence(flow: FlowState) -> Confidence {
    if flow.ambiguity == Ambiguity::Guessed { Confidence::LIKELY } else { Confidence::HIGH }
}

fn capability(tracked: &TrackedApi, reason: Reason, api: String) -> Capability {
    Capability { reason, api, specifier: tracked.specifier.as_deref().map(str::to_owned) }
}

impl Finder<'_, '_> {
    /// Follows an API from the node at which the code obtains it.
    pub(super) fn follow(&mut self, tracked: TrackedApi, flow: FlowState) {
        // A module that a loader passes as a parameter is cited at the function that gets it.
        let node = if let Kind::Param { func, .. } = *self.ir.kind(flow.node) { self.ir[func].node } else { flow.node };
        self.follow_from(tracked, flow, self.ir[node].start);
    }

    /// Follows an API to its uses, and reports its capability. `at` is the offset at which the code names it.
    fn follow_from(&mut self, tracked: TrackedApi, flow: FlowState, at: u32) {
        let api = &APIS[tracked.api];
        if let Some(role @ (Role::Word | Role::File | Role::Folder | Role::Separator)) = api.role {
            self.tracker.note_constant(flow.node, role);
            return;
        }
        if !self.followed.insert((tracked.clone(), flow)) && flow.node.0 != 0 {
            return;
        }
        let mut sites = Vec::new();
        let (mut has_member, mut escapes) = (false, false);
        let mut pending = self.tracker.find_uses(flow, reach(api));
        while let Some(found) = pending.pop() {
            match found {
                Use::Member { name: Some(name), flow, .. } if api.is_module && name == "default" => {
                    pending.extend(self.uses_of_alias(&tracked, flow))
                }
                Use::Member { name: Some(name), flow, at } => has_member |= self.member(&tracked, &name, flow, at),
                Use::Member { name: None, flow, at } => {
                    escapes |= api.is_group;
                    if let Some(any) = api.any_member() {
                        self.follow_member(TrackedApi { api: any, ..tracked.clone() }, flow, at);
                    }
                }
                Use::Call { site, flow } => {
                    sites.push((site, flow));
                    if let Some(role) = api.role {
                        self.call(&tracked, role, site, flow);
                    }
                }
                Use::Escape { result } => {
                    escapes = true;
                    // `wrap(require('fs'))` usually returns something with the members of `fs`.
                    if api.is_module
                        && let Some(result) = result
                    {
                        pending.extend(self.uses_of_alias(&tracked, result));
                    }
                }
            }
        }
        if api.role == Some(Role::Require) && escapes {
            self.require_escapes(&tracked, at);
        }
        let Some(reason) = api.reason else { return };
        let capability = capability(&tracked, reason, api.name.clone());
        if api.is_group {
            // Only a guess at a module, never a part of one, needs a member to confirm it.
            if flow.ambiguity != Ambiguity::Guessed || !api.is_module {
                if escapes || !sites.is_empty() {
                    self.findings.capability(capability, at, confidence(flow), Vec::new());
                } else if !has_member {
                    self.unused.push((capability, at, confidence(flow)));
                }
            }
        } else if !sites.is_empty() {
            // A call inside a helper says little, so the place that hands the API to it is evidence too.
            if sites.iter().any(|(_, result)| result.ambiguity > flow.ambiguity) {
                self.findings.capability(capability.clone(), at, confidence(flow), Vec::new());
            }
            for (site, result) in sites {
                let (capability, confidence) = (capability.clone(), confidence(result));
                self.uses.push(CapabilityCall { capability, site, arguments: api.arguments, confidence });
            }
        } else if api.when == When::Named || api.when == When::Passed && escapes {
            self.findings.capability(capability, at, confidence(flow), Vec::new());
        }
    }

    /// Follows a member. One with links is queued, because links can form a cycle, as `module.parent.parent` does.
    fn follow_member(&mut self, member: TrackedApi, flow: FlowState, at: u32) {
        let api = &APIS[member.api];
        if api.has_links && flow.node.0 != 0 { self.enqueue(member, flow) } else { self.follow_from(member, flow, at) }
    }

    /// Returns the uses of another value that stands for the same API, or none if it has been followed before.
    fn uses_of_alias(&mut self, tracked: &TrackedApi, flow: FlowState) -> Vec<Use> {
        if self.followed.insert((tracked.clone(), flow)) {
            self.tracker.find_uses(flow, reach(&APIS[tracked.api]))
        } else {
            Vec::new()
        }
    }

    /// Follows or reports the member `name`. Returns whether it is taken to be a member of this API.
    fn member(&mut self, tracked: &TrackedApi, name: &str, flow: FlowState, at: u32) -> bool {
        let api = &APIS[tracked.api];
        if let Some(member) = api.member(name) {
            self.follow_member(TrackedApi { api: member, ..tracked.clone() }, flow, at);
            return true;
        }
        if GENERIC.contains(&name) || !is_plausible(api, name, flow.ambiguity) {
            return false;
        }
        if let Some(reason) = api.reason
            && api.open != Open::No
            && !api.is_quiet(name)
        {
            let capability = capability(tracked, reason, format!("{}.{name}", api.name));
            self.findings.capability(capability, at, confidence(flow), Vec::new());
        }
        true
    }

    /// Reports each call of a capability with its constant arguments, then the modules that were only loaded.
    pub(super) fn report_calls(&mut self) {
        // An argument that is no constant is merely left out, so it gets few steps.
        const ARGUMENT_STEPS: u32 = 300;
        for CapabilityCall { capability, site, arguments, confidence } in std::mem::take(&mut self.uses) {
            let values = (0..arguments as u32).flat_map(|index| self.tracker.argument(site, index, ARGUMENT_STEPS));
            let constants = values.filter_map(|value| match value {
                Value::Text(text) if !text.is_dynamic() && text.size() > 0 => Some(text),
                _ => None,
            });
            let constants = constants.collect();
            self.findings.capability(capability, self.ir[site.call].start, confidence, constants);
        }
        for (capability, at, confidence) in std::mem::take(&mut self.unused) {
            if !self.findings.has_member_of(&capability) {
                self.findings.capability(capability, at, confidence, Vec::new());
            }
        }
    }
}

/// Returns whether a member that the catalog does not list is likely to belong to the API, rather than to another value
/// that merged with it.
fn is_plausible(api: &Api, name: &str, ambiguity: Ambiguity) -> bool {
    let like_a_variable = || {
        !name.contains(char::is_lowercase) && name.contains(char::is_uppercase) || name.trim_matches('_').contains('_')
    };
    match api.open {
        _ if ambiguity == Ambiguity::None => true,
        Open::Variable => like_a_variable(),
        Open::Any => api.is_quiet(name),
        Open::No => ambiguity != Ambiguity::Guessed,
    }
}
