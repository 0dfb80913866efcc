//! Evaluates objects, arrays and their properties.
//!
//! A property may have the value from the literal or any value that the file assigns to it through a variable. The
//! order of those assignments is ignored.

use std::rc::Rc;

use swc_atoms::Atom;

use super::Tracker;
use super::value::{Array, Env, Value, Values};
use crate::catalog::Role;
use crate::js::ir::{Key, Kind, List, NodeId, VarId, VarRole};

/// The ways in which the file may modify the object or array in one variable.
#[derive(Default)]
pub(super) struct Mutations {
    /// The name, if it is known, and the value of each assignment to a property and each member of a class.
    stores: Vec<(Option<Atom>, NodeId)>,
    pushed: Vec<NodeId>,
    /// The object escapes or is changed in a way that is not modelled, so it may contain anything.
    open: bool,
}

impl Tracker<'_> {
    /// Collects the mutations of a variable's object from the reads of that variable.
    fn mutations(&mut self, var: VarId) -> Rc<Mutations> {
        if let Some(known) = self.mutations.get(&var) {
            return known.clone();
        }
        let ir = self.ir;
        let mut mutations = Mutations { open: ir[var].shared, ..Mutations::default() };
        for read in ir.reads(var) {
            let user = ir[read].parent;
            match *ir.kind(user) {
                Kind::Store { object, key, value } if object == read => {
                    mutations.stores.push((ir.constant_key(key), value))
                }
                Kind::Member { ref name, .. } => match (&**name, ir.call_of(user)) {
                    ("push", Some((_, args))) => mutations.pushed.extend(&ir[args]),
                    ("unshift" | "splice" | "fill" | "set" | "sort" | "shift" | "pop", Some(_)) => {
                        mutations.open = true
                    }
                    // `a.b.c = …` changes an object inside this one.
                    _ if matches!(*ir.kind(ir[user].parent), Kind::Store { object, .. } if object == user) => {
                        mutations.open = true
                    }
                    _ => {}
                },
                Kind::Write { var, .. } => mutations.open |= !ir[var].name.is_empty(),
                Kind::Call { callee, .. } => {
                    let is_apply = matches!(ir.member(callee), Some((_, "apply")));
                    mutations.open |= !is_apply
                        && matches!(
                            self.role_of(user),
                            None | Some(
                                Role::SameValue
                                    | Role::SameMembers
                                    | Role::Merge
                                    | Role::Inspect
                                    | Role::DefineProperty
                                    | Role::GetDescriptor
                            )
                        );
                }
                Kind::Unknown
                | Kind::Index { .. }
                | Kind::Element(_)
                | Kind::Key(_)
                | Kind::Spread(_)
                | Kind::Concat { .. } => {}
                Kind::ComputedProp { key, .. } if key == read => {}
                _ => mutations.open = true,
            }
        }
        if let VarRole::This(Some(class)) = ir[var].role {
            for (key, value, _) in ir[ir[class].members].iter().rev().filter_map(|&member| ir.property(member)) {
                if value != ir[class].constructor || value == NodeId::NONE {
                    mutations.stores.push((self.key_name(key), value));
                }
            }
        }
        self.mutations.entry(var).or_insert(Rc::new(mutations)).clone()
    }

    fn key_name(&self, key: Key) -> Option<Atom> {
        match key {
            Key::Named(name) => Some(name.clone()),
            Key::Computed(key) => self.ir.constant_key(key),
        }
    }

    /// Applies a variable's mutations to the values that are read from it. An array gains the items that are added to
    /// it. An object remembers the variable, so that its mutations can be looked up with each property.
    pub(super) fn with_mutations(&mut self, values: Values, var: VarId, env: &Env) -> Values {
        if !values.iter().any(|value| matches!(value, Value::Array(_) | Value::Object(_, _, None))) {
            return values;
        }
        let mutated = |value| match value {
            Value::Object(props, env, None) => Value::Object(props, env, Some(var)),
            Value::Array(mut array) => {
                let mutations = self.mutations(var);
                let added = mutations.pushed.iter().chain(mutations.stores.iter().map(|(_, value)| value));
                let mut more = self.union(added, |this, &value| {
                    this.acyclic(this.ir[value].parent, env, |this| this.eval(value, env))
                });
                if mutations.open {
                    more.insert(Value::Unknown);
                }
                if !more.is_empty() && self.spend(array.items.len() / 8) {
                    Rc::make_mut(&mut array).more.extend(more);
                } else if !more.is_empty() {
                    return Value::Unknown;
                }
                Value::Array(array)
            }
            other => other,
        };
        values.into_iter().map(mutated).collect()
    }

    /// Evaluates the property `name` of a node, or any of its properties if there is no name.
    pub(super) fn property(&mut self, object: NodeId, name: Option<&str>, env: &Env) -> Values {
        // Every module of a bundle gets the one loader, on which ncc keeps the folder of its assets.
        if name == Some("ab") && self.tables.is_loader(object) {
            let stored = self.union(self.tables.loader_vars(), |this, var| this.stored(var, name, env));
            return if stored.is_empty() { Value::Unknown.into() } else { stored };
        }
        let objects = self.eval(object, env);
        let holder = self.ir.var(object);
        // `property_of` already includes the assignments through `holder` for these values.
        let covered = objects.iter().all(|value| {
            matches!(value, Value::Array(_)) || matches!(value, Value::Object(_, _, first) if *first == holder)
        });
        let mut values = self.property_of(objects, name);
        if !covered && let Some(var) = holder {
            values.extend(self.stored(var, name, env));
        }
        values
    }

    /// Evaluates a property as [`Self::property`] does, for objects that have been evaluated already.
    pub(super) fn property_of(&mut self, objects: Values, name: Option<&str>) -> Values {
        self.union(objects, |this, object| match (object, name) {
            (Value::Object(props, env, holder), _) => {
                let mut values = this.literal_property(props, name, &env);
                if let Some(var) = holder {
                    values.extend(this.stored(var, name, &env));
                    if this.mutations(var).open {
                        values.insert(Value::Unknown);
                    }
                }
                values
            }
            (Value::Class(class, _), Some(name)) => this.class_member(this.ir[class].node, name),
            (Value::Instance(owner), Some(name)) => this.class_member(owner, name),
            (Value::Array(array), None) => this.union(array.items.iter().chain([&array.more]), |_, item| item.clone()),
            (Value::Array(array), Some(name)) => {
                let Ok(index) = name.parse::<usize>() else { return Value::Unknown.into() };
                let item = array.items.get(index).cloned().unwrap_or(Value::Nothing.into());
                item.into_iter().chain(array.more.iter().cloned()).collect()
            }
            (Value::Bytes(bytes), Some(name)) if name != "buffer" => {
                let Ok(index) = name.parse::<usize>() else { return Value::Unknown.into() };
                bytes.get(index).map_or(Value::Nothing, |&byte| Value::Num(byte.into())).into()
            }
            (Value::Text(url), Some("href" | "pathname")) => url.into(),
            (same @ (Value::Bytes(_) | Value::Contents(_)), Some("buffer"))
            | (same @ Value::Compiled, Some("module"))
            | (same @ (Value::Exports(_) | Value::Nothing | Value::Cycle), _) => same.into(),
            _ => Value::Unknown.into(),
        })
    }

    /// Replaces each object or array among the values by its properties `names`, for an API that takes a value or options.
    pub fn options(&mut self, values: Values, names: &[impl AsRef<str>], steps: u32) -> Values {
        let unpack = |this: &mut Self, value: Value| match value {
            Value::Object(..) | Value::Array(_) => {
                this.union(names, |this, name| this.property_of(value.clone().into(), Some(name.as_ref())))
            }
            other => other.into(),
        };
        self.query(steps, |this| this.union(values, unpack))
    }

    /// Replaces each array among the values by its elements.
    pub fn elements(&mut self, values: Values) -> Values {
        let unpack = |this: &mut Self, value| {
            if let Value::Array(_) = value { this.property_of(value.into(), None) } else { value.into() }
        };
        self.query(crate::limits::VALUE_STEPS, |this| this.union(values, unpack))
    }

    /// Evaluates a property of an object literal. The search runs backwards, because the last definition wins.
    fn literal_property(&mut self, props: List, name: Option<&str>, env: &Env) -> Values {
        let ir = self.ir;
        let mut values = Values::default();
        if !self.spend(props.len as usize / 16) {
            return Value::Unknown.into();
        }
        for &prop in ir[props].iter().rev() {
            match *ir.kind(prop) {
                Kind::Prop { name: ref key, value, .. } if name.is_none_or(|name| key == name) => {
                    values.extend(self.acyclic(prop, env, |this| this.eval(value, env)));
                    if name.is_some() {
                        return values;
                    }
                    if !self.spend(1) {
                        values.insert(Value::Unknown);
                        return values;
                    }
                }
                Kind::Spread(source) => values.extend(self.acyclic(prop, env, |this| this.property(source, name, env))),
                Kind::ComputedProp { .. } => values.insert(Value::Unknown),
                _ => {}
            }
        }
        values.insert(Value::Nothing);
        values
    }

    /// Evaluates what the file assigns to a property of a variable.
    pub(super) fn stored(&mut self, var: VarId, name: Option<&str>, env: &Env) -> Values {
        let (ir, mutations) = (self.ir, self.mutations(var));
        if !self.spend(mutations.stores.len() / 16) {
            return Value::Unknown.into();
        }
        let wanted =
            mutations.stores.iter().filter(|(key, _)| name.zip(key.as_ref()).is_none_or(|(name, key)| key == name));
        self.union(wanted, |this, &(ref key, value)| match key {
            // A value stored under an unknown key is rarely the one that is asked for by name.
            None if name.is_some() => Value::Unknown.into(),
            _ => this.acyclic(ir[value].parent, env, |this| this.eval(value, env)),
        })
    }

    /// Returns the possible keys of the objects.
    pub(super) fn names(&mut self, objects: &Values) -> Values {
        let ir = self.ir;
        self.union(objects.iter(), |this, object| {
            let Value::Object(props, _, holder) = object else { return Value::Unknown.into() };
            let changed = holder
                .map(|var| this.mutations(var))
                .is_some_and(|mutations| mutations.open || !mutations.stores.is_empty());
            let mut names = this.union(&ir[*props], |_, &prop| match ir.kind(prop) {
                Kind::Prop { name, .. } => Value::text(name).into(),
                _ => Value::Unknown.into(),
            });
            if changed {
                names.insert(Value::Unknown);
            }
            names
        })
    }

    /// Evaluates an array literal. After a spread of unknown length, no item has a known position.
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

    /// Evaluates each item of a list and expands spreads. Returns `None` if the number of items is unknown.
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

    /// Returns the items of an array, or `None` unless the node is exactly one array of known length.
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
