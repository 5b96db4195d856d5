//! What came of one request.

use std::borrow::Cow;
use std::collections::BTreeMap;

use base64::prelude::*;
use serde::{Deserialize, Serialize};

use crate::drift::FailureInfo;
use crate::exchange::{Headers, Prepared, Redirect, Response};
use crate::text::yaml::is_default;
use crate::{AssertionReport, AssertionResult};

/// The class of an outcome: the first of these that fits.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It has `skip`, or is a generated step whose prerequisite the API refused.
    Skipped,
    /// It was not sent, or not answered.
    NoResponse,
    /// A check or a capture failed.
    Failed,
    /// It has a check, and all held.
    Passed,
    /// It has no check.
    #[default]
    WithoutAssertions,
}

/// One entry of `requests` in `--json`. The keys up to `attempts` are those of Sendra 0.1.0.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    /// The name, or else the method and resolved URL.
    pub label: String,
    /// The reply.
    pub response: Option<ResponseReport>,
    /// Why there is no reply.
    pub error: Option<String>,
    /// The verdict of the `post_request` script.
    pub post_request: Option<ScriptResult>,
    /// The assertions.
    pub assertions: AssertionsReport,
    /// The captures.
    pub capture: Option<Captured>,
    /// In a dry run, what would be sent.
    pub resolved: Option<RequestReport>,
    /// How often it was sent, and at least 1.
    pub attempts: u32,
    /// The label as the file wrote it.
    pub name: String,
    /// The file, relative to the folder that holds the whole suite.
    pub file: String,
    /// The file, as the command line leads to it.
    pub path: String,
    /// The line of the first failure.
    pub line: Option<usize>,
    /// The method and URL that were sent.
    pub sent: Option<String>,
    /// The operation that it was judged as.
    pub operation: Option<String>,
    /// Its class.
    pub verdict: Verdict,
    /// The risk of a failure.
    pub failure_info: Option<FailureInfo>,
    /// The comparison with its snapshot.
    pub snapshot: Option<SnapshotResult>,
    /// The faults that fail it, by code.
    #[serde(skip_serializing_if = "is_default")]
    pub failing_faults: Vec<u16>,
    /// The expectations as the file wrote them, where they hold variables.
    #[serde(skip_serializing_if = "is_default")]
    pub written: Vec<String>,
    /// What its scripts printed.
    #[serde(skip_serializing_if = "is_default")]
    pub printed: Vec<String>,
    /// It was generated to be accepted.
    #[serde(skip_serializing_if = "is_default")]
    pub meant_to_succeed: bool,
    /// It was answered with a redirect that its operation declares.
    #[serde(skip_serializing_if = "is_default")]
    pub redirected_as_declared: bool,
}

/// A reply.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[expect(missing_docs, reason = "as in `Response`")]
pub struct ResponseReport {
    pub status: u16,
    pub status_text: String,
    pub elapsed_ms: u64,
    pub headers: Headers,
    pub body: String,
    /// The bytes, where they are not those of `body` in UTF-8.
    #[serde(default, skip_serializing_if = "is_default")]
    pub body_base64: Option<String>,
    pub redirects: Vec<Redirect>,
}

impl ResponseReport {
    /// The bytes of the body.
    pub fn bytes(&self) -> Cow<'_, [u8]> {
        let exact = self.body_base64.as_ref().and_then(|encoded| BASE64_STANDARD.decode(encoded).ok());
        exact.map_or(self.body.as_bytes().into(), Cow::Owned)
    }
}

/// A request.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[expect(missing_docs, reason = "as in `Prepared`")]
pub struct RequestReport {
    pub method: String,
    pub url: String,
    pub headers: Headers,
    pub body: Option<String>,
}

/// The verdict of a script.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ScriptResult {
    /// It ran to its end.
    pub passed: bool,
    /// What it threw.
    pub failure: Option<String>,
}

/// The assertions of one request, counted.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[expect(missing_docs, reason = "plain counts")]
pub struct AssertionsReport {
    pub total: usize,
    pub passed: usize,
    pub failed: usize,
    pub results: Vec<AssertionResult>,
}

impl From<AssertionReport> for AssertionsReport {
    fn from(report: AssertionReport) -> Self {
        let (total, failed) = (report.results.len(), report.failures().count());
        Self { total, passed: total - failed, failed, results: report.results }
    }
}

/// The captures of one request.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Captured {
    /// By variable.
    pub values: BTreeMap<String, String>,
    /// Those that failed.
    pub failures: Vec<CaptureFailure>,
}

/// A capture that failed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CaptureFailure {
    /// The variable.
    pub variable: String,
    /// Where it was to come from.
    pub path: String,
    /// Why it failed.
    pub failure: String,
}

/// The comparison of a reply with its snapshot.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct SnapshotResult {
    /// Nothing, if they agree.
    pub failure: Option<String>,
    /// A unified diff.
    pub diff: Option<String>,
    /// The places whose values the snapshot holds masked, and so cannot compare.
    #[serde(default, skip_serializing_if = "is_default")]
    pub not_compared: Vec<String>,
}

impl Outcome {
    /// Drops all that no total is worked out from.
    pub(crate) fn keep_only_what_is_counted(&mut self) {
        *self = Self {
            verdict: self.verdict,
            response: self
                .response
                .as_ref()
                .map(|response| ResponseReport { status: response.status, ..Default::default() }),
            operation: self.operation.take(),
            failure_info: self.failure_info.take(),
            meant_to_succeed: self.meant_to_succeed,
            redirected_as_declared: self.redirected_as_declared,
            ..Self::default()
        };
    }

    /// Whether it fails a test run.
    pub fn is_failure(&self) -> bool {
        matches!(self.verdict, Verdict::Failed | Verdict::NoResponse)
    }

    /// One sentence for each thing that went wrong: script, assertions, captures, snapshot, faults.
    pub fn problems(&self) -> Vec<String> {
        let script = self
            .post_request
            .iter()
            .filter_map(|script| script.failure.as_ref())
            .map(|failure| format!("post_request: {failure}"));
        let assertions = self
            .assertions
            .results
            .iter()
            .filter_map(|result| Some(format!("{}: {}", result.expectation, result.failure.as_ref()?)));
        let captures = self
            .capture
            .iter()
            .flat_map(|capture| &capture.failures)
            .map(|failed| format!("capture {} from {}: {}", failed.variable, failed.path, failed.failure));
        let snapshot = self.snapshot.iter().filter_map(|snapshot| snapshot.failure.clone());
        let faults = self
            .failing_faults
            .iter()
            .filter_map(|&code| Some(format!("{} (F{code})", crate::faults::kind(code)?.title)));
        self.error
            .iter()
            .cloned()
            .chain(script)
            .chain(assertions)
            .chain(captures)
            .chain(snapshot)
            .chain(faults)
            .collect()
    }
}

impl From<Prepared> for RequestReport {
    fn from(Prepared { method, url, headers, body }: Prepared) -> Self {
        Self { method, url, headers, body: body.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()) }
    }
}

impl From<&Response> for ResponseReport {
    fn from(response: &Response) -> Self {
        let (status_text, body) = (response.status_text().into(), response.text().into_owned());
        Self {
            status: response.status,
            status_text,
            elapsed_ms: response.elapsed.as_millis() as u64,
            headers: response.headers.clone(),
            body_base64: (body.as_bytes() != response.body()).then(|| BASE64_STANDARD.encode(response.body())),
            body,
            redirects: response.redirects.clone(),
        }
    }
}
