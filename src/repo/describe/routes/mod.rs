//! Finds the HTTP routes of a codebase. `routers` reads the calls of Express and Fastify, and `nest` the decorators of
//! NestJS.

mod nest;
mod routers;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::gap::{GapKind, Gaps};
use super::program::{NodeRef, Program, Value};
use super::source::Cite;
use crate::js::ir::Kind;
use crate::record::vocabulary;

vocabulary! {
    Framework {
        Express = "express",
        Fastify = "fastify",
        Nest = "nestjs",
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
    pub functions: Vec<NodeRef>,
    /// The parts of the request that its handlers read, each with its name and the node that reads it.
    #[serde(skip)]
    pub inputs: Vec<(Origin, String, NodeRef)>,
}

/// The methods of a router that add a route.
pub const METHODS: [&str; 8] = ["get", "post", "put", "patch", "delete", "head", "options", "all"];

/// Joins two parts of a URL path, with one slash before each.
fn joined(prefix: &str, path: &str) -> String {
    let parts: Vec<_> =
        [prefix, path].into_iter().map(|part| part.trim_matches('/')).filter(|part| !part.is_empty()).collect();
    format!("/{}", parts.join("/"))
}

/// Returns the paths that a node may be, and adds a gap if one is computed.
fn paths(program: &Program, at: NodeRef, gaps: &Gaps) -> Vec<String> {
    if matches!(program.kind(at), Kind::Regex { .. }) {
        return vec![program.shown(at)];
    }
    let all = program.flattened(at);
    if all.iter().any(|value| value.text().is_none()) {
        gaps.at(GapKind::Route, program.cite(at), format!("a path is computed: {}", program.shown(at)));
    }
    all.iter().map(Value::pattern).collect()
}

impl Route {
    fn new(
        program: &Program,
        framework: Framework,
        method: &str,
        path: String,
        node: NodeRef,
        functions: &[NodeRef],
    ) -> Self {
        let handlers = functions.iter().map(|&function| program.cite(function)).collect();
        let (method, at, functions) = (method.to_uppercase(), program.cite(node), functions.to_vec());
        Self { method, path, framework, at, handlers, schema: None, node, functions, inputs: Vec::new() }
    }
}

/// Returns every route, sorted by path and method.
pub fn all(program: &Program, gaps: &Gaps) -> Vec<Route> {
    let mut routes = routers::all(program, gaps);
    routes.extend(nest::all(program, gaps));
    routes.sort_by(|a, b| (&a.path, &a.method, a.node).cmp(&(&b.path, &b.method, b.node)));
    routes.dedup_by(|a, b| (&a.path, &a.method, a.node) == (&b.path, &b.method, b.node));
    for (call, callee) in &program.external_calls {
        if matches!(&*callee.dotted(), "http.createServer" | "https.createServer")
            && program.arguments(*call).into_iter().any(|arg| !program.functions(&program.values(arg)).is_empty())
        {
            gaps.at(GapKind::Route, program.cite(*call), "a server that routes requests itself is not read");
        }
    }
    routes
}
