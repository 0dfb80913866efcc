//! Reads the routes of Express, Koa and Hono from calls such as `router.get(path, handler)`. A route's prefix comes from
//! the calls that mount its router in another.

use std::collections::BTreeMap;

use super::{Framework, METHODS, MOST_ROUTES, Reader, Route, framework_of, joined};
use crate::js::ir::Kind;
use crate::repo::describe::program::{External, Handlers, NodeRef, Step, Value};

/// An app or a router.
#[derive(Clone, Copy)]
struct Router {
    /// The call that made it, or else its type.
    made: NodeRef,
    /// It can serve requests without being mounted.
    is_app: bool,
}

/// One place where a router is mounted.
#[derive(Clone)]
struct Mount {
    paths: Vec<String>,
    parent: Option<Router>,
}

/// What the code does with a router, apart from adding routes.
#[derive(Default)]
struct Setup {
    mounts: Vec<Mount>,
    /// The prefix that a router of Koa gives to its own routes.
    prefix: Option<Vec<String>>,
    middleware: Handlers,
}

struct Routers<'r> {
    reader: Reader<'r>,
    /// By the call that made the router.
    setups: BTreeMap<NodeRef, Setup>,
}

/// Returns the app or router that a chain of calls starts with.
fn router_of(chain: &External) -> Option<Router> {
    let (name, made) = chain.calls().next()?;
    let is_made = match framework_of(chain)? {
        Framework::Express => matches!(name, "" | "Router" | "IRouter" | "Express" | "Application"),
        Framework::Koa => matches!(name, "" | "Router"),
        Framework::Hono => name == "Hono",
        _ => false,
    };
    let is_request = chain.steps.iter().any(|step| matches!(step, Step::CallbackParam { .. }));
    let is_app = !name.ends_with("Router") && !chain.package().ends_with("router");
    if is_made && !is_request { Some(Router { made, is_app }) } else { None }
}

/// Returns each path of `inner` under each path of `outer`.
fn nested(outer: &[String], inner: &[String]) -> Vec<String> {
    outer.iter().flat_map(|outer| inner.iter().map(|inner| joined(outer, inner))).take(MOST_ROUTES).collect()
}

