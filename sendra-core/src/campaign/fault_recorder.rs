//! Counts, announces and minimises faults, and stores them in `Problems`.

use std::sync::Arc;

use parking_lot::Mutex;

use super::causes;
use super::describe::describe;
use super::event::Event;
use super::gateway::is_gateways_own;
use super::problems::{Case, Occurrence, Problems, Search};
use super::reducer::{Miss, Reducer};
use super::server_log::Trace;
use super::setup::Setup;
use super::statistics::Statistics;
use super::tracker::ResourceTracker;
use super::trigger;
use super::write_up::write_up;
use crate::exchange::Exchange;
use crate::faults::{Acceptance, Fault, Scope, Severity};
use crate::generate::{Context, Draft, Step, aim, prerequisites};

const MAX_SUSPECTS: usize = 8;
/// How many requests may go to making one smaller: for a crash, and for any other fault.
const ATTEMPTS_FOR_A_CRASH: usize = 40;
const ATTEMPTS: usize = 10;

/// What came of sending a draft.
pub(super) struct Trial {
    pub faults: Vec<Fault>,
    pub exchange: Exchange,
    pub trace: Option<Trace>,
}

/// Why a draft has no [`Trial`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum NoTrial {
    /// This draft could not be sent, or not be prepared.
    NotSent,
    /// No more can be sent, so the search has no result.
    OutOfTime,
}

/// The lock of the problems is taken before the others.
pub(super) struct FaultRecorder<'a> {
    pub setup: &'a Setup,
    pub problems: &'a Mutex<Problems>,
    pub statistics: &'a Mutex<Statistics>,
    pub tracker: &'a Mutex<ResourceTracker>,
}

