//! Translates primitives, variables, functions, imports and exports.

use swc_atoms::Atom;

use super::builder::{ANY_NUMBER, ANY_STRING, Builder, NOTHING, Place, is_phrase};
use super::data::*;
use super::idioms;
use crate::js::ir::{ConcatForm, FuncId, ImportForm, Kind, List, NodeId, RegionId, VarId, VarRole, WHOLE_EXPORT};

impl Builder<'_> {
    /// A number is told from others only where it may be the id of a bundled module: as an argument, or in a table of ids.
    pub(super) fn number(&mut self, node: NodeId, number: f64) -> Place {
        let may_be_id =
            matches!(self.ir.kind(self.ir[node].parent), Kind::Call { .. } | Kind::Prop { .. } | Kind::Store { .. });
        if self.is_bundle && may_be_id && number.fract() == 0.0 { self.text(number.to_string()) } else { ANY_NUMBER }
    }

    pub(super) fn concatenation(&mut self, parts: List, form: ConcatForm) -> Place {
        let is_sum =
            form != ConcatForm::Template && self.ir[parts].iter().all(|&part| idioms::is_number(self.ir, part, 3));
        let (ir, parts) = (self.ir, &self.ir[parts]);
        if is_sum {
            return ANY_NUMBER;
        }
        if parts.iter().filter_map(|&part| ir.text(part)).any(|text| is_phrase(text)) {
            return self.text(OTHER_TEXT);
        }
        match parts.first().and_then(|&part| ir.text(part)) {
            Some(start) if start.starts_with(|first: char| !first.is_ascii_digit() && first != '-') => {
                self.prefix(start)
            }
            _ => ANY_STRING,
        }
    }

    pub(super) fn read_variable(&mut self, node: NodeId, var: VarId) -> Place {
        let VarRole::This(class) = self.ir[var].role else { return self.variable(var) };
        let owner = self.this_owner(self.ir[node].function);
        match class {
            Some(class) if self.ir[owner].this != Some(var) => {
                let around = self.ir[self.ir[class].node].function;
                let place = self.class_this.get(&class).copied().unwrap_or_else(|| self.slot_in(around));
                *self.class_this.entry(class).or_insert(place)
            }
            _ => Place::Slot(owner, slot::THIS),
        }
    }

    /// Returns the innermost function around `func`, or itself, that is no arrow function.
    pub(super) fn this_owner(&self, mut func: FuncId) -> FuncId {
        while self.ir[func].is_arrow {
            func = self.ir[self.ir[func].node].function;
        }
        func
    }

    pub(super) fn write_variable(&mut self, node: NodeId, var: VarId, value: NodeId) -> Place {
        let (ir, value) = (self.ir, self.value(value));
        if matches!(ir[var].role, VarRole::This(_)) {
            return value;
        }
        let place = self.variable(var);
        // Outside strict mode, a function that is declared in a block is also seen after the block, where the IR finds a global.
        let is_hoisted = matches!(ir.kind(node), Kind::Write { region: RegionId::HOISTED, .. });
        if matches!(place, Place::Constant(Operand::Global(_)))
            || is_hoisted && !ir[self.func].is_strict && self.global_names.contains(&ir[var].name)
        {
            let key = self.text(ir[var].name.clone());
            self.write(Place::Constant(Operand::GlobalObject), key, value, WriteMode::Assign);
        }
        if let Place::Slot(..) = place {
            self.move_to(place, value);
        }
        value
    }

    pub(super) fn either(&mut self, node: NodeId, first: NodeId, second: NodeId) -> Place {
        let (first, second) = (self.value(first), self.value(second));
        if first == NOTHING || first == second {
            return second;
        }
        if second == NOTHING {
            return first;
        }
        let to = self.target(node);
        self.move_to(to, first);
        self.move_to(to, second);
        to
    }

    /// Returns the array of a function's arguments from the position `from` on.
    pub(super) fn arguments_array(&mut self, node: NodeId, func: FuncId, from: u32) -> Place {
        let is_rest = self.ir[node].end - self.ir[node].start != "arguments".len() as u32 || from > 0;
        if let Some(&array) = self.arguments.get(&func).filter(|_| !is_rest) {
            return array;
        }
        let array = self.inside(func, |this| {
            let is_unchanged = idioms::keeps_arguments_in_order(this.ir, func);
            let array = this.allocate(if is_unchanged { ObjectKind::Arguments(from) } else { ObjectKind::Array });
            let (params, more) = this.parameters_from(func, from);
            for value in params.into_iter().chain([more]) {
                this.write(array, ANY_NUMBER, value, WriteMode::Define);
            }
            array
        });
        if !is_rest {
            self.arguments.insert(func, array);
        }
        array
    }

    /// Returns the slots of a function's parameters from a position on, and the slot of the arguments past them.
    pub(super) fn parameters_from(&mut self, func: FuncId, from: u32) -> (Vec<Place>, Place) {
        let params = (from..self.function(func).params).map(|index| Place::Slot(func, slot::FIRST_PARAM + index));
        (params.collect(), Place::Slot(func, slot::MORE))
    }

    pub(super) fn closure(&mut self, func: FuncId) -> Place {
        let (function, result) = (&self.ir[func], Place::Slot(func, slot::RESULT));
        self.inside(func, |this| {
            if function.is_generator {
                let iterator = this.iterator();
                this.move_to(result, iterator);
            } else if function.is_async {
                let returned = this.returned_slot();
                let promise = this.promise_of(returned);
                this.move_to(result, promise);
            }
            if this.ir.has_global_this(func) {
                this.move_to(Place::Slot(func, slot::THIS), Place::Constant(Operand::GlobalObject));
            }
        });
        self.closure_of(func)
    }

    pub(super) fn closure_of(&mut self, func: FuncId) -> Place {
        let to = self.temporary();
        self.add(Step::Closure { to: self.operand(to), function: func.0 });
        to
    }

    /// Returns the iterator that the current function, a generator, gives to its caller.
    fn iterator(&mut self) -> Place {
        let iterator = self.wrapped.get(&self.func).copied().unwrap_or_else(|| self.allocate(ObjectKind::Iterator));
        *self.wrapped.entry(self.func).or_insert(iterator)
    }

    /// Returns the slot for what the current function, an async one, returns before that is put into a promise.
    fn returned_slot(&mut self) -> Place {
        let returned = self.wrapped.get(&self.func).copied().unwrap_or_else(|| self.temporary());
        *self.wrapped.entry(self.func).or_insert(returned)
    }

    pub(super) fn return_value(&mut self, value: NodeId) -> Place {
        let (function, value) = (&self.ir[self.func], self.value(value));
        if function.is_generator {
            let iterator = self.iterator();
            self.write(iterator, ANY_NUMBER, value, WriteMode::Define);
        } else {
            let result = if function.is_async { self.returned_slot() } else { Place::Slot(self.func, slot::RESULT) };
            self.move_to(result, value);
        }
        NOTHING
    }

    /// The value of a `yield` is what is sent to the iterator. Compilers write `await` as `yield`, so it may also be what the
    /// yielded value resolves to.
    pub(super) fn yield_value(&mut self, value: NodeId) -> Place {
        let (iterator, value, to, sent) = (self.iterator(), self.value(value), self.temporary(), self.hidden("sent"));
        self.write(iterator, ANY_NUMBER, value, WriteMode::Define);
        self.read_into(to, iterator, sent, ReadMode::Normal);
        self.await_into(to, value)
    }

    pub(super) fn import(&mut self, specifier: &Atom, form: ImportForm) -> Place {
        let (to, specifier) = (self.temporary(), self.text(specifier.clone()));
        match form {
            ImportForm::Static => self.add(Step::Import { to: self.operand(to), specifier: self.operand(specifier) }),
            ImportForm::Require => {
                self.call(to, Place::Slot(FuncId::TOP_LEVEL, slot::FIRST_PARAM + 1), NOTHING, &[specifier], NOTHING)
            }
            ImportForm::Type => {}
        }
        to
    }

    pub(super) fn export(&mut self, node: NodeId, name: &Atom, value: NodeId) -> Place {
        // The exports of a TypeScript namespace are the members of an object instead.
        if self.ir.exports.binary_search(&node).is_err() {
            return NOTHING;
        }
        if name == WHOLE_EXPORT {
            let key = self.text("exports");
            self.write(
                Place::Slot(FuncId::TOP_LEVEL, slot::FIRST_PARAM + 2),
                key,
                self.value(value),
                WriteMode::Assign,
            );
        } else {
            let key = self.text(name.clone());
            self.write(Place::Constant(Operand::Exports), key, self.value(value), WriteMode::Initialize);
        }
        NOTHING
    }
}
