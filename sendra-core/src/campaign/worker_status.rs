//! What a worker is sending and since when, by which the coordinator sees that it hangs.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

/// One worker's place among those that may have a request in flight.
#[derive(Default)]
pub(super) struct WorkerStatus {
    pub number: usize,
    /// When its request left, in microseconds of the run; 0 between requests.
    pub since: AtomicU64,
    pub operation: AtomicUsize,
    /// Another worker has the slot now.
    pub is_given_up: AtomicBool,
    pub has_ended: AtomicBool,
}
