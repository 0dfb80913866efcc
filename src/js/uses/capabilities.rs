//! Follows one API to its members and calls, and reports the capabilities that those show.

use super::arguments::CapabilityCall;
use super::{Finder, TrackedApi};
use crate::catalog::{APIS, Api, Open, Role, When};
use crate::js::facts::{Ambiguity, Capability};
use crate::js::ir::{Kind, NodeId, SYMBOL};
use crate::js::track::{FlowState, Site, Use};
use crate::limits;
use crate::record::{Confidence, Reason};

/// Members that every object or module has.
#[rustfmt::skip]
const GENERIC: [&str; 12] = [
    "__esModule", "__proto__", "constructor", "default", "hasOwnProperty", "isPrototypeOf", "length",
    "propertyIsEnumerable", "prototype", "then", "toString", "valueOf",
];

/// Returns the number of steps for which an API is worth following into other functions.
fn reach(api: &Api) -> u32 {
    if api.reason.is_some() || api.role == Some(Role::Require) {
        limits::VALUE_STEPS
    } else if api.is_module || api.is_powerful {
        4_000
    } else {
        300
    }
}

fn confidence(flow: FlowState) -> Confidence {
    if flow.ambiguity == Ambiguity::Guessed { Confidence::LIKELY } else { Confidence::HIGH }
}

impl TrackedApi {
    pub(super) fn capability(&self, reason: Reason, api: String) -> Capability {
        Capability { reason, api, specifier: self.specifier.as_deref().map(str::to_owned) }
    }
}

