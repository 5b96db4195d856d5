//! What a run tells while it is under way.

use crate::report::{FaultReport, Outcome, Refused};

/// Secrets are masked in every event.
#[derive(Debug, Clone, Copy)]
pub enum Event<'a> {
    /// A request has ended.
    Progress {
        /// How many have ended.
        done: usize,
        /// How many there are.
        total: usize,
    },
    /// A file could not be loaded.
    Refused(&'a Refused),
    /// A file has ended, and so has every file before it. While other files have yet to capture their secrets, it
    /// comes only if its failures quote nothing of a reply, so show no more than those unless replies are kept.
    File(&'a FileReport),
}

/// What came of one file.
#[derive(Debug, Clone, Default)]
pub struct FileReport {
    /// The outcome of each request, with its faults.
    pub requests: Vec<(Outcome, Vec<FaultReport>)>,
}

/// Takes the events of a run, from whichever worker has one.
pub trait Sink: Sync {
    /// Events of files come one at a time, in the order of the report.
    fn event(&self, event: Event);

    /// Whether it has any use for [`Event::File`], which takes a little work to make.
    fn shows_files(&self) -> bool {
        true
    }
}

/// A function can take the place of a sink that only shows progress.
pub(super) struct ProgressOnly<'a>(pub &'a (dyn Fn(usize, usize) + Sync));

impl Sink for ProgressOnly<'_> {
    fn event(&self, event: Event) {
        if let Event::Progress { done, total } = event {
            (self.0)(done, total);
        }
    }

    fn shows_files(&self) -> bool {
        false
    }
}
