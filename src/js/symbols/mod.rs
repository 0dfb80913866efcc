//! What a file imports and exports, in ES modules and in CommonJS alike.
//!
//! It reads an IR with `Detail::Names` or `Detail::Full`. `query refs` follows a name from file to file with it, and
//! `describe` finds the importers of each export.

mod exports;
mod imports;

pub use exports::{Export, Exports};
pub use imports::{ImportUse, Taken, interop_argument};

use super::ir::Ir;

#[derive(Debug, Default)]
pub struct Symbols {
    pub imports: Vec<ImportUse>,
    pub exports: Exports,
}

impl Symbols {
    pub fn of(ir: &Ir) -> Self {
        Self { imports: imports::find(ir), exports: exports::find(ir) }
    }
}
