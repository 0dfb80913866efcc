//! Expressions, and the patterns that take values apart.

use swc_common::{Span, Spanned};
use swc_ecma_ast::*;
use swc_ecma_visit::VisitWith;

use super::build::Builder;
use super::{Form, Id, Kind, Var};

/// Adds the node of a value. It is called once, from inside the node that uses the value.
pub(super) type Value<'v> = &'v mut dyn FnMut(&mut Builder) -> Id;

impl Builder {
    pub fn string(&mut self, text: &Str) -> Id {
        self.leaf(text.span, Kind::Text(text.value.to_string_lossy().into()))
    }

    pub fn name(&mut self, name: &str, span: Span) -> Id {
        self.leaf(span, Kind::Name(name.into()))
    }

    pub fn member_of(&mut self, span: Span, name: &str, object: impl FnOnce(&mut Self) -> Id) -> Id {
        self.node(span, |this| Kind::Member { object: object(this), key: this.name(name, span) })
    }

    pub fn key(&mut self, key: &PropName) -> Id {
        match key {
            PropName::Ident(name) => self.name(&name.sym, name.span),
            PropName::Str(text) => self.string(text),
            PropName::Num(number) => self.name(&number.value.to_string(), number.span),
            PropName::BigInt(number) => self.name(&number.value.to_string(), number.span),
            PropName::Computed(key) => self.expr(&key.expr),
        }
    }

    fn member(&mut self, member: &MemberExpr) -> Id {
        self.node(member.span, |this| Kind::Member {
            object: this.expr(&member.obj),
            key: match &member.prop {
                MemberProp::Ident(name) => this.name(&name.sym, name.span),
                MemberProp::PrivateName(name) => this.name(&format!("#{}", name.name), name.span),
                MemberProp::Computed(key) => this.expr(&key.expr),
            },
        })
    }

    fn item(&mut self, item: &ExprOrSpread) -> Id {
        match item.spread {
            Some(_) => self.node(item.span(), |this| Kind::Spread(this.expr(&item.expr))),
            None => self.expr(&item.expr),
        }
    }

    fn call(&mut self, span: Span, args: &[ExprOrSpread], is_new: bool, callee: impl FnOnce(&mut Self) -> Id) -> Id {
        self.node(span, |this| Kind::Call {
            callee: callee(this),
            args: args.iter().map(|argument| this.item(argument)).collect(),
            is_new,
        })
    }

    fn call_or_import(&mut self, call: &CallExpr) -> Id {
        let is_require = call.callee.as_expr().is_some_and(|callee| callee.is_ident_ref_to("require"));
        let named = call.args.first().and_then(|first| first.expr.as_lit()?.as_str());
        match named.filter(|_| is_require || call.callee.is_import()) {
            Some(text) => self.node(call.span, |this| {
                call.args.visit_with(this);
                Kind::Import { specifier: text.value.to_string_lossy().into(), is_require }
            }),
            None => self.call(call.span, &call.args, false, |this| match &call.callee {
                Callee::Expr(callee) => this.expr(callee),
                Callee::Super(callee) => this.leaf(callee.span, Kind::Super),
                Callee::Import(callee) => this.leaf(callee.span, Kind::Other),
            }),
        }
    }

    pub fn prop(&mut self, span: Span, form: Form, parts: impl FnOnce(&mut Self) -> (Id, Id)) -> Id {
        self.node(span, |this| {
            let (key, value) = parts(this);
            Kind::Prop { key, value, form, is_static: false }
        })
    }

    fn property(&mut self, property: &PropOrSpread) -> Id {
        let span = property.span();
        let mut method = |form, key, function| self.prop(span, form, |this| (this.key(key), this.function(function)));
        match property {
            PropOrSpread::Spread(spread) => self.node(span, |this| Kind::Spread(this.expr(&spread.expr))),
            PropOrSpread::Prop(prop) => match &**prop {
                Prop::Getter(getter) => method(Form::Getter, &getter.key, &getter.function),
                Prop::Setter(setter) => method(Form::Setter, &setter.key, &setter.function),
                Prop::Method(plain) => method(Form::Plain, &plain.key, &plain.function),
                Prop::KeyValue(pair) => {
                    self.prop(span, Form::Plain, |this| (this.key(&pair.key), this.expr(&pair.value)))
                }
                Prop::Shorthand(name) | Prop::Assign(AssignProp { key: name, .. }) => {
                    self.prop(span, Form::Plain, |this| (this.name(&name.sym, span), this.read(&name.sym, span)))
                }
            },
        }
    }

    fn template(&mut self, template: &Tpl) -> Id {
        self.node(template.span, |this| {
            let mut parts = Vec::new();
            for (index, piece) in template.quasis.iter().enumerate() {
                let text = piece.cooked.as_ref().map_or(piece.raw.as_str().into(), |text| text.to_string_lossy());
                parts.push(this.name(&text, piece.span));
                parts.extend(template.exprs.get(index).map(|part| this.expr(part)));
            }
            Kind::Template(parts)
        })
    }

