//! Runs pure code of an IR with `Detail::Steps`, under a budget. It has no access to the host: see `builtins` for all that it knows.
//!
//! It never runs a whole program. It evaluates one expression at a time, in the *shared frame* of the function around it. There a
//! variable is computed when it is first read, if the code gives it only one value. The functions that the expression calls run as usual.

use rustc_hash::{FxHashMap, FxHashSet};

use super::builtins::{Builtins, arithmetic};
use super::heap::{Body, Frame, FrameId, Heap, Outcome, Stop, Value};
use crate::js::ir::{BinaryOp, ConcatForm, FuncId, Ir, Kind, List, NodeId, RegionId, UnaryOp, VarId, VarRole};
use crate::limits;

/// The most nodes whose evaluation is in progress at once.
const MOST_DEPTH: u32 = 600;

pub(super) struct Evaluator<'a> {
    ir: &'a Ir,
    builtins: Builtins<'a>,
    /// The heap after the setup, to which the evaluator returns when it has used much memory.
    saved: Option<Heap>,
    /// The place of each variable among those of its function, and the number of variables of each function.
    slots: Vec<u32>,
    slot_counts: Vec<u32>,
    /// The value of each node that is arithmetic on numbers alone.
    numbers: Vec<Option<f64>>,
    children: FxHashMap<NodeId, std::rc::Rc<[NodeId]>>,
    /// The variables that `++`, `+=` and their kin change, and those whose value is not known because their setup failed.
    unknown: FxHashSet<VarId>,
    file_steps_left: i64,
    depth: u32,
}

impl<'a> Evaluator<'a> {
    pub fn new(ir: &'a Ir, text: &'a str) -> Self {
        let mut slot_counts = vec![0; ir.functions.len()];
        let mut slots = Vec::with_capacity(ir.vars.len());
        for var in &ir.vars {
            slots.push(slot_counts[var.func.0 as usize]);
            slot_counts[var.func.0 as usize] += 1;
        }
        let (mut numbers, mut unknown) = (vec![None::<f64>; ir.nodes.len()], FxHashSet::default());
        for (node, kind) in ir.all() {
            let number = |node: NodeId| numbers[node.0 as usize];
            numbers[node.0 as usize] = match *kind {
                Kind::Number(number) => Some(number),
                Kind::Unary { op: UnaryOp::Minus, operand } => number(operand).map(|number| -number),
                Kind::Binary { op, left, right } => {
                    number(left).zip(number(right)).and_then(|(a, b)| arithmetic(op, a, b))
                }
                Kind::Concat { parts, form: ConcatForm::Sum } => ir[parts].iter().map(|&part| number(part)).sum(),
                Kind::Update { target, .. } => {
                    unknown.extend(ir.var(target));
                    None
                }
                _ => None,
            };
        }
        let steps = limits::DECODE_STEPS_BASE + limits::DECODE_STEPS_PER_BYTE * text.len() as u64;
        Self {
            ir,
            builtins: Builtins::new(ir, text),
            saved: None,
            slots,
            slot_counts,
            numbers,
            children: FxHashMap::default(),
            unknown,
            file_steps_left: steps.min(limits::DECODE_STEPS) as i64,
            depth: 0,
        }
    }

    /// Runs a call that prepares some tables. If it fails, nothing is read from those tables later.
    pub fn set_up(&mut self, call: NodeId, tables: impl Iterator<Item = VarId>) {
        if self.evaluate(call, self.file_steps_left / 2).is_err() {
            self.unknown.extend(tables);
            for frame in self.builtins.heap.shared_frames.clone().into_values() {
                self.forget_unknown(frame);
            }
        }
    }

    fn forget_unknown(&mut self, frame: FrameId) {
        let frame = &mut self.builtins.heap.frames[frame as usize];
        for var in self.unknown.iter().filter(|&&var| self.ir[var].func == frame.func) {
            frame.slots[self.slots[var.0 as usize] as usize] = None;
        }
    }

