//! The owner of a run: it starts workers, replaces those that hang, and ends each phase on time.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use super::tally::{Halt, Phase};
use super::{Campaign, Event, Findings};
use crate::Result;
use crate::workers::Workers;

const TICK: Duration = Duration::from_millis(20);
/// A request that has waited this long gives its seat to another worker.
const PATIENCE: Duration = Duration::from_secs(2);
/// How many such requests may be waiting at once.
const MOST_STRAGGLERS: usize = 24;
/// The most of a budget that clean-up and replay may take from the hunt.
const MOST_RESERVED: f64 = 0.3;
/// How far past its budget a run may go to remove what it created.
const OVERTIME: Duration = Duration::from_secs(1);

/// One worker's place among those that may have a request in flight.
#[derive(Default)]
pub(super) struct Seat {
    pub number: usize,
    /// When its request left, in microseconds of the run; 0 between requests.
    pub since: AtomicU64,
    pub operation: AtomicUsize,
    /// Another worker has the seat now.
    pub is_given_up: AtomicBool,
    is_empty: AtomicBool,
}

struct Owner<'a> {
    campaign: Arc<Campaign>,
    workers: Workers,
    seats: Vec<Arc<Seat>>,
    events: mpsc::Receiver<Event>,
    listener: &'a mut dyn FnMut(Event),
    last_progress: Instant,
}

impl Campaign {
    /// Runs until the budget is spent or the run is stopped. Fails only if a login fails or workers cannot start.
    pub fn run(self, listener: &mut dyn FnMut(Event)) -> Result<Findings> {
        crate::interrupt::watching(&self.terms.interrupted, || self.runner.log_all_in())
            .map_err(|error| crate::Error::new(self.redactor().masked(&error.cause)))?;
        let (sender, events) = mpsc::channel();
        *self.events.lock() = Some(sender);
        let seats = self.settings().engine.max_concurrency;
        let mut owner = Owner {
            workers: Workers::new(seats + MOST_STRAGGLERS + 1)?,
            campaign: Arc::new(self),
            seats: vec![],
            events,
            listener,
            last_progress: Instant::now(),
        };
        (0..seats).for_each(|number| owner.seat(number));
        owner.hunt();
        owner.wind_up();
        let campaign = owner.campaign;
        campaign.events.lock().take();
        owner.events.try_iter().for_each(owner.listener);
        Ok(campaign.assemble(&owner.seats))
    }

    pub(super) fn micros(&self) -> u64 {
        self.terms.started.elapsed().as_micros() as u64 + 1
    }

    pub(super) fn is_interrupted(&self) -> bool {
        self.terms.interrupted.load(Relaxed)
    }
}

