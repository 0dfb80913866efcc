//! What a handler reads of its request, and what it sends. Each framework has its own words for both.

use super::{Framework, Origin, Route, framework_of, nest};
use crate::js::ir::{Ir, Kind, NodeId};
use crate::repo::describe::flow::{Body, Flow};
use crate::repo::describe::program::{NodeRef, Program, Step, Value};
use crate::repo::describe::refusal::{is_web_response, status_set_by};

/// A place where a route answers.
pub struct Response {
    pub at: NodeRef,
    pub body: Option<NodeRef>,
    pub status: Option<i64>,
}

/// Returns the names that the code reads of one part of a request, or `*` if it uses the whole.
fn names_in(ir: &Ir, part: NodeId) -> Vec<(&str, NodeId)> {
    // `request.get('host')` names a header in its argument, and `await request.json()` gives the body.
    let (whole, given) = match ir.call_of(part) {
        Some((call, args)) => (call, ir.text(ir.argument(args, 0))),
        None => (part, None),
    };
    if let Some(name) = given {
        return vec![(name, whole)];
    }
    let mut all = Vec::new();
    for (name, access) in ir.accessed_properties(whole) {
        match ir.call_of(access) {
            Some((call, args)) if name == "get" => {
                all.extend(ir.text(ir.argument(args, 0)).map(|name| (&**name, call)))
            }
            _ => all.push((name, access)),
        }
    }
    if all.is_empty() { vec![("*", part)] } else { all }
}

/// Returns the parts of the request that a handler reads from its first parameter.
pub(super) fn inputs(program: &Program, framework: Framework, handler: NodeRef) -> Vec<(Origin, String, NodeRef)> {
    let ir = program.ir(handler);
    let Some(first) = ir.function(handler.id).and_then(|function| function.signature.first()) else {
        return Vec::new();
    };
    let mut parts = ir.accessed_properties(first.node);
    // The context of Koa and Hono holds the request, and its own `body` and `json` are those of the response.
    let inner: Vec<_> =
        parts.iter().filter(|(name, _)| matches!(*name, "request" | "req" | "nextUrl")).map(|&(_, id)| id).collect();
    match framework {
        Framework::Koa => parts.retain(|(name, _)| *name != "body"),
        Framework::Hono => parts.clear(),
        _ => {}
    }
    parts.extend(inner.into_iter().flat_map(|request| ir.accessed_properties(request)));
    let mut all = Vec::new();
    for (name, part) in parts.into_iter().filter(|&(_, part)| ir.assigned(part).is_none()) {
        let origin = match name {
            "params" | "param" => Origin::Path,
            "query" | "queries" | "searchParams" => Origin::Query,
            "body" | "json" | "parseBody" | "formData" => Origin::Body,
            "headers" | "get" | "header" => Origin::Header,
            "cookies" => Origin::Cookie,
            _ => continue,
        };
        all.extend(names_in(ir, part).into_iter().map(|(name, id)| (origin, name.to_owned(), handler.to(id))));
    }
    all
}

/// Returns the calls of a chain such as `res.status(201).json(…)`, the last one first, and then what it starts with.
fn chain(ir: &Ir, node: NodeId) -> impl Iterator<Item = NodeId> {
    std::iter::successors(Some(node), |&id| Some(ir.method_call(id)?.0))
}

/// Returns whether the function around an assignment to Koa's `status` also gives a body to that response.
fn sets_body(flow: &Flow, status: NodeRef) -> bool {
    let ir = flow.program.ir(status);
    let own: Vec<_> = ir.conditions(status.id).collect();
    flow.nodes(Body { file: status.file, id: ir.function_around(status.id) }).into_iter().any(|(at, kind)| {
        let is_body = matches!(kind, Kind::Store { .. }) && ir.last_name(at.id) == Some("body");
        is_body && ir.conditions(at.id).collect::<Vec<_>>().ends_with(&own)
    })
}

impl Route {
    /// Returns whether a node is the object through which this route answers, or a chain of calls on it.
    fn is_reply(&self, program: &Program, at: NodeRef) -> bool {
        let ir = program.ir(at);
        let mut root = chain(ir, at.id).last().unwrap_or(at.id);
        if let Some((context, "response")) = ir.member(root) {
            root = context;
        }
        let position = usize::from(!matches!(self.framework, Framework::Koa | Framework::Hono));
        let is_parameter = |&handler: &NodeRef| {
            let parameter = match self.framework {
                Framework::Nest => nest::response_parameter(program, handler),
                _ => ir.function(handler.id).and_then(|function| Some(function.signature.get(position)?.node)),
            };
            parameter.is_some_and(|parameter| ir.aliases(parameter).contains(&root))
        };
        // In another function, only its value or its type can tell.
        let is_passed = |value: &Value| {
            value.external().filter(|outside| framework_of(outside).is_some()).is_some_and(|outside| {
                matches!(outside.steps.last(), Some(Step::CallbackParam { index, .. }) if *index == position)
                    || matches!(outside.calls().next(), Some(("Response" | "FastifyReply", _)))
            })
        };
        self.code.functions.iter().filter(|handler| handler.file == at.file).any(is_parameter)
            || program.values(at.to(root)).iter().any(is_passed)
    }

