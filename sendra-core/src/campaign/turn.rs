//! What a worker does with a turn.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::Campaign;
use super::owner::Seat;
use super::schedule::{Next, Turn};
use super::send::{Errand, Sent};
use super::tally::Phase;
use crate::faults::Past;
use crate::generate::{Dice, Draft, Purpose, Series, Sources, StrategyKind};
use crate::openapi::Operation;

/// Successes after which an operation is probed with whatever ids it took.
const PATIENCE_FOR_IDS: u64 = 20;

impl Campaign {
    pub(super) fn work(&self, seat: &Seat) {
        let strategies = &self.generator.brief.plan.strategies;
        let of_lap = strategies
            .iter()
            .find(|strategy| strategy.kind == StrategyKind::Nominal)
            .or_else(|| strategies.iter().find(|strategy| strategy.kind != StrategyKind::Fuzzing));
        let ranked = of_lap.map(|strategy| strategy.sources.ranked()).unwrap_or_default();
        let mut has_left_lap = false;
        while self.is_hunting.load(Relaxed) && !seat.is_given_up.load(Relaxed) {
            let next = self.schedule.lock().next(seat.number);
            match next {
                Next::Finished => return,
                // Every wait ends at the deadline, a moment before the owner stops the hunt.
                Next::Take(_) if Instant::now() >= self.deadline() => return,
                Next::Wait => std::thread::sleep(Duration::from_millis(2)),
                Next::Take(turn) => {
                    if !turn.is_lap
                        && !std::mem::replace(&mut has_left_lap, true)
                        && self.tally.lock().enter(Phase::Hunt)
                    {
                        return;
                    }
                    let started = Instant::now();
                    self.take(&turn, seat, &ranked);
                    self.schedule.lock().end_turn(turn.operation, started.elapsed());
                }
            }
        }
    }

