//! The global allocator of the binary: mimalloc, with a bump allocator for the nodes of syntax trees.
//!
//! A syntax tree is built once, and then walked and freed in the same order. Nodes that come from free lists lie scattered in
//! memory, and much of a scan's time then goes to cache misses. Here they are cut one after the other from chunks. Each chunk
//! counts its live blocks and is used again when the last one is freed, so a block may safely outlive its tree.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};

use mimalloc::MiMalloc;

use super::os;

/// The chunks reserve 2 GiB of address space, which only a 64-bit system can spare. Elsewhere mimalloc serves every request.
const ENABLED: bool = cfg!(target_pointer_width = "64");
const CHUNK: usize = 1 << 15;
/// The number of chunks. Only those in use take memory, and mimalloc takes over when all are in use.
const CHUNKS: usize = 1 << 16;
const LARGEST_BLOCK: usize = 512;
const ALIGN: usize = 8;
/// This is added to a chunk's count while a thread fills it, so that it cannot reach zero meanwhile.
const FILLING: u32 = 1 << 30;
const NO_CHUNK: u32 = u32::MAX;

/// The address of the first chunk. Until the chunks are reserved, it is an address above any that a 64-bit program can have.
static BASE: AtomicUsize = AtomicUsize::new(usize::MAX - CHUNK * CHUNKS);
/// Holds the number of live blocks of each chunk in use.
static COUNTS: [AtomicU32; CHUNKS] = [const { AtomicU32::new(0) }; CHUNKS];
/// Has a set bit for each chunk that is in use. It changes only under [`locked`], and so do the next two.
static IN_USE: [AtomicU64; CHUNKS / 64] = [const { AtomicU64::new(0) }; CHUNKS / 64];
/// No word of [`IN_USE`] before this one has a free chunk.
static FIRST_OPEN_WORD: AtomicUsize = AtomicUsize::new(0);
/// The number of words of [`IN_USE`] whose chunks have ever been used.
static USED_WORDS: AtomicUsize = AtomicUsize::new(0);

/// The chunk that a thread is filling.
struct Filling {
    wanted: Cell<bool>,
    chunk: Cell<u32>,
    next: Cell<usize>,
    end: Cell<usize>,
    blocks: Cell<u32>,
}

/// The blocks that a thread has freed in one chunk and not yet taken off its count.
/// Neighbouring blocks are freed together, so this saves an atomic operation for nearly every block.
struct Freeing {
    wanted: Cell<bool>,
    chunk: Cell<usize>,
    blocks: Cell<u32>,
}

thread_local! {
    static FREE: Freeing = const { Freeing { wanted: Cell::new(false), chunk: Cell::new(CHUNKS), blocks: Cell::new(0) } };
    static FILL: Filling = const {
        Filling { wanted: Cell::new(false), chunk: Cell::new(NO_CHUNK), next: Cell::new(0), end: Cell::new(0), blocks: Cell::new(0) }
    };
}

/// The allocator of the `node-scan` binary. A program that uses the library may install it too, for the same speed.
pub struct Allocator;

impl Allocator {
    /// Builds a syntax tree and drops it, with the layout that a scan gives it. The benchmark's parse floor uses this.
    #[doc(hidden)]
    pub fn build_and_drop<T>(build: impl FnOnce() -> T) {
        freeing_in_order(|| drop(in_order(build)));
    }
}

/// Runs `build` with its small blocks laid out in order, if [`Allocator`] is the global one.
pub(crate) fn in_order<T>(build: impl FnOnce() -> T) -> T {
    struct Done(bool);
    impl Drop for Done {
        fn drop(&mut self) {
            FILL.with(|fill| {
                fill.wanted.set(self.0);
                fill.retire();
            });
        }
    }
    let _done = Done(FILL.with(|fill| fill.wanted.replace(ENABLED)));
    build()
}

