//! What came of one request.

use std::borrow::Cow;
use std::collections::BTreeMap;

use base64::prelude::*;
use serde::{Deserialize, Serialize};

use crate::drift::{FailureInfo, Noise};
use crate::exchange::{Headers, Prepared, Redirect, Response, Timings};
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
    /// The request that was sent, if it failed or replies are kept. A long body is cut.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<Box<RequestReport>>,
    /// What the file says that it is for.
    #[serde(skip_serializing_if = "is_default")]
    pub description: Option<String>,
    /// How a stream, a conversation, a loop or the saving of the body failed.
    #[serde(skip_serializing_if = "is_default")]
    pub failures: Vec<String>,
    /// For a failure: the part of the reply's body that it is about.
    #[serde(skip_serializing_if = "is_default")]
    pub excerpt: Option<String>,
    /// For a failure: the request as a command.
    #[serde(skip_serializing_if = "is_default")]
    pub curl: Option<String>,
    /// Only if they were asked for.
    #[serde(skip_serializing_if = "is_default")]
    pub timings: Option<Timings>,
    /// The noise rules that its file gives and its snapshot has learnt.
    #[serde(skip_serializing_if = "is_default")]
    pub noise: Option<Box<Noise>>,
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

impl Captured {
    pub(crate) fn is_empty(&self) -> bool {
        self.values.is_empty() && self.failures.is_empty()
    }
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
    /// It is written wrongly, and would fail whatever the reply.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_mistake: bool,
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

    /// Whether it never left, so that the API has no part in its failure.
    pub fn is_not_sent(&self) -> bool {
        self.verdict == Verdict::NoResponse && self.failure_info.is_none()
    }

    /// Whether its file is at fault, whatever the reply.
    pub fn is_mistake(&self) -> bool {
        self.verdict == Verdict::Failed && self.failure_info.is_none()
    }

    /// For a failure: what was sent and what came back, each under a label. A fault shows its own.
    pub fn evidence(&self) -> Vec<(&'static str, String)> {
        if !self.is_failure() || self.problems().len() == self.failing_faults.len() {
            return vec![];
        }
        let mut lines = Vec::from_iter(self.description.clone().map(|description| ("about", description)));
        if let Some(request) = &self.request {
            lines.push(("sent", format!("{} {}", request.method, request.url)));
            let body = request.body.as_deref().filter(|body| !body.is_empty());
            lines.extend(body.map(|body| ("with", crate::text::cut(body, 500).into_owned())));
        }
        if let Some(response) = &self.response {
            lines.extend(response.redirects.iter().map(|hop| ("via", format!("{} to {}", hop.status, hop.location))));
            let content_type =
                response.headers.get("content-type").map(|value| format!(", {value}")).unwrap_or_default();
            lines.push(("got", format!("{} {}{content_type}", response.status, response.status_text)));
            lines.extend(self.excerpt.clone().filter(|excerpt| !excerpt.is_empty()).map(|excerpt| ("body", excerpt)));
        }
        lines.extend(self.curl.clone().map(|curl| ("again", curl)));
        lines
    }

    /// One sentence for each thing that went wrong: script, assertions, captures, snapshot, faults.
    pub fn problems(&self) -> Vec<String> {
        let script = self
            .post_request
            .iter()
            .filter_map(|script| script.failure.as_ref())
            .map(|failure| format!("post_request: {failure}"));
        let assertions = self.assertions.results.iter().filter_map(AssertionResult::problem);
        let captures = self
            .capture
            .iter()
            .flat_map(|capture| &capture.failures)
            .map(|failed| format!("could not take {} from {}: {}", failed.variable, failed.path, failed.failure));
        let snapshot = self.snapshot.iter().filter_map(|snapshot| snapshot.failure.clone());
        let faults = self
            .failing_faults
            .iter()
            .filter_map(|&code| Some(format!("{} (F{code})", crate::faults::kind(code)?.title)));
        self.error
            .iter()
            .chain(&self.failures)
            .cloned()
            .chain(script)
            .chain(assertions)
            .chain(captures)
            .chain(snapshot)
            .chain(faults)
            .collect()
    }
}

impl RequestReport {
    /// An upload is not worth its size in a report.
    pub(crate) fn abridged(request: &Prepared) -> Self {
        const MAX_CHARACTERS: usize = 64 << 10;
        let body = request.body.as_ref().map(|bytes| {
            let start = String::from_utf8_lossy(&bytes[..bytes.len().min(4 * MAX_CHARACTERS + 4)]);
            crate::text::cut(&start, MAX_CHARACTERS).into_owned()
        });
        Self { method: request.method.clone(), url: request.url.clone(), headers: request.headers.clone(), body }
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
