//! Reports each call of a capability with the commands, paths, hosts and URLs that it is given.

use super::Finder;
use crate::catalog::Api;
use crate::js::facts::Capability;
use crate::js::ir::SYMBOL;
use crate::js::track::{Site, Value};
use crate::limits;
use crate::record::Confidence;
use crate::support::pattern::Pattern;

/// A call of a capability whose arguments are still to be listed.
pub(super) struct CapabilityCall {
    pub capability: Capability,
    pub api: &'static Api,
    pub site: Site,
    pub confidence: Confidence,
}

/// An argument that is not known is merely left out, so it gets few steps.
const ARGUMENT_STEPS: u32 = 300;
/// A partly known value says something once it has this many letters, as `git *` has.
const TELLING_LETTERS: usize = 3;

impl Finder<'_, '_> {
    /// Reports each call of a capability with its arguments, and then the modules that were only loaded.
    pub(super) fn report_calls(&mut self) {
        for CapabilityCall { capability, api, site, confidence } in std::mem::take(&mut self.uses) {
            if api.unless.is_some()
                && self.tracker.argument(site, 0, ARGUMENT_STEPS).only_text() == api.unless.as_deref()
            {
                continue;
            }
            if self.ir.inlined.binary_search(&site.call).is_ok() {
                self.findings.constant_code.insert(self.ir[site.call].start);
            }
            let arguments = api.arguments.iter().flat_map(|&index| self.argument_values(api, site, index)).collect();
            self.findings.capability(capability, self.ir[site.call].start, confidence, arguments);
        }
        for (capability, at, confidence) in std::mem::take(&mut self.unused) {
            if !self.findings.has_member_of(&capability) {
                self.findings.capability(capability, at, confidence, Vec::new());
            }
        }
    }

    /// Returns the strings that one argument may be, or that it holds as options: the constant ones, and then those of which a
    /// telling part is known.
    fn argument_values(&mut self, api: &Api, site: Site, index: u32) -> Vec<Pattern> {
        let mut values = self.tracker.argument(site, index, ARGUMENT_STEPS);
        // An option may be an array in its turn, as in `Bun.spawn({cmd: ['git']})`.
        for _ in 0..2 {
            if !api.options.is_empty()
                && values.iter().any(|value| matches!(value, Value::Object(..) | Value::Array(_)))
            {
                values = self.tracker.options(values, &api.options, ARGUMENT_STEPS);
            }
        }
        let texts = values.into_iter().filter_map(|value| match value {
            Value::Text(text) if text.size() > 0 && !text.prefix().starts_with(SYMBOL) => Some(text),
            _ => None,
        });
        let (mut partial, constant): (Vec<_>, Vec<_>) = texts.partition(Pattern::is_dynamic);
        partial.retain(|text| text.known_letters() >= TELLING_LETTERS);
        // Many patterns for one argument come from a helper that all sorts of text go through.
        if partial.len() > limits::EDGE_ITEMS {
            partial.clear();
        }
        [constant, partial].concat()
    }
}
