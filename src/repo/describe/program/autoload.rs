//! Models `@fastify/autoload`, which registers each file of a folder as a plugin, under the path of its subfolder.

use regex::RegexBuilder;

use super::Program;
use super::value::{External, NodeRef, Object, Step, Value};
use crate::catalog::{self, DESCRIBE};
use crate::js::ir::{Kind, NodeId};
use crate::support::path;

/// A file that is loaded from a folder.
pub struct Plugin {
    pub file: usize,
    /// What it exports: a function, or the options of one route.
    pub values: Vec<Value>,
    pub prefix: String,
    /// It adds hooks to the plugins in its folder.
    pub is_hooks: bool,
}

/// What one `register(autoload, options)` loads.
#[derive(Default)]
pub struct Autoloaded {
    /// The rooted path of the folder, or nothing if that is computed.
    pub folder: String,
    pub plugins: Vec<Plugin>,
    /// The options that are computed. The plugins are those that load without them.
    pub computed: Vec<&'static str>,
}

/// The options of one call, and which of them could not be read.
struct Options<'p> {
    program: &'p Program,
    values: Vec<Value>,
    computed: Vec<&'static str>,
}

/// Tells whether a path fits one of the options that select files.
type Filter = Box<dyn Fn(&str) -> bool>;

impl Options<'_> {
    /// Returns the value of an option if it is set and `read` understands it.
    fn get<T>(&mut self, name: &'static str, read: impl Fn(&Value) -> Option<T>) -> Option<T> {
        let values = self.program.option(&self.values, name);
        let value = if let [only] = &values[..] { read(only) } else { None };
        if value.is_none() && !values.is_empty() {
            self.computed.push(name);
        }
        value
    }

    fn flag(&mut self, name: &'static str) -> Option<bool> {
        self.get(name, |value| if let Value::Bool(flag) = value { Some(*flag) } else { None })
    }

    /// Reads an option that is a regular expression or a text to look for.
    fn filter(&mut self, name: &'static str) -> Option<Filter> {
        let program = self.program;
        let field = self.values.iter().flat_map(|options| program.fields(options, Some(name)).found).last()?;
        if let Kind::Regex { source, ignore_case, .. } = program.kind(field.value)
            && let Ok(regex) = RegexBuilder::new(source).case_insensitive(*ignore_case).build()
        {
            return Some(Box::new(move |path| regex.is_match(path)));
        }
        let text = self.get(name, |value| value.text().map(str::to_owned))?;
        Some(Box::new(move |path| path.contains(&text)))
    }
}

fn stem(file: &str) -> &str {
    path::name(file).rsplit_once('.').map_or(file, |(stem, _)| stem)
}

impl Program {
    /// Returns whether a call is `register(autoload, …)`.
    fn registers_autoload(&self, call: NodeRef) -> bool {
        let Some((_, "register", &[plugin, _])) = self.ir(call).method_call(call.id) else { return false };
        let is_autoloader = |value: &Value| {
            value.external().is_some_and(|outside| catalog::matches_any(&DESCRIBE.autoloaders, outside.package()))
        };
        self.values(call.to(plugin)).iter().any(is_autoloader)
    }

    /// Returns a Fastify server for a parameter on which a function registers the autoloader. The command `fastify start`
    /// calls such a function, so the codebase has no call that shows what it gets.
    pub(super) fn autoloading_server(&self, parameter: NodeRef) -> Option<Value> {
        let ir = self.ir(parameter);
        if !self.modules[parameter.file].autoloads {
            return None;
        }
        let call_of = |(_, method): (&str, NodeId)| Some(parameter.to(ir.call_of(method)?.0));
        let mut calls = ir.accessed_properties(parameter.id).into_iter().filter_map(call_of);
        let call = calls.find(|&call| self.registers_autoload(call))?;
        Some(External::of("fastify").external()?.then(Step::Call(call)))
    }

