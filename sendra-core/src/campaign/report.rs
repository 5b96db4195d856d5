//! `report.json`, with RESTest's keys and ours.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::problem::{Cause, Problem};
use super::report_sections::{
    ApiInfo, ByClass, CategoryCount, CoverageLevel, DictionaryFiles, EngineFigures, KeyNotGiven, Limits, Named,
    PhaseReport, Replies, ReplyTotals, RunInfo, ServerErrors, SkippedOperation, StatusClassCount, ToldToWait, Totals,
    Unauthorized,
};
use super::write_up_format::WriteUp;
use crate::faults::Severity;
use crate::openapi::Issue;
use crate::report::{KindReport, NotChecked, Shard};
use crate::settings::Setting;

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
    /// Nothing at the address spoke HTTP, or only a gateway did.
    NothingAnswered,
    /// It found an error that the baseline lacks, or the server died.
    ErrorsFound,
    /// It found such a warning, under `checks.failOnWarnings`.
    FailedOnWarnings,
    /// None of the above.
    #[default]
    NoErrorsFound,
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
    pub started_at: Timestamp,
    pub budget: SignedDuration,
    pub interval: SignedDuration,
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

/// Resources that the run created and did not remove.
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
    pub first_seen_at: Timestamp,
    pub last_seen_at: Timestamp,
}

/// The whole of `report.json`. The keys up to `findings` are RESTest's; `docs/campaigns.md` explains the others.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the keys of the file")]
pub struct Report {
    pub tool: Named,
    pub fault_catalogue: Named,
    pub created_at: Timestamp,
    pub api: ApiInfo,
    pub run: RunInfo,
    pub cut_short: bool,
    pub verdict: Verdict,
    pub unauthorized: Option<Unauthorized>,
    pub told_to_wait: Option<ToldToWait>,
    pub totals: Totals,
    pub operations: Vec<OperationReport>,
    pub skipped_operations: Vec<SkippedOperation>,
    pub document_issues: Vec<Issue>,
    pub keys_not_given: Vec<KeyNotGiven>,
    pub not_checked: Vec<NotChecked>,
    pub dictionaries: DictionaryFiles,
    pub limits: Limits,
    pub settings: Vec<Setting>,
    pub engine: EngineFigures,
    pub phases: Vec<PhaseReport>,
    pub timeline: Timeline,
    pub replies: ReplyTotals,
    pub server_errors: ServerErrors,
    pub faults_by_category: Vec<CategoryCount>,
    pub faults_by_status: Vec<StatusClassCount>,
    pub faults_by_operation: Vec<OperationFaults>,
    pub findings: Vec<WriteUp>,
    pub version: u64,
    #[serde(default)]
    pub causes: Vec<Cause>,
    pub problems: Vec<Problem>,
    pub stopped_because: Option<String>,
    pub server_died: bool,
    pub last_in_flight: Vec<String>,
    pub still_waiting: Vec<String>,
    pub removed: u64,
    pub leftovers: Vec<Leftover>,
    pub coverage: Option<CoverageLevel>,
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

    /// Whether a cause fails the run.
    pub fn fails_on(&self, cause: &Cause) -> bool {
        !cause.known && (cause.severity == Severity::Error || self.fails_on_warnings())
    }

    /// Whether the run had `checks.failOnWarnings`.
    pub fn fails_on_warnings(&self) -> bool {
        *self.setting("checks.failOnWarnings") == true
    }

    /// The problems of a cause, the best example first.
    pub fn problems_of<'a>(&'a self, cause: &'a Cause) -> impl Iterator<Item = &'a Problem> {
        cause.problems.iter().filter_map(|&index| self.problems.get(index))
    }
}
