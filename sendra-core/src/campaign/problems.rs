//! Groups faults into problems: one operation, one code, one cause.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;

use super::report::Replay;
use super::{Campaign, Event};
use crate::exchange::Exchange;
use crate::faults::{Fault, Scope, Severity};
use crate::generate::{Draft, Step};
use crate::report::FaultReport;

/// Past this many causes of one kind on one operation, the rest are one problem.
const MOST_CAUSES: usize = 40;
const MOST_CAUSES_OF_A_CRASH: usize = 4;
/// Each problem holds a request, a reply and a file. Past this many, one cause of each kind has to do.
const MANY_PROBLEMS: usize = 2000;
const MOST_SUSPECTS: usize = 8;

/// The best request so far that shows a problem.
#[derive(Clone)]
pub(super) struct Case {
    pub fault: Fault,
    pub draft: Draft,
    /// Masked, and cut to size.
    pub exchange: Exchange,
    /// Earlier writes that may be part of the cause, though the request takes no value from them.
    pub suspects: Vec<Arc<Step>>,
    pub is_minimised: bool,
}

pub(super) struct Entry {
    pub case: Case,
    /// Another request that showed it, in case the first does not replay.
    pub spare: Option<Case>,
    pub count: u64,
    pub first_seen: Duration,
    pub replay: Replay,
    /// For invalid data: whether the server only read it generously.
    pub is_coerced: Option<bool>,
    rank: Rank,
}

/// Lower is better: how many values come from things that a fresh server may lack, then how many steps it needs.
type Rank = (usize, usize);

fn rank(draft: &Draft) -> Rank {
    let history = draft.history();
    let links = draft.links.iter().chain(history.iter().flat_map(|step| &step.draft.links));
    (links.filter_map(|link| link.known.source.as_ref()).filter(|step| !step.created).count(), history.len())
}

#[derive(Default)]
pub(super) struct Problems {
    /// By operation, code and cause.
    pub entries: IndexMap<(usize, u16, String), Entry, rustc_hash::FxBuildHasher>,
    causes: rustc_hash::FxHashMap<(usize, u16), usize>,
    told: usize,
    warnings_told: usize,
    pub minimising: Duration,
}

impl Entry {
    /// Whether it takes a value from a read, which a fresh server may answer with an empty list.
    pub fn rests_on_reads(&self) -> bool {
        rank(&self.case.draft).0 > 0
    }
    /// A fault of state or access counts only once a replay has shown it without other traffic.
    pub fn is_certain(&self) -> bool {
        self.case.fault.kind.scope != Scope::Series || self.replay == Replay::Confirmed
    }
}

impl Problems {
    pub fn len(&self) -> usize {
        self.entries.values().filter(|entry| entry.is_certain()).count()
    }
}

impl Campaign {
    pub(super) fn case(&self, mut fault: Fault, draft: &Draft, exchange: &Exchange) -> Case {
        let (mut exchange, redactor) = self.masked(exchange);
        fault.details.iter_mut().chain([&mut fault.summary]).for_each(|text| redactor.text(text));
        exchange
            .reply
            .iter_mut()
            .for_each(|response| response.shrink(self.settings().report.most_body_bytes_kept.min(4096)));
        let suspects = if matches!(fault.kind.code, 100 | 121) { self.suspects(draft) } else { vec![] };
        Case { fault, draft: draft.clone(), exchange, suspects, is_minimised: false }
    }

    /// The latest writes to the things that a request is about or, if it names none, to things of its kind.
    fn suspects(&self, draft: &Draft) -> Vec<Arc<Step>> {
        let own: Vec<_> = draft.history().iter().map(|step| step.serial).collect();
        let family = |operation: usize| self.operation(operation).path.split('/').nth(1);
        let is_related = |write: &&Arc<Step>| match own.is_empty() {
            true => family(write.draft.operation) == family(draft.operation) && !self.generator.is_tame(&write.draft),
            false => write.draft.needs().any(|step| own.contains(&step.serial) && step.created),
        };
        self.ledger
            .lock()
            .recent_writes
            .iter()
            .rev()
            .filter(|write| !own.contains(&write.serial))
            .filter(is_related)
            .take(MOST_SUSPECTS)
            .cloned()
            .collect()
    }

