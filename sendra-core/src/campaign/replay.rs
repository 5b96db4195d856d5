//! Replays each problem's request file, as `sendra test` would, with no other traffic.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::describe::signatures;
use super::dispatcher::Dispatcher;
use super::fault_recorder::{NoTrial, Trial};
use super::gateway::is_conclusive;
use super::problem::Replay;
use super::problems::{Case, OpenProblem, Search};
use super::server_log::Traffic;
use super::setup::Setup;
use super::tracker::LeftoverReason;
use crate::engine::StepResult;
use crate::exchange::Intent;
use crate::faults::{Evidence, Scope, Severity};
use crate::generate::{Draft, Folder, Sources, Step, compose, nominal, prerequisites};
use crate::request::RequestFile;
use crate::workers::Workers;

/// Warnings are many, and get no more than this of the budget set aside for them.
const SHARE_FOR_WARNINGS: f64 = 0.02;
/// What the runner waits in all before it believes a fault of state.
const READING_AGAIN: Duration = Duration::from_millis(800);

/// A crash is searched for its trigger here if this many replays of it fit into the time that is left. For any other
/// fault, a smaller request is only a convenience.
const ROOM_FOR_A_CRASH: u32 = 15;
const ROOM_FOR_OTHERS: u32 = 200;

/// What came of running a fault's file.
pub(super) enum Replayed {
    /// Its last request was answered by the API, or showed the fault.
    Tested(Box<Trial>),
    /// The API refused what it needs.
    NotPrepared,
    /// The server, or a gateway or rate limit before it, did not deal with it.
    Inconclusive,
}

impl Replayed {
    /// `results` are those of all the file's steps.
    pub fn of(file: &RequestFile, mut results: Vec<StepResult>) -> Self {
        results.truncate(file.requests.len());
        let is_unauthorized = |(result, step): (&StepResult, &crate::request::Request)| {
            let is_first_user = step.contract.as_ref().is_none_or(|contract| contract.user.is_none());
            is_first_user && result.exchange.as_ref().is_some_and(|exchange| exchange.status() == Some(401))
        };
        let is_dealt_with = results.iter().filter_map(|result| result.exchange.as_deref()).all(is_conclusive)
            && !results.iter().zip(&file.requests).any(is_unauthorized);
        match results.pop().and_then(|last| Some((last.judged.faults, *last.exchange?))) {
            Some((faults, exchange)) if is_dealt_with || !faults.is_empty() => {
                let faults = faults.into_iter().map(|rated| rated.fault).collect();
                Self::Tested(Trial { faults, exchange, trace: None }.into())
            }
            None if is_dealt_with => Self::NotPrepared,
            _ => Self::Inconclusive,
        }
    }
}

fn time_to_replay(entry: &OpenProblem) -> Duration {
    // Each creation is also deleted.
    let steps: Duration =
        entry.case.likeliest().history().iter().map(|step| step.elapsed * (1 + u32::from(step.created))).sum();
    (steps + entry.case.exchange.elapsed).mul_f64(1.2) + Duration::from_micros(300)
}

/// Which forms of a problem's request are tried.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Round {
    /// The request as it is.
    First,
    /// For one that did not replay: after the requests that may have prepared the ground.
    Second,
}

/// A request that got no reply in time would take as long again.
fn is_worth_replaying(entry: &OpenProblem, left: Duration) -> bool {
    entry.replay == Replay::NotReplayed && time_to_replay(entry) < left
}

/// Runs request files on the campaign's server.
#[derive(Clone, Copy)]
pub(super) struct Replayer<'a> {
    setup: &'a Setup,
    dispatcher: &'a Dispatcher,
}

impl<'a> Replayer<'a> {
    pub fn new(dispatcher: &'a Dispatcher) -> Self {
        Self { setup: &dispatcher.setup, dispatcher }
    }

