//! What came of one request.

use std::borrow::Cow;
use std::collections::BTreeMap;

use base64::prelude::*;
use serde::{Deserialize, Serialize};

use super::FaultReport;
use crate::drift::{Category, FailureInfo, Noise, Rating, Risk};
use crate::exchange::{Exchange, Headers, Prepared, Redactor, Redirect, Response, named};
use crate::faults::Fault;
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
    /// It goes by its method and URL.
    #[serde(skip)]
    pub(crate) is_unnamed: bool,
    #[serde(skip)]
    pub(crate) step: usize,
    #[serde(skip)]
    pub(crate) exchange: Option<Box<Exchange>>,
    #[serde(skip)]
    pub(crate) unsent: Option<Box<Prepared>>,
    /// A second reply to the same request.
    #[serde(skip)]
    pub(crate) twin: Option<Box<Response>>,
    /// Each fault, whether it fails the request, and whether the baseline has it.
    #[serde(skip)]
    pub(crate) found: Vec<(Fault, bool, bool)>,
    #[serde(skip)]
    pub(crate) unjudged: Vec<(u16, &'static str)>,
    #[serde(skip)]
    pub(crate) is_judged: bool,
    /// What is needed to record its reply, if that has no snapshot or differs from it.
    #[serde(skip)]
    pub(crate) pending_snapshot: Option<Box<PendingSnapshot>>,
}

/// A reply that could become a snapshot, once the run has ended and all its secrets are known.
#[derive(Debug, Clone)]
pub(crate) struct PendingSnapshot {
    /// Its key in the snapshot file.
    pub name: String,
    /// The key of the stored one that it replaces, with what that had learnt.
    pub stored: Option<(String, Noise)>,
    pub change: Option<FailureInfo>,
    pub rules: Noise,
    /// What the file captured or drew at random.
    pub run_values: Vec<String>,
    /// The name of each secret variable, by its value.
    pub secrets: BTreeMap<String, String>,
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
    /// The noise rules that were in force, and those of them that matched something.
    #[serde(skip)]
    pub(crate) rules: Vec<String>,
    #[serde(skip)]
    pub(crate) rules_used: Vec<String>,
}

impl Outcome {
    pub(crate) fn new(name: String, step: usize) -> Self {
        Self { label: name.clone(), name, step, attempts: 1, ..Self::default() }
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

    pub(crate) fn add_suffix(&mut self, suffix: &str) {
        self.label.push_str(suffix);
        self.name.push_str(suffix);
    }

    pub(crate) fn skip(&mut self, cause: String) {
        (self.verdict, self.error) = (Verdict::Skipped, Some(cause));
    }

    pub(crate) fn fail(&mut self, cause: String) {
        self.post_request = Some(ScriptResult { passed: false, failure: Some(cause) });
        self.settle();
    }

    pub(crate) fn set_snapshot(&mut self, result: SnapshotResult, change: Option<FailureInfo>) {
        let mut rating = Rating::default();
        self.failure_info.take().into_iter().chain(change).for_each(|info| rating.absorb(info));
        // With nothing to compare with, nothing vouches for the reply.
        if result.failure.is_some() && result.diff.is_none() {
            rating.add(Risk::High, Category::SchemaAdded);
        }
        (self.snapshot, self.failure_info) = (Some(result), rating.finish());
        self.settle();
    }

    /// Works out the verdict, and completes the risk.
    pub(crate) fn settle(&mut self) {
        if self.verdict == Verdict::Skipped {
            return;
        }
        self.failing_faults =
            self.found.iter().filter(|(_, fails, _)| *fails).map(|(fault, ..)| fault.kind.code).collect();
        let mut rating = Rating::default();
        self.failure_info.take().into_iter().for_each(|info| rating.absorb(info));
        let others = [
            (self.error.is_some(), Risk::High, Category::StatusCodeChanged),
            (
                self.capture.as_ref().is_some_and(|capture| !capture.failures.is_empty()),
                Risk::High,
                Category::SchemaBroken,
            ),
            (self.post_request.as_ref().is_some_and(|script| !script.passed), Risk::Medium, Category::SchemaUnchanged),
        ];
        others.into_iter().filter(|(applies, ..)| *applies).for_each(|(_, risk, category)| rating.add(risk, category));
        self.failure_info = rating.finish();
        self.verdict = match () {
            () if self.error.is_some() => Verdict::NoResponse,
            () if self.failure_info.is_some() => Verdict::Failed,
            () if self.assertions.total > 0
                || self.post_request.is_some()
                || self.snapshot.is_some()
                || self.is_judged =>
            {
                Verdict::Passed
            }
            () => Verdict::WithoutAssertions,
        };
    }

    /// Masks every secret, fills in the parts that show the exchange, and gives the faults. What the file itself wrote
    /// goes into `--report`, so it is masked by `of_written`, which other files' plain words do not change.
    pub(crate) fn publish(
        &mut self,
        redactor: &Redactor,
        of_written: &Redactor,
        show_captures: bool,
    ) -> Vec<FaultReport> {
        let named = match (&self.exchange, &self.unsent) {
            (Some(exchange), _) => exchange.named_secrets(),
            (None, Some(request)) => named::in_request(request),
            (None, None) => vec![],
        };
        let (redactor, of_written) = (&redactor.with(&named), of_written.with(&named));
        self.exchange.iter_mut().for_each(|exchange| redactor.exchange(exchange));
        self.sent =
            self.exchange.as_ref().map(|exchange| format!("{} {}", exchange.request.method, exchange.request.url));
        self.response = self
            .exchange
            .as_deref()
            .and_then(Exchange::response)
            .filter(|_| self.error.is_none())
            .map(ResponseReport::from);
        self.resolved = self.unsent.take().map(|mut request| {
            redactor.request(&mut request);
            (*request).into()
        });
        // An unnamed request goes by its URL, where a password may stand before the host.
        if self.is_unnamed {
            redactor.url(&mut self.label);
            of_written.text(&mut self.name);
        }
        for text in &mut self.written {
            of_written.text(text);
        }
        let of_expectations = if self.written.is_empty() { &of_written } else { redactor };
        for result in &mut self.assertions.results {
            redactor.assertion_values(result.path.as_deref(), [&mut result.expected, &mut result.actual]);
            of_expectations.text(&mut result.expectation);
        }
        if let Some(info) = &mut self.failure_info {
            info.assessment.texts().for_each(|text| of_written.text(text));
        }
        let results = self.assertions.results.iter_mut().filter_map(|result| result.failure.as_mut());
        let (values, failures) =
            self.capture.as_mut().map(|capture| (capture.values.values_mut(), capture.failures.iter_mut())).unzip();
        let mut values: Vec<_> = values.into_iter().flatten().collect();
        if !show_captures {
            values.iter_mut().for_each(|value| "<redacted>".clone_into(value));
        }
        let optional = [
            self.error.as_mut(),
            self.post_request.as_mut().and_then(|script| script.failure.as_mut()),
            self.snapshot.as_mut().and_then(|snapshot| snapshot.diff.as_mut()),
        ];
        let texts = optional.into_iter().flatten().chain(&mut self.printed);
        texts
            .chain(results)
            .chain(values)
            .chain(failures.into_iter().flatten().map(|failed| &mut failed.failure))
            .for_each(|text| redactor.text(text));
        let Some(exchange) = &self.exchange else { return vec![] };
        self.found
            .drain(..)
            .map(|(fault, _, known)| FaultReport {
                known,
                ..FaultReport::new(&fault, self.operation.as_deref().unwrap_or_default(), exchange, redactor)
            })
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
