//! The caller's options for a campaign: its time budget, its shard, its HAR file and the faults saved earlier.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use super::saved::SavedFault;
use crate::report::Shard;

/// The budget, the share and the files of one campaign.
#[derive(Debug, Clone)]
pub struct CampaignConfig {
    /// When the budget started.
    pub started: Instant,
    /// How long it may take in all.
    pub budget: Duration,
    /// This machine's share of the operations.
    pub shard: Option<Shard>,
    /// A HAR file for every exchange.
    pub store: Option<PathBuf>,
    /// The server's own log, for the stack trace of each crash.
    pub server_log: Option<PathBuf>,
    /// Whether each problem gets a file, and not only one of each cause.
    pub saves_all: bool,
    /// The plan's file, for the report.
    pub plan_file: Option<PathBuf>,
    /// The settings file, for the report.
    pub settings_file: Option<PathBuf>,
    /// The faults that earlier runs saved, which this one tests again.
    pub saved: Vec<SavedFault>,
    /// Whether to tell why it does what it does, through [`Event::Log`](super::Event::Log).
    pub is_verbose: bool,
    /// Set from outside to stop early.
    pub interrupted: Arc<AtomicBool>,
}
