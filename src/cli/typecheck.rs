use std::path::PathBuf;

use super::fix::{Running, harmless_lines};
use super::output::Destination;
use super::show::{self, Format};
use super::{Outcome, Verdict, note, progress};
use crate::repo::fix::typecheck;
use crate::repo::fix::verify::Status;

#[derive(clap::Args)]
pub(super) struct Arguments {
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
    let (answer, stdout) =
        (typecheck::against(&folder, &base, &project, &running.settings())?, Destination::new(None)?);
    match format {
        Format::Json => show::json(&stdout, &answer)?,
        Format::Text => {
            answer.warnings.iter().for_each(|warning| note(&format!("warning: {warning}")));
            stdout.text(&harmless_lines(&format!(
                "{}{}: {}",
                answer.lines(),
                answer.status.as_str().replace('-', " "),
                answer.detail
            )))?
        }
    }
    Ok(Verdict::of(answer.status != Status::Failed))
}
