//! Code that a file builds in a string and then runs.

use super::{Deferred, Finder, Held};
use crate::catalog::{APIS, Role};
use crate::formats::encoding::DataUrl;
use crate::js::ir::{NodeId, function_source};
use crate::js::track::{Site, Value};
use crate::limits;
use crate::record::{Code, Problem};
use crate::support::text;

impl Finder<'_, '_> {
    pub(super) fn evaluate(&mut self, call: &Deferred) {
        if self.ir.inlined.binary_search(&call.site.call).is_ok() {
            return;
        }
        if call.role == Role::Function {
            let Some(parts) = self.tracker.arguments(call.site) else { return };
            let parts: Option<Vec<_>> = parts.iter().map(|part| part.only_text()).collect();
            return parts
                .as_deref()
                .and_then(function_source)
                .into_iter()
                .for_each(|code| self.analyse(&code, call.site.call));
        }
        for code in self.constant_texts(call.site) {
            match APIS.global(code.trim().trim_end_matches(';')).filter(|_| call.role == Role::Eval) {
                Some(api) => self.hold(Held::new(api), call.flow),
                None => self.analyse(&code, call.site.call),
            }
        }
    }

    /// Analyses the code of `new Worker(code, {eval: true})`. `false` if the worker runs a file.
    pub(super) fn run_worker_code(&mut self, site: Site) -> bool {
        let options = self.tracker.argument(site, 1, limits::VALUE_STEPS);
        let inline = options.iter().any(|options| matches!(options, Value::Object(props, ..) if self.ir.prop(*props, "eval").is_some_and(|flag| flag != NodeId::UNDEFINED)));
        if inline {
            self.constant_texts(site).iter().for_each(|code| self.analyse(code, site.call));
        }
        inline
    }

    pub(super) fn import_data_url(&mut self, url: &str, import: NodeId) {
        if let Some(url) = DataUrl::parse(url).filter(|url| url.media_type.ends_with("/javascript")) {
            self.analyse(&text::decode(&url.bytes()), import);
        }
    }

    fn constant_texts(&mut self, site: Site) -> Vec<String> {
        self.tracker
            .argument(site, 0, limits::VALUE_STEPS)
            .patterns()
            .iter()
            .filter_map(|code| Some(code.as_text()?.to_owned()))
            .collect()
    }

    /// Adds the findings of `code`, all at the place of the node that runs it.
    fn analyse(&mut self, code: &str, node: NodeId) {
        let unread = |cause: &str| Problem::new(Code::EvalUnread, format!("code in a string {cause}"));
        // One string may be run from many places; the file's budget bounds the total.
        self.tracker.charge(code.len() / 4 + 2_000 * self.depth * self.depth + 100);
        if self.depth == limits::EVAL_NESTING || self.tracker.exhausted() {
            return self.findings.problem(unread("is past the limits of evaluation"));
        }
        let mut inner = (self.analyse)(code, self.depth + 1);
        for problem in inner.problems.iter_mut().filter(|problem| problem.code == Code::ParseFailed) {
            *problem = unread(&problem.message);
        }
        self.findings.absorb(inner, self.ir[node].start);
    }
}
