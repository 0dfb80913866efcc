//! Shows on stderr how a scan is getting on: a progress bar on a terminal, or the debug log.

use std::io::IsTerminal;
use std::sync::mpsc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::scan::Progress;

/// Runs `work`, and shows its progress meanwhile if that is wanted and stderr is a terminal.
pub(super) fn show<T>(progress: &Progress, wanted: bool, work: impl FnOnce() -> T) -> T {
    if !wanted || !std::io::stderr().is_terminal() {
        return work();
    }
    let style =
        ProgressStyle::with_template("scanning {wide_bar} {percent:>3}% {elapsed}").expect("the template is valid");
    let bar = ProgressBar::new(1).with_style(style);
    std::thread::scope(|scope| {
        // The sender is dropped when the work ends, and that stops the thread which draws the bar.
        let (_running, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            while ended.recv_timeout(Duration::from_millis(80)) == Err(mpsc::RecvTimeoutError::Timeout) {
                let (done, total) = progress.get();
                bar.set_length(total.max(1));
                bar.set_position(done);
            }
            bar.finish_and_clear();
        });
        work()
    })
}

/// Writes this crate's log messages to stderr.
struct DebugLog;

impl log::Log for DebugLog {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().starts_with("node_scan")
    }

    fn log(&self, record: &log::Record) {
        if self.enabled(record.metadata()) {
            super::note(&record.args().to_string());
        }
    }

    fn flush(&self) {}
}

/// Turns the debug log on if `verbose` is set, and sends the panics of workers to it.
/// Such a panic becomes a diagnostic or the failure of the command, so its message is not printed here.
pub(super) fn start_log(verbose: bool) {
    if verbose && log::set_logger(&DebugLog).is_ok() {
        log::set_max_level(log::LevelFilter::Debug);
    }
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| match std::thread::current().name() {
        Some(name) if name.starts_with("worker") => log::debug!("{panic}"),
        _ => usual(panic),
    }));
}
