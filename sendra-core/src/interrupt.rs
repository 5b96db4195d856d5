//! Lets a signal end whatever a thread is waiting for: a pause, a script's `sleep`, a connection or a reply.
//!
//! The flag belongs to the thread, since waits inside ureq and Rhai cannot be handed one. Teardown runs without it.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// The longest that a wait goes without looking at the flag.
pub(crate) const TICK: Duration = Duration::from_millis(50);

thread_local!(static FLAG: RefCell<Option<Arc<AtomicBool>>> = const { RefCell::new(None) });

/// Runs `work` so that its waits end once `flag` is set.
pub(crate) fn watching<T>(flag: &Arc<AtomicBool>, work: impl FnOnce() -> T) -> T {
    let outer = FLAG.replace(Some(flag.clone()));
    let result = work();
    FLAG.set(outer);
    result
}

pub(crate) fn is_set() -> bool {
    FLAG.with_borrow(|flag| flag.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)))
}

/// Sleeps, and tells whether the whole time passed without a signal.
pub(crate) fn sleep(time: Duration) -> bool {
    let started = Instant::now();
    while !is_set() {
        let left = time.saturating_sub(started.elapsed());
        if left.is_zero() {
            return true;
        }
        std::thread::sleep(left.min(TICK));
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_flag_ends_a_sleep_only_while_it_is_watched() {
        assert!(!watching(&Arc::new(true.into()), || sleep(Duration::MAX)));
        assert!(sleep(Duration::from_millis(1)));
    }
}
