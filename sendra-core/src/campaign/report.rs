//! `report.json`, with RESTest's keys and ours. The totals follow from the lists, so shards add up.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::write_up::with_kind;
use crate::Result;
use crate::faults::{self, Severity};
use crate::report::Shard;
use crate::report::{FaultReport, KindReport, NotChecked, RequestReport, ResponseReport, Unjudged};
use crate::settings::Entry;

/// How a run ended. Of two that apply, the earlier here wins.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    /// This program went wrong.
    InternalFailure,
    /// It was interrupted.
    Stopped,
    /// The API answered 401 to the whole opening lap, or came to answer it to everything.
    Unauthorized,
    /// No request was sent, or none that was meant to succeed did.
    NothingTested,
    /// Nothing at the address spoke HTTP.
    NothingAnswered,
    /// It found an error that the baseline lacks, or the server died.
    ErrorsFound,
    /// It found such a warning, under `checks.failOnWarnings`.
    FailedOnWarnings,
    /// None of the above.
    #[default]
    NoErrorsFound,
}

/// Replies by class of status.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "plain counts")]
pub struct ByClass {
    #[serde(rename = "2xx")]
    pub success: u64,
    #[serde(rename = "3xx")]
    pub redirect: u64,
    #[serde(rename = "4xx")]
    pub refusal: u64,
    #[serde(rename = "5xx")]
    pub failure: u64,
    #[serde(rename = "noReply")]
    pub no_reply: u64,
    /// Statuses of no class.
    #[serde(default, skip_serializing_if = "crate::text::yaml::is_default")]
    pub other: u64,
}

impl ByClass {
    pub(super) fn add(&mut self, status: Option<u16>) {
        *match status.map(|status| status / 100) {
            None => &mut self.no_reply,
            Some(2) => &mut self.success,
            Some(4) => &mut self.refusal,
            Some(5) => &mut self.failure,
            Some(3) => &mut self.redirect,
            Some(_) => &mut self.other,
        } += 1;
    }

    fn plus(self, other: Self) -> Self {
        Self {
            success: self.success + other.success,
            redirect: self.redirect + other.redirect,
            refusal: self.refusal + other.refusal,
            failure: self.failure + other.failure,
            no_reply: self.no_reply + other.no_reply,
            other: self.other + other.other,
        }
    }

    /// All requests.
    pub fn total(self) -> u64 {
        self.success + self.redirect + self.refusal + self.failure + self.no_reply + self.other
    }
}

/// One stretch of the run.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Interval {
    /// Its replies.
    pub by_class: ByClass,
    /// Operations that first answered 2xx in it.
    pub operations_reached: usize,
    /// Problems first seen in it.
    pub problems: usize,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "RESTest's keys")]
pub struct Timeline {
    pub started_at: Value,
    pub budget: Value,
    pub interval: jiff::SignedDuration,
    pub intervals: Vec<Interval>,
}

/// What became of an operation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    /// It got requests.
    Tested,
    /// No request could or should be made.
    CouldNotBeTested,
    /// The run ended before its turn, or it is another shard's.
    NotReached,
    /// The plan excludes it.
    LeftAloneByThePlan,
}

/// The commonest answer to an operation that never succeeded.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Refusal {
    /// Its status.
    pub status: u16,
    /// The start of one such body.
    pub sample: String,
    /// What to try.
    pub advice: String,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "RESTest's keys")]
pub struct Replies {
    pub by_class: ByClass,
}

/// One operation.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[expect(missing_docs, reason = "RESTest's keys")]
pub struct OperationReport {
    pub operation: String,
    pub method: String,
    pub path: String,
    pub summary: String,
    pub state: State,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub requests: u64,
    pub replies: Replies,
    pub statuses: BTreeMap<u16, u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<Refusal>,
}

/// Whether a problem's file failed when it was run again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Replay {
    /// It did.
    Confirmed,
    /// There was no time to run it.
    NotReplayed,
    /// It did not.
    NotReproduced,
}

