//! Reads the routes of Fastify. A route's prefix comes from the `register` calls around its plugin, or from the folder
//! that its file is loaded from.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::{Framework, METHODS, MOST_ROUTES, Reader, Route, joined};
use crate::repo::describe::program::{External, Handlers, NodeRef, Plugin, Step, Value};
use crate::repo::describe::shape;
use crate::support::path;

/// The options of a route that hold functions, in the order in which they run.
const HOOKS: [&str; 7] =
    ["onRequest", "preParsing", "preValidation", "preHandler", "preSerialization", "onSend", "errorHandler"];

/// The place of a plugin in the server.
#[derive(Clone, Default)]
struct Scope {
    prefix: String,
    /// The plugins around it whose hooks stay inside them, the outermost first.
    plugins: Vec<NodeRef>,
    /// For a file of hooks, the folder whose routes they apply to.
    folder: Option<String>,
}

struct Servers<'r> {
    reader: Reader<'r>,
    /// The functions that are given to `fastify-plugin`. Such a plugin shares its parent's prefix and hooks.
    open_plugins: BTreeSet<NodeRef>,
    /// What each call of `register` loads from a folder.
    autoloaded: RefCell<BTreeMap<NodeRef, Rc<Vec<Plugin>>>>,
}

/// Returns the routes that some options describe. `call` has the method and arguments of a shorthand such as `get(…)`.
fn of_options(
    reader: Reader,
    prefix: &str,
    node: NodeRef,
    options: &[Value],
    call: Option<(&str, &[NodeRef])>,
) -> Vec<Route> {
    let program = reader.program;
    let mut code = Handlers::default();
    for name in HOOKS {
        // A hook is often a decorator of the server, which no value shows.
        code.extend(Handlers {
            is_partial: false,
            has_external: false,
            ..program.handlers(&program.option(options, name))
        });
    }
    code.extend(program.handlers(&program.option(options, "handler")));
    code.settings.extend(program.arguments(node));
    let (methods, paths) = match call {
        Some((method, [path, .., handler])) => {
            code.extend(reader.handlers(&[*handler]));
            (vec![method.to_owned()], reader.paths(*path))
        }
        _ => {
            let paths = ["url", "path"].iter().flat_map(|name| program.option(options, name)).collect();
            (program.texts(&program.option(options, "method")), reader.paths_among(paths, node))
        }
    };
    if methods.is_empty() || paths.is_empty() || methods == ["*"] {
        reader.gap(node, "the method or path of this route is computed");
        return Vec::new();
    }
    let schema = shape::constant(program, &program.option(options, "schema"));
    let route = |path: &String, method: &String| Route {
        schema: schema.clone(),
        ..reader.route(Framework::Fastify, method, joined(prefix, path), node, &code)
    };
    paths.iter().flat_map(|path| methods.iter().map(move |method| route(path, method))).take(MOST_ROUTES).collect()
}

/// Returns the routes that a method call on a server adds.
pub(super) fn of_call(reader: Reader, prefix: &str, method: &str, call: NodeRef) -> Vec<Route> {
    let arguments = reader.program.arguments(call);
    let options: Vec<_> = arguments.iter().flat_map(|&argument| reader.program.values(argument)).collect();
    if method == "route" {
        of_options(reader, prefix, call, &options, None)
    } else if (METHODS.contains(&method) || method == "*") && arguments.len() > 1 {
        of_options(reader, prefix, call, &options, Some((method, &arguments)))
    } else {
        Vec::new()
    }
}

