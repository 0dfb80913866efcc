//! The parts of a shell script, as the lexer returns them.

use std::fmt;

/// A shell script as a flat list, in the order in which its parts run.
#[derive(Debug, Default)]
pub struct Script {
    pub items: Vec<Item>,
    /// The text of each here-document.
    pub documents: Vec<String>,
}

/// A command, or the start or end of a subshell.
#[derive(Debug)]
pub enum Item {
    Command(Command),
    /// The start of a subshell: a `(`, a `$(` or a backtick.
    Enter,
    /// The end of the innermost subshell. A [`Part::Output`] with this number stands for what the subshell printed.
    Leave(usize),
}

/// A simple command. It has at least one word.
#[derive(Debug, Default)]
pub struct Command {
    pub words: Vec<Word>,
    pub input: Option<Input>,
}

/// Where the standard input of a command comes from.
#[derive(Debug)]
pub enum Input {
    /// The output of the command before it.
    Pipe,
    File(Word),
    /// The word after `<<<`.
    Text(Word),
    /// A here-document, as an index into [`Script::documents`].
    Document(usize),
}

/// One word, without its quotes.
#[derive(Debug, Default)]
pub struct Word {
    pub parts: Vec<Part>,
    /// Whether some of it was in quotes. The value of a variable is then not split into several words.
    pub is_quoted: bool,
}

/// A piece of a word.
#[derive(Debug)]
pub enum Part {
    Text(String),
    /// A variable, with its `$` and any braces, such as `$1` or `${PORT:-80}`.
    Variable(String),
    /// The output of the subshell that ends at the [`Item::Leave`] with this number.
    Output(usize),
}

impl Word {
    pub(super) fn push_text(&mut self, text: &str) {
        match self.parts.last_mut() {
            Some(Part::Text(last)) => last.push_str(text),
            _ => self.parts.push(Part::Text(text.to_owned())),
        }
    }
}

/// Shows the word with its variables as they are written, and `$()` for each substitution.
impl fmt::Display for Word {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.parts.iter().try_for_each(|part| match part {
            Part::Text(text) | Part::Variable(text) => out.write_str(text),
            Part::Output(_) => out.write_str("$()"),
        })
    }
}
