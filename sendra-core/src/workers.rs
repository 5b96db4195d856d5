//! The only module that names rayon. Requests block, so a pool is sized by the work, not by the cores.

use rayon::prelude::*;

use crate::Result;

/// Room for the deepest value that the limits allow, in a debug build too.
const STACK_BYTES: usize = 16 << 20;

pub(crate) struct Workers(rayon::ThreadPool);

impl Workers {
    pub fn new(threads: usize) -> Result<Self> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.max(1)).stack_size(STACK_BYTES).build();
        pool.map(Self).map_err(|error| format!("cannot start {threads} workers: {error}").into())
    }

    /// The results in the order of the items, whenever each finished. One item needs no thread.
    pub fn map<T: Send, R: Send>(threads: usize, items: Vec<T>, work: impl Fn(T) -> R + Sync + Send) -> Result<Vec<R>> {
        if threads <= 1 || items.len() <= 1 {
            return Ok(items.into_iter().map(work).collect());
        }
        // Each item is a task of its own, so that a slow one holds up no other.
        Ok(Self::new(threads.min(items.len()))?.0.install(|| items.into_par_iter().with_max_len(1).map(work).collect()))
    }

    /// Starts the items in their order, so that the first ones also finish early.
    pub fn in_order<T: Send>(threads: usize, items: Vec<T>, work: impl Fn(T) + Sync) -> Result<()> {
        let threads = threads.min(items.len());
        let queue = parking_lot::Mutex::new(items.into_iter());
        let next = || queue.lock().next();
        let drain = || {
            while let Some(item) = next() {
                work(item);
            }
        };
        if threads <= 1 {
            drain();
        } else {
            Self::new(threads)?.0.broadcast(|_| drain());
        }
        Ok(())
    }

    /// [`Self::map`] for work that never waits.
    pub fn compute<T: Send, R: Send>(items: Vec<T>, work: impl Fn(T) -> R + Sync + Send) -> Result<Vec<R>> {
        let cores = if items.len() > 1 { std::thread::available_parallelism().map_or(1, usize::from) } else { 1 };
        Self::map(cores, items, work)
    }

    /// Starts work that is never joined, since a blocked request cannot be cancelled.
    pub fn spawn(&self, work: impl FnOnce() + Send + 'static) {
        self.0.spawn(work);
    }
}