    pub fn time_to_confirm(&self) -> Duration {
        let (problems, budget) = (self.dispatcher.problems.lock(), self.setup.config.budget);
        let time = |severity| {
            // A crash may need several forms tried, or the search for its trigger.
            let times = |entry: &OpenProblem| match (&entry.trigger, entry.search) {
                (Some(_), Search::Open | Search::Unrepeatable) => ROOM_FOR_A_CRASH,
                (Some(trigger), _) if trigger.is_blank() => 3,
                _ => 1,
            };
            problems
                .live()
                .filter(|(_, entry)| entry.case.fault.severity == severity && is_worth_replaying(entry, budget / 10))
                .map(|(_, entry)| time_to_replay(entry) * times(entry))
                .sum::<Duration>()
        };
        let has_series = problems.live().any(|(_, entry)| entry.case.fault.kind.scope == Scope::Series);
        let doubts = if has_series { READING_AGAIN } else { Duration::ZERO };
        if self.setup.settings().schedule.confirm {
            time(Severity::Error) + time(Severity::Warning).min(budget.mul_f64(SHARE_FOR_WARNINGS)) + doubts
        } else {
            Duration::ZERO
        }
    }

    /// The file that fails while a fault lives.
    pub fn file_for(&self, draft: &Draft, code: u16) -> Option<RequestFile> {
        let sources = Sources::default();
        let mut context = self.dispatcher.context(self.setup.operation(draft.operation), &sources, (4, 0));
        compose::compose(&self.setup.generator, draft, &Folder::document_from(0), Some(code), &mut context)
    }

    /// Only a gateway's own problem may be shown by a gateway's reply. For others the file is run again.
    fn replay(&self, draft: &Draft, code: u16, is_gateways: bool) -> Replayed {
        let Some(file) = self.file_for(draft, code) else { return Replayed::NotPrepared };
        for _ in 0..2 {
            match self.run_file(&file) {
                Replayed::Tested(trial)
                    if trial.exchange.status().is_some() && !is_conclusive(&trial.exchange) && !is_gateways => {}
                Replayed::Inconclusive => {}
                replayed => return replayed,
            }
            if self.dispatcher.scheduler.lock().paused_until(draft.operation, Instant::now()).is_some() {
                break;
            }
        }
        Replayed::Inconclusive
    }

    /// Runs a file, and adds its requests to the totals and what it leaves behind to the leftovers.
    pub fn run_file(&self, file: &RequestFile) -> Replayed {
        let (mut log_start, mut trace) = (self.setup.end_of_server_log(), None);
        let (results, leftovers) = self.setup.runner.session.replay(file, &self.setup.api, &mut |index, result| {
            if let Some(exchange) = result.exchange.as_deref().filter(|_| index + 1 == file.requests.len()) {
                trace = self.setup.trace_of(exchange, log_start, Traffic::Alone);
            }
            log_start = self.setup.end_of_server_log();
        });
        let observing = Draft { intent: Intent::Unknown, ..Draft::default() };
        for result in &results {
            let operation =
                result.outcome.operation.as_deref().and_then(|name| self.setup.api.document.operation(name));
            if let Some((operation, exchange)) = operation.zip(result.exchange.as_deref()) {
                self.dispatcher.count(operation, exchange, &observing, None);
            }
        }
        for operation in leftovers.iter().filter_map(|name| self.setup.api.document.operation(name)) {
            self.dispatcher.tracker.lock().note_leftover(operation.index, LeftoverReason::Replayed);
        }
        match Replayed::of(file, results) {
            Replayed::Tested(trial) => Replayed::Tested(Trial { trace, ..*trial }.into()),
            other => other,
        }
    }

    /// The problems that `is_wanted`, in turns by cause, so that each cause has one replayed before any has two.
    fn in_order(&self, is_wanted: impl Fn(&OpenProblem) -> bool) -> Vec<usize> {
        let problems = self.dispatcher.problems.lock();
        let mut wanted: Vec<_> = problems.live().filter(|(_, entry)| is_wanted(entry)).collect();
        wanted.sort_by_cached_key(|(_, entry)| (entry.search != Search::Done, time_to_replay(entry)));
        let (mut earlier, mut turns) = (HashMap::<_, usize>::new(), Vec::new());
        for (index, entry) in wanted {
            let fault = &entry.case.fault;
            let signature = signatures(self.setup, entry).into_iter().next().unwrap_or_else(|| fault.cause.clone());
            let turn = earlier.entry((fault.kind.code, signature)).or_default();
            *turn += 1;
            turns.push((*turn, index));
        }
        turns.sort_by_key(|(turn, _)| *turn);
        turns.into_iter().map(|(_, index)| index).collect()
    }