    /// Returns the string that an expression always gives, if that can be worked out. All setups must have run.
    pub fn string(&mut self, node: NodeId) -> Option<String> {
        let saved = self.saved.get_or_insert_with(|| self.builtins.heap.clone());
        if self.builtins.heap.bytes > saved.bytes + limits::DECODE_BYTES / 2 {
            self.file_steps_left -= (saved.bytes / 16) as i64;
            self.builtins.heap = saved.clone();
        }
        match self.evaluate(node, limits::DECODE_STRING_STEPS as i64) {
            Ok(Value::Text(text)) => Some(self.builtins.heap.string(text)),
            _ => None,
        }
    }

    fn evaluate(&mut self, node: NodeId, most_steps: i64) -> Outcome {
        let allowed = most_steps.min(self.file_steps_left);
        self.builtins.steps_left = allowed;
        self.builtins.most_bytes = self.saved.as_ref().map_or(0, |saved| saved.bytes) + limits::DECODE_BYTES;
        let frame = self.shared_frame(self.ir[node].function);
        let outcome = self.run(node, frame);
        self.file_steps_left -= allowed - self.builtins.steps_left;
        outcome
    }

    /// Returns the frame that stands for all calls of a function. It is made on first use, with those of the functions around it.
    fn shared_frame(&mut self, func: FuncId) -> FrameId {
        let ir = self.ir;
        let outer = |&func: &FuncId| if func == FuncId::TOP_LEVEL { None } else { Some(ir[ir[func].node].function) };
        let (mut missing, mut frame) = (Vec::new(), None);
        for func in std::iter::successors(Some(func), outer) {
            frame = self.builtins.heap.shared_frames.get(&func).copied();
            if frame.is_some() {
                break;
            }
            missing.push(func);
        }
        for func in missing.into_iter().rev() {
            let made = self.new_frame(func, frame, Value::Undefined, None);
            self.builtins.heap.shared_frames.insert(func, made);
            frame = Some(made);
        }
        frame.expect("the function has a frame now")
    }

    fn new_frame(
        &mut self,
        func: FuncId,
        parent: Option<FrameId>,
        this: Value,
        arguments: Option<Vec<Value>>,
    ) -> FrameId {
        let slots = vec![None; self.slot_counts[func.0 as usize] as usize];
        self.builtins.steps_left -= slots.len() as i64 / 4;
        self.builtins.heap.frame(Frame { func, parent, slots, this, arguments })
    }

    fn frame(&self, frame: FrameId) -> &Frame {
        &self.builtins.heap.frames[frame as usize]
    }

    /// Returns the nearest frame, from `frame` outwards, of a function that `is_wanted` chooses.
    fn frame_of(&self, mut frame: FrameId, is_wanted: impl Fn(FuncId) -> bool) -> Outcome<FrameId> {
        while !is_wanted(self.frame(frame).func) {
            frame = self.frame(frame).parent.ok_or(Stop::GiveUp)?;
        }
        Ok(frame)
    }

    fn read(&mut self, var: VarId, frame: FrameId) -> Outcome {
        let ir = self.ir;
        match ir[var].role {
            VarRole::Global => return self.builtins.global(&ir[var].name),
            VarRole::This(_) => {
                let frame = self.frame(self.frame_of(frame, |func| !ir[func].is_arrow)?);
                return if frame.arguments.is_some() { Ok(frame.this) } else { Err(Stop::GiveUp) };
            }
            _ => {}
        }
        let frame = self.frame_of(frame, |func| func == ir[var].func)?;
        if let Some(value) = self.frame(frame).slots[self.slots[var.0 as usize] as usize] {
            return Ok(value);
        }
        let hoisted =
            ir[var].writes.iter().find(|&&write| self.is_hoisted(write)).and_then(|&write| ir.assigned(write));
        let source = match self.frame(frame).arguments {
            Some(_) => hoisted,
            None => Some(self.only_value(var).ok_or(Stop::GiveUp)?),
        };
        let Some(source) = source else { return Ok(Value::Undefined) };
        let value = self.run(source, frame)?;
        self.write(var, frame, value)
    }

