//! Keeps what a reply teaches: values, accepted requests and lessons.

use std::sync::Arc;

use rand::RngExt;

use super::Campaign;
use super::send::Errand;
use crate::exchange::{Exchange, Response};
use crate::generate::{Dice, Draft, Purpose, Sighting, Step};
use crate::openapi::Operation;

/// Accepted requests that are kept, over all operations.
const MOST_ACCEPTED: usize = 6000;

impl Campaign {
    pub(super) fn learn(
        &self,
        draft: Draft,
        exchange: &Exchange,
        errand: Errand,
        dice: &mut Dice,
    ) -> (Arc<Step>, Vec<Sighting>) {
        let (operation, status) = (self.operation(draft.operation), exchange.status().unwrap_or(0));
        let is_exemplary = matches!(errand, Errand::Hunt) && self.generator.is_tame(&draft);
        if is_exemplary && draft.touched.is_empty() && !draft.links.is_empty() {
            self.memory.lock().credit(&draft, status);
        }
        if let Some(response) = exchange.response().filter(|_| is_exemplary && self.steers) {
            self.take_lesson(operation, &draft, response);
        }
        let Some(response) = exchange.success() else {
            let step = Step::new(draft, status, exchange.elapsed, false);
            self.account_for_failure(&step, exchange);
            return (step, vec![]);
        };
        let body = response.json().ok();
        let created = self.generator.has_created(&draft, status, body);
        let step = Step::new(draft, status, exchange.elapsed, created);
        let is_worth_reading = self.note_success(operation, &step, is_exemplary, dice);
        let sightings =
            if created || is_worth_reading { self.generator.observe(&step, body, &response.headers) } else { vec![] };
        self.account_for(&step, &sightings, dice);
        if is_worth_reading {
            self.memory.lock().store(sightings.clone());
        }
        (step, sightings)
    }

    /// Keeps an accepted request, and tells whether its reply should go into memory.
    fn note_success(&self, operation: &Operation, step: &Step, is_exemplary: bool, dice: &mut Dice) -> bool {
        let mut state = self.states[operation.index].lock();

        state.successes += 1;
        if !is_exemplary || operation.method == "DELETE" {
            return false;
        }
        // The first is the smallest, and stays.
        let share = (MOST_ACCEPTED / self.states.len()).max(3);
        if state.accepted.len()
            >= self
                .settings()
                .mutation
                .accepted_kept
                .clamp(1, if self.settings().is_given("mutation.acceptedKept") { usize::MAX } else { share })
        {
            let oldest_but_one = usize::from(state.accepted.len() > 1);
            state.accepted.remove(oldest_but_one);
        }
        if step.depth < 8 {
            state.accepted.push_back(Draft { after: vec![], ..step.draft.clone() });
        }
        // Later replies say less and less that is new.
        dice.memory.is_some()
            && dice.rng.random_ratio(
                if step.created { 200 } else { 20 },
                state.successes.clamp(if step.created { 200 } else { 20 }, 1000) as u32,
            )
    }

    fn take_lesson(&self, operation: &Operation, draft: &Draft, response: &Response) {
        const MOST_LESSONS: u32 = 200;
        let mut state = self.states[operation.index].lock();
        if matches!(draft.purpose, Purpose::Succeed)
            && matches!(response.status, 200..300 | 400 | 409 | 412 | 422 | 500)
            && state.lessons_taken < MOST_LESSONS
        {
            state.lessons_taken += 1;
            let is_desperate = state.successes == 0 && state.lessons_taken > 4;
            let lessons = Arc::make_mut(&mut state.lessons);
            lessons.learn(&self.generator, draft, response);
            lessons.is_desperate = is_desperate;
        }
    }
}
