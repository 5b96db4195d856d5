//! Owns the scheduler, feedback, statistics, problems and tracker. It sends each draft through the engine, and hands
//! the exchange to them.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::fault_recorder::{FaultRecorder, Trial};
use super::feedback::Feedback;
use super::problems::Problems;
use super::scheduler::Scheduler;
use super::server_log::Traffic;
use super::setup::Setup;
use super::statistics::{Halt, Statistics};
use super::tracker::ResourceTracker;
use super::worker_status::WorkerStatus;
use crate::engine::{Call, Judged, Occasion, judge};
use crate::exchange::{Exchange, Stage, har};
use crate::faults::Past;
use crate::generate::{Context, Draft, Observation, Sources, Step, aim, extract_values, undo, wire};
use crate::openapi::Operation;
use crate::request::Scope;

/// There is no point in hammering an address where nothing works.
const PAUSE_WHEN_DEAD: Duration = Duration::from_millis(20);

/// Why a request is sent.
#[derive(Clone, Copy)]
pub(super) enum Reason<'a> {
    Hunt,
    /// A step of a series, after these.
    Step(&'a [Past]),
    /// A smaller form of the request of this problem.
    Minimise(usize),
    CleanUp,
}

pub(super) struct Sent {
    pub trial: Trial,
    pub step: Arc<Step>,
    /// What the reply showed, if it created something.
    pub observations: Vec<Observation>,
}

/// Owns the parts that workers share. No lock is held while a request is sent, and only the [`FaultRecorder`]
/// holds two of them at once.
pub(super) struct Dispatcher {
    pub setup: Setup,
    pub scheduler: Mutex<Scheduler>,
    pub feedback: Feedback,
    pub statistics: Mutex<Statistics>,
    pub problems: Mutex<Problems>,
    pub tracker: Mutex<ResourceTracker>,
    pub store: Mutex<Option<har::Writer>>,
    pub is_hunting: AtomicBool,
    /// Requests of the lap and the hunt, for `schedule.requestsBeforeStopping`.
    hunted: AtomicU64,
}

impl Dispatcher {
    pub fn new(setup: Setup) -> crate::Result<Self> {
        let operations = setup.api.document.operations.len();
        Ok(Self {
            scheduler: Mutex::new(Scheduler::new(
                &setup.generator,
                &setup.skip_reasons,
                setup.config.shard,
                setup.steers,
            )),
            feedback: Feedback::new(operations),
            statistics: Mutex::new(Statistics::new(operations, &setup.config, setup.settings())),
            problems: Mutex::default(),
            tracker: Mutex::default(),
            store: Mutex::new(setup.config.store.as_deref().map(har::Writer::create).transpose()?),
            is_hunting: true.into(),
            hunted: 0.into(),
            setup,
        })
    }

