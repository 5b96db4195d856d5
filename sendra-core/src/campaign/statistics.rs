//! The counts of a run, and the signs that it should stop.

use std::collections::BTreeMap;
use std::time::{Duration, Instant, SystemTime};

use super::config::CampaignConfig;
use super::event::Progress;
use super::gateway::Outage;
use super::report::Interval;
use super::report_sections::ByClass;
use super::write_up_format::WriteUp;
use crate::engine::Judged;
use crate::exchange::{Exchange, Intent, Prepared, Stage};
use crate::faults::Kind;
use crate::generate::Draft;
use crate::openapi::Operation;
use crate::settings::{self, Settings};

/// Connections have been refused for this long, so nothing is there.
const SILENCE: Duration = Duration::from_secs(1);
/// This many 401s in a row, after other answers, mean that the credentials no longer work.
const LOCKED_OUT: u64 = 200;
const MAX_IN_FLIGHT_NAMED: usize = 16;
/// A request that broke off did not kill a server which then gave this many replies.
const OUTLIVED: u64 = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    Lap,
    Hunt,
    CleanUp,
    Replay,
}

impl Phase {
    pub fn name(self) -> &'static str {
        ["opening lap", "hunt", "clean-up", "replay"][self as usize]
    }
}

/// Why a run stops before its time.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Halt {
    LapRefused,
    LockedOut,
    NothingAnswers,
    ServerDied,
    /// Only the gateway in front of it still answers.
    DiedBehindGateway,
    CannotSend(String),
    OwnFailure,
}

#[derive(Default, Clone)]
pub(super) struct OperationStatistics {
    pub by_class: ByClass,
    pub statuses: BTreeMap<u16, u64>,
    /// For each status that refused a valid request: how often, and one such reply.
    pub refusals: BTreeMap<u16, (u64, String)>,
    /// Why no request could be made, and how often that was so.
    pub untestable: Option<(String, u32)>,
    pub unjudged: BTreeMap<(u16, &'static str), u64>,
}

pub(super) struct FaultCount {
    pub count: u64,
    pub written: u64,
    pub first: SystemTime,
    pub last: SystemTime,
}

pub(super) struct PhaseStatistics {
    pub started: SystemTime,
    pub finished: SystemTime,
    pub by_class: ByClass,
    /// For each operation that it reached, whether that answered 2xx.
    pub operations: rustc_hash::FxHashMap<usize, bool>,
}

pub(super) struct Statistics {
    pub operations: Vec<OperationStatistics>,
    pub phases: BTreeMap<Phase, PhaseStatistics>,
    pub intervals: Vec<Interval>,
    pub interval: Duration,
    pub faults: BTreeMap<(usize, u16), FaultCount>,
    /// By code and class of status.
    pub faults_by_status: BTreeMap<(u16, Option<u16>), u64>,
    pub findings: Vec<WriteUp>,
    pub with_nothing_wrong: u64,
    pub busy: Duration,
    /// The requests whose connection broke lately, each with the count of replies at that time.
    pub last_in_flight: Vec<(u64, Prepared)>,
    pub last_failure: String,
    started: Instant,
    phase: Phase,
    stops_on_refused_lap: bool,
    requests: u64,
    answered: u64,
    reached: usize,
    unauthorized: (u64, u64),
    silent_since: Option<Instant>,
    halt: Option<Halt>,
    outage: Option<Outage>,
    write_ups: usize,
}

impl Statistics {
    pub fn new(operations: usize, config: &CampaignConfig, settings: &Settings) -> Self {
        let intervals = settings.report.timeline_intervals.clamp(1, 10_000);
        let (phases, faults, faults_by_status, findings, last_in_flight, last_failure) = Default::default();
        Self {
            operations: vec![OperationStatistics::default(); operations],
            intervals: vec![Interval::default(); intervals],
            interval: (config.budget / intervals as u32).max(Duration::from_millis(1)),
            started: config.started,
            phase: Phase::Lap,
            stops_on_refused_lap: settings.schedule.stop_when_the_opening_lap_is_refused,
            with_nothing_wrong: 0,
            busy: Duration::ZERO,
            requests: 0,
            answered: 0,
            reached: 0,
            unauthorized: (0, 0),
            silent_since: None,
            halt: None,
            outage: None,
            write_ups: 0,
            phases,
            faults,
            faults_by_status,
            findings,
            last_in_flight,
            last_failure,
        }
    }

