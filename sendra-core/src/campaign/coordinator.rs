//! A campaign, and its coordinator: the thread that starts workers, replaces those that hang, and ends each phase on
//! time.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use super::clean_up::Cleaner;
use super::config::CampaignConfig;
use super::dispatcher::Dispatcher;
use super::event::{Event, Progress};
use super::output::Output;
use super::previous_release::PreviousRelease;
use super::problem_list::ProblemList;
use super::replay::Replayer;
use super::report_builder::ReportBuilder;
use super::retest::{Retester, Retests};
use super::setup::Setup;
use super::statistics::{Halt, Phase};
use super::worker::work;
use super::worker_status::WorkerStatus;
use crate::Result;
use crate::generate::Generator;
use crate::run::{Api, Options, Runner};
use crate::workers::Workers;

const TICK: Duration = Duration::from_millis(20);
/// A request that has waited this long gives its slot to another worker.
const PATIENCE: Duration = Duration::from_secs(2);
/// How many such requests may be waiting at once.
const MAX_STRAGGLERS: usize = 24;
/// The most of a budget that clean-up and replay may take from the hunt.
const MAX_RESERVED: f64 = 0.3;
/// How far past its budget a run may go to remove what it created.
const OVERTIME: Duration = Duration::from_secs(1);

struct Coordinator<'a> {
    dispatcher: Arc<Dispatcher>,
    retests: Arc<Retests>,
    workers: Workers,
    worker_statuses: Vec<Arc<WorkerStatus>>,
    events: mpsc::Receiver<Event>,
    listener: &'a mut dyn FnMut(Event),
    last_progress: Instant,
}

/// A run that is ready to start.
pub struct Campaign {
    dispatcher: Arc<Dispatcher>,
    previous: Option<PreviousRelease>,
    events: mpsc::Receiver<Event>,
}

impl Campaign {
    /// The options that a campaign's [`Runner`] needs: its limits are those of the `engine` settings.
    pub fn options(options: Options) -> Options {
        let jobs = Some(options.settings.engine.max_concurrency);
        // Its requests read no variable for their address, so neither may those of its login.
        Options { jobs, uses_engine_limits: true, ignores_base_url_variable: true, ..options }
    }

    /// Fails, having sent nothing, without an address, or on writes to another host that were not allowed.
    pub fn new(runner: Arc<Runner>, api: Arc<Api>, generator: Generator, config: CampaignConfig) -> Result<Self> {
        let (sender, events) = mpsc::channel();
        let dispatcher = Dispatcher::new(Setup::new(runner, api, generator, config, sender)?)?;
        Ok(Self { dispatcher: Arc::new(dispatcher), previous: None, events })
    }

    /// Has the files of new problems run on the previous release, at this address. Fails if nothing answers there.
    pub fn compare_with(&mut self, url: &str) -> Result<()> {
        let setup = &self.dispatcher.setup;
        let previous = PreviousRelease::new(setup, url)?;
        crate::interrupt::watching(&setup.config.interrupted, || previous.greet())?;
        self.previous = Some(previous);
        Ok(())
    }

    /// The address that requests start with.
    pub fn base_url(&self) -> &str {
        &self.dispatcher.setup.base_url
    }

    /// The operations that the plan allows and that are skipped for safety, each with the reason.
    pub fn skipped(&self) -> Vec<(&str, &str)> {
        let setup = &self.dispatcher.setup;
        let planned = setup.api.document.operations.iter().filter(|operation| setup.generator.is_planned(operation));
        planned.filter_map(|operation| Some((operation.name.as_str(), setup.skip_reasons[operation.index]?))).collect()
    }

