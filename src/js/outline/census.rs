//! Counts a file's literals apart from the outline, so that one which it lacks is noticed.

use swc_common::Span;
use swc_ecma_ast::*;
use swc_ecma_visit::{Visit, VisitWith};

struct Census(Vec<usize>);

pub(super) fn literals(program: &Program) -> Vec<usize> {
    let mut census = Census(Vec::new());
    program.visit_with(&mut census);
    census.0
}

impl Census {
    fn count(&mut self, span: Span) {
        self.0.push(span.lo.0.saturating_sub(1) as usize);
    }
}

impl Visit for Census {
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

    // The names of modules and what only types hold are no strings of the program.

    fn visit_module_decl(&mut self, declaration: &ModuleDecl) {
        if matches!(
            declaration,
            ModuleDecl::ExportDecl(_)
                | ModuleDecl::ExportDefaultDecl(_)
                | ModuleDecl::ExportDefaultExpr(_)
                | ModuleDecl::TsExportAssignment(_)
        ) {
            declaration.visit_children_with(self);
        }
    }

    fn visit_ts_type(&mut self, _: &TsType) {}

    fn visit_ts_interface_decl(&mut self, _: &TsInterfaceDecl) {}

    fn visit_ts_module_decl(&mut self, module: &TsModuleDecl) {
        if !module.declare {
            module.body.visit_with(self);
        }
    }
}
