//! Finds the HTTP routes of a codebase. `routers` reads the calls of Express, Koa and Hono, `fastify` those of Fastify,
//! `nest` the decorators of NestJS, and `next` the files of Next.js. `exchange` says what a route reads and sends,
//! and `requests` which routes a test asks for.

mod exchange;
mod fastify;
mod nest;
mod next;
mod requests;
mod routers;

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

pub use requests::requested_in;

use super::gap::{GapKind, Gaps};
use super::program::{External, Handlers, NodeRef, Program, Value};
use super::source::Cite;
use crate::catalog::DESCRIBE;
use crate::js::ir::Kind;
use crate::record::vocabulary;
use crate::repo::checkout::Repo;
use crate::support::path;

vocabulary! {
    Framework {
        Express = "express",
        Fastify = "fastify",
        Nest = "nestjs",
        Koa = "koa",
        Hono = "hono",
        Next = "next",
    }
}

vocabulary! {
    /// Where an input comes from.
    Origin {
        Parameter = "parameter",
        Flag = "flag",
        Argument = "argument",
        Path = "path",
        Query = "query",
        Body = "body",
        Header = "header",
        Cookie = "cookie",
        Variable = "variable",
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Route {
    /// `USE` stands for a handler that takes all under a path.
    pub method: String,
    /// With the prefixes that it is mounted under. `*` stands for a computed part.
    pub path: String,
    pub framework: Framework,
    #[serde(flatten)]
    pub at: Cite,
    /// The middleware and the handler.
    pub handlers: Vec<Cite>,
    /// What Fastify validates against.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<Json>,
    #[serde(skip)]
    pub node: NodeRef,
    #[serde(skip)]
    pub code: Handlers,
    /// The middleware, hooks and error handlers that it shares with other routes.
    #[serde(skip)]
    pub shared: Handlers,
    /// The parts of the request that its handlers read, each with its name and the node that reads it.
    #[serde(skip)]
    pub inputs: Vec<(Origin, String, NodeRef)>,
    /// The status of a response that sets none, if the route has one of its own.
    #[serde(skip)]
    pub status: Option<i64>,
    /// The path without the prefix and version that the program's start adds, and that tests often leave out.
    #[serde(skip)]
    pub bare_path: Option<String>,
}

/// The methods of a router that add a route.
pub const METHODS: [&str; 8] = ["get", "post", "put", "patch", "delete", "head", "options", "all"];

/// A call gives at most this many routes, however many paths, methods and prefixes it may have.
const MOST_ROUTES: usize = 256;

/// Joins two parts of a URL path, with one slash before each of their segments.
fn joined(prefix: &str, path: &str) -> String {
    let parts = [prefix, path].into_iter().flat_map(|part| part.split('/')).filter(|part| !part.is_empty());
    format!("/{}", parts.collect::<Vec<_>>().join("/"))
}

/// Returns the framework that a value from a package belongs to.
fn framework_of(value: &External) -> Option<Framework> {
    Framework::parse(DESCRIBE.framework_of(value.package())?)
}

impl Route {
    /// Returns the name of its behavior, such as `GET /users/:id`.
    pub fn name(&self) -> String {
        format!("{} {}", self.method, self.path)
    }
}

/// What the readers of all frameworks share.
#[derive(Clone, Copy)]
struct Reader<'r> {
    program: &'r Program,
    gaps: &'r Gaps,
}

impl Reader<'_> {
    fn gap(&self, at: NodeRef, message: impl Into<String>) {
        self.gaps.at(GapKind::Route, self.program.cite(at), message);
    }

    /// Returns the paths that a node may be.
    fn paths(&self, at: NodeRef) -> Vec<String> {
        if matches!(self.program.kind(at), Kind::Regex { .. }) {
            return vec![self.program.shown(at)];
        }
        self.paths_among(self.program.values(at), at)
    }

    /// Returns the paths among some values, and adds a gap at `at` if one is computed. A path that the environment may
    /// replace, as in `process.env.PREFIX ?? '/api'`, counts with its default.
    fn paths_among(&self, values: Vec<Value>, at: NodeRef) -> Vec<String> {
        let program = self.program;
        let all: Vec<_> = program.flatten(values).into_iter().filter(|value| *value != Value::Undefined).collect();
        let (known, computed): (Vec<_>, Vec<_>) = all.iter().partition(|value| value.text().is_some());
        let is_variable = |value: &&Value| value.external().is_some_and(|outside| outside.root == "process");
        if !computed.is_empty() && !known.is_empty() && computed.iter().all(is_variable) {
            self.gap(
                at,
                format!("the environment may change a path, which has its default here: {}", program.shown(at)),
            );
            return known.into_iter().map(Value::pattern).collect();
        }
        if !computed.is_empty() {
            self.gap(at, format!("a path is computed: {}", program.shown(at)));
        }
        all.iter().map(Value::pattern).collect()
    }

    /// Returns the code behind the arguments of a call, such as `use(a, [b, c])`.
    fn handlers(&self, arguments: &[NodeRef]) -> Handlers {
        let program = self.program;
        let mut all = Handlers { settings: arguments.to_vec(), ..Handlers::default() };
        for &argument in arguments {
            let values = match *program.kind(argument) {
                Kind::Spread(list) => program.values(argument.to(list)),
                _ => program.values(argument),
            };
            // Middleware from a package is expected. Only the last argument says whether a package answers.
            all.has_external = false;
            all.extend(program.handlers(&values));
        }
        all
    }

    /// Returns a route, and adds a gap if its handler cannot be followed.
    fn route(&self, framework: Framework, method: &str, path: String, node: NodeRef, code: &Handlers) -> Route {
        let program = self.program;
        if code.functions.is_empty() || code.has_external {
            self.gap(node, "the handler of this route is not in the codebase, or not found");
        } else if code.is_partial {
            self.gap(node, "a handler of this route is computed, so it may do more than is recorded");
        }
        Route {
            method: method.to_uppercase(),
            path,
            framework,
            at: program.cite(node),
            handlers: code.functions.iter().map(|&function| program.cite(function)).collect(),
            schema: None,
            node,
            code: code.clone(),
            shared: Handlers::default(),
            inputs: code
                .functions
                .iter()
                .flat_map(|&function| exchange::inputs(program, framework, function))
                .collect(),
            status: None,
            bare_path: None,
        }
    }

    /// Returns the routes of a call such as `app.get('/a', handler)` on a parameter whose caller is not known, as in a
    /// file that the codebase loads by its folder. Only the receiver's name suggests that it is a server.
    fn guessed(&self, call: NodeRef, framework: Framework) -> Vec<Route> {
        let (program, ir) = (self.program, self.program.ir(call));
        let Some((object, method, args)) = ir.method_call(call.id) else { return Vec::new() };
        let name = ir.last_name(object).unwrap_or_default();
        let is_route =
            METHODS.contains(&method) && args.len() > 1 && ir.text(args[0]).is_some_and(|path| path.starts_with('/'))
                || method == "route" && name == "fastify";
        let is_server = matches!(name, "app" | "router" | "server" | "fastify" | "instance");
        if !is_route || !is_server || !program.values(call.to(object)).iter().all(Value::is_unknown) {
            return Vec::new();
        }
        self.gap(call, format!("{name} is taken for a server by its name, so this path may have a prefix"));
        if name == "fastify" || framework == Framework::Fastify {
            return fastify::of_call(*self, "", method, call);
        }
        let (arguments, mut all) = (program.arguments(call), Vec::new());
        for path in self.paths(arguments[0]) {
            all.push(self.route(framework, method, joined("", &path), call, &self.handlers(&arguments[1..])));
        }
        all
    }

    /// Visits each call of a method on a value of a framework. A receiver may be known both from the call that made it and
    /// from its type, and the type counts only on its own.
    fn each_call(&self, is_wanted: impl Fn(Framework) -> bool, mut visit: impl FnMut(NodeRef, &External, &str)) {
        let program = self.program;
        let is_made = |callee: &External| callee.calls().next().is_some_and(|(_, made)| program.is_call(made));
        let traced: BTreeSet<_> =
            program.external_calls.iter().filter(|(_, callee)| is_made(callee)).map(|(call, _)| *call).collect();
        let is_wanted =
            |package: &str| DESCRIBE.framework_of(package).and_then(Framework::parse).is_some_and(&is_wanted);
        program.each_call(is_wanted, |call, callee| {
            if let Some(method) = callee.method()
                && (is_made(callee) || !traced.contains(&call))
            {
                visit(call, callee, method);
            }
        });
    }
}

