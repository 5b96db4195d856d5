//! Decides which operation is next: the opening lap, then a cycle or, when steering, whichever has most left to
//! show for its cost. It reads no clock: its callers tell it the time.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::backoff::{Backoff, Pause};
use crate::exchange::Exchange;
use crate::generate::{Generator, StrategyKind};
use crate::limits;
use crate::openapi::Operation;
use crate::report::Shard;
use crate::settings::Settings;

pub(super) struct Turn {
    pub operation: usize,
    /// How many turns the operation has had.
    pub number: u64,
    pub is_lap: bool,
}

pub(super) enum Next {
    Take(Turn),
    Wait,
    Finished,
}

#[derive(Default)]
pub(super) struct OperationState {
    is_open: bool,
    /// It is another shard's, and is sent only for what it creates.
    belongs_to_other_shard: bool,
    /// How many operations lie under the resources that it creates.
    dependants: usize,
    in_flight: usize,
    hanging: usize,
    turns: u64,
    /// The turn goes to the lowest. Each turn raises it by its cost over its interest.
    accumulated_cost: f64,
    /// A running mean of a turn's seconds.
    seconds: f64,
    has_succeeded: bool,
    has_crashed: bool,
    /// Turns since it last did something new.
    fruitless: u32,
    pub pause: Pause,
}

impl OperationState {
    fn stride(&self) -> f64 {
        let patience = if self.has_succeeded { 60.0 } else { 15.0 };
        let interest = match (self.has_succeeded, self.belongs_to_other_shard, self.has_crashed) {
            (false, _, _) => 2.0,
            (true, true, _) => 0.2,
            (true, false, true) => 0.5,
            (true, false, false) => 1.0,
        };
        let interest = interest
            * (1.0 + (1.0 + self.dependants as f64).ln() / 2.0)
            * (0.25 + 0.75 / (1.0 + f64::from(self.fruitless) / patience));
        // Less than in proportion: a slow operation gets fewer requests, and still some.
        (self.seconds * 1000.0 + 3.0).powf(0.75) / interest
    }
}

pub(super) struct Scheduler {
    pub slots: Vec<OperationState>,
    pub backoff: Backoff,
    steers: bool,
    /// The stages of the lap that are left.
    lap: VecDeque<VecDeque<usize>>,
    lap_patience: Duration,
    stage_sent_at: Option<Instant>,
    open: usize,
    cursor: usize,
    turns: u64,
    most_turns: u64,
}

fn lap_stage(operation: &Operation) -> usize {
    match operation.method.as_str() {
        _ if operation.is_safe() => {
            if operation.path_parameters().is_empty() {
                0
            } else {
                2
            }
        }
        "PUT" | "PATCH" => 3,
        "DELETE" => 4,
        _ => 1,
    }
}

impl Scheduler {
    pub fn new(generator: &Generator, skip_reasons: &[Option<&str>], shard: Option<Shard>, steers: bool) -> Self {
        let (document, settings) = (&generator.document, &generator.config.settings);
        let slot = |operation: &Operation| {
            let (family, belongs_to_other_shard) =
                (document.family(operation.index), shard.is_some_and(|shard| !shard.holds(operation.index)));
            let is_open =
                skip_reasons[operation.index].is_none() && (!belongs_to_other_shard || (family.is_some() && steers));
            OperationState {
                is_open,
                belongs_to_other_shard,
                dependants: family.filter(|_| operation.method == "POST").map_or(0, |family| family.children.len() + 2),
                ..OperationState::default()
            }
        };
        let slots: Vec<_> = document.operations.iter().map(slot).collect();
        let has_lap = settings.schedule.opening_lap
            && generator.config.plan.strategies.iter().any(|strategy| strategy.kind != StrategyKind::Fuzzing);
        let stage = |stage| {
            document
                .operations
                .iter()
                .filter(|operation| slots[operation.index].is_open && lap_stage(operation) == stage)
                .map(|operation| operation.index)
                .collect()
        };
        let lap = (0..5).filter(|_| has_lap).map(stage).filter(|stage: &VecDeque<_>| !stage.is_empty()).collect();
        let most_turns = if settings.schedule.stop_after_requests && !generator.config.plan.depends_on_replies() {
            settings.schedule.requests_before_stopping
        } else {
            u64::MAX
        };
        let open = slots.iter().filter(|slot| slot.is_open).count();
        Self {
            slots,
            backoff: Backoff::new(settings),
            steers,
            lap,
            lap_patience: settings.schedule.opening_lap_patience.0,
            stage_sent_at: None,
            open,
            cursor: 0,
            turns: 0,
            most_turns,
        }
    }

