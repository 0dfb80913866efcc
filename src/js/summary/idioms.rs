//! Recognises code that is better understood as a whole than step by step: copies of properties, arguments that are passed on, and
//! helper functions.

use super::builder::Builder;
use super::data::{ModuleSummary, Step};
use crate::catalog::{self, MODELS};
use crate::js::ir::{ConcatForm, FuncId, Ir, Kind, NodeId, VarId};

impl Builder<'_> {
    /// Marks the reads that serve only to copy a property, so that they give no steps of their own. Such a read would gather every
    /// property of the source in one place.
    pub(super) fn absorb_copies(&mut self) {
        let ir = self.ir;
        for (node, kind) in ir.all() {
            let value = match *kind {
                Kind::Store { key, value, .. } if self.copied_from(key, value).is_some() && !ir.is_used(node) => value,
                Kind::Call { args, .. } if self.copied_descriptor(node).is_some() => ir.argument(args, 2),
                _ => continue,
            };
            if ir.var(value).is_none_or(|var| ir.reads(var).nth(1).is_none() && !ir[var].shared) {
                self.absorbed.insert(behind_variable(ir, value));
            }
        }
    }

    /// Finds the large literals of data, such as tables of colours or characters, and marks the nodes inside them as skipped.
    pub(super) fn absorb_data(&mut self, is_skipped: &mut [bool]) {
        const FEWEST_LITERALS: u32 = 16;
        let ir = self.ir;
        // For each node that is data: the number of arrays and objects in it.
        let mut literals: Vec<Option<u32>> = vec![None; ir.nodes.len()];
        literals[NodeId::UNDEFINED.0 as usize] = Some(0);
        for (node, kind) in ir.all() {
            literals[node.0 as usize] = match *kind {
                Kind::String(_) | Kind::Number(_) | Kind::Bool(_) => Some(0),
                Kind::Bytes(_) => Some(1),
                Kind::Prop { value, .. } => literals[value.0 as usize],
                Kind::Array(parts) | Kind::Object(parts) => {
                    ir[parts].iter().map(|part| literals[part.0 as usize]).chain([Some(1)]).sum()
                }
                _ => None,
            };
        }
        for (node, kind) in ir.range(NodeId::UNDEFINED..NodeId(ir.nodes.len() as u32)).rev() {
            let parent = ir[node].parent;
            if literals[parent.0 as usize].is_some() && (is_skipped[parent.0 as usize] || self.data.contains(&parent)) {
                is_skipped[node.0 as usize] = true;
            } else if matches!(kind, Kind::Array(_) | Kind::Object(_))
                && literals[node.0 as usize] >= Some(FEWEST_LITERALS)
            {
                self.data.insert(node);
            }
        }
    }

    /// For `to[key] = value`, returns the object `from` if the value is `from[key]`, with the same variable as its key.
    pub(super) fn copied_from(&self, key: NodeId, value: NodeId) -> Option<NodeId> {
        let read = behind_variable(self.ir, value);
        let Kind::Index { object, key: read_key } = *self.ir.kind(read) else { return None };
        is_same_key(self.ir, read_key, key).then_some(object)
    }

    /// For `defineProperty(to, key, getOwnPropertyDescriptor(from, key))`, returns the nodes of `to`, `from` and `key`.
    pub(super) fn copied_descriptor(&self, call: NodeId) -> Option<[NodeId; 3]> {
        let ir = self.ir;
        let (object, "defineProperty", &[to, key, descriptor]) = ir.method_call(call)? else { return None };
        let (_, "getOwnPropertyDescriptor", &[from, read_key]) = ir.method_call(behind_variable(ir, descriptor))?
        else {
            return None;
        };
        let is_builtin = ir.is_global(object, "Object") || ir.is_global(object, "Reflect");
        // A descriptor that is used in other ways too may have been changed.
        let is_untouched = ir
            .var(descriptor)
            .is_none_or(|var| ir.reads(var).all(|read| !matches!(ir.kind(ir[read].parent), Kind::Store { .. })));
        (is_builtin && is_untouched && is_same_key(ir, read_key, key)).then_some([to, from, key])
    }
}

