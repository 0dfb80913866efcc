//! Counts a file's literals straight from the syntax tree, so that `describe` notices one that the IR lacks.

use swc_common::Span;
use swc_ecma_ast::*;
use swc_ecma_visit::{Visit, VisitWith};

/// Returns the offset of each string, template, regular expression and JSX text that is part of the running program.
pub(super) fn offsets(program: &Program) -> Vec<usize> {
    let mut counter = LiteralCounter(Vec::new());
    program.visit_with(&mut counter);
    counter.0
}

struct LiteralCounter(Vec<usize>);

impl LiteralCounter {
    fn count(&mut self, span: Span) {
        self.0.push(span.lo.0.saturating_sub(1) as usize);
    }
}

impl Visit for LiteralCounter {
    fn visit_str(&mut self, text: &Str) {
        self.count(text.span);
    }

    fn visit_regex(&mut self, regex: &Regex) {
        self.count(regex.span);
    }

    fn visit_jsx_text(&mut self, text: &JSXText) {
        self.count(text.span);
    }

    fn visit_tpl(&mut self, template: &Tpl) {
        self.count(template.span);
        template.exprs.visit_with(self);
    }

    /// The name of an imported module is no string of the program.
    fn visit_module_decl(&mut self, declaration: &ModuleDecl) {
        use ModuleDecl::*;
        if matches!(declaration, ExportDecl(_) | ExportDefaultDecl(_) | ExportDefaultExpr(_) | TsExportAssignment(_)) {
            declaration.visit_children_with(self);
        }
    }

    /// Neither is a string in a type, or in a declaration that only describes something.
    fn visit_decl(&mut self, declaration: &Decl) {
        let is_description = match declaration {
            Decl::Var(var) => var.declare,
            Decl::Class(class) => class.declare,
            Decl::TsEnum(enumeration) => enumeration.declare,
            Decl::TsModule(namespace) => namespace.declare,
            _ => false,
        };
        if !is_description {
            declaration.visit_children_with(self);
        }
    }

    fn visit_ts_interface_decl(&mut self, _: &TsInterfaceDecl) {}

    fn visit_ts_type(&mut self, _: &TsType) {}
}
