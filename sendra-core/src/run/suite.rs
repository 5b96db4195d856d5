//! What to run.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::select::Selection;
use crate::report::Shard;
use crate::request::RequestFile;
use crate::run::Twice;

/// What to run, and what to keep of it.
#[derive(Debug, Clone, Default)]
pub struct Suite {
    /// Files and folders.
    pub paths: Vec<PathBuf>,
    /// Files that are held in memory, each with the path that its own paths are relative to.
    pub files: Vec<(PathBuf, RequestFile)>,
    /// Which of their requests.
    pub selection: Selection,
    /// A document that puts every request under the fault checks.
    pub spec: Option<String>,
    /// How many times to run each file, if more than once.
    pub repeat: usize,
    /// Starts nothing but teardown after the first failure.
    pub fail_fast: bool,
    /// This machine's share of the files.
    pub shard: Option<Shard>,
    /// Compares every reply with its snapshot.
    pub snapshots: bool,
    /// Compares none, whatever the files say.
    pub ignores_snapshots: bool,
    /// Which requests to send a second time, to learn what varies.
    pub twice: Twice,
    /// Keeps of a finished file only what the totals need. Its events have all of it.
    pub keep_only_totals: bool,
    /// Keeps the replies of requests that passed too.
    pub keep_replies: bool,
    /// Keeps every exchange, in [`Run::exchanges`].
    pub keep_exchanges: bool,
    /// Reports the time of each stage of a request.
    pub keep_timings: bool,
    /// Leaves captured values in the report.
    pub show_captures: bool,
    /// Set from outside to stop early. Teardown still runs.
    pub interrupted: Arc<AtomicBool>,
}