    /// Runs until the budget is spent or the run is stopped. Fails only if a login fails or workers cannot start.
    pub fn run(self, listener: &mut dyn FnMut(Event)) -> Result<Output> {
        let setup = &self.dispatcher.setup;
        crate::interrupt::watching(&setup.config.interrupted, || setup.runner.session.log_all_in())
            .map_err(|error| crate::Error::new(setup.redactor().masked(&error.cause)))?;
        let concurrency = setup.settings().engine.max_concurrency;
        let mut coordinator = Coordinator {
            workers: Workers::new(concurrency + MAX_STRAGGLERS + 1)?,
            dispatcher: self.dispatcher.clone(),
            retests: Arc::default(),
            worker_statuses: vec![],
            events: self.events,
            listener,
            last_progress: Instant::now(),
        };
        for number in 0..concurrency {
            coordinator.start_worker(number);
        }
        coordinator.hunt();
        coordinator.wind_up();
        let mut problems = ProblemList::new(&self.dispatcher, &coordinator.retests);
        if let Some(previous) = &self.previous {
            crate::interrupt::watching(&setup.config.interrupted, || problems.compare_with(previous, &self.dispatcher));
        }
        for event in coordinator.events.try_iter() {
            (coordinator.listener)(event);
        }
        Ok(ReportBuilder::new(&self.dispatcher).assemble(&coordinator.worker_statuses, problems))
    }
}

fn clean_up(dispatcher: &Dispatcher, end: Instant) {
    Cleaner::new(dispatcher).clean_up(end);
}

/// A bug of ours ends the run in order, with its reports, and not the process.
fn run_catching_panics(dispatcher: &Dispatcher, task: impl FnOnce()) {
    if std::panic::catch_unwind(std::panic::AssertUnwindSafe(task)).is_err() {
        dispatcher.statistics.lock().stop(Halt::OwnFailure);
    }
}

