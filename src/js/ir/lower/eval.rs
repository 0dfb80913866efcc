//! Lowers the code in a literal that is given to `eval` or `Function` in the place of that call, so that it sees the
//! variables around it. webpack's development builds keep every module in such a string.

use swc_ecma_ast::{ModuleItem, Program, Stmt};

use super::Lowering;
use crate::js::ir::node::{NodeId, VarRole};
use crate::js::parse::{self, Dialect};
use crate::limits;

/// The string of code that is being lowered.
#[derive(Clone, Copy)]
pub(super) struct Evaluated {
    /// The offset of the call in the file, which every node from the string gets.
    pub offset: u32,
    /// How many such strings the code lies in.
    depth: usize,
}

/// Returns the code that `Function(…parts)` compiles.
pub(in crate::js) fn function_source(parts: &[&str]) -> Option<String> {
    let (body, params) = parts.split_last()?;
    Some(format!("(async function({}\n){{{body}\n}})", params.join(",")))
}

impl Lowering<'_> {
    /// Lowers the code that a call evaluates and returns its value. Any other call is returned as it is.
    ///
    /// Code that cannot be lowered here is met again when the call is followed, and is reported then.
    pub(super) fn inline_evaluated(&mut self, call: NodeId) -> NodeId {
        let depth = self.evaluated.map_or(1, |outer| outer.depth + 1);
        // The other levels of detail are for citing the text, in which such code has no positions.
        // Obfuscated code in a string needs rewrites of its own, so it is analysed apart.
        if !self.is_values_only() || self.rewrites.is_some() || depth > limits::EVAL_NESTING {
            return call;
        }
        let Some((code, sees_locals)) = self.literal_code(call) else { return call };
        let Some(mut statements) = parse_statements(&code, depth) else { return call };
        self.ir.inlined.push(call);

        let outer = self.evaluated.replace(Evaluated { offset: self.ir[call].start, depth });
        let lower = |this: &mut Self| {
            this.scoped(|this| {
                this.hoist_body(&statements);
                let last = statements.pop_if(|last| last.is_expr()).and_then(Stmt::expr);
                this.statements(statements);
                last.map_or(NodeId::NONE, |last| this.value(*last.expr))
            })
        };
        let result = if sees_locals { lower(self) } else { self.in_global_scope(lower) };
        self.evaluated = outer;
        result
    }

    /// Returns the constant code that a call evaluates, and whether that code sees local variables.
    fn literal_code(&self, call: NodeId) -> Option<(String, bool)> {
        let ir = &self.ir;
        let (callee, args) = ir.call(call)?;
        let name = match ir.member(callee) {
            Some((object, "constructor")) if ir.is_function(object) => "Function",
            _ => &ir.variable(callee).filter(|var| var.role == VarRole::Global)?.name,
        };
        match (name, args) {
            ("eval", &[code]) => {
                // Under Trusted Types, webpack writes `eval(__webpack_require__.ts("…"))`.
                let code = if let Some((_, "ts", &[inner, ..])) = ir.method_call(code) { inner } else { code };
                // `(0, eval)('this')` means the global object, and not the `this` around the call.
                Some((ir.text(code).filter(|code| *code != "this")?.to_string(), true))
            }
            ("Function", parts) => {
                let parts: Option<Vec<_>> = parts.iter().map(|&part| ir.text(part).map(|text| &**text)).collect();
                Some((function_source(&parts?)?, false))
            }
            _ => None,
        }
    }
}

/// Parses code that must be a script without syntax errors.
fn parse_statements(code: &str, depth: usize) -> Option<Vec<Stmt>> {
    let parsed = parse::parse(code, Dialect::JavaScript, depth).ok().filter(|parsed| parsed.fault.is_none())?;
    match parsed.program {
        Program::Script(script) => Some(script.body),
        Program::Module(module) => module.body.into_iter().map(ModuleItem::stmt).collect(),
    }
}
