//! Analyses code that a file builds in a string and then runs, as long as that string evaluates to a constant.

use super::{Deferred, Finder, Setting, TrackedApi};
use crate::catalog::Role;
use crate::formats::encoding::DataUrl;
use crate::js::ir::{NodeId, function_source};
use crate::js::parse::Dialect;
use crate::js::track::{Site, Value};
use crate::limits;
use crate::record::{Code, Problem};
use crate::support::pattern::Pattern;
use crate::support::text;

impl Finder<'_, '_> {
    /// Handles a call of `eval`, `Function` or `vm`, unless its code is part of the IR already.
    pub(super) fn evaluate(&mut self, call: &Deferred) {
        if self.ir.inlined.binary_search(&call.site.call).is_ok() {
            return;
        }
        if call.role == Role::Function {
            let Some(parts) = self.tracker.arguments(call.site) else { return };
            let parts: Option<Vec<_>> = parts.iter().map(|part| part.only_text()).collect();
            if let Some(code) = parts.as_deref().and_then(function_source) {
                self.analyse(&code, call.site.call);
            }
            return;
        }
        for code in self.constant_texts(call.site) {
            let name = code.trim().trim_end_matches(';');
            match self.global(if name == "this" { "globalThis" } else { name }) {
                // `eval('require')` is a common way to hide a global from a bundler.
                Some(api) => self.enqueue(TrackedApi::new(api), call.flow),
                None => self.analyse(&code, call.site.call),
            }
        }
    }

    /// Analyses the code of `new Worker(code, {eval: true})`. Returns `false` if the worker runs a file instead.
    pub(super) fn run_worker_code(&mut self, site: Site) -> bool {
        let options = self.tracker.argument(site, 1, limits::VALUE_STEPS);
        let inline = options.iter().any(|options| match options {
            Value::Object(props, ..) => self.ir.prop(*props, "eval").is_some_and(|flag| flag != NodeId::UNDEFINED),
            _ => false,
        });
        if inline {
            for code in self.constant_texts(site) {
                self.analyse(&code, site.call);
            }
        }
        inline
    }

    /// Analyses the code in an imported `data:` URL, if it is JavaScript.
    pub(super) fn import_data_url(&mut self, url: &str, import: NodeId) {
        if let Some(url) = DataUrl::parse(url).filter(|url| url.media_type.ends_with("/javascript")) {
            self.analyse(&text::decode(&url.bytes()), import);
        }
    }

    /// Returns the fully known strings that the first argument of a call may be.
    fn constant_texts(&mut self, site: Site) -> Vec<String> {
        let texts = self.tracker.argument(site, 0, limits::VALUE_STEPS).patterns();
        texts.iter().filter_map(Pattern::as_text).map(str::to_owned).collect()
    }

    /// Adds the findings of `code`, all at the place of the node that runs it.
    fn analyse(&mut self, code: &str, node: NodeId) {
        let unread = |cause: &str| Problem::new(Code::EvalUnread, format!("code in a string {cause}"));
        let Setting { dialect, imported, depth } = self.setting;
        // One string may be run from many places; the file's budget bounds the total.
        self.tracker.charge(code.len() / 4 + 2_000 * depth * depth + 100);
        if depth == limits::EVAL_NESTING || self.tracker.exhausted() {
            self.findings.problem(unread("is past the limits of evaluation"));
            return;
        }
        let dialect = if dialect.is_typescript() { Dialect::JavaScript } else { dialect };
        let mut inner = (self.analyse)(code, Setting { dialect, imported, depth: depth + 1 });
        for problem in inner.problems.iter_mut().filter(|problem| problem.code == Code::ParseFailed) {
            *problem = unread(&problem.message);
        }
        self.findings.absorb(inner, self.ir[node].start);
    }
}