impl Routers<'_> {
    fn is_path(&self, argument: NodeRef) -> bool {
        let program = self.reader.program;
        matches!(program.kind(argument), Kind::Regex { .. })
            || program.flattened(argument).iter().any(|value| matches!(value, Value::Text(_) | Value::Pattern(_)))
    }

    /// Returns the prefixes that Hono's `basePath` adds within a chain of calls.
    fn base_paths(&self, chain: &External) -> Vec<String> {
        let calls = chain.calls().filter(|(name, _)| *name == "basePath");
        let paths = calls.filter_map(|(_, call)| self.reader.program.arguments(call).first().copied());
        paths.fold(vec![String::new()], |outer, path| nested(&outer, &self.reader.paths(path)))
    }

    /// Returns the routers in an argument, each with the paths that `koa-mount` puts it under.
    fn routers_in(&self, argument: NodeRef) -> Vec<(Router, Vec<String>)> {
        let program = self.reader.program;
        let mut all = Vec::new();
        for chain in program.flattened(argument).iter().filter_map(Value::external) {
            if chain.package() == "koa-mount"
                && let Some((_, call)) = chain.calls().next()
                && let [path, inner] = program.arguments(call)[..]
            {
                let routers = program.values(inner).into_iter().filter_map(|value| router_of(value.external()?));
                all.extend(routers.map(|router| (router, self.reader.paths(path))));
            } else if chain.calls().all(|(name, _)| name != "allowedMethods") {
                all.extend(router_of(chain).map(|router| (router, vec![String::new()])));
            }
        }
        all
    }

    /// Returns the argument that is the path in a call of `use`, and the routers that the call mounts.
    fn mounted(&self, call: NodeRef) -> (Option<NodeRef>, Vec<(Router, Vec<String>)>) {
        let (program, args) = (self.reader.program, self.reader.program.arguments(call));
        let routers: Vec<_> = args.iter().flat_map(|&arg| self.routers_in(arg)).collect();
        let [first, _, ..] = args[..] else { return (None, routers) };
        // An unknown value before a router is taken for a path, unless it looks like middleware.
        let may_be_path = !program.is_call(first)
            && !routers.is_empty()
            && self.reader.handlers(&[first]).functions.is_empty()
            && program.flattened(first).iter().filter_map(Value::external).all(|outside| outside.root == "process");
        ((self.is_path(first) || may_be_path).then_some(first), routers)
    }

    /// Records what a call that adds no route does to a router.
    fn set_up(&mut self, call: NodeRef, callee: &External, method: &str) {
        let (reader, parent) = (self.reader, router_of(callee));
        let args = reader.program.arguments(call);
        let is_mount = method == "use" || method == "route" && framework_of(callee) == Some(Framework::Hono);
        if is_mount {
            let (path, children) = self.mounted(call);
            let own = path.map_or(vec![String::new()], |path| reader.paths(path));
            let paths = nested(&self.base_paths(callee), &own);
            let others: Vec<_> = args.into_iter().filter(|&arg| self.routers_in(arg).is_empty()).collect();
            let middleware = reader.handlers(&others);
            if let (Some(parent), true) = (parent, children.is_empty() && path.is_none()) {
                self.setups.entry(parent.made).or_default().middleware.extend(middleware.clone());
            }
            for (child, inner) in children {
                let setup = self.setups.entry(child.made).or_default();
                setup.mounts.push(Mount { paths: nested(&paths, &inner), parent });
                setup.middleware.extend(middleware.clone());
            }
        } else if let (Some(router), Some(&first)) = (parent, args.first()) {
            let setup = self.setups.entry(router.made).or_default();
            match method {
                "prefix" => setup.prefix = Some(reader.paths(first)),
                "param" | "onError" | "notFound" => setup.middleware.extend(reader.handlers(&args)),
                _ => {}
            }
        }
    }

    /// Returns the full prefixes of a router's routes, and adds its middleware and that of the routers above it to
    /// `shared`. `depth` ends a cycle of mounts.
    fn prefixes(&self, Router { made, is_app }: Router, depth: usize, shared: &mut Handlers) -> Vec<String> {
        let (program, none) = (self.reader.program, Setup::default());
        let setup = self.setups.get(&made).unwrap_or(&none);
        shared.extend(setup.middleware.clone());
        let options: Vec<_> = program.arguments(made).into_iter().flat_map(|arg| program.values(arg)).collect();
        let mut own =
            setup.prefix.clone().unwrap_or_else(|| self.reader.paths_among(program.option(&options, "prefix"), made));
        if own.is_empty() {
            own.push(String::new());
        }
        if setup.mounts.is_empty() || depth >= 8 {
            if !is_app || !program.is_call(made) {
                self.reader.gap(made, "where this router is mounted is not known, so its paths may have a prefix");
            }
            return own;
        }
        let mut all = Vec::new();
        for Mount { paths, parent } in setup.mounts.iter().take(8) {
            let above = parent.map_or(vec![String::new()], |parent| self.prefixes(parent, depth + 1, shared));
            all.extend(nested(&above, paths));
        }
        nested(&all, &own)
    }

    /// Returns the routes that a method call on an app or a router adds.
    fn of_call(&self, call: NodeRef, callee: &External, method: &str) -> Option<Vec<Route>> {
        let (reader, framework, router) = (self.reader, framework_of(callee)?, router_of(callee)?);
        let mut args = reader.program.arguments(call);
        let methods = match (method, framework) {
            ("on", Framework::Hono) if args.len() > 2 => reader.paths(args.remove(0)),
            ("del", _) => vec!["delete".to_owned()],
            // `use` is a route only if it has a path and mounts no router.
            ("use", _) if matches!(self.mounted(call), (Some(_), children) if children.is_empty()) => {
                vec![method.to_owned()]
            }
            _ if METHODS.contains(&method) || method == "*" => vec![method.to_owned()],
            _ => return None,
        };
        // The path may come from an earlier call in the chain: `route(path)` in Express, and any route in Hono.
        let first_argument = |(_, earlier): (&str, NodeRef)| reader.program.arguments(earlier).first().copied();
        let inherited = match framework {
            Framework::Express => callee.calls().rfind(|(name, _)| *name == "route").and_then(first_argument),
            Framework::Hono if !self.is_path(*args.first()?) => {
                let routes = callee.calls().filter(|(name, _)| METHODS.contains(name));
                routes.filter_map(first_argument).rfind(|&path| self.is_path(path))
            }
            _ => None,
        };
        let (path, handlers) = match (inherited, &args[..]) {
            (Some(path), handlers) => (path, handlers),
            // Koa takes a route's name before its path.
            (None, [_, path, handlers @ ..]) if framework == Framework::Koa && self.is_path(*path) => (*path, handlers),
            (None, [path, handlers @ ..]) if !handlers.is_empty() => (*path, handlers),
            _ => return None,
        };
        if methods.iter().any(|method| method == "*") {
            reader.gap(call, "the method of this route is computed");
            return None;
        }
        let names_router =
            |name: &str| name.to_lowercase().ends_with("router") || name.to_lowercase().ends_with("routes");
        if method == "use"
            && handlers.last().and_then(|last| reader.program.ir(call).last_name(last.id)).is_some_and(names_router)
        {
            reader.gap(call, "the router that is mounted here is not found");
            return None;
        }
        let (code, mut shared) = (reader.handlers(handlers), Handlers::default());
        let prefixes = nested(&self.prefixes(router, 0, &mut shared), &self.base_paths(callee));
        let mut all = Vec::new();
        for path in nested(&prefixes, &reader.paths(path)) {
            for method in &methods {
                all.push(Route {
                    shared: shared.clone(),
                    ..reader.route(framework, method, path.clone(), call, &code)
                });
            }
        }
        Some(all)
    }
}

/// Returns the routes of Express, Koa and Hono.
pub(super) fn all(reader: Reader) -> Vec<Route> {
    let is_wanted = |framework| framework != Framework::Fastify;
    let mut routers = Routers { reader, setups: BTreeMap::new() };
    reader.each_call(is_wanted, |call, callee, method| routers.set_up(call, callee, method));
    let mut all = Vec::new();
    reader.each_call(is_wanted, |call, callee, method| {
        all.extend(routers.of_call(call, callee, method).unwrap_or_default())
    });
    all
}
