//! Follows the server's own log, and finds what it wrote while one request was answered.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::stack_trace::{Logged, failures, lines_of};
use crate::exchange::Prepared;
use crate::faults::gist_of_logged;
use crate::text::cut;
use crate::{Error, Result};

/// Some servers log a crash just after they have answered it.
const PATIENCE: Duration = Duration::from_millis(150);
/// After this many crashes in a row that were not logged, none is waited for.
const MAX_MISSES: u32 = 10;
const MAX_BYTES: u64 = 1 << 20;
/// A longer trace keeps this many lines of its start, and as many of its end.
const HALF_A_TRACE: usize = 30;

/// What the server's log says of a crash.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trace {
    /// The exception, where it was raised, and the gist of its message.
    pub raised: String,
    /// It is a stack trace, so crashes that share `raised` have one cause. A mere error line may be any crash's.
    pub has_stack: bool,
    /// The lines of the log.
    pub text: String,
}

/// Whether other requests may have been logged in the same stretch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Traffic {
    Parallel,
    Alone,
}

pub(super) struct ServerLog {
    path: PathBuf,
    misses: AtomicU32,
}

fn raised(logged: &Logged, request: &Prepared) -> String {
    let gist = gist_of_logged(&logged.message, request);
    match (logged.place.as_str(), gist.is_empty()) {
        ("", _) => gist,
        (place, true) => format!("{} in {place}", logged.kind),
        (place, false) => format!("{} in {place}: {gist}", logged.kind),
    }
}

fn shortened(lines: &[String]) -> String {
    let mut kept: Vec<_> = lines.iter().map(|line| cut(line, 1000).into_owned()).collect();
    if kept.len() > HALF_A_TRACE * 2 + 1 {
        let middle = HALF_A_TRACE..kept.len() - HALF_A_TRACE;
        let note = format!("[{} lines are left out here]", middle.len());
        kept.splice(middle, [note]);
    }
    kept.join("\n")
}

impl ServerLog {
    pub fn open(path: &Path) -> Result<Self> {
        let failure = match path.metadata().and_then(|found| Ok(found.is_file() && File::open(path).map(|_| true)?)) {
            Ok(true) => return Ok(Self { path: path.to_owned(), misses: 0.into() }),
            Ok(false) => "is not a plain file; redirect the server's output to one".into(),
            Err(error) => format!("cannot be read: {error}"),
        };
        Err(Error::usage(failure).in_file(path))
    }

    /// Where the log ends now.
    pub fn end(&self) -> u64 {
        self.path.metadata().map_or(0, |found| found.len())
    }

    /// It is opened anew each time, since it may have been rotated.
    fn text_from(&self, start: u64) -> std::io::Result<String> {
        let (mut file, mut bytes) = (File::open(&self.path)?, Vec::new());
        let end = file.metadata()?.len();
        file.seek(SeekFrom::Start(if end < start { 0 } else { start }.max(end.saturating_sub(MAX_BYTES))))?;
        file.take(MAX_BYTES).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The trace of a request that crashed, and was sent when the log ended at `start`. Nothing, if the log has none,
    /// or has several that may each be another request's.
    pub fn trace_of(&self, request: &Prepared, start: u64, traffic: Traffic) -> Option<Trace> {
        let patience = if self.misses.load(Relaxed) < MAX_MISSES { PATIENCE } else { Duration::ZERO };
        let deadline = Instant::now() + patience;
        loop {
            let lines = lines_of(&self.text_from(start).unwrap_or_default());
            let found = failures(&lines);
            let mut named = found.iter().map(|one| (raised(one, request), one)).filter(|(name, _)| !name.is_empty());
            if let Some((last_name, last)) = named.next_back() {
                self.misses.store(0, Relaxed);
                let is_sure = traffic == Traffic::Alone || named.all(|(name, _)| name == last_name);
                return is_sure.then(|| Trace {
                    raised: last_name,
                    has_stack: !last.place.is_empty(),
                    text: shortened(&lines[last.lines.clone()]),
                });
            }
            if Instant::now() >= deadline {
                self.misses.fetch_add(1, Relaxed);
                return None;
            }
            std::thread::sleep(Duration::from_millis(3));
        }
    }
}
