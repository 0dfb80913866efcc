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
    let missing = || {
        Failure(format!(
            "cannot find the file {}; give --from a file, and --root a folder that holds it",
            arguments.from.display()
        ))
    };
    // With a root, the path may be one that a record gives.
    let rooted =
        arguments.root.as_ref().map(|root| root.join(arguments.from.strip_prefix("/").unwrap_or(&arguments.from)));
    let file = rooted
        .into_iter()
        .chain([arguments.from.clone()])
        .find(|file| file.is_file())
        .and_then(|file| file.canonicalize().ok())
        .ok_or_else(missing)?;
    let root = match &arguments.root {
        Some(root) => root.canonicalize().map_err(|_| missing())?,
        None => default_root(&file).to_owned(),
    };
    let inner = file.strip_prefix(&root).map_err(|_| missing())?;
    let from = path::of_inner(inner);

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
    let mut lines = vec![format!(
        "{verb} '{}' from {from}, in {}",
        arguments.specifier,
        arguments.root.as_ref().unwrap_or(&root).display()
    )];
    lines.extend(answer.steps.iter().enumerate().map(|(index, step)| format!("  {}. {step}", index + 1)));
    lines.push(match &answer.found {
        Some(Found::File(index)) if answer.by_bundler => {
            format!("{} (only a bundler finds it; Node would not)", tree.files()[*index].path)
        }
        Some(Found::File(index)) => tree.files()[*index].path.to_string(),
        Some(Found::Builtin(name)) => name.clone(),
        None => "unresolved".to_owned(),
    });
    output::print(|out| lines.iter().try_for_each(|line| writeln!(out, "{}", text::harmless(&redact::url(line)))))?;
    Ok(Verdict::of(answer.found.is_some()))
}

/// Node would search up to the top of the disk. The folders that it can find something in end at a repository's root.
fn default_root(file: &Path) -> &Path {
    let folder = file.parent().unwrap_or(file);
    let repository = folder.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(usize::MAX - 1);
    let marked = |folder: &&Path| {
        ["package.json", "node_modules", "tsconfig.json"].iter().any(|name| folder.join(name).exists())
    };
    let working = std::env::current_dir().and_then(|working| working.canonicalize()).ok();
    let around = || folder.ancestors().find(|folder| Some(*folder) == working.as_deref() && folder.parent().is_some());
    folder.ancestors().take(repository + 1).filter(marked).last().or_else(around).unwrap_or(folder)
}
