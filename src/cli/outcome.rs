//! How a command ends. `main` turns an [`Outcome`] into the exit status.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

pub(super) type Outcome = Result<Verdict, Failure>;

/// How a command that could run ended. `Passed` exits with 0, and `Failed` with 1.
pub(super) enum Verdict {
    Passed,
    Failed,
}

impl Verdict {
    pub fn of(passed: bool) -> Self {
        if passed { Self::Passed } else { Self::Failed }
    }
}

/// Why a command could not run. The message names the cause and the cure in one line, and the exit status is 2.
pub(super) struct Failure(pub String);

impl Failure {
    /// Returns the failure `cannot <verb> <path>: <cause>; <cure>`.
    pub fn cannot(verb: &str, path: &Path, cause: impl Display, cure: &str) -> Self {
        Self(format!("cannot {verb} {}: {cause}; {cure}", path.display()))
    }

    /// Wraps an error whose own message already names the cause and the cure.
    pub fn new(error: impl Display) -> Self {
        Self(error.to_string())
    }
}

impl From<crate::views::Error> for Failure {
    fn from(error: crate::views::Error) -> Self {
        Self::new(error)
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::new(error)
    }
}

/// Runs a command, and turns a panic into a failure. The panic of a worker thread would otherwise end it without a word.
pub(super) fn failing_on_panic(command: impl FnOnce() -> Outcome) -> Outcome {
    catch_unwind(AssertUnwindSafe(command)).unwrap_or_else(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Failure(format!("internal error: {}; please report it", cause.unwrap_or("no cause is known"))))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_panic_of_a_worker_becomes_a_failure() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let Err(Failure(message)) = failing_on_panic(|| pool.install(|| panic!("a fault in the solver"))) else {
            panic!("the command did not fail");
        };
        assert_eq!(message, "internal error: a fault in the solver; please report it");
    }
}
