//! The live loop. Workers take turns from one schedule, and build, send and judge; one owner watches the clock.
//!
//! A run has an opening lap, the hunt, the clean-up, and last the replay of each problem on the cleaned server.
//! It tells what happens through [`Event`]s, and knows no printer.

mod assemble;
mod confirm;
mod leads;
mod learn;
mod ledger;
mod minimise;
mod owner;
mod pace;
mod problems;
mod report;
mod saved;
mod schedule;
mod send;
mod steer;
mod tally;
mod totals;
mod turn;
mod wfc;
mod write_up;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::exchange::{Exchange, Redactor, har};
use crate::generate::{Generator, Hazard, Memory};
use crate::openapi::Operation;
use crate::report::{FaultReport, Shard};
use crate::request::RequestFile;
use crate::run::{Api, Runner};
use crate::settings::Settings;
use crate::{Result, coverage};
pub use report::{
    ByClass, Interval, Leftover, OperationFaults, OperationReport, Problem, Refusal, Replay, Replies, Report, State,
    Timeline, Verdict,
};

pub use saved::SavedFault;

/// The terms of one run.
#[derive(Debug, Clone)]
pub struct Terms {
    /// When the budget started.
    pub started: Instant,
    /// How long it may take in all.
    pub budget: Duration,
    /// This machine's share of the operations.
    pub shard: Option<Shard>,
    /// A HAR file for every exchange.
    pub store: Option<PathBuf>,
    /// The plan's file, for the report.
    pub plan_file: Option<PathBuf>,
    /// The settings file, for the report.
    pub settings_file: Option<PathBuf>,
    /// The faults that earlier runs saved, which this one tests again.
    pub saved: Vec<SavedFault>,
    /// Set from outside to stop early.
    pub interrupted: Arc<AtomicBool>,
}

/// What a campaign tells as it runs. Secrets are masked.
#[derive(Debug, Clone)]
pub enum Event {
    /// The first fault of a new problem, with the series that it was a step of.
    Fault(Box<FaultReport>, Option<String>),
    /// From here on, warnings are counted and not told.
    MoreWarnings,
    /// From here on, faults are counted and not told.
    MoreFaults,
    /// The state of things, several times a second.
    Progress(Progress),
}

/// How far a run has come.
#[derive(Debug, Clone, Default)]
pub struct Progress {
    /// The name of its phase.
    pub phase: &'static str,
    /// Requests so far.
    pub requests: u64,
    /// Operations that have answered 2xx.
    pub reached: usize,
    /// Distinct problems.
    pub problems: usize,
}

/// What a run leaves.
pub struct Findings {
    /// `report.json`.
    pub report: Report,
    /// What it covered.
    pub coverage: coverage::Report,
    /// A request file for each problem that has a new one.
    pub files: Vec<FaultFile>,
    /// The files of saved faults that were tested again and passed, relative to the report.
    pub fixed: Vec<String>,
    /// Those that this run could not test, and that stay.
    pub untested: Vec<String>,
    /// Why the HAR file could not be written, if so.
    pub store_error: Option<crate::Error>,
}

/// A problem as a request file.
pub struct FaultFile {
    /// Relative to the report.
    pub name: String,
    /// What is to stand above it.
    pub comment: String,
    /// Its requests.
    pub file: RequestFile,
}

/// A run that is ready to start.
pub struct Campaign {
    runner: Arc<Runner>,
    api: Arc<Api>,
    base_url: String,
    generator: Generator,
    terms: Terms,
    /// Whether replies decide what is sent next.
    steers: bool,
    /// Whether awkward values are sent in the turns of a fuzzing strategy alone, as somebody's own plan says.
    keeps_to_shares: bool,
    users: usize,
    /// For each operation, why it is never sent, if so.
    held_back: Vec<Option<&'static str>>,
    memory: Mutex<Memory>,
    schedule: Mutex<schedule::Schedule>,
    states: Vec<Mutex<steer::State>>,
    leads: Mutex<leads::Leads>,
    tally: Mutex<tally::Tally>,
    problems: Mutex<problems::Problems>,
    ledger: Mutex<ledger::Ledger>,
    /// By index into the saved faults.
    retests: Mutex<BTreeMap<usize, saved::Retest>>,
    store: Mutex<Option<har::Writer>>,
    /// With the number of secrets that it was made for.
    redactor: Mutex<(usize, Arc<Redactor>)>,
    /// Requests of the lap and the hunt, for `schedule.requestsBeforeStopping`.
    hunted: AtomicU64,
    is_hunting: AtomicBool,
    events: Mutex<Option<mpsc::Sender<Event>>>,
}