    pub fn progress(&self) -> Progress {
        Progress { phase: self.phase.name(), requests: self.requests, reached: self.reached, ..Progress::default() }
    }

    /// Moves to a phase, and tells whether the run has to stop.
    pub fn enter(&mut self, phase: Phase) -> bool {
        if (self.phase, phase) == (Phase::Lap, Phase::Hunt)
            && self.stops_on_refused_lap
            && self.requests > 0
            && self.unauthorized.0 == self.requests
        {
            self.stop(Halt::LapRefused);
        }
        self.phase = if phase == Phase::Hunt { self.phase.max(phase) } else { phase };
        self.halt.is_some()
    }

    pub fn stop(&mut self, halt: Halt) {
        self.halt.get_or_insert(halt);
    }

    pub fn halt(&self) -> Option<&Halt> {
        self.halt.as_ref()
    }

    /// Why the run stopped early or, if it did not, what the last replies say of the server.
    pub fn ending(&self) -> Option<Halt> {
        match &self.halt {
            Some(halt) => Some(halt.clone()),
            None if self.silent_since.is_some() && self.answered > 0 => Some(Halt::ServerDied),
            None => self.outage_since().map(|_| self.halt_for_outage()),
        }
    }

    /// When the replies began that seem to come from a gateway with nothing behind it.
    pub fn outage_since(&self) -> Option<Instant> {
        self.outage.as_ref().filter(|outage| outage.is_likely()).map(|outage| outage.since)
    }

    fn halt_for_outage(&self) -> Halt {
        if self.answered > 0 { Halt::DiedBehindGateway } else { Halt::NothingAnswers }
    }

    /// Notes that no request could be made for an operation, and tells whether to give it up.
    pub fn untestable(&mut self, operation: usize, cause: String) -> bool {
        let statistics = &mut self.operations[operation];
        let (_, times) = statistics.untestable.get_or_insert((cause, 0));
        *times += 1;
        *times >= 3 && statistics.by_class.total() == 0
    }

    /// Counts an exchange, and tells whether its status is new for its operation.
    pub fn add(
        &mut self,
        operation: &Operation,
        exchange: &Exchange,
        draft: &Draft,
        judgement: Option<&Judged>,
    ) -> bool {
        let (status, now) = (exchange.status(), exchange.sent_at + exchange.elapsed);
        if Outage::may_explain(exchange) {
            self.watch_outage(operation.index, exchange);
        } else {
            self.watch(exchange, draft);
        }
        self.requests += 1;
        self.busy += exchange.elapsed;
        self.with_nothing_wrong +=
            u64::from(status.is_some() && judgement.is_none_or(|judgement| judgement.faults.is_empty()));
        let phase = self.phases.entry(self.phase).or_insert_with(|| PhaseStatistics {
            started: exchange.sent_at,
            finished: now,
            by_class: ByClass::default(),
            operations: Default::default(),
        });
        phase.finished = now;
        phase.by_class.add(status);
        *phase.operations.entry(operation.index).or_default() |= exchange.success().is_some();
        let interval = (self.started.elapsed().div_duration_f64(self.interval) as usize).min(self.intervals.len() - 1);
        let (statistics, interval) = (&mut self.operations[operation.index], &mut self.intervals[interval]);
        let is_own_method = exchange.request.method == operation.method;
        let is_first_success = is_own_method && exchange.success().is_some() && statistics.by_class.success == 0;
        interval.by_class.add(status);
        interval.operations_reached += usize::from(is_first_success);
        self.reached += usize::from(is_first_success);
        // A probe with another method says nothing about whether the operation itself works.
        statistics.by_class.add(if is_own_method { status } else { status.map(|status| status.max(300)) });
        for &key in judgement.iter().flat_map(|judgement| &judgement.unjudged) {
            *statistics.unjudged.entry(key).or_default() += 1;
        }
        let Some(response) = exchange.response().filter(|_| is_own_method) else { return false };
        if matches!(draft.intent, Intent::Acceptable) && statistics.by_class.success == 0 {
            let (times, sample) = statistics.refusals.entry(response.status).or_default();
            *times += 1;
            if times.is_power_of_two() {
                *sample = crate::text::cut(response.text().trim(), 300).into_owned();
            }
        }
        let times = statistics.statuses.entry(response.status).or_default();
        *times += 1;
        *times == 1
    }

