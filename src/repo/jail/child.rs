//! Runs one process group to its end or its limit, and keeps what it wrote.

use std::io::{self, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, mpsc};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use wait_timeout::ChildExt;

use crate::limits;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Exit(i32),
    Signal(i32),
    TimedOut(u64),
}

pub struct Ran {
    pub end: End,
    /// Stdout and stderr as they came.
    pub log: String,
    /// The start of the log is missing.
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

/// Whether a signal ends the process at once, and whether one has come.
static SIGNALS: LazyLock<[Arc<AtomicBool>; 2]> = LazyLock::new(|| {
    let [at_once, came] = [true, false].map(|flag| Arc::new(AtomicBool::new(flag)));
    // SAFETY: a zeroed sigaction is valid, and the call only fills it.
    let is_ignored = |signal: &i32| unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(*signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    };
    // What `nohup` has turned off stays off.
    for signal in [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|signal| !is_ignored(signal)) {
        // Without a handler the signal does what it always does.
        let _ = signal_hook::flag::register_conditional_default(signal, at_once.clone());
        let _ = signal_hook::flag::register_conditional_default(signal, came.clone());
        let _ = signal_hook::flag::register(signal, came.clone());
    }
    [at_once, came]
});

/// While it lives, a first Ctrl-C becomes an error, so that children end and copies are removed.
pub(super) struct Patience;

impl Patience {
    pub fn new() -> Self {
        SIGNALS[0].store(false, Ordering::SeqCst);
        Self
    }

    pub fn check(&self) -> io::Result<()> {
        if SIGNALS[1].load(Ordering::SeqCst) {
            Err(io::Error::new(io::ErrorKind::Interrupted, "interrupted; nothing was changed"))
        } else {
            Ok(())
        }
    }
}

impl Drop for Patience {
    fn drop(&mut self) {
        SIGNALS[0].store(true, Ordering::SeqCst);
    }
}

pub(super) fn run(mut command: Command, seconds: u64, patience: &Patience) -> io::Result<Ran> {
    patience.check()?;
    let (mut reader, writer) = io::pipe()?;
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).process_group(0);
    #[cfg(target_os = "linux")]
    // SAFETY: prctl is one system call, which takes no lock and touches no memory.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        })
    };
    let mut child = command.spawn()?;
    drop(command);
    let (kept, (done, closed)) = (Arc::new(Mutex::new((Vec::new(), false))), mpsc::channel::<()>());
    let filling = kept.clone();
    std::thread::spawn(move || {
        let (_done, mut chunk) = (done, [0; 1 << 16]);
        while let Ok(count @ 1..) = reader.read(&mut chunk) {
            let (bytes, is_cut) = &mut *filling.lock().expect("no holder panics");
            bytes.extend(&chunk[..count]);
            if bytes.len() as u64 > limits::PROGRAM_BYTES {
                (*bytes, *is_cut) = (bytes.split_off(bytes.len() / 2), true);
            }
        }
    });
    let (deadline, mut status) = (Instant::now() + Duration::from_secs(seconds), None);
    while status.is_none() && Instant::now() < deadline && patience.check().is_ok() {
        status = child.wait_timeout(Duration::from_millis(50))?;
    }
    // SAFETY: the child led this group, whose id no other process gets while one of its members lives.
    unsafe { libc::killpg(child.id() as libc::pid_t, libc::SIGKILL) };
    child.wait()?;
    patience.check()?;
    // Without isolation, a process that left the group may hold the pipe for ever.
    let _ = closed.recv_timeout(Duration::from_secs(2));
    let (bytes, is_cut) = std::mem::take(&mut *kept.lock().expect("no holder panics"));
    let end = status.map_or(End::TimedOut(seconds), |status| {
        status.code().map_or(End::Signal(status.signal().unwrap_or(0)), End::Exit)
    });
    Ok(Ran { end, log: String::from_utf8_lossy(&bytes).into_owned(), is_cut })
}

impl Ran {
    pub fn passed(&self) -> bool {
        self.end == End::Exit(0)
    }

    /// The end of the log, without colours and credentials.
    pub fn tail(&self) -> String {
        let start = self.log.ceil_char_boundary(self.log.len().saturating_sub(limits::LOG_BYTES));
        let plain = anstream::adapter::strip_str(&self.log[start..]).to_string();
        let lines = plain.lines().skip(usize::from(start > 0)).map(|line| crate::support::redact::command(line) + "\n");
        (start > 0).then(|| "…\n".to_owned()).into_iter().chain(lines).collect()
    }
}
