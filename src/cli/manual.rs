//! The `completions` and `man` commands. Both are generated from the same definitions as `--help`.

use std::path::PathBuf;

use clap::CommandFactory;

use super::output::{self, Destination};
use super::{Cli, Failure, Outcome, Verdict};

#[derive(clap::Args)]
pub(super) struct Completions {
    /// The shell that will read the script
    shell: clap_complete::Shell,
}

#[derive(clap::Args)]
pub(super) struct Man {
    /// Write a page for each command into this folder, instead of printing the main one
    #[arg(short, long, value_name = "FOLDER")]
    output: Option<PathBuf>,
}

pub(super) fn completions(Completions { shell }: Completions) -> Outcome {
    // clap_complete panics if it cannot write, so it writes to memory first.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "node-scan", &mut script);
    output::print(|out| out.write_all(&script)).map(|()| Verdict::Passed)
}

pub(super) fn man(Man { output }: Man) -> Outcome {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    let Some(folder) = output else {
        return output::print(|out| clap_mangen::Man::new(command).render(out)).map(|()| Verdict::Passed);
    };
    std::fs::create_dir_all(&folder)
        .map_err(|error| Failure::cannot("make", &folder, error.kind(), "choose another --output"))?;
    let mut pending = vec![command];
    while let Some(command) = pending.pop() {
        pending.extend(command.get_subcommands().cloned());
        let page = clap_mangen::Man::new(command);
        Destination::new(Some(folder.join(page.get_filename())))?.write(|out| page.render(out))?;
    }
    Ok(Verdict::Passed)
}
