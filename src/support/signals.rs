//! Decides whether this crate may change how the process handles signals.
//!
//! Signal dispositions belong to the whole process, so a library must leave them alone. Only `cli::main` calls
//! [`opt_in`]. Without that call the guards here do nothing, and `input` reads files instead of mapping them.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use signal_hook::flag;

use super::os;

static OPTED_IN: AtomicBool = AtomicBool::new(false);

/// Allows this crate to handle and ignore signals. Each handler is installed when it is first needed.
pub fn opt_in() {
    OPTED_IN.store(true, SeqCst);
}

/// Returns whether [`opt_in`] was called.
pub fn is_opted_in() -> bool {
    OPTED_IN.load(SeqCst)
}

/// The state that is shared with the handlers of the signals that ask a process to end.
struct Flags {
    /// A signal has its default effect, because nothing needs to be cleaned up.
    ends_at_once: Arc<AtomicBool>,
    /// A signal has arrived.
    received: Arc<AtomicBool>,
}

/// The first use of this value installs the handlers.
static FLAGS: LazyLock<Flags> = LazyLock::new(|| {
    let flags = Flags { ends_at_once: Arc::new(true.into()), received: Arc::default() };
    // A signal that `nohup` has turned off stays off.
    for &signal in os::ENDING_SIGNALS.iter().filter(|&&signal| !os::is_ignored(signal)) {
        // The handlers run in this order, so a second signal always ends the process. If one cannot be registered,
        // the signal keeps its default effect.
        let _ = flag::register_conditional_default(signal, flags.ends_at_once.clone());
        let _ = flag::register_conditional_default(signal, flags.received.clone());
        let _ = flag::register(signal, flags.received.clone());
    }
    flags
});

/// While this guard lives, a first Ctrl-C becomes an error from [`Self::check`] instead of ending the process.
/// The caller can then end its children and remove its temporary files.
pub struct InterruptGuard(Option<&'static Flags>);

impl InterruptGuard {
    pub fn new() -> Self {
        if !is_opted_in() {
            return Self(None);
        }
        FLAGS.ends_at_once.store(false, SeqCst);
        Self(Some(&FLAGS))
    }

    /// Fails once the user has asked to stop.
    pub fn check(&self) -> io::Result<()> {
        if self.0.is_some_and(|flags| flags.received.load(SeqCst)) {
            return Err(io::Error::new(io::ErrorKind::Interrupted, "interrupted; nothing was changed"));
        }
        Ok(())
    }
}

impl Drop for InterruptGuard {
    fn drop(&mut self) {
        if let Some(flags) = self.0 {
            flags.ends_at_once.store(true, SeqCst);
        }
    }
}

/// Ignores the signals that ask a process to end, until the result is dropped.
pub fn uninterrupted() -> Option<os::Uninterrupted> {
    is_opted_in().then(os::Uninterrupted::new)
}
