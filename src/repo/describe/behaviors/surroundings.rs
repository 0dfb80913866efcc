//! Finds the code that may decide a route's answer although none of its facts come from there. Drift covers this code.
//!
//! That is what the route shares with others, what its middleware is given, and each method that may be meant by a call whose
//! receiver is not known.

use std::collections::{BTreeMap, BTreeSet};

use crate::catalog::DESCRIBE;
use crate::js::ir::Kind;
use crate::repo::describe::flow::{Body, Flow};
use crate::repo::describe::program::{NodeRef, Value};
use crate::repo::describe::routes::Route;

/// The methods of the codebase, by their names.
pub(super) struct Methods<'p>(BTreeMap<&'p str, Vec<NodeRef>>);

/// Names that mostly mean a method of an array, a map or a promise. They count only on a member of `this`.
const COMMON_NAMES: [&str; 16] = [
    "add", "catch", "delete", "filter", "find", "get", "has", "join", "keys", "map", "push", "set", "sort", "then",
    "toString", "values",
];

impl<'p> Methods<'p> {
    pub fn of(flow: &Flow<'p>) -> Self {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        for (at, _) in flow.program.nodes() {
            let ir = flow.program.ir(at);
            if let Some((key, value, _)) = ir.property(at.id)
                && let (Some(name), Some(_)) = (key.name(), ir.func(value))
            {
                all.entry(name.as_str()).or_default().push(at.to(value));
            }
        }
        Self(all)
    }

    /// Returns the methods that a call may mean, if nothing but their name tells.
    fn meant_by(&self, flow: &Flow, call: NodeRef) -> &[NodeRef] {
        let (program, ir) = (flow.program, flow.program.ir(call));
        let Some((receiver, name, _)) = ir.method_call(call.id) else { return &[] };
        let Some(methods) = self.0.get(name) else { return &[] };
        let is_on_member_of_this =
            ir.member(receiver).is_some_and(|(object, _)| ir.var(object).is_some() && ir.variable(object).is_none());
        // The codebase may have stored anything on a server or a request, as in `request.app.locals.books`.
        let is_stored = |value: &Value| {
            ir.member(receiver).is_some()
                && value.external().is_some_and(|outside| DESCRIBE.framework_of(outside.package()).is_some())
        };
        let callees = program.callees(call, &None).0;
        let is_open = callees.is_empty() || callees.iter().any(|callee| callee.is_unknown() || is_stored(callee));
        let is_telling = !COMMON_NAMES.contains(&name) || is_on_member_of_this || callees.iter().any(is_stored);
        if is_open && is_telling { methods } else { &[] }
    }
}

/// Returns the nodes of that code. `reached` are the bodies that the route is known to run.
pub(super) fn of_route(flow: &Flow, methods: &Methods, route: &Route, reached: &[Body]) -> BTreeSet<NodeRef> {
    const MOST_ROUNDS: usize = 3;
    let program = flow.program;
    let settings = route.code.settings.iter().chain(&route.shared.settings);
    let mut nodes: BTreeSet<_> = settings.flat_map(|&at| flow.definitions(at).into_iter().chain([at])).collect();

    // A class among the settings, such as a guard, is there for its methods.
    let classes = nodes.iter().filter(|&&at| matches!(program.kind(at), Kind::Class(_)));
    let in_classes = classes.flat_map(|&class| program.ir(class).subtree(class.id).map(move |(id, _)| class.to(id)));
    let functions = in_classes.filter(|&at| matches!(program.kind(at), Kind::Function(_)));
    let shared = route.shared.functions.iter().chain(&route.shared.helpers).copied();
    let mut roots: BTreeSet<_> = functions.chain(shared).map(Body::from).collect();
    let (mut seen, mut newest) = (BTreeSet::from_iter(reached.iter().copied()), reached.to_vec());
    for _ in 0..MOST_ROUNDS {
        let calls = newest.iter().flat_map(|&body| flow.nodes(body));
        roots.extend(calls.flat_map(|(call, _)| methods.meant_by(flow, call)).map(|&method| Body::from(method)));
        let unseen: Vec<_> = roots.difference(&seen).copied().collect();
        newest = flow.reach_with_callbacks(&unseen).bodies.into_iter().filter(|&body| seen.insert(body)).collect();
        for &body in &newest {
            nodes.extend(body.id.map(|id| NodeRef { file: body.file, id }));
            nodes.extend(&flow.events(body).constants);
        }
    }
    nodes
}
