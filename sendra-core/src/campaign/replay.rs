//! Replays each problem's request file, as `sendra test` would, with no other traffic.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::dispatcher::Dispatcher;
use super::problems::{Case, OpenProblem};
use super::report::Replay;
use super::setup::Setup;
use super::tracker::LeftoverReason;
use crate::engine::{RatedFault, StepResult};
use crate::exchange::{Exchange, Intent};
use crate::faults::{Evidence, Scope, Severity};
use crate::generate::{Draft, Folder, Sources, Step, compose, prerequisites};
use crate::request::RequestFile;
use crate::workers::Workers;

/// Warnings are many, and get no more than this of the budget set aside for them.
const SHARE_FOR_WARNINGS: f64 = 0.02;
/// What the runner waits in all before it believes a fault of state.
const READING_AGAIN: Duration = Duration::from_millis(800);

fn time_to_replay(entry: &OpenProblem) -> Duration {
    // Each creation is also deleted.
    let steps: Duration =
        entry.case.draft.history().iter().map(|step| step.elapsed * (1 + u32::from(step.created))).sum();
    (steps + entry.case.exchange.elapsed).mul_f64(1.2) + Duration::from_micros(300)
}

/// A request that got no reply in time would take as long again.
fn is_worth_replaying(entry: &OpenProblem, left: Duration) -> bool {
    entry.replay == Replay::NotReplayed && time_to_replay(entry) < left
}

/// Runs request files on the campaign's server.
#[derive(Clone, Copy)]
pub(super) struct Replayer<'a> {
    setup: &'a Setup,
    dispatcher: &'a Dispatcher,
}

impl<'a> Replayer<'a> {
    pub fn new(dispatcher: &'a Dispatcher) -> Self {
        Self { setup: &dispatcher.setup, dispatcher }
    }

    pub fn time_to_confirm(&self) -> Duration {
        let (problems, budget) = (self.dispatcher.problems.lock(), self.setup.config.budget);
        let time = |severity| {
            problems
                .entries
                .values()
                .filter(|entry| entry.case.fault.kind.severity == severity && is_worth_replaying(entry, budget / 10))
                .map(time_to_replay)
                .sum::<Duration>()
        };
        let doubts =
            if problems.entries.values().all(OpenProblem::is_certain) { Duration::ZERO } else { READING_AGAIN };
        if self.setup.settings().schedule.confirm {
            time(Severity::Error) + time(Severity::Warning).min(budget.mul_f64(SHARE_FOR_WARNINGS)) + doubts
        } else {
            Duration::ZERO
        }
    }

    /// The file that fails while a fault lives.
    pub fn file_for(&self, draft: &Draft, code: u16) -> Option<RequestFile> {
        let sources = Sources::default();
        let mut context = self.dispatcher.context(self.setup.operation(draft.operation), &sources, (4, 0));
        compose::compose(&self.setup.generator, draft, &Folder::document_from(0), Some(code), &mut context)
    }

    /// The code and cause of the faults of the draft's own step, and its exchange.
    fn replay(&self, draft: &Draft, code: u16) -> Option<(Vec<(u16, String)>, Exchange)> {
        let file = self.file_for(draft, code)?;
        let result = self.run_file(&file).into_iter().nth(file.requests.len() - 1)?;
        let faults = result
            .judged
            .faults
            .iter()
            .map(|RatedFault { fault, .. }| (fault.kind.code, fault.cause.clone()))
            .collect();
        Some((faults, *result.exchange?))
    }

    /// Runs a file, and adds its requests to the totals and what it leaves behind to the leftovers.
    pub fn run_file(&self, file: &RequestFile) -> Vec<StepResult> {
        let (results, leftovers) = self.setup.runner.session.replay(file, &self.setup.api);
        let observing = Draft { intent: Intent::Unknown, ..Draft::default() };
        for result in &results {
            let operation =
                result.outcome.operation.as_deref().and_then(|name| self.setup.api.document.operation(name));
            if let Some((operation, exchange)) = operation.zip(result.exchange.as_deref()) {
                self.dispatcher.count(operation, exchange, &observing, None);
            }
        }
        for operation in leftovers.iter().filter_map(|name| self.setup.api.document.operation(name)) {
            self.dispatcher.tracker.lock().note_leftover(operation.index, LeftoverReason::Replayed);
        }
        results
    }

    pub fn confirm(&self, end: Instant) {
        let mut order: Vec<_> = self
            .dispatcher
            .problems
            .lock()
            .entries
            .values()
            .enumerate()
            .map(|(index, entry)| {
                (
                    entry.is_certain(),
                    entry.case.fault.kind.severity,
                    entry.case.fault.kind.code,
                    time_to_replay(entry),
                    index,
                )
            })
            .collect();
        order.sort_unstable();
        let (doubtful, certain): (Vec<_>, Vec<_>) = order.into_iter().partition(|(is_certain, ..)| !is_certain);
        let (errors, warnings): (Vec<_>, Vec<_>) =
            certain.into_iter().partition(|(_, severity, ..)| *severity == Severity::Error);
        let (crashes, others): (Vec<_>, Vec<_>) = errors.into_iter().partition(|(_, _, code, ..)| *code < 200);
        // Crashes run alone, so that load is not their cause. Series mostly wait, each on a resource of its own.
        let workers = self.setup.settings().engine.max_concurrency;
        let series_end = end.checked_sub(READING_AGAIN).unwrap_or(end).max(Instant::now() + Duration::from_millis(50));
        for (batch, workers, end) in [
            (crashes, 1, if doubtful.is_empty() { end } else { series_end }),
            (doubtful, workers.max(4), end),
            (others, workers, end),
            (warnings, workers, end),
        ] {
            let _ = Workers::map(workers, batch, |(.., index)| self.confirm_one(index, end));
        }
    }

