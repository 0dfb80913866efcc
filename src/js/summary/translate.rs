//! Runs the translation: one pass over the nodes of the IR, in which each operand comes before its user.

use super::builder::{ANY_NUMBER, Builder, NOTHING, Place, UNKNOWN};
use super::data::*;
use super::{idioms, paths};
use crate::js::ir::{Detail, FuncId, Kind, NodeId};
use crate::js::parse::Dialect;
use crate::js::survey::Survey;
use crate::js::{analysis, positions};
use crate::record::Problem;

/// Returns the summary of a piece of code, or the reason why it cannot be analysed.
pub fn summarise(text: &str, dialect: Dialect) -> Result<ModuleSummary, Problem> {
    let ir = analysis::lower_faultless(text, dialect, Detail::Calls)?;
    let is_bundle = Survey::new(&ir, text, &[]).has_module_table();
    Ok(Builder::new(&ir, false, is_bundle).translate(text))
}

/// Returns the summary of the models in `catalog/models.toml`, whose code may use the special names that are listed there.
pub fn summarise_models(text: &str) -> Result<ModuleSummary, Problem> {
    let ir = analysis::lower_faultless(text, Dialect::JavaScript, Detail::Calls)?;
    Ok(Builder::new(&ir, true, false).translate(text))
}

impl Builder<'_> {
    fn translate(mut self, text: &str) -> ModuleSummary {
        let ir = self.ir;
        let mut is_skipped = vec![false; ir.nodes.len()];
        for range in &ir.dead {
            is_skipped[range.start.0 as usize..range.end.0 as usize].fill(true);
        }
        self.absorb_copies();
        self.absorb_data(&mut is_skipped);
        for (node, kind) in ir.all().filter(|(node, _)| !is_skipped[node.0 as usize]) {
            (self.func, self.offset) = (ir[node].function, ir[node].start);
            let value = self.node(node, kind);
            self.set_value(node, value);
        }
        idioms::classify(ir, &mut self.summary, self.is_model);
        paths::find(ir, &mut self.summary);
        self.add_positions(text);
        self.summary
    }

    /// Adds the steps of one node, and returns its value.
    fn node(&mut self, node: NodeId, kind: &Kind) -> Place {
        match *kind {
            Kind::Undefined | Kind::Bool(_) => NOTHING,
            Kind::Number(number) => self.number(node, number),
            Kind::String(ref text) | Kind::Name(ref text) => self.text(text.clone()),
            Kind::Concat { parts, form } => self.concatenation(parts, form),
            Kind::Read { var, .. } => self.read_variable(node, var),
            Kind::Write { var, value, .. } => self.write_variable(node, var, value),
            Kind::Either(first, second) => self.either(node, first, second),
            Kind::Param { func, index } => Place::Slot(func, slot::FIRST_PARAM + index),
            Kind::Arguments { func, from } => self.arguments_array(node, func, from),
            Kind::Function(func) => self.closure(func),
            Kind::Return(value) => self.return_value(value),
            Kind::Yield(value) => self.yield_value(value),
            Kind::Await(value) => {
                let to = self.target(node);
                self.await_into(to, self.value(value))
            }
            Kind::Escape(value) => {
                self.escape(self.value(value));
                NOTHING
            }
            Kind::Regex { .. } => self.allocate(ObjectKind::Regex),
            Kind::Bytes(_) => {
                let array = self.allocate(ObjectKind::Array);
                self.write(array, ANY_NUMBER, ANY_NUMBER, WriteMode::Define);
                array
            }
            Kind::Array(_) | Kind::Object(_) if self.data.contains(&node) => self.data_object(),
            Kind::Array(items) => self.array(items),
            Kind::Object(props) => self.object(props),
            Kind::Class(class) => self.class(class),
            Kind::Getter(function) => self.accessor(self.value(function), false),
            Kind::Setter(function) => self.accessor(self.value(function), true),
            Kind::Super(superclass) => self.super_value(node, superclass),
            Kind::Member { object, ref name } => {
                let key = self.text(name.clone());
                self.property(node, object, key)
            }
            Kind::Index { object, key } => self.property(node, object, self.value(key)),
            Kind::Store { object, key, value } => self.store(object, key, value),
            Kind::Rest { source, of_array } => self.rest(source, of_array),
            Kind::Element(source) => {
                let to = self.target(node);
                self.elements_into(to, self.value(source))
            }
            Kind::Key(source) => {
                let to = self.target(node);
                self.add(Step::Keys { to: self.operand(to), object: self.operand(self.value(source)) });
                to
            }
            Kind::Call { callee, args, is_new } => self.call_node(node, callee, args, is_new),
            Kind::Import { ref specifier, form, .. } => self.import(specifier, form),
            Kind::DynamicImport(specifier) => {
                let namespace = self.temporary();
                self.add(Step::Import { to: self.operand(namespace), specifier: self.operand(self.value(specifier)) });
                self.promise_of(namespace)
            }
            Kind::Export { ref name, value } => self.export(node, name, value),
            Kind::ExportAll(module) => {
                self.inherit(Place::Constant(Operand::Exports), self.value(module));
                NOTHING
            }
            Kind::Decorator(_) => {
                self.note_decorator(node);
                NOTHING
            }
            // The object, class or call that they belong to deals with these.
            Kind::Prop { .. } | Kind::ComputedProp { .. } | Kind::Spread(_) => NOTHING,
            _ => UNKNOWN,
        }
    }

    /// Gives each function its name and span, and each step its position.
    fn add_positions(&mut self, text: &str) {
        let ir = self.ir;
        let spans = ir.functions[1..].iter().flat_map(|function| [ir[function.node].start, ir[function.node].end]);
        let mut offsets: Vec<u32> = self.offsets.iter().flatten().copied().chain(spans).collect();
        offsets.sort_unstable();
        offsets.dedup();
        let positions = positions::locate(text, &offsets);
        let position = |offset: u32| positions[offsets.partition_point(|earlier| *earlier < offset)];
        for (index, function) in self.summary.functions.iter_mut().enumerate() {
            function.positions = self.offsets[index].iter().copied().map(position).collect();
            function.steps.shrink_to_fit();
            function.positions.shrink_to_fit();
            function.unread_slots = !self.mentioned[index].get();
            if let Some(node) = ir.functions.get(index).and_then(|function| function.node.get())
                && ir[node].start < ir[node].end
            {
                function.name = ir.function_name(FuncId(index as u32)).map(str::to_owned);
                function.span = Some((position(ir[node].start), position(ir[node].end)));
            }
        }
    }
}
