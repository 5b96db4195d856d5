//! A log of the files that this process has read or looked for, so that `--watch` can follow exactly those.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use parking_lot::Mutex;

/// A file's size and the time of its last change, or nothing if there is no such file.
type Stamp = Option<(u64, Option<SystemTime>)>;

static LOG: Mutex<Option<Reads>> = Mutex::new(None);

/// Files, each as it was just before it was first read.
#[derive(Debug, Default)]
pub struct Reads(BTreeMap<PathBuf, Stamp>);

fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().filter(std::fs::Metadata::is_file).map(|found| (found.len(), found.modified().ok()))
}

/// Runs `work`, and gives the files that any thread read meanwhile.
pub fn during<T>(work: impl FnOnce() -> T) -> (T, Reads) {
    *LOG.lock() = Some(Reads::default());
    let result = work();
    (result, LOG.lock().take().unwrap_or_default())
}

pub(crate) fn note(path: &Path) {
    if let Some(Reads(log)) = &mut *LOG.lock() {
        log.entry(path.to_owned()).or_insert_with(|| stamp(path));
    }
}

impl Reads {
    /// Those that have since been changed, created or removed.
    pub fn changed(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().filter(|(path, then)| stamp(path) != **then).map(|(path, _)| path.as_path())
    }
}
