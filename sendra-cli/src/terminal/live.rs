//! The sink that shows a run while it is under way: a progress line, refused files, and each file's results.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::ProgressBar;
use sendra_core::run::{Event, FileReport, Sink};
use sendra_core::settings;

use super::outcomes::{self, Mode};
use super::{BOLD, Out, RED, faults, progress, say};

/// A write for each of thousands of files would slow a run down, so results are written out this often.
const FLUSH_EVERY: Duration = Duration::from_millis(50);

/// Prints the results of `test`.
pub struct Results<'a> {
    out: &'a mut Out,
    mode: Mode,
    is_quiet: bool,
    caps: &'a settings::Report,
    shown: faults::Shown<'a>,
}

impl<'a> Results<'a> {
    pub fn new(out: &'a mut Out, mode: Mode, is_quiet: bool, caps: &'a settings::Report) -> Self {
        Self { out, mode, is_quiet, caps, shown: faults::Shown::new(caps) }
    }

    fn file(&mut self, file: &FileReport, must_flush: bool) {
        let mut has_heading = false;
        for (outcome, found) in &file.requests {
            if outcome.timings.is_some() {
                self.out.flush();
                super::exchange::whole(outcome);
            }
            outcomes::attempts(outcome);
            outcomes::printed(self.out, outcome);
            let new_faults: Vec<_> = found.iter().filter(|fault| self.shown.admits(fault)).collect();
            if self.is_quiet && !outcome.is_failure() && new_faults.is_empty() {
                continue;
            }
            if !has_heading {
                say!(self.out, BOLD => &outcome.path);
                has_heading = true;
            }
            outcomes::result(self.out, outcome, self.mode);
            for fault in new_faults {
                faults::fault(self.out, 4, fault, None, self.caps);
            }
        }
        if must_flush {
            self.out.flush();
        }
    }
}

pub struct Live<'a> {
    /// Nothing, if stderr is no terminal.
    bar: Option<ProgressBar>,
    /// Nothing, if the command prints only at its end.
    results: Option<Mutex<Results<'a>>>,
}

impl<'a> Live<'a> {
    pub fn new(results: Option<Results<'a>>) -> Self {
        let bar = progress("{wide_bar} {pos}/{len} requests, {elapsed}");
        Self { bar: (!bar.is_hidden()).then_some(bar), results: results.map(Mutex::new) }
    }

    /// Calls `run`, and meanwhile writes out the results that it gives to this sink.
    pub fn during<T>(&self, run: impl FnOnce() -> T) -> T {
        let Some(results) = &self.results else { return run() };
        let flush = || results.lock().unwrap_or_else(PoisonError::into_inner).out.flush();
        let (running, ended) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            // Without this thread, results still come out whenever the buffer is full.
            let _ = std::thread::Builder::new().spawn_scoped(scope, move || {
                while ended.recv_timeout(FLUSH_EVERY) == Err(RecvTimeoutError::Timeout) {
                    flush();
                }
            });
            let _running = running;
            let result = run();
            flush();
            result
        })
    }

    fn above_the_bar(&self, print: impl FnOnce()) {
        match &self.bar {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }
}

impl Sink for Live<'_> {
    fn event(&self, event: Event) {
        match event {
            Event::Progress { done, total } => {
                if let Some(bar) = &self.bar {
                    bar.set_length(total as u64);
                    bar.set_position(done as u64);
                }
            }
            Event::Refused(refused) => {
                self.above_the_bar(|| say!(Out::stderr(), RED => "error", ": {}", refused.error));
            }
            Event::File(file) => {
                if let Some(results) = &self.results {
                    let mut results = results.lock().unwrap_or_else(PoisonError::into_inner);
                    self.above_the_bar(|| results.file(file, self.bar.is_some()));
                }
            }
        }
    }

    fn shows_files(&self) -> bool {
        self.results.is_some()
    }
}
