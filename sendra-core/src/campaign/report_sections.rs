//! The types of the sections of `report.json`.
#![allow(missing_docs, reason = "the keys of the file, which are RESTest's")]

use std::time::{Duration, SystemTime};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::report::KindReport;

/// Replies by class of status.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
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

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Named {
    pub name: String,
    pub version: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ApiInfo {
    pub title: String,
    pub base_url: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunInfo {
    pub plan: Option<std::path::PathBuf>,
    pub settings_file: Option<std::path::PathBuf>,
    pub stored: bool,
    pub seed: u64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct KeyPlace {
    #[serde(rename = "in")]
    pub location: String,
    pub name: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Unauthorized {
    pub at: Timestamp,
    pub lap_requests: u64,
    pub keys_held: Vec<KeyPlace>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Waited {
    pub times: u64,
    pub waited: SignedDuration,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OperationWaited {
    pub operation: String,
    pub times: u64,
    pub waited: SignedDuration,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToldToWait {
    pub idle: SignedDuration,
    pub whole_api: Waited,
    pub operations: Vec<OperationWaited>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    pub requests: u64,
    pub operations: usize,
    pub faults: u64,
    pub fault_kinds: usize,
    pub operations_with_faults: usize,
    pub errors: u64,
    pub warnings: u64,
    pub operations_with_errors: usize,
    pub operations_with_warnings: usize,
    pub faults_written_in_full: u64,
    pub faults_counted_only: u64,
    pub elapsed: SignedDuration,
    pub problems: usize,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SkippedOperation {
    pub operation: String,
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct KeyNotGiven {
    pub scheme: String,
    #[serde(rename = "in")]
    pub location: String,
    pub name: String,
    pub operations: usize,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DictionaryRead {
    pub name: String,
    pub from: std::path::PathBuf,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DictionaryRefused {
    pub from: Option<String>,
    pub reason: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DictionaryFiles {
    pub read: Vec<DictionaryRead>,
    pub refused: Vec<DictionaryRefused>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    pub write_ups_per_operation_and_kind: usize,
    pub write_ups_in_total: usize,
    pub most_body_bytes_kept: usize,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EngineFigures {
    pub requests_sent: u64,
    pub wall_clock: SignedDuration,
    pub idle: SignedDuration,
    pub idle_fraction: f64,
    pub idle_keeping_to_the_rate: SignedDuration,
    pub mean_response_time: SignedDuration,
    pub peak_concurrency: usize,
    pub concurrency_limit: usize,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Replies {
    pub by_class: ByClass,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PhaseReport {
    pub name: String,
    pub started_at: Timestamp,
    pub finished_at: Timestamp,
    pub elapsed: SignedDuration,
    pub cut_short: bool,
    pub requests: u64,
    pub operations: usize,
    pub operations_answering_2xx: usize,
    pub replies: Replies,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StatusCount {
    pub status: u16,
    pub count: u64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReplyTotals {
    pub total: u64,
    pub with_nothing_wrong: u64,
    pub by_class: ByClass,
    pub commonest: Vec<StatusCount>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ServerErrors {
    pub operations_answering_500: usize,
    pub operations_answering_any_5xx: usize,
    pub counted_over: String,
    pub distinct_by: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Category {
    #[serde(flatten)]
    pub kind: KindReport,
    pub descriptive_name: String,
    pub test_case_label: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CategoryCount {
    #[serde(flatten)]
    pub category: Category,
    pub advice: String,
    pub count: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StatusClassCount {
    #[serde(flatten)]
    pub kind: KindReport,
    pub status_class: String,
    pub count: u64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CoverageLevel {
    pub level: u8,
    pub summary: crate::coverage::Summary,
}

impl From<&crate::faults::Kind> for Category {
    fn from(kind: &crate::faults::Kind) -> Self {
        Self {
            kind: kind.into(),
            descriptive_name: kind.descriptive_name.into(),
            test_case_label: kind.test_case_label.into(),
        }
    }
}

impl From<&crate::coverage::Report> for CoverageLevel {
    fn from(coverage: &crate::coverage::Report) -> Self {
        Self { level: coverage.level, summary: coverage.summary.clone() }
    }
}

pub(super) fn instant(time: SystemTime) -> Timestamp {
    time.try_into().unwrap_or_default()
}

pub(super) fn duration(time: Duration) -> SignedDuration {
    time.try_into().unwrap_or_default()
}

pub(super) fn status_class(class: Option<u16>) -> String {
    class.map_or("noReply".into(), |class| format!("{class}xx"))
}
