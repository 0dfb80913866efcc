//! The `typecheck` command. It prints the errors that tsc finds in the working files but not at a commit.

use std::path::PathBuf;

use super::running::Running;
use crate::cli::output::{Destination, escape_controls_in_lines};
use crate::cli::show::Format;
use crate::cli::{Outcome, Verdict, note, progress};
use crate::repo::fix::typecheck;
use crate::repo::fix::verify::Status;

#[derive(clap::Args)]
pub(in crate::cli) struct Arguments {
    /// The project, in a git checkout and with its dependencies installed
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// The commit, branch or tag whose errors count as old
    #[arg(long, value_name = "REF")]
    base: String,
    /// Only this tsconfig.json, from the folder; may be repeated
    #[arg(long, value_name = "FILE")]
    project: Vec<String>,
    /// The form of the answer
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    running: Running,
}

pub(super) fn run(Arguments { folder, base, project, format, running }: Arguments) -> Outcome {
    progress::start_log(false);
    let answer = typecheck::against(&folder, &base, &project, &running.settings())?;
    let stdout = Destination::new(None)?;
    match format {
        Format::Json => stdout.json(&answer)?,
        Format::Text => {
            for warning in &answer.warnings {
                note(&format!("warning: {warning}"));
            }
            let status = answer.status.as_str().replace('-', " ");
            stdout.text(&escape_controls_in_lines(&format!("{}{status}: {}", answer.lines(), answer.detail)))?;
        }
    }
    Ok(Verdict::of(answer.status != Status::Failed))
}
