//! A place among the requests that may be in flight.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

/// One worker's place among those that may have a request in flight.
#[derive(Default)]
pub(super) struct WorkerSlot {
    pub number: usize,
    /// When its request left, in microseconds of the run; 0 between requests.
    pub since: AtomicU64,
    pub operation: AtomicUsize,
    /// Another worker has the slot now.
    pub is_given_up: AtomicBool,
    /// Its worker has ended.
    pub is_empty: AtomicBool,
}