impl Owner<'_> {
    fn seat(&mut self, number: usize) {
        let (campaign, seat) = (self.campaign.clone(), Arc::new(Seat { number, ..Seat::default() }));
        self.seats.push(seat.clone());
        self.workers.spawn(move || {
            campaign.surviving(|| campaign.work(&seat));
            if seat.is_given_up.load(Relaxed) {
                campaign.schedule.lock().set_hanging(seat.operation.load(Relaxed), false);
            }
            seat.is_empty.store(true, Relaxed);
        });
    }

    /// Passes events on until `is_done`, or until `end`.
    fn wait(&mut self, end: Instant, mut is_done: impl FnMut(&mut Self) -> bool) {
        while Instant::now() < end && !is_done(self) {
            std::thread::sleep(TICK.min(end.saturating_duration_since(Instant::now())));
            self.events.try_iter().for_each(&mut *self.listener);
            if self.last_progress.elapsed() > TICK * 5 {
                self.last_progress = Instant::now();
                let problems = self.campaign.problems.lock().len();
                let progress = super::Progress { problems, ..self.campaign.tally.lock().progress() };
                (self.listener)(Event::Progress(progress));
            }
        }
    }

    fn hunt(&mut self) {
        let campaign = self.campaign.clone();
        let mut reserve = (Instant::now(), Duration::ZERO);
        self.wait(campaign.deadline(), |owner| {
            owner.replace_stragglers();
            if reserve.0.elapsed() > campaign.terms.budget / 100 {
                reserve = (
                    Instant::now(),
                    (campaign.time_to_clean_up() + campaign.time_to_confirm() + campaign.time_to_retest())
                        .min(campaign.terms.budget.mul_f64(MOST_RESERVED)),
                );
            }
            let is_idle = owner.seats.iter().all(|seat| seat.is_empty.load(Relaxed));
            is_idle
                || campaign.is_interrupted()
                || campaign.tally.lock().halt().is_some()
                || Instant::now() + reserve.1 >= campaign.deadline()
        });
        campaign.is_hunting.store(false, Relaxed);
        let schedule = &campaign.settings().schedule;
        let grace = if campaign.is_interrupted() {
            schedule.interrupt_grace.0
        } else {
            schedule.straggler_grace.0.min(campaign.terms.budget / 10)
        };
        self.wait(Instant::now() + grace, |owner| {
            owner.seats.iter().all(|seat| seat.is_empty.load(Relaxed) || seat.is_given_up.load(Relaxed))
        });
    }

    fn replace_stragglers(&mut self) {
        self.seats.retain(|seat| !(seat.is_empty.load(Relaxed) && seat.is_given_up.load(Relaxed)));
        let now = self.campaign.micros();
        let is_late = |seat: &&Arc<Seat>| {
            !seat.is_given_up.load(Relaxed)
                && (1..now.saturating_sub(PATIENCE.as_micros() as u64)).contains(&seat.since.load(Relaxed))
        };
        let room = (self.campaign.settings().engine.max_concurrency + MOST_STRAGGLERS).saturating_sub(self.seats.len());
        for seat in self.seats.iter().filter(is_late).take(room).cloned().collect::<Vec<_>>() {
            self.campaign.schedule.lock().set_hanging(seat.operation.load(Relaxed), true);
            seat.is_given_up.store(true, Relaxed);
            self.seat(seat.number);
        }
    }

    /// Cleans up, then replays. Each runs on a worker, so that a request that hangs cannot hold the run.
    fn wind_up(&mut self) {
        let campaign = self.campaign.clone();
        if campaign.tally.lock().halt().is_some() {
            return;
        }
        let schedule = &campaign.settings().schedule;
        let end = if campaign.is_interrupted() {
            Instant::now() + schedule.interrupt_grace.0
        } else {
            campaign.deadline().max(Instant::now())
        };
        let left = end.saturating_duration_since(Instant::now());
        let for_replay =
            if campaign.is_interrupted() { Duration::ZERO } else { campaign.time_to_confirm().min(left.mul_f64(0.6)) };
        if schedule.clean_up {
            self.phase(
                Phase::CleanUp,
                end - for_replay + if for_replay.is_zero() { OVERTIME } else { Duration::ZERO },
                Campaign::clean_up,
            );
        }
        if schedule.confirm && !campaign.is_interrupted() {
            self.phase(Phase::Replay, end + OVERTIME / 2, Campaign::confirm);
        }
        if !campaign.terms.saved.is_empty() && !campaign.is_interrupted() {
            self.phase(Phase::Replay, end + OVERTIME, Campaign::retest);
        }
        if schedule.clean_up && !campaign.ledger.lock().is_empty() && !campaign.is_interrupted() {
            self.phase(Phase::CleanUp, end + OVERTIME, Campaign::clean_up);
        }
    }

    fn phase(&mut self, phase: Phase, end: Instant, work: fn(&Campaign, Instant)) {
        let (campaign, done) = (self.campaign.clone(), Arc::new(AtomicBool::new(false)));
        let (flag, was_interrupted) = (done.clone(), campaign.is_interrupted());
        campaign.tally.lock().enter(phase);
        self.workers.spawn(move || {
            campaign.surviving(|| work(&campaign, end));
            flag.store(true, Relaxed);
        });
        // A replay that has started gets a moment to reach its own teardown.
        self.wait(end + OVERTIME / 2, |owner| {
            done.load(Relaxed) || (owner.campaign.is_interrupted() && !was_interrupted && phase == Phase::Replay)
        });
    }
}

impl Campaign {
    /// A bug of ours ends the run in order, with its reports, and not the process.
    fn surviving(&self, work: impl FnOnce()) {
        if std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).is_err() {
            self.tally.lock().stop(Halt::OwnFailure);
        }
    }
}
