//! Builds the text that a person reads.
//!
//! All text passes through [`Page::put`], which escapes control characters, so scanned text cannot act on a terminal.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use crate::support::text;

/// The settings for the text of a [`View`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Look {
    /// Whether to use ANSI colours.
    pub color: bool,
    /// The number of columns that a list of names may fill.
    pub width: usize,
    /// Whether to show long lists in full.
    pub all: bool,
}

impl Default for Look {
    fn default() -> Self {
        Self { color: false, width: 100, all: false }
    }
}

/// The answer of a command. Serialised, it is what `--format json` prints.
pub trait View: serde::Serialize {
    /// Returns the answer as text for a person. Control characters from scanned text are escaped.
    fn text(&self, look: Look) -> String;
}

/// The role of a piece of text, which decides its colour. `Place` is for paths and positions.
#[derive(Clone, Copy)]
pub(crate) enum Tone {
    Plain,
    Strong,
    Faint,
    Place,
    Good,
    Warning,
    Bad,
}

/// The width of a column of labels.
pub(super) const LABEL: usize = 16;

/// Starts a row with its label.
pub(super) fn label<'p>(page: &'p mut Page, words: &str) -> &'p mut Page {
    page.put(Tone::Faint, format!("  {words:<0$}", LABEL - 2))
}

/// Text that is being written. Most methods return the page, so that calls can be chained.
pub(crate) struct Page {
    pub look: Look,
    text: String,
}

impl Page {
    /// Returns the text that `write` puts on a new page.
    pub fn fill(look: Look, write: impl FnOnce(&mut Self)) -> String {
        let mut page = Self { look, text: String::new() };
        write(&mut page);
        page.text
    }

    /// Appends text in a tone, with its control characters escaped.
    pub fn put(&mut self, tone: Tone, words: impl AsRef<str>) -> &mut Self {
        let style = match tone {
            _ if !self.look.color => Style::new(),
            Tone::Plain => Style::new(),
            Tone::Strong => Style::new().bold(),
            Tone::Faint => Style::new().dimmed(),
            Tone::Place => AnsiColor::Cyan.on_default(),
            Tone::Good => AnsiColor::Green.on_default(),
            Tone::Warning => AnsiColor::Yellow.on_default().bold(),
            Tone::Bad => AnsiColor::Red.on_default().bold(),
        };
        let _ = write!(self.text, "{style}{}{style:#}", text::escape_controls(words.as_ref()));
        self
    }

    /// Appends plain text.
    pub fn text(&mut self, words: impl AsRef<str>) -> &mut Self {
        self.put(Tone::Plain, words)
    }

    /// Ends the line.
    pub fn end(&mut self) -> &mut Self {
        self.text.push('\n');
        self
    }

    /// Ends the line, which is `indent` columns long so far, with as many of the names as fit its width. If the look
    /// asks for all, the rest follow on more lines with that indent.
    pub fn names(&mut self, indent: usize, names: &[impl AsRef<str>]) {
        let mut column = indent;
        for (index, name) in names.iter().map(AsRef::as_ref).enumerate() {
            let (left, length) = (names.len() - index, name.chars().count());
            let tail = if left == 1 || self.look.all { 1 } else { " and 9999 more".len() };
            if index > 0 && column + 2 + length + tail > self.look.width {
                if !self.look.all {
                    self.put(Tone::Faint, format!(" and {left} more"));
                    break;
                }
                self.text(",").end().text(" ".repeat(indent));
                column = indent;
            } else if index > 0 {
                self.text(", ");
                column += 2;
            }
            self.text(name);
            column += length;
        }
        self.end();
    }

    /// Does the same as [`Self::names`], and first writes their number.
    pub fn counted_names(&mut self, indent: usize, names: &[impl AsRef<str>]) {
        let tone = if names.is_empty() { Tone::Faint } else { Tone::Strong };
        self.put(tone, format!("{:>5}", names.len())).text(if names.is_empty() { "" } else { "  " });
        self.names(indent + 7, names);
    }

    /// Returns the first `most` items, or all if the look asks for that, and the number of items left out.
    pub fn some<'i, T>(&self, items: &'i [T], most: usize) -> (&'i [T], usize) {
        let shown = if self.look.all { items.len() } else { items.len().min(most) };
        (&items[..shown], items.len() - shown)
    }

    /// Writes a line that says how many items were left out, if any were.
    pub fn more(&mut self, indent: usize, left: usize) {
        if left > 0 {
            self.text(" ".repeat(indent)).put(Tone::Faint, format!("and {left} more; --all shows them")).end();
        }
    }
}
