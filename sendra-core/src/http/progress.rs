//! How far the request on this thread has come. ureq runs a request wholly on its caller's thread, and neither its
//! errors nor its transports can carry any of this.

use std::cell::{Cell, RefCell};
use std::time::Instant;

use crate::exchange::Timings;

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

/// When the request on this thread ended each stage. A kept connection has none but the last.
#[derive(Clone, Copy, Default)]
pub(super) struct Marks {
    begun: Option<Instant>,
    pub lookup: Option<Instant>,
    pub connection: Option<Instant>,
    pub tls: Option<Instant>,
    pub first_byte: Option<Instant>,
}

thread_local!(static MARKS: RefCell<Marks> = RefCell::default());

pub(super) fn mark(stage: fn(&mut Marks) -> &mut Option<Instant>) {
    MARKS.with_borrow_mut(|marks| *stage(marks) = Some(Instant::now()));
}

pub(super) fn timings() -> Timings {
    let marks = MARKS.take();
    let mut last = marks.begun;
    let [lookup, connection, tls, first_byte] =
        [marks.lookup, marks.connection, marks.tls, marks.first_byte].map(|end| {
            let start = last.replace(end?)?;
            Some(end?.saturating_duration_since(start).as_micros() as u32)
        });
    Timings { lookup, connection, tls, first_byte }
}

pub(super) fn begin(is_safe: bool) {
    MARKS.set(Marks { begun: Some(Instant::now()), ..Marks::default() });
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