impl Coordinator<'_> {
    fn start_worker(&mut self, number: usize) {
        let (dispatcher, worker_status) =
            (self.dispatcher.clone(), Arc::new(WorkerStatus { number, ..WorkerStatus::default() }));
        self.worker_statuses.push(worker_status.clone());
        self.workers.spawn(move || {
            run_catching_panics(&dispatcher, || work(&dispatcher, &worker_status));
            if worker_status.is_given_up.load(Relaxed) {
                dispatcher.scheduler.lock().set_hanging(worker_status.operation.load(Relaxed), false);
            }
            worker_status.has_ended.store(true, Relaxed);
        });
    }

    /// Passes events on until `is_done`, or until `end`.
    fn wait(&mut self, end: Instant, mut is_done: impl FnMut(&mut Self) -> bool) {
        while Instant::now() < end && !is_done(self) {
            std::thread::sleep(TICK.min(end.saturating_duration_since(Instant::now())));
            for event in self.events.try_iter() {
                (self.listener)(event);
            }
            if self.last_progress.elapsed() > TICK * 5 {
                self.last_progress = Instant::now();
                let problems = self.dispatcher.problems.lock();
                let (errors, warnings) = (problems.causes_told, problems.warnings());
                drop(problems);
                let progress = Progress { errors, warnings, ..self.dispatcher.statistics.lock().progress() };
                (self.listener)(Event::Progress(progress));
            }
        }
    }

    fn hunt(&mut self) {
        let dispatcher = self.dispatcher.clone();
        let mut reserve = (Instant::now(), Duration::ZERO);
        self.wait(dispatcher.setup.deadline(), |coordinator| {
            coordinator.replace_stragglers();
            if reserve.0.elapsed() > dispatcher.setup.config.budget / 100 {
                let time_to_clean_up = dispatcher
                    .tracker
                    .lock()
                    .time_to_clean_up(dispatcher.setup.settings(), dispatcher.setup.config.budget);
                reserve = (
                    Instant::now(),
                    (time_to_clean_up
                        + Replayer::new(&dispatcher).time_to_confirm()
                        + Retester::new(&dispatcher).time_to_retest())
                    .min(dispatcher.setup.config.budget.mul_f64(MAX_RESERVED)),
                );
            }
            let is_idle = coordinator.worker_statuses.iter().all(|worker_status| worker_status.has_ended.load(Relaxed));
            is_idle
                || dispatcher.setup.is_interrupted()
                || dispatcher.statistics.lock().halt().is_some()
                || Instant::now() + reserve.1 >= dispatcher.setup.deadline()
        });
        dispatcher.setup.log(format_args!("the hunt ends, with {:.1?} set aside for clean-up and replay", reserve.1));
        dispatcher.is_hunting.store(false, Relaxed);
        let schedule = &dispatcher.setup.settings().schedule;
        let grace = if dispatcher.setup.is_interrupted() {
            schedule.interrupt_grace.0
        } else {
            schedule.straggler_grace.0.min(dispatcher.setup.config.budget / 10)
        };
        self.wait(Instant::now() + grace, |coordinator| {
            coordinator
                .worker_statuses
                .iter()
                .all(|worker_status| worker_status.has_ended.load(Relaxed) || worker_status.is_given_up.load(Relaxed))
        });
    }

    fn replace_stragglers(&mut self) {
        self.worker_statuses.retain(|worker_status| {
            !(worker_status.has_ended.load(Relaxed) && worker_status.is_given_up.load(Relaxed))
        });
        let now = self.dispatcher.setup.micros();
        let is_late = |worker_status: &&Arc<WorkerStatus>| {
            !worker_status.is_given_up.load(Relaxed)
                && (1..now.saturating_sub(PATIENCE.as_micros() as u64)).contains(&worker_status.since.load(Relaxed))
        };
        let room = (self.dispatcher.setup.settings().engine.max_concurrency + MAX_STRAGGLERS)
            .saturating_sub(self.worker_statuses.len());
        for worker_status in self.worker_statuses.iter().filter(is_late).take(room).cloned().collect::<Vec<_>>() {
            self.dispatcher.scheduler.lock().set_hanging(worker_status.operation.load(Relaxed), true);
            let waiting = &self.dispatcher.setup.operation(worker_status.operation.load(Relaxed)).name;
            self.dispatcher
                .setup
                .log(format_args!("{waiting}: no reply after {PATIENCE:?}, so another worker takes its slot"));
            worker_status.is_given_up.store(true, Relaxed);
            self.start_worker(worker_status.number);
        }
    }

    /// Cleans up, then replays. Each runs on a worker, so that a request that hangs cannot hold the run.
    fn wind_up(&mut self) {
        let dispatcher = self.dispatcher.clone();
        if dispatcher.statistics.lock().halt().is_some() {
            return;
        }
        let schedule = &dispatcher.setup.settings().schedule;
        let end = if dispatcher.setup.is_interrupted() {
            Instant::now() + schedule.interrupt_grace.0
        } else {
            dispatcher.setup.deadline().max(Instant::now())
        };
        let left = end.saturating_duration_since(Instant::now());
        let for_replay = if dispatcher.setup.is_interrupted() {
            Duration::ZERO
        } else {
            Replayer::new(&dispatcher).time_to_confirm().min(left.mul_f64(0.6))
        };
        if schedule.clean_up {
            self.phase(
                Phase::CleanUp,
                end - for_replay + if for_replay.is_zero() { OVERTIME } else { Duration::ZERO },
                clean_up,
            );
        }
        if schedule.confirm && !dispatcher.setup.is_interrupted() {
            self.phase(Phase::Replay, end + OVERTIME / 2, |dispatcher, end| Replayer::new(dispatcher).confirm(end));
        }
        if !dispatcher.setup.config.saved.is_empty() && !dispatcher.setup.is_interrupted() {
            let retests = self.retests.clone();
            self.phase(Phase::Replay, end + OVERTIME, move |dispatcher, end| {
                Retester::new(dispatcher).retest(end, &retests);
            });
        }
        if schedule.clean_up && !dispatcher.tracker.lock().is_empty() && !dispatcher.setup.is_interrupted() {
            self.phase(Phase::CleanUp, end + OVERTIME, clean_up);
        }
    }

    fn phase(&mut self, phase: Phase, end: Instant, task: impl FnOnce(&Dispatcher, Instant) + Send + 'static) {
        let (dispatcher, done) = (self.dispatcher.clone(), Arc::new(AtomicBool::new(false)));
        let (flag, was_interrupted) = (done.clone(), dispatcher.setup.is_interrupted());
        dispatcher.setup.log(format_args!("{} begins", phase.name()));
        dispatcher.statistics.lock().enter(phase);
        self.workers.spawn(move || {
            run_catching_panics(&dispatcher, || task(&dispatcher, end));
            flag.store(true, Relaxed);
        });
        // A replay that has started gets a moment to reach its own teardown.
        self.wait(end + OVERTIME / 2, |coordinator| {
            done.load(Relaxed)
                || (coordinator.dispatcher.setup.is_interrupted() && !was_interrupted && phase == Phase::Replay)
        });
    }
}
