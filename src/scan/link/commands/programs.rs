//! Finds the file of a program, and follows it if it is a shell script.

use super::variables::Shell;
use super::{Follower, Purpose};
use crate::catalog::{Program, ProgramRole};
use crate::formats::manifest::script;
use crate::limits;
use crate::record::{Code, Problem};
use crate::scan::facts::Facts;
use crate::support::{path, text};

/// The search path of an image that sets none.
const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

impl Follower<'_, '_, '_> {
    pub(super) fn file_at(&self, folder: &str, written: &str) -> Option<usize> {
        self.linker.tree.index_of(&path::join_within(folder, &written.replace('\\', "/"))?)
    }

    /// Returns the file of the program that a command's first word names.
    fn find_program(&self, name: &str, shell: &Shell) -> Option<usize> {
        if name.contains(['/', '\\']) {
            return self.file_at(&shell.folder, name);
        }
        if self.purpose != Purpose::Container {
            return None;
        }
        let above = shell.package.iter().flat_map(|package| path::ancestors(package));
        let mut commands = above.map(|folder| path::child(folder, "node_modules/.bin"));
        let search_path = shell.variables.get("PATH").map_or(DEFAULT_PATH, String::as_str);
        let mut folders = text::truncate(search_path, limits::PATH_BYTES).split(':').take(limits::COMMAND_FOLDERS);
        commands
            .find_map(|folder| self.file_at(&folder, name))
            .or_else(|| folders.find_map(|folder| self.file_at(&path::join(&shell.folder, folder), name)))
    }

    /// Returns whether a word names something that the system can run without Node's help.
    pub(super) fn is_command(&self, word: &str, shell: &Shell) -> bool {
        match self.find_program(word, shell) {
            Some(index) => matches!(self.linker.facts[index], Facts::Native(_)) || self.shebang(index).is_some(),
            None => Program::named(word).is_some(),
        }
    }

    /// Returns the first line of a file, if it starts with `#!`.
    fn shebang(&self, index: usize) -> Option<String> {
        let tree = self.linker.tree;
        let head = tree.open(&tree.files()[index]).ok()?.head(256).ok()?;
        Some(text::decode(&head).strip_prefix("#!")?.lines().next()?.to_owned())
    }

    fn is_shell_script(&self, index: usize) -> bool {
        let is_shell = |word| Program::named(word).is_some_and(|program| program.role == ProgramRole::Shell);
        matches!(self.linker.facts[index], Facts::None)
            && match self.shebang(index) {
                Some(line) => line.split_whitespace().any(is_shell),
                None => path::extension(self.linker.path(index)) == "sh",
            }
    }

    /// Follows a program that the catalog does not know.
    pub(super) fn program(&mut self, words: &[String], shell: &Shell) {
        let Some(name) = words.first() else { return };
        self.started.reads_gyp |= matches!(path::name(name), "node-gyp" | "node-gyp-build" | "node-pre-gyp");
        if let Some(index) = self.find_program(name, shell) {
            let (is_code, is_script) = (self.linker.code(index).is_some(), self.is_shell_script(index));
            // The system's own programs are left out, unless the command itself gives their path.
            if is_code || name.contains(['/', '\\']) && (is_script || self.file.is_none()) {
                self.start(index, false);
            }
            if is_code {
                self.node_options(shell);
            } else if is_script {
                self.queue_file(index, words, shell);
            }
        }
        // Programs that wait for a port or fetch secrets take the command to run after a `--`.
        if let Some(dashes) = words.iter().position(|word| word == "--")
            && words.get(dashes + 1).is_some_and(|word| Program::named(word).is_some())
        {
            self.queue_words(&words[dashes + 1..], shell);
        }
    }

    /// Notes the file of a program with a well-known name, if it is the image's own command or a file of the package.
    pub(super) fn known_program(&mut self, name: &str, shell: &Shell) {
        let Some(index) = self.find_program(name, shell) else { return };
        let is_own = !name.starts_with('/') && name.contains('/') && !name.contains("node_modules");
        if is_own {
            self.program(&[name.to_owned()], shell);
        } else if shell.package.is_none() && self.file.is_none() && self.linker.code(index).is_some() {
            self.start(index, false);
        }
    }

    /// Follows `sh <file>`, given the words from the file on.
    pub(super) fn shell_file(&mut self, words: &[String], shell: &Shell) {
        let Some(name) = words.first() else { return };
        if let Some(index) = self.file_at(&shell.folder, name).or_else(|| self.find_program(name, shell)) {
            self.start(index, false);
            if matches!(self.linker.facts[index], Facts::None) {
                self.queue_file(index, words, shell);
            }
        }
    }

    /// Queues a shell script, given the command that runs it.
    fn queue_file(&mut self, index: usize, words: &[String], shell: &Shell) {
        // A script that starts itself again, as another user for example, has no branch that was not read.
        if self.file == Some(index) && words[1..] == *shell.operands() {
            return;
        }
        if let Some(text) = self.text_of(index) {
            let arguments = [&[self.linker.path(index).to_owned()], &words[1..]].concat();
            self.queue(text, Shell { arguments, ..shell.clone() }, Some(index));
        }
    }

    pub(super) fn queue_words(&mut self, words: &[String], shell: &Shell) {
        self.queue(script::with_arguments("", words), shell.clone(), self.file);
    }

    /// Returns the text of a file that holds commands, unless the file is left out of the scan or cannot be read.
    pub(super) fn text_of(&mut self, index: usize) -> Option<String> {
        let file = &self.linker.tree.files()[index];
        if !self.linker.is_selected(&file.path) || !self.spend(usize::try_from(file.size).unwrap_or(usize::MAX)) {
            return None;
        }
        match self.linker.tree.read(file, file.size, Code::CommandTooLong) {
            Ok(bytes) => Some(text::decode(&bytes).into_owned()),
            Err(problem) => {
                self.started.problems.push(Problem::new(problem.code, format!("{}: {}", file.path, problem.message)));
                None
            }
        }
    }
}
