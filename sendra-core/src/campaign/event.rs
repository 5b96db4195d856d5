//! What a campaign tells while it runs.

use super::problem::Problem;

/// What a campaign tells as it runs. Secrets are masked.
#[derive(Debug, Clone)]
pub enum Event {
    /// The first problem of a new cause of errors, with the series that it was a step of.
    Cause(Box<Problem>, Option<String>),
    /// From here on, causes are counted and not told.
    MoreCauses,
    /// A line of the diagnostic log.
    Log(String),
    /// How far the run has come, several times a second.
    Progress(Progress),
}

/// How far a run has come.
#[derive(Debug, Clone, Default)]
pub struct Progress {
    /// The name of its phase.
    pub phase: &'static str,
    /// Requests so far.
    pub requests: u64,
    /// Operations that have answered 2xx.
    pub reached: usize,
    /// New causes of errors.
    pub errors: usize,
    /// Problems that are warnings.
    pub warnings: usize,
}