    pub fn is_in_lap(&self) -> bool {
        !self.lap.is_empty()
    }

    pub fn next(&mut self, worker_number: usize, now: Instant) -> Next {
        if self.open == 0 || self.turns >= self.most_turns {
            return Next::Finished;
        }
        if worker_number >= self.backoff.limit || self.backoff.is_paused(now) {
            return Next::Wait;
        }
        let is_lap = self.is_in_lap();
        let Some(operation) = (if is_lap { self.next_of_lap(now) } else { self.next_of_hunt(now) }) else {
            return Next::Wait;
        };
        let slot = &mut self.slots[operation];
        slot.in_flight += 1;
        slot.turns += 1;
        slot.accumulated_cost += if is_lap { 0.0 } else { slot.stride() };
        self.turns += 1;
        Next::Take(Turn { operation, number: slot.turns - 1, is_lap })
    }

    /// A stage waits, within its patience, for the replies to the one before.
    fn next_of_lap(&mut self, now: Instant) -> Option<usize> {
        loop {
            if let Some(operation) = self.lap.front_mut()?.pop_front() {
                return Some(operation);
            }
            let since = *self.stage_sent_at.get_or_insert(now);
            if self.slots.iter().any(|slot| slot.in_flight > slot.hanging) && now < since + self.lap_patience {
                return None;
            }
            self.stage_sent_at = None;
            self.lap.pop_front();
        }
    }

    fn next_of_hunt(&mut self, now: Instant) -> Option<usize> {
        let is_ready = |slot: &OperationState| slot.is_open && slot.hanging == 0 && !slot.pause.holds(now);
        if !self.steers {
            let count = self.slots.len();
            let next =
                (0..count).map(|step| (self.cursor + step) % count).find(|&index| is_ready(&self.slots[index]))?;
            self.cursor = next + 1;
            return Some(next);
        }
        // No one operation gets all the slots, or one that hangs would take them before it is noticed.
        let fair_share = self.backoff.limit.div_ceil(self.open);
        let ready = self.slots.iter().enumerate().filter(|(_, slot)| is_ready(slot) && slot.in_flight < fair_share);
        ready.min_by(|a, b| a.1.accumulated_cost.total_cmp(&b.1.accumulated_cost)).map(|(index, _)| index)
    }

    pub fn end_turn(&mut self, operation: usize, took: Duration) {
        let slot = &mut self.slots[operation];
        let before = slot.stride();
        slot.in_flight -= 1;
        slot.fruitless = slot.fruitless.saturating_add(1);
        slot.seconds += (took.as_secs_f64() - slot.seconds) / (slot.turns as f64).min(4.0);
        // The turn was charged by an estimate, and is now charged by what it took.
        slot.accumulated_cost += (slot.stride() - before).max(0.0);
    }

    /// Notes a status that an operation gave for the first time.
    pub fn note_new_status(&mut self, operation: usize, status: u16) {
        let slot = &mut self.slots[operation];
        slot.fruitless = 0;
        slot.has_succeeded |= status / 100 == 2;
        slot.has_crashed |= status / 100 == 5;
    }

    /// Gives fresh hope to operations for which something now exists that did not.
    pub fn raise_priority(&mut self, operations: impl Iterator<Item = usize>) {
        for operation in operations {
            self.slots[operation].fruitless = 0;
        }
    }