    pub fn confirm(&self, end: Instant) {
        let is_series = |entry: &OpenProblem| entry.case.fault.kind.scope == Scope::Series;
        let of_one_reply = |severity| {
            self.in_order(|entry| entry.case.fault.severity == severity && entry.trigger.is_none() && !is_series(entry))
        };
        let (crashes, series) = (self.in_order(|entry| entry.trigger.is_some()), self.in_order(is_series));
        let series_end = end.checked_sub(READING_AGAIN).unwrap_or(end).max(Instant::now() + Duration::from_millis(50));
        let crashes_end = if series.is_empty() { end } else { series_end };
        // Other errors go first, since they can run together, but leave crashes most of the time.
        let errors_end = if crashes.is_empty() {
            crashes_end
        } else {
            Instant::now() + crashes_end.saturating_duration_since(Instant::now()) / 3
        };
        // Crashes run alone, so that load is not their cause. Series mostly wait, each on a resource of its own.
        let workers = self.setup.settings().engine.max_concurrency;
        let each = |workers, batch, task: &(dyn Fn(usize) + Sync)| drop(Workers::map(workers, batch, task));
        let first = |index| self.confirm_one(index, Round::First, end);
        each(workers, of_one_reply(Severity::Error), &|index| self.confirm_one(index, Round::First, errors_end));
        each(1, crashes.clone(), &|index| self.confirm_one(index, Round::First, crashes_end));
        each(workers.max(4), series, &first);
        each(1, crashes.clone(), &|index| self.confirm_one(index, Round::Second, end));
        each(1, crashes, &|index| self.minimise(index, end));
        each(
            workers,
            self.in_order(|entry| entry.trigger.is_none() && entry.replay == Replay::NotReproduced),
            &|index| self.confirm_one(index, Round::Second, end),
        );
        each(workers, of_one_reply(Severity::Warning), &first);
        each(workers, self.in_order(|entry| entry.trigger.is_none()), &|index| self.minimise(index, end));
    }

    /// The forms of a request that may show its fault alone, the likeliest first.
    fn candidates(&self, entry: &OpenProblem, round: Round) -> Vec<Case> {
        let (case, generator) = (&entry.case, &self.setup.generator);
        let as_case = |draft| Case { draft, shorter: None, ..case.clone() };
        let after = |steps: &[Arc<Step>]| {
            let draft = Draft { after: [&case.draft.after, steps].concat(), ..case.draft.clone() };
            prerequisites::with_shorter_history(&generator.document, &draft).unwrap_or(draft)
        };
        // Leftovers may let a request about a listed resource replay here and not on a fresh server.
        let moved = entry.trigger.as_ref().and_then(|_| prerequisites::on_new_resources(generator, &case.draft));
        if round == Round::First {
            // What has worked and now crashes by itself does so over stored data, which a fresh server lacks.
            let has_worked = self.dispatcher.statistics.lock().operations[case.draft.operation].by_class.success > 0;
            let is_over_stored_data = has_worked
                && entry.trigger.as_ref().is_some_and(|trigger| trigger.is_blank())
                && case.draft.needs().next().is_none()
                && self.setup.operation(case.draft.operation).path_parameters().is_empty()
                && !case.suspects.is_empty();
            let likelier = [
                is_over_stored_data.then(|| after(&case.suspects)),
                moved.filter(|_| entry.rests_on_reads()),
                case.shorter.clone(),
            ];
            return likelier.into_iter().flatten().chain([case.draft.clone()]).map(as_case).collect();
        }
        // A fault may not need the resources that a list showed, which the cleaned server no longer has.
        let mut unlisted = case.draft.clone();
        unlisted.links.retain(|link| link.known.source.as_ref().is_some_and(|step| step.created));
        let mut drafts = Vec::from_iter((unlisted.links.len() < case.draft.links.len()).then_some(unlisted));
        // Each earlier write that may have set the trap, then all of them.
        drafts.extend(
            case.suspects.chunks(1).take(3).chain((case.suspects.len() > 1).then_some(&case.suspects[..])).map(after),
        );
        // Another worker may have deleted one of its resources just before it.
        let undos = case.draft.history().into_iter().rev().filter_map(|step| step.undo.get().cloned());
        let deletions = undos.take(if entry.trigger.is_some() { 2 } else { 0 });
        drafts.extend(deletions.map(|undo| after(&[Step::new(undo, 204, Duration::ZERO, false)])));
        drafts.extend(moved.filter(|_| !entry.rests_on_reads()));
        let spare =
            entry.spare.iter().map(|spare| Case { draft: spare.likeliest().clone(), shorter: None, ..spare.clone() });
        spare.chain(drafts.into_iter().map(as_case)).collect()
    }

