//! Finds the tables, decoders and proxy objects of an obfuscated file, and what each use of them means.
//!
//! A rewrite must never hide what the code does. So an expression is replaced only where nothing in it has an effect, and an object
//! or array is read only if no code can change it unseen.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::evaluator::Evaluator;
use super::signs::{is_in_table_function, is_strings};
use crate::js::ir::{Atom, BinaryOp, ConcatForm, FuncId, Ir, Key, Kind, List, NodeId, Rewrite, Rewrites, VarId};
use crate::limits;

/// The most aliases, wrappers and proxies that are followed from one use.
const MOST_DEPTH: u32 = 64;
/// The most nodes in a decoder, with all its arithmetic in disguise.
const DECODER_NODES: u32 = 5_000;

pub(in crate::js) struct Revealed {
    pub rewrites: Rewrites,
    /// The number of uses of a table that gave a string, and of those that did not.
    pub decoded: u32,
    pub undecoded: u32,
}

/// The value of each key of a proxy object.
type Proxy = Rc<FxHashMap<Atom, NodeId>>;

struct Revealer<'a> {
    ir: &'a Ir,
    evaluator: Evaluator<'a>,
    /// The variables that hold an array of strings, or a function that returns one.
    tables: FxHashSet<VarId>,
    /// These three are caches. An entry is negative while it is being worked out, which ends a circle.
    decoders: FxHashMap<VarId, bool>,
    proxies: FxHashMap<VarId, Option<Proxy>>,
    texts: FxHashMap<NodeId, Option<Atom>>,
    /// The bytes of the strings that have been joined from parts.
    joined_bytes: u64,
    depth: u32,
}

/// Works out the rewrites of a file, whose IR must have `Detail::Steps`.
pub(in crate::js) fn reveal(ir: &Ir, text: &str) -> Revealed {
    let (tables, decoders, proxies, texts) = Default::default();
    let mut revealer = Revealer {
        ir,
        evaluator: Evaluator::new(ir, text),
        tables,
        decoders,
        proxies,
        texts,
        joined_bytes: 0,
        depth: 0,
    };
    revealer.find_tables();
    revealer.run_setups();
    let mut revealed = Revealed { rewrites: Rewrites::default(), decoded: 0, undecoded: 0 };
    for (node, kind) in ir.all() {
        let rewrite = match *kind {
            Kind::Call { .. } | Kind::Member { .. } | Kind::Index { .. } | Kind::Concat { .. } => {
                let text = revealer.text(node);
                if revealer.is_use_of_table(node) {
                    *(if text.is_some() { &mut revealed.decoded } else { &mut revealed.undecoded }) += 1;
                }
                text.map(Rewrite::Text).or_else(|| revealer.proxied(node))
            }
            Kind::Loop => revealer.order(node).map(Rewrite::Order),
            _ => None,
        };
        revealed.rewrites.extend(rewrite.map(|rewrite| ((ir[node].start, ir[node].end), rewrite)));
    }
    revealed
}

