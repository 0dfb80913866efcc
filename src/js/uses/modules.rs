//! Finds the loads of a file: imports, `require`, and the other calls that load a file. It evaluates their targets, and
//! starts tracking each module that the catalog knows.

use super::{Deferred, Finder, Origin, TrackedApi};
use crate::catalog::{self, APIS, BUNDLERS, Role};
use crate::js::facts::{Ambiguity, Capability, Load, LoadKind};
use crate::js::ir::{ConcatForm, ImportForm, Kind, NodeId};
use crate::js::track::{Args, FlowState, Site, Value, Values};
use crate::limits;
use crate::record::{Confidence, Reason};
use crate::support::pattern::{Anchor, Part, Pattern};

impl Finder<'_, '_> {
    /// Reports the import declarations, and queues imported modules and the `require` of each bundled module.
    pub(super) fn seed_modules(&mut self) {
        let ir = self.ir;
        for &import in &ir.imports {
            match *ir.kind(import) {
                Kind::Import { ref specifier, form, erased } => {
                    let kind = match form {
                        ImportForm::Static => LoadKind::Import,
                        ImportForm::Require => LoadKind::Require,
                        ImportForm::Type => LoadKind::ImportType,
                    };
                    self.report_target(Load::new(kind, Pattern::text(specifier), None), import);
                    if form != ImportForm::Type && !erased {
                        self.enqueue_module(specifier, FlowState::at(import));
                        self.seed_imported_require(import);
                    }
                }
                Kind::DynamicImport(specifier) => {
                    let site = Site { call: import, args: Args::One(specifier) };
                    let tracked = TrackedApi::new(APIS.named("require"));
                    self.require(Deferred { tracked, role: Role::Require, site, flow: FlowState::at(import) });
                }
                _ => {}
            }
        }
        for dependent in &self.survey.tables.dependents {
            let tracked = TrackedApi {
                origin: Origin::Bundled(dependent.dependencies),
                ..TrackedApi::new(APIS.named("require"))
            };
            self.enqueue(tracked, FlowState::at(ir[ir[dependent.func].params][0]));
        }
    }

    /// Queues the `require` that a chunk of a bundle imports from the chunk with the runtime.
    fn seed_imported_require(&mut self, import: NodeId) {
        let ir = self.ir;
        let Kind::Write { var, .. } = *ir.kind(ir[import].parent) else { return };
        for member in ir.reads(var).map(|read| ir[read].parent) {
            if let Kind::Write { var, .. } = *ir.kind(ir[member].parent)
                && BUNDLERS.is_imported_require(&ir[var].name)
            {
                self.enqueue(TrackedApi::new(APIS.named("require")), FlowState::at(member));
            }
        }
    }

    /// Assumes that a call such as `load('child_process')` returns that module if `load` comes from another file.
    pub(super) fn guess_requires(&mut self) {
        const CALLEE_STEPS: u32 = 50;
        let ir = self.ir;
        for &name in &self.survey.module_names {
            let call = ir[name].parent;
            if let (&Kind::Call { callee, args, .. }, Some(specifier)) = (ir.kind(call), ir.text(name))
                && ir[args] == [name]
                && !self.tracker.knows_call(call)
                && self.tracker.values(callee, CALLEE_STEPS).iter().any(|value| matches!(value, Value::Exports(_)))
            {
                self.enqueue_module(specifier, FlowState::at(call).at_least(Ambiguity::Guessed));
            }
        }
    }

    /// Queues the module that a specifier names if the catalog has it, and otherwise the APIs that are known to be behind it.
    pub(super) fn enqueue_module(&mut self, specifier: &str, flow: FlowState) {
        if let Some(api) = APIS.module(specifier) {
            self.enqueue(TrackedApi { specifier: Some(specifier.into()), ..TrackedApi::new(api) }, flow);
        } else {
            self.enqueue_imported(specifier, flow);
        }
    }

