//! Imports, `require`, and the other calls that load a file.

use super::{Deferred, Finder, Held, Origin};
use crate::catalog::{self, APIS, BUNDLERS, Role};
use crate::js::facts::{Capability, Load, LoadKind};
use crate::js::ir::{ConcatForm, ImportForm, Kind, NodeId};
use crate::js::track::{Args, Doubt, Flow, Site, Value, Values};
use crate::limits;
use crate::record::{Confidence, Reason};
use crate::support::pattern::{Anchor, Part, Pattern};

impl Finder<'_, '_> {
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
                        self.hold_module(specifier, Flow::at(import));
                        self.seed_imported_require(import);
                    }
                }
                Kind::DynamicImport(specifier) => {
                    let site = Site { call: import, args: Args::One(specifier) };
                    self.require(Deferred {
                        held: Held::new(APIS.named("require")),
                        role: Role::Require,
                        site,
                        flow: Flow::at(import),
                    });
                }
                _ => {}
            }
        }
        for dependent in &self.survey.tables.dependents {
            let held = Held { origin: Origin::Bundled(dependent.dependencies), ..Held::new(APIS.named("require")) };
            self.hold(held, Flow::at(ir[ir[dependent.func].params][0]));
        }
    }

    /// A chunk of a bundle gets `require` from the chunk that holds the runtime.
    fn seed_imported_require(&mut self, import: NodeId) {
        let ir = self.ir;
        let Kind::Write { var, .. } = *ir.kind(ir[import].parent) else { return };
        for member in ir.reads(var).map(|read| ir[read].parent) {
            if let Kind::Write { var, .. } = *ir.kind(ir[member].parent)
                && BUNDLERS.is_imported_require(&ir[var].name)
            {
                self.hold(Held::new(APIS.named("require")), Flow::at(member));
            }
        }
    }

    /// `load('child_process')`, where `load` comes from another file, most likely gives that module.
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
                self.hold_module(specifier, Flow::at(call).doubted(Doubt::Guessed));
            }
        }
    }

    pub(super) fn hold_module(&mut self, specifier: &str, flow: Flow) {
        if let Some(api) = APIS.module(specifier) {
            self.hold(Held { specifier: Some(specifier.into()), ..Held::new(api) }, flow);
        }
    }

    pub(super) fn listed(&self, site: Site) -> &[NodeId] {
        if let Args::List(args) = site.args { &self.ir[args] } else { &[] }
    }

    fn is_bundled(&self, held: &Held, specifier: &str) -> bool {
        matches!(held.origin, Origin::Bundled(dependencies) if self.survey.tables.bundled(dependencies, specifier).is_some())
    }

    pub(super) fn require(&mut self, call: Deferred) {
        let ir = self.ir;
        let first =
            if let Args::One(only) = call.site.args { Some(only) } else { self.listed(call.site).first().copied() };
        match first.and_then(|first| ir.text(first)) {
            Some(specifier) if self.is_bundled(&call.held, specifier) => {}
            Some(specifier) => {
                self.hold_module(specifier, call.flow);
                self.sinks.push(call);
            }
            None if self.listed(call.site).len() > 1
                && first.is_some_and(|first| matches!(ir.kind(first), Kind::Array(_))) =>
            {
                self.define(call.site, self.listed(call.site).get(1).copied());
            }
            None if self.is_runtime_forwarding(call.site) => {}
            None => self.sources.push(call),
        }
    }

    /// Whether a bundler's runtime passes a call on to Node's `require`. The call itself is seen where it is made.
    fn is_runtime_forwarding(&self, site: Site) -> bool {
        let near = |shim: &NodeId| (site.call.0..site.call.0 + 8).contains(&shim.0);
        matches!(site.args, Args::Spread(_)) && self.survey.require_shims.iter().any(near)
            || !self.survey.tables.dependents.is_empty() && self.listed(site).len() == 2
    }

    pub(super) fn hold_computed_module(&mut self, call: &Deferred) {
        let modules = |values: &[Value]| -> Vec<String> {
            let texts =
                values.iter().filter_map(|value| if let Value::Text(text) = value { text.as_text() } else { None });
            texts.filter(|name| APIS.module(name).is_some()).map(str::to_owned).collect()
        };
        if modules(&self.tracker.argument(call.site, 0, limits::VALUE_STEPS)).is_empty() {
            return;
        }
        for (flow, values) in self.tracker.argument_by_caller(call.site, call.flow) {
            let flow = if values.len() > 1 { flow.doubted(Doubt::Shared) } else { flow };
            modules(&values).iter().for_each(|name| self.hold_module(name, flow));
        }
    }

    pub(super) fn create_require(&mut self, site: Site, flow: Flow) {
        let origin = Origin::Created(self.listed(site).first().copied().unwrap_or(NodeId::NONE));
        self.hold(Held { origin, ..Held::new(APIS.named("require")) }, flow);
    }

    /// `require` itself goes to code that can load anything with it.
    pub(super) fn require_escapes(&mut self, held: &Held, at: u32) {
        if !matches!(held.origin, Origin::Bundled(_)) && self.survey.bundler.is_none() {
            self.dynamic_require(&APIS[held.api].name, None, at);
        }
    }

    fn dynamic_require(&mut self, api: &str, pattern: Option<&Pattern>, at: u32) {
        let known = pattern.filter(|pattern| !pattern.is_blank());
        let capability = Capability {
            reason: Reason::CapabilityDynamicRequire,
            api: api.to_owned(),
            specifier: known.map(Pattern::to_string),
        };
        self.findings.capability(
            capability,
            at,
            if known.is_some() { Confidence::LIKELY } else { Confidence::WEAK },
            Vec::new(),
        );
    }

    pub(super) fn report_load(&mut self, call: &Deferred) {
        let (ir, site) = (self.ir, call.site);
        let name = APIS[call.held.api].name.as_str();
        let args = self.listed(site).to_vec();
        let place = usize::from(call.role == Role::Dlopen && args.len() != 1);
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
        let base = self.base(call);
        let targets = self.targets(site, place as u32, kind);
        let one_of_several = targets.len() > 1;
        for target in targets {
            let skipped = target.as_text().is_some_and(|text| {
                self.is_bundled(&call.held, text) || call.role == Role::GetBuiltin && catalog::builtin(text).is_none()
            });
            if target.is_dynamic() && matches!(kind, LoadKind::Require | LoadKind::DynamicImport) {
                self.dynamic_require(
                    api.unwrap_or(if kind == LoadKind::Require { "require" } else { "import" }),
                    Some(&target),
                    ir[site.call].start,
                );
            }
            if !skipped {
                self.report_target(
                    Load { base: base.clone(), one_of_several, ..Load::new(kind, target, api) },
                    site.call,
                );
            }
        }
    }

    fn report_target(&mut self, mut load: Load, node: NodeId) {
        if let Some(url) = load.target.as_text().filter(|text| text.starts_with("data:")) {
            self.import_data_url(url, node);
            load.target = Pattern::text(url.split_inclusive(',').next().unwrap_or(url));
        }
        self.findings.load(load, self.ir[node].start, Confidence::CERTAIN);
    }

    fn targets(&mut self, site: Site, place: u32, kind: LoadKind) -> Vec<Pattern> {
        let mut values = self.tracker.argument(site, place, limits::VALUE_STEPS);
        if let LoadKind::Loader(_) = kind {
            // `bindings()` has a default name, and `bindings({bindings: name})` takes options.
            values = self.tracker.option(values, "bindings");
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
        const TELLING: usize = 8;
        let (mut patterns, mut constants): (Vec<_>, Vec<_>) =
            values.into_iter().collect::<Values>().paths().into_iter().partition(Pattern::is_dynamic);
        // `folder + '/a'` is no absolute path just because the folder has an empty default.
        if patterns.iter().any(Pattern::starts_unknown) {
            [&mut patterns, &mut constants]
                .into_iter()
                .for_each(|targets| targets.retain(|target| !target.prefix().starts_with('/')));
        }
        if patterns.len() > TELLING {
            patterns = vec![Pattern::covering(&patterns)];
        }
        [constants, patterns].concat()
    }

    /// The file that a `require` starts from, where that is not this one.
    fn base(&mut self, call: &Deferred) -> Option<Pattern> {
        let searches_elsewhere = call.role == Role::RequireElsewhere
            || call.role == Role::RequireResolve && self.listed(call.site).len() > 1;
        match call.held.origin {
            _ if searches_elsewhere => Some(Part::Unknown.into()),
            Origin::Created(from) => {
                let files = self.tracker.values(from, limits::VALUE_STEPS).present().patterns();
                // Code for both module systems gives `import.meta.url` or `__filename`, or else a browser's location.
                let own = files.iter().any(|file| file.anchor() == Anchor::File);
                (!own).then(|| if let [only] = &files[..] { only.clone() } else { Part::Unknown.into() })
            }
            _ => None,
        }
    }
}
