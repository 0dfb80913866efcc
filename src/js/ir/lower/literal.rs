//! Lowers literals: strings, numbers, templates, arrays, and objects with their keys.

use swc_atoms::Atom;
use swc_common::{Span, Spanned};
use swc_ecma_ast::*;

use super::{Lowering, atom};
use crate::js::ir::node::{ConcatForm, Kind, Modifiers, NodeId, VarId, VarRole};

/// The key of a member of an object literal, a class or a pattern.
pub(super) enum PropKey {
    Named(Atom, Span),
    Computed(NodeId),
}

impl Lowering<'_> {
    pub(super) fn literal(&mut self, literal: Lit) -> NodeId {
        match literal {
            Lit::Str(text) => self.string(text),
            Lit::Num(number) => self.add(Kind::Number(number.value), number.span),
            Lit::Regex(Regex { exp, flags, span }) => self
                .add(Kind::Regex { source: exp, global: flags.contains('g'), ignore_case: flags.contains('i') }, span),
            Lit::Null(null) => self.nothing(Kind::Null, null.span),
            Lit::Bool(Bool { value: false, span }) => self.nothing(Kind::Bool(false), span),
            Lit::Bool(Bool { span, .. }) | Lit::BigInt(BigInt { span, .. }) if self.is_for_calls() => {
                self.or_number(NodeId::NONE, span)
            }
            Lit::Bool(Bool { value: true, span }) => self.detail(span, |_| Kind::Bool(true)),
            other => self.unknown(other.span()),
        }
    }

    pub(super) fn string(&mut self, text: Str) -> NodeId {
        self.add(Kind::String(atom(text.value)), text.span)
    }

    pub(super) fn template(&mut self, Tpl { quasis, exprs, span }: Tpl) -> NodeId {
        let mark = self.list_items.len();
        let is_plain = exprs.is_empty();
        let mut expressions = exprs.into_iter();
        for piece in quasis {
            let text = piece.cooked.map_or(piece.raw, atom);
            if is_plain {
                return self.add(Kind::String(text), span);
            }
            let text = self.add(Kind::Name(text), piece.span);
            self.list_items.push(text);
            if let Some(expression) = expressions.next() {
                self.push_value(*expression);
            }
        }
        self.add_list(mark, span, |parts| Kind::Concat { parts, form: ConcatForm::Template })
    }

    pub(super) fn array(&mut self, ArrayLit { elems, span }: ArrayLit) -> NodeId {
        // Embedded binaries are arrays of millions of numbers, which would each take a node.
        const SHORTEST_BYTE_ARRAY: usize = 8;
        if elems.len() >= SHORTEST_BYTE_ARRAY
            && !self.is_full()
            && let Some(bytes) = elems.iter().map(|element| byte(&element.as_ref()?.expr)).collect()
        {
            self.ir.byte_arrays.push(bytes);
            return self.add(Kind::Bytes(self.ir.byte_arrays.len() as u32 - 1), span);
        }
        let mark = self.list_items.len();
        for element in elems {
            let element = match element {
                Some(element) => self.list_item(element),
                None => self.nothing(Kind::Undefined, span),
            };
            self.list_items.push(element);
        }
        self.add_list(mark, span, Kind::Array)
    }

    pub(super) fn object(&mut self, ObjectLit { props, span }: ObjectLit) -> NodeId {
        let is_method = |prop: &Prop| prop.is_method() || prop.is_getter() || prop.is_setter();
        let has_methods = props.iter().any(|prop| prop.as_prop().is_some_and(|prop| is_method(prop)));
        let this = has_methods.then(|| self.add_this(VarRole::This(None)));
        let mark = self.list_items.len();
        for prop in props {
            let span = prop.span();
            let node = match prop {
                PropOrSpread::Prop(prop) => self.object_member(*prop, this, span),
                PropOrSpread::Spread(spread) => {
                    let source = self.value(*spread.expr);
                    self.add_over(Kind::Spread(source), span, [source])
                }
            };
            self.list_items.push(node);
        }
        let object = self.add_list(mark, span, Kind::Object);
        match this {
            // The object flows into the `this` of its methods.
            Some(this) if self.is_values_only() && self.ir[this].last_read != NodeId::NONE => {
                self.write(this, object, span)
            }
            _ => object,
        }
    }

    fn object_member(&mut self, prop: Prop, this: Option<VarId>, span: Span) -> NodeId {
        let start = self.next_node();
        let (key, value) = match prop {
            Prop::Shorthand(name) => (PropKey::Named(name.sym.clone(), name.span), self.identifier(&name)),
            Prop::KeyValue(pair) => (self.prop_key(pair.key), self.value(*pair.value)),
            Prop::Assign(pair) => (PropKey::Named(pair.key.sym, pair.key.span), self.value(*pair.value)),
            Prop::Method(MethodProp { key, function }) => {
                (self.prop_key(key), self.method(*function, MethodKind::Method, this))
            }
            Prop::Getter(GetterProp { key, function, .. }) => {
                (self.prop_key(key), self.method(*function, MethodKind::Getter, this))
            }
            Prop::Setter(SetterProp { key, function, .. }) => {
                (self.prop_key(key), self.method(*function, MethodKind::Setter, this))
            }
        };
        self.add_prop(start, key, value, Modifiers::default(), span)
    }

    pub(super) fn prop_key(&mut self, key: PropName) -> PropKey {
        match key {
            PropName::Ident(name) => PropKey::Named(name.sym, name.span),
            PropName::Num(number) => PropKey::Named(number.value.to_string().into(), number.span),
            PropName::BigInt(number) => PropKey::Named(number.value.to_string().into(), number.span),
            PropName::Str(Str { value, span, .. }) => {
                let name = atom(value);
                self.detail(span, |_| Kind::String(name.clone()));
                PropKey::Named(name, span)
            }
            PropName::Computed(ComputedPropName { expr, .. }) => {
                let span = expr.span();
                let key = self.value(*expr);
                self.ir.literal_key(key).map_or(PropKey::Computed(key), |name| PropKey::Named(name, span))
            }
        }
    }

    /// Adds a member of an object or a class. `start` is the first node of its key or decorators.
    pub(super) fn add_prop(
        &mut self,
        start: NodeId,
        key: PropKey,
        value: NodeId,
        modifiers: Modifiers,
        span: Span,
    ) -> NodeId {
        let prop = match key {
            PropKey::Named(name, name_span) => {
                let prop = self.add_over(Kind::Prop { name, value, modifiers }, span, [value]);
                self.named_at(prop, name_span)
            }
            PropKey::Computed(key) => self.add_over(Kind::ComputedProp { key, value, modifiers }, span, [key, value]),
        };
        self.enclose(start, prop);
        prop
    }
}

/// Returns the value of a number literal, which may be negative.
pub(super) fn number(expression: &Expr) -> Option<f64> {
    match expression {
        Expr::Lit(Lit::Num(number)) => Some(number.value),
        Expr::Unary(UnaryExpr { op: UnaryOp::Minus, arg, .. }) => arg.as_lit()?.as_num().map(|number| -number.value),
        _ => None,
    }
}

/// Returns a number literal as a byte, whether it is written signed or unsigned.
fn byte(expression: &Expr) -> Option<u8> {
    let value = number(expression)?;
    ((-128.0..256.0).contains(&value) && value.fract() == 0.0).then_some(value as i16 as u8)
}