    pub fn expr(&mut self, expression: &Expr) -> Id {
        let span = expression.span();
        match expression {
            Expr::Ident(name) if name.sym == "undefined" => self.leaf(span, Kind::Undefined),
            Expr::Ident(name) => self.read(&name.sym, span),
            Expr::This(_) => self.leaf(span, Kind::This),
            Expr::Lit(Lit::Str(text)) => self.string(text),
            Expr::Lit(Lit::Num(number)) => self.leaf(span, Kind::Number(number.value)),
            Expr::Lit(Lit::Bool(flag)) => self.leaf(span, Kind::Bool(flag.value)),
            Expr::Lit(Lit::Null(_)) => self.leaf(span, Kind::Null),
            Expr::Lit(Lit::Regex(_)) => self.leaf(span, Kind::Regex),
            Expr::Tpl(template) => self.template(template),
            Expr::TaggedTpl(tagged) => self.node(span, |this| Kind::Call {
                callee: this.expr(&tagged.tag),
                args: vec![this.other(tagged.tpl.span, |this| _ = this.template(&tagged.tpl))],
                is_new: false,
            }),
            Expr::Array(array) => self.node(span, |this| {
                let item = |item: &Option<_>| match item {
                    Some(item) => this.item(item),
                    None => this.leaf(span, Kind::Undefined),
                };
                Kind::Array(array.elems.iter().map(item).collect())
            }),
            Expr::Object(object) => {
                self.node(span, |this| Kind::Object(object.props.iter().map(|prop| this.property(prop)).collect()))
            }
            Expr::Fn(FnExpr { ident, function }) => {
                self.self_named(ident.as_ref(), span, |this| this.function(function))
            }
            Expr::Class(ClassExpr { ident, class }) => self.self_named(ident.as_ref(), span, |this| this.class(class)),
            Expr::Arrow(arrow) => self.arrow(arrow),
            Expr::Member(member) => self.member(member),
            Expr::SuperProp(SuperPropExpr { prop: SuperProp::Ident(name), .. }) => {
                self.member_of(span, &name.sym, |this| this.leaf(span, Kind::Super))
            }
            Expr::Call(call) => self.call_or_import(call),
            Expr::New(new) => {
                self.call(span, new.args.as_deref().unwrap_or_default(), true, |this| this.expr(&new.callee))
            }
            Expr::OptChain(chain) => match &*chain.base {
                OptChainBase::Member(member) => self.member(member),
                OptChainBase::Call(call) => self.call(span, &call.args, false, |this| this.expr(&call.callee)),
            },
            Expr::Await(waited) => self.node(span, |this| Kind::Await(this.expr(&waited.arg))),
            Expr::Unary(unary) => {
                self.node(span, |this| Kind::Unary { op: unary.op.as_str(), operand: this.expr(&unary.arg) })
            }
            Expr::Bin(binary) => self.node(span, |this| Kind::Binary {
                op: binary.op.as_str(),
                left: this.expr(&binary.left),
                right: this.expr(&binary.right),
            }),
            Expr::Cond(choice) => self.node(span, |this| Kind::Choice {
                test: this.expr(&choice.test),
                yes: this.expr(&choice.cons),
                no: Some(this.expr(&choice.alt)),
            }),
            Expr::Seq(sequence) => self.node(span, |this| {
                let parts: Vec<_> = sequence.exprs.iter().map(|part| this.expr(part)).collect();
                parts.first().zip(parts.last()).map_or(Kind::Other, |(&left, &right)| Kind::Binary {
                    op: ",",
                    left,
                    right,
                })
            }),
            Expr::Assign(assignment) => self.assignment(assignment),
            Expr::Update(update) => self.assign(&update.arg, span, &mut |this| this.leaf(span, Kind::Other)),
            Expr::TsAs(TsAsExpr { expr, type_ann, .. })
            | Expr::TsSatisfies(TsSatisfiesExpr { expr, type_ann, .. })
            | Expr::TsTypeAssertion(TsTypeAssertion { expr, type_ann, .. }) => {
                self.node(span, |this| Kind::Typed { value: this.expr(expr), ty: this.ty(type_ann) })
            }
            Expr::Paren(ParenExpr { expr, .. })
            | Expr::TsConstAssertion(TsConstAssertion { expr, .. })
            | Expr::TsNonNull(TsNonNullExpr { expr, .. })
            | Expr::TsInstantiation(TsInstantiation { expr, .. }) => self.expr(expr),
            Expr::JSXElement(_) | Expr::JSXFragment(_) => self.node(span, |this| {
                expression.visit_children_with(this);
                Kind::Markup
            }),
            Expr::MetaProp(meta) if meta.kind == MetaPropKind::ImportMeta => self.read(&"import.meta".into(), span),
            _ => self.other(span, |this| expression.visit_children_with(this)),
        }
    }

