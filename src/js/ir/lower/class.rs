//! Lowers classes and `super`. A class is a list of properties, like an object literal.

use swc_atoms::atom;
use swc_common::{Span, Spanned};
use swc_ecma_ast::*;

use super::Lowering;
use super::literal::PropKey;
use super::scope::for_each_bound_name;
use crate::js::ir::node::{self, ClassId, Kind, List, Modifiers, NodeId, VarRole};

/// A member of a class, in one form for its many kinds of syntax.
struct Member {
    key: Key,
    decorators: Vec<Decorator>,
    modifiers: Modifiers,
    definition: Definition,
}

enum Definition {
    Method(Box<Function>, MethodKind),
    Field(Option<Box<Expr>>, Option<Box<TsTypeAnn>>),
}

impl Member {
    fn method(key: Key, mut function: Box<Function>, kind: MethodKind, modifiers: Modifiers) -> Self {
        let decorators = std::mem::take(&mut function.decorators);
        Self { key, decorators, modifiers, definition: Definition::Method(function, kind) }
    }
}

fn modifiers(is_static: bool, accessibility: Option<Accessibility>) -> Modifiers {
    let is_private = accessibility.is_some_and(|accessibility| accessibility != Accessibility::Public);
    Modifiers { is_static, is_private, is_optional: false }
}

impl Lowering<'_> {
    pub(super) fn class_expression(&mut self, ClassExpr { ident, class }: ClassExpr) -> NodeId {
        self.self_named(ident.as_ref(), class.span, |this| this.class(*class, ident.as_ref()))
    }

    pub(super) fn class(&mut self, class: Class, name: Option<&Ident>) -> NodeId {
        let start = self.next_node();
        let id = ClassId(self.ir.classes.len() as u32);
        let this = self.add_this(VarRole::This(Some(id)));
        self.ir.classes.push(node::Class { name: name.map(|name| name.sym.clone()), this, ..Default::default() });
        self.mention_names(&class.type_params);
        self.mention_names(&class.super_type_params);
        self.mention_names(&class.implements);
        let decorators = self.decorators(class.decorators);

        let mut superclass = None;
        if let Some(parent) = class.super_class {
            let span = parent.span();
            let parent = self.value(*parent);
            let (var, write) = self.temporary(parent, span);
            (superclass, self.ir[id].superclass) = (Some(var), write);
        }
        let outer = (self.this, self.superclass, self.is_strict);
        (self.this, self.superclass, self.is_strict) = (Some(this), superclass, true);
        let mark = self.list_items.len();
        for member in class.body {
            if let Some(prop) = self.class_member(member, id) {
                self.list_items.push(prop);
            }
        }
        (self.this, self.superclass, self.is_strict) = outer;

        let mut members = List::default();
        let node = self.add_list(mark, class.span, |list| {
            members = list;
            Kind::Class(id)
        });
        for operand in decorators.into_iter().chain([self.ir[id].superclass]) {
            self.link(operand, node);
        }
        self.enclose(start, node);
        (self.ir[id].node, self.ir[id].members) = (node, members);
        node
    }

    /// Lowers a member, and returns its property if it defines one.
    fn class_member(&mut self, member: ClassMember, class: ClassId) -> Option<NodeId> {
        let (start, span) = (self.next_node(), member.span());
        let field = |key, decorators, modifiers, value, ty| Member {
            key,
            decorators,
            modifiers,
            definition: Definition::Field(value, ty),
        };
        let member = match member {
            ClassMember::Method(ClassMethod { key, function, kind, is_static, accessibility, .. })
                if function.body.is_some() =>
            {
                Member::method(Key::Public(key), function, kind, modifiers(is_static, accessibility))
            }
            ClassMember::PrivateMethod(PrivateMethod { key, function, kind, is_static, .. })
                if function.body.is_some() =>
            {
                Member::method(Key::Private(key), function, kind, modifiers(is_static, None))
            }
            ClassMember::ClassProp(ClassProp {
                key, value, type_ann, is_static, decorators, accessibility, ..
            }) => field(Key::Public(key), decorators, modifiers(is_static, accessibility), value, type_ann),
            ClassMember::PrivateProp(PrivateProp { key, value, type_ann, is_static, decorators, .. }) => {
                field(Key::Private(key), decorators, modifiers(is_static, None), value, type_ann)
            }
            ClassMember::AutoAccessor(AutoAccessor {
                key,
                value,
                type_ann,
                is_static,
                decorators,
                accessibility,
                ..
            }) => field(key, decorators, modifiers(is_static, accessibility), value, type_ann),
            ClassMember::Constructor(Constructor { key, params, body: Some(body), .. }) => {
                let function = self.constructor(params, body, span);
                self.ir[class].constructor = function;
                let key = PropKey::Named(atom!("constructor"), key.span());
                return Some(self.add_prop(start, key, function, Modifiers::default(), span));
            }
            ClassMember::StaticBlock(block) => {
                self.group(Kind::Block, span, |this| this.scoped(|this| this.body(block.body.stmts)));
                return None;
            }
            // Overloads, abstract methods and index signatures exist only for the type checker.
            signature => {
                self.mention_names(&signature);
                return None;
            }
        };

        let decorators = self.decorators(member.decorators);
        let key = match member.key {
            Key::Public(key) => self.prop_key(key),
            Key::Private(key) => PropKey::Named(format!("#{}", key.name).into(), key.span),
        };
        let value = match member.definition {
            Definition::Method(function, kind) => self.method(*function, kind, self.this),
            Definition::Field(value, ty) => {
                let value = match value {
                    Some(value) => self.branch(|this| this.value(*value)),
                    // Only the type can tell what the field will hold.
                    None => self.nothing(Kind::Unknown, span),
                };
                self.with_annotation(value, ty.as_deref())
            }
        };
        let prop = self.add_prop(start, key, value, member.modifiers, span);
        for decorator in decorators {
            self.link(decorator, prop);
        }
        Some(prop)
    }

    fn constructor(&mut self, written: Vec<ParamOrTsParamProp>, body: FunctionBody, span: Span) -> NodeId {
        let mut params = Vec::new();
        // In TypeScript, `constructor(private a)` also assigns `this.a`.
        let mut fields = Vec::new();
        for param in written {
            params.push(match param {
                ParamOrTsParamProp::Param(param) => self.decorated_param(param.pat, param.decorators),
                ParamOrTsParamProp::TsParamProp(TsParamProp { param, decorators, span, .. }) => {
                    let pattern = match param {
                        TsParamPropParam::Ident(name) => Pat::Ident(name),
                        TsParamPropParam::Assign(defaulted) => Pat::Assign(defaulted),
                    };
                    for_each_bound_name(&pattern, &mut |name| fields.push((name.clone(), span)));
                    self.decorated_param(pattern, decorators)
                }
            });
        }
        self.callable(node::Function { this: self.this, ..Default::default() }, params, span, |this| {
            for (name, span) in fields {
                let (value, object) = (this.identifier(&name), this.this(span));
                let key = this.add(Kind::Name(name.sym), name.span);
                this.add_over(Kind::Store { object, key, value }, span, [object, key, value]);
            }
            this.body(body.stmts);
        })
    }

    pub(super) fn super_keyword(&mut self, span: Span) -> NodeId {
        let superclass = self.superclass.map_or(NodeId::NONE, |var| self.read(var, span));
        self.add_over(Kind::Super(superclass), span, [superclass])
    }
}
