//! Functions and classes.

use swc_atoms::Atom;
use swc_common::Spanned;
use swc_ecma_ast::*;

use super::Lowering;
use crate::js::graph::{Func, FuncId, Kind, NodeId, Region, Var, VarId};

/// What `this` means in a function.
#[derive(Clone, Copy)]
enum This {
    /// What it means around the function.
    Outer,
    /// Something of its own, or the instance that it shares with other methods.
    Own(Option<VarId>),
}

impl Lowering<'_> {
    pub(super) fn function(&mut self, function: Function, instance: Option<VarId>) -> NodeId {
        self.decorators(function.decorators);
        let Some(body) = function.body else { return NodeId::NONE };
        let params = function.params.into_iter().map(|param| self.param(param)).collect();
        let (generator, at) = (function.is_generator, self.at(function.span));
        self.callable(params, This::Own(instance), at, |this| {
            this.body(body.stmts);
            if generator {
                this.give_back(NodeId::NONE);
            }
        })
    }

    pub(super) fn function_expression(&mut self, expression: FnExpr, instance: Option<VarId>) -> NodeId {
        self.named(expression.ident, |this| this.function(*expression.function, instance))
    }

    pub(super) fn class_expression(&mut self, expression: ClassExpr) -> NodeId {
        self.named(expression.ident, |this| this.class(*expression.class))
    }

    /// An expression that can see its own name.
    fn named(&mut self, name: Option<Ident>, lower: impl FnOnce(&mut Self) -> NodeId) -> NodeId {
        let Some(name) = name else { return lower(self) };
        self.scoped(|this| {
            this.declare(&name.sym);
            let (var, value) = (this.lookup(&name.sym), lower(this));
            if this.graph[var].last_read == NodeId::NONE { value } else { this.write(var, value, this.at(name.span)) }
        })
    }

    pub(super) fn arrow(&mut self, arrow: ArrowExpr) -> NodeId {
        self.callable(arrow.params, This::Outer, self.at(arrow.span), |this| match *arrow.body {
            ArrowFunctionBody::FunctionBody(body) => this.body(body.stmts),
            ArrowFunctionBody::Expr(result) => {
                let result = this.value(*result);
                this.give_back(result);
            }
        })
    }

    /// What reading the property gives: the function, or for a getter its result.
    pub(super) fn method(&mut self, function: Function, kind: MethodKind, instance: Option<VarId>, at: u32) -> NodeId {
        let function = self.function(function, instance);
        match kind {
            MethodKind::Method => function,
            MethodKind::Getter => self.call_node(function, Vec::new(), at),
            MethodKind::Setter => {
                self.escape(function);
                NodeId::NONE
            }
        }
    }

    fn param(&mut self, param: Param) -> Pat {
        self.decorators(param.decorators);
        param.pat
    }

    fn decorators(&mut self, decorators: Vec<Decorator>) {
        decorators.into_iter().for_each(|decorator| self.escaping(*decorator.expr));
    }

    fn callable(&mut self, params: Vec<Pat>, this: This, at: u32, body: impl FnOnce(&mut Self)) -> NodeId {
        let func = FuncId(self.graph.funcs.len() as u32);
        self.graph.funcs.push(Func { start: self.next_node(), ..Func::default() });
        let outer = if let This::Own(instance) = this {
            Some(std::mem::replace(&mut self.receiver, (func, instance)))
        } else {
            None
        };
        self.in_region(Region { func, ..Region::default() }, |this| {
            this.scoped(|this| {
                params.iter().for_each(|param| this.declare_pattern(param));
                let mark = this.pending.len();
                for (index, param) in (0..).zip(params) {
                    let given = if param.is_rest() {
                        this.arguments(func, index, at)
                    } else {
                        let given = this.add(Kind::Param { func, index }, at);
                        this.pending.push(given);
                        given
                    };
                    this.bind(param, given);
                }
                this.graph[func].params = this.list(mark);
                body(this);
            });
        });
        self.receiver = outer.unwrap_or(self.receiver);
        let node = self.add(Kind::Func(func), at);
        self.graph[func].node = node;
        node
    }

    pub(super) fn arguments(&mut self, func: FuncId, from: u32, at: u32) -> NodeId {
        let node = self.add(Kind::Arguments { func, from }, at);
        self.graph[func].arguments.push(node);
        node
    }

    pub(super) fn new_instance(&mut self) -> VarId {
        self.new_var(Var { shared: true, ..Var::default() })
    }

    pub(super) fn this(&mut self, at: u32) -> NodeId {
        let instance = self.receiver.1.unwrap_or_else(|| self.new_instance());
        self.receiver.1 = Some(instance);
        self.read(instance, at)
    }

    /// The `this` that a constructor function shares with the methods on its prototype.
    pub(super) fn instance(&mut self, constructor: VarId) -> VarId {
        let instance = self.graph[constructor].instance.unwrap_or_else(|| self.new_instance());
        *self.graph[constructor].instance.insert(instance)
    }

    /// For the target `A.prototype.b`, the instance of `A`.
    pub(super) fn prototype_owner(&mut self, target: &Expr) -> Option<VarId> {
        let prototype = target.as_member()?.obj.as_member().filter(|member| member.prop.is_ident_with("prototype"))?;
        let constructor = self.lookup(&prototype.obj.as_ident()?.sym);
        Some(self.instance(constructor))
    }

    /// Stores each member on the class's one instance, and gives the constructor.
    pub(super) fn class(&mut self, class: Class) -> NodeId {
        self.decorators(class.decorators);
        let superclass = class.super_class.map(|parent| {
            let parent = self.value(*parent);
            let (held, value) = self.hold(parent, self.graph[parent].at);
            self.escape(value);
            held
        });
        let outer_superclass = std::mem::replace(&mut self.superclass, superclass);
        let (instance, mut constructor) = (self.new_instance(), NodeId::NONE);
        let outer = self.receiver;
        self.receiver.1 = Some(instance);
        for member in class.body {
            let at = self.at(member.span());
            let (key, value) = match member {
                ClassMember::Method(method) => {
                    (Key::Public(method.key), self.method(*method.function, method.kind, Some(instance), at))
                }
                ClassMember::PrivateMethod(method) => {
                    (Key::Private(method.key), self.method(*method.function, method.kind, Some(instance), at))
                }
                ClassMember::ClassProp(prop) => (Key::Public(prop.key), self.field(prop.decorators, prop.value)),
                ClassMember::PrivateProp(prop) => (Key::Private(prop.key), self.field(prop.decorators, prop.value)),
                ClassMember::AutoAccessor(prop) => (prop.key, self.field(prop.decorators, prop.value)),
                ClassMember::Constructor(definition) => {
                    constructor = self.constructor(definition, instance).max(constructor);
                    continue;
                }
                ClassMember::StaticBlock(block) => {
                    self.scoped(|this| this.body(block.body.stmts));
                    continue;
                }
                ClassMember::TsIndexSignature(_) | ClassMember::Empty(_) => continue,
            };
            let (key, object) = (self.prop_key(key), self.this(at));
            self.store(object, key, value, at);
        }
        (self.receiver, self.superclass) = (outer, outer_superclass);
        constructor
    }

    fn field(&mut self, decorators: Vec<Decorator>, value: Option<Box<Expr>>) -> NodeId {
        self.decorators(decorators);
        value.map_or(NodeId::NOTHING, |value| self.branch(|this| this.value(*value)))
    }

    fn constructor(&mut self, constructor: Constructor, instance: VarId) -> NodeId {
        let Some(body) = constructor.body else { return NodeId::NONE };
        let at = self.at(constructor.span);
        let mut fields: Vec<Atom> = Vec::new();
        let param = |param| match param {
            ParamOrTsParamProp::Param(param) => self.param(param),
            ParamOrTsParamProp::TsParamProp(field) => {
                self.decorators(field.decorators);
                let pattern = match field.param {
                    TsParamPropParam::Ident(name) => Pat::Ident(name),
                    TsParamPropParam::Assign(defaulted) => Pat::Assign(defaulted),
                };
                let plain = pattern.as_assign().map_or(&pattern, |defaulted| &defaulted.left);
                fields.extend(plain.as_ident().map(|name| name.id.sym.clone()));
                pattern
            }
        };
        let params = constructor.params.into_iter().map(param).collect();
        self.callable(params, This::Own(Some(instance)), at, |this| {
            for name in fields {
                let var = this.lookup(&name);
                let (value, object, key) = (this.read(var, at), this.this(at), this.string(name, at));
                this.store(object, key, value, at);
            }
            this.body(body.stmts);
        })
    }
}
