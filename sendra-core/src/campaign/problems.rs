//! Groups faults into problems: one operation, one code, one cause.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;

use super::report::Replay;
use crate::exchange::Exchange;
use crate::faults::{Evidence, Fault, Scope, Severity};
use crate::generate::{Draft, Step};

/// Past this many causes of one kind on one operation, the rest are one problem.
const MAX_CAUSES: usize = 40;
const MAX_CAUSES_OF_A_CRASH: usize = 4;
/// Each problem holds a request, a reply and a file. Past this many, one cause of each kind has to do.
const MANY_PROBLEMS: usize = 2000;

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

pub(super) struct OpenProblem {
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

/// Lower is better: how many values come from resources that a fresh server may lack, then how many steps it needs.
type Rank = (usize, usize);

fn rank(draft: &Draft) -> Rank {
    let history = draft.history();
    let links = draft.links.iter().chain(history.iter().flat_map(|step| &step.draft.links));
    (links.filter_map(|link| link.known.source.as_ref()).filter(|step| !step.created).count(), history.len())
}

#[derive(Default)]
pub(super) struct Problems {
    /// By operation, code and cause.
    pub entries: IndexMap<(usize, u16, String), OpenProblem, rustc_hash::FxBuildHasher>,
    causes: rustc_hash::FxHashMap<(usize, u16), usize>,
    pub told: usize,
    pub warnings_told: usize,
    pub minimising: Duration,
}

impl OpenProblem {
    /// Whether it takes a value from a read, which a fresh server may answer with an empty list.
    pub fn rests_on_reads(&self) -> bool {
        rank(&self.case.draft).0 > 0
    }
    /// A fault of state or access counts only once a replay has shown it without other traffic.
    pub fn is_certain(&self) -> bool {
        self.case.fault.kind.scope != Scope::Series || self.replay == Replay::Confirmed
    }
}

/// What a fault was to the problems, with the index of its own.
pub(super) enum Added {
    New(usize),
    /// Its request is likelier to replay than the problem's was.
    Better(usize),
    Counted,
}

impl Problems {
    /// `case` is called only if the fault's request is worth keeping.
    pub fn add(
        &mut self,
        mut fault: Fault,
        draft: &Draft,
        url: &str,
        now: Duration,
        case: impl FnOnce(Fault) -> Case,
    ) -> Added {
        let (operation, code) = (draft.operation, fault.kind.code);
        let mut key = (operation, code, fault.cause.clone());
        let most = match fault.kind.evidence {
            Evidence::Crash => MAX_CAUSES_OF_A_CRASH,
            _ if self.entries.len() >= MANY_PROBLEMS => 1,
            _ => MAX_CAUSES,
        };
        if !self.entries.contains_key(&key) && self.causes.get(&(operation, code)) >= Some(&most) {
            fault.cause = "other causes".into();
            key.2.clone_from(&fault.cause);
        }
        if let Some((index, _, entry)) = self.entries.get_full_mut(&key) {
            entry.count += 1;
            // Only the first few repeats are looked at, so that a common fault costs no more than a count.
            if entry.count >= 50 || entry.replay != Replay::NotReplayed {
                return Added::Counted;
            }
            let rank = rank(draft);
            if rank < entry.rank {
                (entry.spare, entry.rank) = (Some(std::mem::replace(&mut entry.case, case(fault))), rank);
                return Added::Better(index);
            }
            if entry.spare.is_none() && fault.kind.severity == Severity::Error && url != entry.case.exchange.request.url
            {
                entry.spare = Some(case(fault));
            }
            return Added::Counted;
        }
        *self.causes.entry((operation, code)).or_default() += 1;
        let entry = OpenProblem {
            case: case(fault),
            spare: None,
            count: 1,
            first_seen: now,
            replay: Replay::NotReplayed,
            is_coerced: None,
            rank: rank(draft),
        };
        let (index, _) = self.entries.insert_full(key, entry);
        Added::New(index)
    }

    pub fn len(&self) -> usize {
        self.entries.values().filter(|entry| entry.is_certain()).count()
    }
}
