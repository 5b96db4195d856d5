//! What one step has come to, with its real values. `publish` makes the masked outcome of it.

use std::collections::BTreeMap;

use super::judge::Judged;
use crate::AssertionResult;
use crate::drift::{Category, FailureInfo, Noise, Rating, Risk};
use crate::exchange::{Exchange, Prepared, Response};
use crate::report::{Captured, Outcome, ScriptResult, SnapshotResult, Verdict};
use crate::request::Request;

#[derive(Debug, Clone, Default)]
pub(crate) struct StepResult {
    /// As far as it is known without the exchange.
    pub outcome: Outcome,
    /// Its index among the steps of its file.
    pub step: usize,
    pub is_teardown: bool,
    /// The file is at fault, whatever the reply.
    pub has_mistake: bool,
    /// It has no reply because it never left.
    pub is_withheld: bool,
    /// It waited for an event or a message, which is a check.
    pub has_waited: bool,
    /// The index of the first turn of its conversation that failed.
    pub failed_turn: Option<usize>,
    /// For a step with `use`: whether none of the used file's steps failed.
    pub of_used_steps: Option<bool>,
    /// It goes by its method and URL.
    pub is_unnamed: bool,
    pub exchange: Option<Box<Exchange>>,
    /// In a dry run, what would be sent.
    pub unsent: Option<Box<Prepared>>,
    /// The reply to the same request again, from which noise is learnt.
    pub second_reply: Option<Box<Response>>,
    pub judged: Judged,
    /// What is needed to record its reply, if that has no snapshot or differs from it.
    pub pending_snapshot: Option<Box<PendingSnapshot>>,
}

/// What a stream, a conversation or a poll has to say, beside the request's own assertions.
#[derive(Default)]
pub(super) struct Remarks {
    pub failures: Vec<String>,
    pub has_mistake: bool,
    /// Something was waited for, and would have failed the request by not coming.
    pub is_check: bool,
    /// The index of the first turn of a conversation that failed.
    pub failed_turn: Option<usize>,
    /// Each with its expectation as the file wrote it.
    pub checks: Vec<(AssertionResult, String)>,
    pub captured: Captured,
}

impl Remarks {
    pub fn mistake(&mut self, key: &str, cause: &str) {
        self.failures.push(format!("mistake in `{key}`: {cause}"));
        self.has_mistake = true;
    }

    pub fn hold(&self) -> bool {
        self.failures.is_empty() && self.checks.iter().all(|(result, _)| result.passed)
    }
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

impl StepResult {
    pub fn new(request: &Request, step: usize) -> Self {
        let outcome = Outcome {
            label: request.label(),
            name: request.label(),
            attempts: 1,
            description: request.description.clone(),
            ..Outcome::default()
        };
        Self { outcome, step, is_unnamed: request.name.is_none(), ..Self::default() }
    }

    pub fn response_mut(&mut self) -> Option<&mut Response> {
        self.exchange.as_mut()?.reply.as_mut().ok()
    }

    pub fn add_suffix(&mut self, suffix: &str) {
        self.outcome.label.push_str(suffix);
        self.outcome.name.push_str(suffix);
    }

    pub fn skip(&mut self, cause: String) {
        self.outcome.verdict = Verdict::Skipped;
        self.outcome.error = Some(cause);
    }

    /// It could not be sent.
    pub fn withhold(&mut self, cause: String) {
        (self.outcome.error, self.is_withheld) = (Some(cause), true);
        self.settle();
    }

    pub fn fail_with(&mut self, cause: String) {
        self.outcome.failures.push(cause);
        self.settle();
    }

    pub fn holds_up_a_loop(&self) -> bool {
        self.outcome.is_failure() || self.of_used_steps == Some(false)
    }

    pub fn fail(&mut self, cause: String) {
        self.outcome.post_request = Some(ScriptResult { passed: false, failure: Some(cause) });
        self.settle();
    }

    pub fn set_snapshot(&mut self, snapshot: SnapshotResult, change: Option<FailureInfo>) {
        let mut rating = Rating::default();
        for info in self.outcome.failure_info.take().into_iter().chain(change) {
            rating.absorb(info);
        }
        // With nothing to compare with, nothing vouches for the reply.
        if snapshot.failure.is_some() && snapshot.diff.is_none() {
            rating.add(Risk::High, Category::SchemaAdded);
        }
        self.outcome.snapshot = Some(snapshot);
        self.outcome.failure_info = rating.finish();
        self.settle();
    }

    /// Works out the verdict, and completes the risk.
    pub fn settle(&mut self) {
        let outcome = &mut self.outcome;
        if outcome.verdict == Verdict::Skipped {
            return;
        }
        let failing = self.judged.faults.iter().filter(|rated| rated.fails);
        outcome.failing_faults = failing.map(|rated| rated.fault.kind.code).collect();

        let mut rating = Rating::default();
        if let Some(info) = outcome.failure_info.take() {
            rating.absorb(info);
        }
        if outcome.error.is_some() {
            rating.add(Risk::High, Category::StatusCodeChanged);
        }
        if outcome.capture.as_ref().is_some_and(|capture| !capture.failures.is_empty()) {
            rating.add(Risk::High, Category::SchemaBroken);
        }
        if !outcome.failures.is_empty() {
            rating.add(Risk::High, Category::SchemaBroken);
        }
        if outcome.post_request.as_ref().is_some_and(|script| !script.passed) {
            rating.add(Risk::Medium, Category::SchemaUnchanged);
        }
        self.has_mistake |= outcome.assertions.results.iter().any(|result| result.is_mistake)
            || outcome.capture.iter().flat_map(|capture| &capture.failures).any(|failure| failure.is_mistake);
        // A risk is a statement about the API, and these say nothing of it.
        outcome.failure_info = rating.finish().filter(|_| !self.has_mistake && !self.is_withheld);

        let has_own_check = self.has_waited
            || outcome.assertions.total > 0
            || outcome.post_request.is_some()
            || outcome.snapshot.is_some();
        outcome.verdict = if outcome.error.is_some() {
            Verdict::NoResponse
        } else if outcome.failure_info.is_some() || self.has_mistake {
            Verdict::Failed
        } else if has_own_check || self.judged.is_checked {
            Verdict::Passed
        } else {
            Verdict::WithoutAssertions
        };
    }
}
