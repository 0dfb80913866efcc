//! The values that a TypeScript type allows.

use super::eval::gather;
use super::{At, Program, Step, Thing, Value};
use crate::js::ir::{Kind, Primitive};

impl Program {
    pub fn of_type(&self, ty: At) -> Vec<Value> {
        let search = || match *self.kind(ty) {
            Kind::PrimitiveType(Primitive::String) => vec![Value::OfType("string")],
            Kind::PrimitiveType(Primitive::Number) => vec![Value::OfType("number")],
            Kind::PrimitiveType(Primitive::Boolean) => vec![Value::OfType("boolean")],
            Kind::UnionType(choices) => {
                gather(self.ir(ty)[choices].iter().flat_map(|&choice| self.of_type(ty.to(choice))))
            }
            Kind::Object(_) | Kind::ArrayType(_) => vec![Value::Thing(Thing::Typed(ty), None)],
            Kind::Spread(name) => self.of_type(ty.to(name)),
            Kind::Read { .. } | Kind::Member { .. } => match self.declared_type(ty, 0) {
                Some(declared) => self.of_type(declared),
                None => self.values(ty).into_iter().flat_map(|named| self.of_named_type(ty, named)).collect(),
            },
            _ => self.values(ty),
        };
        self.budget.step(ty.file, search).unwrap_or_else(|| vec![Value::Unknown])
    }

    fn of_named_type(&self, ty: At, named: Value) -> Vec<Value> {
        match (named.literal().map(|at| (at, self.kind(at))), &named) {
            (Some((class, Kind::Class(_))), _) => vec![Value::Thing(Thing::Instance(class), None)],
            (Some((_, Kind::Object(_))), _) => {
                self.fields(&named, None).found.iter().flat_map(|member| self.read(member)).collect()
            }
            (_, Value::Outside(outside)) if !outside.steps.is_empty() => vec![outside.then(Step::Call(ty))],
            _ => vec![Value::Unknown],
        }
    }

    /// The interface or type that a name means, also through imports.
    pub fn declared_type(&self, name: At, depth: usize) -> Option<At> {
        let ir = self.ir(name);
        if let Some(var) = ir.variable(name.id) {
            let imported = || self.declared_type(name.to(ir.assigned(*var.writes.first()?)?), depth + 1);
            return var.ty.get().map(|ty| name.to(ty)).or_else(|| (depth < 16).then(imported)?);
        }
        let (module, wanted) = ir.member(name.id)?;
        let module = ir.through_temporary(module);
        let (mut pending, mut visits) = (vec![self.imported(name.to(module))?], 0..256);
        while let Some((file, _)) = pending.pop().zip(visits.next()) {
            let ir = &self.modules[file].ir;
            if let Some((_, id)) = ir.named_exports().find(|(name, _)| *name == wanted) {
                return (depth < 16).then(|| self.declared_type(At { file, id }, depth + 1))?;
            }
            pending.extend(ir.star_exports().filter_map(|id| self.imported(At { file, id })));
        }
        None
    }
}