    /// Returns the node of the one value that a variable is given. A function may also replace itself.
    pub fn only_value(&self, var: VarId) -> Option<NodeId> {
        let (ir, writes) = (self.ir, &self.ir[var].writes);
        let own = *writes.iter().take(3).find(|&&write| ir[write].function == ir[var].func)?;
        let value = ir.assigned(own)?;
        let is_constant =
            writes.iter().all(|&write| write == own || ir.func(value).is_some() && ir.contains(value, write));
        if is_constant && !self.unknown.contains(&var) { Some(value) } else { None }
    }

    fn is_hoisted(&self, node: NodeId) -> bool {
        matches!(*self.ir.kind(node), Kind::Write { region: RegionId::HOISTED, .. })
    }

    fn write(&mut self, var: VarId, frame: FrameId, value: Value) -> Outcome {
        if self.ir[var].role == VarRole::Global {
            return Err(Stop::GiveUp);
        }
        let frame = self.frame_of(frame, |func| func == self.ir[var].func)?;
        self.builtins.heap.frames[frame as usize].slots[self.slots[var.0 as usize] as usize] = Some(value);
        Ok(value)
    }

    /// Returns the children of a node in the order in which they run.
    fn children(&mut self, node: NodeId) -> std::rc::Rc<[NodeId]> {
        let in_order = || {
            let mut children: Vec<_> = self.ir.children(node).collect();
            children.reverse();
            children.into()
        };
        self.children.entry(node).or_insert_with(in_order).clone()
    }

    fn run_all(&mut self, nodes: &[NodeId], frame: FrameId) -> Outcome {
        let mut last = Value::Undefined;
        for &node in nodes {
            self.builtins.steps_left -= 1;
            if !self.is_hoisted(node) {
                last = self.run(node, frame)?;
            }
        }
        Ok(last)
    }

    fn values(&mut self, nodes: List, frame: FrameId) -> Outcome<Vec<Value>> {
        self.ir[nodes].iter().map(|&node| self.run(node, frame)).collect()
    }

    fn run(&mut self, node: NodeId, frame: FrameId) -> Outcome {
        self.builtins.spend(1)?;
        if let Some(number) = self.numbers[node.0 as usize] {
            return Ok(Value::Number(number));
        }
        if self.depth == MOST_DEPTH {
            return Err(Stop::GiveUp);
        }
        self.depth += 1;
        let outcome = self.expression(node, frame);
        self.depth -= 1;
        outcome
    }

    fn expression(&mut self, node: NodeId, frame: FrameId) -> Outcome {
        let ir = self.ir;
        match *ir.kind(node) {
            Kind::Undefined => Ok(Value::Undefined),
            Kind::Null => Ok(Value::Null),
            Kind::Bool(flag) => Ok(Value::Bool(flag)),
            Kind::String(ref text) | Kind::Name(ref text) => Ok(self.builtins.literal(node, text)),
            Kind::Regex { ref source, .. } => Ok(self.builtins.heap.object(Body::Regex(source.clone()))),
            Kind::Read { var, .. } => self.read(var, frame),
            Kind::Write { var, value, .. } => {
                let value = self.run(value, frame)?;
                self.write(var, frame, value)
            }
            Kind::Member { .. } | Kind::Index { .. } => {
                let (object, key) = self.object_and_key(node, frame)?;
                self.builtins.get(object, key)
            }
            Kind::Store { object, key, value } => {
                let (object, key, value) = (self.run(object, frame)?, self.run(key, frame)?, self.run(value, frame)?);
                self.builtins.set(object, key, value)
            }
            Kind::Update { target, op, operand, gives_old } => self.update(target, op, operand, gives_old, frame),
            Kind::Unary { op, operand } => {
                let value = self.run(operand, frame)?;
                self.builtins.unary(op, value)
            }
            Kind::Binary { op, left, right } => {
                let left = self.run(left, frame)?;
                self.binary(op, left, right, frame)
            }
            Kind::Concat { parts, .. } => {
                let first = self.run(ir[parts][0], frame)?;
                ir[parts][1..].iter().try_fold(first, |sum, &part| self.binary(BinaryOp::Add, sum, part, frame))
            }
            Kind::Array(items) => {
                let items = self.values(items, frame)?;
                Ok(self.builtins.heap.object(Body::Array(items.into())))
            }
            Kind::Object(members) => {
                let object = self.builtins.heap.object(Body::Plain);
                for &member in &ir[members] {
                    let Kind::Prop { ref name, value, .. } = *ir.kind(member) else { return Err(Stop::GiveUp) };
                    let (key, value) = (self.builtins.literal(member, name), self.run(value, frame)?);
                    self.builtins.set(object, key, value)?;
                }
                Ok(object)
            }
            Kind::Function(func) => Ok(self.builtins.heap.object(Body::Closure(func, frame))),
            Kind::Param { index, .. } => {
                let arguments = self.frame(frame).arguments.as_ref().ok_or(Stop::GiveUp)?;
                Ok(arguments.get(index as usize).copied().unwrap_or(Value::Undefined))
            }
            Kind::Arguments { func, from } => {
                let arguments =
                    self.frame(self.frame_of(frame, |own| own == func)?).arguments.as_ref().ok_or(Stop::GiveUp)?;
                let items = arguments.iter().skip(from as usize).copied().collect();
                Ok(self.builtins.heap.object(Body::Array(items)))
            }
            Kind::Call { callee, args, is_new } => self.call(callee, args, is_new, frame),
            Kind::Caught => Ok(self.builtins.heap.object(Body::Plain)),
            _ => self.statement(node, frame),
        }
    }