    /// Takes in what a reply says about the pace.
    pub fn note(
        &mut self,
        operation: usize,
        exchange: &Exchange,
        settings: &Settings,
        now: Instant,
        deadline: Instant,
    ) {
        self.backoff.adapt(operation, exchange, settings);
        let Some(response) = exchange.response().filter(|_| settings.schedule.wait_when_told_to) else { return };
        let pause = &mut self.slots[operation].pause;
        let Some(wait) = pause.wait_for(exchange.sent_at, response, settings) else { return };
        let until = now + wait.min(limits::WAIT);
        pause.extend(now, until, deadline);
        // Two operations at once mean that the limit is the whole API's. It lasts while both do.
        if let Some(other) = self
            .slots
            .iter()
            .enumerate()
            .filter(|(index, slot)| *index != operation && slot.pause.holds(now))
            .filter_map(|(_, slot)| slot.pause.until)
            .max()
        {
            self.backoff.whole_api.extend(now, until.min(other), deadline);
            self.backoff.limit = settings.engine.min_concurrency;
        }
    }

    /// Gives an operation no more turns.
    pub fn close(&mut self, operation: usize) {
        self.open -= usize::from(std::mem::take(&mut self.slots[operation].is_open));
    }

    pub fn set_hanging(&mut self, operation: usize, is_hanging: bool) {
        let hanging = &mut self.slots[operation].hanging;
        *hanging = if is_hanging { *hanging + 1 } else { hanging.saturating_sub(1) };
    }

    /// Whether a request may go to an operation out of turn, as a step of a series does.
    pub fn is_free(&self, operation: usize, now: Instant) -> bool {
        self.slots[operation].hanging == 0 && self.paused_until(operation, now).is_none()
    }

    /// Until when the API has asked that an operation be left alone, if that is still to come.
    pub fn paused_until(&self, operation: usize, now: Instant) -> Option<Instant> {
        self.slots[operation].pause.until.max(self.backoff.whole_api.until).filter(|until| now < *until)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exchange::{Prepared, Response};
    use crate::generate::GeneratorConfig;
    use crate::openapi::Document;

    fn scheduler() -> Scheduler {
        let paths = "{'/a/{id}': {delete: {}, get: {}}, /a: {post: {}, get: {}}}";
        let document = Document::parse(&format!("{{openapi: 3.0.0, paths: {paths}}}")).unwrap();
        Scheduler::new(&Generator::new(document.into(), GeneratorConfig::default()).unwrap(), &[None; 4], None, true)
    }

    fn turns(scheduler: &mut Scheduler, count: usize, now: Instant) -> Vec<usize> {
        let turn = |_| {
            let Next::Take(turn) = scheduler.next(0, now) else { return None };
            scheduler.end_turn(turn.operation, Duration::ZERO);
            Some(turn.operation)
        };
        (0..count).filter_map(turn).collect()
    }

    #[test]
    fn the_lap_lists_creates_reads_and_then_deletes() {
        assert_eq!(turns(&mut scheduler(), 4, Instant::now()), [3, 2, 1, 0]);
    }

    #[test]
    fn one_pause_spares_its_operation_and_two_spare_the_api() {
        let (mut scheduler, now, settings) = (scheduler(), Instant::now(), Settings::default());
        let later = now + Duration::from_secs(61);
        let refusal = Response::new(429, [("retry-after", "60")].into_iter().collect(), "");
        let refusal = Exchange::new(Prepared::default(), Ok(refusal));
        turns(&mut scheduler, 5, now);
        scheduler.note(1, &refusal, &settings, now, later);
        assert!(!turns(&mut scheduler, 20, now).contains(&1));
        scheduler.note(2, &refusal, &settings, now, later);
        assert_eq!(turns(&mut scheduler, 20, now).len(), 0);
        assert!(turns(&mut scheduler, 20, later).contains(&1));
    }
}
