//! Writes the lists of a comment for a pull request, within the length that GitHub allows.

use super::unread::Gap;
use crate::limits;
use crate::support::text::{code_span as code, count, truncate};

/// The bytes that a list leaves free for the titles and closing lines of the lists after it.
const RESERVED_BYTES: usize = 2_000;
/// The most characters of the name that a warning gives as its example.
const EXAMPLE_CHARS: usize = 300;

/// Appends warnings. They come before the lists, so that no length of those can push them out.
pub(super) fn push_warnings(out: &mut String, warnings: &[Gap]) {
    for warning in warnings {
        *out += &format!("\n> **Warning:** {}.\n", warning.sentence_with(|name| code(truncate(name, EXAMPLE_CHARS))));
    }
}

pub(super) fn push_folded_list(out: &mut String, title: &str, lines: &[String]) {
    *out += &format!("\n<details><summary>{title}</summary>\n");
    push_list(out, lines);
    *out += "\n</details>\n";
}

/// Appends as many of the lines as the comment has room for.
pub(super) fn push_list(out: &mut String, lines: &[String]) {
    out.push('\n');
    for (index, line) in lines.iter().enumerate() {
        if out.len() + line.len() + RESERVED_BYTES > limits::MARKDOWN_BYTES {
            *out += &format!("- and {} that `--format json` has\n", count(lines.len() - index, "more line"));
            break;
        }
        *out += &format!("{line}\n");
    }
}