/// Returns the node whose value a read has, if its variable is written once, earlier in the same function. Otherwise returns the node.
fn behind_variable(ir: &Ir, node: NodeId) -> NodeId {
    match ir.var(node).map(|var| &ir[var].writes[..]) {
        Some(&[write]) if write < node && ir[write].function == ir[node].function => ir.assigned(write).unwrap_or(node),
        _ => node,
    }
}

/// Returns whether two keys read the same variable, with no write to it between them.
fn is_same_key(ir: &Ir, first: NodeId, second: NodeId) -> bool {
    const MOST_WRITES: usize = 16;
    let between = first.min(second)..first.max(second);
    ir.var(first).is_some_and(|var| {
        let writes = &ir[var].writes;
        ir.var(second) == Some(var)
            && writes.len() <= MOST_WRITES
            && !writes.iter().any(|write| between.contains(write))
    })
}

/// Returns whether a node is sure to be a number, looking through at most `depth` variables and sums.
pub(super) fn is_number(ir: &Ir, node: NodeId, depth: u32) -> bool {
    const MOST_PARTS: usize = 8;
    let all = |nodes: &[NodeId]| {
        nodes.len() <= MOST_PARTS && nodes.iter().all(|&node| depth > 0 && is_number(ir, node, depth - 1))
    };
    match *ir.kind(node) {
        Kind::Number(_) => true,
        Kind::Member { ref name, .. } => name == "length",
        // `a += b` keeps a number a number if `b` is one.
        Kind::Concat { parts, form: ConcatForm::Append } => all(&ir[parts.skip(1)]),
        Kind::Concat { parts, form: ConcatForm::Sum } => all(&ir[parts]),
        Kind::Write { value, .. } => is_number(ir, value, depth),
        Kind::Read { var, .. } => !ir[var].writes.is_empty() && !ir[var].shared && all(&ir[var].writes),
        _ => false,
    }
}

/// Returns whether an argument is written as a callback: it is a function, or its name says so.
pub(super) fn is_callback(ir: &Ir, arg: NodeId) -> bool {
    let value = ir.var(arg).and_then(|var| ir.first_value(var)).unwrap_or(arg);
    let name = ir.last_name(arg).unwrap_or_default().to_ascii_lowercase();
    ir.func(ir.assigned(value).unwrap_or(value)).is_some()
        || matches!(ir.method_call(value), Some((_, "bind", _)))
        || catalog::matches_any(&MODELS.callback_names, &name)
}

/// Returns whether no code can change the order of a function's `arguments` or of its rest parameter.
pub(super) fn keeps_arguments_in_order(ir: &Ir, func: FuncId) -> bool {
    const MOST_USES: usize = 16;
    let is_only_read = |node: NodeId| {
        let user = ir[node].parent;
        match *ir.kind(user) {
            Kind::Spread(_) | Kind::Element(_) | Kind::Index { .. } | Kind::Unknown => true,
            Kind::Member { .. } => ir.call_of(user).is_none(),
            Kind::Call { .. } => matches!(ir.method_call(user), Some((_, "apply", &[_, list])) if list == node),
            _ => false,
        }
    };
    let uses = &ir[func].arguments;
    uses.len() <= MOST_USES
        && uses.iter().all(|&node| match *ir.kind(ir[node].parent) {
            Kind::Write { var, .. } => {
                ir[var].writes.len() == 1 && ir.reads(var).nth(MOST_USES).is_none() && ir.reads(var).all(is_only_read)
            }
            _ => is_only_read(node),
        })
}

/// If a node is the unchanged arguments of a function, returns that function and the position of the first of them.
pub(super) fn unchanged_arguments(ir: &Ir, node: NodeId) -> Option<(FuncId, u32)> {
    let source = ir.var(node).and_then(|var| ir.first_value(var)).unwrap_or(node);
    let Kind::Arguments { func, from } = *ir.kind(source) else { return None };
    keeps_arguments_in_order(ir, func).then_some((func, from))
}

