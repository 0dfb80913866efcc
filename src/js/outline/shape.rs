//! What the form of the tree alone tells.

use super::{Function, Id, Kind, Outline, Var};

/// A condition under which a node runs.
#[derive(Clone, Copy, Debug)]
pub enum Guard {
    /// The test, and whether it holds.
    Test(Id, bool),
    /// The subject of a `switch`, and the label; `None` for `default`.
    Case(Id, Option<Id>),
    /// The `try` block that has thrown.
    Catch(Id),
}

/// Parents are followed this far. Only generated code lies deeper.
const HEIGHT: usize = 256;

impl Outline {
    pub fn kind(&self, id: Id) -> &Kind {
        &self[id].kind
    }

    pub fn all(&self) -> impl Iterator<Item = (Id, &Kind)> {
        (0..).map(Id).zip(self.nodes.iter().map(|node| &node.kind))
    }

    /// The node and all under it.
    pub fn under(&self, id: Id) -> impl DoubleEndedIterator<Item = (Id, &Kind)> {
        (self[id].first.0..=id.0).map(|index| (Id(index), self.kind(Id(index))))
    }

    pub fn holds(&self, outer: Id, inner: Id) -> bool {
        (self[outer].first..=outer).contains(&inner)
    }

    /// The last first.
    pub fn children(&self, id: Id) -> impl Iterator<Item = Id> {
        let before = move |first: Id| (first > self[id].first).then(|| Id(first.0 - 1));
        std::iter::successors(before(id), move |&child| before(self[child].first))
    }

    /// Each node above it within its function, with the child that leads there.
    pub fn above(&self, id: Id) -> impl Iterator<Item = (Id, Id)> {
        let step = |child: Id| {
            self[child].parent.filter(|_| self[child].parent != self[child].function).map(|parent| (parent, child))
        };
        std::iter::successors(step(id), move |&(parent, _)| step(parent)).take(HEIGHT)
    }

    pub fn parent(&self, id: Id) -> Option<(Id, &Kind)> {
        self[id].parent.map(|parent| (parent, self.kind(parent)))
    }

    /// A literal or a name.
    pub fn text(&self, id: Id) -> Option<&str> {
        if let Kind::Text(text) | Kind::Name(text) = self.kind(id) { Some(text) } else { None }
    }

    pub fn var(&self, id: Id) -> Option<&Var> {
        if let Kind::Read(var) = self.kind(id) { Some(&self[*var]) } else { None }
    }

    pub fn function(&self, id: Id) -> Option<&Function> {
        if let Kind::Function(function) = self.kind(id) { Some(function) } else { None }
    }

    /// The object and the name of a property that is written out.
    pub fn member(&self, id: Id) -> Option<(Id, &str)> {
        if let Kind::Member { object, key } = *self.kind(id) { Some((object, self.text(key)?)) } else { None }
    }

    pub fn call(&self, id: Id) -> Option<(Id, &[Id])> {
        if let Kind::Call { callee, args, .. } = self.kind(id) { Some((*callee, args)) } else { None }
    }

    /// The object, the name and the arguments of a method's call.
    pub fn method(&self, id: Id) -> Option<(Id, &str, &[Id])> {
        let (callee, args) = self.call(id)?;
        self.member(callee).map(|(object, name)| (object, name, args))
    }

    /// What a [`Kind::Write`] or [`Kind::Store`] gives.
    pub fn written(&self, id: Id) -> Option<Id> {
        if let Kind::Write { value, .. } | Kind::Store { value, .. } = *self.kind(id) { Some(value) } else { None }
    }

    /// The last name in `a` or `a.b`, also in `(0, a.b)`.
    pub fn last_name(&self, id: Id) -> Option<&str> {
        match *self.kind(id) {
            Kind::Read(var) => Some(&self[var].name),
            Kind::Member { key, .. } => self.text(key),
            Kind::Binary { op: ",", right, .. } => self.last_name(right),
            _ => None,
        }
    }

    /// The variable or property that a write, a store or a property fills.
    pub fn filled(&self, id: Id) -> Option<&str> {
        match *self.kind(id) {
            Kind::Write { var, .. } => Some(&*self[var].name).filter(|name| !name.is_empty()),
            Kind::Store { target, .. } => self.last_name(target),
            Kind::Prop { key, .. } => self.text(key),
            _ => None,
        }
    }

