//! Runs one process group until it ends, reaches its time limit or is interrupted, and keeps what it wrote.

use std::io::{self, Read};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use wait_timeout::ChildExt;

use crate::limits;
use crate::support::signals::InterruptGuard;
use crate::support::{os, redact};

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Exit(i32),
    Signal(i32),
    /// It was killed after this many seconds.
    TimedOut(u64),
}

/// How a process ended, and what it wrote.
pub struct ProcessOutput {
    pub end: End,
    /// Stdout and stderr, in the order in which they were written.
    pub log: String,
    /// The log was too long, so its start is missing.
    pub is_cut: bool,
}

impl std::fmt::Display for End {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Exit(code) => write!(out, "exited with {code}"),
            Self::Signal(signal) => write!(out, "was ended by signal {signal}"),
            Self::TimedOut(seconds) => write!(out, "was stopped at the limit of {seconds} s"),
        }
    }
}

/// The output that has been read so far.
#[derive(Default)]
struct Captured {
    bytes: Vec<u8>,
    is_cut: bool,
}

/// Reads until the pipe is closed. Whenever the output passes the limit, its older half is dropped.
fn capture(mut pipe: impl Read, captured: &Mutex<Captured>) {
    let mut chunk = [0; 1 << 16];
    while let Ok(count @ 1..) = pipe.read(&mut chunk) {
        let Captured { bytes, is_cut } = &mut *captured.lock().expect("no holder panics");
        bytes.extend(&chunk[..count]);
        if bytes.len() as u64 > limits::PROGRAM_BYTES {
            bytes.drain(..bytes.len() / 2);
            *is_cut = true;
        }
    }
}

/// Runs a command in a process group of its own, and kills whatever is left of the group afterwards.
pub(super) fn run(mut command: Command, seconds: u64, interrupt: &InterruptGuard) -> io::Result<ProcessOutput> {
    interrupt.check()?;
    let (reader, writer) = io::pipe()?;
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    os::lead_group(&mut command);
    os::end_with_parent(&mut command);
    let mut child = command.spawn()?;
    // The command holds the writing end of the pipe, which must close for the reader to finish.
    drop(command);
    let captured = Arc::new(Mutex::default());
    let (done, pipe_closed) = mpsc::channel();
    let shared = captured.clone();
    std::thread::spawn(move || {
        capture(reader, &shared);
        done.send(())
    });
    let deadline = Instant::now() + Duration::from_secs(seconds);
    let mut status = None;
    while status.is_none() && Instant::now() < deadline && interrupt.check().is_ok() {
        status = child.wait_timeout(Duration::from_millis(50))?;
    }
    os::kill_group(&mut child);
    child.wait()?;
    interrupt.check()?;
    // Without isolation, a process that left the group may hold the pipe for ever.
    let _ = pipe_closed.recv_timeout(Duration::from_secs(2));
    let Captured { bytes, is_cut } = std::mem::take(&mut *captured.lock().expect("no holder panics"));
    let end = match status {
        Some(status) => status.code().map_or(End::Signal(os::ending_signal(status).unwrap_or(0)), End::Exit),
        None => End::TimedOut(seconds),
    };
    Ok(ProcessOutput { end, log: String::from_utf8_lossy(&bytes).into_owned(), is_cut })
}

impl ProcessOutput {
    /// Returns whether the process exited with 0.
    pub fn passed(&self) -> bool {
        self.end == End::Exit(0)
    }

    /// Returns the end of the log, without colours and credentials.
    pub fn tail(&self) -> String {
        let start = self.log.ceil_char_boundary(self.log.len().saturating_sub(limits::LOG_BYTES));
        let plain = anstream::adapter::strip_str(&self.log[start..]).to_string();
        let mut lines: Vec<_> = plain.lines().map(|line| redact::command(line) + "\n").collect();
        // The first line is only a fragment, so an ellipsis takes its place.
        if start > 0 {
            lines.splice(..lines.len().min(1), ["…\n".to_owned()]);
        }
        lines.concat()
    }
}
