//! Faults, and what could not be judged, as reports give them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::exchange::{Exchange, Redactor};
use crate::faults::{self, Fault, Kind, Severity};

/// A kind of fault.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct KindReport {
    /// Its number.
    pub code: u16,
    /// Its key in the catalogue.
    pub id: String,
    /// Its number and name in the catalogue.
    pub label: String,
    /// Whether it fails a run.
    pub severity: Severity,
    /// What the screen calls it.
    pub title: String,
}

impl From<&Kind> for KindReport {
    fn from(kind: &Kind) -> Self {
        Self {
            code: kind.code,
            id: kind.id.into(),
            label: format!("F{}:{}", kind.code, kind.descriptive_name),
            severity: kind.severity,
            title: kind.title.into(),
        }
    }
}

impl KindReport {
    /// What to look at.
    pub fn advice(&self) -> &'static str {
        faults::kind(self.code).map_or("", |kind| kind.advice)
    }
}

/// One fault.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FaultReport {
    /// Its kind.
    #[serde(flatten)]
    pub kind: KindReport,
    /// The operation's name.
    pub operation: String,
    /// What makes it the same problem as another fault of its kind on its operation.
    pub cause: String,
    /// What is wrong, in a sentence.
    pub summary: String,
    /// The places at fault.
    pub details: Vec<String>,
    /// The request's method.
    pub method: String,
    /// The request's URL.
    pub url: String,
    /// The reply's status, if there was one.
    pub status: Option<u16>,
    /// A command that sends the same bytes.
    pub curl: String,
    /// The baseline has it.
    pub known: bool,
    /// In a test run, its index among the requests.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<usize>,
}

impl FaultReport {
    /// `exchange` is already masked.
    pub(crate) fn new(fault: &Fault, operation: &str, exchange: &Exchange, redactor: &Redactor) -> Self {
        Self {
            kind: KindReport { severity: fault.severity, ..fault.kind.into() },
            operation: operation.to_owned(),
            cause: redactor.masked(&fault.cause),
            summary: redactor.masked(&fault.summary),
            details: fault.details.iter().map(|detail| redactor.masked(detail)).collect(),
            method: exchange.request.method.clone(),
            url: exchange.request.url.clone(),
            status: exchange.status(),
            curl: exchange.request.curl(),
            known: false,
            request: None,
        }
    }
}

/// Replies that one check could not judge, for one reason.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NotChecked {
    /// The check's code, or 0 for all checks.
    pub code: u16,
    /// The check's key.
    pub id: String,
    /// The check's number and name in the catalogue.
    pub label: String,
    /// The check's title.
    pub what: String,
    /// The reason's key.
    pub reason: String,
    /// The reason in words.
    pub why: String,
    /// How many replies.
    pub replies: u64,
    /// On which operations.
    pub operations: Vec<OperationCount>,
}

/// A number of replies on one operation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OperationCount {
    /// Its name.
    pub operation: String,
    /// The number.
    pub replies: u64,
}

/// Counts what was not judged, by check, reason and operation.
#[derive(Debug, Default)]
pub(crate) struct Unjudged(BTreeMap<(u16, String), BTreeMap<String, u64>>);

impl Unjudged {
    pub fn add(&mut self, code: u16, reason: &str, operation: &str, replies: u64) {
        *self.0.entry((code, reason.to_owned())).or_default().entry(operation.to_owned()).or_default() += replies;
    }

    pub fn add_all(&mut self, list: &[NotChecked]) {
        for entry in list {
            for count in &entry.operations {
                self.add(entry.code, &entry.reason, &count.operation, count.replies);
            }
        }
    }

    pub fn list(self) -> Vec<NotChecked> {
        let entry = |((code, reason), operations): ((u16, String), BTreeMap<String, u64>)| {
            let (id, label, what) = faults::kind(code).map(KindReport::from).map_or_else(
                || (String::new(), String::new(), "Every check".into()),
                |kind| (kind.id, kind.label, kind.title),
            );
            let why = faults::REASONS.iter().find(|(key, _)| *key == reason).map_or("", |(_, why)| why).into();
            let operations: Vec<_> =
                operations.into_iter().map(|(operation, replies)| OperationCount { operation, replies }).collect();
            NotChecked {
                code,
                id,
                label,
                what,
                reason,
                why,
                replies: operations.iter().map(|count| count.replies).sum(),
                operations,
            }
        };
        self.0.into_iter().map(entry).collect()
    }
}
