//! The values that a TypeScript type allows.

use super::Program;
use super::sets::distinct;
use super::value::{NodeRef, Object, Step, Value};
use crate::js::ir::{Kind, Primitive};

impl Program {
    pub fn of_type(&self, ty: NodeRef) -> Vec<Value> {
        let search = || match *self.kind(ty) {
            Kind::PrimitiveType(Primitive::String) => vec![Value::OfType("string")],
            Kind::PrimitiveType(Primitive::Number) => vec![Value::OfType("number")],
            Kind::PrimitiveType(Primitive::Boolean) => vec![Value::OfType("boolean")],
            Kind::UnionType(choices) => {
                distinct(self.ir(ty)[choices].iter().flat_map(|&choice| self.of_type(ty.to(choice))))
            }
            Kind::Object(_) | Kind::ArrayType(_) => vec![Object::Typed(ty).into()],
            Kind::Spread(generic) => self.of_type(ty.to(generic)),
            Kind::Read { .. } | Kind::Member { .. } => match self.declared_type(ty, 0) {
                Some(declared) => self.of_type(declared),
                None => self.values(ty).iter().flat_map(|value| self.of_value_as_type(ty, value)).collect(),
            },
            _ => self.values(ty),
        };
        self.budget.step(ty.file, search).unwrap_or_else(|| vec![Value::Unknown])
    }

    /// Returns the values of a type that is named by a class, an enum or an import from a package.
    fn of_value_as_type(&self, ty: NodeRef, value: &Value) -> Vec<Value> {
        match (value.literal().map(|at| (at, self.kind(at))), value) {
            (Some((class, Kind::Class(_))), _) => vec![Object::Instance(class).into()],
            (Some((_, Kind::Object(_))), _) => {
                self.fields(value, None).found.iter().flat_map(|member| self.read(member)).collect()
            }
            (_, Value::External(external)) if !external.steps.is_empty() => vec![external.then(Step::Call(ty))],
            _ => vec![Value::Unknown],
        }
    }

    /// Returns the interface or type alias that a name means, also through imports. `depth` counts the steps so far.
    pub fn declared_type(&self, name: NodeRef, depth: usize) -> Option<NodeRef> {
        const MOST_DEPTH: usize = 16;
        const MOST_MODULES: usize = 256;
        if depth > MOST_DEPTH {
            return None;
        }
        let ir = self.ir(name);
        if let Some(var) = ir.var(name.id) {
            let imported = || self.declared_type(name.to(ir.first_value(var)?), depth + 1);
            return ir[var].ty.get().map(|ty| name.to(ty)).or_else(imported);
        }
        let (module, wanted) = ir.member(name.id)?;
        let mut pending = vec![self.imported(name.to(ir.through_temporary(module)))?];
        for _ in 0..MOST_MODULES {
            let file = pending.pop()?;
            let ir = &self.modules[file].ir;
            if let Some((_, id)) = ir.named_exports().find(|(name, _)| *name == wanted) {
                return self.declared_type(NodeRef { file, id }, depth + 1);
            }
            pending.extend(ir.star_exports().filter_map(|id| self.imported(NodeRef { file, id })));
        }
        None
    }
}