    /// Returns the arguments of a call if they are written out, and otherwise none.
    pub(super) fn written_args(&self, site: Site) -> &[NodeId] {
        if let Args::List(args) = site.args { &self.ir[args] } else { &[] }
    }

    /// Returns whether this `require` finds the specifier inside the bundle.
    fn is_bundled(&self, tracked: &TrackedApi, specifier: &str) -> bool {
        matches!(tracked.origin, Origin::Bundled(dependencies) if self.survey.tables.bundled(dependencies, specifier).is_some())
    }

    /// Handles a call of `require` or `import()`. A literal specifier is followed at once, and a computed one is
    /// deferred.
    pub(super) fn require(&mut self, call: Deferred) {
        let ir = self.ir;
        let first = if let Args::One(only) = call.site.args {
            Some(only)
        } else {
            self.written_args(call.site).get(APIS[call.tracked.api].target as usize).copied()
        };
        match first.and_then(|first| ir.text(first)) {
            Some(specifier) if self.is_bundled(&call.tracked, specifier) => {}
            // What an unknown function made of `require` may be something else, so it gives no import edge.
            Some(specifier) if call.flow.ambiguity == Ambiguity::Guessed => self.enqueue_module(specifier, call.flow),
            None if call.flow.ambiguity == Ambiguity::Guessed => {}
            Some(specifier) => {
                self.enqueue_module(specifier, call.flow);
                self.sinks.push(call);
            }
            None if self.written_args(call.site).len() > 1
                && first.is_some_and(|first| matches!(ir.kind(first), Kind::Array(_))) =>
            {
                self.define(call.site, self.written_args(call.site).get(1).copied());
            }
            None if self.is_runtime_forwarding(call.site) => {}
            None => self.sources.push(call),
        }
    }

    /// Returns whether a bundler's runtime merely forwards a call to Node's `require`. The original call is reported
    /// instead.
    fn is_runtime_forwarding(&self, site: Site) -> bool {
        let near = |shim: &NodeId| (site.call.0..site.call.0 + 8).contains(&shim.0);
        matches!(site.args, Args::Spread(_)) && self.survey.require_shims.iter().any(near)
            || !self.survey.tables.dependents.is_empty() && self.written_args(site).len() == 2
    }

    /// Queues each module of the catalog that a computed specifier may name.
    pub(super) fn enqueue_computed_module(&mut self, call: &Deferred) {
        let modules = |this: &Self, values: &[Value]| -> Vec<String> {
            let texts =
                values.iter().filter_map(|value| if let Value::Text(text) = value { text.as_text() } else { None });
            texts
                .filter(|name| APIS.module(name).is_some() || !this.imported_from(name).is_empty())
                .map(str::to_owned)
                .collect()
        };
        let specifiers = self.tracker.argument(call.site, 0, limits::VALUE_STEPS);
        if modules(self, &specifiers).is_empty() {
            return;
        }
        for (flow, values) in self.tracker.argument_by_caller(call.site, call.flow) {
            let flow = if values.len() > 1 { flow.at_least(Ambiguity::Merged) } else { flow };
            for name in modules(self, &values) {
                self.enqueue_module(&name, flow);
            }
        }
    }

    /// Queues the `require` function that a call of `createRequire` returns.
    pub(super) fn create_require(&mut self, site: Site, flow: FlowState) {
        let origin = Origin::Created(self.written_args(site).first().copied().unwrap_or(NodeId::NONE));
        self.enqueue(TrackedApi { origin, ..TrackedApi::new(APIS.named("require")) }, flow);
    }

    /// Reports a load whose target is not fully known. `pattern` is what is known of it.
    pub(super) fn dynamic_require(&mut self, api: &str, pattern: Option<&Pattern>, at: u32) {
        let known = pattern.filter(|pattern| !pattern.is_blank());
        let capability = Capability {
            reason: Reason::CapabilityDynamicRequire,
            api: api.to_owned(),
            specifier: known.map(Pattern::to_string),
        };
        let confidence = if known.is_some() { Confidence::LIKELY } else { Confidence::WEAK };
        self.findings.capability(capability, at, confidence, Vec::new());
    }

