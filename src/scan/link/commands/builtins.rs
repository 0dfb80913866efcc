//! Reads the commands that change the shell itself, such as `cd` and `export`, and those whose output can be known.

use super::variables::Shell;
use super::{Follower, Stream};
use crate::catalog::Program;
use crate::formats::manifest::script;
use crate::limits;
use crate::support::path;

/// The words of the shell's grammar that may come before a command.
const KEYWORDS: [&str; 9] = ["if", "then", "elif", "else", "while", "until", "do", "{", "!"];

impl Follower<'_, '_, '_> {
    /// Follows one command, and returns what it prints if that is known.
    pub(super) fn command(&mut self, words: &[String], shell: &mut Shell, input: Option<Stream>) -> Option<Stream> {
        let words = &words[words.iter().take_while(|word| KEYWORDS.contains(&word.as_str())).count()..];
        let (name, rest) = words.split_first()?;
        let operands = &rest[rest.iter().take_while(|word| word.starts_with('-')).count()..];
        match (name.as_str(), operands) {
            ("cd" | "pushd", [.., folder]) => self.change_folder(shell, folder),
            ("cd" | "popd", []) => {
                let previous = shell.variables.get("OLDPWD")?.clone();
                self.change_folder(shell, &previous);
            }
            ("export" | "local" | "readonly" | "declare", _) => self.assign_all(shell, operands),
            ("set", _) if rest.first().is_some_and(|word| word == "--") => self.set_arguments(shell, &rest[1..]),
            // `cmd.exe` gives a variable its value with `set`.
            ("set", _) => self.assign_all(shell, operands),
            ("shift", _) => {
                // It is not known how often this runs. A script that shifts mostly runs the command that is left.
                let first = shell.operands().iter().position(|word| Program::named(word).is_some());
                if self.spend(shell.size()) {
                    self.queue_words(&shell.operands()[first?..], shell);
                }
            }
            ("pwd", _) => return Some(Stream::Text(shell.folder.clone())),
            ("echo" | "printf", _) => return Some(Stream::Text(operands.join(" "))),
            ("cat", []) => return input,
            ("cat", [file]) => return Some(Stream::File(file.clone())),
            ("dirname", [file]) => {
                return Some(Stream::Text(path::parent(&path::join(&shell.folder, file)).to_owned()));
            }
            ("realpath" | "readlink", [file]) => return Some(Stream::Text(path::join(&shell.folder, file))),
            ("which", [program]) => return Some(Stream::Text(program.clone())),
            ("command", [program]) if rest[0] == "-v" => return Some(Stream::Text(program.clone())),
            _ if words.iter().all(|word| script::assignment(word).is_some()) => self.assign_all(shell, words),
            _ => self.run(words, shell, input.as_ref()),
        }
        None
    }

    pub(super) fn change_folder(&mut self, shell: &mut Shell, written: &str) {
        // A folder outside the input gets a name that leads nowhere.
        let folder = path::join_within(&shell.folder, &written.replace('\\', "/"))
            .filter(|folder| folder.len() <= limits::PATH_BYTES)
            .unwrap_or_else(|| "/[outside]".to_owned());
        let real = self.linker.tree.folder(&folder).unwrap_or(&folder).to_owned();
        shell.variables.insert("OLDPWD".to_owned(), std::mem::replace(&mut shell.folder, real));
    }

    pub(super) fn assign(&mut self, shell: &mut Shell, name: String, value: String) {
        let is_node_options = name == "NODE_OPTIONS";
        shell.variables.insert(name, value);
        // Any program that follows may be Node under another name.
        if is_node_options {
            self.node_options(shell);
        }
    }

    fn assign_all(&mut self, shell: &mut Shell, words: &[String]) {
        for (name, value) in words.iter().filter_map(|word| script::assignment(word)) {
            self.assign(shell, name.to_owned(), value.to_owned());
        }
    }

    /// Follows `set -- <words>`, with which an entrypoint script makes the command that it runs in the end.
    fn set_arguments(&mut self, shell: &mut Shell, words: &[String]) {
        // `set -- node "$@"` is meant for arguments that are no command yet.
        if let Some(first) = shell.operands().first()
            && words.ends_with(shell.operands())
            && self.is_command(first, shell)
        {
            return;
        }
        shell.arguments.resize(1, String::new());
        shell.arguments.extend_from_slice(words);
        // Another branch may replace the arguments again before they run.
        if words.first().is_some_and(|word| Program::named(word).is_some()) {
            self.run(words, shell, None);
        }
    }
}
