//! The rate limit of a run, which all workers share.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

pub(super) struct RateLimit {
    gap: Duration,
    next: Mutex<Option<Instant>>,
}

impl RateLimit {
    pub fn per_minute(requests: u32) -> Self {
        Self { gap: Duration::from_secs(60) / requests.max(1), next: Mutex::default() }
    }

    /// Books the next request, and tells how long it has to wait. There is no catching up.
    pub fn book(&self, now: Instant) -> Duration {
        let mut next = self.next.lock();
        let start = next.map_or(now, |next| next.max(now));
        *next = Some(start + self.gap);
        start - now
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_are_spaced_and_a_pause_earns_no_burst() {
        let (limit, start) = (RateLimit::per_minute(60), Instant::now());
        let waits = [0, 0, 0, 60, 60].map(|second| limit.book(start + Duration::from_secs(second)).as_secs());
        assert_eq!(waits, [0, 1, 2, 0, 1]);
    }
}