/// Runs `work`, which frees many of the blocks that [`in_order`] laid out. Their chunks are free by its end.
pub(crate) fn freeing_in_order<T>(work: impl FnOnce() -> T) -> T {
    struct Done(bool);
    impl Drop for Done {
        fn drop(&mut self) {
            FREE.with(|free| {
                free.wanted.set(self.0);
                free.switch_to(CHUNKS, 0);
            });
        }
    }
    let _done = Done(FREE.with(|free| free.wanted.replace(true)));
    work()
}

/// Runs `work` under a spin lock, because a mutex may allocate. The lock is held only briefly.
fn locked<T>(work: impl FnOnce() -> T) -> T {
    static LOCK: AtomicBool = AtomicBool::new(false);
    while LOCK.swap(true, Acquire) {
        std::thread::yield_now();
    }
    let result = work();
    LOCK.store(false, Release);
    result
}

/// Takes the first free chunk. Small trees then share memory that the processor has cached, and a large one lies in one piece.
fn take_chunk() -> Option<u32> {
    locked(|| {
        let word =
            (FIRST_OPEN_WORD.load(Relaxed)..IN_USE.len()).find(|&word| IN_USE[word].load(Relaxed) != u64::MAX)?;
        if USED_WORDS.load(Relaxed) == 0 && !reserve() {
            FIRST_OPEN_WORD.store(IN_USE.len(), Relaxed);
            return None;
        }
        FIRST_OPEN_WORD.store(word, Relaxed);
        USED_WORDS.store(USED_WORDS.load(Relaxed).max(word + 1), Relaxed);
        let bits = IN_USE[word].load(Relaxed);
        IN_USE[word].store(bits | 1 << bits.trailing_ones(), Relaxed);
        Some(word as u32 * 64 + bits.trailing_ones())
    })
}

/// Gives the memory of free chunks back to the system, but for as many as a syntax tree of `kept_bytes` needs.
pub(crate) fn shrink_to(kept_bytes: usize) {
    const WORD_BYTES: usize = 64 * CHUNK;
    for (word, in_use) in IN_USE[..USED_WORDS.load(Relaxed)].iter().enumerate().skip(kept_bytes.div_ceil(WORD_BYTES)) {
        locked(|| {
            if in_use.load(Relaxed) == 0 {
                let start = std::ptr::with_exposed_provenance_mut(BASE.load(Relaxed) + word * WORD_BYTES);
                // SAFETY: these chunks are reserved and hold no block, and none can be taken under the lock.
                unsafe { os::discard_memory(start, WORD_BYTES) };
            }
        });
    }
}

/// Reserves the address space of all chunks, and returns whether that worked.
fn reserve() -> bool {
    let Some(base) = os::reserve_memory(CHUNK * CHUNKS) else { return false };
    BASE.store(base.expose_provenance(), Relaxed);
    true
}

/// Takes freed blocks off the count of a chunk, and frees the chunk when none is left.
#[inline]
fn release(chunk: usize, blocks: u32) {
    if COUNTS[chunk].fetch_sub(blocks, AcqRel) == blocks {
        locked(|| {
            let word = chunk / 64;
            IN_USE[word].store(IN_USE[word].load(Relaxed) & !(1 << (chunk % 64)), Relaxed);
            FIRST_OPEN_WORD.store(FIRST_OPEN_WORD.load(Relaxed).min(word), Relaxed);
        });
    }
}

#[inline]
fn chunk_of(block: *mut u8) -> Option<usize> {
    Some(block.addr().wrapping_sub(BASE.load(Relaxed)) / CHUNK).filter(|&chunk| ENABLED && chunk < CHUNKS)
}

impl Freeing {
    #[inline]
    fn count(&self, chunk: usize) {
        if chunk == self.chunk.get() {
            self.blocks.set(self.blocks.get() + 1)
        } else {
            self.count_in_other_chunk(chunk)
        }
    }

    #[inline(never)]
    fn count_in_other_chunk(&self, chunk: usize) {
        if self.wanted.get() { self.switch_to(chunk, 1) } else { release(chunk, 1) }
    }