    /// Returns the status that a statement of its own sets for a response, as in `reply.code(201); return book`.
    fn status_beside(&self, flow: &Flow, response: NodeRef) -> Option<i64> {
        let (program, ir) = (flow.program, flow.program.ir(response));
        let body = Body { file: response.file, id: ir.function_around(response.id) };
        let conditions: Vec<_> = ir.conditions(response.id).collect();
        let applies = |at: NodeRef| {
            let own: Vec<_> = ir.conditions(at.id).collect();
            // Koa sends the response after the handler ends, so a later statement in the same branch counts too.
            let is_in_time = at.id < response.id || self.framework == Framework::Koa && own == conditions;
            let setter = ir.method_call(at.id).map(|(_, name, _)| name).or(ir.last_name(at.id));
            matches!(setter, Some("status" | "code" | "statusCode" | "writeHead"))
                && is_in_time
                && conditions.ends_with(&own)
        };
        flow.nodes(body).into_iter().rev().filter(|&(at, _)| applies(at)).find_map(|(at, _)| status_set_by(program, at))
    }

    /// Returns the status of a response that shows none, or `None` if its function may compute one.
    fn default_status(&self, flow: &Flow, response: NodeRef) -> Option<i64> {
        let (program, ir) = (flow.program, flow.program.ir(response));
        let may_compute = |(at, kind): (NodeRef, &Kind)| match (kind, ir.method_call(at.id)) {
            (_, Some((_, "status" | "code" | "sendStatus" | "writeHead", _))) => status_set_by(program, at).is_none(),
            (Kind::Store { .. }, _) if matches!(ir.last_name(at.id), Some("status" | "statusCode")) => {
                status_set_by(program, at).is_none()
            }
            _ => false,
        };
        let body = Body { file: response.file, id: ir.function_around(response.id) };
        let is_redirect = matches!(ir.method_call(response.id), Some((_, "redirect", _)));
        // The second argument of a response of Hono or of the web's `Response` may hold a status.
        let has_options =
            matches!(self.framework, Framework::Hono | Framework::Next) && program.arguments(response).len() > 1;
        let is_in_handler = body.id.is_some_and(|id| {
            self.code.functions.iter().any(|handler| handler.file == body.file && ir.contains(handler.id, id))
        });
        if is_redirect || has_options || !is_in_handler || flow.nodes(body).into_iter().any(may_compute) {
            None
        } else if self.framework == Framework::Nest {
            self.status
        } else {
            Some(200)
        }
    }

    /// Returns the response that a node sends, if it sends one.
    fn response_at(&self, flow: &Flow, at: NodeRef) -> Option<Response> {
        let (program, ir) = (flow.program, flow.program.ir(at));
        let body = match (ir.kind(at.id), ir.method_call(at.id)) {
            (&Kind::Store { object, value, .. }, _)
                if self.framework == Framework::Koa && self.is_reply(program, at.to(object)) =>
            {
                match ir.last_name(at.id)? {
                    "body" => Some(value),
                    "status" if !sets_body(flow, at) => None,
                    _ => return None,
                }
            }
            (&Kind::Call { callee, args, is_new: true }, _) if is_web_response(ir, callee) => ir[args].first().copied(),
            (_, Some((object, "json" | "redirect", args))) if is_web_response(ir, object) => args.first().copied(),
            (_, Some((object, name, args))) => {
                let body = match name {
                    "sendStatus" => None,
                    "text" | "html" | "body" | "json" | "redirect" if self.framework == Framework::Hono => args.first(),
                    "json" | "jsonp" | "send" | "end" | "redirect" | "render" | "view" | "sendFile" | "download" => {
                        args.last()
                    }
                    _ => return None,
                };
                if !self.is_reply(program, at.to(object)) {
                    return None;
                }
                body.copied()
            }
            (&Kind::Return(value), _) if self.returns_body(program, at, value) => Some(value),
            _ => return None,
        };
        let in_chain = chain(ir, at.id).find_map(|id| status_set_by(program, at.to(id)));
        let status = in_chain.or_else(|| self.status_beside(flow, at)).or_else(|| self.default_status(flow, at));
        Some(Response { at, body: body.map(|id| at.to(id)), status })
    }

    /// Returns whether a `return` gives the body of the response. `return reply.send(…)` counts where it is sent.
    fn returns_body(&self, program: &Program, at: NodeRef, value: NodeId) -> bool {
        let ir = program.ir(at);
        let value = if let Kind::Await(inner) = *ir.kind(value) { inner } else { value };
        let is_in_last_handler = ir.function_around(at.id).map(|id| at.to(id)) == self.code.functions.last().copied();
        matches!(self.framework, Framework::Fastify | Framework::Nest)
            && is_in_last_handler
            && !matches!(ir.kind(value), Kind::Undefined)
            && !self.is_reply(program, at.to(value))
    }

    /// Returns the responses that some bodies send for this route, apart from errors.
    pub fn responses(&self, flow: &Flow, bodies: &[Body]) -> Vec<Response> {
        let nodes = bodies.iter().flat_map(|&body| flow.nodes(body));
        let mut all: Vec<_> = nodes.filter_map(|(at, _)| self.response_at(flow, at)).collect();
        // A handler that returns nothing still answers in NestJS.
        if all.is_empty() && self.framework == Framework::Nest {
            all.push(Response { at: self.node, body: None, status: self.status });
        }
        all.retain(|response| !matches!(response.status, Some(400..)));
        all
    }
}
