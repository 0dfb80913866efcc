//! Evaluates classes, constructor functions and their instances, so that a call of a method finds its function.

use super::Tracker;
use super::value::{Value, Values};
use crate::js::ir::{Kind, NodeId};

impl Tracker<'_> {
    /// Returns what `new` makes of a value.
    pub(super) fn instance_of(&self, constructor: &Value) -> Value {
        match *constructor {
            Value::Class(class, _) => Value::Instance(self.ir[class].node),
            Value::Func(func, _) => Value::Instance(self.ir[func].node),
            _ => Value::Unknown,
        }
    }

    /// Returns whether a constructor has a `return` with a value, which `new` may then give instead of the instance.
    pub(super) fn returns_another_object(&self, constructor: &Value) -> bool {
        let func = match *constructor {
            Value::Class(class, _) => self.ir.func(self.ir[class].constructor),
            Value::Func(func, _) => Some(func),
            _ => None,
        };
        func.is_some_and(|func| !self.ir[func].returns.is_empty())
    }

    /// Replaces each class among the values by the constructor that runs for it, which may be that of a superclass.
    pub(super) fn with_constructors(&mut self, values: Values) -> Values {
        let ir = self.ir;
        if !values.iter().any(|value| matches!(value, Value::Class(..))) {
            return values;
        }
        self.union(values, |this, value| match value {
            Value::Class(class, env) if ir[class].constructor != NodeId::NONE => this.eval(ir[class].constructor, &env),
            Value::Class(class, env) => this.acyclic(ir[class].node, &env, |this| {
                let superclasses = this.eval(ir[class].superclass, &env);
                this.with_constructors(superclasses)
            }),
            other => other.into(),
        })
    }

    /// Evaluates the member `name` of the class or constructor function that `owner` defines, or of an instance of it. Other code
    /// may assign to a field, so anything but a method may also be unknown.
    pub(super) fn class_member(&mut self, owner: NodeId, name: &str) -> Values {
        let ir = self.ir;
        let mut values = match *ir.kind(owner) {
            Kind::Class(class) => self.stored(ir[class].this, Some(name), &None),
            _ => self.prototype_member(owner, name),
        };
        if let (&Kind::Class(class), true) = (ir.kind(owner), values.is_empty()) {
            values = self.acyclic(owner, &None, |this| {
                let superclasses = this.eval(ir[class].superclass, &None);
                let instances = superclasses.iter().map(|superclass| this.instance_of(superclass)).collect();
                this.property_of(instances, Some(name))
            });
        }
        if values.is_empty() || !values.iter().all(|value| matches!(value, Value::Func(..))) {
            values.insert(Value::Unknown);
        }
        values
    }

    /// Evaluates what the file assigns to `F.prototype.name` or to `this.name`, for the function `F` that a node defines.
    fn prototype_member(&mut self, function: NodeId, name: &str) -> Values {
        let ir = self.ir;
        let Kind::Write { var, .. } = *ir.kind(ir[function].parent) else { return Values::default() };
        let mut values = match ir.function(function).and_then(|function| function.this) {
            Some(this) => self.stored(this, Some(name), &None),
            None => Values::default(),
        };
        values.extend(self.union(ir.reads(var), |this, read| {
            let Some((prototype, _)) = ir.access_of(read).filter(|(_, key)| *key == "prototype") else {
                return Values::default();
            };
            this.acyclic(prototype, &None, |this| match (ir.assigned(prototype), ir.access_of(prototype)) {
                (Some(object), _) => this.property(object, Some(name), &None),
                (None, Some((store, key))) if key == name && ir.assigned(store).is_some() => this.eval(store, &None),
                _ => Values::default(),
            })
        }));
        values
    }
}