/// Returns every route, sorted by path and method.
pub fn all(program: &Program, repo: &Repo, gaps: &Gaps) -> Vec<Route> {
    let reader = Reader { program, gaps };
    let mut routes = routers::all(reader);
    routes.extend(fastify::all(reader));
    routes.extend(nest::all(reader));
    routes.extend(next::all(reader, repo));

    let specifiers: Vec<_> = program.nodes().filter_map(|(at, _)| Some(program.ir(at).imported(at.id)?.0)).collect();
    let used = [Framework::Fastify, Framework::Express, Framework::Koa, Framework::Hono]
        .into_iter()
        .find(|framework| specifiers.iter().any(|specifier| specifier.contains(framework.as_str())));
    // In a folder that is known to be loaded, a plugin without a known server is one that the loader leaves out.
    let loaded = program.external_calls.iter().filter_map(|(call, _)| program.autoloaded(*call));
    let folders: Vec<_> = loaded.filter(|loaded| loaded.computed.is_empty()).map(|loaded| loaded.folder).collect();
    for (file, module) in program.own().filter(|(_, module)| used.is_some() || module.source.text.contains("fastify")) {
        if folders.iter().any(|folder| path::below(folder, &module.source.path).is_some()) {
            let quiet = Reader { program, gaps: &Gaps::default() };
            if module.ir.all().any(|(id, _)| !quiet.guessed(NodeRef { file, id }, Framework::Fastify).is_empty()) {
                gaps.in_file(
                    GapKind::Route,
                    &module.source.path,
                    "nothing is known to register its routes, so they are left out",
                );
            }
            continue;
        }
        let framework = used.unwrap_or(Framework::Express);
        routes.extend(module.ir.all().flat_map(|(id, _)| reader.guessed(NodeRef { file, id }, framework)));
    }
    routes.sort_by(|a, b| (&a.path, &a.method, a.node).cmp(&(&b.path, &b.method, b.node)));
    routes.dedup_by(|a, b| (&a.path, &a.method, a.node) == (&b.path, &b.method, b.node));
    for (call, callee) in &program.external_calls {
        if matches!(&*callee.dotted(), "http.createServer" | "https.createServer")
            && program.arguments(*call).into_iter().any(|arg| !program.functions(&program.values(arg)).is_empty())
        {
            reader.gap(*call, "a server that routes requests itself is not read");
        }
    }
    routes
}
