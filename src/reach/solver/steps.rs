//! Turns the steps of a function into constraints on the sets of one instance of it.

use super::data::*;
use crate::js::summary::{self, Callee, ObjectKind, Operand, Step, WriteMode};
use crate::reach::answer::{HopKind, OpeningKind};

/// An instance whose steps are being read.
struct Frame {
    instance: InstanceId,
    module: ModuleId,
    /// The first slot of the instance, and of each one around it.
    scopes: Vec<u32>,
}

impl Solver<'_> {
    pub fn run_steps(&mut self, instance: InstanceId) {
        let Instance { module, function, origin, .. } = self[instance];
        let Some(summary) = self[module].summary.clone() else { return };
        let around = |&inner: &InstanceId| (self[inner].function != 0).then(|| self[inner].scope);
        let scopes = std::iter::successors(Some(instance), around).map(|scope| self[scope].first_slot).collect();
        let frame = Frame { instance, module, scopes };
        for (index, step) in (0..).zip(&summary.functions[function as usize].steps) {
            self.work += 1;
            self.run_step(
                &frame,
                step,
                if module == MODELS_MODULE { origin } else { Origin { instance, step: index } },
            );
        }
    }

    fn set_of(&mut self, frame: &Frame, operand: Operand) -> SetId {
        let token = match operand {
            Operand::Slot { up, index } => return SetId(frame.scopes[usize::from(up)] + index),
            Operand::Nothing => return NOTHING,
            Operand::Global(name) => {
                return self.values(self.well_known().global, self[frame.module].texts[name as usize]);
            }
            Operand::Unknown => UNKNOWN,
            Operand::Foreign => FOREIGN,
            Operand::AnyString => ANY_STRING,
            Operand::AnyNumber => ANY_NUMBER,
            Operand::Text(index) => self[frame.module].texts[index as usize],
            Operand::GlobalObject => self.well_known().global,
            Operand::Exports => self[frame.module].exports_object,
        };
        self.alone(token)
    }

    fn run_step(&mut self, frame: &Frame, step: &Step, origin: Origin) {
        let mut sets = |operands: [Operand; 3]| operands.map(|operand| self.set_of(frame, operand));
        let none = Operand::Nothing;
        match *step {
            Step::Move { to, from } => {
                let [to, from, _] = sets([to, from, none]);
                self.flow(from, to);
            }
            Step::Unless { to, given, value } => {
                let [to, given, value] = sets([to, given, value]);
                self.when_settled.push(Task::Unless { value, to, given });
            }
            Step::Allocate { to, kind: ObjectKind::Arguments(from) } => {
                self.allocate(frame, to, TokenKind::Arguments(frame.instance, from), origin)
            }
            Step::Allocate { to, kind: ObjectKind::Regex } => {
                let (to, regex) = (self.set_of(frame, to), self.object_of_file(UNKNOWN, ObjectKind::Regex, origin));
                self.make_constant(to, regex);
            }
            Step::Allocate { to, kind } => {
                let Instance { module, function, .. } = self[origin.instance];
                // The objects of a model belong to the call of it, and are told apart by their slots.
                let (Operand::Slot { index, .. }, own) = (to, self[frame.instance].function) else { return };
                let place = (module, function, origin.step, TokenId(own << 16 | index));
                let (to, object) = (self.set_of(frame, to), self.object_at(place, kind, origin));
                self.make_constant(to, object);
            }
            Step::Closure { to, function } => {
                self.allocate(frame, to, TokenKind::Function { scope: frame.instance, function }, origin)
            }
            Step::Symbol { to } => self.allocate(frame, to, TokenKind::Key(KeyKind::Name), origin),
            Step::Accessor { to, function, is_setter } => {
                let [to, function, _] = sets([to, function, none]);
                self.constrain(function, Constraint::Accessor { to, is_setter });
            }
            Step::Read { to, object, key, mode } => {
                let [to, object, key] = sets([to, object, key]);
                self.access(object, Access { key, action: Action::Read { to, mode }, origin });
            }
            Step::Write { object, key, value, mode } => {
                let [object, key, value] = sets([object, key, value]);
                match (self.constant(object), self.constant(key)) {
                    (Some(object), Some(key)) if mode != WriteMode::Assign => {
                        self.write(object, key, value, mode, origin)
                    }
                    _ => self.access(object, Access { key, action: Action::Write { value, mode }, origin }),
                }
            }
            Step::Copy { to, from, key, descriptors } => {
                let [to, from, key] = sets([to, from, key]);
                self.access(from, Access { key, action: Action::Copy { to, descriptors }, origin });
            }
            Step::Keys { to, object } => {
                let [to, object, _] = sets([to, object, none]);
                self.constrain(object, Constraint::Keys(to));
            }
            Step::Elements { to, object: value } | Step::Await { to, value } => {
                let [to, value, _] = sets([to, value, none]);
                let call = self.call_from(frame, &[], NOTHING, to, origin);
                let is_await = matches!(step, Step::Await { .. });
                self.constrain(value, if is_await { Constraint::Awaited(call) } else { Constraint::Elements(call) });
            }
            Step::Call(ref call) => self.run_call(frame, call, origin),
            Step::Import { to, specifier } => {
                let [to, specifier, _] = sets([to, specifier, none]);
                let call = self.call_from(frame, &[specifier], NOTHING, to, origin);
                self.constrain(specifier, Constraint::Specifier { call, from: frame.module, is_import: true });
            }
            Step::Escape(value) => {
                let value = self.set_of(frame, value);
                self.escape(value, origin);
            }
            Step::Inspect(value) => {
                let value = self.set_of(frame, value);
                self.in_second_phase.push_back(Task::Constrain(value, Constraint::Inspect));
            }
            Step::Evaluate => self.openings.push((origin, OpeningKind::Evaluate, self.phase)),
        }
    }

    fn allocate(&mut self, frame: &Frame, to: Operand, kind: TokenKind, origin: Origin) {
        let (to, token) = (self.set_of(frame, to), self.new_token(kind, origin));
        self.make_constant(to, token);
    }

    fn call_from(&mut self, frame: &Frame, args: &[SetId], more: SetId, result: SetId, origin: Origin) -> CallId {
        let call = self.new_call(args, more, result, origin, HopKind::Call);
        self[call].depth = self[frame.instance].depth;
        call
    }

    fn run_call(&mut self, frame: &Frame, step: &summary::Call, origin: Origin) {
        let args: Vec<_> = step.args.iter().map(|&arg| self.set_of(frame, arg)).collect();
        let (more, result) = (self.set_of(frame, step.more), self.set_of(frame, step.to));
        let call = self.call_from(frame, &args, more, result, origin);
        (self[call].is_new, self[call].callbacks) = (step.is_new, step.callbacks);
        match step.callee {
            Callee::Value { function, this } => {
                let (function, this) = (self.set_of(frame, function), self.set_of(frame, this));
                self.constrain(function, Constraint::Callee(call, this));
            }
            Callee::Method { object, key } => {
                let (object, key) = (self.set_of(frame, object), self.set_of(frame, key));
                self.access(object, Access { key, action: Action::Call(call), origin });
            }
        }
    }
}
