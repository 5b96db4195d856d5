//! Sorts faults into problems: one operation, one code, one cause and, for a crash, one trigger.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::problem::Replay;
use super::server_log::Trace;
use super::trigger::Trigger;
use crate::exchange::Exchange;
use crate::faults::{Acceptance, Fault, Scope, Severity};
use crate::generate::{Draft, Step};
use crate::openapi::Document;

/// Past this many causes of one kind on one operation, the rest are one problem.
const MAX_CAUSES: usize = 40;
/// Each problem holds a request, a reply and a file. Past this many, one cause of each kind has to do.
const MANY_PROBLEMS: usize = 2000;
/// How many crashes of one operation may wait for their triggers at once.
const MAX_WAITING: usize = 3;
/// After this many searches that found no new trigger in an operation, ever fewer of its crashes get one.
const MAX_FRUITLESS: u32 = 8;

/// The best request so far that shows a problem.
#[derive(Clone)]
pub(super) struct Case {
    pub fault: Fault,
    pub draft: Draft,
    /// The same after fewer requests, which is tried first.
    pub shorter: Option<Draft>,
    /// Masked, and cut to size.
    pub exchange: Exchange,
    pub trace: Option<Trace>,
    /// Earlier writes that may be part of the cause, though the request takes no value from them.
    pub suspects: Vec<Arc<Step>>,
    pub is_minimised: bool,
}

/// A fault, and the request that showed it.
pub(super) struct Occurrence<'a> {
    pub fault: Fault,
    pub draft: &'a Draft,
    pub exchange: &'a Exchange,
    pub trace: Option<&'a Trace>,
    pub is_gateways: bool,
}

/// How far the search for a problem's smallest request has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Search {
    Open,
    /// It looks like a trigger that has been found in other operations, so others go first.
    Presumed,
    /// The same request did not crash a second time.
    Unrepeatable,
    Done,
}

pub(super) struct OpenProblem {
    pub case: Case,
    /// Another request that showed it, in case the first does not replay.
    pub spare: Option<Case>,
    /// For a crash. Until the search is done, it is a guess.
    pub trigger: Option<Trigger>,
    pub search: Search,
    /// The problem that it turned out to be.
    pub same_as: Option<usize>,
    pub is_gateways: bool,
    pub count: u64,
    pub first_seen: Duration,
    pub replay: Replay,
}

/// Lower is better: how many values come from resources that a fresh server may lack, then how many steps it needs.
fn rank(draft: &Draft) -> (usize, usize) {
    let history = draft.history();
    let links = draft.links.iter().chain(history.iter().flat_map(|step| &step.draft.links));
    (links.filter_map(|link| link.known.source.as_ref()).filter(|step| !step.created).count(), history.len())
}

impl Case {
    /// The draft that is likeliest to show it on a fresh server.
    pub fn likeliest(&self) -> &Draft {
        self.shorter.as_ref().unwrap_or(&self.draft)
    }

    /// Whether another crash got the same reply and, as far as is known, the same trace.
    pub fn is_like(&self, fault: &Fault, trace: Option<&Trace>) -> bool {
        let traces = self.trace.as_ref().zip(trace).filter(|(own, other)| own.has_stack && other.has_stack);
        (self.fault.kind.code, &self.fault.cause) == (fault.kind.code, &fault.cause)
            && traces.is_none_or(|(own, other)| own.raised == other.raised)
    }
}

impl OpenProblem {
    /// Whether it takes a value from a read, which a fresh server may answer with an empty list.
    pub fn rests_on_reads(&self) -> bool {
        rank(self.case.likeliest()).0 > 0
    }

    /// A fault of state or access, and a gateway's reply, count only once a replay has shown them without other traffic.
    pub fn is_certain(&self) -> bool {
        (self.case.fault.kind.scope != Scope::Series && !self.is_gateways) || self.replay == Replay::Confirmed
    }

    /// Whether a fault shows more harm than this problem has so far. A probe that found coercion outranks a guess.
    fn is_outdone_by(&self, fault: &Fault) -> bool {
        let is_stored = |fault: &Fault| fault.acceptance == Some(Acceptance::Stored);
        (is_stored(fault) && !is_stored(&self.case.fault))
            || (fault.severity < self.case.fault.severity && self.search != Search::Done)
    }
}

