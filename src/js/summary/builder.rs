//! The state of one translation, and the ways to add a slot or a step.

use std::cell::Cell;

use rustc_hash::{FxHashMap, FxHashSet};
use swc_atoms::Atom;

use super::data::*;
use crate::js::ir::{ClassId, FuncId, Ir, Kind, NodeId, VarId, VarRole};

/// A value as the translation sees it. It becomes an [`Operand`] once the function that uses it is known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Constant(Operand),
    Slot(FuncId, u32),
}

pub(super) const NOTHING: Place = Place::Constant(Operand::Nothing);
pub(super) const UNKNOWN: Place = Place::Constant(Operand::Unknown);
pub(super) const ANY_STRING: Place = Place::Constant(Operand::AnyString);
pub(super) const ANY_NUMBER: Place = Place::Constant(Operand::AnyNumber);

const LONGEST_NAME: usize = 200;

/// Returns whether a string is no name, and neither is any string that has it as a part.
pub(super) fn is_phrase(text: &str) -> bool {
    text.bytes().any(|byte| byte < b' ') || text.bytes().filter(|&byte| byte == b' ').nth(2).is_some()
}

pub(super) struct Builder<'a> {
    pub ir: &'a Ir,
    pub summary: ModuleSummary,
    /// The code is that of the catalog's models, in which names that start with `$` are special.
    pub is_model: bool,
    /// The file is a bundle, in which a number may be the id of a module.
    pub is_bundle: bool,
    /// The function that gets the new steps, and the offset that they get.
    pub func: FuncId,
    pub offset: u32,
    /// The value of each node that has been translated.
    values: Vec<Place>,
    /// The slot of each variable that has been met.
    variables: Vec<Option<Place>>,
    /// How many functions lie around each function.
    depths: Vec<u32>,
    /// For each function, the offset of each of its steps.
    pub offsets: Vec<Vec<u32>>,
    /// For each function, one bit for each of its first 64 slots that a step has as an operand.
    pub mentioned: Vec<Cell<u64>>,
    texts: FxHashMap<Atom, u32>,
    /// The slot that stands for `this` in the field initializers and static blocks of a class.
    pub class_this: FxHashMap<ClassId, Place>,
    /// The array behind `arguments`, for each function that has one.
    pub arguments: FxHashMap<FuncId, Place>,
    /// The iterator of each generator, and the slot for the plain result of each async function.
    pub wrapped: FxHashMap<FuncId, Place>,
    /// The decorators that have been met of each class and its members.
    pub decorators: FxHashMap<ClassId, Vec<NodeId>>,
    /// The functions that call `eval` directly.
    pub evaluating: FxHashSet<FuncId>,
    /// The names that the file uses without declaring them.
    pub global_names: FxHashSet<Atom>,
    /// Nodes that are part of an idiom, and give no step of their own.
    pub absorbed: FxHashSet<NodeId>,
    /// The large literals that hold nothing but primitives and such literals.
    pub data: FxHashSet<NodeId>,
}

impl<'a> Builder<'a> {
    pub fn new(ir: &'a Ir, is_model: bool, is_bundle: bool) -> Self {
        let mut builder = Self {
            ir,
            summary: ModuleSummary { is_module: ir.is_module, ..ModuleSummary::default() },
            is_model,
            is_bundle,
            func: FuncId::TOP_LEVEL,
            offset: 0,
            values: vec![NOTHING; ir.nodes.len()],
            variables: vec![None; ir.vars.len()],
            depths: Vec::new(),
            offsets: Vec::new(),
            mentioned: Vec::new(),
            texts: FxHashMap::default(),
            class_this: FxHashMap::default(),
            arguments: FxHashMap::default(),
            wrapped: FxHashMap::default(),
            decorators: FxHashMap::default(),
            evaluating: FxHashSet::default(),
            global_names: ir.globals.iter().map(|&var| ir[var].name.clone()).collect(),
            absorbed: FxHashSet::default(),
            data: FxHashSet::default(),
        };
        builder.values[NodeId::NONE.0 as usize] = UNKNOWN;
        builder.add_function(FuncId::TOP_LEVEL, 3);
        for function in &ir.functions[1..] {
            // The first arguments get slots of their own, so that they keep their order where they are passed on together.
            const PASSED_IN_ORDER: u32 = 4;
            let params = function.params.len + if function.arguments.is_empty() { 0 } else { PASSED_IN_ORDER };
            builder.add_function(ir[function.node].function, params);
        }
        builder
    }