impl Replay {
    /// In words.
    pub fn describe(self) -> &'static str {
        ["confirmed by replay", "not replayed", "did not replay"][self as usize]
    }
}

/// All the faults of one kind and cause on one operation.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Problem {
    /// Its smallest fault.
    #[serde(flatten)]
    pub fault: FaultReport,
    /// How many faults.
    pub count: u64,
    /// Whether its file reproduces it.
    pub replay: Replay,
    /// Whether its request was cut down to what the fault needs.
    pub minimised: bool,
    /// For invalid data: `coerced` if a blatant value in the same place is refused, else `noCheck`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub acceptance: Option<String>,
    /// Its request file, relative to the report.
    pub file: Option<String>,
    /// The text of that file.
    pub file_text: Option<String>,
    /// Its request.
    pub sent: RequestReport,
    /// The reply to it.
    pub reply: Option<ResponseReport>,
}

/// Things that the run created and did not remove.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Leftover {
    /// The operation that created them.
    pub operation: String,
    /// How many.
    pub count: u64,
    /// Why they are left.
    pub reason: String,
}

/// The faults of one kind on one operation.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "RESTest's keys")]
pub struct OperationFaults {
    pub operation: String,
    #[serde(flatten)]
    pub kind: KindReport,
    pub count: u64,
    pub written_in_full: u64,
    pub counted_only: u64,
    pub first_seen_at: Value,
    pub last_seen_at: Value,
}

/// The whole of `report.json`. The keys up to `findings` are RESTest's; `docs/campaigns.md` explains the others.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the keys of the file")]
pub struct Report {
    pub tool: Value,
    pub fault_catalogue: Value,
    pub created_at: Value,
    pub api: Value,
    pub run: Value,
    pub cut_short: bool,
    pub verdict: Verdict,
    pub unauthorized: Value,
    pub told_to_wait: Value,
    pub totals: Value,
    pub operations: Vec<OperationReport>,
    pub skipped_operations: Vec<Value>,
    pub document_issues: Value,
    pub keys_not_given: Vec<Value>,
    pub not_checked: Vec<NotChecked>,
    pub dictionaries: Value,
    pub limits: Value,
    pub settings: Vec<Entry>,
    pub engine: Value,
    pub phases: Vec<Value>,
    pub timeline: Timeline,
    pub replies: Value,
    pub server_errors: Value,
    pub faults_by_category: Vec<Value>,
    pub faults_by_status: Vec<Value>,
    pub faults_by_operation: Vec<OperationFaults>,
    pub findings: Vec<Value>,
    pub version: u64,
    pub problems: Vec<Problem>,
    pub stopped_because: Option<String>,
    pub server_died: bool,
    pub last_in_flight: Vec<String>,
    pub still_waiting: Vec<String>,
    pub removed: u64,
    pub leftovers: Vec<Leftover>,
    pub coverage: Value,
    pub shard: Option<Shard>,
}

impl Report {
    /// The newest version that is read, and the one that is written.
    pub const VERSION: u64 = 1;

    /// The replies of the whole run.
    pub fn by_class(&self) -> ByClass {
        self.operations.iter().fold(ByClass::default(), |sum, operation| sum.plus(operation.replies.by_class))
    }

    fn setting(&self, key: &str) -> &Value {
        self.settings.iter().find(|entry| entry.key == key).map_or(&Value::Null, |entry| &entry.value)
    }

    /// Whether a problem fails the run.
    pub fn fails_on(&self, problem: &Problem) -> bool {
        !problem.fault.known
            && (problem.fault.kind.severity == Severity::Error || *self.setting("checks.failOnWarnings") == true)
    }

