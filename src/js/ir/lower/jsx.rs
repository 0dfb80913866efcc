//! Lowers JSX. The component and every value in an element go to a framework, so they all escape.

use swc_common::Spanned;
use swc_ecma_ast::*;

use super::Lowering;
use crate::js::ir::node::{Detail, Kind, NodeId};

impl Lowering<'_> {
    pub(super) fn jsx_element(&mut self, element: JSXElement) -> NodeId {
        if self.stack.is_reached() {
            return self.abandon(element);
        }
        let JSXElement { opening, children, closing, span } = element;
        self.group(Kind::Jsx, span, |this| {
            this.jsx_tag(opening.name);
            this.mention_names(&opening.type_args);
            for attribute in opening.attrs {
                match attribute {
                    JSXAttrOrSpread::SpreadElement(spread) => this.escaping(*spread.expr),
                    JSXAttrOrSpread::JSXAttr(attribute) => this.jsx_attribute(attribute),
                }
            }
            this.jsx_children(children);
            if let (Some(closing), Detail::Names) = (closing, this.ir.detail) {
                this.jsx_tag(closing.name);
            }
        })
    }

    pub(super) fn jsx_fragment(&mut self, fragment: JSXFragment) -> NodeId {
        if self.stack.is_reached() {
            return self.abandon(fragment);
        }
        self.group(Kind::Jsx, fragment.span, |this| this.jsx_children(fragment.children))
    }

    /// Lowers the name of an element. One that starts with a small letter is an HTML tag, and no variable.
    fn jsx_tag(&mut self, name: JSXElementName) {
        let span = name.span();
        let component = match name {
            JSXElementName::Ident(name) if !name.sym.starts_with(char::is_lowercase) => self.identifier(&name),
            JSXElementName::JSXMemberExpr(member) => self.jsx_member(member),
            _ => return,
        };
        self.escape(component, span);
    }

    fn jsx_member(&mut self, JSXMemberExpr { obj, prop, span }: JSXMemberExpr) -> NodeId {
        let object = match obj {
            JSXObject::Ident(name) if name.sym == "this" => self.this(name.span),
            JSXObject::Ident(name) => self.identifier(&name),
            JSXObject::JSXMemberExpr(inner) => self.jsx_member(*inner),
        };
        self.member(object, prop.sym, span, prop.span)
    }

    fn jsx_attribute(&mut self, attribute: JSXAttr) {
        self.mention_names(&attribute.name);
        match attribute.value {
            Some(JSXAttrValue::JSXExprContainer(container)) => self.jsx_container(container),
            Some(JSXAttrValue::JSXElement(element)) => self.effect(Expr::JSXElement(element)),
            Some(JSXAttrValue::JSXFragment(fragment)) => self.effect(Expr::JSXFragment(fragment)),
            Some(JSXAttrValue::Str(text)) if self.is_full() => self.effect(text.into()),
            Some(JSXAttrValue::Str(_)) | None => {}
        }
    }

    fn jsx_children(&mut self, children: Vec<JSXElementChild>) {
        for child in children {
            match child {
                JSXElementChild::JSXExprContainer(container) => self.jsx_container(container),
                JSXElementChild::JSXSpreadChild(spread) => self.escaping(*spread.expr),
                JSXElementChild::JSXElement(element) => self.effect(Expr::JSXElement(element)),
                JSXElementChild::JSXFragment(fragment) => self.effect(Expr::JSXFragment(fragment)),
                JSXElementChild::JSXText(text) => {
                    self.detail(text.span, |_| Kind::String(text.raw));
                }
            }
        }
    }

    fn jsx_container(&mut self, container: JSXExprContainer) {
        if let JSXExpr::Expr(expression) = container.expr {
            self.escaping(*expression);
        }
    }
}
