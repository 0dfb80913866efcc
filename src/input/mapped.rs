//! A memory map that survives its file shrinking.
//!
//! Reading a mapped page past the end of its file raises `SIGBUS`. The handler here lays zeros over
//! the rest of the mapping and notes that, so the reader finishes and its result is thrown away.

use std::ops::Deref;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

/// A live mapping. A signal handler may not lock, so these are plain atomics in a fixed table.
struct Slot {
    start: AtomicUsize,
    end: AtomicUsize,
    shrank: AtomicBool,
}

static SLOTS: [Slot; 256] =
    [const { Slot { start: AtomicUsize::new(0), end: AtomicUsize::new(0), shrank: AtomicBool::new(false) } }; 256];
static PAGE: AtomicUsize = AtomicUsize::new(0);
/// The handler that was there before ours; `None` if ours could not be installed.
static PREVIOUS: OnceLock<Option<libc::sigaction>> = OnceLock::new();

pub struct Mapped {
    map: memmap2::Mmap,
    slot: &'static Slot,
}

impl Mapped {
    /// `None` where the file cannot be mapped safely; it can still be read.
    pub(super) fn new(file: &std::fs::File, offset: u64, length: usize) -> Option<Self> {
        PREVIOUS.get_or_init(install).as_ref()?;
        // SAFETY: the map is read only as bytes, where any value is valid, and a fault in it is handled below.
        let map = unsafe { memmap2::MmapOptions::new().offset(offset).len(length).map(file) }.ok()?;
        let start = map.as_ptr() as usize;
        let slot = SLOTS.iter().find(|slot| slot.start.compare_exchange(0, start, SeqCst, SeqCst).is_ok())?;
        slot.shrank.store(false, SeqCst);
        slot.end.store(start + length, SeqCst);
        Some(Self { map, slot })
    }

    pub(super) fn shrank(&self) -> bool {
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

fn install() -> Option<libc::sigaction> {
    // SAFETY: a zeroed `sigaction` is valid, and the handler has the signature that `SA_SIGINFO` asks for.
    unsafe {
        PAGE.store(libc::sysconf(libc::_SC_PAGESIZE) as usize, SeqCst);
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
        let holds = |slot: &&Slot| {
            let start = slot.start.load(SeqCst);
            start != 0 && (start..slot.end.load(SeqCst)).contains(&address) && start == slot.start.load(SeqCst)
        };
        if let Some(slot) = SLOTS.iter().find(holds) {
            let page = address & !(PAGE.load(SeqCst) - 1);
            let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANON;
            if libc::mmap(page as *mut _, slot.end.load(SeqCst) - page, libc::PROT_READ, flags, -1, 0)
                != libc::MAP_FAILED
            {
                slot.shrank.store(true, SeqCst);
                return;
            }
        }
        // Not our fault: the access runs again, and meets the earlier handler.
        if let Some(Some(previous)) = PREVIOUS.get() {
            libc::sigaction(libc::SIGBUS, previous, std::ptr::null_mut());
        }
    }
}
