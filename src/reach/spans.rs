//! Finds the function that a position lies in.

use crate::js::summary::{FunctionSummary, ModuleSummary};
use crate::record::Position;

/// The functions of one file, ordered by where they start.
pub(super) struct Spans<'s> {
    functions: &'s [FunctionSummary],
    starts: Vec<(Position, u32)>,
}

impl<'s> Spans<'s> {
    /// Indexes the functions of a summary. Without one, every position lies at the top level.
    pub fn new(summary: Option<&'s ModuleSummary>) -> Self {
        let functions = summary.map_or(&[][..], |summary| &summary.functions);
        let mut starts: Vec<_> =
            (0..).zip(functions).filter_map(|(index, function)| Some((function.span?.0, index))).collect();
        starts.sort_unstable();
        Self { functions, starts }
    }

    /// Returns the index of the innermost function around a position, which is 0 for the top level.
    pub fn function_at(&self, position: Position) -> u32 {
        let before = &self.starts[..self.starts.partition_point(|(start, _)| *start <= position)];
        let mut index = before.last().map_or(0, |(_, index)| *index);
        while index != 0 && self.functions[index as usize].span.is_none_or(|(_, end)| end <= position) {
            index = self.functions[index as usize].parent;
        }
        index
    }
}