    pub fn add_function(&mut self, parent: FuncId, params: u32) {
        self.depths.push(self.depths.get(parent.0 as usize).map_or(0, |depth| depth + 1));
        self.offsets.push(Vec::new());
        self.mentioned.push(Cell::new(0));
        let slots = slot::FIRST_PARAM + params;
        self.summary.functions.push(FunctionSummary { parent: parent.0, params, slots, ..FunctionSummary::default() });
    }

    pub fn function(&mut self, func: FuncId) -> &mut FunctionSummary {
        &mut self.summary.functions[func.0 as usize]
    }

    pub fn slot_in(&mut self, func: FuncId) -> Place {
        let function = self.function(func);
        function.slots += 1;
        Place::Slot(func, function.slots - 1)
    }

    /// Returns a new slot of the current function.
    pub fn temporary(&mut self) -> Place {
        self.slot_in(self.func)
    }

    pub fn value(&self, node: NodeId) -> Place {
        self.values[node.0 as usize]
    }

    pub fn set_value(&mut self, node: NodeId, value: Place) {
        self.values[node.0 as usize] = value;
    }

    /// Returns how the current function refers to a place.
    pub fn operand(&self, place: Place) -> Operand {
        match place {
            Place::Constant(operand) => operand,
            Place::Slot(func, index) => {
                let mentioned = &self.mentioned[func.0 as usize];
                mentioned.set(mentioned.get() | 1_u64.checked_shl(index).unwrap_or(0));
                let up = self.depths[self.func.0 as usize].checked_sub(self.depths[func.0 as usize]);
                up.and_then(|up| up.try_into().ok()).map_or(Operand::Unknown, |up| Operand::Slot { up, index })
            }
        }
    }

    pub fn add(&mut self, step: Step) {
        self.offsets[self.func.0 as usize].push(self.offset);
        self.function(self.func).steps.push(step);
    }