    /// The forms of a request that may show its fault alone, the likeliest first.
    fn candidates<'c>(
        &self,
        case: &'c Case,
        spare: Option<Case>,
        rests_on_reads: bool,
    ) -> impl Iterator<Item = Case> + use<'c> {
        let is_crash = case.fault.kind.evidence == Evidence::Crash;
        let after = |steps: &[Arc<Step>]| Draft { after: [&case.draft.after, steps].concat(), ..case.draft.clone() };
        // Leftovers may let a request about a listed resource replay here and not on a fresh server.
        let moved = (rests_on_reads && is_crash)
            .then(|| prerequisites::on_new_resources(&self.setup.generator, &case.draft))
            .flatten();
        // A fault may not need the resources that a list showed, which the cleaned server no longer has.
        let mut unlisted = case.draft.clone();
        unlisted.links.retain(|link| link.known.source.as_ref().is_some_and(|step| step.created));
        let unlisted = Some(unlisted).filter(|draft| draft.links.len() < case.draft.links.len());
        // Each earlier write that may have set the trap, then all of them.
        let traps = case.suspects.chunks(1).take(3).chain((case.suspects.len() > 1).then_some(&case.suspects[..]));
        // Another worker may have deleted one of its resources just before it.
        let undos = case.draft.history().into_iter().rev().filter_map(|step| step.undo.get().cloned());
        let deletions =
            undos.take(if is_crash { 2 } else { 0 }).map(|undo| Step::new(undo, 204, Duration::ZERO, false));
        let as_case = |draft| Case { draft, ..case.clone() };
        let later = unlisted.into_iter().chain(traps.map(after)).chain(deletions.map(move |step| after(&[step])));
        moved.map(as_case).into_iter().chain([case.clone()]).chain(spare).chain(later.map(as_case))
    }

    fn confirm_one(&self, index: usize, end: Instant) {
        let has_time = || {
            !self.setup.is_interrupted()
                && is_worth_replaying(
                    &self.dispatcher.problems.lock().entries[index],
                    end.saturating_duration_since(Instant::now()),
                )
        };
        if !has_time() {
            return;
        }
        let (case, spare, rests_on_reads) = {
            let entry = &self.dispatcher.problems.lock().entries[index];
            (entry.case.clone(), entry.spare.clone(), entry.rests_on_reads())
        };
        let operations = case.draft.history().into_iter().map(|step| step.draft.operation);
        if !operations.chain([case.draft.operation]).all(|operation| self.dispatcher.wait_until_allowed(operation, end))
        {
            return;
        }
        let kind = case.fault.kind;
        // A proxy answers 502 to whatever comes after a crash, so a gateway's error must show twice in a row.
        let times = if kind.evidence == Evidence::GatewayError { 2 } else { 1 };
        let shows = |draft: &Draft| {
            (0..times).all(|_| self.replay(draft, kind.code).is_some_and(|(faults, _)| !faults.is_empty()))
        };
        let mut candidates = self.candidates(&case, spare, rests_on_reads);
        let confirmed = candidates
            .next()
            .filter(|case| shows(&case.draft))
            .or_else(|| candidates.take_while(|_| has_time()).find(|case| shows(&case.draft)));
        let needs_minimising = confirmed.as_ref().is_some_and(|case| !case.is_minimised && kind.can_be_reduced());
        let mut problems = self.dispatcher.problems.lock();
        let entry = &mut problems.entries[index];
        let is_cheap = time_to_replay(entry) * 200 < end.saturating_duration_since(Instant::now());
        entry.replay = if confirmed.is_some() { Replay::Confirmed } else { Replay::NotReproduced };
        self.setup.log(format_args!(
            "{}: F{} {}",
            self.setup.operation(case.draft.operation).name,
            kind.code,
            entry.replay.describe()
        ));
        let Some(confirmed) = confirmed else { return };
        entry.case = confirmed.clone();
        if kind.scope == Scope::Series {
            let count = entry.count;
            self.dispatcher.recorder().announce(&mut problems, index);
            drop(problems);
            for _ in 0..count {
                self.dispatcher.recorder().count_fault(&confirmed.fault, &confirmed.draft, &confirmed.exchange);
            }
        } else if needs_minimising && is_cheap {
            drop(problems);
            self.dispatcher
                .recorder()
                .minimise(index, &mut |draft| (Instant::now() < end).then(|| self.replay(&draft, kind.code))?);
        }
    }
}
