//! What a shell command in `scripts` starts.

use crate::support::path;

#[derive(Debug, PartialEq)]
pub enum Started {
    /// A file that Node or one of its stand-ins runs.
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
const VALUED: [&str; 27] = [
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
const PRELOADS: [&str; 5] = ["-r", "--require", "--import", "--loader", "--experimental-loader"];

/// The test script that `npm init` writes, which only fails.
pub fn is_placeholder(line: &str) -> bool {
    line.contains("Error: no test specified")
}

/// What a command line starts, in order. Paths are relative to the folder in which it starts.
pub fn started(line: &str) -> Vec<Started> {
    let mut reader = Reader { folder: ".".into(), found: Vec::new(), depth: 0 };
    reader.line(line);
    reader.found
}

/// The same for one command whose words are split already.
pub fn started_by_words(words: &[String]) -> Vec<Started> {
    let mut reader = Reader { folder: ".".into(), found: Vec::new(), depth: 0 };
    reader.command(words);
    reader.found
}

struct Reader {
    folder: String,
    found: Vec<Started>,
    depth: usize,
}

impl Reader {
    fn line(&mut self, line: &str) {
        const QUOTED_LEVELS: usize = 4;
        self.depth += 1;
        if self.depth <= QUOTED_LEVELS {
            commands(line).iter().for_each(|words| self.command(words));
        }
        self.depth -= 1;
    }

    fn place(&self, file: &str) -> String {
        if file.starts_with('/') { file.to_owned() } else { format!("{}/{}", self.folder, file.replace('\\', "/")) }
    }

    fn command(&mut self, mut words: &[String]) {
        while let [first, rest @ ..] = words {
            let (program, second) = (path::name(first), rest.first().map_or("", String::as_str));
            words = match program {
                _ if is_assignment(first) => {
                    if let Some(options) = first.strip_prefix("NODE_OPTIONS=") {
                        commands(options).iter().for_each(|options| self.runner("node", options));
                    }
                    rest
                }
                "cd" if self.folder.len() < 4096 => return self.folder = self.place(second),
                "npm" | "pnpm" | "yarn" if matches!(second, "exec" | "dlx") => skip_options(&rest[1..]),
                "yarn" | "pnpm" if RUNNERS.contains(&second) => rest,
                "npm" | "pnpm" | "yarn" => {
                    let name = skip_options(rest)
                        .iter()
                        .find(|word| !matches!(word.as_str(), "run" | "run-script") && !word.starts_with('-'));
                    return self.found.extend(
                        name.filter(|name| *name != "install" || second.starts_with("run"))
                            .cloned()
                            .map(Started::Script),
                    );
                }
                "sh" | "bash" | "zsh" | "dash" | "source" | "." => {
                    let Some(operand) = rest.iter().find(|word| !word.starts_with('-')) else { return };
                    let inline = rest
                        .iter()
                        .take_while(|word| word.starts_with('-'))
                        .any(|flags| !flags.starts_with("--") && flags.contains('c'));
                    return if inline {
                        self.line(operand)
                    } else {
                        self.found.push(Started::Program(self.place(operand)))
                    };
                }
                "concurrently" | "cross-env-shell" => return rest.iter().for_each(|line| self.line(line)),
                _ if RUNNERS.contains(&program) => return self.runner(program, rest),
                _ if WRAPPERS.contains(&program) => past_wrapper(program, rest),
                _ => {
                    return self.found.extend(first.contains(['/', '\\']).then(|| Started::Program(self.place(first))));
                }
            };
        }
    }

    fn runner(&mut self, program: &str, arguments: &[String]) {
        let watches = program == "nodemon";
        let mut words = arguments.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let (option, attached) = word.split_once('=').map_or((word, None), |(option, value)| (option, Some(value)));
            let mut value = || attached.or_else(|| words.next()).unwrap_or_default();
            match option {
                "-x" | "--exec" if watches => self.line(value()),
                "-e" | "--watch" if watches => drop(value()),
                "-e" | "--eval" | "-p" | "--print" | "-pe" => {
                    return self.found.push(Started::Inline(value().to_owned()));
                }
                "--run" => return self.found.push(Started::Script(value().to_owned())),
                _ if PRELOADS.contains(&option) => {
                    let module = value();
                    self.found.push(Started::Preloaded(if path::is_relative(module) {
                        self.place(module)
                    } else {
                        module.to_owned()
                    }));
                }
                _ if VALUED.contains(&option) => drop(value()),
                _ if word.starts_with('-') || program != "node" && VERBS.contains(&word) => {}
                _ => {
                    self.found.push(Started::Node(self.place(word)));
                    // Only the test runner takes several files.
                    if !arguments.iter().take(16).any(|word| word == "--test") {
                        return;
                    }
                }
            }
        }
    }
}

/// A command from its program on, without the variables and wrappers before it.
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

fn past_wrapper<'w>(program: &str, rest: &'w [String]) -> &'w [String] {
    match rest.iter().take(16).position(|word| word == "--") {
        Some(end) if program.contains("dotenv") => &rest[end + 1..],
        _ => skip_options(rest),
    }
}

fn skip_options(mut words: &[String]) -> &[String] {
    while let [option, rest @ ..] = words
        && option.starts_with('-')
    {
        let valued = VALUED.contains(&option.as_str()) || matches!(option.as_str(), "-e" | "-f" | "-p" | "--reporter");
        words = rest.get(usize::from(valued)..).unwrap_or_default();
    }
    words
}

/// Splits a line into commands and those into words, with quotes undone and redirections left out.
pub fn commands(line: &str) -> Vec<Vec<String>> {
    let (mut commands, mut words) = (Vec::new(), Vec::new());
    let (mut word, mut quote, mut redirected) = (None::<String>, None, false);
    let mut characters = line.chars().chain([';']).peekable();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (Some(open), _) if open == character => quote = None,
            (None, '"' | '\'') => (quote, word) = (Some(character), word.or(Some(String::new()))),
            // Before any other character a backslash is a Windows path's.
            (None | Some('"'), '\\') => {
                let escaped = characters.next_if(|next| {
                    matches!(next, '"' | '\\' | '$' | '`') || quote.is_none() && matches!(next, ' ' | '\'')
                });
                word.get_or_insert_default().push(escaped.unwrap_or('\\'));
            }
            (None, ' ' | '\t' | '\r' | '\n' | ';' | '&' | '|' | '(' | ')' | '`' | '<' | '>') => {
                let redirects = matches!(character, '<' | '>');
                if let Some(word) = word.take().filter(|word| !(redirects && word.parse::<u8>().is_ok()))
                    && !std::mem::take(&mut redirected)
                {
                    words.push(word);
                }
                if redirects {
                    redirected = true;
                    characters.next_if_eq(&'&');
                } else if !matches!(character, ' ' | '\t' | '\r') && !words.is_empty() {
                    commands.push(std::mem::take(&mut words));
                }
            }
            _ => word.get_or_insert_default().push(character),
        }
    }
    commands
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
        ] {
            assert_eq!(started(line), expected, "{line}");
        }
    }
}
