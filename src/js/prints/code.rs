//! Takes the prints of code from its IR, in one pass over the nodes.

use std::ops::Range;

use swc_atoms::Atom;

use super::collector::{Collector, Fingerprint, Token};
use super::json::add_json;
use crate::catalog;
use crate::js::ir::{FuncId, Ir, Kind, List, NodeId, VarId, VarRole};

/// Text whose lines are this long on average is taken to be minified.
const MINIFIED_LINE: usize = 200;
/// Bundlers shorten the names of exports to less than this.
const SHORTEST_NAME: usize = 3;

/// What a variable holds of another module. Bundlers rewrite the uses of such variables, each kind in its own way.
#[derive(Clone, Copy)]
enum Imported<'a> {
    Nothing,
    /// A built-in module. It stays outside a bundle, so the names of its members survive.
    Builtin,
    /// One member of a built-in module. A bundler may write it as `module.name` at each use.
    MemberOfBuiltin(&'a Atom),
    /// The namespace of another module. Scope hoisting turns its members into variables.
    Namespace,
}

struct Walker<'a> {
    ir: &'a Ir,
    imported: Vec<Imported<'a>>,
    collector: Collector,
    /// The tokens of the functions that have begun but not ended, each with its function.
    open: Vec<(FuncId, Token)>,
    /// Room for the tokens of one print.
    tokens: Vec<Token>,
}

pub(in crate::js) fn of_code(ir: &Ir, text: &str) -> Fingerprint {
    let mut walker = Walker {
        ir,
        imported: imported_variables(ir),
        collector: Collector::default(),
        open: Vec::new(),
        tokens: Vec::new(),
    };
    for (node, kind) in ir.all() {
        walker.visit(node, kind);
    }
    // The top level of a CommonJS file becomes a function in a bundle. That of an ES module is merged with others.
    if !ir.is_module {
        walker.end_function(FuncId::TOP_LEVEL, &(0..text.len() as u32));
    }
    let lines = 1 + memchr::memchr_iter(b'\n', text.as_bytes()).count();
    Fingerprint {
        is_minified: text.len() > lines * MINIFIED_LINE,
        is_module: ir.is_module,
        ..walker.collector.finish()
    }
}

/// Says for each variable what it holds of another module.
fn imported_variables(ir: &Ir) -> Vec<Imported<'_>> {
    let is_builtin = |node: NodeId| ir.imported(node).is_some_and(|(name, _)| catalog::builtin(name).is_some());
    let classify = |var: VarId| {
        let value = ir.through_temporary(ir.first_value(var).filter(|_| ir[var].role == VarRole::Declared)?);
        Some(match ir.kind(value) {
            Kind::Import { .. } | Kind::Call { .. } if is_builtin(value) => Imported::Builtin,
            Kind::Import { .. } => Imported::Namespace,
            // An interop helper, as in `__toESM(require('fs'))`.
            Kind::Call { args, .. } if is_builtin(ir.argument(*args, 0)) => Imported::Builtin,
            Kind::Member { object, name } if ir.is_module => {
                let module = ir.through_temporary(*object);
                if !matches!(ir.kind(module), Kind::Import { .. }) || !is_builtin(module) {
                    return None;
                }
                Imported::MemberOfBuiltin(name)
            }
            _ => return None,
        })
    };
    (0..ir.vars.len() as u32).map(|var| classify(VarId(var)).unwrap_or(Imported::Nothing)).collect()
}

