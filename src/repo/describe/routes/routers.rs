//! Express and Fastify.

use std::collections::{BTreeMap, BTreeSet};

use super::{Framework, METHODS, Origin, Route, joined, paths};
use crate::repo::describe::gap::{GapKind, Gaps};
use crate::repo::describe::program::{At, Outside, Program, Step, Value};
use crate::repo::describe::shape;

struct Routers<'r> {
    program: &'r Program,
    gaps: &'r Gaps,
    /// For each app or router of Express, the paths that it is mounted under, each with the parent.
    mounts: BTreeMap<At, Vec<Mount>>,
}

/// The call that made an app or a router, and whether it is an app.
type Router = (At, bool);

type Mount = (Vec<String>, Option<Router>);

fn router_of(chain: &Outside) -> Option<Router> {
    let is_own = chain.package() == "express" && !chain.steps.iter().any(|step| matches!(step, Step::Given { .. }));
    let (name, made) = chain.calls().next().filter(|_| is_own)?;
    matches!(name, "" | "Router" | "IRouter" | "Express" | "Application").then_some((made, !name.ends_with("Router")))
}

impl Routers<'_> {
    fn handlers(&self, args: &[At]) -> Vec<At> {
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

    /// The paths of a `use`, if it names any; and the routers that it mounts.
    fn mounted(&self, call: At) -> (Option<Vec<String>>, Vec<Router>) {
        let (program, args) = (self.program, self.program.arguments(call));
        let flat = |&arg: &At| program.flattened(arg).into_iter();
        let routers: Vec<_> = args.iter().flat_map(flat).filter_map(|value| router_of(value.outside()?)).collect();
        let is_path = |first: &&At| {
            let may_be = !program.is_call(**first) && !routers.is_empty() && self.handlers(&args[..1]).is_empty();
            let is_text = |value: Value| matches!(value, Value::Text(_) | Value::Pattern(_));
            args.len() > 1
                && (flat(first).any(is_text)
                    || may_be && flat(first).all(|it| it.outside().is_none_or(|it| it.root == "process")))
        };
        (args.first().filter(is_path).map(|&first| paths(program, first, self.gaps)), routers)
    }

    fn express_prefixes(&self, (router, is_app): Router, depth: usize) -> Vec<String> {
        let program = self.program;
        let Some(mounts) = self.mounts.get(&router).filter(|_| depth < 8) else {
            if !is_app || !program.is_call(router) {
                self.gaps.at(
                    GapKind::Route,
                    program.cite(router),
                    "where this router is mounted is not known, so its paths may have a prefix",
                );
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

    /// `None` unless the chain ends on a server, and not on a request or reply.
    fn fastify_prefix(&self, chain: &Outside) -> Option<String> {
        let (program, mut prefix) = (self.program, String::new());
        let (first, made) = chain.calls().next()?;
        if !matches!(first, "" | "fastify" | "FastifyInstance") {
            return None;
        }
        for step in chain.steps.windows(3) {
            match step {
                [Step::Member(name), Step::Call(call), Step::Given { function, index: 0 }] if name == "register" => {
                    let options: Vec<_> =
                        program.arguments(*call).get(1).map(|&options| program.values(options)).unwrap_or_default();
                    // Fastify gives a plugin that is wrapped by fastify-plugin no scope of its own, and no prefix.
                    let is_wrapped = program.outside_calls.iter().any(|(call, callee)| {
                        callee.root == "fastify-plugin"
                            && program
                                .arguments(*call)
                                .first()
                                .is_some_and(|&it| program.functions(&program.values(it)).contains(function))
                    });
                    let own = program
                        .option(&options, "prefix")
                        .first()
                        .filter(|_| !is_wrapped)
                        .map(Value::pattern)
                        .unwrap_or_default();
                    if own.contains('*') || options.iter().any(Value::is_unknown) {
                        self.gaps.at(GapKind::Route, program.cite(*call), "the prefix of this plugin is computed");
                    }
                    prefix = joined(&prefix, &own);
                }
                [.., Step::Given { .. }] => return None,
                _ => {}
            }
        }
        if !program.is_call(made) {
            self.gaps.at(
                GapKind::Route,
                program.cite(made),
                "where this plugin is registered is not known, so its paths may have a prefix",
            );
        }
        Some(prefix)
    }

    /// `base` is the path that `route(path)` gave before.
    fn routes(
        &self,
        framework: Framework,
        prefixes: &[String],
        method: &str,
        call: At,
        base: Option<At>,
    ) -> Vec<Route> {
        let (program, args) = (self.program, self.program.arguments(call));
        let options: Vec<_> = args.iter().flat_map(|&arg| program.values(arg)).collect();
        let (methods, own) = match (method, base.or(args.first().copied().filter(|_| args.len() > 1))) {
            ("route", _) if framework == Framework::Fastify => {
                let own: Vec<_> = ["url", "path"].iter().flat_map(|name| program.option(&options, name)).collect();
                let methods = program.texts(&program.option(&options, "method"));
                if methods.is_empty() || own.is_empty() || own.iter().any(|path| path.text().is_none()) {
                    self.gaps.at(GapKind::Route, program.cite(call), "the method or path of this route is computed");
                }
                (methods, own.iter().map(Value::pattern).collect())
            }
            ("*", Some(_)) => {
                self.gaps.at(GapKind::Route, program.cite(call), "the method of this route is computed");
                return Vec::new();
            }
            (_, Some(path)) if METHODS.contains(&method) || method == "use" => {
                (vec![method.to_owned()], paths(program, path, self.gaps))
            }
            _ => return Vec::new(),
        };
        let functions = self.handlers(&args);
        if functions.is_empty() {
            self.gaps.at(
                GapKind::Route,
                program.cite(call),
                "the handler of this route is not in the codebase, or not found",
            );
        }
        let all = prefixes.iter().flat_map(|prefix| own.iter().map(move |own| joined(prefix, own)));
        let route = |path: String, method: &String| Route {
            schema: shape::constant(program, &program.option(&options, "schema")),
            inputs: functions.iter().flat_map(|&function| self.inputs(function)).collect(),
            ..Route::new(program, framework, method, path, call, &functions)
        };
        all.flat_map(|path| methods.iter().map(move |method| route(path.clone(), method))).take(256).collect()
    }

    fn inputs(&self, handler: At) -> Vec<(Origin, String, At)> {
        let (ir, mut all) = (self.program.ir(handler), Vec::new());
        for (name, part) in ir
            .function(handler.id)
            .and_then(|it| it.signature.first())
            .map(|request| ir.accessed_properties(request.node))
            .unwrap_or_default()
        {
            let origin = match name {
                "params" => Origin::Path,
                "query" => Origin::Query,
                "body" => Origin::Body,
                "headers" | "get" | "header" => Origin::Header,
                "cookies" => Origin::Cookie,
                _ => continue,
            };
            let asked = ir[part].parent.get().and_then(|call| {
                Some((&**ir.text(*ir.call(call).filter(|(callee, _)| *callee == part)?.1.first()?)?, call))
            });
            let named: Vec<_> = ir.accessed_properties(part).into_iter().chain(asked).collect();
            all.extend(named.iter().map(|&(name, id)| (origin, name.to_owned(), handler.to(id))));
            all.extend(named.is_empty().then(|| (origin, "*".to_owned(), handler.to(part))));
        }
        all
    }

    /// `app.get('/a', handler)` on a parameter whose caller is not known, as in a plugin that is loaded by its folder.
    fn guessed(&self, call: At, framework: Framework) -> Vec<Route> {
        let (program, ir) = (self.program, self.program.ir(call));
        let Some((object, method, args)) = ir.method_call(call.id) else { return Vec::new() };
        let name = ir.last_name(object).unwrap_or_default();
        let is_route =
            METHODS.contains(&method) && args.len() > 1 && ir.text(args[0]).is_some_and(|path| path.starts_with('/'))
                || method == "route" && name == "fastify";
        if !is_route
            || !matches!(name, "app" | "router" | "server" | "fastify" | "instance")
            || !program
                .values(call.to(object))
                .iter()
                .all(|it| it.is_unknown() || it.outside().is_some_and(|it| it.root == "fastify-plugin"))
        {
            return Vec::new();
        }
        self.gaps.at(
            GapKind::Route,
            program.cite(call),
            format!("{name} is taken for a server by its name, so this path may have a prefix"),
        );
        self.routes(
            if name == "fastify" { Framework::Fastify } else { framework },
            &[String::new()],
            method,
            call,
            None,
        )
    }
}

pub(super) fn all(program: &Program, gaps: &Gaps) -> Vec<Route> {
    let (mut routers, mut all) = (Routers { program, gaps, mounts: BTreeMap::new() }, Vec::new());
    program.each_call(
        |package| package == "express",
        |call, callee| {
            let (paths, children) = if callee.method() == Some("use") { routers.mounted(call) } else { return };
            for (child, _) in children {
                routers
                    .mounts
                    .entry(child)
                    .or_default()
                    .push((paths.clone().unwrap_or(vec![String::new()]), router_of(callee)));
            }
        },
    );
    // A type stands in for the caller only where none is known.
    let is_made = |callee: &Outside| callee.calls().next().is_some_and(|(_, made)| program.is_call(made));
    let placed: BTreeSet<_> =
        program.outside_calls.iter().filter(|(_, callee)| is_made(callee)).map(|(call, _)| *call).collect();
    program.each_call(
        |package| matches!(package, "express" | "fastify"),
        |call, callee| {
            let is_route = |method: &&str| METHODS.contains(method) || matches!(*method, "route" | "use" | "*");
            let Some(method) = callee.method().filter(is_route).filter(|_| is_made(callee) || !placed.contains(&call))
            else {
                return;
            };
            if let Some(router) = router_of(callee).filter(|_| method != "route") {
                let base = callee
                    .calls()
                    .rfind(|(name, _)| *name == "route")
                    .and_then(|(_, route)| program.arguments(route).first().copied());
                let answers =
                    method != "use" || matches!(routers.mounted(call), (Some(_), children) if children.is_empty());
                if answers && (base.is_some() || program.arguments(call).len() > 1) {
                    all.extend(routers.routes(
                        Framework::Express,
                        &routers.express_prefixes(router, 0),
                        method,
                        call,
                        base,
                    ));
                }
            } else if let Some(prefix) = Some(callee)
                .filter(|callee| callee.package() == "fastify")
                .and_then(|callee| routers.fastify_prefix(callee))
            {
                all.extend(routers.routes(Framework::Fastify, &[prefix], method, call, None));
            }
        },
    );
    let uses = |package: &str| {
        program
            .nodes()
            .any(|(at, _)| program.ir(at).imported(at.id).is_some_and(|(specifier, _)| specifier.contains(package)))
    };
    let framework = if uses("fastify") { Framework::Fastify } else { Framework::Express };
    let is_served = framework == Framework::Fastify || uses("express");
    for (file, module) in program.own().filter(|(_, module)| is_served || module.source.text.contains("fastify")) {
        all.extend(module.ir.all().flat_map(|(id, _)| routers.guessed(At { file, id }, framework)));
    }
    all
}
