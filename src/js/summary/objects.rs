//! Translates arrays, objects and classes, and the reads and writes of properties.

use super::builder::{ANY_NUMBER, ANY_STRING, Builder, NOTHING, Place, UNKNOWN};
use super::data::*;
use crate::js::ir::{ClassId, FuncId, Key, Kind, List, NodeId, VarRole};

/// A literal with more strings and numbers than this is data. Its values are not told apart.
const MOST_PRIMITIVES: usize = 32;

impl Builder<'_> {
    pub(super) fn array(&mut self, items: List) -> Place {
        const FEWEST_MODULES: usize = 2;
        let items = &self.ir[items];
        let functions = items.iter().filter(|&&item| self.ir.func(item).is_some()).count();
        if self.is_bundle
            && functions >= FEWEST_MODULES
            && items.iter().all(|&item| item == NodeId::UNDEFINED || self.ir.func(item).is_some())
        {
            let table = self.allocate(ObjectKind::Table);
            for (index, &item) in items.iter().enumerate() {
                let key = self.text(index.to_string());
                self.write(table, key, self.value(item), WriteMode::Define);
            }
            return table;
        }
        let (array, elements) = (self.allocate(ObjectKind::Array), self.any_of(items));
        if elements != NOTHING {
            self.write(array, ANY_NUMBER, elements, WriteMode::Define);
        }
        array
    }

    /// Translates a large literal of data to one object, which stands for every array and object in it.
    pub(super) fn data_object(&mut self) -> Place {
        let data = self.allocate(ObjectKind::Array);
        self.write(data, ANY_STRING, data, WriteMode::Define);
        self.write(data, ANY_STRING, ANY_STRING, WriteMode::Define);
        data
    }

    /// Returns a value that may be any of the items of an array or of a list of arguments.
    pub(super) fn any_of(&mut self, items: &[NodeId]) -> Place {
        match *items {
            [] => return NOTHING,
            [only] if !matches!(self.ir.kind(only), Kind::Spread(_)) => return self.value(only),
            _ => {}
        }
        let (any, mut constants) = (self.temporary(), Vec::new());
        for &item in items {
            match (self.ir.kind(item), self.value(item)) {
                (&Kind::Spread(source), _) => _ = self.elements_into(any, self.value(source)),
                (_, Place::Constant(constant)) => constants.push(constant),
                (_, value) => self.move_to(any, value),
            }
        }
        constants.sort_unstable();
        constants.dedup();
        if constants.len() > MOST_PRIMITIVES {
            constants.retain(|constant| !matches!(constant, Operand::Text(_)));
            constants.push(Operand::AnyString);
        }
        for constant in constants {
            self.move_to(any, Place::Constant(constant));
        }
        any
    }

    pub(super) fn object(&mut self, props: List) -> Place {
        let (ir, object) = (self.ir, self.allocate(ObjectKind::Plain));
        let is_primitive = |prop: NodeId| matches!(*ir.kind(prop), Kind::Prop { value, .. } if matches!(ir.kind(value), Kind::String(_) | Kind::Number(_)));
        let is_data = !self.is_bundle && ir[props].iter().filter(|&&prop| is_primitive(prop)).count() > MOST_PRIMITIVES;
        if is_data {
            self.write(object, ANY_STRING, ANY_STRING, WriteMode::Define);
        }
        for &prop in &ir[props] {
            if let Kind::Spread(source) = *ir.kind(prop) {
                self.copy(object, self.value(source), ANY_STRING, false);
            } else if !(is_data && is_primitive(prop)) {
                self.define_member(object, prop);
            }
        }
        object
    }

    /// Defines a member of a literal or a class on `object`, and returns its key.
    fn define_member(&mut self, object: Place, member: NodeId) -> Place {
        let Some((key, value, _)) = self.ir.property(member) else { return NOTHING };
        let (key, mode) = match key {
            Key::Named(name) => (self.text(name.clone()), WriteMode::Initialize),
            Key::Computed(key) => (self.value(key), WriteMode::Define),
        };
        self.offset = self.ir[member].start;
        self.write(object, key, self.value(value), mode);
        key
    }

    /// Translates a class to its constructor. Its fields become properties of the prototype, and their initializers count as run
    /// when the class is defined.
    pub(super) fn class(&mut self, id: ClassId) -> Place {
        let (ir, class) = (self.ir, &self.ir[id]);
        let superclass = if class.superclass == NodeId::NONE { NOTHING } else { self.value(class.superclass) };
        let (func, constructor) = match ir.func(class.constructor) {
            Some(func) => (func, self.value(class.constructor)),
            None => self.implied_constructor(superclass),
        };
        let prototype = self.allocate(ObjectKind::Plain);
        let keys = [self.text("prototype"), self.text("constructor")];
        self.write(constructor, keys[0], prototype, WriteMode::Initialize);
        self.write(prototype, keys[1], constructor, WriteMode::Initialize);
        for &member in &ir[class.members] {
            let Some((_, value, modifiers)) = ir.property(member) else { continue };
            if value != class.constructor || value == NodeId::NONE {
                self.define_member(if modifiers.is_static { constructor } else { prototype }, member);
            }
        }
        self.offset = ir[class.node].start;
        if superclass != NOTHING {
            let inherited = self.read(superclass, "prototype");
            self.inherit(constructor, superclass);
            self.inherit(prototype, inherited);
        }
        if let Some(&this) = self.class_this.get(&id) {
            self.move_to(this, constructor);
            self.inside(func, |builder| builder.move_to(this, Place::Slot(func, slot::THIS)));
        }
        self.decorate(id, constructor, prototype)
    }

    /// Adds the constructor of a class that declares none, and returns it with its closure.
    fn implied_constructor(&mut self, superclass: Place) -> (FuncId, Place) {
        const PASSED_IN_ORDER: u32 = 4;
        let func = FuncId(self.summary.functions.len() as u32);
        self.add_function(self.func, if superclass == NOTHING { 0 } else { PASSED_IN_ORDER });
        if superclass != NOTHING {
            let (args, more) = self.parameters_from(func, 0);
            let [this, result] = [slot::THIS, slot::RESULT].map(|index| Place::Slot(func, index));
            self.inside(func, |builder| builder.call(result, superclass, this, &args, more));
        }
        (func, self.closure_of(func))
    }

    /// Calls the decorators of a class, its members and their parameters. The two standards give them different arguments, and
    /// let them replace what they decorate, so the class escapes as well.
    fn decorate(&mut self, id: ClassId, constructor: Place, prototype: Place) -> Place {
        let Some(decorators) = self.decorators.remove(&id) else { return constructor };
        let (target, result) = (self.temporary(), self.temporary());
        self.move_to(target, constructor);
        self.move_to(target, prototype);
        self.move_to(result, constructor);
        for decorator in decorators {
            let Kind::Decorator(function) = *self.ir.kind(decorator) else { continue };
            let replacement = self.temporary();
            self.offset = self.ir[decorator].start;
            self.call(replacement, self.value(function), NOTHING, &[target, ANY_STRING, UNKNOWN], NOTHING);
            self.escape(replacement);
            if self.ir[decorator].parent == self.ir[id].node {
                self.move_to(result, replacement);
            }
        }
        self.escape(constructor);
        result
    }

    /// Notes a decorator for the class that it belongs to, which is the next one to end that contains it.
    pub(super) fn note_decorator(&mut self, decorator: NodeId) {
        let ir = self.ir;
        let mut after = ir.range(decorator..NodeId(ir.nodes.len() as u32));
        let is_around = |class: NodeId| class == ir[decorator].parent || ir[class].start <= ir[decorator].start;
        if let Some((_, &Kind::Class(class))) =
            after.find(|&(node, kind)| matches!(kind, Kind::Class(_)) && is_around(node))
        {
            self.decorators.entry(class).or_default().push(decorator);
        }
    }

    /// Returns the object in which `super.name` looks, or for `super(…)` the superclass.
    pub(super) fn super_value(&mut self, node: NodeId, superclass: NodeId) -> Place {
        if superclass == NodeId::NONE {
            return self.read(Place::Slot(self.this_owner(self.func), slot::THIS), "__proto__");
        }
        let superclass = self.value(superclass);
        let member = self.ir[self.ir[self.this_owner(self.func)].node].parent;
        let is_instance_method = self.ir.property(member).is_some_and(|(_, _, modifiers)| !modifiers.is_static);
        if self.ir.call_of(node).is_some() {
            return superclass;
        }
        let holder = self.read(superclass, "prototype");
        if !is_instance_method {
            self.move_to(holder, superclass);
        }
        holder
    }

    /// Translates a read of a property.
    pub(super) fn property(&mut self, node: NodeId, object: NodeId, key: Place) -> Place {
        let ir = self.ir;
        let is_method = ir.call_of(node).is_some() && !matches!(ir.kind(object), Kind::Super(_));
        if is_method || self.absorbed.contains(&node) {
            return NOTHING;
        }
        let (to, holder) = (self.target(node), self.value(object));
        let position = ir.member(node).and_then(|(_, name)| name.parse::<u32>().ok());
        if position.is_some() && ir.var(object).is_some_and(|var| ir[var].role == VarRole::Temporary) {
            // This is an element in a pattern such as `[a, b] = …`, which works on any iterable.
            return self.elements_into(to, holder);
        }
        self.read_into(to, holder, key, ReadMode::Normal)
    }

    pub(super) fn store(&mut self, object: NodeId, key: NodeId, value: NodeId) -> Place {
        match self.copied_from(key, value) {
            Some(source) => self.copy(self.value(object), self.value(source), self.value(key), false),
            None => self.write(self.value(object), self.value(key), self.value(value), WriteMode::Assign),
        }
        self.value(value)
    }

    /// Translates `...rest` in a pattern.
    pub(super) fn rest(&mut self, source: NodeId, of_array: bool) -> Place {
        let rest = self.allocate(if of_array { ObjectKind::Array } else { ObjectKind::Plain });
        if of_array {
            let elements = self.temporary();
            self.elements_into(elements, self.value(source));
            self.write(rest, ANY_NUMBER, elements, WriteMode::Define);
        } else {
            self.copy(rest, self.value(source), ANY_STRING, false);
        }
        rest
    }
}