impl<'a> Walker<'a> {
    fn visit(&mut self, node: NodeId, kind: &'a Kind) {
        let ir = self.ir;
        let span = ir[node].start..ir[node].end;
        let token = match kind {
            Kind::Read { var, .. } => match self.imported[var.0 as usize] {
                Imported::MemberOfBuiltin(name) => name_token(name),
                // A global that is only tested has no node, and a minifier moves values in and out of tests.
                _ if ir[*var].role == VarRole::Global && self.is_called_or_accessed(node) => name_token(&ir[*var].name),
                _ => return,
            },
            Kind::Member { object, name } if self.survives(node, *object) => name_token(name),
            Kind::String(text) | Kind::Name(text) => match ir.kind(ir[node].parent) {
                Kind::Concat { .. } => return,
                // A minifier renames private members.
                _ if matches!(kind, Kind::Name(_)) && text.starts_with('#') => return,
                Kind::Store { key, .. } if *key == node => name_token(text),
                Kind::Call { .. } | Kind::DynamicImport(_) if ir.imported(ir[node].parent).is_some() => return,
                Kind::Call { callee, .. }
                    if ir.last_name(*callee) == Some("parse") && add_json(&mut self.collector, text, &span) =>
                {
                    return;
                }
                _ => self.collector.text(text, &span),
            },
            Kind::Regex { source, .. } => self.collector.text(source, &span),
            Kind::Prop { name, .. } => self.collector.key(name, &span).filter(|_| is_stable_name(name)),
            Kind::Concat { parts, .. } => return self.concatenation(node, *parts, &span),
            Kind::Array(items) | Kind::Object(items) => return self.items(*items, &span),
            Kind::Class(class) => return self.items(ir[*class].members, &span),
            Kind::Bytes(index) => {
                self.tokens.clear();
                let bytes = &ir.byte_arrays[*index as usize];
                self.tokens.extend(bytes.iter().take(1_000).map(|&byte| Token::of_number(byte.into())));
                return self.collector.items(&mut self.tokens, &span);
            }
            Kind::Function(function) => return self.end_function(*function, &span),
            _ => return,
        };
        self.open.extend(token.map(|token| (ir[node].function, token)));
    }

    fn is_called_or_accessed(&self, node: NodeId) -> bool {
        match *self.ir.kind(self.ir[node].parent) {
            Kind::Call { callee, .. } => callee == node,
            Kind::Member { .. } => true,
            _ => false,
        }
    }

    /// Returns whether the name in a read of a property is there both in the source and in a bundle.
    fn survives(&self, member: NodeId, object: NodeId) -> bool {
        let ir = self.ir;
        let mut holder = object;
        if let Some((module, "default")) = ir.member(object) {
            holder = module;
        }
        match ir.var(holder).map_or(Imported::Nothing, |var| self.imported[var.0 as usize]) {
            Imported::Builtin => true,
            Imported::Namespace => false,
            // Compilers write the call of an imported function as `(0, module.name)(…)`.
            _ => !ir.call_of(member).is_some_and(|(call, _)| {
                ir[call].start < ir[member].start
                    && matches!(ir.kind(call), Kind::Call { is_new: false, .. })
                    && ir.var(object).is_some()
            }),
        }
    }

    /// Adds the texts of a sum or a template. Those that follow each other are joined, as a minifier does.
    fn concatenation(&mut self, node: NodeId, parts: List, span: &Range<u32>) {
        let ir = self.ir;
        for run in ir[parts].chunk_by(|&first, &second| ir.text(first).is_some() && ir.text(second).is_some()) {
            let token = match run {
                [only] => ir.text(*only).and_then(|text| self.collector.text(text, span)),
                _ => {
                    let joined: String = run.iter().filter_map(|&part| Some(&**ir.text(part)?)).collect();
                    self.collector.text(&joined, span)
                }
            };
            self.open.extend(token.map(|token| (ir[node].function, token)));
        }
    }

    /// Gives an array, an object or a class a print of its keys, its strings and its numbered items.
    fn items(&mut self, items: List, span: &Range<u32>) {
        let ir = self.ir;
        self.tokens.clear();
        for &item in &ir[items] {
            match ir.kind(item) {
                Kind::Number(number) => self.tokens.push(Token::of_number(*number)),
                Kind::String(text) => self.tokens.extend(Token::of_text(text)),
                Kind::Prop { name, value, .. } if !name.starts_with('#') => {
                    self.tokens.extend(Token::of_text(name));
                    self.tokens.extend(ir.text(*value).and_then(|text| Token::of_text(text)));
                }
                _ => {}
            }
        }
        self.collector.items(&mut self.tokens, span);
    }

    /// Makes the print of a function, whose tokens are the last open ones.
    fn end_function(&mut self, function: FuncId, span: &Range<u32>) {
        self.tokens.clear();
        while let Some((_, token)) = self.open.pop_if(|(owner, _)| *owner >= function) {
            self.tokens.push(token);
        }
        match &self.ir[function].name {
            Some(name) if catalog::BUNDLERS.is_compiler_helper(name) => self.collector.forget(span),
            _ => self.collector.function(&mut self.tokens, span),
        }
    }
}

fn is_stable_name(name: &str) -> bool {
    name.len() >= SHORTEST_NAME && !name.starts_with('#')
}

fn name_token(name: &str) -> Option<Token> {
    if is_stable_name(name) { Token::of_text(name) } else { None }
}
