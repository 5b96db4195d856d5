//! Runs the fault files of earlier runs again. One is removed only when it has passed.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::describe::{masked_trace, signatures};
use super::dispatcher::Dispatcher;
use super::gateway::is_gateways_own;
use super::problem::{Problem, Replay};
use super::problems::{OpenProblem, Problems};
use super::replay::{Replayed, Replayer};
use super::saved::SavedFault;
use super::setup::Setup;
use crate::report::{FaultReport, RequestReport};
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
            let confirms_it = |entry: &OpenProblem| {
                let (fault, is_here) = (&entry.case.fault, entry.case.draft.operation == operation.index);
                is_here
                    && entry.replay == Replay::Confirmed
                    && saved.is_of(&operation.name, fault.kind.code, &fault.cause, &signatures(self.setup, entry))
            };
            let only_reads = saved.file.steps().all(|step| crate::exchange::is_safe_method(&step.method));
            !problems.live().any(|(_, entry)| confirms_it(entry))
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
        // With a log, each runs alone, so that the trace is its own.
        let workers = if self.setup.config.server_log.is_some() { 1 } else { 4 };
        let _ = Workers::map(self.setup.settings().engine.max_concurrency.min(workers), due, |index| {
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
        let Replayed::Tested(trial) = Replayer::new(self.dispatcher).run_file(&saved.file) else { return None };
        let Some(fault) = trial.faults.first() else {
            return (trial.exchange.status() < Some(500)).then_some(Retest::Passed);
        };
        if is_gateways_own(&trial.exchange) {
            return None;
        }
        let (masked, redactor) = self.setup.masked(&trial.exchange);
        Some(Retest::Failed(Box::new(Problem {
            fault: FaultReport::new(fault, &saved.operation, &masked, &redactor),
            trigger: saved.trigger.clone(),
            signatures: saved.signatures.clone(),
            trace: trial.trace.as_ref().map(|trace| masked_trace(trace, &redactor)),
            count: 1,
            replay: Replay::Confirmed,
            minimised: saved.trigger.is_some(),
            acceptance: fault.acceptance,
            on_previous_release: None,
            file: Some(saved.name.clone()),
            file_text: saved.file.to_yaml().ok(),
            reply: masked.response().map(Into::into),
            sent: RequestReport::from(masked.request),
        })))
    }
}