    fn switch_to(&self, chunk: usize, blocks: u32) {
        let (chunk, blocks) = (self.chunk.replace(chunk), self.blocks.replace(blocks));
        if blocks > 0 {
            release(chunk, blocks);
        }
    }
}

impl Filling {
    /// Stops filling the current chunk, whose count then is the number of its live blocks.
    fn retire(&self) {
        let chunk = self.chunk.replace(NO_CHUNK);
        self.end.set(0);
        if chunk != NO_CHUNK {
            release(chunk as usize, FILLING - self.blocks.replace(0));
        }
    }

    #[cold]
    fn refill(&self) -> bool {
        self.retire();
        let Some(chunk) = take_chunk() else {
            self.wanted.set(false);
            return false;
        };
        COUNTS[chunk as usize].store(FILLING, Relaxed);
        self.chunk.set(chunk);
        self.next.set(BASE.load(Relaxed) + chunk as usize * CHUNK);
        self.end.set(self.next.get() + CHUNK);
        true
    }

    #[inline]
    fn allocate(&self, layout: Layout) -> Option<*mut u8> {
        let size = layout.size().next_multiple_of(ALIGN);
        if size > LARGEST_BLOCK
            || layout.align() > ALIGN
            || self.next.get() + size > self.end.get() && !(self.wanted.get() && self.refill())
        {
            return None;
        }
        self.blocks.set(self.blocks.get() + 1);
        Some(std::ptr::with_exposed_provenance_mut(self.next.replace(self.next.get() + size)))
    }
}

// SAFETY: a block is an aligned part of a chunk that no other block overlaps, and a chunk is filled again only
// after all its blocks were freed. Every other request goes to mimalloc, which the address tells apart.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on, here and below.
        FILL.with(|fill| fill.allocate(layout)).unwrap_or_else(|| unsafe { MiMalloc.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe { MiMalloc.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match chunk_of(block) {
            Some(chunk) => FREE.with(|free| free.count(chunk)),
            None => unsafe { MiMalloc.dealloc(block, layout) },
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match chunk_of(block) {
            None => unsafe { MiMalloc.realloc(block, layout, size) },
            Some(_) if size <= layout.size() => block,
            Some(chunk) => unsafe {
                let larger = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                if !larger.is_null() {
                    larger.copy_from_nonoverlapping(block, layout.size());
                    FREE.with(|free| free.count(chunk));
                }
                larger
            },
        }
    }
}

#[cfg(all(test, unix, target_pointer_width = "64"))]
mod tests {
    use super::*;

    #[global_allocator]
    static ALLOCATOR: Allocator = Allocator;

    #[test]
    fn blocks_may_outlive_their_scope_and_thread_and_chunks_come_back() {
        let make = |seed: u64| {
            let mut random = fastrand::Rng::with_seed(seed);
            let grown =
                |mark: u8| (0..random.usize(1..600)).fold(Vec::new(), |mut bytes, _| (bytes.push(mark), bytes).1);
            let mut all: Vec<Vec<u8>> = in_order(|| (0..=255).cycle().take(2_000).map(grown).collect());
            let mut thin = || all.retain(|bytes| bytes[0].is_multiple_of(50));
            if seed.is_multiple_of(2) {
                freeing_in_order(thin)
            } else {
                thin()
            }
            all
        };
        let mut kept = Vec::new();
        for round in 0..50 {
            let threads = [0, 1, 2].map(|thread| std::thread::spawn(move || make(round * 3 + thread)));
            let made: Vec<_> = threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect();
            assert!(
                made.iter()
                    .chain(&kept)
                    .all(|bytes: &Vec<u8>| bytes[0].is_multiple_of(50) && bytes.iter().all(|byte| *byte == bytes[0]))
            );
            kept = make(round);
            shrink_to(0);
            assert!(kept.iter_mut().any(|bytes| chunk_of(bytes.as_mut_ptr()).is_some()));
        }
        // Without reuse the rounds would have taken some 10,000 chunks.
        assert!(USED_WORDS.load(Relaxed) * 64 < 1_100);
    }
}
