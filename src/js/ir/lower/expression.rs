//! Lowers expressions other than literals, assignments, functions and JSX.

use swc_atoms::atom;
use swc_common::{Span, Spanned};
use swc_ecma_ast::*;

use super::literal::number;
use super::{Lowering, atom};
use crate::js::ir::node::{ConcatForm, Kind, NodeId};

impl Lowering<'_> {
    /// Lowers an expression whose value is dropped.
    pub(super) fn effect(&mut self, expression: Expr) {
        self.operand(expression);
    }

    /// Lowers an expression whose value is only tested or computed with. No value flows on from there, so
    /// `Detail::Values` needs no node for it, only for the calls and assignments inside it.
    pub(super) fn operand(&mut self, expression: Expr) -> NodeId {
        match expression {
            _ if !self.is_values_only() => self.value(expression),
            // TypeScript drops an import whose names are never mentioned as values.
            Expr::Ident(name) if self.dialect.is_typescript() => {
                let var = self.lookup(&name.sym);
                self.ir[var].mentioned = true;
                NodeId::NONE
            }
            // A string counts for the signatures of bundlers, and for fingerprints.
            Expr::Lit(Lit::Str(text)) => self.string(text),
            Expr::Ident(_) | Expr::Lit(_) | Expr::This(_) => NodeId::NONE,
            Expr::Paren(inner) => self.operand(*inner.expr),
            Expr::Bin(binary) if !binary.op.may_short_circuit() => self.arithmetic(binary),
            other => self.value(other),
        }
    }

    /// Lowers an expression whose value goes where the IR does not follow it.
    pub(super) fn escaping(&mut self, expression: Expr) {
        let span = expression.span();
        let value = self.value(expression);
        self.escape(value, span);
    }

    /// Lowers an expression, and returns the node for its value.
    pub(super) fn value(&mut self, expression: Expr) -> NodeId {
        if self.stack.is_reached() {
            return self.abandon(expression);
        }
        let expression = if self.rewrites.is_some() { self.rewritten(expression) } else { expression };
        match expression {
            Expr::Ident(name) => self.identifier(&name),
            Expr::Member(member) => self.member_expression(member),
            Expr::Call(call) => self.call_expression(call),
            Expr::New(NewExpr { callee, args, span, type_args, .. }) => {
                self.mention_names(&type_args);
                self.call(*callee, args.unwrap_or_default(), span, true)
            }
            Expr::Lit(literal) => self.literal(literal),
            Expr::This(this) => self.this(this.span),
            Expr::Bin(binary) => self.binary(binary),
            Expr::Assign(assignment) => self.assignment(assignment),
            Expr::Cond(conditional) => self.conditional(conditional),
            Expr::Seq(sequence) => self.sequence(sequence),
            Expr::Unary(unary) => self.unary(unary),
            Expr::Update(UpdateExpr { arg, op, prefix, span }) if self.is_for_steps() => self.detail(span, |this| {
                // Subtraction makes a number of the old value, as `++` does and `+` does not.
                let (target, step) = (this.value(*arg), if op == UpdateOp::PlusPlus { -1.0 } else { 1.0 });
                let operand = this.add(Kind::Number(step), span);
                Kind::Update { target, op: BinaryOp::Sub, operand, gives_old: !prefix }
            }),
            Expr::Update(UpdateExpr { arg, span, .. }) if self.is_for_calls() => {
                self.compound_assignment(*arg, BinaryOp::Sub, Expr::Invalid(Invalid { span }), span)
            }
            Expr::Update(UpdateExpr { arg, span, .. }) => self.group(Kind::Unknown, span, |this| {
                let changed = this.unknown(span);
                this.assign(*arg, changed, span);
            }),
            Expr::Array(array) => self.array(array),
            Expr::Object(object) => self.object(object),
            Expr::Fn(function) => self.function_expression(function, None),
            Expr::Arrow(arrow) => self.arrow(arrow),
            Expr::Class(class) => self.class_expression(class),
            Expr::Tpl(template) => self.template(template),
            Expr::TaggedTpl(tagged) => self.tagged_template(tagged),
            Expr::OptChain(chain) => match *chain.base {
                OptChainBase::Member(member) => self.member_expression(member),
                OptChainBase::Call(call) => self.call_expression(call.into()),
            },
            Expr::MetaProp(MetaPropExpr { kind: MetaPropKind::ImportMeta, span }) => {
                self.ir.is_module = true;
                let meta = self.global(&atom!("import.meta"));
                self.read(meta, span)
            }
            // `new.target` is the class of the object that is being made.
            Expr::MetaProp(MetaPropExpr { span, .. }) if self.is_for_calls() => {
                let object = self.this(span);
                self.member(object, atom!("constructor"), span, span)
            }
            Expr::Yield(YieldExpr { arg: Some(value), span, delegate }) => {
                let mut value = self.value(*value);
                if delegate && self.is_for_calls() {
                    value = self.add_over(Kind::Element(value), span, [value]);
                }
                self.add_over(Kind::Yield(value), span, [value])
            }
            Expr::SuperProp(SuperPropExpr { obj, prop, span }) => {
                let object = self.super_keyword(obj.span);
                match prop {
                    SuperProp::Ident(name) => self.property_read(object, MemberProp::Ident(name), span),
                    SuperProp::Computed(key) => self.property_read(object, MemberProp::Computed(key), span),
                }
            }
            Expr::JSXElement(element) => self.jsx_element(*element),
            Expr::JSXFragment(fragment) => self.jsx_fragment(fragment),
            Expr::Await(AwaitExpr { arg, span }) if self.is_full() => {
                self.detail(span, |this| Kind::Await(this.value(*arg)))
            }
            Expr::TsAs(TsAsExpr { expr, type_ann, span })
            | Expr::TsSatisfies(TsSatisfiesExpr { expr, type_ann, span })
            | Expr::TsTypeAssertion(TsTypeAssertion { expr, type_ann, span }) => {
                let value = self.value(*expr);
                self.typed(value, &type_ann, span)
            }
            Expr::TsInstantiation(TsInstantiation { expr, type_args, .. }) => {
                self.mention_names(&type_args);
                self.value(*expr)
            }
            Expr::Await(AwaitExpr { arg, span }) => {
                let value = self.value(*arg);
                self.awaited(value, span)
            }
            Expr::Paren(ParenExpr { expr: inner, .. })
            | Expr::TsNonNull(TsNonNullExpr { expr: inner, .. })
            | Expr::TsConstAssertion(TsConstAssertion { expr: inner, .. }) => self.value(*inner),
            Expr::Yield(_)
            | Expr::MetaProp(_)
            | Expr::JSXMember(_)
            | Expr::JSXNamespacedName(_)
            | Expr::JSXEmpty(_)
            | Expr::PrivateName(_)
            | Expr::Invalid(_) => self.unknown(expression.span()),
        }
    }

    pub(super) fn identifier(&mut self, name: &Ident) -> NodeId {
        match (self.scopes.value(&name.sym), &*name.sym) {
            (Some(var), _) => self.read(var, name.span),
            (None, "undefined") => self.nothing(Kind::Undefined, name.span),
            (None, "arguments") => self.arguments(self.arguments_owner, 0, name.span),
            (None, _) => {
                let var = self.global(&name.sym);
                self.read(var, name.span)
            }
        }
    }

    fn member_expression(&mut self, member: MemberExpr) -> NodeId {
        let object = self.value(*member.obj);
        self.property_read(object, member.prop, member.span)
    }

    fn property_read(&mut self, object: NodeId, prop: MemberProp, span: Span) -> NodeId {
        if let MemberProp::Ident(name) = prop {
            return self.member(object, name.sym, span, name.span);
        }
        let key_span = prop.as_computed().map_or(prop.span(), |key| key.expr.span());
        let key = self.member_key(prop);
        self.index(object, key, span, key_span)
    }

    /// Returns a node for the key in `a.b`, `a.#b` or `a[b]`.
    pub(super) fn member_key(&mut self, key: MemberProp) -> NodeId {
        match key {
            MemberProp::Ident(name) => self.add(Kind::Name(name.sym), name.span),
            MemberProp::PrivateName(name) => self.add(Kind::Name(format!("#{}", name.name).into()), name.span),
            MemberProp::Computed(key) => self.value(*key.expr),
        }
    }

    fn call_expression(&mut self, CallExpr { callee, args, span, type_args, .. }: CallExpr) -> NodeId {
        self.mention_names(&type_args);
        match callee {
            Callee::Expr(callee) => self.call(*callee, args, span, false),
            Callee::Super(keyword) => {
                let callee = self.super_keyword(keyword.span);
                self.call_node(callee, args, span, false)
            }
            Callee::Import(_) => {
                let mut args = args.into_iter();
                let specifier = args.next().map_or(NodeId::NONE, |first| self.list_item(first));
                for options in args {
                    self.effect(*options.expr);
                }
                let import = self.add_over(Kind::DynamicImport(specifier), span, [specifier]);
                self.ir.imports.push(import);
                import
            }
        }
    }

    fn call(&mut self, callee: Expr, args: Vec<ExprOrSpread>, span: Span, is_new: bool) -> NodeId {
        let callee = self.value(callee);
        let call = self.call_node(callee, args, span, is_new);
        self.inline_evaluated(call)
    }

    fn call_node(&mut self, callee: NodeId, args: Vec<ExprOrSpread>, span: Span, is_new: bool) -> NodeId {
        let mark = self.list_items.len();
        for arg in args {
            let arg = self.list_item(arg);
            self.list_items.push(arg);
        }
        self.add_call(callee, mark, span, is_new)
    }

    /// Adds a call whose arguments are the list that began at `mark`.
    fn add_call(&mut self, callee: NodeId, mark: usize, span: Span, is_new: bool) -> NodeId {
        let call = self.add_list(mark, span, |args| Kind::Call { callee, args, is_new });
        self.link(callee, call);
        call
    }

    /// Lowers an argument of a call or an element of an array.
    pub(super) fn list_item(&mut self, item: ExprOrSpread) -> NodeId {
        // A node of its own tells `false` from an argument that is left out.
        if let Expr::Lit(Lit::Bool(Bool { value: false, span })) = *item.expr {
            return self.add(Kind::Bool(false), span);
        }
        let Some(dots) = item.spread else { return self.value(*item.expr) };
        let span = dots.with_hi(item.expr.span_hi());
        let value = self.value(*item.expr);
        self.add_over(Kind::Spread(value), span, [value])
    }

    /// Lowers a tagged template as a call. Its first argument is really a list of texts. A template without
    /// expressions passes its one text instead, because that is what ``require`fs` `` makes of the list.
    fn tagged_template(&mut self, TaggedTpl { tag, tpl, span, type_params, .. }: TaggedTpl) -> NodeId {
        self.mention_names(&type_params);
        let callee = self.value(*tag);
        let mark = self.list_items.len();
        if self.is_full() {
            // The template stays in one piece, so that it can be quoted.
            let texts = self.group(Kind::Unknown, tpl.span, |this| this.effect(Expr::Tpl(*tpl)));
            self.list_items.push(texts);
        } else if tpl.exprs.is_empty() && !self.is_for_calls() {
            self.push_value(Expr::Tpl(*tpl));
        } else {
            self.list_items.push(NodeId::NONE);
            for expression in tpl.exprs {
                self.push_value(*expression);
            }
        }
        self.add_call(callee, mark, span, false)
    }

    fn conditional(&mut self, CondExpr { test, cons, alt, span }: CondExpr) -> NodeId {
        let start = self.next_node();
        let outcome = self.known_outcome(&test);
        let condition = self.text_condition(&test);
        let arm = |this: &mut Self, value: Expr, holds: bool| {
            this.dead_if(outcome == Some(!holds), |this| this.guarded(&condition, holds, |this| this.value(value)))
        };
        let test = self.operand(*test);
        let (then, otherwise) = self.alternatives(|this| arm(this, *cons, true), |this| arm(this, *alt, false));
        let node = self.either(then, otherwise, span, Kind::If { test, then, otherwise });
        self.enclose(start, node);
        node
    }

    fn sequence(&mut self, SeqExpr { mut exprs, span }: SeqExpr) -> NodeId {
        let Some(last) = exprs.pop() else { return self.unknown(span) };
        let mut value = NodeId::NONE;
        let node = self.detail(span, |this| {
            for expression in exprs {
                this.effect(*expression);
            }
            value = this.value(*last);
            Kind::Sequence(value)
        });
        node.get().unwrap_or(value)
    }

    fn unary(&mut self, UnaryExpr { op, arg, span }: UnaryExpr) -> NodeId {
        // Minifiers write `undefined` as `void 0` and `false` as `!1`.
        let is_nothing = op == UnaryOp::Void || op == UnaryOp::Bang && number(&arg) == Some(1.0);
        let node = self.detail(span, |this| Kind::Unary { op, operand: this.operand(*arg) });
        if node == NodeId::NONE && is_nothing {
            NodeId::UNDEFINED
        } else if op == UnaryOp::TypeOf && self.is_for_calls() {
            self.add_list(self.list_items.len(), span, |parts| Kind::Concat { parts, form: ConcatForm::Template })
        } else {
            self.or_number(node, span)
        }
    }

    fn binary(&mut self, binary: BinExpr) -> NodeId {
        let BinExpr { op, span, .. } = binary;
        match op {
            BinaryOp::Add => {
                let mark = self.list_items.len();
                self.push_terms(binary);
                self.add_list(mark, span, |parts| Kind::Concat { parts, form: ConcatForm::Sum })
            }
            // A falsy left side is no value worth following, so `a && b` has the value of `b`.
            BinaryOp::LogicalAnd if !self.is_full() => {
                self.effect(*binary.left);
                self.branch(|this| this.value(*binary.right))
            }
            BinaryOp::LogicalAnd | BinaryOp::LogicalOr | BinaryOp::NullishCoalescing => {
                let left = self.value(*binary.left);
                let right = self.branch(|this| this.value(*binary.right));
                self.either(left, right, span, Kind::Binary { op, left, right })
            }
            _ => {
                let result = self.arithmetic(binary);
                self.or_number(result, span)
            }
        }
    }

    /// Lowers an operator whose result is neither of its operands.
    fn arithmetic(&mut self, binary: BinExpr) -> NodeId {
        if self.stack.is_reached() {
            return self.abandon(binary);
        }
        let BinExpr { op, left, right, span } = binary;
        // `'NAME' in process.env` asks for that variable as a read does.
        if let (BinaryOp::In, Expr::Lit(Lit::Str(name)), Expr::Member(member)) = (op, &*left, &*right)
            && member.prop.is_ident_with("env")
            && self.is_values_only()
        {
            let environment = self.value(*right);
            self.member(environment, atom(name.value.clone()), span, name.span);
            return NodeId::NONE;
        }
        self.detail(span, |this| Kind::Binary { op, left: this.operand(*left), right: this.operand(*right) })
    }

    /// Adds the terms of `a + b + c` to the current list.
    fn push_terms(&mut self, sum: BinExpr) {
        if self.stack.is_reached() {
            self.abandon(sum);
            return;
        }
        match *sum.left {
            Expr::Bin(left) if left.op == BinaryOp::Add => self.push_terms(left),
            left => self.push_value(left),
        }
        self.push_value(*sum.right);
    }

    /// Lowers an expression, and adds its value to the current list.
    pub(super) fn push_value(&mut self, expression: Expr) {
        let value = self.value(expression);
        self.list_items.push(value);
    }
}
