//! Works out what a shell command in `scripts` starts.
//!
//! Each command is read from left to right. Variable assignments and wrappers such as `cross-env` are skipped, `cd` is
//! followed, and the arguments of Node or a similar runner are searched for the file that it runs.

pub use crate::formats::shell::commands;
use crate::support::path;

/// A file, a piece of code or another script that a command starts.
#[derive(Debug, PartialEq)]
pub enum Started {
    /// A file that Node or a similar runner runs.
    Node(String),
    /// A module that Node loads first, as `-r` names it.
    Preloaded(String),
    /// The code of `node -e`.
    Inline(String),
    /// A file that a shell runs, or that is run as a program.
    Program(String),
    /// Another script of the package.
    Script(String),
}

/// Programs that run a JavaScript or TypeScript file.
const RUNNERS: [&str; 18] = [
    "node",
    "nodejs",
    "tsx",
    "ts-node",
    "ts-node-esm",
    "ts-node-dev",
    "tsnd",
    "babel-node",
    "nodemon",
    "node-dev",
    "bun",
    "deno",
    "electron",
    "vite-node",
    "jiti",
    "esno",
    "pm2",
    "pm2-runtime",
];
/// Words that come between a runner and its file.
const VERBS: [&str; 4] = ["run", "watch", "start", "inspect"];
/// Programs that run the rest of their line.
const WRAPPERS: [&str; 24] = [
    "xvfb-run",
    "corepack",
    "cross-env",
    "env",
    "exec",
    "time",
    "npx",
    "pnpx",
    "bunx",
    "dotenv",
    "dotenvx",
    "env-cmd",
    "c8",
    "nyc",
    "nohup",
    "sudo",
    "dumb-init",
    "tini",
    "if",
    "then",
    "else",
    "do",
    "{",
    "!",
];
/// Options of runners and wrappers that take the next word.
const OPTIONS_WITH_VALUE: [&str; 27] = [
    "-C",
    "--conditions",
    "--env-file",
    "--inspect-port",
    "--title",
    "--watch-path",
    "--input-type",
    "--test-reporter",
    "--test-name-pattern",
    "-P",
    "--project",
    "-O",
    "--compiler-options",
    "--tsconfig",
    "--config",
    "--ignore",
    "-i",
    "-w",
    "--ext",
    "--extensions",
    "--delay",
    "--name",
    "--signal",
    "--presets",
    "--max-old-space-size",
    "--disable-warning",
    "--package",
];
/// Options that name a module to load before the main file.
const PRELOADS: [&str; 5] = ["-r", "--require", "--import", "--loader", "--experimental-loader"];

/// Returns whether `line` is the test script that `npm init` writes, which only fails.
pub fn is_placeholder(line: &str) -> bool {
    line.contains("Error: no test specified")
}

/// Returns what a command line starts, in order. Paths are relative to the folder in which it starts.
pub fn started(line: &str) -> Vec<Started> {
    let mut reader = Reader { folder: ".".into(), found: Vec::new(), depth: 0 };
    reader.line(line);
    reader.found
}

/// Like [`started`], for one command that is already split into words.
pub fn started_by_words(words: &[String]) -> Vec<Started> {
    let mut reader = Reader { folder: ".".into(), found: Vec::new(), depth: 0 };
    reader.command(words);
    reader.found
}

/// Follows the commands of one line and collects what they start.
struct Reader {
    /// The working directory after the `cd` commands so far.
    folder: String,
    found: Vec<Started>,
    /// The number of command lines that are open, as `sh -c "…"` nests them.
    depth: usize,
}

impl Reader {
    fn line(&mut self, line: &str) {
        const MAX_DEPTH: usize = 4;
        self.depth += 1;
        if self.depth <= MAX_DEPTH {
            for words in commands(line) {
                self.command(&words);
            }
        }
        self.depth -= 1;
    }

    /// Returns the path of `file` as seen from the folder in which the line started.
    fn locate(&self, file: &str) -> String {
        if file.starts_with('/') { file.to_owned() } else { format!("{}/{}", self.folder, file.replace('\\', "/")) }
    }

    fn command(&mut self, mut words: &[String]) {
        while let [first, rest @ ..] = words {
            words = self.program(first, rest).unwrap_or_default();
        }
    }

