//! Finds the requests in a test, and the route that each one reaches.

use super::{Framework, METHODS, Route};
use crate::js::ir::NodeId;
use crate::repo::describe::program::{NodeRef, Program, Value};

/// Returns the segments of the path in a URL, which may start with an origin or with a computed part.
fn segments(url: &str) -> Option<Vec<&str>> {
    let url = url.split(['?', '#']).next()?;
    let path = match url.split_once("://") {
        Some((_, rest)) => rest.find('/').map_or("/", |slash| &rest[slash..]),
        None => url.trim_start_matches('*'),
    };
    path.starts_with('/').then(|| path.split('/').filter(|part| !part.is_empty()).collect())
}

/// Returns how many fixed segments of a route's path a request has, or `None` if it does not fit.
fn fit(given: &[&str], route: &str) -> Option<usize> {
    let wanted: Vec<_> = route.split('/').filter(|part| !part.is_empty()).collect();
    let last = wanted.last().copied().unwrap_or_default();
    let takes_rest = last.starts_with(['*', '{']) || last.ends_with(['*', '+']);
    let least = wanted.len() - usize::from(last.ends_with(['?', '*']) || last.starts_with('{'));
    if given.len() < least || given.len() > wanted.len() && !takes_rest {
        return None;
    }
    let mut fixed = 0;
    for (given, wanted) in given.iter().zip(wanted) {
        if *given == wanted && wanted != "*" {
            fixed += 1;
        } else if !wanted.contains([':', '*']) {
            return None;
        }
    }
    Some(fixed)
}

/// Returns the method and the URLs of a call such as `get(url)`, `fetch(url, options)` or Fastify's `inject(options)`.
fn request(program: &Program, call: NodeRef) -> Option<(String, Vec<String>)> {
    let ir = program.ir(call);
    let (callee, &[first, ref more @ ..]) = ir.call(call.id)? else { return None };
    let name = ir.last_name(callee)?;
    let names_method = (METHODS.contains(&name) || name == "del") && ir.member(callee).is_some();
    if !names_method && !matches!(name, "fetch" | "inject" | "request" | "Request") && !name.starts_with("inject") {
        return None;
    }
    let first = program.values(call.to(first));
    let options: Vec<_> = more.iter().flat_map(|&id| program.values(call.to(id))).chain(first.clone()).collect();
    let method = match name {
        "del" => "delete".to_owned(),
        _ if names_method => name.to_owned(),
        _ => program.texts(&program.option(&options, "method")).pop().unwrap_or_else(|| "get".to_owned()),
    };
    let in_options = ["url", "path"].map(|name| program.option(&first, name)).concat();
    Some((method, first.iter().chain(&in_options).map(Value::pattern).collect()))
}

/// Returns each call in a test that requests a route, with the route's name. Of several routes that fit, the most exact
/// ones count.
pub fn requested_in(program: &Program, file: usize, routes: &[Route]) -> Vec<(NodeId, String)> {
    let mut all = Vec::new();
    let calls = program.modules[file].ir.all().map(|(id, _)| NodeRef { file, id });
    for call in calls.filter(|&call| !routes.is_empty() && program.is_call(call)) {
        // A test of Next.js calls the handler itself.
        let called = program.functions(&program.callees(call, &None).0);
        let is_called = |route: &&Route| {
            route.framework == Framework::Next && route.code.functions.last().is_some_and(|last| called.contains(last))
        };
        all.extend(routes.iter().filter(is_called).map(|route| (call.id, route.name())));

        let Some((method, urls)) = request(program, call) else { continue };
        let candidates =
            routes.iter().filter(|route| route.method == "ALL" || route.method.eq_ignore_ascii_case(&method));
        for given in urls.iter().filter_map(|url| segments(url)) {
            let score = |route: &Route| {
                let whole = fit(&given, &route.path).map(|fixed| (true, fixed));
                whole.or_else(|| Some((false, fit(&given, route.bare_path.as_ref()?)?)))
            };
            let Some(best) = candidates.clone().filter_map(score).max() else { continue };
            all.extend(
                candidates.clone().filter(|route| score(route) == Some(best)).map(|route| (call.id, route.name())),
            );
        }
    }
    all
}