    fn confirm_one(&self, index: usize, round: Round, end: Instant) {
        let problems = self.dispatcher.problems.lock();
        let entry = &problems.entries[index];
        let (case, is_gateways, takes) = (entry.case.clone(), entry.is_gateways, time_to_replay(entry));
        let has_time = || !self.setup.is_interrupted() && Instant::now() + takes < end;
        let is_due = entry.replay == if round == Round::First { Replay::NotReplayed } else { Replay::NotReproduced };
        if !is_due || !has_time() {
            return;
        }
        let candidates = self.candidates(entry, round);
        drop(problems);
        let operations = case.draft.history().into_iter().map(|step| step.draft.operation);
        if !operations.chain([case.draft.operation]).all(|operation| self.dispatcher.wait_until_allowed(operation, end))
        {
            return;
        }
        let kind = case.fault.kind;
        let (mut confirmed, mut replay) = (None, Replay::NotReproduced);
        // Only the request as it was can speak against a fault. Failing that, it stands as it was seen.
        let unsettled = if round == Round::First { Replay::NotReplayed } else { Replay::NotReproduced };
        for candidate in candidates {
            if !has_time() {
                replay = unsettled;
                break;
            }
            let mut replayed = self.replay(&candidate.draft, kind.code, is_gateways);
            // A proxy or a busy database fails whatever comes after a crash, so that must happen twice in a row.
            if kind.evidence == Evidence::GatewayError
                && matches!(&replayed, Replayed::Tested(trial) if !trial.faults.is_empty())
            {
                replayed = self.replay(&candidate.draft, kind.code, is_gateways);
            }
            match replayed {
                Replayed::Tested(trial) if !trial.faults.is_empty() => {
                    (confirmed, replay) = (Some(Case { trace: trial.trace, ..candidate }), Replay::Confirmed);
                    break;
                }
                Replayed::Inconclusive => {
                    replay = unsettled;
                    break;
                }
                Replayed::Tested(_) | Replayed::NotPrepared => {}
            }
        }
        let name = &self.setup.operation(case.draft.operation).name;
        self.setup.log(format_args!("{name}: F{} {}", kind.code, replay.describe()));
        let mut problems = self.dispatcher.problems.lock();
        let entry = &mut problems.entries[index];
        entry.replay = replay;
        let Some(confirmed) = confirmed else { return };
        entry.case = confirmed.clone();
        if kind.scope == Scope::Series {
            let count = entry.count;
            self.dispatcher.recorder().announce(&mut problems, index);
            drop(problems);
            for _ in 0..count {
                self.dispatcher.recorder().count_fault(&confirmed.fault, &confirmed.draft, &confirmed.exchange);
            }
        }
    }

    /// Reduces a confirmed problem that the hunt did not, if there is time.
    fn minimise(&self, index: usize, end: Instant) {
        let problems = self.dispatcher.problems.lock();
        let (entry, left) = (&problems.entries[index], end.saturating_duration_since(Instant::now()));
        let is_urgent = entry.trigger.is_some() && entry.search != Search::Presumed;
        let has_time = time_to_replay(entry) * if is_urgent { ROOM_FOR_A_CRASH } else { ROOM_FOR_OTHERS } < left;
        let (operation, kind) = (self.setup.operation(entry.case.draft.operation), entry.case.fault.kind);
        let is_due = entry.replay == Replay::Confirmed && !entry.case.is_minimised && !entry.is_gateways;
        drop(problems);
        if !is_due || !has_time || !kind.can_be_reduced() {
            return;
        }
        let sources = Sources::default();
        let mut context = self.dispatcher.context(operation, &sources, (3, index as u64));
        // Its file creates again whatever it names.
        let accepted = self.dispatcher.feedback.of(operation.index).accepted.front().cloned();
        let Some(ordinary) =
            accepted.or_else(|| nominal::generate(&self.setup.generator, operation, &mut context).ok())
        else {
            return;
        };
        self.dispatcher.recorder().minimise(index, &ordinary, &mut context, &mut |draft| {
            if Instant::now() >= end || self.setup.is_interrupted() {
                return Err(NoTrial::OutOfTime);
            }
            match self.replay(draft, kind.code, false) {
                Replayed::Tested(trial) => Ok(*trial),
                Replayed::NotPrepared => Err(NoTrial::NotSent),
                Replayed::Inconclusive => Err(NoTrial::OutOfTime),
            }
        });
    }
}
