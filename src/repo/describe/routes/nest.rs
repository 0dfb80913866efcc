//! Reads the routes of NestJS from the decorators of controllers and their methods.

use super::{Framework, METHODS, Origin, Route, joined, paths};
use crate::js::ir::{Kind, NodeId};
use crate::repo::describe::gap::{GapKind, Gaps};
use crate::repo::describe::program::{NodeRef, Program, Value};

/// Returns the lower-case name and the call of each NestJS decorator among some nodes. `Sse` counts as `get`.
fn decorators(program: &Program, owner: NodeRef, nodes: impl Iterator<Item = NodeId>) -> Vec<(String, NodeRef)> {
    let named = |id: NodeId| {
        let Kind::Decorator(call) = *program.kind(owner.to(id)) else { return None };
        let callees = program.callees(owner.to(call), &None).0;
        let mut outside = callees.iter().filter_map(Value::external);
        let name =
            outside.find_map(|callee| if callee.package() == "@nestjs/common" { callee.method() } else { None })?;
        Some((if name == "Sse" { "get".into() } else { name.to_lowercase() }, owner.to(call)))
    };
    nodes.filter_map(named).collect()
}

/// Returns the paths that a call is given, directly or as `{ path }`. Without any, it returns the empty path.
fn given_paths(program: &Program, call: NodeRef, gaps: &Gaps) -> Vec<String> {
    match program.arguments(call).first() {
        Some(&options) if matches!(program.kind(options), Kind::Object(_)) => {
            let paths = program.texts(&program.option(&program.values(options), "path"));
            if paths.is_empty() { vec![String::new()] } else { paths }
        }
        Some(&path) => paths(program, path, gaps),
        None => vec![String::new()],
    }
}

/// Returns the parts of a request that a handler takes through decorators such as `Query('page')`.
fn inputs(program: &Program, handler: NodeRef) -> Vec<(Origin, String, NodeRef)> {
    let params = program.ir(handler).function(handler.id).into_iter().flat_map(|function| &function.signature);
    let input = |(name, call): (String, NodeRef)| {
        let origins =
            [("param", Origin::Path), ("query", Origin::Query), ("body", Origin::Body), ("headers", Origin::Header)];
        let field = program.arguments(call).first().and_then(|&first| program.text(first));
        Some((origins.into_iter().find(|(word, _)| *word == name)?.1, field.unwrap_or_else(|| "*".into()), call))
    };
    params.flat_map(|param| decorators(program, handler, param.decorators.iter().copied())).filter_map(input).collect()
}

/// Returns the prefix that `setGlobalPrefix` sets, and the paths that it excludes. It also adds a gap for each call
/// that changes routes in a way that is not read.
fn global_prefix(program: &Program, gaps: &Gaps) -> (String, Vec<String>) {
    let (mut prefix, mut excluded) = (String::new(), Vec::new());
    for (call, callee) in program.external_calls.iter().filter(|(_, callee)| callee.package().starts_with("@nestjs/")) {
        let method = callee.method().unwrap_or_default();
        let mut is_partly_read = method == "enableVersioning" || callee.dotted().ends_with("RouterModule.register");
        if method == "setGlobalPrefix" {
            prefix = given_paths(program, *call, gaps).pop().unwrap_or_default();
            if let Some(&options) = program.arguments(*call).get(1) {
                let paths = program.texts(&program.option(&program.values(options), "exclude"));
                excluded.extend(paths.iter().map(|path| joined("", path)));
                is_partly_read = true;
            }
        }
        let is_decorator = matches!(program.ir(*call).parent(call.id), Some((_, Kind::Decorator(_))));
        if is_partly_read {
            gaps.at(GapKind::Route, program.cite(*call), format!("how {method} changes paths is not read in full"));
        } else if !is_decorator && method.starts_with(char::is_uppercase) && METHODS.contains(&&*method.to_lowercase())
        {
            let message = format!("{method} is not used as a decorator here, so its route is not read");
            gaps.at(GapKind::Route, program.cite(*call), message);
        }
    }
    (prefix, excluded)
}

/// Returns the routes of every controller.
pub(super) fn all(program: &Program, gaps: &Gaps) -> Vec<Route> {
    let (global, excluded) = global_prefix(program, gaps);
    let mut all = Vec::new();
    for (class, kind) in program.nodes() {
        let &Kind::Class(id) = kind else { continue };
        let ir = program.ir(class);
        let decorators_of = |node| decorators(program, class, ir.children(node)).into_iter();
        let controller = decorators_of(class.id).find(|(name, _)| name == "controller");
        for &member in &ir[ir[id].members] {
            let Some(handler) = ir.property(member).map(|(_, value, _)| class.to(value)) else { continue };
            for (method, call) in decorators_of(member).filter(|(name, _)| METHODS.contains(&&**name)) {
                let Some((_, controller)) = controller else {
                    let message = "the class of this route is no controller itself, so its path is not known";
                    gaps.at(GapKind::Route, program.cite(call), message);
                    continue;
                };
                for prefix in given_paths(program, controller, gaps) {
                    for path in given_paths(program, call, gaps).iter().map(|path| joined(&prefix, path)) {
                        let path = if excluded.contains(&path) { path } else { joined(&global, &path) };
                        let route = Route::new(program, Framework::Nest, &method, path, call, &[handler]);
                        all.push(Route { inputs: inputs(program, handler), ..route });
                    }
                }
            }
        }
    }
    all
}
