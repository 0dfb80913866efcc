//! Extracts the scripts of a Vue, Svelte, Astro or HTML file, so that they can be parsed as one piece of code.
//!
//! The text between the scripts is replaced by spaces, so that lines and columns stay right.

mod component;
mod page;
mod scripts;

pub use scripts::Scripts;

use crate::support::path;

/// Returns whether a file is a single-file component, which holds its code in script blocks.
pub fn is_component(file: &str) -> bool {
    matches!(path::extension(file), "vue" | "svelte" | "astro")
}

/// Returns whether a file is an HTML page.
pub fn is_page(file: &str) -> bool {
    ["html", "htm", "xhtml"].iter().any(|ending| path::extension(file).eq_ignore_ascii_case(ending))
}

/// Returns whether a file is markup whose code [`scripts_of`] extracts.
pub fn has_script_blocks(file: &str) -> bool {
    is_component(file) || is_page(file)
}

/// Returns the scripts in the text of a file, or `None` if there are none.
pub fn scripts_of(file: &str, text: &str) -> Option<Scripts> {
    if is_page(file) { page::scripts(text) } else { component::scripts(text) }
}
