//! The record contract as Rust types.
//!
//! A scan is a [`Stream`] of lines. Each line holds one [`Record`] and its [`Extras`], the fields that were added after
//! the record structs were closed. [`read`] turns a saved scan back into records, and [`validate`] checks one against
//! the contract. Types such as [`Trace`] and [`Confidence`] enforce the rules that apply to a single field.

mod basis;
mod codes;
mod component;
mod edge;
mod extras;
mod kinds;
mod saved;
mod stream;
mod validate;

pub use basis::{Basis, Confidence, Owner, Step, Trace};
pub use codes::*;
pub use component::{Bundle, Component, Native, NativeHeader, Package, Wasm, WasmInterface};
pub use edge::{ArgumentSite, Edge, Position, Target};
pub use extras::{Embedded, Extras, InPackage, Obfuscated, Span};
pub use kinds::{Diagnostic, Entrypoint, PHASE22, Problem, Record, SCHEMA, Summary};
pub(crate) use saved::starts_a_scan;
pub use saved::{Unreadable, read, read_with_extras};
pub use stream::{Line, Stream};
pub use validate::{Violation, validate};
