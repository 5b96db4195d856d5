//! Generates requests against a running API, learns from the replies, and groups the faults into problems.
//!
//! A run has an opening lap, the hunt, the clean-up, and the replay of new and saved faults on the cleaned server.
//! It tells what happens through [`Event`]s, and knows no printer. `docs/architecture.md` describes its threads.

mod backoff;
mod chooser;
mod clean_up;
mod config;
mod coordinator;
mod crash_triggers;
mod dispatcher;
mod event;
mod fault_recorder;
mod feedback;
mod output;
mod problems;
mod reducer;
mod replay;
mod report;
mod report_builder;
mod report_sections;
mod retest;
mod saved;
mod scheduler;
mod setup;
mod statistics;
mod totals;
mod tracker;
mod wfc;
mod worker;
mod worker_status;
mod write_up;
mod write_up_format;

pub use config::CampaignConfig;
pub use coordinator::Campaign;
pub use event::{Event, Progress};
pub use output::{FaultFile, Output};
pub use report::{
    Interval, Leftover, OperationFaults, OperationReport, Problem, Refusal, Replay, Report, State, Timeline, Verdict,
};
pub use report_sections::{ByClass, CoverageLevel, Replies};
pub use saved::SavedFault;
