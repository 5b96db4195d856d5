//! `report.json`, with RESTest's keys and ours.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::faults::Severity;
use crate::report::{FaultReport, KindReport, NotChecked, RequestReport, ResponseReport, Shard};
use crate::settings::Entry;

/// How a run ended. Of two that apply, the earlier here wins.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    /// This program went wrong.
    InternalFailure,
    /// It was interrupted.
    Stopped,
    /// The API answered 401 to the whole opening lap, came to answer it to everything, or let most operations in no
    /// further while the others showed no error.
    Unauthorized,
    /// No request was sent, none that was meant to succeed did, or refusals kept the run from most operations.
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

    pub(super) fn plus(self, other: Self) -> Self {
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
    /// It answered with a redirect that the document names, which is its way to succeed.
    #[serde(default, rename = "redirectsAsDeclared", skip_serializing_if = "crate::text::yaml::is_default")]
    pub redirects_as_declared: bool,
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

    pub(super) fn setting(&self, key: &str) -> &Value {
        self.settings.iter().find(|entry| entry.key == key).map_or(&Value::Null, |entry| &entry.value)
    }

    /// Whether a problem fails the run.
    pub fn fails_on(&self, problem: &Problem) -> bool {
        !problem.fault.known
            && (problem.fault.kind.severity == Severity::Error || *self.setting("checks.failOnWarnings") == true)
    }
}