/// The crashes of one operation with one code.
#[derive(Default)]
struct Crashes {
    problems: Vec<usize>,
    unexplained: u64,
    fruitless: u32,
}

#[derive(Default)]
pub(super) struct Problems {
    pub entries: Vec<OpenProblem>,
    /// By operation, code and cause.
    by_cause: FxHashMap<(usize, u16, String), usize>,
    causes: FxHashMap<(usize, u16), usize>,
    crashes: FxHashMap<(usize, u16), Crashes>,
    /// The errors whose smallest request is yet to be looked for, the newest last.
    waiting: Vec<usize>,
    /// The keys of the causes that have been told of.
    pub told: HashSet<(u16, String)>,
    pub causes_told: usize,
    pub minimising: Duration,
}

impl Problems {
    /// Gives the index of a new problem. `case` is called only if the fault's request is worth keeping.
    pub fn add(
        &mut self,
        document: &Document,
        mut seen: Occurrence,
        now: Duration,
        case: impl FnOnce(Occurrence) -> Case,
    ) -> Option<usize> {
        let is_crash = seen.fault.kind.is_server_failure() && !seen.is_gateways;
        let known = if is_crash { self.problem_of_crash(document, &seen) } else { self.problem_of_cause(&mut seen) };
        if let Some(index) = known {
            self.add_to(index, seen, case);
            return None;
        }
        let (index, key) = (self.entries.len(), (seen.draft.operation, seen.fault.kind.code));
        let found = || {
            self.live()
                .filter(|(_, entry)| entry.search == Search::Done)
                .filter_map(|(_, entry)| entry.trigger.as_ref())
        };
        let trigger = is_crash.then(|| Trigger::guess(document, seen.draft, found()));
        let is_presumed = trigger.as_ref().is_some_and(|guess| {
            let signatures = |trigger: &Trigger| trigger.signatures(&document.operations[key.0]);
            guess.is_shared() && found().filter(|other| signatures(other) == signatures(guess)).count() > 1
        });
        if is_crash {
            self.crashes.entry(key).or_default().problems.push(index);
        } else {
            *self.causes.entry(key).or_default() += 1;
            self.by_cause.insert((key.0, key.1, seen.fault.cause.clone()), index);
        }
        if seen.fault.severity == Severity::Error && seen.fault.kind.can_be_reduced() {
            self.waiting.push(index);
        }
        self.entries.push(OpenProblem {
            is_gateways: seen.is_gateways,
            case: case(seen),
            spare: None,
            trigger,
            search: if is_presumed { Search::Presumed } else { Search::Open },
            same_as: None,
            count: 1,
            first_seen: now,
            replay: Replay::NotReplayed,
        });
        Some(index)
    }

    fn problem_of_cause(&self, seen: &mut Occurrence) -> Option<usize> {
        let (operation, code) = (seen.draft.operation, seen.fault.kind.code);
        let known = self.by_cause.get(&(operation, code, seen.fault.cause.clone()));
        let most = if self.entries.len() >= MANY_PROBLEMS { 1 } else { MAX_CAUSES };
        if known.is_some() || self.causes.get(&(operation, code)) < Some(&most) {
            return known.copied();
        }
        seen.fault.cause = "other causes".into();
        self.by_cause.get(&(operation, code, seen.fault.cause.clone())).copied()
    }

    /// The problem whose trigger a crash meets or, if no new search is due, the one that it most likely belongs to.
    fn problem_of_crash(&mut self, document: &Document, seen: &Occurrence) -> Option<usize> {
        let crashes = self.crashes.get_mut(&(seen.draft.operation, seen.fault.kind.code))?;
        let all = crashes.problems.iter().map(|&index| (index, &self.entries[index]));
        let alike: Vec<_> = all.filter(|(_, entry)| entry.case.is_like(&seen.fault, seen.trace)).collect();
        let triggers = || alike.iter().filter_map(|(index, entry)| Some((*index, entry.trigger.as_ref()?)));
        if let Some(index) = Trigger::first_met(document, seen.draft, triggers()) {
            return Some(index);
        }
        crashes.unexplained += 1;
        let waiting = alike.iter().filter(|(_, entry)| entry.search == Search::Open).count();
        let is_worth_it =
            alike.is_empty() || crashes.fruitless < MAX_FRUITLESS || crashes.unexplained.is_power_of_two();
        if is_worth_it && waiting < MAX_WAITING && crashes.problems.len() < MAX_CAUSES {
            return None;
        }
        let blank = triggers().find(|(_, trigger)| trigger.is_blank());
        blank.or(triggers().next_back()).map(|(index, _)| index).or(crashes.problems.last().copied())
    }

