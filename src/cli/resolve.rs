//! The `resolve` command. It resolves one specifier as a scan would, and prints each step.

use std::path::{Path, PathBuf};

use super::{Failure, Outcome, Verdict, output, scan};
use crate::record::Format;
use crate::scan::Options;
use crate::scan::resolve::{Found, Manifests, Mode, Resolver};
use crate::support::{path, redact, text};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// What the import or require names
    specifier: String,
    /// The file that holds it
    #[arg(long, value_name = "FILE")]
    from: PathBuf,
    /// The folder that a scan would get [default: the outermost folder above the file with a package.json or node_modules]
    #[arg(long, value_name = "FOLDER")]
    root: Option<PathBuf>,
    /// Whose rules to follow [default: those of the file's module system]
    #[arg(long = "as", value_name = "KIND")]
    kind: Option<Kind>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Require,
    Import,
    Type,
}

pub(super) fn run(arguments: Arguments) -> Outcome {
    let given = &arguments.from;
    let cure = "give --from a file, and --root a folder that holds it";
    let missing = || Failure(format!("cannot find the file {}; {cure}", given.display()));
    // With a root, the path may be a rooted one from a record.
    let under_root = arguments.root.as_ref().map(|root| root.join(given.strip_prefix("/").unwrap_or(given)));
    let file = under_root.iter().chain([given]).find(|file| file.is_file()).ok_or_else(missing)?;
    let file = dunce::canonicalize(file).map_err(|_| missing())?;
    let root = match &arguments.root {
        Some(root) => dunce::canonicalize(root).map_err(|_| missing())?,
        None => default_root(&file).to_owned(),
    };
    let inner = file.strip_prefix(&root).map_err(|_| missing())?;
    let from = path::from_relative(inner);

    let scanner = scan::scanner(Options::default())?;
    let tree = scan::open(&scanner, &root)?;
    let manifests = Manifests::read(&tree);
    let mode = match arguments.kind {
        Some(Kind::Require) => Mode::Require,
        Some(Kind::Import) => Mode::Import,
        Some(Kind::Type) => Mode::Types,
        None if manifests.format(&from, scanner.syntax_of(&tree, &from)) == Format::Esm => Mode::Import,
        None => Mode::Require,
    };
    let answer = Resolver::new(&tree, &manifests).resolve(&from, &arguments.specifier, mode);

    let verb = match mode {
        Mode::Require => "require",
        Mode::Import => "import",
        Mode::Types => "import type",
    };
    let shown_root = arguments.root.as_ref().unwrap_or(&root).display();
    let mut lines = vec![format!("{verb} '{}' from {from}, in {shown_root}", arguments.specifier)];
    lines.extend(answer.steps.iter().enumerate().map(|(index, step)| format!("  {}. {step}", index + 1)));
    lines.push(match &answer.found {
        Some(Found::File(index)) if answer.by_bundler => {
            format!("{} (only a bundler finds it; Node would not)", tree.files()[*index].path)
        }
        Some(Found::File(index)) => tree.files()[*index].path.to_string(),
        Some(Found::Builtin(name)) => name.clone(),
        None => "unresolved".to_owned(),
    });
    output::print(|out| {
        lines.iter().try_for_each(|line| writeln!(out, "{}", text::escape_controls(&redact::url(line))))
    })?;
    Ok(Verdict::of(answer.found.is_some()))
}

/// Returns the outermost folder above a file, within its repository, in which resolution could find something.
/// If there is none, it returns the working folder if that holds the file, and else the file's own folder.
fn default_root(file: &Path) -> &Path {
    let folder = file.parent().unwrap_or(file);
    let mut outermost = None;
    for above in folder.ancestors() {
        if ["package.json", "node_modules", "tsconfig.json"].iter().any(|name| above.join(name).exists()) {
            outermost = Some(above);
        }
        if above.join(".git").exists() {
            break;
        }
    }
    let working = std::env::current_dir().and_then(|working| working.canonicalize()).ok();
    let is_working = |above: &&Path| Some(*above) == working.as_deref() && above.parent().is_some();
    outermost.or_else(|| folder.ancestors().find(is_working)).unwrap_or(folder)
}
