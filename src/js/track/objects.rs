//! The values inside objects and arrays, with what the file later does to them.

use std::rc::Rc;

use swc_atoms::Atom;

use super::Tracker;
use super::value::{Array, Env, Value, Values};
use crate::catalog::Role;
use crate::js::ir::{Kind, List, NodeId, VarId, VarRole};

/// What the file does to the object or array that a variable holds.
#[derive(Default)]
pub(super) struct Changes {
    /// The name, if it is known, and the value of each assignment to a property and each member of a class.
    stores: Vec<(Option<Atom>, NodeId)>,
    pushed: Vec<NodeId>,
    /// Code that is not followed may change it.
    open: bool,
}

impl Tracker<'_> {
    fn changes(&mut self, var: VarId) -> Rc<Changes> {
        if let Some(known) = self.changes.get(&var) {
            return known.clone();
        }
        let ir = self.ir;
        let mut changes = Changes { open: ir[var].shared, ..Changes::default() };
        for read in ir.reads(var) {
            let user = ir[read].parent;
            match *ir.kind(user) {
                Kind::Store { object, key, value } if object == read => {
                    changes.stores.push((ir.text(key).cloned(), value))
                }
                Kind::Member { ref name, .. } => match (&**name, ir.call_of(user)) {
                    ("push", Some((_, args))) => changes.pushed.extend(&ir[args]),
                    ("unshift" | "splice" | "fill" | "set" | "sort" | "shift" | "pop", Some(_)) => changes.open = true,
                    // `a.b.c = …` changes an object inside this one.
                    _ => {
                        changes.open |=
                            matches!(*ir.kind(ir[user].parent), Kind::Store { object, .. } if object == user)
                    }
                },
                Kind::Write { var, .. } => changes.open |= !ir[var].name.is_empty(),
                Kind::Call { .. } => {
                    changes.open |= matches!(self.role_of(user), None | Some(Role::SameValue))
                        && !matches!(*ir.kind(user), Kind::Call { callee, .. } if ir.member(callee).is_some_and(|(_, name)| name == "apply"));
                }
                Kind::Unknown
                | Kind::Index { .. }
                | Kind::Element(_)
                | Kind::Key(_)
                | Kind::Spread(_)
                | Kind::Concat { .. } => {}
                Kind::ComputedProp { key, .. } if key == read => {}
                _ => changes.open = true,
            }
        }
        if let VarRole::This(Some(class)) = ir[var].role {
            for (key, value, _) in ir[ir[class].members].iter().rev().filter_map(|&member| ir.property(member)) {
                if value != ir[class].constructor || value == NodeId::NONE {
                    changes.stores.push((key.name().cloned(), value));
                }
            }
        }
        self.changes.entry(var).or_insert(Rc::new(changes)).clone()
    }

    /// The values as they are when read from a variable.
    pub(super) fn held_in(&mut self, values: Values, var: VarId, env: &Env) -> Values {
        if !values.iter().any(|value| matches!(value, Value::Array(_) | Value::Object(_, _, None))) {
            return values;
        }
        let held = |value| match value {
            Value::Object(props, env, None) => Value::Object(props, env, Some(var)),
            Value::Array(mut array) => {
                let changes = self.changes(var);
                let added = changes.pushed.iter().chain(changes.stores.iter().map(|(_, value)| value));
                let mut more = self
                    .union(added, |this, &value| this.once(this.ir[value].parent, env, |this| this.eval(value, env)));
                more.extend(changes.open.then_some(Value::Unknown));
                if !more.is_empty() && self.spend(array.items.len() / 8) {
                    Rc::make_mut(&mut array).more.extend(more);
                } else if !more.is_empty() {
                    return Value::Unknown;
                }
                Value::Array(array)
            }
            other => other,
        };
        values.into_iter().map(held).collect()
    }

    /// What the property `name` of a node may be; with no name, what any of its properties may be.
    pub(super) fn property(&mut self, object: NodeId, name: Option<&str>, env: &Env) -> Values {
        // Every module of a bundle gets the one loader, on which ncc keeps the folder of its assets.
        if name == Some("ab") && self.tables.is_loader(object) {
            let stored = self.union(self.tables.loader_vars(), |this, var| this.stored(var, name, env));
            return if stored.is_empty() { Value::Unknown.into() } else { stored };
        }
        let objects = self.eval(object, env);
        let holder = self.ir.var(object);
        let covered = objects.iter().all(|value| {
            matches!(value, Value::Array(_)) || matches!(value, Value::Object(_, _, first) if *first == holder)
        });
        let mut values = self.property_of(objects, name);
        if let Some(var) = holder.filter(|_| !covered) {
            values.extend(self.stored(var, name, env));
        }
        values
    }

    pub(super) fn property_of(&mut self, objects: Values, name: Option<&str>) -> Values {
        self.union(objects, |this, object| match (object, name) {
            (Value::Object(props, env, holder), _) => {
                let mut values = this.literal_property(props, name, &env);
                if let Some(var) = holder {
                    values.extend(this.stored(var, name, &env));
                    values.extend(this.changes(var).open.then_some(Value::Unknown));
                }
                values
            }
            (Value::Array(array), None) => this.union(array.items.iter().chain([&array.more]), |_, item| item.clone()),
            (Value::Array(array), Some(name)) => match name.parse::<usize>() {
                Ok(index) => array
                    .items
                    .get(index)
                    .unwrap_or(&Value::Nothing.into())
                    .iter()
                    .chain(array.more.iter())
                    .cloned()
                    .collect(),
                Err(_) => Value::Unknown.into(),
            },
            (Value::Bytes(bytes), Some(index)) if index.parse::<usize>().is_ok() => index
                .parse()
                .ok()
                .and_then(|index: usize| bytes.get(index))
                .map_or(Value::Nothing, |&byte| Value::Num(byte.into()))
                .into(),
            (Value::Text(url), Some("href" | "pathname")) => url.into(),
            (same @ (Value::Bytes(_) | Value::Contents(_)), Some("buffer"))
            | (same @ Value::Compiled, Some("module"))
            | (same @ (Value::Exports(_) | Value::Nothing | Value::Again), _) => same.into(),
            _ => Value::Unknown.into(),
        })
    }

    /// The values, with each object among them replaced by its property `name`.
    pub fn option(&mut self, values: Values, name: &str) -> Values {
        let unpack = |this: &mut Self, value| {
            if let Value::Object(..) = value { this.property_of(value.into(), Some(name)) } else { value.into() }
        };
        self.search(crate::limits::VALUE_STEPS, |this| this.union(values, unpack))
    }

    fn literal_property(&mut self, props: List, name: Option<&str>, env: &Env) -> Values {
        let ir = self.ir;
        let mut values = Values::default();
        if !self.spend(props.len as usize / 16) {
            return Value::Unknown.into();
        }
        for &prop in ir[props].iter().rev() {
            match *ir.kind(prop) {
                Kind::Prop { name: ref key, value, .. } if name.is_none_or(|name| key == name) => {
                    values.extend(self.once(prop, env, |this| this.eval(value, env)));
                    if name.is_some() || !self.spend(1) {
                        values.extend(name.is_none().then_some(Value::Unknown));
                        return values;
                    }
                }
                Kind::Spread(source) => values.extend(self.once(prop, env, |this| this.property(source, name, env))),
                Kind::ComputedProp { .. } => values.extend([Value::Unknown]),
                _ => {}
            }
        }
        values.extend([Value::Nothing]);
        values
    }

    /// What the file assigns to a property of a variable.
    fn stored(&mut self, var: VarId, name: Option<&str>, env: &Env) -> Values {
        let (ir, changes) = (self.ir, self.changes(var));
        if !self.spend(changes.stores.len() / 16) {
            return Value::Unknown.into();
        }
        let wanted =
            changes.stores.iter().filter(|(key, _)| name.zip(key.as_ref()).is_none_or(|(name, key)| key == name));
        self.union(wanted, |this, &(ref key, value)| match key {
            // A value stored under an unknown key is rarely the one that is asked for by name.
            None if name.is_some() => Value::Unknown.into(),
            _ => this.once(ir[value].parent, env, |this| this.eval(value, env)),
        })
    }

    /// The keys of objects.
    pub(super) fn names(&mut self, objects: &Values) -> Values {
        let ir = self.ir;
        self.union(objects.iter(), |this, object| {
            let Value::Object(props, _, holder) = object else { return Value::Unknown.into() };
            let changed =
                holder.map(|var| this.changes(var)).is_some_and(|changes| changes.open || !changes.stores.is_empty());
            let mut names = this.union(&ir[*props], |_, &prop| match ir.kind(prop) {
                Kind::Prop { name, .. } => Value::text(name).into(),
                _ => Value::Unknown.into(),
            });
            names.extend(changed.then_some(Value::Unknown));
            names
        })
    }

    pub(super) fn eval_array(&mut self, items: List, env: &Env) -> Values {
        let ir = self.ir;
        let array = match self.eval_items(items, env) {
            Some(items) => Array { items, ..Array::default() },
            None => {
                let any = |this: &mut Self, &item: &NodeId| match *ir.kind(item) {
                    Kind::Spread(inner) => this.property(inner, None, env),
                    _ => this.eval(item, env),
                };
                Array { items: Vec::new(), more: self.union(&ir[items], any) }
            }
        };
        Value::Array(Rc::new(array)).into()
    }

    /// What each item of a list may be; `None` where their number is unknown.
    pub(super) fn eval_items(&mut self, items: List, env: &Env) -> Option<Vec<Values>> {
        let mut all = Vec::new();
        for &item in &self.ir[items] {
            match *self.ir.kind(item) {
                _ if !self.spend(1) => return None,
                Kind::Spread(array) => all.extend(self.eval_fixed_array(array, env)?),
                _ => all.push(self.eval(item, env)),
            }
        }
        Some(all)
    }

    pub(super) fn eval_fixed_array(&mut self, array: NodeId, env: &Env) -> Option<Vec<Values>> {
        match &self.eval(array, env)[..] {
            [Value::Array(array)] if array.more.is_empty() && self.spend(array.items.len()) => {
                Some(array.items.clone())
            }
            [Value::Bytes(bytes)] if self.spend(bytes.len() / 4) => {
                Some(bytes.iter().map(|&byte| Value::Num(byte.into()).into()).collect())
            }
            [Value::Nothing] => Some(Vec::new()),
            _ => None,
        }
    }
}
