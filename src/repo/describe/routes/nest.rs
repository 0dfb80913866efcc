//! NestJS.

use super::{Framework, METHODS, Origin, Route, joined, paths};
use crate::js::ir::{Kind, NodeId};
use crate::repo::describe::gap::{GapKind, Gaps};
use crate::repo::describe::program::{At, Program};

/// The name and the call of each decorator from NestJS.
fn decorators(program: &Program, owner: At, nodes: impl Iterator<Item = NodeId>) -> Vec<(String, At)> {
    let named = |id: NodeId| {
        let Kind::Decorator(call) = *program.kind(owner.to(id)) else { return None };
        let callees = program.callees(owner.to(call), &None).0;
        let name = callees
            .iter()
            .find_map(|callee| callee.outside().filter(|it| it.package() == "@nestjs/common")?.method())?;
        Some((if name == "Sse" { "get".into() } else { name.to_lowercase() }, owner.to(call)))
    };
    nodes.filter_map(named).collect()
}

fn given_paths(program: &Program, call: At, gaps: &Gaps) -> Vec<String> {
    match program.arguments(call).first() {
        Some(&options) if matches!(program.kind(options), Kind::Object(_)) => {
            Some(program.texts(&program.option(&program.values(options), "path")))
                .filter(|all| !all.is_empty())
                .unwrap_or(vec![String::new()])
        }
        Some(&path) => paths(program, path, gaps),
        None => vec![String::new()],
    }
}

fn inputs(program: &Program, handler: At) -> Vec<(Origin, String, At)> {
    let params = program.ir(handler).function(handler.id).into_iter().flat_map(|function| &function.signature);
    let input = |(name, call): (String, At)| {
        let origins =
            [("param", Origin::Path), ("query", Origin::Query), ("body", Origin::Body), ("headers", Origin::Header)];
        let field = program.arguments(call).first().and_then(|&first| program.text(first));
        Some((origins.into_iter().find(|(word, _)| *word == name)?.1, field.unwrap_or_else(|| "*".into()), call))
    };
    params.flat_map(|param| decorators(program, handler, param.decorators.iter().copied())).filter_map(input).collect()
}

pub(super) fn all(program: &Program, gaps: &Gaps) -> Vec<Route> {
    let (mut all, mut global, mut excluded) = (Vec::new(), String::new(), Vec::new());
    for (call, callee) in program.outside_calls.iter().filter(|(_, callee)| callee.package().starts_with("@nestjs/")) {
        let (method, cite) = (callee.method().unwrap_or_default(), program.cite(*call));
        let is_decorator = matches!(program.ir(*call).parent(call.id), Some((_, Kind::Decorator(_))));
        if method == "setGlobalPrefix" {
            global = given_paths(program, *call, gaps).pop().unwrap_or_default();
            let options = program.arguments(*call).get(1).map(|&options| program.values(options)).unwrap_or_default();
            excluded.extend(program.texts(&program.option(&options, "exclude")).iter().map(|path| joined("", path)));
        }
        if method == "enableVersioning"
            || method == "setGlobalPrefix" && program.arguments(*call).len() > 1
            || callee.dotted().ends_with("RouterModule.register")
        {
            gaps.at(GapKind::Route, cite, format!("how {method} changes paths is not read in full"));
        } else if !is_decorator && method.starts_with(char::is_uppercase) && METHODS.contains(&&*method.to_lowercase())
        {
            gaps.at(
                GapKind::Route,
                cite,
                format!("{method} is not used as a decorator here, so its route is not read"),
            );
        }
    }
    for (class, kind) in program.nodes() {
        let (&Kind::Class(id), ir) = (kind, program.ir(class)) else { continue };
        let controller =
            decorators(program, class, ir.children(class.id)).into_iter().find(|(name, _)| name == "controller");
        for &member in &ir[ir[id].members] {
            let Some((_, value, _)) = ir.property(member) else { continue };
            for (method, call) in decorators(program, class, ir.children(member))
                .into_iter()
                .filter(|(name, _)| METHODS.contains(&&**name))
            {
                let Some((_, controller)) = controller else {
                    gaps.at(
                        GapKind::Route,
                        program.cite(call),
                        "the class of this route is no controller itself, so its path is not known",
                    );
                    continue;
                };
                for prefix in given_paths(program, controller, gaps) {
                    let handler = class.to(value);
                    let whole = |own: String| if excluded.contains(&own) { own } else { joined(&global, &own) };
                    let route = |path: String| Route {
                        inputs: inputs(program, handler),
                        ..Route::new(program, Framework::Nest, &method, whole(joined(&prefix, &path)), call, &[handler])
                    };
                    all.extend(given_paths(program, call, gaps).into_iter().map(route));
                }
            }
        }
    }
    all
}