impl FaultRecorder<'_> {
    fn case(&self, mut fault: Fault, draft: &Draft, exchange: &Exchange, trace: Option<&Trace>) -> Case {
        let (mut exchange, redactor) = self.setup.masked(exchange);
        for text in fault.details.iter_mut().chain([&mut fault.summary]) {
            redactor.text(text);
        }
        if let Ok(response) = &mut exchange.reply {
            response.shrink(self.setup.settings().report.most_body_bytes_kept.min(4096));
        }
        let suspects = if fault.kind.is_server_failure() { self.suspects(draft) } else { vec![] };
        let shorter = prerequisites::with_shorter_history(&self.setup.api.document, draft);
        Case { fault, draft: draft.clone(), shorter, exchange, trace: trace.cloned(), suspects, is_minimised: false }
    }

    /// The latest writes to the resources that a request is about or, if it names none, to resources of its kind. For a
    /// deletion, what still lies under its resource comes first.
    fn suspects(&self, draft: &Draft) -> Vec<Arc<Step>> {
        let own: Vec<_> = draft.history().iter().map(|step| step.serial).collect();
        let family = |operation: usize| self.setup.operation(operation).path.split('/').nth(1);
        let subject = |operation: usize| self.setup.api.document.conduct(operation).subject.as_str();
        let is_related = |write: &&Arc<Step>| {
            if own.is_empty() {
                let (subject, theirs) = (subject(draft.operation), subject(write.draft.operation));
                let is_same_kind = !subject.is_empty()
                    && !theirs.is_empty()
                    && (subject.ends_with(theirs) || theirs.ends_with(subject));
                (family(write.draft.operation) == family(draft.operation) || is_same_kind)
                    && !aim::is_ordinary(&write.draft)
            } else {
                write.draft.needs().any(|step| own.contains(&step.serial) && step.created)
            }
        };
        let tracker = self.tracker.lock();
        let removes = self.setup.api.document.conduct(draft.operation).removes && !own.is_empty();
        let mut kinds = std::collections::HashSet::new();
        let children = tracker.alive().filter(|item| removes && is_related(item) && kinds.insert(item.draft.operation));
        let mut suspects: Vec<Arc<Step>> = Vec::new();
        for write in children.chain(tracker.recent_writes.iter().rev().filter(is_related)) {
            let is_new = !own.contains(&write.serial) && suspects.iter().all(|other| other.serial != write.serial);
            if is_new && suspects.len() < MAX_SUSPECTS {
                suspects.push(write.clone());
            }
        }
        suspects
    }

    /// Counts a fault, and sorts it into a problem. `sought` is the one whose smaller forms are being tried, if any.
    pub fn note_fault(&self, mut fault: Fault, draft: &Draft, trial: &Trial, sought: Option<usize>) {
        let (exchange, trace) = (&trial.exchange, trial.trace.as_ref());
        let is_gateways = fault.kind.is_server_failure()
            && (is_gateways_own(exchange) || self.statistics.lock().outage_since().is_some());
        if is_gateways {
            let status = exchange.status().unwrap_or_default();
            (fault.severity, fault.cause) = (Severity::Warning, format!("{status} from a gateway"));
            fault.summary = format!("a gateway answered {status} in the API's place, which may have crashed or hung");
        }
        if fault.kind.scope != Scope::Series {
            self.count_fault(&fault, draft, exchange);
        }
        let mut problems = self.problems.lock();
        if let Some(entry) = sought.map(|index| &mut problems.entries[index])
            && entry.trigger.is_some()
            && entry.case.is_like(&fault, trace)
        {
            entry.count += 1;
            return;
        }
        let is_told_later = self.setup.steers && fault.kind.can_be_reduced();
        let seen = Occurrence { fault, draft, exchange, trace, is_gateways };
        let case = |seen: Occurrence| self.case(seen.fault, draft, exchange, trace);
        let new = problems.add(&self.setup.api.document, seen, self.setup.config.started.elapsed(), case);
        if let Some(index) = new.filter(|_| !is_told_later) {
            self.announce(&mut problems, index);
        }
    }

    /// Tells of an error, if it is certain and its cause is new to this run and to the baseline.
    pub fn announce(&self, problems: &mut Problems, index: usize) {
        let entry = &problems.entries[index];
        if !entry.is_certain() || entry.case.fault.severity == Severity::Warning || entry.same_as.is_some() {
            return;
        }
        let draft = &entry.case.draft;
        let step = draft.series.map(|series| format!("step {} of the series {series}", draft.after.len() + 1));
        let mut alone = [describe(self.setup, entry, &self.setup.redactor())];
        causes::mark_known(&mut alone, &self.setup.sender().options.baseline);
        let ([problem], most) = (alone, self.setup.settings().report.faults_shown_on_the_console);
        let keys = causes::keys(&problem);
        let is_new = !problem.fault.known && keys.iter().all(|key| !problems.told.contains(key));
        problems.told.extend(keys);
        problems.causes_told += usize::from(is_new);
        if is_new && problems.causes_told <= most {
            self.setup.tell(Event::Cause(problem.into(), step));
        } else if is_new && problems.causes_told == most + 1 {
            self.setup.tell(Event::MoreCauses);
        }
    }

    /// Adds a fault to the totals, and writes it up if there is room.
    pub fn count_fault(&self, fault: &Fault, draft: &Draft, exchange: &Exchange) {
        let caps = &self.setup.settings().report;
        let has_room = self.statistics.lock().add_fault(draft.operation, fault.kind, exchange.status(), caps);
        if has_room {
            let finding = write_up(self.setup, fault, draft, exchange);
            self.statistics.lock().findings.push(finding);
        }
    }

    /// Reduces a problem's request and, for a crash, finds its trigger. `ordinary` is a request that the operation
    /// accepts, and `send` sends a draft.
    pub fn minimise(
        &self,
        index: usize,
        ordinary: &Draft,
        context: &mut Context,
        send: &mut dyn FnMut(&Draft) -> Result<Trial, NoTrial>,
    ) {
        let (old, is_crash) = {
            let entry = &self.problems.lock().entries[index];
            (entry.case.clone(), entry.trigger.is_some())
        };
        let (generator, mut is_cut_short) = (&self.setup.generator, false);
        let mut try_out = |draft: &Draft| {
            let mut trial = send(draft).map_err(|why| {
                is_cut_short |= why == NoTrial::OutOfTime;
                Miss::Refused
            })?;
            let is_same = |fault: &mut Fault| {
                old.is_like(fault, trial.trace.as_ref())
                    || (old.fault.cause == "other causes" && old.fault.kind.code == fault.kind.code)
            };
            let same = trial.faults.extract_if(.., is_same).next();
            let miss = if trial.exchange.success().is_some() { Miss::Accepted } else { Miss::Refused };
            same.map(|fault| (fault, trial)).ok_or(miss)
        };
        let attempts = if is_crash { ATTEMPTS_FOR_A_CRASH } else { ATTEMPTS };
        let mut reducer = Reducer::new(old.draft.clone(), attempts, &mut try_out);
        let trigger = if is_crash {
            trigger::find(generator, ordinary, &mut reducer, context)
        } else {
            // The one change that a mutation made is the point of it.
            reducer
                .remove_optional(&generator.document, old.draft.violation().is_some() || old.draft.touched.len() == 1);
            None
        };
        let mut case = Case { is_minimised: true, ..old.clone() };
        if let Some((fault, trial)) = reducer.shown {
            let fault = if is_crash { fault } else { case.fault };
            let smaller = self.case(fault, &reducer.best, &trial.exchange, trial.trace.as_ref().or(old.trace.as_ref()));
            case = Case { suspects: case.suspects, is_minimised: true, ..smaller };
        }
        // A server that refuses a blatant value in the same place has a check, and so read this one generously.
        if case.fault.acceptance == Some(Acceptance::NoCheck)
            && aim::clearly_invalid(generator, &case.draft).is_some_and(|blatant| try_out(&blatant).is_err())
        {
            case.fault.acceptance = Some(Acceptance::Coerced);
            case.fault.severity = self.setup.settings().checks.severity(case.fault.kind, case.fault.acceptance);
        }
        if is_cut_short {
            return;
        }
        let mut problems = self.problems.lock();
        if is_crash {
            let found = trigger.map(|trigger| {
                let name = &self.setup.operation(case.draft.operation).name;
                self.setup.log(format_args!("{name}: F{} comes of {}", case.fault.kind.code, trigger.words()));
                for draft in case.shorter.iter_mut().chain([&mut case.draft]) {
                    draft.remark = format!("does not crash ({})", trigger.words());
                }
                (case, trigger)
            });
            problems.settle(&generator.document, index, found);
        } else if problems.entries[index].case.fault.acceptance == old.fault.acceptance {
            let entry = &mut problems.entries[index];
            (entry.case, entry.search) = (case, Search::Done);
        }
        if problems.entries[index].search == Search::Done {
            self.announce(&mut problems, index);
        }
    }
}
