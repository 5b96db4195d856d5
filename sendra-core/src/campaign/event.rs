//! What a campaign tells while it runs.

use crate::report::FaultReport;

/// What a campaign tells as it runs. Secrets are masked.
#[derive(Debug, Clone)]
pub enum Event {
    /// The first fault of a new problem, with the series that it was a step of.
    Fault(Box<FaultReport>, Option<String>),
    /// From here on, warnings are counted and not told.
    MoreWarnings,
    /// From here on, faults are counted and not told.
    MoreFaults,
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
    /// Distinct problems.
    pub problems: usize,
}
