//! Splits the text of a shell script in one pass. Open subshells are kept on a stack, so deep nesting needs no recursion.

use std::mem::{replace, take};

use super::syntax::{Command, Input, Item, Part, Script, Word};

/// Reads a script. Any text gives a result.
pub fn parse(text: &str) -> Script {
    let lexer = Lexer::new(text).run();
    // `cmd.exe` runs the commands after a quote that is never closed, so the text is read again without that quote.
    match lexer.unclosed_quote {
        Some(quote) => Lexer { dropped_quote: Some(quote), ..Lexer::new(text) }.run().script,
        None => lexer.script,
    }
}

/// The kind of text that is being read.
#[derive(Clone, Copy, Default, PartialEq)]
enum Mode {
    #[default]
    Commands,
    /// Text in double quotes, with the offset of the opening quote.
    Quoted(usize),
    /// The body of a here-document.
    Document,
}

/// What the word after a redirection is.
#[derive(Clone, Copy)]
enum Redirection {
    Ignored,
    InputFile,
    InputText,
    Delimiter { strips_tabs: bool },
}

/// A here-document whose body starts on the next line.
struct Announced {
    index: usize,
    delimiter: Word,
    strips_tabs: bool,
}

/// The command and the word that are being read in one shell or subshell.
#[derive(Default)]
struct Level {
    command: Command,
    word: Option<Word>,
    redirection: Option<Redirection>,
    mode: Mode,
    /// The character that ends this subshell. The outermost level has none.
    closer: Option<char>,
    /// Whether the output of this subshell becomes part of a word.
    is_substitution: bool,
}

#[derive(Default)]
struct Lexer<'t> {
    rest: &'t str,
    length: usize,
    script: Script,
    level: Level,
    outer: Vec<Level>,
    announced: Vec<Announced>,
    /// Whether the bodies of here-documents are read as commands. That is so after one that has no end.
    ignores_documents: bool,
    /// The offset of a double quote that was still open at the end of the text.
    unclosed_quote: Option<usize>,
    /// The offset of a double quote that is to be skipped.
    dropped_quote: Option<usize>,
}

impl<'t> Lexer<'t> {
    fn new(text: &'t str) -> Self {
        Self { rest: text, length: text.len(), ..Self::default() }
    }

    fn run(mut self) -> Self {
        while let Some(character) = self.rest.chars().next() {
            let offset = self.length - self.rest.len();
            let text = self.advance(character.len_utf8());
            match (character, self.level.mode) {
                ('\0', _) => {}
                ('\\', _) => self.backslash(),
                ('$', _) => self.dollar(),
                ('`', _) if self.level.closer == Some('`') => self.leave(),
                ('`', _) => self.enter('`', true),
                ('"', Mode::Quoted(_)) => self.level.mode = Mode::Commands,
                (_, Mode::Quoted(_) | Mode::Document) => self.word().push_text(text),
                ('"', _) if self.dropped_quote == Some(offset) => {}
                ('"', _) => {
                    self.word().is_quoted = true;
                    self.level.mode = Mode::Quoted(offset);
                }
                ('\'', _) => self.single_quote(),
                ('#', _) if self.level.word.is_none() => {
                    self.advance(self.rest.find('\n').unwrap_or(self.rest.len()));
                }
                (' ' | '\t' | '\r', _) => self.end_word(),
                ('\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>', _) => self.operator(character),
                _ => self.word().push_text(text),
            }
        }
        loop {
            if let Mode::Quoted(offset) = self.level.mode {
                self.unclosed_quote = Some(offset);
            }
            if self.outer.is_empty() {
                break;
            }
            self.leave();
        }
        if self.level.mode != Mode::Document {
            self.end_command();
        }
        self
    }

