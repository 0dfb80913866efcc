//! Carries APIs from one file to the next: it notes those that a file exports, and follows those that its imports lead to.
//!
//! The analysis of a file knows nothing of other files. Linking matches the two sides, and has the importing file analysed again.

use super::{Finder, TrackedApi};
use crate::catalog::{APIS, Role};
use crate::js::facts::{Access, Ambiguity, ExportedApi, ImportedApi};
use crate::js::track::FlowState;
use crate::record::Reason;

impl<'t> Finder<'t, '_> {
    /// Notes that the file exports an API at `path`, if a capability can be had from that API.
    pub(super) fn export(&mut self, tracked: &TrackedApi, path: Vec<Access>, ambiguity: Ambiguity) {
        let api = &APIS[tracked.api];
        let is_telling = api.reason.is_some() || api.is_powerful || matches!(api.role, Some(Role::Dlopen));
        // A module object resolves specifiers from its own file, which the importing file cannot stand in for.
        let is_module_object = api.name == "module";
        // What lies inside the result of a call is mostly a private field of an instance.
        let is_inside_result = path.iter().rev().skip(1).any(|access| *access == Access::Call);
        // A function that looks its argument up in a table mostly returns something else.
        // `Function` and `eval` lie in every table of the language's built-ins, so for them any doubt counts as a lookup.
        let doubt = if api.reason == Some(Reason::CapabilityEval) { Ambiguity::Merged } else { Ambiguity::OneOfMany };
        let is_looked_up = ambiguity >= doubt && path.last() == Some(&Access::Call);
        if is_telling && !is_module_object && !is_inside_result && !is_looked_up {
            self.findings.exported_apis.insert(ExportedApi { path, api: tracked.api, ambiguity });
        }
    }

    /// Returns the APIs that linking has found behind a specifier.
    pub(super) fn imported_from(&self, specifier: &str) -> &'t [ImportedApi] {
        let all = self.setting.imported;
        let start = all.partition_point(|imported| imported.specifier.as_str() < specifier);
        &all[start..all.partition_point(|imported| imported.specifier.as_str() <= specifier)]
    }

    /// Queues the APIs that linking has found behind a specifier. `module` is the node that has the imported module.
    pub(super) fn enqueue_imported(&mut self, specifier: &str, module: FlowState) {
        for ImportedApi { export, is_builtin, .. } in self.imported_from(specifier) {
            let tracked = TrackedApi {
                specifier: Some(specifier.into()),
                is_imported: !is_builtin,
                ..TrackedApi::new(export.api)
            };
            let module = module.at_least(export.ambiguity);
            // The exports of a CommonJS module are also its default export, and interop helpers blur the two.
            let default = Access::Property("default".into());
            let other_path = match export.path.split_first() {
                Some((first, rest)) if *first == default => rest.to_vec(),
                _ => [&[default], &export.path[..]].concat(),
            };
            self.enqueue_inside(tracked.clone(), module, &export.path);
            self.enqueue_inside(tracked, module, &other_path);
        }
    }

    /// Queues an API that the value of a node has at the end of `path`.
    pub(super) fn enqueue_inside(&mut self, tracked: TrackedApi, holder: FlowState, path: &[Access]) {
        if let Some(flow) = self.tracker.containing(holder, path) {
            self.enqueue(tracked, flow);
        }
    }
}
