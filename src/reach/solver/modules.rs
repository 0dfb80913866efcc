//! Loads modules: the entries, and the targets of each `require` and `import` in a function that is reached.
//!
//! A constant specifier is resolved here. For a computed one, the scan's edges say which files it may mean. Any other file that the
//! scan says a reached function loads, or that such a function names by its path, is loaded in the second phase, and its exports
//! escape.

use std::sync::Arc;

use super::data::*;
use crate::js::summary::{ModuleSummary, OTHER_TEXT, ObjectKind, PREFIX, ReadMode, WriteMode, slot};
use crate::reach::answer::{HopKind, OpeningKind, State};
use crate::reach::content::Content;
use crate::reach::entries::{Entry, Start};
use crate::reach::program::{LoadTarget, ScannedLoad};
use crate::reach::spans::Spans;
use crate::scan::resolve::{Found, Mode};

impl Solver<'_> {
    /// Loads an entry, and calls what its kind of entry has called. If it names an export, it returns the set of that export's values.
    pub fn start(&mut self, entry: &Entry) -> Option<SetId> {
        let module = self.load(entry.file, OUTSIDE, HopKind::Entry);
        let exports = self[module].exports;
        let (model, args) = match &entry.start {
            Start::Run => return None,
            Start::AllExports => {
                // Unlike an unknown name, the empty prefix gives every property in the first phase.
                let every_name = self.name(&PREFIX.to_string());
                ("$library", vec![exports, self.alone(every_name)])
            }
            Start::Export(name) => {
                let name = self.name(name);
                ("$handler", vec![self.alone(name)])
            }
        };
        let result = self.new_set();
        let (model, call) = (self.host_object(model), self.new_call(&args, NOTHING, result, OUTSIDE, HopKind::Call));
        self.invoke(call, model, exports);
        if entry.start == Start::AllExports { None } else { Some(result) }
    }

    pub fn add_module(&mut self, file: usize, summary: Option<Arc<ModuleSummary>>, state: State) -> ModuleId {
        let texts = summary.iter().flat_map(|summary| &summary.texts).map(|text| self.name(text)).collect();
        let mut states = vec![State::Unreached; summary.as_ref().map_or(1, |summary| summary.functions.len())];
        states[0] = state;
        let (exports, namespace) = (self.new_set(), self.new_set());
        let (exports_object, top_level, loads) = (UNKNOWN, OUTSIDE.instance, Vec::new());
        self.modules.push(Module {
            file,
            summary,
            texts,
            exports,
            namespace,
            exports_object,
            top_level,
            states,
            loads,
            exported: Vec::new(),
        });
        ModuleId(self.modules.len() as u32 - 1)
    }

    /// Returns the module of a file, which is loaded if this is the first time.
    fn load(&mut self, file: usize, origin: Origin, kind: HopKind) -> ModuleId {
        let module = self.module_ids.get(&file).copied().unwrap_or_else(|| self.load_new(file, origin));
        self.edges.push(CallEdge { from: origin, to: self[module].top_level, kind, is_known: self.is_first_phase() });
        module
    }

    fn load_new(&mut self, file: usize, origin: Origin) -> ModuleId {
        let content = self.program.content(file);
        let summary = content.summary();
        let module = self.add_module(file, summary.clone(), State::Unreached);
        self.module_ids.insert(file, module);
        let spans = Spans::new(summary.as_deref());
        let mut loads: Vec<_> = self
            .program
            .loads(file)
            .iter()
            .map(|load| (load.position.map_or(0, |at| spans.function_at(at)), load.clone()))
            .collect();
        loads.sort_by_key(|(function, _)| *function);
        self[module].loads = loads;

        let Module { exports, namespace, .. } = self[module];
        if let Some(summary) = summary {
            self.run_top_level(module, &summary);
        } else {
            let top_level = InstanceId(self.instances.len() as u32);
            self.instances.push(Instance {
                module,
                function: 0,
                scope: top_level,
                first_slot: 0,
                depth: Depth::default(),
                origin,
            });
            self[module].top_level = top_level;
            self.note_reached(top_level);
            if let Content::Json = content {
                let (json, call) =
                    (self.host_object("$json"), self.new_call(&[], NOTHING, exports, origin, HopKind::Call));
                self.invoke(call, json, NOTHING);
            } else {
                self.add(exports, FOREIGN);
            }
            if let Content::Unreadable = content {
                self.openings.push((Origin { instance: top_level, step: END }, OpeningKind::NotAnalysed, self.phase));
            }
        }
        if self[namespace].len == 0 {
            self.import_as_default(exports, namespace);
        }
        module
    }

    /// Runs a file's top level with the parameters that Node gives it.
    fn run_top_level(&mut self, module: ModuleId, summary: &ModuleSummary) {
        let top_level = self.new_instance(module, 0, OUTSIDE.instance, Depth::default(), OUTSIDE);
        let origin = Origin { instance: top_level, step: END };
        let [exports, description] = [(); 2].map(|()| self.new_token(TokenKind::Object(ObjectKind::Plain), origin));
        (self[module].top_level, self[module].exports_object) = (top_level, exports);

        let (require, first_slot) = (self.require_of(module), self[top_level].first_slot);
        for (index, token) in [
            (slot::THIS, exports),
            (slot::FIRST_PARAM, exports),
            (slot::FIRST_PARAM + 1, require),
            (slot::FIRST_PARAM + 2, description),
        ] {
            self.add(SetId(first_slot + index), token);
        }
        let (keys, prototype) = ([self.name("exports"), self.name("require")], self.host_object("$module"));
        for (key, value, mode) in [
            (keys[0], exports, WriteMode::Initialize),
            (keys[1], require, WriteMode::Initialize),
            (PROTO, prototype, WriteMode::Define),
        ] {
            let value = self.alone(value);
            self.write(description, key, value, mode, origin);
        }
        let (objects, key) = (self.alone(description), self.alone(keys[0]));
        let action = Action::Read { to: self[module].exports, mode: ReadMode::Normal };
        self.access(objects, Access { key, action, origin });
        if summary.is_module {
            self.add(self[module].namespace, exports);
            // `require` of an ES module gives its export named `module.exports`, if it has one.
            let (objects, key) = (self.alone(exports), self.name("module.exports"));
            let (key, action) = (self.alone(key), Action::Read { to: self[module].exports, mode: ReadMode::Normal });
            self.access(objects, Access { key, action, origin });
        }
    }

    /// Makes what `import` gives for something that is no ES module: its exports, which are also its default export.
    fn import_as_default(&mut self, exports: SetId, namespace: SetId) {
        let (wrapper, default) = (self.new_token(TokenKind::Object(ObjectKind::Plain), OUTSIDE), self.name("default"));
        self.write(wrapper, default, exports, WriteMode::Initialize, OUTSIDE);
        self.add(namespace, wrapper);
        self.flow(exports, namespace);
    }

    pub fn require_of(&mut self, module: ModuleId) -> TokenId {
        TokenId(self.derive(Derived::Require, module.0, 0, |this| {
            let require = this.new_token(TokenKind::Native(Native::Require(Some(module))), OUTSIDE);
            this[require].is_host = true;
            this.host.other_members.insert(require, FOREIGN);
            require.0
        }))
    }

    /// Gives a function its state when its first instance is made, and sees to what the scan says that it loads.
    pub fn note_reached(&mut self, instance: InstanceId) {
        let Instance { module, function, .. } = self[instance];
        if self[module].states[function as usize] != State::Unreached {
            return;
        }
        self[module].states[function as usize] = self.phase;
        for load in self.scanned_loads(module, function) {
            let LoadTarget::File(file) = load.target else { continue };
            let origin = self.origin_at(instance, &load);
            if load.starts_a_program {
                self.when_settled.push(Task::Start(origin, file));
            }
            self.when_settled.push(Task::LoadUnlessLinked { origin, from: module, file });
        }
        let Some(summary) = self[module].summary.clone() else { return };
        for path in &summary.functions[function as usize].paths {
            for file in self.program.code_among(self.program.files_at(self[module].file, path)) {
                let origin = Origin { instance, step: END };
                self.when_settled.push(Task::LoadUnlessLinked { origin, from: module, file });
            }
        }
        if self.program.is_own(self[module].file) {
            self.untried_strings.push(instance);
        }
    }

    /// If a wholly unknown name is loaded anywhere, loads the dependencies and files that strings of the project's own code name, as
    /// in `app.set('view engine', 'pug')`. Returns whether there was anything to try.
    pub fn try_strings_as_modules(&mut self) -> bool {
        if self.untried_strings.is_empty() || !self.openings.iter().any(|&(_, kind, _)| kind == OpeningKind::Load) {
            return false;
        }
        for instance in std::mem::take(&mut self.untried_strings) {
            let Instance { module, function, .. } = self[instance];
            let Some(summary) = self[module].summary.clone() else { continue };
            for (step, text) in summary.functions[function as usize].strings() {
                let origin = Origin { instance, step };
                let files = self.program.modules_named(self[module].file, &summary.texts[text as usize]);
                if !files.is_empty() && self.scanned_at(origin).is_empty() {
                    for file in files {
                        self.load_unless_linked(origin, module, file);
                    }
                }
            }
        }
        true
    }

    /// Makes all that is in doubt possible, once the budget has run out: every function of every file that any of them may load.
    pub fn give_up(&mut self) {
        self.phase = State::Possible;
        let mut next = 1;
        while next < self.modules.len() {
            let module = ModuleId(next as u32);
            next += 1;
            let Module { file, top_level, .. } = self[module];
            for state in &mut self[module].states {
                *state = State::Possible.min(*state);
            }
            let mut files = self.program.loaded_files(file).collect::<Vec<_>>();
            for summary in self[module].summary.iter() {
                for function in &summary.functions {
                    let named = function.paths.iter().flat_map(|path| self.program.files_at(file, path));
                    files.extend(self.program.code_among(named.collect()));
                }
                if self.program.is_own(file) {
                    files.extend(summary.texts.iter().flat_map(|text| self.program.modules_named(file, text)));
                }
            }
            for file in files {
                self.load(file, Origin { instance: top_level, step: END }, HopKind::Escape);
            }
        }
    }

    /// Notes under which names each module exports functions, so that they can be looked up by those names.
    pub fn note_exports(&mut self) {
        /// A property with more functions than this has gathered those of other properties.
        const MOST_FUNCTIONS: usize = 2;
        for module in (1..self.modules.len() as u32).map(ModuleId) {
            for object in self.tokens_of(self[module].exports).to_vec() {
                // An object that several modules pass on is listed only by the first of them, which is the outermost.
                if self[object].is_host || !self.is_first(Derived::Exported, object.0, 0) {
                    continue;
                }
                for field in self.fields_of(object) {
                    let Field { name, values, is_own, .. } = self[field];
                    let Some(name) = self.texts.get(&name).filter(|_| is_own).cloned() else { continue };
                    let functions = self.tokens_of(values).iter().filter_map(|&token| match self[token].kind {
                        TokenKind::Function { scope, function } if !self[token].is_host => {
                            Some((name.clone(), self[scope].module, function))
                        }
                        _ => None,
                    });
                    let functions: Vec<_> = functions.take(MOST_FUNCTIONS + 1).collect();
                    if functions.len() <= MOST_FUNCTIONS {
                        self[module].exported.extend(functions);
                    }
                }
            }
        }
    }

    fn scanned_loads(&self, module: ModuleId, function: u32) -> Vec<ScannedLoad> {
        let loads = &self[module].loads;
        let own = loads[loads.partition_point(|(other, _)| *other < function)..]
            .iter()
            .take_while(|(other, _)| *other == function);
        own.map(|(_, load)| load.clone()).collect()
    }

    fn origin_at(&self, instance: InstanceId, load: &ScannedLoad) -> Origin {
        let Instance { module, function, .. } = self[instance];
        let positions =
            self[module].summary.as_ref().map_or(&[][..], |summary| &summary.functions[function as usize].positions);
        let step =
            if load.starts_a_program { positions.iter().position(|&at| Some(at) == load.position) } else { None };
        Origin { instance, step: step.map_or(END, |step| step as u32) }
    }

    pub fn start_program(&mut self, origin: Origin, file: usize) {
        self.load(file, origin, HopKind::Start);
    }

    pub fn load_unless_linked(&mut self, origin: Origin, from: ModuleId, file: usize) {
        if self.linked.insert((from, file)) && self[from].file != file {
            let module = self.load(file, origin, HopKind::Escape);
            self.escape(self[module].exports, origin);
        }
    }

    /// Loads what one value of a specifier means.
    pub fn load_specifier(&mut self, call: CallId, from: ModuleId, specifier: TokenId, is_import: bool) {
        let is_literal = self[self.arg(call, 0)].is_constant;
        let text =
            self.texts.get(&specifier).filter(|text| &***text != OTHER_TEXT && !text.starts_with(PREFIX)).cloned();
        let scanned = if is_literal && text.is_some() { Vec::new() } else { self.scanned_at(self[call].origin) };
        let Some(text) = text.filter(|_| from != MODELS_MODULE) else {
            self.load_computed(call, from, &scanned, is_import);
            return;
        };
        let mode = if is_import { Mode::Import } else { Mode::Require };
        // Other strings can get mixed into a variable. Where the scan knows which files a load may mean, no others count.
        let is_open = scanned.is_empty() || scanned.iter().any(|load| load.target == LoadTarget::Unknown);
        match self.program.resolve(self[from].file, &text, mode) {
            Some(Found::File(file)) if is_open || scanned.iter().any(|load| load.target == LoadTarget::File(file)) => {
                self.link(call, from, file, is_import)
            }
            Some(Found::File(_)) => {}
            Some(Found::Builtin(name)) => self.link_builtin(call, &name, is_import),
            None => self.add(self[call].result, FOREIGN),
        }
    }

    /// Returns the loads that the scan found at the position of a call.
    fn scanned_at(&self, origin: Origin) -> Vec<ScannedLoad> {
        let Instance { module, function, .. } = self[origin.instance];
        let Some(&position) = self.function(module, function).positions.get(origin.step as usize) else {
            return Vec::new();
        };
        self[module]
            .loads
            .iter()
            .map(|(_, load)| load)
            .filter(|load| load.position == Some(position))
            .cloned()
            .collect()
    }

    /// Loads what the scan found for a specifier that is not known here.
    fn load_computed(&mut self, call: CallId, from: ModuleId, scanned: &[ScannedLoad], is_import: bool) {
        if !self.is_first(Derived::ComputedLoad, call.0, from.0) {
            return;
        }
        for load in scanned {
            match &load.target {
                &LoadTarget::File(file) if load.is_guess => {
                    self.in_second_phase.push_back(Task::Link { call, from, file, is_import })
                }
                &LoadTarget::File(file) => self.link(call, from, file, is_import),
                LoadTarget::Builtin(name) => self.link_builtin(call, name, is_import),
                LoadTarget::Missing | LoadTarget::Unknown => self.add(self[call].result, UNKNOWN),
                LoadTarget::Pattern => {}
            }
        }
        if scanned.is_empty() || scanned.iter().any(|load| load.target == LoadTarget::Unknown) {
            self.add(self[call].result, UNKNOWN);
            self.openings.push((self[call].origin, OpeningKind::Load, self.phase));
        }
    }

    pub fn link(&mut self, call: CallId, from: ModuleId, file: usize, is_import: bool) {
        let Call { origin, result, .. } = self[call];
        self.linked.insert((from, file));
        let module = self.load(file, origin, HopKind::Load);
        let is_commonjs = self[module].summary.as_ref().is_some_and(|summary| !summary.is_module);
        if is_import && is_commonjs && self.is_first(Derived::Imported, module.0, 0) {
            // Node reads the properties of the exports to make a namespace of them, which runs their getters.
            let (key, action) = (self.alone(ANY_STRING), Action::Read { to: NOTHING, mode: ReadMode::Normal });
            self.access(self[module].exports, Access { key, action, origin });
        }
        self.flow(if is_import { self[module].namespace } else { self[module].exports }, result);
    }

    fn link_builtin(&mut self, call: CallId, name: &str, is_import: bool) {
        let (module, result) = (self.host.named.get(name).copied().unwrap_or(FOREIGN), self[call].result);
        if is_import {
            let exports = self.alone(module);
            self.import_as_default(exports, result);
        }
        self.add(result, module);
    }
}
