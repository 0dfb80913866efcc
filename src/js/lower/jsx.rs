//! JSX: every value in it goes to a component that this file cannot follow.

use swc_ecma_ast::*;

use super::Lowering;
use crate::js::graph::NodeId;

impl Lowering<'_> {
    pub(super) fn jsx_element(&mut self, element: JSXElement) -> NodeId {
        match &element.opening.name {
            JSXElementName::Ident(name) => self.mention(&name.sym),
            JSXElementName::JSXMemberExpr(member) => {
                let mut objects = std::iter::successors(Some(&member.obj), |object| {
                    object.as_jsx_member_expr().map(|member| &member.obj)
                });
                objects.find_map(JSXObject::as_ident).into_iter().for_each(|name| self.mention(&name.sym));
            }
            JSXElementName::JSXNamespacedName(_) => {}
        }
        for attribute in element.opening.attrs {
            match attribute {
                JSXAttrOrSpread::SpreadElement(spread) => self.escaping(*spread.expr),
                JSXAttrOrSpread::JSXAttr(attribute) => match attribute.value {
                    Some(JSXAttrValue::JSXExprContainer(container)) => self.jsx_container(container),
                    Some(JSXAttrValue::JSXElement(element)) => drop(self.jsx_element(*element)),
                    Some(JSXAttrValue::JSXFragment(fragment)) => drop(self.jsx_children(fragment.children)),
                    Some(JSXAttrValue::Str(_)) | None => {}
                },
            }
        }
        self.jsx_children(element.children)
    }

    pub(super) fn jsx_children(&mut self, children: Vec<JSXElementChild>) -> NodeId {
        if self.stack.is_reached() {
            return self.abandon(children);
        }
        for child in children {
            match child {
                JSXElementChild::JSXExprContainer(container) => self.jsx_container(container),
                JSXElementChild::JSXSpreadChild(spread) => self.escaping(*spread.expr),
                JSXElementChild::JSXElement(element) => drop(self.jsx_element(*element)),
                JSXElementChild::JSXFragment(fragment) => drop(self.jsx_children(fragment.children)),
                JSXElementChild::JSXText(_) => {}
            }
        }
        NodeId::NONE
    }

    fn jsx_container(&mut self, container: JSXExprContainer) {
        if let JSXExpr::Expr(expression) = container.expr {
            self.escaping(*expression);
        }
    }
}
