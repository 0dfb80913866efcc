use swc_atoms::atom;
use swc_common::Spanned;
use swc_ecma_ast::*;

use super::{Lowering, atom};
use crate::js::graph::{Kind, NodeId, VarId};

impl Lowering<'_> {
    /// Lowers an expression whose value is only tested, computed with or dropped.
    pub(super) fn effect(&mut self, expression: Expr) {
        match expression {
            Expr::Ident(name) => self.mention(&name.sym),
            Expr::Lit(Lit::Str(text)) if text.value.len() > 8 => drop(self.literal(Lit::Str(text))),
            Expr::Lit(_) | Expr::This(_) => {}
            Expr::Paren(inner) => self.effect(*inner.expr),
            Expr::Bin(binary) if !binary.op.may_short_circuit() => self.operands(binary),
            other => drop(self.value(other)),
        }
    }

    pub(super) fn escaping(&mut self, expression: Expr) {
        let value = self.value(expression);
        self.escape(value);
    }

    pub(super) fn value(&mut self, expression: Expr) -> NodeId {
        if self.stack.is_reached() {
            return self.abandon(expression);
        }
        match expression {
            Expr::Ident(name) => self.name(&name),
            Expr::Member(member) => self.member_expression(member),
            Expr::Call(call) => self.call_expression(call),
            Expr::New(new) => self.call(*new.callee, new.args.unwrap_or_default(), self.at(new.span)),
            Expr::Lit(literal) => self.literal(literal),
            Expr::This(this) => self.this(self.at(this.span)),
            Expr::Bin(binary) => self.binary(binary),
            Expr::Assign(assignment) => self.assignment(assignment),
            Expr::Cond(CondExpr { test, cons, alt, span }) => {
                self.effect(*test);
                let (first, second) = self.rivals(|this| this.value(*cons), |this| this.value(*alt));
                self.either(first, second, self.at(span))
            }
            Expr::Seq(mut sequence) => {
                let last = sequence.exprs.pop();
                sequence.exprs.into_iter().for_each(|expression| self.effect(*expression));
                last.map_or(NodeId::NONE, |last| self.value(*last))
            }
            Expr::Unary(unary) => {
                let nothing = unary.op == UnaryOp::Void || unary.op == UnaryOp::Bang && number(&unary.arg) == Some(1.0);
                self.effect(*unary.arg);
                if nothing { NodeId::NOTHING } else { NodeId::NONE }
            }
            Expr::Update(update) => {
                self.assign_expression(*update.arg, NodeId::NONE);
                NodeId::NONE
            }
            Expr::Array(array) => self.array(array),
            Expr::Object(object) => self.object(object),
            Expr::Fn(function) => self.function_expression(function, None),
            Expr::Arrow(arrow) => self.arrow(arrow),
            Expr::Class(class) => self.class_expression(class),
            Expr::Tpl(template) => self.template(template),
            Expr::TaggedTpl(tagged) => self.tagged(tagged),
            Expr::OptChain(chain) => match *chain.base {
                OptChainBase::Member(member) => self.member_expression(member),
                OptChainBase::Call(call) => self.call(*call.callee, call.args, self.at(call.span)),
            },
            Expr::MetaProp(MetaPropExpr { kind: MetaPropKind::ImportMeta, span }) => {
                self.graph.is_module = true;
                let meta = self.global(&atom!("import.meta"));
                self.read(meta, self.at(span))
            }
            Expr::Yield(YieldExpr { arg: Some(value), .. }) => {
                // Compilers write `await` as `yield`, so the value may well come back.
                let value = self.value(*value);
                self.either(value, NodeId::NONE, self.graph[value].at)
            }
            Expr::SuperProp(SuperPropExpr { prop: SuperProp::Computed(key), .. }) => {
                self.effect(*key.expr);
                NodeId::NONE
            }
            Expr::JSXElement(element) => self.jsx_element(*element),
            Expr::JSXFragment(fragment) => self.jsx_children(fragment.children),
            // A promise stands for its value.
            Expr::Await(AwaitExpr { arg: inner, .. })
            | Expr::Paren(ParenExpr { expr: inner, .. })
            | Expr::TsAs(TsAsExpr { expr: inner, .. })
            | Expr::TsNonNull(TsNonNullExpr { expr: inner, .. })
            | Expr::TsSatisfies(TsSatisfiesExpr { expr: inner, .. })
            | Expr::TsTypeAssertion(TsTypeAssertion { expr: inner, .. })
            | Expr::TsConstAssertion(TsConstAssertion { expr: inner, .. })
            | Expr::TsInstantiation(TsInstantiation { expr: inner, .. }) => self.value(*inner),
            Expr::Yield(_)
            | Expr::SuperProp(_)
            | Expr::MetaProp(_)
            | Expr::JSXMember(_)
            | Expr::JSXNamespacedName(_)
            | Expr::JSXEmpty(_)
            | Expr::PrivateName(_)
            | Expr::Invalid(_) => NodeId::NONE,
        }
    }

    pub(super) fn name(&mut self, name: &Ident) -> NodeId {
        let at = self.at(name.span);
        match (self.names.get(&name.sym), &*name.sym) {
            (Some(var), _) => self.read(*var, at),
            (None, "undefined") => NodeId::NOTHING,
            (None, "arguments") => self.arguments(self.receiver.0, 0, at),
            (None, _) => {
                let var = self.global(&name.sym);
                self.read(var, at)
            }
        }
    }

    fn literal(&mut self, literal: Lit) -> NodeId {
        match literal {
            Lit::Str(text) => self.string(atom(text.value), self.at(text.span)),
            Lit::Num(number) => self.add(Kind::Num(number.value), self.at(number.span)),
            Lit::Regex(Regex { exp, flags, span }) => self.add(
                Kind::Regex { source: exp, global: flags.contains('g'), ignore_case: flags.contains('i') },
                self.at(span),
            ),
            Lit::Null(_) | Lit::Bool(Bool { value: false, .. }) => NodeId::NOTHING,
            _ => NodeId::NONE,
        }
    }

    pub(super) fn member_expression(&mut self, member: MemberExpr) -> NodeId {
        let at = self.at(member.span);
        let object = self.value(*member.obj);
        match member.prop {
            MemberProp::Ident(name) => self.member(object, name.sym, at),
            other => {
                let key = self.member_key(other);
                self.index(object, key, at)
            }
        }
    }

    pub(super) fn member_key(&mut self, key: MemberProp) -> NodeId {
        match key {
            MemberProp::Ident(name) => self.string(name.sym, self.at(name.span)),
            MemberProp::PrivateName(name) => self.prop_key(Key::Private(name)),
            MemberProp::Computed(key) => self.value(*key.expr),
        }
    }

    pub(super) fn prop_key(&mut self, key: Key) -> NodeId {
        let at = self.at(key.span());
        match key {
            Key::Private(name) => self.string(format!("#{}", name.name).into(), at),
            Key::Public(PropName::Computed(key)) => self.value(*key.expr),
            Key::Public(name) => self.prop_name(name).map_or(NodeId::NONE, |name| self.string(name, at)),
        }
    }

    fn prop_name(&mut self, name: PropName) -> Option<swc_atoms::Atom> {
        match name {
            PropName::Ident(name) => Some(name.sym),
            PropName::Str(name) => Some(atom(name.value)),
            PropName::Num(number) => Some(number.value.to_string().into()),
            PropName::BigInt(_) => None,
            PropName::Computed(key) => {
                let key = self.value(*key.expr);
                self.graph.literal_key(key)
            }
        }
    }

    fn call_expression(&mut self, call: CallExpr) -> NodeId {
        let at = self.at(call.span);
        match call.callee {
            Callee::Expr(callee) => self.call(*callee, call.args, at),
            Callee::Super(_) => {
                let parent = self.superclass.map_or(NodeId::NONE, |parent| self.read(parent, at));
                self.call_node(parent, call.args, at);
                NodeId::NONE
            }
            Callee::Import(_) => {
                let mut args = call.args.into_iter();
                let specifier = args.next().map_or(NodeId::NONE, |first| self.item(first));
                args.for_each(|rest| self.effect(*rest.expr));
                let import = self.add_over(Kind::DynamicImport(specifier), at, [specifier]);
                self.graph.imports.push(import);
                import
            }
        }
    }

    fn call(&mut self, callee: Expr, args: Vec<ExprOrSpread>, at: u32) -> NodeId {
        let callee = self.value(callee);
        let call = self.call_node(callee, args, at);
        self.inline_evaluated(call)
    }

    pub(super) fn call_node(&mut self, callee: NodeId, args: Vec<ExprOrSpread>, at: u32) -> NodeId {
        let mark = self.pending.len();
        for arg in args {
            let arg = self.item(arg);
            self.pending.push(arg);
        }
        let call = self.add_list(mark, at, |args| Kind::Call { callee, args });
        self.graph[callee].parent = call;
        call
    }

    fn item(&mut self, item: ExprOrSpread) -> NodeId {
        // A node of its own tells `false` from an argument that is left out.
        if let Expr::Lit(Lit::Bool(Bool { value: false, span })) = *item.expr {
            return self.add(Kind::Nothing, self.at(span));
        }
        let value = self.value(*item.expr);
        item.spread.map_or(value, |span| self.add_over(Kind::Spread(value), self.at(span), [value]))
    }

    fn operands(&mut self, binary: BinExpr) {
        if self.stack.is_reached() {
            self.abandon(binary);
            return;
        }
        // `'NAME' in process.env` asks for that variable.
        if let (BinaryOp::In, Expr::Lit(Lit::Str(name)), Expr::Member(member)) =
            (binary.op, &*binary.left, &*binary.right)
            && member.prop.is_ident_with("env")
        {
            let (name, env) = (atom(name.value.clone()), self.value(*binary.right));
            self.member(env, name, self.at(binary.span));
            return;
        }
        self.effect(*binary.left);
        self.effect(*binary.right);
    }

    fn binary(&mut self, binary: BinExpr) -> NodeId {
        let at = self.at(binary.span);
        match binary.op {
            BinaryOp::Add => {
                let mark = self.pending.len();
                self.terms(binary);
                self.add_list(mark, at, |parts| Kind::Concat { parts, template: false })
            }
            BinaryOp::LogicalAnd => {
                self.effect(*binary.left);
                self.branch(|this| this.value(*binary.right))
            }
            BinaryOp::LogicalOr | BinaryOp::NullishCoalescing => {
                let first = self.value(*binary.left);
                let second = self.branch(|this| this.value(*binary.right));
                self.either(first, second, at)
            }
            _ => {
                self.operands(binary);
                NodeId::NONE
            }
        }
    }

    /// Lays `a + b + c` out as one list.
    fn terms(&mut self, sum: BinExpr) {
        if self.stack.is_reached() {
            self.abandon(sum);
            return;
        }
        match *sum.left {
            Expr::Bin(left) if left.op == BinaryOp::Add => self.terms(left),
            left => self.push_value(left),
        }
        self.push_value(*sum.right);
    }

    fn push_value(&mut self, expression: Expr) {
        let value = self.value(expression);
        self.pending.push(value);
    }

    fn template(&mut self, template: Tpl) -> NodeId {
        let (mark, at) = (self.pending.len(), self.at(template.span));
        let plain = template.exprs.is_empty();
        let mut expressions = template.exprs.into_iter();
        for quasi in template.quasis {
            let text = self.string(quasi.cooked.map_or(quasi.raw, atom), at);
            if plain {
                return text;
            }
            self.pending.push(text);
            expressions.next().into_iter().for_each(|expression| self.push_value(*expression));
        }
        self.add_list(mark, at, |parts| Kind::Concat { parts, template: true })
    }

    /// A call whose first argument is the list of texts. Given as one text, that is what `require` makes of it.
    fn tagged(&mut self, tagged: TaggedTpl) -> NodeId {
        let callee = self.value(*tagged.tag);
        let first = if tagged.tpl.exprs.is_empty() {
            vec![Expr::Tpl(*tagged.tpl).into()]
        } else {
            let unknown = Expr::Invalid(Invalid { span: tagged.span });
            std::iter::once(Box::new(unknown)).chain(tagged.tpl.exprs).map(ExprOrSpread::from).collect()
        };
        self.call_node(callee, first, self.at(tagged.span))
    }

    fn array(&mut self, array: ArrayLit) -> NodeId {
        let (mark, at) = (self.pending.len(), self.at(array.span));
        if array.elems.len() >= 8 {
            let byte = |item: &Option<ExprOrSpread>| {
                let value = number(&item.as_ref()?.expr)?;
                ((-128.0..256.0).contains(&value) && value.fract() == 0.0).then_some(value as i16 as u8)
            };
            if let Some(bytes) = array.elems.iter().map(byte).collect() {
                self.graph.byte_arrays.push(bytes);
                return self.add(Kind::Bytes(self.graph.byte_arrays.len() as u32 - 1), at);
            }
        }
        for element in array.elems {
            let element = element.map_or(NodeId::NOTHING, |element| self.item(element));
            self.pending.push(element);
        }
        self.add_list(mark, at, Kind::Array)
    }

    fn object(&mut self, object: ObjectLit) -> NodeId {
        let (mark, at) = (self.pending.len(), self.at(object.span));
        let has_methods = object
            .props
            .iter()
            .any(|prop| prop.as_prop().is_some_and(|prop| prop.is_method() || prop.is_getter() || prop.is_setter()));
        let instance = has_methods.then(|| self.new_instance());
        for prop in object.props {
            let at = self.at(prop.span());
            let (name, value) = match prop {
                PropOrSpread::Spread(spread) => (None, self.value(*spread.expr)),
                PropOrSpread::Prop(prop) => self.prop(*prop, instance, at),
            };
            let kind = name.map_or(Kind::Spread(value), |name| Kind::Prop { name, value });
            let prop = self.add_over(kind, at, [value]);
            self.pending.push(prop);
        }
        let object = self.add_list(mark, at, Kind::Object);
        instance
            .filter(|&instance| self.graph[instance].last_read != NodeId::NONE)
            .map_or(object, |instance| self.write(instance, object, at))
    }

    fn prop(&mut self, prop: Prop, instance: Option<VarId>, at: u32) -> (Option<swc_atoms::Atom>, NodeId) {
        let (name, value) = match prop {
            Prop::Shorthand(name) => (Some(name.sym.clone()), self.name(&name)),
            Prop::KeyValue(pair) => (self.prop_name(pair.key), self.value(*pair.value)),
            Prop::Assign(pair) => (Some(pair.key.sym), self.value(*pair.value)),
            Prop::Method(method) => {
                (self.prop_name(method.key), self.method(*method.function, MethodKind::Method, instance, at))
            }
            Prop::Getter(getter) => {
                (self.prop_name(getter.key), self.method(*getter.function, MethodKind::Getter, instance, at))
            }
            Prop::Setter(setter) => {
                (self.prop_name(setter.key), self.method(*setter.function, MethodKind::Setter, instance, at))
            }
        };
        if name.is_none() {
            self.escape(value);
            return (None, NodeId::NONE);
        }
        (name, value)
    }
}

fn number(expression: &Expr) -> Option<f64> {
    match expression {
        Expr::Lit(Lit::Num(number)) => Some(number.value),
        Expr::Unary(UnaryExpr { op: UnaryOp::Minus, arg, .. }) => arg.as_lit()?.as_num().map(|number| -number.value),
        _ => None,
    }
}
