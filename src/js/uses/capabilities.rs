//! From an API to its members and calls, and the capabilities that they show.

use super::{Finder, Held};
use crate::catalog::{APIS, Api, Open, Role, When};
use crate::js::facts::Capability;
use crate::js::ir::Kind;
use crate::js::track::{Doubt, Flow, Site, Use, Value};
use crate::limits;
use crate::record::{Confidence, Reason};

/// Members that every object or module has.
const GENERIC: [&str; 12] = [
    "__esModule",
    "__proto__",
    "constructor",
    "default",
    "hasOwnProperty",
    "isPrototypeOf",
    "length",
    "propertyIsEnumerable",
    "prototype",
    "then",
    "toString",
    "valueOf",
];

/// A call of a capability whose arguments are still to be listed.
pub(super) struct Called {
    capability: Capability,
    site: Site,
    arguments: usize,
    confidence: Confidence,
}

/// How far into other functions an API is worth following.
fn reach(api: &Api) -> u32 {
    match () {
        () if api.reason.is_some() || api.role == Some(Role::Require) => limits::VALUE_STEPS,
        () if api.is_module => 4_000,
        () => 300,
    }
}

fn confidence(flow: Flow) -> Confidence {
    if flow.doubt == Doubt::Guessed { Confidence::LIKELY } else { Confidence::HIGH }
}

fn capability(held: &Held, reason: Reason, api: String) -> Capability {
    Capability { reason, api, specifier: held.specifier.as_deref().map(str::to_owned) }
}

impl Finder<'_, '_> {
    pub(super) fn follow(&mut self, held: Held, flow: Flow) {
        // A module that a loader passes as a parameter is cited at the function that gets it.
        let node = if let Kind::Param { func, .. } = *self.ir.kind(flow.node) { self.ir[func].node } else { flow.node };
        self.follow_from(held, flow, self.ir[node].start);
    }

    /// `at` is where the code names the API.
    fn follow_from(&mut self, held: Held, flow: Flow, at: u32) {
        let api = &APIS[held.api];
        if let Some(role @ (Role::Word | Role::File | Role::Folder | Role::Separator)) = api.role {
            return self.tracker.note_constant(flow.node, role);
        }
        if !self.followed.insert((held.clone(), flow)) && flow.node.0 != 0 {
            return;
        }
        let (mut sites, mut known, mut escapes) = (Vec::new(), false, false);
        let mut pending = self.tracker.chase(flow, reach(api));
        while let Some(found) = pending.pop() {
            match found {
                Use::Member { name: Some(name), flow, .. } if api.is_module && name == "default" => {
                    pending.extend(self.same_again(&held, flow))
                }
                Use::Member { name: Some(name), flow, at } => known |= self.member(&held, &name, flow, at),
                Use::Member { name: None, flow, at } => {
                    escapes |= api.is_group;
                    api.any_member()
                        .into_iter()
                        .for_each(|any| self.follow_member(Held { api: any, ..held.clone() }, flow, at));
                }
                Use::Call { site, flow } => {
                    sites.push((site, flow));
                    api.role.into_iter().for_each(|role| self.call(&held, role, site, flow));
                }
                Use::Escape { result } => {
                    escapes = true;
                    // `wrap(require('fs'))` mostly gives something with the members of `fs`.
                    pending.extend(
                        result.filter(|_| api.is_module).into_iter().flat_map(|result| self.same_again(&held, result)),
                    );
                }
            }
        }
        if api.role == Some(Role::Require) && escapes {
            self.require_escapes(&held, at);
        }
        let Some(reason) = api.reason else { return };
        let capability = capability(&held, reason, api.name.clone());
        if api.is_group {
            // Only a guess at a module, never a part of one, needs a member to confirm it.
            if flow.doubt != Doubt::Guessed || !api.is_module {
                if escapes || !sites.is_empty() {
                    self.findings.capability(capability, at, confidence(flow), Vec::new());
                } else if !known {
                    self.unused.push((capability, at, confidence(flow)));
                }
            }
        } else if !sites.is_empty() {
            // A call inside a helper says little, so the place that hands the API to it is evidence too.
            if sites.iter().any(|(_, result)| result.doubt > flow.doubt) {
                self.findings.capability(capability.clone(), at, confidence(flow), Vec::new());
            }
            self.note_calls(&capability, api.arguments, sites);
        } else if api.when == When::Named || api.when == When::Passed && escapes {
            self.findings.capability(capability, at, confidence(flow), Vec::new());
        }
    }

    /// Links can lead round in a circle, as `module.parent.parent` does, so they wait their turn and do not recurse.
    fn follow_member(&mut self, member: Held, flow: Flow, at: u32) {
        let api = &APIS[member.api];
        if api.has_links && flow.node.0 != 0 { self.hold(member, flow) } else { self.follow_from(member, flow, at) }
    }

    /// The uses of a flow that holds the same API, unless they have been seen.
    fn same_again(&mut self, held: &Held, flow: Flow) -> Vec<Use> {
        if self.followed.insert((held.clone(), flow)) {
            self.tracker.chase(flow, reach(&APIS[held.api]))
        } else {
            Vec::new()
        }
    }

    /// Follows a member. `true` if it is one of the API's own.
    fn member(&mut self, held: &Held, name: &str, flow: Flow, at: u32) -> bool {
        let api = &APIS[held.api];
        if let Some(member) = api.member(name) {
            self.follow_member(Held { api: member, ..held.clone() }, flow, at);
            return true;
        }
        if GENERIC.contains(&name) || !is_plausible(api, name, flow.doubt) {
            return false;
        }
        if let Some(reason) = api.reason.filter(|_| api.open != Open::No && !api.is_quiet(name)) {
            let capability = capability(held, reason, format!("{}.{name}", api.name));
            self.findings.capability(capability, at, confidence(flow), Vec::new());
        }
        true
    }

    fn note_calls(&mut self, capability: &Capability, arguments: usize, sites: Vec<(Site, Flow)>) {
        let called =
            |(site, flow)| Called { capability: capability.clone(), site, arguments, confidence: confidence(flow) };
        self.uses.extend(sites.into_iter().map(called));
    }

    pub(super) fn report_calls(&mut self) {
        // An argument that is no constant is merely left out, so it gets few steps.
        const ARGUMENT_STEPS: u32 = 300;
        for Called { capability, site, arguments, confidence } in std::mem::take(&mut self.uses) {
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

/// Whether a member that the catalog does not list can be taken as the API's, and not as that of
/// some other value that comes the same way.
fn is_plausible(api: &Api, name: &str, doubt: Doubt) -> bool {
    let like_a_variable = || {
        !name.contains(char::is_lowercase) && name.contains(char::is_uppercase) || name.trim_matches('_').contains('_')
    };
    match api.open {
        _ if doubt == Doubt::None => true,
        Open::Variable => like_a_variable(),
        Open::Any => api.is_quiet(name),
        Open::No => doubt != Doubt::Guessed,
    }
}
