//! A worker of the hunt: it takes a turn from the scheduler, sends a request or a series, and follows up on it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::chooser::Chooser;
use super::clean_up::Cleaner;
use super::crash_triggers::Fuzz;
use super::dispatcher::{Dispatcher, Reason, Sent};
use super::fault_recorder::{NoTrial, Trial};
use super::gateway::is_conclusive;
use super::scheduler::{Next, Turn};
use super::setup::Setup;
use super::statistics::Phase;
use super::worker_status::WorkerStatus;
use crate::exchange::Intent;
use crate::faults::Past;
use crate::generate::{Context, Draft, Series, Sources, StrategyKind, sequences};
use crate::openapi::Operation;

/// Successes after which an operation is probed with whatever ids it took.
const PATIENCE_FOR_IDS: u64 = 20;

/// The most of the time so far that minimising may have taken on one worker, beyond a start. Crashes that look like
/// a known one get less.
const SHARE_FOR_MINIMISING: f64 = 0.5;
const SHARE_FOR_PRESUMED: f64 = 0.15;
/// A proxy fails the request after a crash, on a connection that the server has closed.
const ATTEMPTS_PAST_A_GATEWAY: usize = 3;

struct Worker<'a> {
    setup: &'a Setup,
    dispatcher: &'a Dispatcher,
    chooser: Chooser<'a>,
    /// The sources for a request that has to get through.
    ranked: &'a Sources,
    worker_status: &'a WorkerStatus,
}

/// Takes turns until the hunt is over, or another worker has taken the slot.
pub(super) fn work(dispatcher: &Dispatcher, worker_status: &WorkerStatus) {
    let setup = &dispatcher.setup;
    let on_failure = |operation: &Operation, cause: String| {
        if dispatcher.statistics.lock().untestable(operation.index, cause.clone()) {
            setup.log(format_args!("{}: given up, since {cause}", operation.name));
            dispatcher.scheduler.lock().close(operation.index);
        }
    };
    let chooser = Chooser {
        generator: &setup.generator,
        feedback: &dispatcher.feedback,
        coverage: &setup.api.coverage,
        keeps_to_shares: setup.generator.config.plan.has_own_strategies(),
        on_failure: &on_failure,
    };
    let strategies = &setup.generator.config.plan.strategies;
    let of_lap = strategies
        .iter()
        .find(|strategy| strategy.kind == StrategyKind::Nominal)
        .or_else(|| strategies.iter().find(|strategy| strategy.kind != StrategyKind::Fuzzing));
    let ranked = of_lap.map(|strategy| strategy.sources.ranked()).unwrap_or_default();
    Worker { setup, dispatcher, chooser, ranked: &ranked, worker_status }.work();
}

