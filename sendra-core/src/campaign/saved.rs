//! The faults that earlier runs saved. One is removed only when its file has been run again and has passed.

use std::path::Path;
use std::time::{Duration, Instant};

use super::Campaign;
use super::problems::Problems;
use super::report::{Problem, Replay};
use crate::generate::Folder;
use crate::report::{FaultReport, RequestReport, Verdict};
use crate::request::RequestFile;
use crate::text::printable;
use crate::workers::Workers;

const FOLDER: &str = "faults";
/// Starts the comment by which a later run knows its own problem again.
const CAUSE: &str = "Cause:";
/// The comment on a file that a later run, which may have other settings, does not send by itself.
const UNGUARDED: &str = "It may change data that it does not create.";
/// What a file is expected to take, for setting time aside.
const USUAL_TIME: Duration = Duration::from_millis(20);

/// A request file of an earlier run, as that wrote it.
#[derive(Debug, Clone)]
pub struct SavedFault {
    /// Relative to the report.
    pub(super) name: String,
    file: RequestFile,
    operation: String,
    code: u16,
    /// Release 0.2.0 did not write it down.
    cause: Option<String>,
    spares_existing_data: bool,
}

pub(super) enum Retest {
    Passed,
    Failed(Box<Problem>),
}

impl SavedFault {
    /// The files in an output folder that nobody has edited.
    pub fn all_in(folder: &Folder) -> Vec<Self> {
        let read = |(name, text): (String, String)| {
            let file = RequestFile::parse(&text).ok()?;
            let contract = file.requests.last()?.contract.clone()?;
            let comments = || text.lines().map_while(|line| line.strip_prefix("# "));
            let cause = comments().find_map(|line| line.strip_prefix(CAUSE)).map(|cause| cause.trim().to_owned());
            Some(Self {
                name: format!("{FOLDER}/{name}"),
                operation: contract.operation?,
                code: contract.fault?,
                spares_existing_data: cause.is_some() && comments().all(|line| line != UNGUARDED),
                cause,
                file,
            })
        };
        folder.untouched_in(Path::new(FOLDER)).into_iter().filter_map(read).collect()
    }

    pub(super) fn is_of(&self, fault: &FaultReport) -> bool {
        (&self.operation, self.code) == (&fault.operation, fault.kind.code)
            && self.cause == Some(one_line(&fault.cause))
    }
}

fn one_line(cause: &str) -> String {
    printable(cause).replace('\n', " ").trim().to_owned()
}

impl Campaign {
    /// The comment above a problem's file.
    pub(super) fn comment_for(&self, problem: &Problem) -> String {
        let fault = &problem.fault;
        let (title, code, replay) = (&fault.kind.title, fault.kind.code, problem.replay.describe());
        let is_guarded = self.settings().safety.only_own_data && self.generator.brief.dictionaries.read.is_empty();
        let warning = if is_guarded { "" } else { UNGUARDED };
        format!(
            "{title} (F{code}), {replay}: {}\n{CAUSE} {}\n{warning}",
            one_line(&fault.summary),
            one_line(&fault.cause)
        )
    }

    /// Those that this run has not found again, and whose requests it may send.
    fn due_for_retest(&self, problems: &Problems) -> Vec<usize> {
        let is_allowed = |name: Option<&str>| {
            let operation = name.and_then(|name| self.api.document.operation(name));
            operation.is_some_and(|operation| self.held_back[operation.index].is_none())
        };
        let is_due = |saved: &SavedFault| {
            let Some(operation) = self.api.document.operation(&saved.operation) else { return false };
            let key = (operation.index, saved.code, saved.cause.clone().unwrap_or_default());
            let only_reads = saved.file.steps().all(|step| crate::exchange::is_safe_method(&step.method));
            (saved.cause.is_none() || problems.entries.get(&key).is_none_or(|entry| !entry.is_certain()))
                && (saved.spares_existing_data || only_reads || !self.settings().safety.only_own_data)
                && self.terms.shard.is_none_or(|shard| shard.holds(operation.index))
                && saved
                    .file
                    .steps()
                    .all(|step| is_allowed(step.contract.as_ref().and_then(|contract| contract.operation.as_deref())))
        };
        (0..self.terms.saved.len()).filter(|&index| is_due(&self.terms.saved[index])).collect()
    }

    pub(super) fn time_to_retest(&self) -> Duration {
        (USUAL_TIME * self.terms.saved.len() as u32).min(self.terms.budget / 20)
    }

    pub(super) fn retest(&self, end: Instant) {
        let due = self.due_for_retest(&self.problems.lock());
        let _ = Workers::map(self.settings().engine.max_concurrency.min(4), due, |index| {
            let saved = &self.terms.saved[index];
            let has_leave = |step: &crate::request::Request| {
                let operation = step
                    .contract
                    .as_ref()
                    .and_then(|contract| self.api.document.operation(contract.operation.as_ref()?));
                operation.is_some_and(|operation| self.wait_for_leave(operation.index, end))
            };
            if Instant::now() < end
                && !self.is_interrupted()
                && saved.file.steps().all(has_leave)
                && let Some(retest) = self.run_saved(saved)
            {
                self.retests.lock().insert(index, retest);
            }
        });
    }

    /// Nothing, if the file could not put its fault to the test.
    fn run_saved(&self, saved: &SavedFault) -> Option<Retest> {
        let outcomes = self.run_file(&saved.file);
        let outcome = outcomes.into_iter().nth(saved.file.requests.len() - 1)?;
        let exchange = outcome.exchange.as_deref()?;
        let Some((fault, ..)) = outcome.found.first() else {
            let is_inconclusive = matches!(exchange.status(), None | Some(429 | 500..));
            return (outcome.verdict == Verdict::Passed && !is_inconclusive).then_some(Retest::Passed);
        };
        let (masked, redactor) = self.masked(exchange);
        let known = self.runner.options.baseline.knows(&saved.operation, saved.code, &fault.cause);
        Some(Retest::Failed(Box::new(Problem {
            fault: FaultReport { known, ..FaultReport::new(fault, &saved.operation, &masked, &redactor) },
            count: 1,
            replay: Replay::Confirmed,
            minimised: false,
            acceptance: None,
            file: Some(saved.name.clone()),
            file_text: saved.file.to_yaml().ok(),
            reply: masked.response().map(Into::into),
            sent: RequestReport::from(masked.request),
        })))
    }

    /// Adds the saved faults that still fail to the problems. Gives the files that passed, and those not tested.
    pub(super) fn account_for_saved(&self, problems: &mut Vec<Problem>) -> (Vec<String>, Vec<String>) {
        let (mut retests, mut fixed, mut untested) = (self.retests.lock(), Vec::new(), Vec::new());
        for (index, saved) in self.terms.saved.iter().enumerate() {
            match retests.remove(&index) {
                _ if problems.iter().any(|problem| problem.file.as_ref() == Some(&saved.name)) => {}
                Some(Retest::Passed) => fixed.push(saved.name.clone()),
                Some(Retest::Failed(problem)) => {
                    let key = |fault: &FaultReport| (fault.operation.clone(), fault.kind.code, fault.cause.clone());
                    if problems.iter().all(|other| key(&other.fault) != key(&problem.fault)) {
                        problems.push(*problem);
                    }
                }
                None => untested.push(saved.name.clone()),
            }
        }
        (fixed, untested)
    }
}
