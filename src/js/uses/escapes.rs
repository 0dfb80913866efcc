//! Reports the APIs that leave the sight of the analysis, so that nothing powerful does so in silence.
//!
//! Code that gets `process`, `globalThis` or `require` can load any module, and so can code that reads a member of unknown name
//! from them. Each such place gives a weak edge. Places that only look at the value, such as `Object.keys(process)`, give none.

use super::{Finder, Origin, TrackedApi};
use crate::catalog::{self, APIS, BUNDLERS, Role, When};
use crate::js::facts::{Load, LoadKind};
use crate::js::ir::{Kind, NodeId};
use crate::js::track::FlowState;
use crate::record::{Confidence, Reason};
use crate::support::pattern::Part;

/// A place at which an API goes where it cannot be followed.
pub(super) struct Escape {
    tracked: TrackedApi,
    /// The last state in which it was seen.
    last: FlowState,
    /// The offset at which the code names the API.
    at: u32,
}

impl Finder<'_, '_> {
    /// Remembers an escape if it may deserve an edge.
    pub(super) fn note_escape(&mut self, tracked: &TrackedApi, last: FlowState, at: u32) {
        let api = &APIS[tracked.api];
        let is_class = api.reason.is_some() && matches!(api.when, When::Called | When::Used);
        let is_handed_on = last.is_direct() || api.when == When::Used;
        // The file that exports a powerful API has reported that already.
        let is_powerful = api.is_powerful && !tracked.is_imported;
        if is_class && is_handed_on || is_powerful || matches!(api.role, Some(Role::Require | Role::Dlopen)) {
            self.escapes.push(Escape { tracked: tracked.clone(), last, at });
        }
    }

    /// Reports a read of a member whose name is not known, unless nothing uses it or the known part of the name rules out every
    /// member that matters.
    pub(super) fn unknown_member(&mut self, tracked: &TrackedApi, access: NodeId, at: u32) {
        const KEY_STEPS: u32 = 500;
        let api = &APIS[tracked.api];
        if !api.is_powerful || !self.ir.is_used(access) {
            return;
        }
        if let Kind::Index { key, .. } = *self.ir.kind(access) {
            let keys = self.tracker.values(key, KEY_STEPS).present().patterns();
            let mut unknown = keys.iter().filter(|key| key.as_text().is_none());
            if !unknown.any(|key| key.is_blank() || api.member_names().any(|name| key.fits(name))) {
                return;
            }
        }
        self.report_weak(tracked, Reason::CapabilityDynamicRequire, at);
    }

    pub(super) fn report_escapes(&mut self) {
        for Escape { tracked, last, at } in std::mem::take(&mut self.escapes) {
            let api = &APIS[tracked.api];
            // A function's name is the author's choice, so it excuses a class but never what can load any module.
            let is_type_check = api.reason.is_some() && self.is_type_check(last.node);
            if is_type_check || self.is_only_inspected(last.node) {
                continue;
            }
            if api.role == Some(Role::Require) {
                // A bundler's runtime keeps and exports `require`, and the calls of that copy are followed.
                let is_argument = last.is_direct() && self.ir.call(self.ir[last.node].parent).is_some();
                if !matches!(tracked.origin, Origin::Bundled(_)) && (self.survey.bundler.is_none() || is_argument) {
                    self.dynamic_require(&api.name, None, at);
                }
            } else if api.role == Some(Role::Dlopen) {
                let load = Load::new(LoadKind::Dlopen { template: false }, Part::Unknown.into(), Some(&api.name));
                self.findings.load(load, at, Confidence::WEAK);
            } else if api.when == When::Used {
                self.report_named(&tracked, last, at);
            } else {
                self.report_weak(&tracked, api.reason.unwrap_or(Reason::CapabilityDynamicRequire), at);
            }
        }
    }

    fn report_weak(&mut self, tracked: &TrackedApi, reason: Reason, at: u32) {
        let capability = tracked.capability(reason, APIS[tracked.api].name.clone());
        self.findings.capability(capability, at, Confidence::WEAK, Vec::new());
    }

    /// Returns whether the user of a node only looks at its value or adds to it, and cannot call it or any of its members.
    fn is_only_inspected(&self, node: NodeId) -> bool {
        let user = self.ir[node].parent;
        let Some((_, args)) = self.ir.call(user) else { return matches!(self.ir.kind(user), Kind::Key(_)) };
        match self.tracker.role_of(user) {
            Some(Role::Keys | Role::Inspect | Role::DefineProperty | Role::Merge) => args.first() == Some(&node),
            Some(Role::SameText | Role::Dlopen | Role::RequireElsewhere | Role::NewModule) => true,
            _ => false,
        }
    }

    /// Returns whether a node is given to a function that tests or records a type, such as Babel's `_instanceof`.
    fn is_type_check(&self, node: NodeId) -> bool {
        let name = self.ir.call(self.ir[node].parent).and_then(|(callee, _)| self.ir.last_name(callee));
        name.is_some_and(|name| catalog::matches_any(&BUNDLERS.type_checks, name))
    }
}