impl Worker<'_> {
    pub fn work(&self) {
        let mut has_left_lap = false;
        while self.dispatcher.is_hunting.load(Relaxed) && !self.worker_status.is_given_up.load(Relaxed) {
            let next = self.dispatcher.scheduler.lock().next(self.worker_status.number, Instant::now());
            match next {
                Next::Finished => return,
                // Every wait ends at the deadline, a moment before the coordinator stops the hunt.
                Next::Take(_) if Instant::now() >= self.setup.deadline() => return,
                Next::Wait => std::thread::sleep(Duration::from_millis(2)),
                Next::Take(turn) => {
                    if !turn.is_lap
                        && !std::mem::replace(&mut has_left_lap, true)
                        && self.dispatcher.statistics.lock().enter(Phase::Hunt)
                    {
                        return;
                    }
                    let started = Instant::now();
                    self.take(&turn);
                    self.dispatcher.scheduler.lock().end_turn(turn.operation, started.elapsed());
                }
            }
        }
    }

    fn take(&self, turn: &Turn) {
        let ranked = self.ranked;
        let (operation, strategies) =
            (self.setup.operation(turn.operation), &self.setup.generator.config.plan.strategies);

        let mut context = self.dispatcher.context(operation, ranked, (0, turn.number));
        let Ok(strategy) = strategies.choose_weighted(&mut context.rng, |strategy| u32::from(strategy.share)) else {
            return;
        };
        if turn.is_lap {
            if let Some(draft) = self.chooser.fresh(operation, &mut context) {
                self.hunt_with(draft, &[], &mut context);
            }
            return;
        }
        let mut context = self.dispatcher.context(operation, &strategy.sources, (1, turn.number));
        // Pushing at an operation is worth more with ids that exist, whatever the strategy's own sources.
        if self.setup.steers && strategy.kind == StrategyKind::Fuzzing && ranked.observes() {
            (context.sources, context.pool) = (ranked, Some(&self.dispatcher.feedback.pool));
        }
        if strategy.kind == StrategyKind::Sequences && self.run_series(operation, &mut context).is_some() {
            return;
        }
        let choice = if self.setup.steers {
            self.chooser.steered(operation, strategy.kind, ranked, &mut context)
        } else {
            self.chooser.unsteered(operation, strategy.kind, turn.number, &mut context).map(|draft| (draft, vec![]))
        };
        if let Some((draft, fuzz_values)) = choice {
            self.hunt_with(draft, &fuzz_values, &mut context);
        }
    }

    /// Sends a draft of the hunt, and follows up on what it did.
    fn hunt_with(&self, draft: Draft, fuzz_values: &[Fuzz], context: &mut Context) {
        let is_unusual = matches!(draft.intent, Intent::Pushing | Intent::Broken(_));
        let Some(sent) = self.dispatcher.send(draft, Reason::Hunt, self.worker_status, context) else { return };
        if self.setup.steers && sent.step.status / 100 == 5 {
            self.dispatcher.feedback.note_crash(&self.setup.generator, &sent.step.draft, fuzz_values);
        }
        self.minimise_waiting();
        let exchange = &sent.trial.exchange;
        let is_accepted_write =
            exchange.success().is_some() && matches!(exchange.request.method.as_str(), "POST" | "PUT" | "PATCH");
        if self.setup.steers
            && is_unusual
            && is_accepted_write
            && context.rng.random_ratio(1, 2)
            && let Some(read) = sequences::read_back(&self.setup.generator, &sent.step, &sent.observations, context)
        {
            self.dispatcher.send(
                Draft { after: vec![sent.step.clone()], ..read },
                Reason::Hunt,
                self.worker_status,
                context,
            );
        }
        Cleaner::new(self.dispatcher).tidy(self.worker_status, context);
    }

    /// Each probe once, then the series that follow a creation in turn, since a slow creation may get only a few.
    fn next_series(&self, operation: &Operation, accepted: Option<&Draft>) -> Option<&'static Series> {
        let all = sequences::series_for(&self.setup.generator, operation.index, self.setup.users);
        let (creating, probing): (Vec<&Series>, Vec<_>) = all.into_iter().partition(|series| series.follows_creation);
        let mut state = self.dispatcher.feedback.of(operation.index);
        // An id that was a lucky guess would not replay, so a probe waits a while for one that is known.
        let is_sound = |draft: &Draft| {
            state.successes >= PATIENCE_FOR_IDS
                || (0..operation.path_parameters().len()).all(|index| draft.known(index).is_some())
        };
        if accepted.is_some_and(is_sound)
            && let Some(probe) = probing.get(state.probes)
        {
            state.probes += 1;
            return Some(probe);
        }
        if creating.is_empty() || (self.setup.steers && accepted.is_none()) {
            return None;
        }
        state.series += 1;
        Some(creating[(state.series - 1) % creating.len()])
    }

    /// Nothing, if no series applies, so that the turn goes to an ordinary request.
    fn run_series(&self, operation: &Operation, context: &mut Context) -> Option<()> {
        let accepted = self.dispatcher.feedback.accepted(&self.setup.generator, operation, context);
        let series = self.next_series(operation, accepted.as_ref())?;
        let first = accepted.or_else(|| self.chooser.fresh(operation, context))?;
        let Some(first) = self
            .dispatcher
            .send(Draft { series: Some(series.name), ..first }, Reason::Step(&[]), self.worker_status, context)
            .filter(|sent| sent.trial.exchange.success().is_some())
        else {
            // A probe is made once, so one that never started keeps its turn.
            let mut state = self.dispatcher.feedback.of(operation.index);
            state.probes = state.probes.saturating_sub(usize::from(!series.follows_creation));
            return Some(());
        };
        let steps = sequences::series(&self.setup.generator, series, &first.step, &first.observations, context);
        let Sent { trial: Trial { exchange, .. }, step, .. } = first;
        let (mut history, mut after): (Vec<_>, Vec<Arc<_>>) = (vec![Past { exchange, user: 1 }], vec![step]);
        for draft in steps {
            let (user, is_own_delete) = (
                draft.user.unwrap_or(1),
                self.setup.operation(draft.operation).method == "DELETE" && draft.user.is_none(),
            );
            let Some(sent) = self.dispatcher.send(
                Draft { after: after.clone(), ..draft },
                Reason::Step(&history),
                self.worker_status,
                context,
            ) else {
                break;
            };
            // The steps after a deletion are about a resource that is gone.
            if is_own_delete && sent.trial.exchange.success().is_none() {
                break;
            }
            history.push(Past { exchange: sent.trial.exchange, user });
            after.push(sent.step);
        }
        self.minimise_waiting();
        Cleaner::new(self.dispatcher).tidy(self.worker_status, context);
        Some(())
    }

    /// Minimises a new error, while the resources that it names still exist.
    fn minimise_waiting(&self) {
        // Extra requests in the hunt would keep a seed from repeating it.
        if !self.setup.steers {
            return;
        }
        let mut problems = self.dispatcher.problems.lock();
        let spent = problems.minimising.as_secs_f64() - 0.2;
        let is_within = |share| spent < self.setup.config.started.elapsed().as_secs_f64() * share;
        if !is_within(SHARE_FOR_MINIMISING) {
            return;
        }
        let Some(index) = problems.take_waiting(is_within(SHARE_FOR_PRESUMED)) else { return };
        let operation = self.setup.operation(problems.entries[index].case.draft.operation);
        drop(problems);

        let started = Instant::now();
        let context = |stream| self.dispatcher.context(operation, self.ranked, (stream, index as u64));
        let (mut for_values, mut for_sending) = (context(3), context(6));
        let accepted = self.dispatcher.feedback.accepted(&self.setup.generator, operation, &mut for_values);
        let Some(ordinary) = accepted.or_else(|| self.chooser.fresh(operation, &mut for_values)) else { return };
        let mut send = |draft: &Draft| self.try_out(draft, index, &mut for_sending);
        self.dispatcher.recorder().minimise(index, &ordinary, &mut for_values, &mut send);
        self.dispatcher.problems.lock().minimising += started.elapsed();
    }

    fn try_out(&self, draft: &Draft, problem: usize, context: &mut Context) -> Result<Trial, NoTrial> {
        for _ in 0..ATTEMPTS_PAST_A_GATEWAY {
            let mut again = draft.clone();
            again.refresh(&mut context.rng);
            let is_free = self.dispatcher.scheduler.lock().is_free(draft.operation, Instant::now());
            match self.dispatcher.send(again, Reason::Minimise(problem), self.worker_status, context) {
                None if is_free && self.dispatcher.is_hunting.load(Relaxed) => return Err(NoTrial::NotSent),
                None => break,
                Some(Sent { trial, .. }) if is_conclusive(&trial.exchange) => return Ok(trial),
                Some(_) => {}
            }
        }
        Err(NoTrial::OutOfTime)
    }
}