    /// Evaluates the target of a call that loads a file, and reports a load for each possible value.
    pub(super) fn report_load(&mut self, call: &Deferred) {
        let (ir, site) = (self.ir, call.site);
        let name = APIS[call.tracked.api].name.as_str();
        let args = self.written_args(site).to_vec();
        // A bound function has lost the arguments before the path.
        let place = if args.len() == 1 { 0 } else { APIS[call.tracked.api].target as usize };
        let (kind, api) = match call.role {
            _ if matches!(ir.kind(site.call), Kind::DynamicImport(_)) => (LoadKind::DynamicImport, None),
            Role::Require | Role::RequireElsewhere | Role::GetBuiltin => {
                (LoadKind::Require, Some(name).filter(|name| *name != "require"))
            }
            Role::RequireResolve => (LoadKind::RequireResolve, Some(name)),
            Role::Import => (LoadKind::DynamicImport, Some(name)),
            Role::ImportResolve => (LoadKind::ImportResolve, Some(name)),
            Role::Worker if self.run_worker_code(site) => return,
            Role::Worker | Role::Fork => (LoadKind::Script, Some(name)),
            Role::Loader(index) => (LoadKind::Loader(index), Some(name)),
            _ => {
                let template = args
                    .get(place)
                    .is_some_and(|&path| matches!(ir.kind(path), Kind::Concat { form: ConcatForm::Template, .. }));
                (LoadKind::Dlopen { template }, Some(name))
            }
        };
        let bases = self.bases(call);
        let targets = self.targets(site, place as u32, call.role);
        let one_of_several = targets.len() > 1 || bases.len() > 1;
        for target in targets {
            let skipped = target.as_text().is_some_and(|text| {
                self.is_bundled(&call.tracked, text)
                    || call.role == Role::GetBuiltin && catalog::builtin(text).is_none()
            });
            if target.is_dynamic() && matches!(kind, LoadKind::Require | LoadKind::DynamicImport) {
                let keyword = if kind == LoadKind::Require { "require" } else { "import" };
                self.dynamic_require(api.unwrap_or(keyword), Some(&target), ir[site.call].start);
            }
            if !skipped {
                for base in &bases {
                    let load = Load { base: base.clone(), one_of_several, ..Load::new(kind, target.clone(), api) };
                    self.report_target(load, site.call);
                }
            }
        }
    }

    /// Reports one load. The code in a `data:` URL is analysed, and left out of the target.
    fn report_target(&mut self, mut load: Load, node: NodeId) {
        if let Some(url) = load.target.as_text().filter(|text| text.starts_with("data:")) {
            self.import_data_url(url, node);
            load.target = Pattern::text(url.split_inclusive(',').next().unwrap_or(url));
        }
        self.findings.load(load, self.ir[node].start, Confidence::CERTAIN);
    }

    /// Returns the paths or specifiers that the argument at `place` may be, the constant ones first.
    fn targets(&mut self, site: Site, place: u32, role: Role) -> Vec<Pattern> {
        let mut values = self.tracker.argument(site, place, limits::VALUE_STEPS);
        if role == Role::RequireElsewhere {
            // `Module._preloadModules` takes a list.
            values = self.tracker.elements(values);
        }
        if let Role::Loader(_) = role {
            // `bindings()` has a default name, and `bindings({bindings: name})` takes options.
            values = self.tracker.options(values, &["bindings"], limits::VALUE_STEPS);
            if values.is_nothing() {
                return vec![Pattern::text("")];
            }
        }
        // The loader that found the path has an edge of its own.
        let values: Vec<_> = values.present().into_iter().filter(|value| !matches!(value, Value::Located)).collect();
        if values.is_empty() {
            return Vec::new();
        }
        // Many patterns for one place come from a helper that all sorts of text go through.
        const MOST_PATTERNS: usize = 8;
        let (mut patterns, mut constants): (Vec<_>, Vec<_>) =
            values.into_iter().collect::<Values>().paths().into_iter().partition(Pattern::is_dynamic);
        // `folder + '/a'` is no absolute path just because the folder has an empty default.
        if patterns.iter().any(Pattern::starts_unknown) {
            patterns.retain(|target| !target.prefix().starts_with('/'));
            constants.retain(|target| !target.prefix().starts_with('/'));
        }
        if patterns.len() > MOST_PATTERNS {
            patterns = vec![Pattern::covering(&patterns)];
        }
        [constants, patterns].concat()
    }

