//! The `describe` command. It writes down what a codebase is at a commit, with a model's help if one is configured.

use std::path::PathBuf;

use crate::cli::{Failure, Outcome, Verdict, note, progress, scan};
use crate::limits;
use crate::repo::describe::{self, Permission, Request};
use crate::repo::model::Model;
use crate::scan::Options;

#[derive(clap::Args)]
#[command(after_help = "With MODEL_NAME, MODEL_ENDPOINT, MODEL_KEY and MODEL_PROTOCOL (openai or anthropic), \
a model is sent the code of each behavior and drafts its description.")]
pub(in crate::cli) struct Arguments {
    /// The codebase: a folder, or an archive of one
    codebase: PathBuf,
    /// The repository's address. It is recorded, never fetched
    #[arg(long, value_name = "URL", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    repository: String,
    /// The commit. In a git checkout it must be the one that is checked out
    #[arg(long, value_name = "DIGEST", value_parser = digest)]
    commit: String,
    /// The folder for the record: new, empty, or holding an earlier record, which is replaced
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,
    /// The folder above the codebase up to which the imports of its tests are followed
    #[arg(long, value_name = "FOLDER")]
    repository_root: Option<PathBuf>,
    /// The record.json of an earlier run: cover only what changed since
    #[arg(long, value_name = "FILE")]
    previous: Option<PathBuf>,
    /// Run the project's tests once, on a copy and without the network
    #[arg(long)]
    may_run: bool,
    /// The time that the tests may take
    #[arg(long, value_name = "SECONDS", default_value_t = 300, value_parser = clap::value_parser!(u64).range(30..=600))]
    baseline_seconds: u64,
    /// A variable that the tests get from this environment; may be repeated
    #[arg(long, value_name = "NAME", value_parser = super::running::variable_name)]
    pass_env: Vec<String>,
    /// The most questions to the model
    #[arg(long, value_name = "COUNT", default_value_t = limits::MODEL_PASSES)]
    model_passes: usize,
    /// The time that one answer of the model may take
    #[arg(long, value_name = "SECONDS", default_value_t = limits::MODEL_SECONDS, value_parser = clap::value_parser!(u64).range(1..=3_600))]
    model_seconds: u64,
}

/// Checks the value of `--commit`, and returns it in lower case.
fn digest(written: &str) -> Result<String, &'static str> {
    if (7..=64).contains(&written.len()) && written.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        Ok(written.to_lowercase())
    } else {
        Err("give 7 to 64 hexadecimal digits, as `git rev-parse HEAD` prints them")
    }
}

pub(super) fn run(arguments: Arguments) -> Outcome {
    // The key is wiped from the environment first, while this is still the only thread.
    let key = crate::support::os::take_secret(c"MODEL_KEY");
    let model = Model::from_environment(key, arguments.model_seconds).map_err(Failure::new)?;
    progress::start_log(false);
    let Arguments { codebase: input, repository, commit, output, repository_root: root, previous, .. } = arguments;
    let permission =
        arguments.may_run.then_some(Permission { seconds: arguments.baseline_seconds, variables: arguments.pass_env });
    let readme = output.join("README.md");
    let passes = arguments.model_passes;
    let request = Request { input, repository, commit, output, root, previous, permission, model, passes };
    for line in describe::describe(&scan::scanner(Options::default())?, request).map_err(Failure::new)? {
        note(&line);
    }
    note(&format!("wrote {}", readme.display()));
    Ok(Verdict::Passed)
}
