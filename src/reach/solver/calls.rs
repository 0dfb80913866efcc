//! Calls: which instance of a function a call gets, and how arguments and results flow.
//!
//! Most functions have one instance for each closure, which all callers share. A helper or a model has one for each call, and a
//! function that takes the name of a property has one for each name, so that their callers do not get each other's values.

use super::data::*;
use crate::js::summary::{FunctionSummary, ObjectKind, slot};
use crate::limits;
use crate::reach::answer::HopKind;

/// The most nested calls of helpers and models that each get an instance.
const MOST_NESTED_INSTANCES: u8 = 10;
/// The most helpers that get an instance for the same call.
const MOST_COPIES_OF_A_CALL: u8 = 2;
/// The number of instances of one function after which it gets no more for single calls or names.
const MOST_COPIES_OF_A_FUNCTION: u32 = 64;
/// The most instances of one model for one place in the program.
const MOST_COPIES_OF_A_MODEL: usize = 2;
/// The most objects that one place makes in the copies of its function.
const MOST_COPIES_OF_AN_OBJECT: u32 = 4;
/// The most times that the arguments of one call are rearranged. Only a cycle of bound functions gets there.
const MOST_REARRANGEMENTS: u8 = 6;

impl Solver<'_> {
    pub fn new_call(&mut self, args: &[SetId], more: SetId, result: SetId, origin: Origin, kind: HopKind) -> CallId {
        let (start, len) = (self.arguments.len() as u32, args.len() as u32);
        self.arguments.extend(args);
        self.calls.push(Call {
            start,
            len,
            more,
            result,
            origin,
            depth: Depth::default(),
            kind,
            is_new: false,
            rearranged: 0,
            copies: 0,
            callbacks: 0,
        });
        CallId(self.calls.len() as u32 - 1)
    }

    /// Returns a call like another one, with other arguments.
    fn rearranged(&mut self, call: CallId, args: &[SetId], more: SetId) -> CallId {
        let original = self[call];
        let new = self.new_call(args, more, original.result, original.origin, original.kind);
        self[new] = Call {
            start: self[new].start,
            len: self[new].len,
            more,
            rearranged: original.rearranged + 1,
            callbacks: 0,
            ..original
        };
        new
    }

    pub fn args(&self, call: CallId) -> &[SetId] {
        &self.arguments[self[call].start as usize..][..self[call].len as usize]
    }

    pub fn arg(&self, call: CallId, index: u32) -> SetId {
        self.args(call).get(index as usize).copied().unwrap_or(self[call].more)
    }

    pub fn is_callable(&self, token: TokenId) -> bool {
        matches!(
            self[token].kind,
            TokenKind::Unknown | TokenKind::Function { .. } | TokenKind::Bound { .. } | TokenKind::Native(_)
        )
    }

    /// Calls one token. It does nothing if that is no function.
    pub fn invoke(&mut self, call: CallId, callee: TokenId, this: SetId) {
        match self[callee].kind {
            TokenKind::Function { .. } if self[call].is_new => self.construct(call, callee),
            TokenKind::Function { .. } => self.dispatch(call, callee, this),
            TokenKind::Unknown => self.call_unknown(call, callee, this),
            TokenKind::Bound { .. } | TokenKind::Native(_) if self[call].rearranged == MOST_REARRANGEMENTS => {
                let callee = self.alone(callee);
                self.escape(callee, self[call].origin);
                self.call_unknown(call, UNKNOWN, this);
            }
            TokenKind::Bound { target, call: binding } => self.call_bound(call, target, binding),
            TokenKind::Native(native) => self.call_native(call, native, this),
            _ => {}
        }
    }

    /// Calls a constructor. All instances of one constructor are one token, because it mixes their fields anyway. Only a model, such as
    /// that of `Map`, makes a token for each call.
    fn construct(&mut self, call: CallId, constructor: TokenId) {
        if !self.is_first(Derived::Constructed, call.0, constructor.0) {
            return;
        }
        let Call { origin, result, .. } = self[call];
        let (module, _) = self.summary_of(constructor);
        if self.host.factories.contains(&constructor) {
            self.dispatch(call, constructor, NOTHING);
            return;
        }
        let kind = if constructor == self.well_known().promise { ObjectKind::Promise } else { ObjectKind::Plain };
        let object =
            if self.host.one_for_each_file.contains(&constructor) {
                self.object_of_file(constructor, kind, origin)
            } else if module == MODELS_MODULE {
                let Instance { module, function, .. } = self[origin.instance];
                self.object_at((module, function, origin.step, constructor), kind, origin)
            } else {
                TokenId(self.derive(Derived::Instance, constructor.0, 0, |this| {
                    this.new_token(TokenKind::Object(kind), origin).0
                }))
            };
        if self.is_first(Derived::Inherited, object.0, 0) {
            let (prototype, prototypes) = (self.values(constructor, PROTOTYPE), self.prototypes(object));
            self.flow(prototype, prototypes);
        }
        let this = self.alone(object);
        self.add(result, object);
        self.dispatch(call, constructor, this);
    }

    /// Returns a new object for a place in the code, or its last one once the copies of its function have made a few.
    pub fn object_at(&mut self, place: AllocationSite, kind: ObjectKind, origin: Origin) -> TokenId {
        let (made, last) = self.allocations.get(&place).copied().unwrap_or((0, UNKNOWN));
        if made == MOST_COPIES_OF_AN_OBJECT {
            return last;
        }
        let object = self.new_token(TokenKind::Object(kind), origin);
        self.allocations.insert(place, (made + 1, object));
        object
    }

    /// Returns the one token for all the objects that the file of `origin` makes with a constructor.
    pub fn object_of_file(&mut self, constructor: TokenId, kind: ObjectKind, origin: Origin) -> TokenId {
        let module = self[origin.instance].module;
        TokenId(self.derive(Derived::ObjectOfFile, module.0, constructor.0, |this| {
            this.new_token(TokenKind::Object(kind), origin).0
        }))
    }

    /// Returns the module of a function token, and the function's summary.
    fn summary_of(&self, token: TokenId) -> (ModuleId, &FunctionSummary) {
        let TokenKind::Function { scope, function } = self[token].kind else {
            unreachable!("only a function has a summary")
        };
        (self[scope].module, self.function(self[scope].module, function))
    }

    pub fn function(&self, module: ModuleId, function: u32) -> &FunctionSummary {
        &self[module].summary.as_ref().expect("a module with functions has a summary").functions[function as usize]
    }

    /// Calls a function at once, or for each name that it is given if it takes one.
    fn dispatch(&mut self, call: CallId, function: TokenId, this: SetId) {
        let key_param = self.summary_of(function).1.key_param;
        let names = key_param.map_or(NOTHING, |index| self.arg(call, index));
        if names == NOTHING || !self.may_copy(call) {
            self.call_function(call, function, this, None);
        } else {
            self.constrain(names, Constraint::KeyArgument { call, function, this });
            self.when_settled.push(Task::CallUnless { call, function, this, names });
        }
    }

    /// Returns whether a call may get an instance of its own of a function that is no model.
    fn may_copy(&self, call: CallId) -> bool {
        self[call].kind == HopKind::Call && self.helper_work < limits::REACH_HELPER_STEPS
    }

    /// Calls a function. `name` is one value of the parameter that the function uses as a name, if that is dealt with apart.
    pub fn call_function(&mut self, call: CallId, token: TokenId, this: SetId, name: Option<TokenId>) {
        let (module, summary) = self.summary_of(token);
        let FunctionSummary { params, unread_slots, key_param, is_helper, .. } = *summary;
        let is_read = |index: u32| unread_slots.checked_shr(index).is_none_or(|bits| bits & 1 == 0);
        let Call { origin, kind, more, result, .. } = self[call];
        let is_model = module == MODELS_MODULE;
        let has_room = is_model || self.has_room_for_copy(token);
        let context = match (is_helper, is_model) {
            (true, true) => self.context_of_model(call, token),
            (true, false) if self.gets_own_instance(call, token) => Some(call),
            _ => None,
        };
        let own_name = name.filter(|&name| self.is_key(name) && self.helper_work < limits::REACH_HELPER_STEPS);
        let is_known = self.instance_ids.contains_key(&(token, context, own_name));
        let (context, own_name) = if has_room || is_known { (context, own_name) } else { (None, None) };
        let instance = self.instance(token, call, context, own_name);

        let first_slot = self[instance].first_slot;
        let slot = |index: u32| SetId(first_slot + index);
        if is_read(slot::THIS) {
            self.flow(this, slot(slot::THIS));
        }
        if let (Some(name), Some(index)) = (name, key_param) {
            self.add(slot(slot::FIRST_PARAM + index), name);
        }
        if !self.is_first(Derived::Connected, call.0, instance.0) {
            return;
        }
        if !is_model {
            self.edges.push(CallEdge { from: origin, to: instance, kind, is_known: self.is_first_phase() });
        }
        for index in (0..params).filter(|&index| name.is_none() || Some(index) != key_param) {
            if is_read(slot::FIRST_PARAM + index) {
                self.flow(self.arg(call, index), slot(slot::FIRST_PARAM + index));
            }
        }
        if is_read(slot::MORE) {
            for index in params..self[call].len {
                self.flow(self.arg(call, index), slot(slot::MORE));
            }
            self.flow(more, slot(slot::MORE));
        }
        self.flow(slot(slot::RESULT), result);
    }

    /// Returns whether a function has few enough instances to get one more for a call or a name.
    fn has_room_for_copy(&self, token: TokenId) -> bool {
        let TokenKind::Function { scope, function } = self[token].kind else { return false };
        self.copies.get(&(self[scope].module, function)).is_none_or(|&copies| copies < MOST_COPIES_OF_A_FUNCTION)
    }

    /// Returns the call whose instance of a model a call uses. That is the call itself, until one place in the program has led to a
    /// few instances, as it does where models call each other in a cycle.
    fn context_of_model(&mut self, call: CallId, model: TokenId) -> Option<CallId> {
        let Call { depth, origin, .. } = self[call];
        if depth.all >= MOST_NESTED_INSTANCES {
            return None;
        }
        let calls = self.model_calls.entry((origin, model)).or_default();
        if !calls.contains(&call) {
            if calls.len() == MOST_COPIES_OF_A_MODEL {
                return calls.last().copied();
            }
            calls.push(call);
        }
        Some(call)
    }

    /// Decides whether a call of a helper gets an instance of its own. One that calls many helpers, as a dispatcher does,
    /// gains nothing from that, and neither does a closure that is already one of several copies.
    fn gets_own_instance(&mut self, call: CallId, token: TokenId) -> bool {
        let TokenKind::Function { scope, function } = self[token].kind else { return false };
        let Call { depth, origin, .. } = self[call];
        let decide = |this: &mut Self| {
            let caller = this[origin.instance];
            let is_recursive = (caller.module, caller.function) == (this[scope].module, function);
            let is_worthwhile =
                !is_recursive && this[scope].depth.helpers == 0 && this[call].copies < MOST_COPIES_OF_A_CALL;
            let has_room =
                this.may_copy(call) && depth.helpers < limits::REACH_HELPER_DEPTH && depth.all < MOST_NESTED_INSTANCES;
            this[call].copies += u8::from(is_worthwhile && has_room);
            u32::from(is_worthwhile && has_room)
        };
        self.derive(Derived::OwnInstance, call.0, token.0, decide) == 1
    }

    fn instance(&mut self, token: TokenId, call: CallId, context: Option<CallId>, name: Option<TokenId>) -> InstanceId {
        if let Some(&instance) = self.instance_ids.get(&(token, context, name)) {
            return instance;
        }
        let TokenKind::Function { scope, function } = self[token].kind else {
            unreachable!("only a function has instances")
        };
        let (Instance { module, mut depth, .. }, caller) = (self[scope], self[call]);
        if context.is_some() {
            depth.helpers = depth.helpers.max(caller.depth.helpers + u8::from(module != MODELS_MODULE));
            depth.all = depth.all.max(caller.depth.all + 1);
        }
        if module != MODELS_MODULE && (depth.helpers > 0 || name.is_some()) {
            self.helper_work += self.function(module, function).steps.len() as u64;
        }
        let instance = self.new_instance(module, function, scope, depth, caller.origin);
        self.instance_ids.insert((token, context, name), instance);
        instance
    }

    pub fn new_instance(
        &mut self,
        module: ModuleId,
        function: u32,
        scope: InstanceId,
        depth: Depth,
        origin: Origin,
    ) -> InstanceId {
        let (instance, slots) = (InstanceId(self.instances.len() as u32), self.function(module, function).slots);
        let first_slot = self.new_sets(slots).0;
        self.work += u64::from(slots);
        self.instances.push(Instance { module, function, scope, first_slot, depth, origin });
        self.new_instances.push_back(instance);
        if module != MODELS_MODULE {
            *self.copies.entry((module, function)).or_default() += 1;
            self.note_reached(instance);
        }
        instance
    }

    fn call_native(&mut self, call: CallId, native: Native, this: SetId) {
        let Call { more, result, origin, .. } = self[call];
        let (first, caller) = (self.arg(call, 0), self[origin.instance].module);
        match native {
            Native::Call => {
                let shifted = self.derive(Derived::Shifted, call.0, 0, |solver| {
                    let args = solver.args(call).get(1..).unwrap_or_default().to_vec();
                    solver.rearranged(call, &args, more).0
                });
                self.constrain(this, Constraint::Callee(CallId(shifted), first));
            }
            Native::Apply => {
                let list = self.arg(call, 1);
                // The function runs even if the list stays empty. Arguments that are passed on in order make a call of their own.
                if !self.constant(list).is_some_and(|list| matches!(self[list].kind, TokenKind::Arguments(..))) {
                    let spread = self.spread_call(call);
                    self.constrain(this, Constraint::Callee(spread, first));
                }
                self.constrain(list, Constraint::Applied(call, this));
            }
            Native::Bind => {
                let bound = self.derive(Derived::Bound, call.0, 0, |solver| {
                    let target = solver.new_set();
                    solver.new_token(TokenKind::Bound { target, call }, origin).0
                });
                if let TokenKind::Bound { target, .. } = self[TokenId(bound)].kind {
                    self.flow(this, target);
                }
                self.add(result, TokenId(bound));
            }
            Native::Require(from) => {
                self.constrain(first, Constraint::Specifier { call, from: from.unwrap_or(caller), is_import: false })
            }
            Native::CreateRequire => {
                let require = self.require_of(caller);
                self.add(result, require);
            }
        }
    }

    /// Returns the call that `apply` makes with the elements of a list, in no known order.
    fn spread_call(&mut self, call: CallId) -> CallId {
        CallId(self.derive(Derived::Applied, call.0, 0, |solver| {
            let elements = solver.new_set();
            solver.rearranged(call, &[], elements).0
        }))
    }

    pub fn apply_list(&mut self, call: CallId, functions: SetId, list: TokenId) {
        if let TokenKind::Arguments(instance, from) = self[list].kind {
            let in_order = self.derive(Derived::AppliedInOrder, call.0, list.0, |solver| {
                let Instance { module, function, first_slot, .. } = solver[instance];
                let params = from..solver.function(module, function).params;
                let args: Vec<_> = params.map(|index| SetId(first_slot + slot::FIRST_PARAM + index)).collect();
                solver.rearranged(call, &args, SetId(first_slot + slot::MORE)).0
            });
            self.constrain(functions, Constraint::Callee(CallId(in_order), self.arg(call, 0)));
        } else if !self.is_key(list) && !matches!(self[list].kind, TokenKind::Getter(_) | TokenKind::Setter(_)) {
            let (elements, spread) = (self.read_values(list, ANY_NUMBER), self.spread_call(call));
            self.flow(elements, self[spread].more);
        }
    }

    /// Calls what `bind` made: the arguments of `binding` come first, and its first one is `this`.
    fn call_bound(&mut self, call: CallId, target: SetId, binding: CallId) {
        if !self.is_first(Derived::BoundCall, call.0, binding.0) {
            return;
        }
        let mut args = self.args(binding).get(1..).unwrap_or_default().to_vec();
        let mut more = self[call].more;
        if self[binding].more == NOTHING {
            args.extend(self.args(call));
        } else {
            let unordered = [self.args(call), &[more, self[binding].more]].concat();
            more = self.new_set();
            for value in unordered {
                self.flow(value, more);
            }
        }
        let whole = self.rearranged(call, &args, more);
        self.constrain(target, Constraint::Callee(whole, self.arg(binding, 0)));
    }

    /// Gives the elements of an iterable to the result of a call.
    pub fn iterate(&mut self, call: CallId, iterable: TokenId) {
        match self[iterable].kind {
            TokenKind::Getter(_) | TokenKind::Setter(_) => return,
            TokenKind::Object(ObjectKind::Plain) | TokenKind::Function { .. } => {
                let this = self.alone(iterable);
                self.call_function(call, self.well_known().iterate, this, None);
            }
            _ => {}
        }
        let elements = self.read_values(iterable, ANY_NUMBER);
        self.flow(elements, self[call].result);
    }

    /// Gives what a value resolves to to the result of a call.
    pub fn wait_for(&mut self, call: CallId, value: TokenId) {
        let WellKnown { value: settled, then, .. } = self.well_known();
        if self[value].kind == TokenKind::Object(ObjectKind::Promise) {
            let settled = self.values(value, settled);
            self.flow(settled, self[call].result);
            return;
        }
        self.add(self[call].result, value);
        if matches!(self[value].kind, TokenKind::Object(ObjectKind::Plain) | TokenKind::Function { .. })
            && !self[value].is_host
        {
            let then = self.values(value, then);
            self.constrain(then, Constraint::Then(call, value));
        }
    }

    pub fn call_thenable(&mut self, call: CallId, object: TokenId, then: TokenId) {
        if self[then].kind == TokenKind::Unknown {
            self.add(self[call].result, then);
        } else if self.is_callable(then) || matches!(self[then].kind, TokenKind::Getter(_)) {
            let this = self.alone(object);
            self.call_function(call, self.well_known().thenable, this, None);
        }
    }
}