    fn watch_outage(&mut self, operation: usize, exchange: &Exchange) {
        if self.outage.is_none() {
            self.last_in_flight.clear();
            self.last_failure = format!("every reply is {}, as from a gateway", exchange.status().unwrap_or_default());
        }
        let outage = self.outage.get_or_insert_with(|| Outage::starting_with(exchange));
        outage.add(operation, exchange);
        if outage.began_after(exchange) && self.last_in_flight.len() < MAX_IN_FLIGHT_NAMED {
            self.last_in_flight.push((self.answered, exchange.request.clone()));
        }
        if outage.is_certain() {
            self.stop(self.halt_for_outage());
        }
    }

    fn watch(&mut self, exchange: &Exchange, draft: &Draft) {
        match &exchange.reply {
            Ok(response) => {
                self.answered += 1;
                // A straggler's reply, or one from just before the end, does not mean that the server lives.
                if self.silent_since.is_none_or(|since| since.elapsed() > exchange.elapsed) && self.halt.is_none() {
                    self.silent_since = None;
                    self.last_in_flight.retain(|(answered, _)| self.answered < answered + OUTLIVED);
                }
                if self.halt.is_none() {
                    self.outage.take_if(|outage| !outage.began_after(exchange));
                }
                let (total, in_a_row) = &mut self.unauthorized;
                if draft.user.is_none() {
                    (*total, *in_a_row) =
                        if response.status == 401 { (*total + 1, *in_a_row + 1) } else { (*total, 0) };
                }
                if self.unauthorized.1 >= LOCKED_OUT && self.reached > 0 {
                    self.stop(Halt::LockedOut);
                }
            }
            Err(none) if none.stage == Stage::Unreachable => {
                self.last_failure.clone_from(&none.reason);
                if self.silent_since.get_or_insert_with(Instant::now).elapsed() >= SILENCE {
                    self.stop(if self.answered > 0 { Halt::ServerDied } else { Halt::NothingAnswers });
                }
            }
            Err(none) => {
                self.last_failure.clone_from(&none.reason);
                if none.stage == Stage::Broken && self.last_in_flight.len() < MAX_IN_FLIGHT_NAMED {
                    self.last_in_flight.push((self.answered, exchange.request.clone()));
                }
            }
        }
    }

    /// Counts a fault, and tells whether there is room to write it up.
    pub fn add_fault(&mut self, operation: usize, kind: &Kind, status: Option<u16>, caps: &settings::Report) -> bool {
        let now = SystemTime::now();
        let counts = self.faults.entry((operation, kind.code)).or_insert(FaultCount {
            count: 0,
            written: 0,
            first: now,
            last: now,
        });

        let has_room =
            counts.written < caps.write_ups_per_operation_and_kind as u64 && self.write_ups < caps.write_ups_in_total;
        (counts.count, counts.written, counts.last) = (counts.count + 1, counts.written + u64::from(has_room), now);
        *self.faults_by_status.entry((kind.code, status.map(|status| status / 100))).or_default() += 1;
        self.write_ups += usize::from(has_room);
        has_room
    }
}