    /// Returns what a call loads, or `None` if it does not register the autoloader.
    pub fn autoloaded(&self, call: NodeRef) -> Option<Autoloaded> {
        if !self.registers_autoload(call) {
            return None;
        }
        let mut options = Options { program: self, values: self.values(self.arguments(call)[1]), computed: Vec::new() };
        let folder = options.get("dir", |value| Some(value.pattern()).filter(|folder| !folder.contains('*')));
        let Some(folder) = folder.map(|folder| path::join("/", &folder)) else {
            return Some(Autoloaded { computed: vec!["dir"], ..Autoloaded::default() });
        };
        let shared = self.option(&self.option(&options.values, "options"), "prefix").first().map(Value::pattern);
        let names_folders = options.flag("dirNameRoutePrefix").unwrap_or(true);
        let appends = options.flag("appendAutoPrefix").unwrap_or(false);
        let has_parameters = options.flag("routeParams").unwrap_or(false);
        let has_hooks = options.flag("autoHooks").unwrap_or(false);
        let hooks_pattern = options.filter("autoHooksPattern");
        let is_hooks = |file: &str| match &hooks_pattern {
            Some(fits) => fits(path::name(file)),
            None => stem(file).to_lowercase().replace(['_', '.'], "") == "autohooks",
        };

        let mut plugins = Vec::new();
        for file in self.plugin_files(&folder, &mut options, is_hooks) {
            let own_path = &self.modules[file].source.path;
            let is_hooks = is_hooks(own_path);
            let module = [Value::from(Object::Namespace(file))];
            let values = self.member(&module[0], &"default".into());
            let holders = [&values[..], &module].concat();
            let text = |holders: &[Value], name| self.option(holders, name).first().map(Value::pattern);
            if is_hooks && !has_hooks || self.option(&holders, "autoload").contains(&Value::Bool(false)) {
                continue;
            }
            let subfolder = path::below(&folder, path::parent(own_path)).filter(|_| names_folders).unwrap_or_default();
            let own = match text(&holders, "autoPrefix") {
                Some(own) if appends => format!("{subfolder}/{own}"),
                Some(own) => own,
                None => subfolder.to_owned(),
            };
            let start = shared.clone().or_else(|| text(&self.option(&holders, "autoConfig"), "prefix"));
            let mut prefix =
                text(&holders, "prefixOverride").unwrap_or_else(|| format!("{}/{own}", start.unwrap_or_default()));
            if has_parameters {
                prefix = if prefix.contains("__") { prefix.replace("__", ":") } else { prefix.replace("/_", "/:") };
            }
            plugins.push(Plugin { file, values, prefix, is_hooks });
        }
        Some(Autoloaded { folder, plugins, computed: options.computed })
    }

    /// Returns the modules in a folder that the options select. An index file hides the other plugins beside it.
    fn plugin_files(&self, folder: &str, options: &mut Options, is_hooks: impl Fn(&str) -> bool) -> Vec<usize> {
        let most_depth = options.get("maxDepth", Value::number).unwrap_or(f64::INFINITY);
        let [ignored_entry, ignored, wanted, script, index] =
            ["ignorePattern", "ignoreFilter", "matchFilter", "scriptPattern", "indexPattern"]
                .map(|name| options.filter(name));
        let is_index = |file: &str| index.as_ref().map_or(stem(file) == "index", |fits| fits(path::name(file)));
        let inside = self.own().filter_map(|(file, module)| Some((file, path::below(folder, &module.source.path)?)));
        let inside: Vec<_> = inside.map(|(file, inner)| (file, format!("/{inner}"))).collect();
        let is_selected = |inner: &str| {
            let has_index =
                inside.iter().any(|(_, other)| path::parent(other) == path::parent(inner) && is_index(other));
            let is_ignored_entry = |entry: &str| {
                entry != "/" && ignored_entry.as_ref().is_some_and(|fits| fits(&entry[1..]) || fits(path::name(entry)))
            };
            (is_index(inner) || !has_index || is_hooks(inner))
                && (inner.matches('/').count() - 1) as f64 <= most_depth
                && script.as_ref().is_none_or(|fits| is_index(inner) || fits(path::name(inner)))
                && !path::ancestors(inner).any(is_ignored_entry)
                && !ignored.as_ref().is_some_and(|fits| fits(inner))
                && wanted.as_ref().is_none_or(|fits| fits(inner))
        };
        inside.iter().filter(|(_, inner)| is_selected(inner)).map(|(file, _)| *file).collect()
    }
}