    fn statement(&mut self, node: NodeId, frame: FrameId) -> Outcome {
        match *self.ir.kind(node) {
            Kind::Block | Kind::Loop | Kind::Sequence(_) => {
                let children = self.children(node);
                self.run_all(&children, frame)
            }
            Kind::If { test, then, otherwise } => {
                let taken = if self.run(test, frame)?.is_truthy() { then } else { otherwise };
                if taken == NodeId::NONE { Ok(Value::Undefined) } else { self.run(taken, frame) }
            }
            Kind::Repeat { before, body, after, after_is_test } => {
                while before.map_or(Ok(true), |test| Ok(self.run(test, frame)?.is_truthy()))? {
                    match self.run(body, frame) {
                        Ok(_) | Err(Stop::Continue) => {}
                        Err(Stop::Break) => break,
                        Err(stop) => return Err(stop),
                    }
                    let result = after.map(|after| self.run(after, frame)).transpose()?;
                    if after_is_test && !result.is_some_and(Value::is_truthy) {
                        break;
                    }
                }
                Ok(Value::Undefined)
            }
            Kind::Switch(subject) => self.switch(node, subject, frame),
            // The statements of a `finally` would be further children.
            Kind::Try { block, handler } if handler != NodeId::NONE && self.children(node).len() == 2 => {
                match self.run(block, frame) {
                    Err(Stop::Throw) => self.run(handler, frame),
                    outcome => outcome,
                }
            }
            Kind::Return(value) => Err(Stop::Return(self.run(value, frame)?)),
            Kind::Throw(_) => Err(Stop::Throw),
            Kind::Break => Err(Stop::Break),
            Kind::Continue => Err(Stop::Continue),
            _ => Err(Stop::GiveUp),
        }
    }

    fn switch(&mut self, node: NodeId, subject: NodeId, frame: FrameId) -> Outcome {
        let (ir, subject, cases) = (self.ir, self.run(subject, frame)?, self.children(node));
        let mut first = None;
        for (index, &case) in cases.iter().enumerate() {
            match *ir.kind(case) {
                Kind::Case(None) => first = Some(index),
                Kind::Case(Some(label)) if self.binary(BinaryOp::EqEqEq, subject, label, frame)?.is_truthy() => {
                    first = Some(index);
                    break;
                }
                _ => {}
            }
        }
        for &case in &cases[first.unwrap_or(cases.len())..] {
            let statements = self.children(case);
            match self.run_all(&statements, frame) {
                Err(Stop::Break) => break,
                outcome => outcome?,
            };
        }
        Ok(Value::Undefined)
    }