    /// Counts a fault. Gives the index of its problem if that is new, or if this is a better request for it.
    pub(super) fn note_fault(&self, mut fault: Fault, draft: &Draft, exchange: &Exchange) -> Option<usize> {
        let (operation, code) = (draft.operation, fault.kind.code);
        if fault.kind.scope != Scope::Series {
            self.count_fault(&fault, draft, exchange);
        }
        let mut problems = self.problems.lock();
        let mut key = (operation, code, fault.cause.clone());
        let most = match code {
            100 => MOST_CAUSES_OF_A_CRASH,
            _ if problems.entries.len() >= MANY_PROBLEMS => 1,
            _ => MOST_CAUSES,
        };
        if !problems.entries.contains_key(&key) && problems.causes.get(&(operation, code)) >= Some(&most) {
            fault.cause = "other causes".into();
            key.2.clone_from(&fault.cause);
        }
        if let Some((index, _, entry)) = problems.entries.get_full_mut(&key) {
            entry.count += 1;
            // Only the first few repeats are looked at, so that a common fault costs no more than a count.
            let rank = (entry.count < 50 && entry.replay == Replay::NotReplayed).then(|| rank(draft))?;
            if rank < entry.rank {
                (entry.spare, entry.rank) =
                    (Some(std::mem::replace(&mut entry.case, self.case(fault, draft, exchange))), rank);
                return Some(index);
            }
            if entry.spare.is_none()
                && fault.kind.severity == Severity::Error
                && exchange.request.url != entry.case.exchange.request.url
            {
                entry.spare = Some(self.case(fault, draft, exchange));
            }
            return None;
        }
        *problems.causes.entry((operation, code)).or_default() += 1;
        let entry = Entry {
            case: self.case(fault, draft, exchange),
            spare: None,
            count: 1,
            first_seen: self.terms.started.elapsed(),
            replay: Replay::NotReplayed,
            is_coerced: None,
            rank: rank(draft),
        };
        let (index, _) = problems.entries.insert_full(key, entry);
        self.announce(&mut problems, index);
        Some(index)
    }

    /// Tells of a problem, if it is certain and the console has room.
    pub(super) fn announce(&self, problems: &mut Problems, index: usize) {
        let (entry, caps) = (&problems.entries[index], &self.settings().report);
        let (Case { fault, draft, exchange, .. }, name) =
            (&entry.case, &self.operation(entry.case.draft.operation).name);
        let is_warning = fault.kind.severity == Severity::Warning;
        if !entry.is_certain()
            || problems.told >= caps.faults_shown_on_the_console
            || (is_warning && problems.warnings_told >= caps.warnings_shown_on_the_console)
        {
            return;
        }
        let report = FaultReport::new(fault, name, exchange, &self.redactor());
        if !self.runner.options.baseline.knows(name, fault.kind.code, &fault.cause) {
            self.tell(Event::Fault(
                report.into(),
                draft.series.map(|series| format!("step {} of the series {series}", draft.after.len() + 1)),
            ));
            problems.told += 1;
            problems.warnings_told += usize::from(is_warning);
        }
    }

    /// Adds a fault to the totals, and writes it up if there is room.
    pub(super) fn count_fault(&self, fault: &Fault, draft: &Draft, exchange: &Exchange) {
        let (room, events) =
            self.tally.lock().add_fault(draft.operation, fault.kind, exchange.status(), &self.settings().report);
        events.into_iter().flatten().for_each(|event| self.tell(event));
        if room {
            let finding = self.write_up(fault, draft, exchange);
            self.tally.lock().findings.push(finding);
        }
    }
}
