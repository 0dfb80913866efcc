//! Code in a literal given to `eval` or `Function` becomes part of the graph, so that it sees the
//! variables around it. webpack's development builds keep every module in such a string.

use swc_ecma_ast::{ModuleItem, Program, Stmt};

use super::Lowering;
use crate::js::graph::{Kind, NodeId};
use crate::js::{Dialect, parse};
use crate::limits;

/// The code that `Function(…parts)` compiles.
pub(in crate::js) fn function_source(parts: &[&str]) -> Option<String> {
    let (body, params) = parts.split_last()?;
    Some(format!("(async function({}\n){{{body}\n}})", params.join(",")))
}

impl Lowering<'_> {
    /// The value of a call, with the code that it evaluates lowered in its place.
    pub(super) fn inline_evaluated(&mut self, call: NodeId) -> NodeId {
        let Some((code, direct)) = self.literal_code(call) else { return call };
        let (at, depth) = (self.graph[call].at, self.evaluated.map_or(1, |(_, depth)| depth + 1));
        // What is not lowered here is met again when the call is followed, and reported then.
        let parsed =
            (depth <= limits::EVAL_NESTING).then(|| parse::parse(&code, Dialect::JavaScript, depth).ok()).flatten();
        let Some(parsed) = parsed.filter(|parsed| parsed.fault.is_none()) else { return call };
        let mut statements = match parsed.program {
            Program::Script(script) => script.body,
            Program::Module(module) if module.body.iter().all(ModuleItem::is_stmt) => {
                module.body.into_iter().filter_map(ModuleItem::stmt).collect()
            }
            Program::Module(_) => return call,
        };
        self.graph.inlined.push(call);

        let outer = self.evaluated.replace((at, depth));
        let names = (!direct).then(|| std::mem::take(&mut self.names));
        let result = self.scoped(|this| {
            this.hoist_body(&statements);
            let last = statements.pop_if(|last| last.is_expr()).and_then(Stmt::expr);
            statements.into_iter().for_each(|statement| this.statement(statement));
            last.map_or(NodeId::NONE, |last| this.value(*last.expr))
        });
        names.into_iter().for_each(|names| self.names = names);
        self.evaluated = outer;
        result
    }

    /// The code that a call evaluates, and whether that code sees local variables.
    fn literal_code(&self, call: NodeId) -> Option<(String, bool)> {
        let graph = &self.graph;
        let Kind::Call { callee, args } = *graph.kind(call) else { return None };
        let name = match graph.member(callee) {
            Some((of, "constructor")) if graph.is_function(of) => "Function",
            _ => &Some(&graph[graph.var(callee)?]).filter(|var| var.global)?.name,
        };
        match (name, &graph[args]) {
            ("eval", &[code]) => {
                // Under Trusted Types, webpack writes `eval(__webpack_require__.ts("…"))`.
                let code = match *graph.kind(code) {
                    Kind::Call { callee, args } if graph.member(callee)?.1 == "ts" => *graph[args].first()?,
                    _ => code,
                };
                Some((graph.text(code)?.to_string(), true))
            }
            ("Function", parts) => {
                let parts: Option<Vec<_>> = parts.iter().map(|&part| graph.text(part).map(|text| &**text)).collect();
                Some((function_source(&parts?)?, false))
            }
            _ => None,
        }
    }
}
