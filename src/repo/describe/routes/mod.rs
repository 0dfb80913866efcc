//! HTTP routes.

mod nest;
mod routers;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::gap::{GapKind, Gaps};
use super::program::{At, Program};
use super::source::Cite;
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
    pub node: At,
    #[serde(skip)]
    pub functions: Vec<At>,
    /// What its handlers read of the request.
    #[serde(skip)]
    pub inputs: Vec<(Origin, String, At)>,
}

pub const METHODS: [&str; 8] = ["get", "post", "put", "patch", "delete", "head", "options", "all"];

fn joined(prefix: &str, path: &str) -> String {
    let parts: Vec<_> =
        [prefix, path].into_iter().map(|part| part.trim_matches('/')).filter(|part| !part.is_empty()).collect();
    format!("/{}", parts.join("/"))
}

/// The paths that a node may be. One that is computed is a gap.
fn paths(program: &Program, at: At, gaps: &Gaps) -> Vec<String> {
    if matches!(program.kind(at), crate::js::ir::Kind::Regex { .. }) {
        return vec![program.shown(at)];
    }
    let all = program.flattened(at);
    if all.iter().any(|value| value.text().is_none()) {
        gaps.at(GapKind::Route, program.cite(at), format!("a path is computed: {}", program.shown(at)));
    }
    all.iter().map(super::program::Value::pattern).collect()
}

impl Route {
    fn new(program: &Program, framework: Framework, method: &str, path: String, node: At, functions: &[At]) -> Self {
        let handlers = functions.iter().map(|&function| program.cite(function)).collect();
        let (functions, at) = (functions.to_vec(), program.cite(node));
        Self {
            method: method.to_uppercase(),
            path,
            framework,
            at,
            handlers,
            schema: None,
            node,
            functions,
            inputs: Vec::new(),
        }
    }
}

pub fn all(program: &Program, gaps: &Gaps) -> Vec<Route> {
    let mut routes = routers::all(program, gaps);
    routes.extend(nest::all(program, gaps));
    routes.sort_by(|a, b| (&a.path, &a.method, a.node).cmp(&(&b.path, &b.method, b.node)));
    routes.dedup_by(|a, b| (&a.path, &a.method, a.node) == (&b.path, &b.method, b.node));
    for (call, _) in program
        .outside_calls
        .iter()
        .filter(|(_, callee)| matches!(&*callee.dotted(), "http.createServer" | "https.createServer"))
    {
        if program.arguments(*call).into_iter().any(|arg| !program.functions(&program.values(arg)).is_empty()) {
            gaps.at(GapKind::Route, program.cite(*call), "a server that routes requests itself is not read");
        }
    }
    routes
}
