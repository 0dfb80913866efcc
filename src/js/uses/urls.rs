//! Notes the URLs that code gives to the functions of other modules, as in `require('axios').post('https://…')`.

use super::Finder;
use crate::catalog;
use crate::js::ir::{Kind, NodeId};
use crate::support::pattern::{Part, Pattern};

/// The options that say where a request goes.
const OPTIONS: [&str; 6] = ["url", "uri", "baseURL", "baseUrl", "prefixUrl", "endpoint"];

impl Finder<'_, '_> {
    pub(super) fn report_urls(&mut self) {
        let ir = self.ir;
        for &node in &self.survey.urls {
            let Some(text) = ir.text(node).filter(|text| !text.contains(char::is_whitespace)) else { continue };
            let (whole, url) = match *ir.kind(ir[node].parent) {
                Kind::Concat { parts, .. } if ir[parts][0] == node => {
                    (ir[node].parent, Pattern::concat([&Pattern::text(text), &Part::Unknown.into()]))
                }
                _ => (node, Pattern::text(text)),
            };
            for alias in ir.aliases(whole) {
                let Some(call) = self.call_with_first(alias) else { continue };
                let module = ir.call(call).and_then(|(callee, _)| self.root_of(callee, true)?.module);
                if let Some(specifier) = module.filter(|specifier| catalog::builtin(specifier).is_none()) {
                    self.findings.url_for_module(specifier, url.clone(), ir[call].start);
                }
            }
        }
    }

    /// Returns the call whose first argument is a node, starts with it, or has it as an option.
    fn call_with_first(&self, node: NodeId) -> Option<NodeId> {
        let ir = self.ir;
        let argument = match *ir.kind(ir[node].parent) {
            Kind::Prop { ref name, .. } if OPTIONS.contains(&&**name) => ir[ir[node].parent].parent,
            Kind::Concat { .. } => ir[node].parent,
            _ => node,
        };
        let call = ir[argument].parent;
        if ir.call(call)?.1.first() == Some(&argument) { Some(call) } else { None }
    }
}