    fn add_to(&mut self, index: usize, seen: Occurrence, case: impl FnOnce(Occurrence) -> Case) {
        let index = self.entries[index].same_as.unwrap_or(index);
        let entry = &mut self.entries[index];
        entry.count += 1;
        if entry.replay != Replay::NotReplayed {
            return;
        }
        let is_outdone = entry.is_outdone_by(&seen.fault);
        // Only the first few repeats are looked at, so that a common fault costs no more than a count.
        if (entry.count >= 50 && !is_outdone) || seen.fault.severity > entry.case.fault.severity {
            return;
        }
        let is_error = seen.fault.severity == Severity::Error;
        if is_outdone || (entry.trigger.is_none() && rank(seen.draft) < rank(&entry.case.draft)) {
            let can_be_reduced = seen.fault.kind.can_be_reduced();
            let old = std::mem::replace(&mut entry.case, case(seen));
            (entry.spare, entry.search) = ((!is_outdone).then_some(old), Search::Open);
            if is_error && can_be_reduced && !self.waiting.contains(&index) {
                self.waiting.push(index);
            }
        } else if is_error
            && seen.exchange.request.url != entry.case.exchange.request.url
            && entry.spare.as_ref().is_none_or(|spare| rank(seen.draft) < rank(&spare.draft))
        {
            entry.spare = Some(case(seen));
        }
    }

    /// The newest error that waits for its smallest request, since the resources that it names most likely still exist.
    pub fn take_waiting(&mut self, even_presumed: bool) -> Option<usize> {
        let open = self.waiting.iter().rposition(|&index| self.entries[index].search == Search::Open);
        Some(self.waiting.remove(open.or(self.waiting.len().checked_sub(1).filter(|_| even_presumed))?))
    }

    /// Takes the result of a search for a crash's trigger. Nothing means that the crash did not come again.
    pub fn settle(&mut self, document: &Document, index: usize, found: Option<(Case, Trigger)>) {
        let key = (self.entries[index].case.draft.operation, self.entries[index].case.fault.kind.code);
        let crashes = self.crashes.entry(key).or_default();
        let Some((case, trigger)) = found else {
            self.entries[index].search = Search::Unrepeatable;
            crashes.fruitless += 1;
            return;
        };
        let identity = |trigger: &Trigger| trigger.signatures(&document.operations[key.0]).into_iter().next();
        let twin = crashes.problems.iter().copied().find(|&other| {
            let entry = &self.entries[other];
            let is_settled = other != index && entry.search == Search::Done && entry.same_as.is_none();
            is_settled
                && entry.case.is_like(&case.fault, case.trace.as_ref())
                && entry.trigger.as_ref().and_then(identity) == identity(&trigger)
        });
        let entry = &mut self.entries[index];
        (entry.case, entry.trigger, entry.search, entry.same_as) = (case, Some(trigger), Search::Done, twin);
        let Some(twin) = twin else { return };
        crashes.fruitless += 1;
        let (count, case, replay) = (entry.count, entry.case.clone(), entry.replay);
        let twin = &mut self.entries[twin];
        twin.count += count;
        if replay == Replay::Confirmed && twin.replay != Replay::Confirmed {
            (twin.case, twin.replay) = (case, replay);
        } else if twin.spare.as_ref().is_none_or(|spare| !spare.is_minimised || rank(&case.draft) < rank(&spare.draft))
        {
            twin.spare = Some(case);
        }
    }

    /// The problems that have not turned out to be another.
    pub fn live(&self) -> impl Iterator<Item = (usize, &OpenProblem)> {
        self.entries.iter().enumerate().filter(|(_, entry)| entry.same_as.is_none())
    }

    pub fn warnings(&self) -> usize {
        self.live().filter(|(_, entry)| entry.is_certain() && entry.case.fault.severity == Severity::Warning).count()
    }
}
