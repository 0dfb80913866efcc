//! Stands in for `repository` in a build without that feature, so that its commands fail with a clear message.

use super::outcome::{Failure, Outcome};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    #[command(hide = true, aliases = ["query", "describe", "fix", "typecheck"], disable_help_flag = true)]
    Context {
        #[arg(allow_hyphen_values = true)]
        _arguments: Vec<String>,
    },
}

pub(super) fn run(_: Command) -> Outcome {
    Err(Failure::new("this build lacks the repository commands; build it without --no-default-features"))
}

pub(super) fn schema(_: &str) -> Option<schemars::Schema> {
    None
}

pub(super) fn schema_names() -> Vec<&'static str> {
    Vec::new()
}
