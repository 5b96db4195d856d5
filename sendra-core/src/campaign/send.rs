//! Sends one draft, and judges the reply.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::Campaign;
use super::owner::Seat;
use super::tally::Halt;
use crate::exchange::{Exchange, Stage, har};
use crate::faults::{Past, Subject};
use crate::generate::{Dice, Draft, Sighting, Step};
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
        let request = self.generator.request(&draft, &self.api.document.base_url_of(operation, &self.base_url))?;
        if !self.generator.spares_existing_data(&draft) || !self.may_send(operation, errand) {
            return None;
        }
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
            let entry = har::entry(&self.masked(exchange).0);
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
}
