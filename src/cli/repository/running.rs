//! The flags that the commands which run a project's code have in common.

use crate::cli::note;
use crate::limits;
use crate::repo::fix::verify::Settings;

/// How a project's code runs.
#[derive(clap::Args)]
pub(super) struct Running {
    /// The time that each run of a package manager, tsc or a script may take
    #[arg(long, global = true, value_name = "SECONDS", default_value_t = limits::STEP_SECONDS, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    step_seconds: u64,
    /// Run the project's code even where neither bubblewrap nor unshare works
    #[arg(long, global = true)]
    allow_unisolated: bool,
    /// A variable that the project's code gets from this environment; may be repeated
    #[arg(long, global = true, value_name = "NAME", value_parser = variable_name)]
    pass_env: Vec<String>,
}

impl Running {
    pub fn settings(self) -> Settings {
        Settings {
            seconds: self.step_seconds,
            allows_unisolated: self.allow_unisolated,
            variables: self.pass_env,
            accepted: Vec::new(),
            advisories: None,
            announce: |step| note(&format!("{step} …")),
        }
    }
}

/// Checks a value of `--pass-env`.
pub(super) fn variable_name(written: &str) -> Result<String, &'static str> {
    if written == "MODEL_KEY" {
        Err("the model's key reaches no child")
    } else if written.is_empty() || written.contains('=') {
        Err("give a variable's name alone; its value comes from the environment")
    } else {
        Ok(written.to_owned())
    }
}
