//! Reads the routes of Express and Fastify from calls such as `app.get(path, handler)`. A route's prefix comes from the
//! `use` calls that mount its router, or from the `register` calls around its plugin.

use std::collections::{BTreeMap, BTreeSet};

use super::{Framework, METHODS, Origin, Route, joined, paths};
use crate::repo::describe::gap::{GapKind, Gaps};
use crate::repo::describe::program::{External, NodeRef, Program, Step, Value};
use crate::repo::describe::shape;

struct Routers<'r> {
    program: &'r Program,
    gaps: &'r Gaps,
    /// Where each app or router of Express is mounted, by the call that made it.
    mounts: BTreeMap<NodeRef, Vec<Mount>>,
}

/// The call that made an app or a router, and whether it is an app.
type Router = (NodeRef, bool);

/// The paths that one `use` mounts a router under, and the parent router if that is known.
type Mount = (Vec<String>, Option<Router>);

/// Returns the Express app or router that a chain of calls starts with.
fn router_of(chain: &External) -> Option<Router> {
    if chain.package() != "express" || chain.steps.iter().any(|step| matches!(step, Step::CallbackParam { .. })) {
        return None;
    }
    let (name, made) = chain.calls().next()?;
    matches!(name, "" | "Router" | "IRouter" | "Express" | "Application").then_some((made, !name.ends_with("Router")))
}

