//! Text for a person. All of it passes through [`Page::put`], which makes scanned text harmless.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use crate::support::text;

/// How text is shown.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Look {
    pub color: bool,
    /// The columns that a list of names may fill.
    pub width: usize,
    /// Whether to show long lists whole.
    pub all: bool,
}

impl Default for Look {
    fn default() -> Self {
        Self { color: false, width: 100, all: false }
    }
}

/// An answer. Serialised, it is what `--format json` prints.
pub trait View: serde::Serialize {
    /// The answer for a person, with no control character from scanned text.
    fn text(&self, look: Look) -> String;
}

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

pub(crate) struct Page {
    pub look: Look,
    text: String,
}

impl Page {
    pub fn fill(look: Look, write: impl FnOnce(&mut Self)) -> String {
        let mut page = Self { look, text: String::new() };
        write(&mut page);
        page.text
    }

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
        let _ = write!(self.text, "{style}{}{style:#}", text::harmless(words.as_ref()));
        self
    }

    pub fn text(&mut self, words: impl AsRef<str>) -> &mut Self {
        self.put(Tone::Plain, words)
    }

    pub fn end(&mut self) -> &mut Self {
        self.text.push('\n');
        self
    }

    /// Ends the line, which has `indent` columns so far, with as many names as fit; with all, on more lines, if the look says so.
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

    /// The items to show, and how many that leaves out.
    pub fn some<'i, T>(&self, items: &'i [T], most: usize) -> (&'i [T], usize) {
        let shown = if self.look.all { items.len() } else { items.len().min(most) };
        (&items[..shown], items.len() - shown)
    }

    pub fn more(&mut self, indent: usize, left: usize) {
        if left > 0 {
            self.text(" ".repeat(indent)).put(Tone::Faint, format!("and {left} more; --all shows them")).end();
        }
    }
}