    pub(super) fn dice<'a>(
        &'a self,
        operation: &Operation,
        sources: &'a Sources,
        (stream, number): (usize, u64),
    ) -> Dice<'a> {
        let lessons = self.steers.then(|| self.states[operation.index].lock().lessons.clone());
        Dice {
            rng: self.generator.rng(operation, stream, number),
            sources,
            memory: sources.observes().then_some(&self.memory),
            lessons,
            fullness: 0.0,
        }
    }

    fn take(&self, turn: &Turn, seat: &Seat, ranked: &Sources) {
        let (operation, strategies) = (self.operation(turn.operation), &self.generator.brief.plan.strategies);

        let mut dice = self.dice(operation, ranked, (0, turn.number));
        let Ok(strategy) = strategies.choose_weighted(&mut dice.rng, |strategy| u32::from(strategy.share)) else {
            return;
        };
        if turn.is_lap {
            self.fresh(operation, &mut dice).and_then(|draft| self.hunt_with(draft, &[], seat, &mut dice));
            return;
        }
        let mut dice = self.dice(operation, &strategy.sources, (1, turn.number));
        // Pushing at an operation is worth more with ids that exist, whatever the strategy's own sources.
        if self.steers && strategy.kind == StrategyKind::Fuzzing && ranked.observes() {
            (dice.sources, dice.memory) = (ranked, Some(&self.memory));
        }
        if strategy.kind == StrategyKind::Sequences && self.run_series(operation, seat, &mut dice).is_some() {
            return;
        }
        let choice = if self.steers {
            self.steered(operation, strategy.kind, ranked, &mut dice)
        } else {
            self.unsteered(operation, strategy.kind, turn.number, &mut dice).map(|draft| (draft, vec![]))
        };
        choice.and_then(|(draft, pushes)| self.hunt_with(draft, &pushes, seat, &mut dice));
    }

    /// A request made from the sources alone. An operation for which there is none is closed.
    pub(super) fn fresh(&self, operation: &Operation, dice: &mut Dice) -> Option<Draft> {
        let cause = match self.generator.nominal(operation, dice) {
            Ok(draft) => return Some(draft),
            Err(cause) => cause,
        };
        if self.tally.lock().untestable(operation.index, cause) {
            self.schedule.lock().close(operation.index);
        }
        None
    }

    /// What a seed alone decides: each target in its order, then chance.
    fn unsteered(&self, operation: &Operation, kind: StrategyKind, number: u64, dice: &mut Dice) -> Option<Draft> {
        let layout = self.generator.layout(operation);
        let keep = layout.keeps.get(number as usize);
        dice.fullness = if keep.is_some() { 0.0 } else { dice.rng.random() };
        let accepted = (kind == StrategyKind::Mutation).then(|| self.accepted(operation, dice));
        let base = accepted.clone().flatten().or_else(|| self.fresh(operation, dice))?;
        let changed = match kind {
            StrategyKind::Mutation => accepted
                .flatten()
                .and_then(|_| self.next_break(operation))
                .and_then(|target| self.generator.aimed(&base, target, dice)),
            StrategyKind::Fuzzing => self.generator.fuzzed(&base, dice),
            _ => keep.and_then(|&target| self.generator.aimed(&base, target, dice)),
        };
        changed.or(Some(base))
    }

    /// Sends a draft of the hunt, and follows up on what it did.
    fn hunt_with(&self, draft: Draft, pushes: &[super::leads::Push], seat: &Seat, dice: &mut Dice) -> Option<()> {
        let is_unusual = matches!(draft.purpose, Purpose::Push | Purpose::Break(_));
        let sent = self.send(draft, Errand::Hunt, seat, dice)?;
        if self.steers && sent.step.status / 100 == 5 {
            self.note_crash(&sent.step.draft, pushes);
        }
        self.minimise_new(&sent, seat, dice);
        let is_accepted_write = sent.exchange.success().is_some()
            && matches!(sent.exchange.request.method.as_str(), "POST" | "PUT" | "PATCH");
        if self.steers && is_unusual && is_accepted_write && dice.rng.random_ratio(1, 2) {
            let read = self
                .generator
                .read_back(&sent.step, &sent.sightings, dice)
                .map(|read| Draft { after: vec![sent.step.clone()], ..read });
            read.and_then(|read| self.send(read, Errand::Hunt, seat, dice));
        }
        self.tidy(seat, dice);
        Some(())
    }

    /// Nothing, if no series applies, so that the turn goes to an ordinary request.
    fn run_series(&self, operation: &Operation, seat: &Seat, dice: &mut Dice) -> Option<()> {
        let all = self.generator.series_for(operation.index, self.users);
        let (creating, probing): (Vec<&Series>, Vec<_>) = all.into_iter().partition(|series| series.follows_creation);
        let accepted = self.accepted(operation, dice);
        let (series, first) = {
            let mut state = self.states[operation.index].lock();
            // Each in turn, since a slow creation may get only a few.
            // An id that was a lucky guess would not replay, so a probe waits a while for one that is known.
            let is_sound = |draft: &Draft| {
                state.successes >= PATIENCE_FOR_IDS
                    || (0..operation.path_parameters().len()).all(|index| draft.known(index).is_some())
            };
            let can_probe = accepted.as_ref().is_some_and(is_sound);
            let probe = probing.get(state.probes).filter(|_| can_probe).inspect(|_| state.probes += 1);
            let series = probe.or_else(|| {
                creating
                    .get(state.series % creating.len().max(1))
                    .filter(|_| accepted.is_some() || !self.steers)
                    .inspect(|_| state.series += 1)
            })?;
            (*series, accepted)
        };
        let first = first.or_else(|| self.fresh(operation, dice))?;
        let Some(first) = self
            .send(Draft { series: Some(series.name), ..first }, Errand::Step(&[]), seat, dice)
            .filter(|sent| sent.exchange.success().is_some())
        else {
            // A probe is made once, so one that never started keeps its turn.
            let mut state = self.states[operation.index].lock();
            state.probes = state.probes.saturating_sub(usize::from(!series.follows_creation));
            return Some(());
        };
        let steps = self.generator.series(series, &first.step, &first.sightings, dice);
        let Sent { exchange, step, .. } = first;
        let (mut history, mut after): (Vec<_>, Vec<Arc<_>>) = (vec![Past { exchange, user: 1 }], vec![step]);
        for draft in steps {
            let (user, is_own_delete) =
                (draft.user.unwrap_or(1), self.operation(draft.operation).method == "DELETE" && draft.user.is_none());
            let Some(sent) = self.send(Draft { after: after.clone(), ..draft }, Errand::Step(&history), seat, dice)
            else {
                break;
            };
            // The steps after a deletion are about a thing that is gone.
            if is_own_delete && sent.exchange.success().is_none() {
                break;
            }
            history.push(Past { exchange: sent.exchange, user });
            after.push(sent.step);
        }
        self.tidy(seat, dice);
        Some(())
    }
}
