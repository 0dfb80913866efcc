//! mimalloc, but for the nodes of a syntax tree, which are laid out one after the other.
//!
//! A tree is built once and then walked and freed in the same order. From free lists its nodes lie
//! scattered, and much of a scan's time goes to cache misses. Here they come from chunks that count
//! their live blocks and are used again when the last is freed, so a block may outlive its tree.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

use mimalloc::MiMalloc;

const CHUNK: usize = 1 << 15;
/// Address space for all chunks. Only those in use take memory, and past them mimalloc serves.
const CHUNKS: usize = 1 << 16;
const LARGEST: usize = 512;
const ALIGN: usize = 8;
/// Added to a chunk's count while a thread fills it, so that it cannot reach zero meanwhile.
const FILLING: u32 = 1 << 30;
const NO_CHUNK: u32 = u32::MAX;

/// Where the chunks start. Before the first is needed, no address lies behind it.
static BASE: AtomicUsize = AtomicUsize::new(usize::MAX - CHUNK * CHUNKS);
/// For a chunk in use, its live blocks; for a free one, the next free one.
static COUNTS: [AtomicU32; CHUNKS] = [const { AtomicU32::new(0) }; CHUNKS];
/// These two change only under [`locked`].
static FIRST_FREE: AtomicU32 = AtomicU32::new(NO_CHUNK);
static FIRST_UNUSED: AtomicU32 = AtomicU32::new(0);

/// The chunk that a thread is filling.
struct Filling {
    wanted: Cell<bool>,
    chunk: Cell<u32>,
    next: Cell<usize>,
    end: Cell<usize>,
    blocks: Cell<u32>,
}

/// The blocks that a thread has freed in one chunk and not yet taken off its count.
/// Neighbours are freed together, so this saves an atomic operation, shared with other threads, for nearly each.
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
    let _done = Done(FILL.with(|fill| fill.wanted.replace(true)));
    build()
}

/// Runs `work`, which frees many of the blocks that [`in_order`] laid out. Their chunks are free by its end.
pub(crate) fn freeing_in_order<T>(work: impl FnOnce() -> T) -> T {
    struct Done(bool);
    impl Drop for Done {
        fn drop(&mut self) {
            FREE.with(|free| {
                free.wanted.set(self.0);
                free.turn_to(CHUNKS, 0);
            });
        }
    }
    let _done = Done(FREE.with(|free| free.wanted.replace(true)));
    work()
}

/// A spin lock, because a mutex may allocate. It is held for a few instructions.
fn locked<T>(work: impl FnOnce() -> T) -> T {
    static LOCK: AtomicBool = AtomicBool::new(false);
    while LOCK.swap(true, Acquire) {
        std::thread::yield_now();
    }
    let result = work();
    LOCK.store(false, Release);
    result
}

fn take_chunk() -> Option<u32> {
    locked(|| {
        let (free, unused) = (FIRST_FREE.load(Relaxed), FIRST_UNUSED.load(Relaxed));
        if free != NO_CHUNK {
            FIRST_FREE.store(COUNTS[free as usize].load(Relaxed), Relaxed);
            return Some(free);
        }
        if unused == 0 && !reserve() {
            FIRST_UNUSED.store(CHUNKS as u32, Relaxed);
            return None;
        }
        ((unused as usize) < CHUNKS).then(|| FIRST_UNUSED.fetch_add(1, Relaxed))
    })
}

fn reserve() -> bool {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_NORESERVE);
    // SAFETY: a new private mapping touches nothing that exists, and the advice changes no content.
    unsafe {
        let base = libc::mmap(std::ptr::null_mut(), CHUNK * CHUNKS, access, kind, -1, 0);
        if base != libc::MAP_FAILED {
            #[cfg(target_os = "linux")]
            libc::madvise(base, CHUNK * CHUNKS, libc::MADV_HUGEPAGE);
            BASE.store(base.expose_provenance(), Relaxed);
        }
        base != libc::MAP_FAILED
    }
}

#[inline]
fn release(chunk: usize, blocks: u32) {
    if COUNTS[chunk].fetch_sub(blocks, AcqRel) == blocks {
        locked(|| COUNTS[chunk].store(FIRST_FREE.swap(chunk as u32, Relaxed), Relaxed));
    }
}

#[inline]
fn chunk_of(block: *mut u8) -> Option<usize> {
    Some(block.addr().wrapping_sub(BASE.load(Relaxed)) / CHUNK).filter(|&chunk| chunk < CHUNKS)
}

impl Freeing {
    #[inline]
    fn block(&self, chunk: usize) {
        if chunk == self.chunk.get() { self.blocks.set(self.blocks.get() + 1) } else { self.block_elsewhere(chunk) }
    }

    #[inline(never)]
    fn block_elsewhere(&self, chunk: usize) {
        if self.wanted.get() { self.turn_to(chunk, 1) } else { release(chunk, 1) }
    }

    fn turn_to(&self, chunk: usize, blocks: u32) {
        let (chunk, blocks) = (self.chunk.replace(chunk), self.blocks.replace(blocks));
        if blocks > 0 {
            release(chunk, blocks);
        }
    }
}

impl Filling {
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
    fn block(&self, layout: Layout) -> Option<*mut u8> {
        let size = layout.size().next_multiple_of(ALIGN);
        if size > LARGEST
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
        FILL.with(|fill| fill.block(layout)).unwrap_or_else(|| unsafe { MiMalloc.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe { MiMalloc.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match chunk_of(block) {
            Some(chunk) => FREE.with(|free| free.block(chunk)),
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
                    FREE.with(|free| free.block(chunk));
                }
                larger
            },
        }
    }
}

#[cfg(test)]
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
            assert!(kept.iter_mut().any(|bytes| chunk_of(bytes.as_mut_ptr()).is_some()));
        }
        // Without reuse the rounds would have taken some 10,000 chunks.
        assert!(FIRST_UNUSED.load(Relaxed) < 1_000);
    }
}
