//! Generates requests against a running API, learns from the replies, and groups the faults into problems and causes.
//!
//! A run has an opening lap, the hunt, the clean-up, and the replay of new and saved faults on the cleaned server.
//! It tells what happens through [`Event`]s, and knows no printer. `docs/architecture.md` describes its threads.

mod backoff;
mod blockers;
mod causes;
mod chooser;
mod clean_up;
mod config;
mod coordinator;
mod crash_triggers;
mod describe;
mod dispatcher;
mod event;
mod fault_recorder;
mod feedback;
mod gateway;
mod output;
mod previous_release;
mod problem;
mod problem_list;
mod problems;
mod reducer;
mod replay;
mod report;
mod report_builder;
mod report_sections;
mod retest;
mod saved;
mod scheduler;
mod server_log;
mod setup;
mod stack_trace;
mod statistics;
mod totals;
mod tracker;
mod trigger;
mod wfc;
mod worker;
mod worker_status;
mod write_up;
mod write_up_format;

pub use blockers::Blocker;
pub use config::CampaignConfig;
pub use coordinator::Campaign;
pub use event::{Event, Progress};
pub use output::{FaultFile, Output};
pub use problem::{Cause, OnPreviousRelease, Problem, Replay};
pub use report::{Interval, Leftover, OperationFaults, OperationReport, Refusal, Report, State, Timeline, Verdict};
pub use report_sections::{ByClass, CoverageLevel, Replies};
pub use saved::SavedFault;
pub use server_log::Trace;