impl Routers<'_> {
    fn gap(&self, at: NodeRef, message: &str) {
        self.gaps.at(GapKind::Route, self.program.cite(at), message);
    }

    /// Returns the functions among the arguments of a route, also those in arrays and in Fastify's hook options.
    fn handlers(&self, args: &[NodeRef]) -> Vec<NodeRef> {
        let (program, mut all) = (self.program, Vec::new());
        for &arg in args {
            // What a wrapper such as `catchErrors(handler)` is given runs too.
            let wrapped = program.arguments(arg).into_iter().flat_map(|inner| program.values(inner));
            let values: Vec<_> = program.values(arg).into_iter().chain(wrapped).collect();
            let listed = values.iter().filter(|value| program.is_list(value)).flat_map(|list| program.elements(list));
            let hooks = ["onRequest", "preValidation", "preHandler", "handler"]
                .iter()
                .flat_map(|name| program.option(&values, name));
            all.extend(program.functions(&listed.chain(hooks).chain(values.iter().cloned()).collect::<Vec<_>>()));
        }
        all
    }

    /// Returns the paths of a call of `use`, if it names any, and the routers that it mounts.
    fn mounted(&self, call: NodeRef) -> (Option<Vec<String>>, Vec<Router>) {
        let (program, args) = (self.program, self.program.arguments(call));
        let values = args.iter().flat_map(|&arg| program.flattened(arg));
        let routers: Vec<_> = values.filter_map(|value| router_of(value.external()?)).collect();
        let [first, _, ..] = args[..] else { return (None, routers) };
        // An unknown value before a router is taken for a path, unless it looks like middleware.
        let may_be_path = !program.is_call(first) && !routers.is_empty() && self.handlers(&[first]).is_empty();
        let values = program.flattened(first);
        let is_path = values.iter().any(|value| matches!(value, Value::Text(_) | Value::Pattern(_)))
            || may_be_path && values.iter().filter_map(Value::external).all(|outside| outside.root == "process");
        (is_path.then(|| paths(program, first, self.gaps)), routers)
    }

    /// Returns the full paths that a router is mounted under. `depth` ends a cycle of mounts.
    fn express_prefixes(&self, (router, is_app): Router, depth: usize) -> Vec<String> {
        let program = self.program;
        let (Some(mounts), ..8) = (self.mounts.get(&router), depth) else {
            if !is_app || !program.is_call(router) {
                self.gap(router, "where this router is mounted is not known, so its paths may have a prefix");
            }
            return vec![String::new()];
        };
        let mut all = Vec::new();
        for (own, parent) in mounts {
            let above = parent.map_or(vec![String::new()], |parent| self.express_prefixes(parent, depth + 1));
            all.extend(above.iter().flat_map(|above| own.iter().map(|own| joined(above, own))).take(64));
        }
        all.truncate(64);
        all
    }

    /// Returns whether a function is given to `fastify-plugin`, which makes Fastify ignore its prefix.
    fn is_wrapped_plugin(&self, function: NodeRef) -> bool {
        let program = self.program;
        let wrappers = program.external_calls.iter().filter(|(_, callee)| callee.root == "fastify-plugin");
        let mut plugins = wrappers.filter_map(|(call, _)| program.arguments(*call).first().copied());
        plugins.any(|plugin| program.functions(&program.values(plugin)).contains(&function))
    }

    /// Returns the prefix of the Fastify server that a chain ends on, or `None` if it ends on a request or a reply.
    fn fastify_prefix(&self, chain: &External) -> Option<String> {
        let (program, mut prefix) = (self.program, String::new());
        let (first, made) = chain.calls().next()?;
        if !matches!(first, "" | "fastify" | "FastifyInstance") {
            return None;
        }
        for step in chain.steps.windows(3) {
            match step {
                [Step::Member(name), Step::Call(call), Step::CallbackParam { function, index: 0 }]
                    if name == "register" =>
                {
                    let options: Vec<_> =
                        program.arguments(*call).get(1).map(|&options| program.values(options)).unwrap_or_default();
                    let own = match program.option(&options, "prefix").first() {
                        Some(own) if !self.is_wrapped_plugin(*function) => own.pattern(),
                        _ => String::new(),
                    };
                    if own.contains('*') || options.iter().any(Value::is_unknown) {
                        self.gap(*call, "the prefix of this plugin is computed");
                    }
                    prefix = joined(&prefix, &own);
                }
                [.., Step::CallbackParam { .. }] => return None,
                _ => {}
            }
        }
        if !program.is_call(made) {
            self.gap(made, "where this plugin is registered is not known, so its paths may have a prefix");
        }
        Some(prefix)
    }

    /// Returns the routes that one call adds. `base` is the path of an earlier `route(path)` in the same chain.
    fn routes(
        &self,
        framework: Framework,
        prefixes: &[String],
        method: &str,
        call: NodeRef,
        base: Option<NodeRef>,
    ) -> Vec<Route> {
        let (program, args) = (self.program, self.program.arguments(call));
        let options: Vec<_> = args.iter().flat_map(|&arg| program.values(arg)).collect();
        let (methods, own) = match (method, base.or_else(|| (args.len() > 1).then(|| args[0]))) {
            ("route", _) if framework == Framework::Fastify => {
                let own: Vec<_> = ["url", "path"].iter().flat_map(|name| program.option(&options, name)).collect();
                let methods = program.texts(&program.option(&options, "method"));
                if methods.is_empty() || own.is_empty() || own.iter().any(|path| path.text().is_none()) {
                    self.gap(call, "the method or path of this route is computed");
                }
                (methods, own.iter().map(Value::pattern).collect())
            }
            ("*", Some(_)) => {
                self.gap(call, "the method of this route is computed");
                return Vec::new();
            }
            (_, Some(path)) if METHODS.contains(&method) || method == "use" => {
                (vec![method.to_owned()], paths(program, path, self.gaps))
            }
            _ => return Vec::new(),
        };
        let functions = self.handlers(&args);
        if functions.is_empty() {
            self.gap(call, "the handler of this route is not in the codebase, or not found");
        }
        let all = prefixes.iter().flat_map(|prefix| own.iter().map(move |own| joined(prefix, own)));
        let route = |path: String, method: &String| Route {
            schema: shape::constant(program, &program.option(&options, "schema")),
            inputs: functions.iter().flat_map(|&function| self.inputs(function)).collect(),
            ..Route::new(program, framework, method, path, call, &functions)
        };
        all.flat_map(|path| methods.iter().map(move |method| route(path.clone(), method))).take(256).collect()
    }

    /// Returns the parts of the request that a handler reads from its first parameter.
    fn inputs(&self, handler: NodeRef) -> Vec<(Origin, String, NodeRef)> {
        let (ir, mut all) = (self.program.ir(handler), Vec::new());
        let Some(request) = ir.function(handler.id).and_then(|function| function.signature.first()) else { return all };
        for (name, part) in ir.accessed_properties(request.node) {
            let origin = match name {
                "params" => Origin::Path,
                "query" => Origin::Query,
                "body" => Origin::Body,
                "headers" | "get" | "header" => Origin::Header,
                "cookies" => Origin::Cookie,
                _ => continue,
            };
            let mut named = ir.accessed_properties(part);
            // `request.get('host')` names a header in its argument.
            if let Some((call, args)) = ir.call_of(part)
                && let Some(name) = ir.text(ir.argument(args, 0))
            {
                named.push((name, call));
            }
            if named.is_empty() {
                named.push(("*", part));
            }
            all.extend(named.iter().map(|&(name, id)| (origin, name.to_owned(), handler.to(id))));
        }
        all
    }

    /// Returns the routes of a call such as `app.get('/a', handler)` on a parameter whose caller is not known, as in a
    /// plugin that is loaded by its folder. Only the receiver's name suggests that it is a server.
    fn guessed(&self, call: NodeRef, framework: Framework) -> Vec<Route> {
        let (program, ir) = (self.program, self.program.ir(call));
        let Some((object, method, args)) = ir.method_call(call.id) else { return Vec::new() };
        let name = ir.last_name(object).unwrap_or_default();
        let is_route =
            METHODS.contains(&method) && args.len() > 1 && ir.text(args[0]).is_some_and(|path| path.starts_with('/'))
                || method == "route" && name == "fastify";
        let is_untraced = |value: &Value| {
            value.is_unknown() || value.external().is_some_and(|outside| outside.root == "fastify-plugin")
        };
        let is_server = matches!(name, "app" | "router" | "server" | "fastify" | "instance");
        if !is_route || !is_server || !program.values(call.to(object)).iter().all(is_untraced) {
            return Vec::new();
        }
        self.gap(call, &format!("{name} is taken for a server by its name, so this path may have a prefix"));
        let framework = if name == "fastify" { Framework::Fastify } else { framework };
        self.routes(framework, &[String::new()], method, call, None)
    }

    /// Records the routers that a call mounts, if it is a call of `use`.
    fn add_mounts(&mut self, call: NodeRef, callee: &External) {
        if callee.method() == Some("use") {
            let (paths, children) = self.mounted(call);
            let mount = (paths.unwrap_or(vec![String::new()]), router_of(callee));
            for (child, _) in children {
                self.mounts.entry(child).or_default().push(mount.clone());
            }
        }
    }

    /// Returns the routes that a method call on an app, a router or a server adds.
    fn of_call(&self, call: NodeRef, callee: &External, method: &str) -> Vec<Route> {
        if method != "route"
            && let Some(router) = router_of(callee)
        {
            let route_call = callee.calls().rfind(|(name, _)| *name == "route");
            let base = route_call.and_then(|(_, route)| self.program.arguments(route).first().copied());
            // `use` is a route only if it has a path and mounts no router.
            let answers = method != "use" || matches!(self.mounted(call), (Some(_), children) if children.is_empty());
            if answers && (base.is_some() || self.program.arguments(call).len() > 1) {
                return self.routes(Framework::Express, &self.express_prefixes(router, 0), method, call, base);
            }
        } else if callee.package() == "fastify"
            && let Some(prefix) = self.fastify_prefix(callee)
        {
            return self.routes(Framework::Fastify, &[prefix], method, call, None);
        }
        Vec::new()
    }
}