    /// Notes what one program starts. If it only wraps another command, returns the words of that command.
    fn program<'w>(&mut self, first: &str, rest: &'w [String]) -> Option<&'w [String]> {
        if is_assignment(first) {
            for options in commands(first.strip_prefix("NODE_OPTIONS=").unwrap_or_default()) {
                self.runner("node", &options);
            }
            return Some(rest);
        }
        let second = rest.first().map_or("", String::as_str);
        match path::name(first) {
            "cd" if self.folder.len() < 4096 => self.folder = self.locate(second),
            "npm" | "pnpm" | "yarn" if matches!(second, "exec" | "dlx") => return Some(skip_options(&rest[1..])),
            "yarn" | "pnpm" if RUNNERS.contains(&second) => return Some(rest),
            "npm" | "pnpm" | "yarn" => {
                let is_name = |word: &&String| !matches!(word.as_str(), "run" | "run-script") && !word.starts_with('-');
                let name = skip_options(rest).iter().find(is_name)?;
                if name != "install" || second.starts_with("run") {
                    self.found.push(Started::Script(name.clone()));
                }
            }
            "sh" | "bash" | "zsh" | "dash" | "source" | "." => {
                let operand = rest.iter().position(|word| !word.starts_with('-'))?;
                if rest[..operand].iter().any(|flags| !flags.starts_with("--") && flags.contains('c')) {
                    self.line(&rest[operand]);
                } else {
                    self.found.push(Started::Program(self.locate(&rest[operand])));
                }
            }
            "concurrently" | "cross-env-shell" => {
                for line in rest {
                    self.line(line);
                }
            }
            program if RUNNERS.contains(&program) => self.runner(program, rest),
            program if WRAPPERS.contains(&program) => return Some(past_wrapper(program, rest)),
            _ if first.contains(['/', '\\']) => self.found.push(Started::Program(self.locate(first))),
            _ => {}
        }
        None
    }

    /// Notes what the arguments of one of the [`RUNNERS`] make it load and run.
    fn runner(&mut self, program: &str, arguments: &[String]) {
        let is_nodemon = program == "nodemon";
        let mut words = arguments.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let (option, attached) = word.split_once('=').map_or((word, None), |(option, value)| (option, Some(value)));
            let takes_value = matches!(option, "-e" | "--eval" | "-p" | "--print" | "-pe" | "--run")
                || is_nodemon && matches!(option, "-x" | "--exec" | "--watch")
                || PRELOADS.contains(&option)
                || OPTIONS_WITH_VALUE.contains(&option);
            let value = if takes_value { attached.or_else(|| words.next()).unwrap_or_default() } else { "" };
            match option {
                "-x" | "--exec" if is_nodemon => self.line(value),
                // For nodemon, `-e` lists file extensions.
                "-e" if is_nodemon => {}
                "-e" | "--eval" | "-p" | "--print" | "-pe" => {
                    self.found.push(Started::Inline(value.to_owned()));
                    break;
                }
                "--run" => {
                    self.found.push(Started::Script(value.to_owned()));
                    break;
                }
                _ if PRELOADS.contains(&option) => {
                    let module = if path::is_relative(value) { self.locate(value) } else { value.to_owned() };
                    self.found.push(Started::Preloaded(module));
                }
                _ if word.starts_with('-') || program != "node" && VERBS.contains(&word) => {}
                _ => {
                    self.found.push(Started::Node(self.locate(word)));
                    // Only the test runner takes several files.
                    if !arguments.iter().take(16).any(|word| word == "--test") {
                        break;
                    }
                }
            }
        }
    }
}

/// Returns a command from its program on, without the variable assignments and wrappers before it.
pub fn unwrapped(mut words: &[String]) -> &[String] {
    while let [first, rest @ ..] = words {
        words = match path::name(first) {
            _ if is_assignment(first) => rest,
            program if WRAPPERS.contains(&program) => past_wrapper(program, rest),
            _ => break,
        };
    }
    words
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| !name.contains('/'))
}

/// Returns the command that a wrapper runs, given the words after the wrapper's name.
fn past_wrapper<'w>(program: &str, rest: &'w [String]) -> &'w [String] {
    match rest.iter().take(16).position(|word| word == "--") {
        Some(end) if program.contains("dotenv") => &rest[end + 1..],
        _ => skip_options(rest),
    }
}

/// Returns the words after the leading options and their values.
fn skip_options(mut words: &[String]) -> &[String] {
    while let [option, rest @ ..] = words
        && option.starts_with('-')
    {
        let option = option.as_str();
        let takes_value = OPTIONS_WITH_VALUE.contains(&option) || matches!(option, "-e" | "-f" | "-p" | "--reporter");
        words = rest.get(usize::from(takes_value)..).unwrap_or_default();
    }
    words
}

#[cfg(test)]
mod tests {
    use super::Started::*;
    use super::*;

    #[test]
    fn a_command_names_what_it_starts() {
        let node = |file: &str| Node(file.into());
        for (line, expected) in [
            ("node -r x ./a.js b.js", vec![Preloaded("x".into()), node("././a.js")]),
            ("PORT=1 cross-env A=b tsx watch 'src/a b.ts' 2>&1 >log", vec![node("./src/a b.ts")]),
            (
                "tsc -p . && (cd dist; node --max-old-space-size=1 a) || ./fail.sh",
                vec![node("./dist/a"), Program("./dist/./fail.sh".into())],
            ),
            ("nodemon -e ts --exec 'ts-node a.ts'", vec![node("./a.ts")]),
            ("sh -c \"node -e \\\"f('x')\\\"\"", vec![Inline("f('x')".into())]),
            ("dotenv -e .env -- node a.js; npm run -s build", vec![node("./a.js"), Script("build".into())]),
            ("echo node a.js && eslint b.js", vec![]),
            ("node a.js # && node b.js", vec![node("./a.js")]),
            (r"node scripts\a.js&&bin\b.cmd", vec![node("./scripts/a.js"), Program("./bin/b.cmd".into())]),
        ] {
            assert_eq!(started(line), expected, "{line}");
        }
    }
}
