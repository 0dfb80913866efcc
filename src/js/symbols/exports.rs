//! Finds what a file exports, by `export` declarations and by assignments to `exports` and `module.exports`.
//!
//! CommonJS exports are recognised by their spelling. An export with a computed name, or one that is made through
//! another variable, is not found.

use swc_atoms::Atom;

use crate::js::ir::{Ir, Key, Kind, NodeId, UnaryOp, WHOLE_EXPORT};

#[derive(Debug)]
pub struct Export {
    /// [`WHOLE_EXPORT`] for `module.exports = …` and `export = …`.
    pub name: Atom,
    /// The offset of its name, or of its declaration if the name is not written.
    pub offset: u32,
    pub value: NodeId,
    /// It is a property of `module.exports`, which a default import gives too.
    pub is_common_js: bool,
}

#[derive(Debug, Default)]
pub struct Exports {
    pub named: Vec<Export>,
    /// The specifiers of the modules whose exports the file passes on.
    pub stars: Vec<Atom>,
}

pub(super) fn find(ir: &Ir) -> Exports {
    let mut exports = Exports::default();
    for &export in &ir.exports {
        match *ir.kind(export) {
            Kind::Export { ref name, value } => {
                exports.named.push(Export { name: name.clone(), offset: ir[export].start, value, is_common_js: false })
            }
            Kind::ExportAll(module) => exports.add_star(ir, module),
            _ => {}
        }
    }
    for (store, kind) in ir.all() {
        let Kind::Store { object, key, mut value } = *kind else { continue };
        let Some(name) = ir.text(key) else { continue };
        // `module.exports = exports = a` exports `a`.
        while let Some(inner) = ir.assigned(value).filter(|&inner| ir[inner].start > ir[value].start) {
            value = inner;
        }
        if is_named(ir, object, "module") && name == "exports" {
            exports.add_whole(ir, ir[store].start, value);
        } else if is_exports_object(ir, object) && !is_placeholder(ir, value) {
            exports.add_common_js(name, ir[key].start, value);
        }
    }
    exports
}

impl Exports {
    fn add_common_js(&mut self, name: &str, offset: u32, value: NodeId) {
        self.named.push(Export { name: name.into(), offset, value, is_common_js: true });
    }

    /// Adds `module.exports = value`, with the properties of an object literal.
    fn add_whole(&mut self, ir: &Ir, offset: u32, value: NodeId) {
        if let Kind::Object(props) = *ir.kind(value) {
            for &prop in &ir[props] {
                match (ir.property(prop), ir.kind(prop)) {
                    (Some((_, value, _)), _) if matches!(ir.kind(value), Kind::Setter(_)) => {}
                    (Some((Key::Named(name), value, _)), _) => self.add_common_js(name, ir.name_offset(prop), value),
                    (_, &Kind::Spread(source)) => self.add_star(ir, source),
                    _ => {}
                }
            }
        }
        self.add_star(ir, value);
        self.add_common_js(WHOLE_EXPORT, offset, value);
    }

    /// Notes that all exports of `value` are passed on, if it is an imported module or a variable that holds one.
    fn add_star(&mut self, ir: &Ir, value: NodeId) {
        let module = ir.var(value).and_then(|var| ir.first_value(var)).unwrap_or(value);
        if let Some((specifier, _)) = ir.imported(module) {
            self.stars.push(specifier.clone());
        }
    }
}

fn is_named(ir: &Ir, node: NodeId, name: &str) -> bool {
    ir.variable(node).is_some_and(|var| var.name == name)
}

fn is_exports_object(ir: &Ir, node: NodeId) -> bool {
    is_named(ir, node, "exports")
        || matches!(ir.member(node), Some((module, "exports")) if is_named(ir, module, "module"))
}

/// Returns whether a value is the `void 0` that a compiler assigns to every export first.
fn is_placeholder(ir: &Ir, value: NodeId) -> bool {
    value == NodeId::UNDEFINED || matches!(ir.kind(value), Kind::Unary { op: UnaryOp::Void, .. })
}