    /// The name under which a value is kept.
    pub fn holder(&self, id: Id) -> Option<&str> {
        let passes = |(parent, child): &(Id, Id)| match *self.kind(*parent) {
            Kind::Typed { .. } | Kind::Default { .. } | Kind::Await(_) | Kind::Binary { op: "||" | "??", .. } => true,
            Kind::Choice { test, .. } => test != *child,
            _ => false,
        };
        let (parent, child) = self.above(id).find(|step| !passes(step))?;
        self.filled(parent).filter(|_| !matches!(self.kind(parent), Kind::Prop { key, .. } if *key == child))
    }

    /// The conditions within its function, the innermost first.
    pub fn guards(&self, id: Id) -> impl Iterator<Item = Guard> {
        self.above(id).filter_map(|(parent, child)| match *self.kind(parent) {
            Kind::Choice { test, yes, .. } if child != test => Some(Guard::Test(test, child == yes)),
            Kind::Binary { op: op @ ("&&" | "||" | "??"), left, right } if child == right => {
                Some(Guard::Test(left, op == "&&"))
            }
            Kind::Try { block, handler } if handler == Some(child) => Some(Guard::Catch(block)),
            Kind::Case(label) if label != Some(child) => match self.parent(parent)? {
                (_, &Kind::Switch(subject)) => Some(Guard::Case(subject, label)),
                _ => None,
            },
            _ => None,
        })
    }

    /// Whether it runs whenever its function does, but for a return before it.
    pub fn is_certain(&self, id: Id) -> bool {
        self.guards(id).next().is_none() && self.above(id).all(|(parent, _)| !matches!(self.kind(parent), Kind::Loop))
    }

    /// The `catch` that takes what it throws, unless that throws the same again.
    pub fn is_caught(&self, id: Id) -> bool {
        let is_caught =
            |value| self.var(value).is_some_and(|var| self.is_written(var, |kind| matches!(kind, Kind::Caught)));
        let rethrows =
            |handler| self.under(handler).any(|(_, kind)| matches!(*kind, Kind::Throw(value) if is_caught(value)));
        self.above(id).any(|(parent, child)| {
            matches!(*self.kind(parent), Kind::Try { block, handler: Some(handler) } if block == child && !rethrows(handler))
        })
    }

    pub fn is_written(&self, var: &Var, with: impl Fn(&Kind) -> bool) -> bool {
        var.writes.first().and_then(|&write| self.written(write)).is_some_and(|value| with(self.kind(value)))
    }

    /// The places that a value reaches unchanged, through variables; itself first.
    pub fn aliases(&self, id: Id) -> Vec<Id> {
        let (mut all, mut seen, mut next) = (vec![id], Vec::new(), 0);
        while let Some(&place) = all.get(next) {
            next += 1;
            match self.parent(place) {
                Some((_, &Kind::Write { var, .. })) if !seen.contains(&var) && seen.len() < 32 => {
                    seen.push(var);
                    all.extend(&self[var].reads);
                }
                Some((parent, &Kind::Typed { value, .. } | &Kind::Default { value, .. } | &Kind::Await(value)))
                    if value == place =>
                {
                    all.push(parent)
                }
                Some((parent, &Kind::Binary { op: "||" | "??", left, .. })) if left == place => all.push(parent),
                _ => {}
            }
        }
        all
    }

    /// The named properties that are read from a value, each with its [`Kind::Member`].
    pub fn parts(&self, id: Id) -> Vec<(&str, Id)> {
        let part = |place: Id| {
            let member = self[place].parent?;
            self.member(member).filter(|(object, _)| *object == place).map(|(_, name)| (name, member))
        };
        self.aliases(id).into_iter().filter_map(part).collect()
    }

    /// What stands in for a value that is missing: `value ?? 1`, also around `Number(value)`.
    pub fn fallback(&self, id: Id) -> Option<Id> {
        match self.parent(id)? {
            (_, &Kind::Default { value, fallback }) if value == id => Some(fallback),
            (_, &Kind::Binary { op: "||" | "??", left, right }) if left == id => Some(right),
            (parent, Kind::Typed { .. }) => self.fallback(parent),
            (parent, &Kind::Call { callee, .. })
                if matches!(self.last_name(callee), Some("Number" | "parseInt" | "parseFloat")) =>
            {
                self.fallback(parent)
            }
            _ => None,
        }
    }
}
