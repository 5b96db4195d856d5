//! `test --watch`. It looks at the files again and again, which unlike the system's notifications goes on working
//! when an editor or Git replaces a file or a whole folder.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use sendra_core::run::yaml_files;
use sendra_core::text::reads;

use crate::exit::{Exit, Failure};
use crate::interrupt;
use crate::terminal::{DIM, Out, RED, say};

/// The pause between two looks. Editors save in several steps, which count as one change within this time.
const PAUSE: Duration = Duration::from_millis(100);
/// A large suite is looked at less often, so that looking takes no more than a tenth of the time.
const PAUSE_PER_LOOK: u32 = 10;

/// Calls `once`, and again whenever a file that it read changes or `paths` gain a file, until a signal comes.
pub fn forever(paths: &[PathBuf], outputs: &[PathBuf], out: &mut Out, mut once: impl FnMut(&mut Out) -> Exit) -> Exit {
    let absolute = |path: &Path| std::path::absolute(path).unwrap_or(path.to_owned());
    let outputs: Vec<_> = outputs.iter().map(|path| absolute(path)).collect();
    let is_input = |path: &Path| !outputs.contains(&absolute(path));
    let listing = || {
        let mut found = yaml_files(paths).unwrap_or_default();
        found.retain(|path| is_input(path));
        found
    };
    interrupt::listen();
    loop {
        let listed = listing();
        let (result, read) = reads::during(|| once(out));
        if let Err(Failure(_, error)) = result {
            say!(Out::stderr(), RED => "error", ": {error}");
        }
        out.flush();
        say!(Out::stderr(), DIM => "watching for changes; Ctrl-C stops");
        let mut next_look = Instant::now();
        loop {
            if let Some(code) = interrupt::exit_code() {
                return Ok(code);
            }
            let started = Instant::now();
            if started >= next_look {
                if read.changed().any(is_input) || listing() != listed {
                    break;
                }
                next_look = started + started.elapsed() * PAUSE_PER_LOOK;
            }
            std::thread::sleep(PAUSE);
        }
        std::thread::sleep(PAUSE);
    }
}
