//! Runs the fault files of earlier runs again. One is removed only when it has passed.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::dispatcher::Dispatcher;
use super::problems::Problems;
use super::replay::Replayer;
use super::report::{Problem, Replay};
use super::saved::SavedFault;
use super::setup::Setup;
use crate::report::{FaultReport, RequestReport, Verdict};
use crate::workers::Workers;

/// What a file is expected to take, for setting time aside.
const USUAL_TIME: Duration = Duration::from_millis(20);

pub(super) enum Retest {
    Passed,
    Failed(Box<Problem>),
}

/// By index into the saved faults.
pub(super) type Retests = Mutex<BTreeMap<usize, Retest>>;

/// Decides which saved faults may be sent, and sends them.
#[derive(Clone, Copy)]
pub(super) struct Retester<'a> {
    setup: &'a Setup,
    dispatcher: &'a Dispatcher,
}

impl<'a> Retester<'a> {
    pub fn new(dispatcher: &'a Dispatcher) -> Self {
        Self { setup: &dispatcher.setup, dispatcher }
    }

    /// Those that this run has not found again, and whose requests it may send.
    fn due_for_retest(&self, problems: &Problems) -> Vec<usize> {
        let is_allowed = |name: Option<&str>| {
            let operation = name.and_then(|name| self.setup.api.document.operation(name));
            operation.is_some_and(|operation| self.setup.skip_reasons[operation.index].is_none())
        };
        let is_due = |saved: &SavedFault| {
            let Some(operation) = self.setup.api.document.operation(&saved.operation) else { return false };
            let key = (operation.index, saved.code, saved.cause.clone().unwrap_or_default());
            let only_reads = saved.file.steps().all(|step| crate::exchange::is_safe_method(&step.method));
            (saved.cause.is_none() || problems.entries.get(&key).is_none_or(|entry| !entry.is_certain()))
                && (saved.spares_existing_data || only_reads || !self.setup.settings().safety.only_own_data)
                && self.setup.config.shard.is_none_or(|shard| shard.holds(operation.index))
                && saved
                    .file
                    .steps()
                    .all(|step| is_allowed(step.contract.as_ref().and_then(|contract| contract.operation.as_deref())))
        };
        (0..self.setup.config.saved.len()).filter(|&index| is_due(&self.setup.config.saved[index])).collect()
    }

    pub fn time_to_retest(&self) -> Duration {
        (USUAL_TIME * self.setup.config.saved.len() as u32).min(self.setup.config.budget / 20)
    }

    pub fn retest(&self, end: Instant, retests: &Retests) {
        let due = self.due_for_retest(&self.dispatcher.problems.lock());
        let _ = Workers::map(self.setup.settings().engine.max_concurrency.min(4), due, |index| {
            let saved = &self.setup.config.saved[index];
            let is_allowed_now = |step: &crate::request::Request| {
                let operation = step
                    .contract
                    .as_ref()
                    .and_then(|contract| self.setup.api.document.operation(contract.operation.as_ref()?));
                operation.is_some_and(|operation| self.dispatcher.wait_until_allowed(operation.index, end))
            };
            if Instant::now() < end
                && !self.setup.is_interrupted()
                && saved.file.steps().all(is_allowed_now)
                && let Some(retest) = self.run_saved(saved)
            {
                retests.lock().insert(index, retest);
            }
        });
    }

    /// Nothing, if the file could not put its fault to the test.
    fn run_saved(&self, saved: &SavedFault) -> Option<Retest> {
        let results = Replayer::new(self.dispatcher).run_file(&saved.file);
        let result = results.into_iter().nth(saved.file.requests.len() - 1)?;
        let exchange = result.exchange.as_deref()?;
        let Some(rated) = result.judged.faults.first() else {
            let is_inconclusive = matches!(exchange.status(), None | Some(429 | 500..));
            return (result.outcome.verdict == Verdict::Passed && !is_inconclusive).then_some(Retest::Passed);
        };
        let (masked, redactor) = self.setup.masked(exchange);
        Some(Retest::Failed(Box::new(Problem {
            fault: rated.report(&saved.operation, &masked, &redactor),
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
}

/// Adds the saved faults that still fail to the problems. Gives the files that passed, and those not tested.
pub(super) fn account_for_saved(
    all_saved: &[SavedFault],
    retests: &Retests,
    problems: &mut Vec<Problem>,
) -> (Vec<String>, Vec<String>) {
    let (mut retests, mut fixed, mut untested) = (retests.lock(), Vec::new(), Vec::new());
    for (index, saved) in all_saved.iter().enumerate() {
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
