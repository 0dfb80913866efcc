//! Runs jobs on every thread, the heaviest first, under a budget for the weight that is in flight.
//!
//! Starting with the heaviest keeps one large file from finishing last and alone. The budget bounds memory: while the
//! heaviest job does not fit it, a thread takes light jobs from the other end of the queue.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex};

use crate::support::allocator;

/// Bytes of code in flight for each thread.
const WEIGHT_PER_THREAD: u64 = 5 << 20;
/// A syntax tree takes about this many times the size of its text.
const TREE_BYTES_PER_WEIGHT: u64 = 20;
/// After a job of this weight, the memory that no later job needs goes back to the system.
const HEAVY: u64 = 1 << 20;

struct Queue<J> {
    /// The jobs that are left, each with its weight, the heaviest first.
    jobs: VecDeque<(u64, J)>,
    /// The total weight of the running jobs.
    in_flight: u64,
    /// The number of threads that wait for a job to finish.
    waiting: usize,
}

/// Runs `work` on each job and returns the results in no fixed order. `work` must neither panic nor use the pool.
pub(crate) fn run<J: Send, R: Send>(mut jobs: Vec<(u64, J)>, work: impl Fn(J) -> R + Sync) -> Vec<R> {
    jobs.sort_by_key(|(weight, _)| std::cmp::Reverse(*weight));
    let budget = WEIGHT_PER_THREAD * rayon::current_num_threads() as u64;
    let queue = Mutex::new(Queue { jobs: jobs.into(), in_flight: 0, waiting: 0 });
    let freed = Condvar::new();
    // Releases the weight of the job that the thread has finished, and takes its next job.
    let next = |finished: u64| {
        let mut queue = queue.lock().expect("no holder panics");
        queue.in_flight -= finished;
        if queue.waiting > 0 {
            freed.notify_all();
        }
        loop {
            let (heaviest, lightest) = (queue.jobs.front()?.0, queue.jobs.back()?.0);
            let job = if queue.in_flight == 0 || queue.in_flight + heaviest <= budget {
                queue.jobs.pop_front()?
            } else if lightest <= WEIGHT_PER_THREAD {
                queue.jobs.pop_back()?
            } else {
                queue.waiting += 1;
                queue = freed.wait(queue).expect("no holder panics");
                queue.waiting -= 1;
                continue;
            };
            queue.in_flight += job.0;
            return Some(job);
        }
    };
    let each_thread = rayon::broadcast(|_| {
        let (mut results, mut finished) = (Vec::new(), 0);
        while let Some((weight, job)) = next(finished) {
            results.push(work(job));
            if weight >= HEAVY {
                let heaviest_left =
                    queue.lock().expect("no holder panics").jobs.front().map_or(0, |(weight, _)| *weight);
                allocator::shrink_to(
                    ((heaviest_left * rayon::current_num_threads() as u64).min(budget) * TREE_BYTES_PER_WEIGHT)
                        as usize,
                );
            }
            finished = weight;
        }
        results
    });
    each_thread.into_iter().flatten().collect()
}