    /// Works out the totals and the verdict. A verdict that outranks what the lists show is kept.
    pub fn derive(&mut self) {
        self.problems.sort_by_cached_key(|problem| {
            (
                problem.fault.known,
                problem.fault.kind.severity,
                problem.fault.kind.code,
                problem.fault.operation.clone(),
                problem.fault.cause.clone(),
            )
        });
        let (rows, by_class) = (&self.faults_by_operation, self.by_class());
        let sum = |wanted: &dyn Fn(&OperationFaults) -> u64| rows.iter().map(wanted).sum::<u64>();
        let of = |severity: Option<Severity>| {
            rows.iter().filter(move |row| severity.is_none_or(|severity| row.kind.severity == severity))
        };
        let operations_with = |severity| of(severity).map(|row| &row.operation).collect::<BTreeSet<_>>().len();
        let kinds: BTreeSet<_> = rows.iter().map(|row| (row.kind.severity, row.kind.code)).collect();
        let count = |severity| of(Some(severity)).map(|row| row.count).sum::<u64>();
        self.totals = json!({
            "requests": by_class.total(), "operations": self.operations.iter().filter(|operation| operation.state == State::Tested).count(),
            "faults": sum(&|row| row.count), "faultKinds": kinds.len(), "operationsWithFaults": operations_with(None),
            "errors": count(Severity::Error), "warnings": count(Severity::Warning),
            "operationsWithErrors": operations_with(Some(Severity::Error)), "operationsWithWarnings": operations_with(Some(Severity::Warning)),
            "faultsWrittenInFull": sum(&|row| row.written_in_full), "faultsCountedOnly": sum(&|row| row.counted_only),
            "elapsed": self.totals["elapsed"], "problems": self.problems.len(),
        });
        let category = |kind: &faults::Kind| {
            with_kind(
                kind,
                json!({"descriptiveName": kind.descriptive_name, "testCaseLabel": kind.test_case_label, "advice": kind.advice, "count": sum(&|row| row.count * u64::from(row.kind.code == kind.code))}),
            )
        };
        self.faults_by_category = kinds.iter().filter_map(|(_, code)| faults::kind(*code)).map(category).collect();
        let mut statuses = BTreeMap::<u16, u64>::new();
        self.operations
            .iter()
            .flat_map(|operation| &operation.statuses)
            .for_each(|(status, count)| *statuses.entry(*status).or_default() += count);
        let mut commonest: Vec<_> = statuses.into_iter().collect();
        commonest.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let listed = self.setting("report.commonestStatusCodesListed").as_u64().unwrap_or(10) as usize;
        let commonest: Vec<_> = commonest
            .into_iter()
            .take(listed)
            .map(|(status, count)| json!({"status": status, "count": count}))
            .collect();
        self.replies = json!({"total": by_class.total() - by_class.no_reply, "withNothingWrong": self.replies["withNothingWrong"], "byClass": by_class, "commonest": commonest});
        let answering = |statuses: std::ops::Range<u16>| {
            self.operations
                .iter()
                .filter(|operation| operation.statuses.range(statuses.clone()).next().is_some())
                .count()
        };
        self.server_errors = json!({"operationsAnswering500": answering(500..501), "operationsAnsweringAny5xx": answering(500..600), "countedOver": "replies", "distinctBy": "operation"});
        self.skipped_operations = self
            .operations
            .iter()
            .filter(|operation| operation.state == State::CouldNotBeTested)
            .map(|operation| json!({"operation": operation.operation, "reason": operation.reason}))
            .collect();
        let failing = self
            .problems
            .iter()
            .filter(|problem| self.fails_on(problem))
            .map(|problem| problem.fault.kind.severity)
            .min();
        let own = match failing {
            _ if by_class.total() == 0 => Verdict::NothingTested,
            _ if by_class.total() == by_class.no_reply => Verdict::NothingAnswered,
            _ if self.server_died => Verdict::ErrorsFound,
            Some(Severity::Error) => Verdict::ErrorsFound,
            Some(Severity::Warning) => Verdict::FailedOnWarnings,
            // Nothing but refusals, as at a wrong base path, is no reason for a green build.
            None if by_class.success + by_class.redirect + by_class.failure == 0 => Verdict::NothingTested,
            None => Verdict::NoErrorsFound,
        };
        self.verdict = if self.verdict <= Verdict::Unauthorized { self.verdict } else { own };
    }

