//! Runs the solver: it starts the entries, and empties the worklists in each of the two phases.

use super::data::*;
use crate::limits;
use crate::reach::answer::State;
use crate::reach::entries::Entry;
use crate::reach::program::Program;

/// Builds the call graph of a program from its entries.
pub(in crate::reach) fn solve(program: &Program, entries: &[Entry]) -> Solution {
    let mut solver = Solver::new(program);
    let handlers: Vec<_> = entries.iter().map(|entry| solver.start(entry)).collect();
    solver.settle();
    solver.phase = State::Possible;
    solver.settle();
    while solver.try_strings_as_modules() {
        solver.settle();
    }
    solver.note_exports();
    let is_cut_short = solver.is_out_of_budget();
    if is_cut_short {
        solver.give_up();
    }
    let is_idle = |&entry: &usize| handlers[entry].is_some_and(|handler| solver[handler].len == 0);
    let idle_entries = (0..entries.len()).filter(is_idle).collect();
    let Solver { modules, instances, edges, openings, .. } = solver;
    Solution { modules, instances, edges, openings, idle_entries, is_cut_short }
}

/// Returns an empty table with room for the items that a tree is likely to give. Room that is never written takes no memory,
/// whereas a table that grows is copied each time, and leaves its old place behind.
fn table<T>(program: &Program) -> Vec<T> {
    const ITEMS_PER_FILE: usize = 512;
    const MOST_ITEMS: usize = 1 << 24;
    let mut table = Vec::new();
    // If there is no address space for it, the table grows as usual.
    let _ = table.try_reserve_exact((program.tree.files().len() * ITEMS_PER_FILE).min(MOST_ITEMS));
    table
}

impl<'p> Solver<'p> {
    fn new(program: &'p Program<'p>) -> Self {
        let mut solver = Self {
            program,
            phase: State::Called,
            work: 0,
            next_stage: limits::REACH_FULL_SPREAD_STEPS,
            helper_work: 0,
            spread: limits::REACH_SPREAD,
            copies: Default::default(),
            model_calls: Default::default(),
            sets: table(program),
            pool: table(program),
            members: Default::default(),
            constraints: table(program),
            tokens: table(program),
            names: Default::default(),
            texts: Default::default(),
            fields: table(program),
            field_ids: Default::default(),
            gatherings: Default::default(),
            accesses: table(program),
            calls: table(program),
            arguments: table(program),
            instances: table(program),
            instance_ids: Default::default(),
            modules: Vec::new(),
            module_ids: Default::default(),
            derived: Default::default(),
            allocations: Default::default(),
            host: Host::default(),
            new_instances: Default::default(),
            changed: Default::default(),
            pending: Vec::new(),
            when_settled: Vec::new(),
            in_second_phase: Default::default(),
            linked: Default::default(),
            untried_strings: Vec::new(),
            edges: table(program),
            openings: Vec::new(),
        };
        solver.new_set();
        solver[NOTHING].is_constant = true;
        solver.build_host();
        solver
    }

    fn is_out_of_budget(&self) -> bool {
        self.work > limits::REACH_STEPS
    }

    /// Works until nothing is left to do in this phase, or the budget is used up. An instance comes before all else, so that its
    /// objects have their own properties before anything is read from them.
    fn settle(&mut self) {
        while !self.is_out_of_budget() {
            if self.work > self.next_stage {
                self.next_stage += limits::REACH_FULL_SPREAD_STEPS / 4;
                self.spread /= 2;
            }
            if let Some(instance) = self.new_instances.pop_front() {
                self.run_steps(instance);
            } else if let Some((constraint, token)) = self.pending.pop() {
                self.apply(constraint, token);
            } else if let Some(set) = self.changed.pop_front() {
                self.propagate(set);
            } else if let Some(task) = if self.is_first_phase() { None } else { self.in_second_phase.pop_front() } {
                self.run_task(task);
            } else if !self.when_settled.is_empty() {
                for task in std::mem::take(&mut self.when_settled) {
                    self.run_task(task);
                }
            } else {
                return;
            }
        }
    }

    fn run_task(&mut self, task: Task) {
        match task {
            Task::Constrain(set, constraint) => self.constrain(set, constraint),
            Task::Add(set, token) => self.add(set, token),
            Task::Escape(token) => self.escape_token(token, self[token].origin),
            Task::Unless { value, to, given } if self[given].len == 0 => self.flow(value, to),
            Task::CallUnless { call, function, this, names } if self[names].len == 0 => {
                self.call_function(call, function, this, None)
            }
            Task::Unless { .. } | Task::CallUnless { .. } => {}
            Task::Spread { wildcard, field } if self.is_first_phase() && self[self[field].values].len > 0 => {
                self.in_second_phase.push_back(Task::Spread { wildcard, field })
            }
            Task::Spread { wildcard, field } => self.flow(wildcard, self[field].values),
            Task::CallImplicit(object, name) => self.call_implicit(object, name),
            Task::Start(origin, file) => self.start_program(origin, file),
            Task::Link { call, from, file, is_import } => self.link(call, from, file, is_import),
            // This asks what is known in the end, so it waits until the second phase has settled too.
            Task::LoadUnlessLinked { .. } if self.is_first_phase() => {
                self.in_second_phase.push_back(Task::WhenSettled(Box::new(task)))
            }
            Task::WhenSettled(task) => self.when_settled.push(*task),
            Task::LoadUnlessLinked { origin, from, file } => self.load_unless_linked(origin, from, file),
        }
    }

    /// Applies a constraint to one token of its set.
    pub fn apply(&mut self, constraint: Constraint, token: TokenId) {
        self.work += 1;
        match constraint {
            Constraint::Flow(to) => self.add(to, token),
            Constraint::Object(access) => self.access_object(access, token),
            Constraint::Key(access, object) => self.access_key(access, object, token),
            Constraint::CopiedKey(access, object) => self.copy_property(access, object, token),
            Constraint::Value(access, object) => self.use_value(access, object, token),
            Constraint::KnownValue(_, _) if self[token].kind == TokenKind::Unknown || self[token].is_host => {}
            Constraint::KnownValue(access, object) => self.use_value(access, object, token),
            Constraint::InspectedKey(object) => self.inspect_property(object, token),
            Constraint::Prototype(object) => self.add_prototype(object, token),
            Constraint::Inherit(field) => self.inherit(field, token),
            Constraint::Implicit(object) => self.note_implicit(object, token),
            Constraint::Keys(to) => self.keys_into(to, token),
            Constraint::Accessor { to, is_setter } => self.make_accessor(to, token, is_setter),
            Constraint::Callee(call, this) => self.invoke(call, token, this),
            Constraint::KeyArgument { call, function, this } => self.call_function(call, function, this, Some(token)),
            Constraint::Applied(call, functions) => self.apply_list(call, functions, token),
            Constraint::Elements(call) => self.iterate(call, token),
            Constraint::Awaited(call) => self.wait_for(call, token),
            Constraint::Then(call, object) => self.call_thenable(call, object, token),
            Constraint::Specifier { call, from, is_import } => self.load_specifier(call, from, token, is_import),
            Constraint::Callback(origin) => self.call_back(token, origin),
            Constraint::Escape(origin) => self.escape_token(token, origin),
            Constraint::Inspect => self.inspect(token),
        }
    }
}