/// Decides which functions are analysed once for each call, and which once for each name that they are given.
pub(super) fn classify(ir: &Ir, summary: &mut ModuleSummary, is_model: bool) {
    /// The most steps of a helper, with those of the functions in it.
    const HELPER_STEPS: usize = 100;
    /// A function of this size is a helper even if it only passes its arguments on.
    const TINY_STEPS: usize = 12;
    let mut sizes: Vec<usize> = summary.functions.iter().map(|function| function.steps.len()).collect();
    for index in (1..sizes.len()).rev() {
        sizes[summary.functions[index].parent as usize] += sizes[index];
    }
    for (index, function) in summary.functions.iter_mut().enumerate().take(ir.functions.len()).skip(1) {
        let func = FuncId(index as u32);
        if is_model {
            let is_constant =
                |step: &Step| matches!(step, Step::Move { from, .. } if !matches!(from, super::Operand::Slot { .. }));
            function.is_helper = function.parent == 0 && !function.steps.iter().all(is_constant);
        }
        if sizes[index] > HELPER_STEPS {
            continue;
        }
        let params: Vec<Option<VarId>> =
            (0..ir[func].params.len as usize).map(|index| parameter_variable(ir, func, index)).collect();
        let is_key = |var: &Option<VarId>| var.is_some_and(|var| ir.reads(var).any(|read| is_used_as_key(ir, read)));
        function.key_param =
            params.iter().position(is_key).map(|index| index as u32).filter(|_| !is_model || function.parent != 0);
        let is_tiny = sizes[index] <= TINY_STEPS;
        let mut reads = params.iter().flatten().flat_map(|&var| ir.reads(var)).chain(argument_reads(ir, func));
        let has_one_key = function.key_param.is_some() && params.len() == 1;
        function.is_helper |= !is_model && !has_one_key && reads.any(|read| makes_a_helper(ir, func, read, is_tiny));
    }
}

/// Returns the reads of a function's `arguments` and of its rest parameter.
fn argument_reads(ir: &Ir, func: FuncId) -> impl Iterator<Item = NodeId> {
    ir[func].arguments.iter().flat_map(|&node| match *ir.kind(ir[node].parent) {
        Kind::Write { var, .. } => ir.reads(var).collect(),
        _ => vec![node],
    })
}

/// Returns the variable of a parameter, which may have a default.
fn parameter_variable(ir: &Ir, func: FuncId, index: usize) -> Option<VarId> {
    let param = ir[ir[func].params][index];
    let value = if let Kind::Either(..) = ir.kind(ir[param].parent) { ir[param].parent } else { param };
    if let Kind::Write { var, .. } = *ir.kind(ir[value].parent) { Some(var) } else { None }
}

fn is_used_as_key(ir: &Ir, read: NodeId) -> bool {
    let user = ir[read].parent;
    match *ir.kind(user) {
        Kind::Index { key, .. } | Kind::Store { key, .. } | Kind::ComputedProp { key, .. } => key == read,
        Kind::Call { callee, args, .. } => {
            ir.argument(args, 1) == read && ir.last_name(callee).is_some_and(|name| name.ends_with("efineProperty"))
        }
        _ => false,
    }
}

/// Returns whether this read of a parameter would mix up the callers of `func` if they shared one analysis of it.
fn makes_a_helper(ir: &Ir, func: FuncId, read: NodeId, is_tiny: bool) -> bool {
    if ir[read].function != func {
        return true;
    }
    let mut value = read;
    while let Kind::Either(..) = ir.kind(ir[value].parent) {
        value = ir[value].parent;
    }
    match *ir.kind(ir[value].parent) {
        Kind::Return(_) | Kind::Key(_) | Kind::Spread(_) | Kind::Element(_) => true,
        Kind::Index { object, .. } => object == value,
        Kind::Store { object, key, .. } => object == value && ir.text(key).is_none_or(|name| name == "prototype"),
        Kind::Member { ref name, .. } => matches!(&**name, "apply" | "bind" | "call" | "prototype"),
        Kind::Call { callee, .. } => {
            let is_reflection = ir
                .member(callee)
                .is_some_and(|(object, _)| ir.is_global(object, "Object") || ir.is_global(object, "Reflect"));
            callee == value || is_reflection || is_tiny
        }
        Kind::Prop { .. } | Kind::Array(_) => is_tiny,
        _ => false,
    }
}
