//! How far the request on this thread has come. ureq runs a request wholly on its caller's thread, and neither its
//! errors nor its transports can carry any of this.

use std::cell::Cell;
use std::time::Instant;

#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    /// It changes nothing, so it may be sent again, or given up.
    pub is_safe: bool,
    pub connected_now: bool,
    pub written: bool,
    pub answered: bool,
    /// When to stop waiting for more of the reply.
    pub cut_off: Option<Instant>,
}

thread_local!(static PROGRESS: Cell<Progress> = Cell::default());

pub(super) fn begin(is_safe: bool) {
    PROGRESS.set(Progress { is_safe, ..Progress::default() });
}

pub(super) fn get() -> Progress {
    PROGRESS.get()
}

pub(super) fn update(change: impl FnOnce(&mut Progress)) {
    let mut progress = PROGRESS.get();
    change(&mut progress);
    PROGRESS.set(progress);
}

impl Progress {
    /// Whether the request went out on a kept connection that gave nothing back.
    pub fn was_stale(self) -> bool {
        self.written && !self.connected_now && !self.answered
    }
}

/// Why there is no reply to a request that a signal ended.
pub(super) const INTERRUPTED: &str = "the run was interrupted";