    fn binary(&mut self, op: BinaryOp, left: Value, right: NodeId, frame: FrameId) -> Outcome {
        let takes_right = match op {
            BinaryOp::LogicalAnd => left.is_truthy(),
            BinaryOp::LogicalOr => !left.is_truthy(),
            BinaryOp::NullishCoalescing => matches!(left, Value::Undefined | Value::Null),
            // A rotation adds up numbers that it decodes, until the sum is right. Once that is no number, decoding more cannot help.
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul
                if matches!(left, Value::Number(sum) if sum.is_nan()) && self.is_checksum(right) =>
            {
                false
            }
            _ => {
                let right = self.run(right, frame)?;
                return self.builtins.binary(op, left, right);
            }
        };
        if takes_right { self.run(right, frame) } else { Ok(left) }
    }

    /// Returns whether a node is arithmetic that starts with a call of `parseInt`.
    fn is_checksum(&self, node: NodeId) -> bool {
        let first_operand = |&node: &NodeId| match *self.ir.kind(node) {
            Kind::Unary { op: UnaryOp::Minus, operand: first }
            | Kind::Binary { op: BinaryOp::Mul | BinaryOp::Div, left: first, .. } => Some(first),
            _ => None,
        };
        let first = std::iter::successors(Some(node), first_operand).take(8).last();
        first.and_then(|first| self.ir.call(first)).is_some_and(|(callee, _)| self.ir.is_global(callee, "parseInt"))
    }

    fn object_and_key(&mut self, access: NodeId, frame: FrameId) -> Outcome<(Value, Value)> {
        match *self.ir.kind(access) {
            Kind::Member { object, ref name } => Ok((self.run(object, frame)?, self.builtins.literal(access, name))),
            Kind::Index { object, key } => Ok((self.run(object, frame)?, self.run(key, frame)?)),
            _ => Err(Stop::GiveUp),
        }
    }

    fn update(&mut self, target: NodeId, op: BinaryOp, operand: NodeId, gives_old: bool, frame: FrameId) -> Outcome {
        let (old, new) = if let Some(var) = self.ir.var(target) {
            let old = self.read(var, frame)?;
            let new = self.binary(op, old, operand, frame)?;
            (old, self.write(var, frame, new)?)
        } else {
            let (object, key) = self.object_and_key(target, frame)?;
            let old = self.builtins.get(object, key)?;
            let new = self.binary(op, old, operand, frame)?;
            (old, self.builtins.set(object, key, new)?)
        };
        Ok(if gives_old { old } else { new })
    }

    fn call(&mut self, callee: NodeId, args: List, is_new: bool, frame: FrameId) -> Outcome {
        let (mut this, mut function) = (Value::Undefined, None);
        if matches!(self.ir.kind(callee), Kind::Member { .. } | Kind::Index { .. }) {
            let (object, key) = self.object_and_key(callee, frame)?;
            (this, function) = (object, self.builtins.own_method(object, key)?);
            if function.is_none() {
                let arguments = self.values(args, frame)?;
                return self.builtins.method(object, key, &arguments);
            }
        }
        let function = function.map_or_else(|| self.run(callee, frame), Ok)?;
        let arguments = self.values(args, frame)?;
        let Some(&Body::Closure(func, parent)) = self.builtins.heap.body(function) else {
            return self.builtins.call(function, &arguments);
        };
        if self.ir[func].is_async || self.ir[func].is_generator {
            return Err(Stop::GiveUp);
        }
        if is_new {
            this = self.builtins.instance_of(function)?;
        }
        let (frame, body) =
            (self.new_frame(func, Some(parent), this, Some(arguments)), self.children(self.ir[func].node));
        let result = match self.run_all(&body, frame) {
            Err(Stop::Return(value)) => value,
            outcome => outcome.map(|_| Value::Undefined)?,
        };
        Ok(if is_new && !matches!(result, Value::Object(_)) { this } else { result })
    }
}
