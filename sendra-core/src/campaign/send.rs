//! Sends one draft, judges the reply, and learns from it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rand::RngExt;
use serde_json::Value;

use super::Campaign;
use super::owner::Seat;
use super::tally::Halt;
use crate::exchange::{Exchange, Response, Stage, har};
use crate::faults::{Past, Subject};
use crate::generate::{Dice, Draft, Purpose, Sighting, Step};
use crate::openapi::Operation;
use crate::request::Scope;
use crate::run::Call;

/// Why a request is sent.
#[derive(Clone, Copy)]
pub(super) enum Errand<'a> {
    Hunt,
    /// A step of a series, after these.
    Step(&'a [Past]),
    /// A smaller form of a request that showed a fault.
    Minimise,
    CleanUp,
}

pub(super) struct Sent {
    pub exchange: Exchange,
    pub step: Arc<Step>,
    /// What the reply showed, if it created something.
    pub sightings: Vec<Sighting>,
    /// The code and cause of each fault.
    pub faults: Vec<(u16, String)>,
    /// The problems that this request was the first to show.
    pub new_problems: Vec<usize>,
}

/// A reply that is a list, or wraps one, with nothing in it.
fn is_empty_list(body: &Value) -> bool {
    let lists = || body.as_object().into_iter().flat_map(serde_json::Map::values).filter_map(Value::as_array);
    body.as_array().map_or_else(|| lists().next().is_some() && lists().all(Vec::is_empty), Vec::is_empty)
}

impl Campaign {
    fn may_send(&self, operation: &Operation, errand: Errand) -> bool {
        let schedule = &self.settings().schedule;
        let is_out_of_turn = !matches!(errand, Errand::Hunt);
        let is_allowed = self.held_back[operation.index].is_none()
            && (!is_out_of_turn || self.schedule.lock().is_free(operation.index));
        // A series that has begun is finished, so that a plan's count of requests is all that can cut it short.
        is_allowed
            && (matches!(errand, Errand::CleanUp)
                || (self.is_hunting.load(Relaxed)
                    && (!schedule.stop_after_requests || self.count_request(schedule.requests_before_stopping))))
    }

    fn count_request(&self, most: u64) -> bool {
        let is_within = self.hunted.fetch_add(1, Relaxed) < most;
        self.is_hunting.fetch_and(is_within, Relaxed);
        is_within
    }

    /// Nothing, if it was not sent.
    pub(super) fn send(&self, draft: Draft, errand: Errand, seat: &Seat, dice: &mut Dice) -> Option<Sent> {
        let operation = self.operation(draft.operation);
        let request = self.generator.request(&draft, &self.base_url).filter(|_| self.may_send(operation, errand))?;
        let scope = Scope::new(&self.runner.options.environment, &self.runner.secrets);
        if !seat.is_given_up.load(Relaxed) {
            seat.operation.store(operation.index, Relaxed);
        }
        seat.since.store(self.micros(), Relaxed);
        let result = self.runner.exchange(&Call::new(&request, &scope, Some(&self.api), Some(operation)), None);
        seat.since.store(0, Relaxed);
        let exchange =
            result.map_err(|cause| self.tally.lock().stop(Halt::CannotSend(self.redactor().masked(&cause)))).ok()?.0;
        match exchange.reply.as_ref().map_err(|none| none.stage) {
            Err(Stage::Unsendable) => return None,
            // There is no point in hammering a port where nothing listens.
            Err(Stage::Unreachable) => std::thread::sleep(Duration::from_millis(20)),
            _ => {}
        }
        let earlier = if let Errand::Step(history) = errand { Some(history) } else { None };
        let subject =
            Subject::new(&self.api.document, operation, &exchange).in_series(draft.user.unwrap_or(1), earlier);
        if exchange.request.method == operation.method {
            self.api.coverage.record_for(&self.api.document, operation, &exchange, subject.inputs());
        }
        let judgement = self.settings().checks.judge(&subject, None);
        self.count(operation, &exchange, &draft, Some(&judgement));
        self.schedule.lock().note(operation.index, &exchange, self.settings(), self.deadline());
        let faults = judgement.faults.iter().map(|fault| (fault.kind.code, fault.cause.clone())).collect();
        let new_problems =
            judgement.faults.into_iter().filter_map(|fault| self.note_fault(fault, &draft, &exchange)).collect();
        let (step, sightings) = self.learn(draft, &exchange, errand, dice);
        Some(Sent { exchange, step, sightings, faults, new_problems })
    }

    /// Adds an exchange to the totals and to the store.
    pub(super) fn count(
        &self,
        operation: &Operation,
        exchange: &Exchange,
        draft: &Draft,
        judgement: Option<&crate::faults::Judgement>,
    ) {
        if self.terms.store.is_some() {
            let mut masked = exchange.clone();
            self.redactor().exchange(&mut masked);
            let entry = har::entry(&masked);
            self.store.lock().iter_mut().for_each(|store| store.add(&entry));
        }
        let is_new = self.tally.lock().add(operation, exchange, draft, judgement);
        if let Some(status) = exchange.status().filter(|_| is_new) {
            let mut schedule = self.schedule.lock();
            schedule.note_new_status(operation.index, status);
            let family = self.api.document.family(operation.index).filter(|_| status / 100 == 2);
            schedule.encourage(family.into_iter().flat_map(|family| {
                [family.read, family.replace, family.amend, family.delete]
                    .into_iter()
                    .flatten()
                    .chain(family.children.iter().copied())
            }));
        }
    }

    fn learn(&self, draft: Draft, exchange: &Exchange, errand: Errand, dice: &mut Dice) -> (Arc<Step>, Vec<Sighting>) {
        let (operation, status) = (self.operation(draft.operation), exchange.status().unwrap_or(0));
        let is_exemplary = matches!(errand, Errand::Hunt) && self.generator.is_tame(&draft);
        if is_exemplary && draft.touched.is_empty() && !draft.links.is_empty() {
            self.memory.lock().credit(&draft, status);
        }
        if let Some(response) = exchange.response().filter(|_| is_exemplary && self.steers) {
            self.take_lesson(operation, &draft, response);
        }
        let Some(response) = exchange.success() else {
            return (Step::new(draft, status, exchange.elapsed, false), vec![]);
        };
        let body = response.json().ok();
        let created = self.generator.has_created(&draft, status, body);
        let step = Step::new(draft, status, exchange.elapsed, created);
        let is_worth_reading = self.note_success(operation, &step, body, is_exemplary, dice);
        let sightings = if created || is_worth_reading {
            self.generator.observe(&step, body, response.headers.get("location"))
        } else {
            vec![]
        };
        self.account_for(&step, &sightings, dice);
        if is_worth_reading {
            self.memory.lock().store(sightings.clone());
        }
        (step, sightings)
    }

    /// Keeps an accepted request, and tells whether its reply should go into memory.
    fn note_success(
        &self,
        operation: &Operation,
        step: &Step,
        body: Option<&Value>,
        is_exemplary: bool,
        dice: &mut Dice,
    ) -> bool {
        let is_first_read = operation.method == "GET"
            && operation.path_parameters().is_empty()
            && !self.ledger.lock().has_seen_a_write();
        let mut state = self.states[operation.index].lock();
        state.was_empty_at_first |= is_first_read
            && state.successes == 0
            && step.draft.parameters.iter().all(Option::is_none)
            && body.is_some_and(is_empty_list);
        state.successes += 1;
        if !is_exemplary || operation.method == "DELETE" {
            return false;
        }
        // The first is the smallest, and stays.
        if state.accepted.len() >= self.settings().mutation.accepted_kept.max(1) {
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
