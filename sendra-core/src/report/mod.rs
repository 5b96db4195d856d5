//! What `run` and `test` write, and what can be done with it afterwards.
//!
//! A [`RunReport`] is `--json`, with the replies. [`Verdicts`] is `--report`, which holds nothing that varies between
//! two runs with the same verdicts. [`Difference`] compares two of either, and [`Stored::merge`] joins shards.

mod difference;
mod fault;
mod outcome;
mod reach;
mod run;
mod shard;
mod stored;
mod verdicts;

pub use difference::{Change, ChangeKind, Difference};
pub(crate) use fault::Unjudged;
pub use fault::{FaultReport, KindReport, NotChecked, OperationCount};
pub use outcome::{
    AssertionsReport, CaptureFailure, Captured, Outcome, RequestReport, ResponseReport, ScriptResult, SnapshotResult,
    Verdict,
};
pub(crate) use reach::Reach;
pub use reach::{Reached, Shortfall};
pub use run::{Refused, RunReport, Sharding, Summary};
pub use shard::Shard;
pub use stored::Stored;
pub use verdicts::{CheckVerdict, TestVerdict, Verdicts};