    /// Moves past `length` bytes, and returns them.
    fn advance(&mut self, length: usize) -> &'t str {
        let (passed, rest) = self.rest.split_at(length);
        self.rest = rest;
        passed
    }

    /// Moves past `text` if it comes next, and returns whether it did.
    fn skip(&mut self, text: &str) -> bool {
        let is_next = self.rest.starts_with(text);
        if is_next {
            self.advance(text.len());
        }
        is_next
    }

    /// Returns the word that is being read, and starts one if there is none.
    fn word(&mut self) -> &mut Word {
        self.level.word.get_or_insert_default()
    }

    fn backslash(&mut self) {
        if self.skip("\n") || self.skip("\r\n") {
            return;
        }
        let escapable = if self.level.mode == Mode::Commands { "\"'\\$` " } else { "\"\\$`" };
        if self.rest.starts_with(|next| escapable.contains(next)) {
            let escaped = self.advance(1);
            self.word().push_text(escaped);
            self.word().is_quoted = true;
        } else {
            self.word().push_text("\\");
        }
    }

    fn single_quote(&mut self) {
        if let Some((quoted, rest)) = self.rest.split_once('\'') {
            self.rest = rest;
            self.word().push_text(quoted);
            self.word().is_quoted = true;
        }
    }

    /// Reads the variable or substitution after a `$`.
    fn dollar(&mut self) {
        if self.skip("(") {
            return self.enter(')', true);
        }
        let length = variable_length(self.rest);
        let name = self.advance(length);
        if name.is_empty() {
            self.word().push_text("$");
        } else {
            self.word().parts.push(Part::Variable(format!("${name}")));
        }
    }

    fn operator(&mut self, operator: char) {
        match operator {
            '<' | '>' => self.redirection(operator),
            '(' => {
                self.end_command();
                self.enter(')', false);
            }
            ')' if self.level.closer == Some(')') => self.leave(),
            ')' => {
                self.end_word();
                // A single word before an unmatched parenthesis is a pattern of `case`.
                if self.level.command.words.len() == 1 {
                    self.level.command.words.clear();
                }
                self.end_command();
            }
            '|' => {
                self.end_command();
                if !self.skip("|") {
                    self.level.command.input = Some(Input::Pipe);
                }
            }
            '\n' => {
                self.end_command();
                for document in take(&mut self.announced) {
                    self.document(&document);
                }
            }
            _ => self.end_command(),
        }
    }

    fn redirection(&mut self, operator: char) {
        // The `2` of `2>&1` is no argument.
        self.level.word.take_if(|word| matches!(&word.parts[..], [Part::Text(text)] if text.parse::<u8>().is_ok()));
        self.end_word();
        let redirection = if self.skip("&") || self.skip("|") || operator == '>' {
            Redirection::Ignored
        } else if self.skip("<<") {
            Redirection::InputText
        } else if self.skip("<") {
            Redirection::Delimiter { strips_tabs: self.skip("-") }
        } else {
            Redirection::InputFile
        };
        self.level.redirection = Some(redirection);
    }

    fn end_word(&mut self) {
        let Some(word) = self.level.word.take() else { return };
        let command = &mut self.level.command;
        match self.level.redirection.take() {
            None => command.words.push(word),
            Some(Redirection::Ignored) => {}
            Some(Redirection::InputFile) => command.input = Some(Input::File(word)),
            Some(Redirection::InputText) => command.input = Some(Input::Text(word)),
            Some(Redirection::Delimiter { strips_tabs }) => {
                let index = self.script.documents.len();
                self.script.documents.push(String::new());
                command.input = Some(Input::Document(index));
                self.announced.push(Announced { index, delimiter: word, strips_tabs });
            }
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        self.level.redirection = None;
        if !self.level.command.words.is_empty() {
            self.script.items.push(Item::Command(take(&mut self.level.command)));
        }
    }

    fn enter(&mut self, closer: char, is_substitution: bool) {
        self.script.items.push(Item::Enter);
        let inner = Level { closer: Some(closer), is_substitution, ..Level::default() };
        self.outer.push(replace(&mut self.level, inner));
    }

    fn leave(&mut self) {
        self.end_command();
        let Some(outer) = self.outer.pop() else { return };
        let number = self.script.items.len();
        self.script.items.push(Item::Leave(number));
        if replace(&mut self.level, outer).is_substitution {
            self.word().parts.push(Part::Output(number));
        }
    }

    /// Reads the body of a here-document, which starts at the current line.
    fn document(&mut self, announced: &Announced) {
        if self.ignores_documents {
            return;
        }
        let written = announced.delimiter.to_string();
        let delimiter = written.trim_start_matches('\\');
        let mut length = 0;
        let last_line = self.rest.split_inclusive('\n').find(|line| {
            let text = if announced.strips_tabs { line.trim_start_matches('\t') } else { line };
            let is_last = text.trim_end_matches(['\r', '\n']) == delimiter;
            if !is_last {
                length += line.len();
            }
            is_last
        });
        let body = &self.rest[..length];
        let Some(last_line) = last_line else {
            self.script.documents[announced.index] = body.to_owned();
            self.ignores_documents = true;
            return;
        };
        self.advance(length + last_line.len());
        let is_literal = announced.delimiter.is_quoted || delimiter != written;
        self.script.documents[announced.index] = if is_literal { body.to_owned() } else { self.expand(body) };
    }

    /// Adds the commands of the substitutions in a here-document, and returns its text without the escapes.
    fn expand(&mut self, body: &str) -> String {
        let level = Level { mode: Mode::Document, ..Level::default() };
        let inner = Lexer { script: take(&mut self.script), level, ignores_documents: true, ..Lexer::new(body) }.run();
        self.script = inner.script;
        inner.level.word.unwrap_or_default().to_string()
    }
}

/// Returns the length of the variable that follows a `$`, or 0 if `text` does not start with one.
fn variable_length(text: &str) -> usize {
    match text.as_bytes() {
        // Braces that hold another expansion are read as text, so that a substitution in them is still found.
        [b'{', ..] => match text[1..].find(['}', '{', '(', '`', '\n']) {
            Some(end) if text[1 + end..].starts_with('}') => end + 2,
            _ => 0,
        },
        [b'0'..=b'9' | b'@' | b'*' | b'#' | b'?' | b'$' | b'!', ..] => 1,
        bytes => bytes.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count(),
    }
}