impl Servers<'_> {
    /// Returns the plugins that a call of `register` loads from a folder, and adds a gap if they are not certain.
    fn plugins_of(&self, call: NodeRef) -> Rc<Vec<Plugin>> {
        let find = || {
            let Some(loaded) = self.reader.program.autoloaded(call) else { return Rc::default() };
            if !loaded.computed.is_empty() {
                let names = loaded.computed.join(" and ");
                self.reader
                    .gap(call, format!("the option {names} is computed, so the files and prefixes here may differ"));
            }
            Rc::new(loaded.plugins)
        };
        self.autoloaded.borrow_mut().entry(call).or_insert_with(find).clone()
    }

    /// Moves a scope into the plugin `function` that a call registers.
    fn enter(&self, scope: &mut Scope, call: NodeRef, function: NodeRef) {
        let program = self.reader.program;
        let plugins = self.plugins_of(call);
        let loaded = plugins.iter().find(|plugin| program.handlers(&plugin.values).functions.contains(&function));
        if let Some(Plugin { file, is_hooks: true, .. }) = loaded {
            scope.folder = Some(path::parent(&program.modules[*file].source.path).to_owned());
            return;
        }
        if self.open_plugins.contains(&function) {
            return;
        }
        let options: Vec<_> = program.argument_values(call, 1);
        let own = match loaded {
            Some(plugin) => plugin.prefix.clone(),
            None => self.reader.paths_among(program.option(&options, "prefix"), call).pop().unwrap_or_default(),
        };
        if own.contains('*') || options.iter().any(Value::is_unknown) {
            self.reader.gap(call, "the prefix of this plugin is computed");
        }
        scope.prefix = joined(&scope.prefix, &own);
        scope.plugins.push(function);
    }

    /// Returns the scope of the server that a chain ends on, or `None` if it ends on a request or a reply.
    fn scope(&self, chain: &External) -> Option<Scope> {
        let (first, _) = chain.calls().next()?;
        if !matches!(first, "" | "fastify" | "FastifyInstance") {
            return None;
        }
        let mut scope = Scope::default();
        for (index, step) in chain.steps.iter().enumerate() {
            match &chain.steps[index.saturating_sub(2)..=index] {
                [Step::Member(name), Step::Call(call), Step::CallbackParam { function, index: 0 }]
                    if name == "register" =>
                {
                    self.enter(&mut scope, *call, *function);
                }
                [.., Step::CallbackParam { .. }] => return None,
                // A decorator such as `server.cache` has methods of its own.
                _ if matches!((step, chain.steps.get(index + 1)), (Step::Member(_), Some(Step::Member(_)))) => {
                    return None;
                }
                _ => {}
            }
        }
        Some(scope)
    }
}

/// Returns the routes of Fastify.
pub(super) fn all(reader: Reader) -> Vec<Route> {
    let program = reader.program;
    let wrappers = program.external_calls.iter().filter(|(_, callee)| callee.root == "fastify-plugin");
    let wrapped = wrappers.filter_map(|(call, _)| program.arguments(*call).first().copied());
    let open_plugins = wrapped.flat_map(|plugin| program.functions(&program.values(plugin))).collect();
    let servers = Servers { reader, open_plugins, autoloaded: RefCell::default() };

    let (mut routes, mut hooks) = (Vec::new(), Vec::new());
    reader.each_call(
        |framework| framework == Framework::Fastify,
        |call, callee, method| {
            let Some(scope) = servers.scope(callee) else { return };
            let mut added = of_call(reader, &scope.prefix, method, call);
            if matches!(
                method,
                "addHook" | "setErrorHandler" | "setNotFoundHandler" | "decorate" | "decorateRequest" | "decorateReply"
            ) {
                hooks.push((scope.clone(), reader.handlers(&program.arguments(call))));
            }
            // A file may export the options of one route in place of a plugin.
            for Plugin { values, prefix, .. } in servers.plugins_of(call).iter() {
                if let Some(node) = values.iter().find_map(Value::literal)
                    && !program.option(values, "method").is_empty()
                {
                    added.extend(of_options(reader, &joined(&scope.prefix, prefix), node, values, None));
                }
            }
            if let Some((_, made)) =
                callee.calls().next().filter(|&(_, made)| !added.is_empty() && !program.is_call(made))
            {
                reader.gap(made, "where this plugin is registered is not known, so its paths may have a prefix");
            }
            routes.extend(added.into_iter().map(|route| (scope.clone(), route)));
        },
    );
    for (scope, route) in &mut routes {
        for (outer, code) in &hooks {
            let is_in_folder = |folder: &String| path::below(folder, &program.source(route.node).path).is_some();
            if scope.plugins.starts_with(&outer.plugins) && outer.folder.as_ref().is_none_or(is_in_folder) {
                route.shared.extend(code.clone());
            }
        }
    }
    routes.into_iter().map(|(_, route)| route).collect()
}
