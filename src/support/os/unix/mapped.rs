//! A memory map that survives its file shrinking.
//!
//! Reading a mapped page past the end of its file raises `SIGBUS`. The handler here lays zeros over the rest of the
//! mapping and notes that, so the reader finishes and its result is thrown away. The handler is installed with the
//! first mapping.

use std::ops::Deref;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

/// The address range of a live mapping. A slot is free if `start` is 0.
/// A signal handler may not take a lock, so the slots are plain atomics in a fixed table.
struct Slot {
    start: AtomicUsize,
    end: AtomicUsize,
    shrank: AtomicBool,
}

static SLOTS: [Slot; 256] =
    [const { Slot { start: AtomicUsize::new(0), end: AtomicUsize::new(0), shrank: AtomicBool::new(false) } }; 256];
static PAGE_SIZE: AtomicUsize = AtomicUsize::new(0);
/// The handler that was there before ours, or `None` if ours could not be installed.
static PREVIOUS: OnceLock<Option<libc::sigaction>> = OnceLock::new();

/// A mapped range of a file, which is registered with the `SIGBUS` handler for as long as it lives.
pub struct Mapped {
    map: memmap2::Mmap,
    slot: &'static Slot,
}

impl Mapped {
    /// Maps a range of a file, or returns `None` if that cannot be done safely. The file can then still be read.
    pub(crate) fn new(file: &std::fs::File, offset: u64, length: usize) -> Option<Self> {
        PREVIOUS.get_or_init(install).as_ref()?;
        // SAFETY: the map is read only as bytes, where any value is valid, and a fault in it is handled below.
        let map = unsafe { memmap2::MmapOptions::new().offset(offset).len(length).map(file) }.ok()?;
        let start = map.as_ptr() as usize;
        let slot = SLOTS.iter().find(|slot| slot.start.compare_exchange(0, start, SeqCst, SeqCst).is_ok())?;
        slot.shrank.store(false, SeqCst);
        slot.end.store(start + length, SeqCst);
        Some(Self { map, slot })
    }

    /// Returns whether the handler has replaced part of the mapping with zeros.
    pub(crate) fn shrank(&self) -> bool {
        self.slot.shrank.load(SeqCst)
    }
}

impl Deref for Mapped {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.map
    }
}

impl Drop for Mapped {
    fn drop(&mut self) {
        self.slot.end.store(0, SeqCst);
        self.slot.start.store(0, SeqCst);
    }
}

/// Installs the handler and returns the previous one, or returns `None` if the system refuses.
fn install() -> Option<libc::sigaction> {
    // SAFETY: a zeroed `sigaction` is valid, and the handler has the signature that `SA_SIGINFO` asks for.
    unsafe {
        PAGE_SIZE.store(libc::sysconf(libc::_SC_PAGESIZE) as usize, SeqCst);
        let (mut action, mut previous): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
        action.sa_sigaction = on_bus_error as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        (libc::sigaction(libc::SIGBUS, &action, &mut previous) == 0).then_some(previous)
    }
}

extern "C" fn on_bus_error(_: libc::c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    // SAFETY: the kernel gives a valid `info`. The new pages replace only part of a mapping that the
    // faulting thread is reading, which is therefore alive. Only system calls and atomics are used.
    unsafe {
        let address = (*info).si_addr() as usize;
        let contains_address = |slot: &&Slot| {
            let start = slot.start.load(SeqCst);
            start != 0 && (start..slot.end.load(SeqCst)).contains(&address) && start == slot.start.load(SeqCst)
        };
        if let Some(slot) = SLOTS.iter().find(contains_address) {
            let page = address & !(PAGE_SIZE.load(SeqCst) - 1);
            let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANON;
            let length = slot.end.load(SeqCst) - page;
            if libc::mmap(page as *mut _, length, libc::PROT_READ, flags, -1, 0) != libc::MAP_FAILED {
                slot.shrank.store(true, SeqCst);
                return;
            }
        }
        // The fault is not in one of our mappings. The access runs again, and then meets the earlier handler.
        if let Some(Some(previous)) = PREVIOUS.get() {
            libc::sigaction(libc::SIGBUS, previous, std::ptr::null_mut());
        }
    }
}