/// What the code does with an API that it has obtained at one place.
#[derive(Default)]
struct Usage {
    /// Its calls, each with the state of its result.
    calls: Vec<(Site, FlowState)>,
    /// A member is read or written that is taken to be one of this API.
    has_member: bool,
    /// Any property is read or written.
    is_accessed: bool,
    escapes: bool,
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
        if let Some(role @ (Role::Word | Role::File | Role::Folder | Role::Home | Role::Separator)) = api.role {
            self.tracker.note_constant(flow.node, role);
            self.report_named(&tracked, flow, at);
            return;
        }
        // An assignment to a member has no value to follow, so all assignments have the same state.
        let is_assigned = flow.node == NodeId::NONE;
        if !self.followed.insert((tracked.clone(), flow)) && !is_assigned {
            return;
        }
        let Usage { calls, has_member, is_accessed, escapes } = self.follow_uses(&tracked, flow, at);
        let Some(reason) = api.reason else { return };
        let capability = tracked.capability(reason, api.name.clone());
        // An API that is only found inside another value, such as the exports of a file, is not named by that alone.
        let is_named = flow.is_direct() && !tracked.is_imported;
        if api.is_group {
            // Only a guess at a module, never a part of one, needs a member to confirm it.
            if flow.ambiguity != Ambiguity::Guessed || !api.is_module {
                if escapes || !calls.is_empty() {
                    self.report_named(&tracked, flow, at);
                } else if !has_member && is_named {
                    self.unused.push((capability, at, confidence(flow)));
                }
            }
        } else if !calls.is_empty() {
            // A call inside a helper says little, so the place that hands the API to it is evidence too.
            if is_named && calls.iter().any(|(_, result)| result.ambiguity > flow.ambiguity) {
                self.report_named(&tracked, flow, at);
            }
            for (site, result) in calls {
                self.uses.push(CapabilityCall {
                    capability: capability.clone(),
                    api,
                    site,
                    confidence: confidence(result),
                });
            }
        } else {
            let is_shown = match api.when {
                When::Named => is_named || escapes || is_accessed || is_assigned,
                When::Used => is_accessed || is_assigned,
                When::Passed => escapes,
                When::Called => false,
            };
            if is_shown {
                self.report_named(&tracked, flow, at);
            }
        }
    }

    /// Reports the capability of an API, if it has one, at the place where the code names it.
    pub(super) fn report_named(&mut self, tracked: &TrackedApi, flow: FlowState, at: u32) {
        let api = &APIS[tracked.api];
        if let Some(reason) = api.reason {
            self.findings.capability(tracked.capability(reason, api.name.clone()), at, confidence(flow), Vec::new());
        }
    }

    /// Finds the uses of an API, follows its members and the results of its calls, and returns what was done with the API itself.
    fn follow_uses(&mut self, tracked: &TrackedApi, flow: FlowState, at: u32) -> Usage {
        let api = &APIS[tracked.api];
        let mut usage = Usage::default();
        let mut pending = self.tracker.find_uses(flow, reach(api));
        while let Some(found) = pending.pop() {
            usage.is_accessed |= matches!(found, Use::Member { .. });
            match found {
                Use::Member { name: Some(name), flow, .. } if api.is_module && name == "default" => {
                    pending.extend(self.uses_of_alias(tracked, flow))
                }
                Use::Member { name: Some(name), flow, at } => usage.has_member |= self.member(tracked, &name, flow, at),
                Use::Member { name: None, flow, at } => {
                    usage.escapes |= api.is_group;
                    self.unknown_member(tracked, flow.node, at);
                    if let Some(any) = api.any_member() {
                        self.follow_member(TrackedApi { api: any, ..tracked.clone() }, flow, at);
                    }
                }
                Use::Store(value) => self.follow_hook(api, value),
                Use::Call { site, flow } => {
                    usage.calls.push((site, flow));
                    if let Some(role) = api.role {
                        self.call(tracked, role, site, flow);
                    }
                    if let Some(result) = api.returns {
                        self.enqueue(TrackedApi { api: result, ..tracked.clone() }, flow);
                    }
                }
                // Handing on the exports of another file says nothing about what is among them.
                Use::Escape { last, .. } if tracked.is_imported && !last.is_direct() => {}
                Use::Escape { last, result } => {
                    usage.escapes = true;
                    self.note_escape(tracked, last, at);
                    // `wrap(require('fs'))` usually returns something with the members of `fs`, and `wrap(require)` a `require`.
                    if (api.is_module || api.role == Some(Role::Require))
                        && let Some(result) = result
                    {
                        pending.extend(self.uses_of_alias(tracked, result));
                    }
                }
                Use::Export { path, ambiguity } => self.export(tracked, path, ambiguity),
            }
        }
        usage
    }

    /// Follows the first parameter of a function that is stored in an API which calls it, as `require.extensions` does.
    fn follow_hook(&mut self, api: &Api, stored: NodeId) {
        let Some(given) = api.hook else { return };
        for func in self.tracker.callees(stored).0 {
            if let Some(&param) = self.ir[self.ir[func].params].first() {
                self.enqueue(TrackedApi::new(given), FlowState::at(param));
            }
        }
    }

    /// Follows a member. One with links is queued, because links can form a cycle, as `module.parent.parent` does.
    fn follow_member(&mut self, member: TrackedApi, flow: FlowState, at: u32) {
        let api = &APIS[member.api];
        if api.has_links && flow.node != NodeId::NONE {
            self.enqueue(member, flow)
        } else {
            self.follow_from(member, flow, at)
        }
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
        let is_global_object = tracked.api == APIS.named("globalThis");
        if let Some(member) = if is_global_object { self.global(name) } else { api.member(name) } {
            // Reading a member is a use, also of an API that came from another file.
            self.follow_member(TrackedApi { api: member, is_imported: false, ..tracked.clone() }, flow, at);
            return true;
        }
        if GENERIC.contains(&name) || name.starts_with(SYMBOL) || !is_plausible(api, name, flow.ambiguity) {
            return false;
        }
        if let Some(reason) = api.reason
            && api.open != Open::No
            && !api.is_quiet(name)
        {
            let capability = tracked.capability(reason, format!("{}.{name}", api.name));
            self.findings.capability(capability, at, confidence(flow), Vec::new());
        }
        true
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