impl Revealer<'_> {
    fn find_tables(&mut self) {
        let ir = self.ir;
        for (node, _) in ir.all().filter(|&(node, _)| is_strings(ir, node)) {
            let holder = if is_in_table_function(ir, node) { ir[ir[node].function].node } else { node };
            if let Kind::Write { var, .. } = *ir.kind(ir[holder].parent)
                && self.evaluator.only_value(var) == Some(holder)
                && (holder != node
                    || ir.reads(var).all(|read| self.is_only_indexed(read) || self.setup_of(read).is_some()))
            {
                self.tables.insert(var);
            }
        }
    }

    /// Returns whether a node is the object of a read of one item.
    fn is_only_indexed(&self, node: NodeId) -> bool {
        matches!(*self.ir.kind(self.ir[node].parent), Kind::Index { object, .. } if object == node)
            && !self.is_changed(self.ir[node].parent)
    }

    /// Returns whether a read of a property is the target of `++`, `+=` or `delete`.
    fn is_changed(&self, access: NodeId) -> bool {
        match *self.ir.kind(self.ir[access].parent) {
            Kind::Update { target, .. } => target == access,
            Kind::Unary { op, .. } => op == crate::js::ir::UnaryOp::Delete,
            _ => false,
        }
    }

    /// Returns the call in `(function (table, count) { … })(table, 123)`, given the read of the table.
    fn setup_of(&self, read: NodeId) -> Option<NodeId> {
        let call = self.ir[read].parent;
        let (callee, arguments) = self.ir.call(call)?;
        if self.ir.func(callee).is_some() && arguments.contains(&read) { Some(call) } else { None }
    }

    fn run_setups(&mut self) {
        let mut setups = Vec::new();
        for &table in &self.tables {
            setups.extend(self.ir.reads(table).filter_map(|read| Some((self.setup_of(read)?, table))));
        }
        setups.sort_unstable();
        for same in setups.chunk_by(|a, b| a.0 == b.0) {
            self.evaluator.set_up(same[0].0, same.iter().map(|&(_, table)| table));
        }
    }

    /// Runs a step that may lead to further ones, unless too many are in progress.
    fn deeper<T>(&mut self, step: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth == MOST_DEPTH {
            return None;
        }
        self.depth += 1;
        let result = step(self);
        self.depth -= 1;
        result
    }

    /// Returns whether a variable holds a function that reads a table, or an alias or a wrapper of one.
    fn is_decoder(&mut self, var: VarId) -> bool {
        if let Some(&known) = self.decoders.get(&var) {
            return known;
        }
        self.decoders.insert(var, false);
        let ir = self.ir;
        let found = self.deeper(|this| {
            let value = this.evaluator.only_value(var)?;
            let Some(func) = ir.func(value).filter(|&func| ir[func].params.len > 0) else {
                return Some(this.is_decoder(ir.var(value)?));
            };
            let wrapped = this.only_result(func).and_then(|result| ir.var(ir.call(result)?.0));
            let mut reads = ir.small_body(func, DECODER_NODES).filter(|&(node, _)| !this.is_constant_item(node));
            let reads_table = reads.any(|(node, _)| {
                ir.var(node).is_some_and(|var| {
                    this.tables.contains(&var) && !(ir[func].start..value).contains(&ir[var].writes[0])
                })
            });
            Some(reads_table || wrapped.is_some_and(|wrapped| this.is_decoder(wrapped)))
        });
        self.decoders.insert(var, found == Some(true));
        found == Some(true)
    }

    /// Returns whether a node is the table in `table[3]`.
    fn is_constant_item(&self, node: NodeId) -> bool {
        matches!(*self.ir.kind(self.ir[node].parent), Kind::Index { key, .. } if matches!(self.ir.kind(key), Kind::Number(_)))
    }

    /// Returns what a function returns, if it does nothing else but declare functions and aliases.
    fn only_result(&self, func: FuncId) -> Option<NodeId> {
        let ir = self.ir;
        let is_declaration = |statement| {
            ir.assigned(statement).is_some_and(|value| {
                let is_own = matches!(*ir.kind(statement), Kind::Write { var, .. } if ir[var].func == func && ir[var].writes.len() == 1);
                is_own && matches!(ir.kind(value), Kind::Param { .. } | Kind::Function(_) | Kind::Read { .. } | Kind::Object(_))
                    && ir.subtree(value).all(|(node, kind)| ir[node].function != func || !matches!(kind, Kind::Call { .. }))
            })
        };
        let mut others =
            ir.children(ir[func].node).take(MOST_DEPTH as usize + 1).filter(|&statement| !is_declaration(statement));
        let is_short = ir[func].node.0 - ir[func].start.0 <= DECODER_NODES
            && ir.children(ir[func].node).count() <= MOST_DEPTH as usize;
        match (is_short, others.next().map(|only| ir.kind(only)), others.next()) {
            (true, Some(&Kind::Return(result)), None) => Some(result),
            _ => None,
        }
    }

    /// Returns whether a node calls a decoder or reads a table, and is not itself a part of a decoder.
    fn is_use_of_table(&mut self, node: NodeId) -> bool {
        let ir = self.ir;
        let (source, operands) = match *ir.kind(node) {
            Kind::Call { callee, args, is_new: false } => {
                (ir.var(callee).filter(|&var| self.is_decoder(var)), &ir[args])
            }
            Kind::Index { object, ref key } => {
                (ir.var(object).filter(|var| self.tables.contains(var)), std::slice::from_ref(key))
            }
            _ => return false,
        };
        source.is_some() && !operands.is_empty() && operands.iter().all(|&operand| self.is_constant(operand))
    }

    /// Returns whether an expression has only literals, operators, and properties of constant objects.
    fn is_constant(&self, node: NodeId) -> bool {
        let ir = self.ir;
        ir.subtree(node).rev().all(|(inner, kind)| match *kind {
            Kind::Number(_) | Kind::String(_) | Kind::Concat { .. } | Kind::Binary { .. } | Kind::Unary { .. } => true,
            Kind::Member { .. } => !self.is_changed(inner),
            Kind::Read { var, .. } => {
                self.evaluator.only_value(var).is_some_and(|value| matches!(ir.kind(value), Kind::Object(_)))
            }
            _ => false,
        })
    }

    /// Returns the string that an expression always gives, if it has no effect.
    fn text(&mut self, node: NodeId) -> Option<Atom> {
        if let Some(known) =
            self.ir.text(node).map(|text| Some(text.clone())).or_else(|| self.texts.get(&node).cloned())
        {
            return known;
        }
        if !matches!(
            self.ir.kind(node),
            Kind::Call { .. } | Kind::Member { .. } | Kind::Index { .. } | Kind::Concat { .. }
        ) {
            return None;
        }
        self.texts.insert(node, None);
        let text = self.deeper(|this| this.work_out_text(node));
        if text.is_some() {
            self.texts.insert(node, text.clone());
        }
        text
    }

    fn work_out_text(&mut self, node: NodeId) -> Option<Atom> {
        if self.is_use_of_table(node) {
            let text = self.evaluator.string(node)?;
            return self.keep(text);
        }
        match *self.ir.kind(node) {
            Kind::Concat { parts, form: ConcatForm::Sum } => self.joined(parts),
            Kind::Call { args, .. } if matches!(self.proxied(node)?, Rewrite::Binary(BinaryOp::Add)) => {
                self.joined(args)
            }
            _ => self.proxy_value(node).and_then(|value| self.text(value)),
        }
    }

    fn joined(&mut self, parts: List) -> Option<Atom> {
        let parts: Vec<_> = self.ir[parts].iter().map(|&part| self.text(part)).collect::<Option<_>>()?;
        let fits = self.joined_bytes + parts.iter().map(|part| part.len() as u64).sum::<u64>() <= limits::DECODE_BYTES;
        if fits { self.keep(parts.iter().map(|part| &**part).collect()) } else { None }
    }

    /// Returns a string that has been computed, unless all of those together are over the limit.
    fn keep(&mut self, text: String) -> Option<Atom> {
        self.joined_bytes += text.len() as u64;
        if self.joined_bytes <= limits::DECODE_BYTES { Some(text.into()) } else { None }
    }

    /// Returns the value that a read such as `proxy[key]` gives.
    fn proxy_value(&mut self, access: NodeId) -> Option<NodeId> {
        let (object, key) = self.ir.access(access).filter(|_| self.ir.assigned(access).is_none())?;
        let proxy = self.proxy(self.ir.var(object)?)?;
        proxy.get(&self.key(key)?).copied()
    }

    fn key(&mut self, key: Key) -> Option<Atom> {
        match key {
            Key::Named(name) => Some(name.clone()),
            Key::Computed(node) => self.text(node),
        }
    }

    fn proxy(&mut self, var: VarId) -> Option<Proxy> {
        if let Some(known) = self.proxies.get(&var) {
            return known.clone();
        }
        self.proxies.insert(var, None);
        let proxy = self.deeper(|this| this.work_out_proxy(var));
        self.proxies.insert(var, proxy.clone());
        proxy
    }

    /// Returns the values of an object whose keys are each given once, where it is declared, and that is otherwise only read.
    fn work_out_proxy(&mut self, var: VarId) -> Option<Proxy> {
        let ir = self.ir;
        let value = self.evaluator.only_value(var).filter(|_| !ir[var].shared)?;
        let Kind::Object(members) = *ir.kind(value) else { return self.proxy(ir.var(value)?) };
        let Kind::Write { region: declared_in, .. } = *ir.kind(ir[value].parent) else { return None };
        let mut entries: Vec<_> = ir[members]
            .iter()
            .map(|&member| ir.property(member).map(|(key, value, _)| (key, value)))
            .collect::<Option<_>>()?;
        let mut reads: Vec<_> = ir.reads(var).collect();
        while let Some(read) = reads.pop() {
            let user = ir[read].parent;
            match *ir.kind(user) {
                Kind::Member { object, .. } | Kind::Index { object, .. }
                    if object == read && !self.is_changed(user) => {}
                Kind::Store { object, key, value }
                    if object == read
                        && matches!(*ir.kind(read), Kind::Read { region, .. } if region == declared_in) =>
                {
                    entries.push((ir.key(key), value));
                }
                Kind::Write { var: alias, .. }
                    if self.evaluator.only_value(alias) == Some(read) && !ir[alias].shared && !ir.is_used(user) =>
                {
                    reads.extend(ir.reads(alias));
                }
                _ => return None,
            }
        }
        let mut values = FxHashMap::default();
        for (key, value) in entries {
            // A method could change the object through `this`.
            let uses_this = ir.func(value).is_some_and(|func| ir.this_reads(func).next().is_some());
            if uses_this || values.insert(self.key(key)?, value).is_some() {
                return None;
            }
        }
        Some(Rc::new(values))
    }

    /// Returns what a call does, if it calls a function of a proxy object that only passes its arguments on.
    fn proxied(&mut self, call: NodeId) -> Option<Rewrite> {
        let ir = self.ir;
        let Kind::Call { callee, args, is_new: false } = *ir.kind(call) else { return None };
        let func =
            ir.func(self.proxy_value(callee)?).filter(|&func| ir[func].params.len == args.len && !ir[func].is_async)?;
        if ir[args].iter().any(|&argument| matches!(ir.kind(argument), Kind::Spread(_))) {
            return None;
        }
        let are_parameters = |operands: &[NodeId]| {
            operands.len() == args.len as usize
                && operands
                    .iter()
                    .enumerate()
                    .all(|(index, &operand)| ir.var(operand).is_some_and(|var| Some(var) == ir.param_var(func, index)))
        };
        let result = self.only_result(func)?;
        match *ir.kind(result) {
            Kind::Binary { op, left, right } if are_parameters(&[left, right]) => Some(Rewrite::Binary(op)),
            Kind::Concat { parts, form: ConcatForm::Sum } if parts.len == 2 && are_parameters(&ir[parts]) => {
                Some(Rewrite::Binary(BinaryOp::Add))
            }
            Kind::Call { callee, args, is_new: false } if are_parameters(&[&[callee], &ir[args]].concat()) => {
                Some(Rewrite::Call)
            }
            Kind::Call { args, .. } if are_parameters(&ir[args]) => self.deeper(|this| this.proxied(result)),
            _ => None,
        }
    }

    /// Returns the labels in `const order = '1|0'.split('|'); while (true) { switch (order[next++]) { … } break; }`, given the loop.
    fn order(&mut self, node: NodeId) -> Option<Vec<Atom>> {
        let ir = self.ir;
        let Kind::Repeat { before: Some(test), body, after: None, .. } = *ir.kind(ir.children(node).next()?) else {
            return None;
        };
        let [last, switch] = <[NodeId; 2]>::try_from(ir.children(body).take(3).collect::<Vec<_>>()).ok()?;
        let (Kind::Break, &Kind::Switch(subject)) = (ir.kind(last), ir.kind(switch)) else { return None };
        let Kind::Index { object, key } = *ir.kind(subject) else { return None };
        let (callee, _) = ir.call(self.evaluator.only_value(ir.var(object)?)?)?;
        let (text, method) = ir.access(callee)?;
        let has_no_effect = |node| {
            ir.subtree(node)
                .all(|(_, kind)| !matches!(kind, Kind::Call { .. } | Kind::Write { .. } | Kind::Store { .. }))
        };
        if self.key(method)? != "split" || !has_no_effect(test) || !has_no_effect(key) {
            return None;
        }
        let labels: Vec<Atom> =
            self.text(text)?.split('|').take(limits::CODE_BRANCHES as usize).map(Atom::from).collect();
        let has_literal_label = |case| matches!(*ir.kind(case), Kind::Case(Some(label)) if ir.text(label).is_some());
        let cases = ir.children(switch).filter(|&case| has_literal_label(case)).count();
        if cases == labels.len() && cases + 1 == ir.children(switch).count() { Some(labels) } else { None }
    }
}
