//! Sees through obfuscators, without running the code on the host.
//!
//! Obfuscators move the strings of a program into a table, which a *decoder* function reads and decrypts. Before that, a loop
//! *rotates* the table. They also hide calls and operators in the functions of *proxy objects*, and *flatten* a block into a `switch`
//! in a loop.
//!
//! 1. `signs` looks at the IR of every file for the traces of that.
//! 2. If there are any, `reveal` finds the decoders and proxies in a more detailed IR, and works out what each use of them means.
//! 3. For that, `evaluator` runs the rotation and the decoders. It knows only the values of `heap` and the pure functions of
//!    `builtins`, and stops at anything else or when its budget ends.
//!
//! The result is a set of rewrites, with which the file is lowered again. Every analysis then reads it as plain code.

mod builtins;
mod evaluator;
mod heap;
mod reveal;
mod signs;

pub(super) use reveal::{Revealed, reveal};
pub(super) use signs::{find_signs, signs_in_text};