    /// A function or class expression, which knows itself by its name.
    fn self_named(&mut self, name: Option<&Ident>, span: Span, value: impl FnOnce(&mut Self) -> Id) -> Id {
        let Some(name) = name else { return value(self) };
        self.scoped(false, |this| {
            this.declare(&name.sym);
            this.write(&name.sym, span, value)
        })
    }

    fn assignment(&mut self, AssignExpr { span, op, left, right }: &AssignExpr) -> Id {
        let value: Value = &mut |this| match op {
            AssignOp::Assign => this.expr(right),
            AssignOp::OrAssign | AssignOp::NullishAssign => this.node(*span, |this| Kind::Default {
                value: this.leaf(left.span(), Kind::Undefined),
                fallback: this.expr(right),
            }),
            _ => this.node(*span, |this| Kind::Binary {
                op: op.as_str().trim_end_matches('='),
                left: this.leaf(left.span(), Kind::Other),
                right: this.expr(right),
            }),
        };
        match left {
            AssignTarget::Simple(SimpleAssignTarget::Ident(name)) => self.write(&name.sym, *span, value),
            AssignTarget::Simple(SimpleAssignTarget::Member(member)) => self.store(member, *span, value),
            AssignTarget::Simple(other) => self.assign(&Box::<Expr>::from(other.clone()), *span, value),
            AssignTarget::Pat(pattern) => self.bind(&pattern.clone().into(), *span, value),
        }
    }

    fn store(&mut self, member: &MemberExpr, span: Span, value: Value) -> Id {
        self.node(span, |this| Kind::Store { target: this.member(member), value: value(this) })
    }

    fn assign(&mut self, target: &Expr, span: Span, value: Value) -> Id {
        match target {
            Expr::Ident(name) => self.write(&name.sym, span, value),
            Expr::Member(member) => self.store(member, span, value),
            Expr::Paren(ParenExpr { expr, .. })
            | Expr::TsAs(TsAsExpr { expr, .. })
            | Expr::TsNonNull(TsNonNullExpr { expr, .. }) => self.assign(expr, span, value),
            _ => self.other(span, |this| _ = (this.expr(target), value(this))),
        }
    }

    pub fn defaulted(&mut self, span: Span, fallback: Option<&Expr>, value: Value) -> Id {
        match fallback {
            Some(fallback) => {
                self.node(span, |this| Kind::Default { value: value(this), fallback: this.expr(fallback) })
            }
            None => value(self),
        }
    }

    pub fn bind(&mut self, pattern: &Pat, span: Span, value: Value) -> Id {
        match pattern {
            Pat::Ident(name) => self.write(&name.sym, span, value),
            Pat::Expr(target) => self.assign(target, span, value),
            Pat::Assign(assign) => {
                self.bind(&assign.left, span, &mut |this| this.defaulted(span, Some(&assign.right), value))
            }
            Pat::Rest(rest) => {
                self.bind(&rest.arg, span, &mut |this| this.node(span, |this| Kind::Spread(value(this))))
            }
            Pat::Invalid(_) => value(self),
            Pat::Array(_) | Pat::Object(_) => self.other(span, |this| {
                let var = this.new_var(Var::default());
                this.node(span, |this| Kind::Write { var, value: value(this) });
                this.take_apart(pattern, &|this, span| this.leaf(span, Kind::Read(var)));
            }),
        }
    }

    fn take_apart(&mut self, pattern: &Pat, whole: &dyn Fn(&mut Self, Span) -> Id) {
        let items = pattern.as_array().into_iter().flat_map(|array| array.elems.iter().enumerate());
        for (index, item) in items.filter_map(|(index, item)| Some((index, item.as_ref()?))) {
            let span = item.span();
            self.bind(item, span, &mut |this| match item {
                Pat::Rest(_) => whole(this, span),
                _ => this.member_of(span, &index.to_string(), |this| whole(this, span)),
            });
        }
        for prop in pattern.as_object().into_iter().flat_map(|object| &object.props) {
            let span = prop.span();
            match prop {
                ObjectPatProp::KeyValue(pair) => self.bind(&pair.value, span, &mut |this| {
                    this.node(span, |this| Kind::Member { object: whole(this, span), key: this.key(&pair.key) })
                }),
                ObjectPatProp::Assign(AssignPatProp { key, value, .. }) => self.write(&key.sym, span, |this| {
                    let part: Value = &mut |this| this.member_of(key.span, &key.sym, |this| whole(this, span));
                    this.defaulted(span, value.as_deref(), part)
                }),
                ObjectPatProp::Rest(rest) => {
                    self.bind(&rest.arg, span, &mut |this| this.node(span, |this| Kind::Spread(whole(this, span))))
                }
            };
        }
    }
}