/// Returns the routes of Express and Fastify.
pub(super) fn all(program: &Program, gaps: &Gaps) -> Vec<Route> {
    let mut routers = Routers { program, gaps, mounts: BTreeMap::new() };
    program.each_call(|package| package == "express", |call, callee| routers.add_mounts(call, callee));
    // A receiver may be known both from the call that made it and from its type. The type counts only on its own.
    let is_made = |callee: &External| callee.calls().next().is_some_and(|(_, made)| program.is_call(made));
    let traced: BTreeSet<_> =
        program.external_calls.iter().filter(|(_, callee)| is_made(callee)).map(|(call, _)| *call).collect();
    let is_framework = |package: &str| matches!(package, "express" | "fastify");
    let mut all = Vec::new();
    program.each_call(is_framework, |call, callee| {
        if let Some(method) = callee.method()
            && (METHODS.contains(&method) || matches!(method, "route" | "use" | "*"))
            && (is_made(callee) || !traced.contains(&call))
        {
            all.extend(routers.of_call(call, callee, method));
        }
    });
    let specifiers: Vec<_> = program.nodes().filter_map(|(at, _)| Some(program.ir(at).imported(at.id)?.0)).collect();
    let uses = |package: &str| specifiers.iter().any(|specifier| specifier.contains(package));
    let framework = if uses("fastify") { Framework::Fastify } else { Framework::Express };
    let is_served = framework == Framework::Fastify || uses("express");
    for (file, module) in program.own().filter(|(_, module)| is_served || module.source.text.contains("fastify")) {
        all.extend(module.ir.all().flat_map(|(id, _)| routers.guessed(NodeRef { file, id }, framework)));
    }
    all
}