impl Campaign {
    /// Fails, having sent nothing, without an address, or on writes to another host that were not allowed.
    pub fn new(runner: Arc<Runner>, api: Arc<Api>, generator: Generator, terms: Terms) -> Result<Self> {
        let base_url = api.document.base_url(runner.options.url.as_deref())?;
        let (operations, users) = (&api.document.operations, runner.user_count());
        operations
            .iter()
            .filter(|operation| generator.is_planned(operation))
            .try_for_each(|operation| runner.guard_writes(&operation.method, &base_url))?;
        let reason = |operation: &Operation| match generator.hazard(operation, users > 0) {
            _ if !generator.is_planned(operation) => Some("the plan leaves it alone"),
            hazard => hazard.map(Hazard::reason),
        };
        let held_back: Vec<_> = operations.iter().map(reason).collect();
        let steers = runner.settings().schedule.steer && generator.brief.plan.depends_on_replies();
        let schedule = schedule::Schedule::new(&generator, &held_back, terms.shard, steers);
        let store = terms.store.as_deref().map(har::Writer::create).transpose()?;
        Ok(Self {
            keeps_to_shares: generator.brief.plan.has_own_strategies(),
            memory: Mutex::default(),
            schedule: Mutex::new(schedule),
            states: operations.iter().map(|_| Mutex::default()).collect(),
            leads: Mutex::default(),
            tally: Mutex::new(tally::Tally::new(operations.len(), &terms, runner.settings())),
            problems: Mutex::default(),
            ledger: Mutex::default(),
            retests: Mutex::default(),
            store: Mutex::new(store),
            redactor: Mutex::new((usize::MAX, Arc::default())),
            hunted: 0.into(),
            is_hunting: true.into(),
            events: Mutex::default(),
            runner,
            api,
            base_url,
            generator,
            terms,
            steers,
            users,
            held_back,
        })
    }

    /// The address that requests start with.
    pub fn base_url(&self) -> &str {
        &self.base_url
    }

    /// The operations that the plan allows and that are skipped for safety, each with the reason.
    pub fn skipped(&self) -> Vec<(&str, &str)> {
        let reasons = self
            .api
            .document
            .operations
            .iter()
            .zip(&self.held_back)
            .filter(|(operation, _)| self.generator.is_planned(operation));
        reasons.filter_map(|(operation, reason)| Some((operation.name.as_str(), (*reason)?))).collect()
    }

    fn settings(&self) -> &Settings {
        self.runner.settings()
    }

    fn operation(&self, index: usize) -> &Operation {
        self.generator.operation(index)
    }

    fn redactor(&self) -> Arc<Redactor> {
        let (generation, mut cached) = (self.runner.secrets.generation(), self.redactor.lock());
        if cached.0 != generation {
            *cached = (generation, Arc::new(self.runner.redactor()));
        }
        cached.1.clone()
    }

    /// A copy without the run's secrets or its own, and the redactor that knows both.
    fn masked(&self, exchange: &Exchange) -> (Exchange, Redactor) {
        let (redactor, mut exchange) = (self.redactor().with_named_in(exchange), exchange.clone());
        redactor.exchange(&mut exchange);
        (exchange, redactor)
    }

    fn tell(&self, event: Event) {
        // Once the owner has gone, a straggler has nobody to tell.
        self.events.lock().as_ref().map(|events| events.send(event));
    }

    fn deadline(&self) -> Instant {
        self.terms.started + self.terms.budget
    }
}