    /// Joins all the shards of one run.
    pub fn merge(shards: Vec<Self>) -> Result<Self> {
        Shard::check_complete(&shards.iter().map(|shard| shard.shard).collect::<Vec<_>>())?;
        let mut shards = shards.into_iter();
        let mut whole = shards.next().ok_or("there is nothing to merge")?;
        for shard in shards {
            if !whole
                .operations
                .iter()
                .map(|own| &own.operation)
                .eq(shard.operations.iter().map(|other| &other.operation))
            {
                return Err("the reports are of different documents".into());
            }
            whole.absorb(shard);
        }
        (whole.shard, whole.coverage) = (None, Value::Null);
        whole.derive();
        Ok(whole)
    }

    fn absorb(&mut self, mut other: Self) {
        for (own, other) in self.operations.iter_mut().zip(other.operations) {
            (own.requests, own.replies.by_class) =
                (own.requests + other.requests, own.replies.by_class.plus(other.replies.by_class));
            other.statuses.into_iter().for_each(|(status, count)| *own.statuses.entry(status).or_default() += count);
            own.refusal = own.refusal.take().or(other.refusal).filter(|_| own.replies.by_class.success == 0);
            if other.state < own.state {
                (own.state, own.reason) = (other.state, other.reason);
            }
        }
        join(
            &mut self.problems,
            other.problems,
            |problem| (problem.fault.operation.clone(), problem.fault.kind.code, problem.fault.cause.clone()),
            |own, other| own.count += other.count,
        );
        join(
            &mut self.faults_by_operation,
            other.faults_by_operation,
            |row| (row.operation.clone(), row.kind.code),
            |own, other| {
                (own.count, own.written_in_full, own.counted_only) = (
                    own.count + other.count,
                    own.written_in_full + other.written_in_full,
                    own.counted_only + other.counted_only,
                );
            },
        );
        let add =
            |own: &mut Value, other: &Value| *own = (own.as_u64().unwrap_or(0) + other.as_u64().unwrap_or(0)).into();
        join(
            &mut self.faults_by_status,
            other.faults_by_status,
            |row| format!("{} {}", row["code"], row["statusClass"]),
            |own, other| own.get_mut("count").into_iter().for_each(|count| add(count, &other["count"])),
        );
        for (own, other, key) in
            [(&mut self.replies, &other.replies, "withNothingWrong"), (&mut self.engine, &other.engine, "requestsSent")]
        {
            own.get_mut(key).into_iter().for_each(|count| add(count, &other[key]));
        }
        for (own, other) in self.timeline.intervals.iter_mut().zip(other.timeline.intervals) {
            *own = Interval {
                by_class: own.by_class.plus(other.by_class),
                operations_reached: own.operations_reached + other.operations_reached,
                problems: own.problems + other.problems,
            };
        }
        let mut unjudged = Unjudged::default();
        [&self.not_checked, &other.not_checked].into_iter().for_each(|list| unjudged.add_all(list));
        self.not_checked = unjudged.list();
        self.findings.append(&mut other.findings);
        self.leftovers.append(&mut other.leftovers);
        self.last_in_flight.append(&mut other.last_in_flight);
        self.phases.append(&mut other.phases);
        (self.verdict, self.cut_short, self.server_died, self.removed) = (
            self.verdict.min(other.verdict),
            self.cut_short || other.cut_short,
            self.server_died || other.server_died,
            self.removed + other.removed,
        );
        self.stopped_because = self.stopped_because.take().or(other.stopped_because);
    }
}

/// Adds `others` to `own`, combining those that have the same key.
fn join<T, K: std::hash::Hash + Eq>(
    own: &mut Vec<T>,
    others: Vec<T>,
    key: impl Fn(&T) -> K,
    combine: impl Fn(&mut T, T),
) {
    let known: std::collections::HashMap<_, _> =
        own.iter().enumerate().map(|(index, item)| (key(item), index)).collect();
    for other in others {
        match known.get(&key(&other)) {
            Some(&index) => combine(&mut own[index], other),
            None => own.push(other),
        }
    }
}