    /// Returns the files from which a load may resolve. `None` stands for this file.
    fn bases(&mut self, call: &Deferred) -> Vec<Option<Pattern>> {
        const MOST_BASES: usize = 8;
        let stated = match (call.role, self.written_args(call.site).to_vec().as_slice()) {
            (Role::RequireResolve, &[_, options, ..]) => self.search_folders(options),
            (Role::Require, &[argument]) => match self.resolve_options(argument) {
                Some(options) => self.search_folders(options),
                None => Vec::new(),
            },
            // `module.register` takes its parent as an argument or as an option.
            (Role::Import, &[_, parent, ..]) => {
                let parent = self.tracker.values(parent, limits::VALUE_STEPS);
                self.tracker.options(parent, &["parentURL"], limits::VALUE_STEPS).present().patterns()
            }
            _ => Vec::new(),
        };
        let rooted = |base: Pattern| match base.anchor() {
            _ if base.is_dynamic() => None,
            Anchor::Folder(_) | Anchor::Cwd(_) => Some(Some(base)),
            Anchor::None(_) if base.prefix().starts_with('.') => {
                Some(Some(Pattern::concat([&Part::Cwd.into(), &Pattern::text("/"), &base])))
            }
            _ => None,
        };
        match stated.into_iter().map(rooted).collect::<Option<Vec<_>>>() {
            Some(bases) if (1..=MOST_BASES).contains(&bases.len()) => bases,
            _ => vec![self.base(call)],
        }
    }

    /// Returns the options of the call `require.resolve(specifier, options)` that a node or its variable holds.
    fn resolve_options(&self, node: NodeId) -> Option<NodeId> {
        let ir = self.ir;
        let call = ir.var(node).and_then(|var| ir.first_value(var)).unwrap_or(node);
        let Kind::Call { callee, args, .. } = *ir.kind(call) else { return None };
        if ir.member(callee)?.1 == "resolve" { ir[args].get(1).copied() } else { None }
    }

    /// Returns the folders in the option `paths` of `require.resolve`, each with a `/` at its end.
    fn search_folders(&mut self, options: NodeId) -> Vec<Pattern> {
        let options = self.tracker.values(options, limits::VALUE_STEPS);
        let lists = self.tracker.options(options, &["paths"], limits::VALUE_STEPS);
        let [Value::Array(list)] = &lists[..] else { return Vec::new() };
        if !list.more.is_empty() {
            return Vec::new();
        }
        let folders = list.items.iter().flat_map(Values::paths);
        folders.map(|folder| Pattern::concat([&folder, &Pattern::text("/")])).collect()
    }

    /// Returns the file from which a `require` resolves, or `None` if that is this file.
    fn base(&mut self, call: &Deferred) -> Option<Pattern> {
        let searches_elsewhere = call.role == Role::RequireElsewhere
            || call.role == Role::RequireResolve && self.written_args(call.site).len() > 1;
        if searches_elsewhere {
            return Some(Part::Unknown.into());
        }
        let Origin::Created(from) = call.tracked.origin else { return None };
        match &self.tracker.values(from, limits::VALUE_STEPS).present().patterns()[..] {
            // Code for both module systems gives `import.meta.url` or `__filename`, or else a browser's location.
            files if files.iter().any(|file| file.anchor() == Anchor::File) => None,
            [only] => Some(only.clone()),
            _ => Some(Part::Unknown.into()),
        }
    }
}