    pub fn recorder(&self) -> FaultRecorder<'_> {
        FaultRecorder {
            setup: &self.setup,
            problems: &self.problems,
            statistics: &self.statistics,
            tracker: &self.tracker,
        }
    }

    pub fn context<'a>(
        &'a self,
        operation: &Operation,
        sources: &'a Sources,
        (stream, number): (usize, u64),
    ) -> Context<'a> {
        let hints = self.setup.steers.then(|| self.feedback.of(operation.index).hints.clone());
        Context {
            rng: self.setup.generator.rng(operation, stream, number),
            sources,
            pool: sources.observes().then_some(&self.feedback.pool),
            hints,
            optional_chance: 0.0,
        }
    }

    /// Waits until an operation may be sent to again. False, at once, if that is only after `end`.
    pub fn wait_until_allowed(&self, operation: usize, end: Instant) -> bool {
        let Some(until) = self.scheduler.lock().paused_until(operation, Instant::now()) else { return true };
        if until < end {
            std::thread::sleep(until.saturating_duration_since(Instant::now()));
        }
        until < end
    }

    fn may_send(&self, operation: &Operation, reason: Reason) -> bool {
        let schedule = &self.setup.settings().schedule;
        let is_out_of_turn = !matches!(reason, Reason::Hunt);
        let is_allowed = self.setup.skip_reasons[operation.index].is_none()
            && (!is_out_of_turn || self.scheduler.lock().is_free(operation.index, Instant::now()));
        // A series that has begun is finished, so that a plan's count of requests is all that can cut it short.
        is_allowed
            && (matches!(reason, Reason::CleanUp)
                || (self.is_hunting.load(Relaxed)
                    && (!schedule.stop_after_requests || self.count_request(schedule.requests_before_stopping))))
    }

    fn count_request(&self, most: u64) -> bool {
        let is_within = self.hunted.fetch_add(1, Relaxed) < most;
        self.is_hunting.fetch_and(is_within, Relaxed);
        is_within
    }

    /// Nothing, if it was not sent.
    pub fn send(
        &self,
        draft: Draft,
        reason: Reason,
        worker_status: &WorkerStatus,
        context: &mut Context,
    ) -> Option<Sent> {
        let operation = self.setup.operation(draft.operation);
        let request = wire::request(
            &self.setup.generator.document,
            &draft,
            &self.setup.api.document.base_url_of(operation, &self.setup.base_url),
        )?;
        if !self.setup.generator.spares_existing_data(&draft) || !self.may_send(operation, reason) {
            return None;
        }
        let scope = Scope::new(&self.setup.sender().options.environment, &self.setup.sender().secrets);
        if !worker_status.is_given_up.load(Relaxed) {
            worker_status.operation.store(operation.index, Relaxed);
        }
        let log_start = self.setup.end_of_server_log();
        worker_status.since.store(self.setup.micros(), Relaxed);
        let result = self.setup.sender().exchange(
            &Call {
                logins: Some(&self.setup.runner.session),
                ..Call::new(&request, &scope, Some(&self.setup.api), Some(operation))
            },
            None,
        );
        worker_status.since.store(0, Relaxed);
        let exchange = result
            .map_err(|cause| self.statistics.lock().stop(Halt::CannotSend(self.setup.redactor().masked(&cause))))
            .ok()?
            .exchange;
        match exchange.reply.as_ref().map_err(|none| none.stage) {
            Err(Stage::Unsendable) => return None,
            Err(Stage::Unreachable) => std::thread::sleep(PAUSE_WHEN_DEAD),
            _ => {}
        }
        let earlier = if let Reason::Step(history) = reason { Some(history) } else { None };
        let occasion = Occasion { operation: Some(operation), user: draft.user.unwrap_or(1), earlier, saved_for: None };
        let judged = judge(&self.setup.api, &self.setup.sender().options, &exchange, occasion);
        self.count(operation, &exchange, &draft, Some(&judged));
        self.back_off(operation, &exchange);

        let faults: Vec<_> = judged.faults.into_iter().map(|rated| rated.fault).collect();
        let trace = self.setup.trace_of(&exchange, log_start, Traffic::Parallel);
        let trial = Trial { faults, exchange, trace };
        let sought = if let Reason::Minimise(index) = reason { Some(index) } else { None };
        for fault in &trial.faults {
            self.recorder().note_fault(fault.clone(), &draft, &trial, sought);
        }
        if trial.exchange.status() >= Some(502) && self.statistics.lock().outage_since().is_some() {
            std::thread::sleep(PAUSE_WHEN_DEAD);
        }
        let (step, observations) = self.learn(draft, &trial.exchange, reason, context);
        Some(Sent { trial, step, observations })
    }

    /// Adds an exchange to the totals and to the store.
    pub fn count(&self, operation: &Operation, exchange: &Exchange, draft: &Draft, judgement: Option<&Judged>) {
        if self.setup.config.store.is_some() {
            let entry = har::entry(&self.setup.masked(exchange).0);
            if let Some(store) = &mut *self.store.lock() {
                store.add(&entry);
            }
        }
        let is_new = self.statistics.lock().add(operation, exchange, draft, judgement);
        if let Some(status) = exchange.status().filter(|_| is_new) {
            self.setup.log(format_args!("{}: first {status}", operation.name));
            let mut scheduler = self.scheduler.lock();
            scheduler.note_new_status(operation.index, status);
            let family = self.setup.api.document.family(operation.index).filter(|_| status / 100 == 2);
            scheduler.raise_priority(family.into_iter().flat_map(|family| {
                [family.read, family.replace, family.amend, family.delete]
                    .into_iter()
                    .flatten()
                    .chain(family.children.iter().copied())
            }));
        }
    }

    fn back_off(&self, operation: &Operation, exchange: &Exchange) {
        let (mut scheduler, now) = (self.scheduler.lock(), Instant::now());
        let (limit, was_paused) = (scheduler.backoff.limit, scheduler.paused_until(operation.index, now).is_some());
        scheduler.note(operation.index, exchange, self.setup.settings(), now, self.setup.deadline());
        let (new_limit, paused_until) = (scheduler.backoff.limit, scheduler.paused_until(operation.index, now));
        drop(scheduler);
        if new_limit < limit {
            self.setup
                .log(format_args!("the API is slow or refuses, so requests in flight go from {limit} to {new_limit}"));
        }
        if !was_paused && let Some(until) = paused_until {
            self.setup.log(format_args!("{}: paused for {:.1?}, as the API asks", operation.name, until - now));
        }
    }

    /// Passes a reply on to the feedback and the tracker.
    fn learn(
        &self,
        draft: Draft,
        exchange: &Exchange,
        reason: Reason,
        context: &mut Context,
    ) -> (Arc<Step>, Vec<Observation>) {
        let (generator, document) = (&self.setup.generator, &self.setup.api.document);
        let (operation, status) = (self.setup.operation(draft.operation), exchange.status().unwrap_or(0));
        let is_exemplary = matches!(reason, Reason::Hunt) && aim::is_ordinary(&draft);
        if is_exemplary && draft.touched.is_empty() && !draft.links.is_empty() {
            self.feedback.pool.lock().credit(&draft, status);
        }
        if is_exemplary
            && self.setup.steers
            && let Some(response) = exchange.response()
        {
            self.feedback.take_hints(generator, operation, &draft, response);
        }
        let Some(response) = exchange.success() else {
            let step = Step::new(draft, status, exchange.elapsed, false);
            self.tracker.lock().note_failure(document, &step, exchange);
            return (step, vec![]);
        };
        let body = response.json().ok();
        let created = extract_values::has_created(document, &draft, status, body);
        let step = Step::new(draft, status, exchange.elapsed, created);
        let is_worth_reading = self.feedback.note_success(generator, operation, &step, is_exemplary, context);
        let observations = if created || is_worth_reading {
            extract_values::observe(document, &step, body, &response.headers)
        } else {
            vec![]
        };
        undo::plan_undo(generator, &step, &observations, context);
        self.tracker.lock().note_success(document, &step);
        if is_worth_reading {
            self.feedback.pool.lock().store(observations.clone());
        }
        (step, observations)
    }
}
