//! Finds the JavaScript inside a single executable: one of Node's own, of `bun build --compile`, or of pkg.
//!
//! Each tool adds its data to a copy of a runtime, in a place that differs between systems and releases. The data is therefore found
//! by its own marks, which are the same in ELF, PE and Mach-O files. The runtime itself is not read.

mod bun;
mod pkg;
mod sea;

use crate::input::Embedded;
use crate::record::{Code, Problem};

/// Returns the program that a native executable carries, or `None` if it has none.
pub fn read(bytes: &[u8]) -> Option<Embedded> {
    // Every reader has its turn, so that the marks of one tool cannot hide the program of another.
    let mut embedded = Embedded::default();
    sea::read(bytes, &mut embedded);
    bun::read(bytes, &mut embedded);
    pkg::read(bytes, &mut embedded);
    if embedded.starts.len() > 1 {
        let message = "it holds several programs, whose files may hide each other; build it again from a clean runtime";
        embedded.problems.push(Problem::new(Code::ExecutableInvalid, message));
    }
    if embedded.files.is_empty() && embedded.problems.is_empty() { None } else { Some(embedded) }
}

/// Returns whether a file holds the bytecode that V8 writes for a script, as bytenode's `.jsc` files do.
pub fn is_bytecode(path: &str, head: &[u8]) -> bool {
    path.ends_with(".jsc") && head.get(2..4) == Some(&[0xde, 0xc0])
}

/// Returns the problem of code that is there only in compiled form.
pub fn only_bytecode() -> Problem {
    Problem::new(Code::BytecodeUnread, "it is V8 bytecode without its source; scan what it was built from")
}

fn unknown_layout(tool: &str) -> Problem {
    let message =
        format!("it was built by {tool}, but is damaged or of an unknown release; scan what it was built from");
    Problem::new(Code::ExecutableInvalid, message)
}

/// Returns the number at an offset, which is stored with its little end first.
fn number_at<const BYTES: usize>(bytes: &[u8], offset: usize) -> Option<usize> {
    let mut wide = [0; 8];
    wide[..BYTES].copy_from_slice(bytes.get(offset..)?.get(..BYTES)?);
    usize::try_from(u64::from_le_bytes(wide)).ok()
}

/// Returns the rooted POSIX path of a file in an executable that may have been built for Windows.
fn rooted(name: &str) -> String {
    let without_drive = if name.as_bytes().get(1) == Some(&b':') { &name[2..] } else { name };
    crate::support::path::join("/", &without_drive.replace('\\', "/"))
}