    /// Adds steps to another function than the current one.
    pub fn inside<T>(&mut self, func: FuncId, add: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.func, func);
        let result = add(self);
        self.func = outer;
        result
    }

    fn intern(&mut self, text: &Atom) -> u32 {
        if let Some(&index) = self.texts.get(text) {
            return index;
        }
        let is_name = !is_phrase(text) && text.len() <= LONGEST_NAME;
        let stored = match text.strip_prefix('$') {
            Some(name) if self.is_model => format!("{HIDDEN}{name}"),
            _ if is_name => text.to_string(),
            _ => return self.intern(&OTHER_TEXT.into()),
        };
        self.summary.texts.push(stored);
        *self.texts.entry(text.clone()).or_insert(self.summary.texts.len() as u32 - 1)
    }

    /// Returns a string as a value, which may also be the name of a property.
    pub fn text(&mut self, text: impl Into<Atom>) -> Place {
        Place::Constant(Operand::Text(self.intern(&text.into())))
    }

    /// Returns a value that stands for every string with this start.
    pub fn prefix(&mut self, start: &str) -> Place {
        self.summary.texts.push(format!("{PREFIX}{start}"));
        Place::Constant(Operand::Text(self.summary.texts.len() as u32 - 1))
    }

    /// Returns the name of a property that only models and the analysis itself can see.
    pub fn hidden(&mut self, name: &str) -> Place {
        self.summary.texts.push(format!("{HIDDEN}{name}"));
        Place::Constant(Operand::Text(self.summary.texts.len() as u32 - 1))
    }

    /// Returns the slot or the constant that a variable other than `this` stands for.
    pub fn variable(&mut self, var: VarId) -> Place {
        if let Some(place) = self.variables[var.0 as usize] {
            return place;
        }
        let variable = &self.ir[var];
        let place = match (variable.role, self.ir.param(var)) {
            (VarRole::Global, _) => self.global(&variable.name),
            (_, Some((func, index))) => Place::Slot(func, slot::FIRST_PARAM + index),
            _ => self.slot_in(variable.func),
        };
        *self.variables[var.0 as usize].insert(place)
    }

    fn global(&mut self, name: &Atom) -> Place {
        let wrapper_param = |index| Place::Slot(FuncId::TOP_LEVEL, slot::FIRST_PARAM + index);
        match &**name {
            "$string" if self.is_model => ANY_STRING,
            "$number" if self.is_model => ANY_NUMBER,
            "$unknown" if self.is_model => UNKNOWN,
            "$foreign" if self.is_model => Place::Constant(Operand::Foreign),
            "exports" => wrapper_param(0),
            "require" | "__non_webpack_require__" => wrapper_param(1),
            "module" => wrapper_param(2),
            "__dirname" | "__filename" => ANY_STRING,
            _ => Place::Constant(Operand::Global(self.intern(name))),
        }
    }

    /// Returns where the result of a node goes: nowhere if it is not used, straight into a variable that it is assigned to, or
    /// else into a new slot.
    pub fn target(&mut self, node: NodeId) -> Place {
        let user = self.ir[node].parent;
        match *self.ir.kind(user) {
            Kind::Unknown => NOTHING,
            Kind::Write { var, .. }
                if !self.ir.is_used(user) && !matches!(self.ir[var].role, VarRole::Global | VarRole::This(_)) =>
            {
                self.variable(var)
            }
            _ => self.temporary(),
        }
    }

    pub fn move_to(&mut self, to: Place, from: Place) {
        if to != from && to != NOTHING && from != NOTHING {
            self.add(Step::Move { to: self.operand(to), from: self.operand(from) });
        }
    }

    pub fn allocate(&mut self, kind: ObjectKind) -> Place {
        let object = self.temporary();
        self.add(Step::Allocate { to: self.operand(object), kind });
        object
    }

    pub fn read_into(&mut self, to: Place, object: Place, key: Place, mode: ReadMode) -> Place {
        self.add(Step::Read { to: self.operand(to), object: self.operand(object), key: self.operand(key), mode });
        to
    }

    /// Reads the property `name` into a new slot.
    pub fn read(&mut self, object: Place, name: &str) -> Place {
        let (to, key) = (self.temporary(), self.text(name));
        self.read_into(to, object, key, ReadMode::Normal)
    }

    pub fn write(&mut self, object: Place, key: Place, value: Place, mode: WriteMode) {
        self.add(Step::Write {
            object: self.operand(object),
            key: self.operand(key),
            value: self.operand(value),
            mode,
        });
    }

    /// Makes `object` inherit the properties of `prototype`.
    pub fn inherit(&mut self, object: Place, prototype: Place) {
        let key = self.text("__proto__");
        self.write(object, key, prototype, WriteMode::Define);
    }

    pub fn copy(&mut self, to: Place, from: Place, key: Place, descriptors: bool) {
        self.add(Step::Copy { to: self.operand(to), from: self.operand(from), key: self.operand(key), descriptors });
    }

    pub fn elements_into(&mut self, to: Place, object: Place) -> Place {
        self.add(Step::Elements { to: self.operand(to), object: self.operand(object) });
        to
    }

    pub fn await_into(&mut self, to: Place, value: Place) -> Place {
        self.add(Step::Await { to: self.operand(to), value: self.operand(value) });
        to
    }

    pub fn accessor(&mut self, function: Place, is_setter: bool) -> Place {
        let to = self.temporary();
        self.add(Step::Accessor { to: self.operand(to), function: self.operand(function), is_setter });
        to
    }

    pub fn escape(&mut self, value: Place) {
        self.add(Step::Escape(self.operand(value)));
    }

    /// Returns a new promise of `value`.
    pub fn promise_of(&mut self, value: Place) -> Place {
        let (promise, settled, key) = (self.allocate(ObjectKind::Promise), self.temporary(), self.hidden("value"));
        self.await_into(settled, value);
        self.write(promise, key, settled, WriteMode::Define);
        promise
    }

    /// Adds a call of a value, with `this` as its receiver.
    pub fn call(&mut self, to: Place, function: Place, this: Place, args: &[Place], more: Place) {
        let callee = Callee::Value { function: self.operand(function), this: self.operand(this) };
        self.add_call(to, callee, args, more, false, 0);
    }

    pub fn add_call(&mut self, to: Place, callee: Callee, args: &[Place], more: Place, is_new: bool, callbacks: u8) {
        let args = args.iter().map(|&arg| self.operand(arg)).collect();
        self.add(Step::Call(Box::new(Call {
            to: self.operand(to),
            callee,
            args,
            more: self.operand(more),
            is_new,
            callbacks,
        })));
    }
}
