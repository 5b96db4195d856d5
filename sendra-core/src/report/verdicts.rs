//! The whole of `--report`: verdicts, with labels and expectations as the files wrote them.

use serde::{Deserialize, Serialize};

use super::run::interleave;
use super::{Outcome, Reached, RunReport, Sharding, Summary, Verdict};
use crate::drift::FailureInfo;
use crate::text::yaml::is_default;
use crate::{AssertionKind, Result};

/// One check of one request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckVerdict {
    /// An assertion's kind. Nothing for a script, capture, snapshot or fault.
    #[serde(default, skip_serializing_if = "is_default")]
    pub kind: Option<AssertionKind>,
    /// What was expected, with its variables unreplaced.
    pub expectation: String,
    /// Whether it held.
    pub passed: bool,
}

/// One request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TestVerdict {
    /// Its label.
    pub name: String,
    /// `PASSED`, `FAILED`, or `IGNORED` for a request that was skipped or has no check.
    pub status: String,
    /// Its file, relative to the folder that holds the whole suite.
    pub file: String,
    /// Its class.
    pub verdict: Verdict,
    /// The risk of a failure.
    #[serde(default, skip_serializing_if = "is_default")]
    pub failure_info: Option<FailureInfo>,
    /// Its assertions in their fixed order, then its other checks.
    pub assertions: Vec<CheckVerdict>,
}

impl From<&Outcome> for TestVerdict {
    fn from(outcome: &Outcome) -> Self {
        let assertions = outcome.assertions.results.iter().enumerate().map(|(index, result)| CheckVerdict {
            kind: Some(result.kind),
            expectation: outcome.written.get(index).unwrap_or(&result.expectation).clone(),
            passed: result.passed,
        });
        let script = outcome.post_request.iter().map(|script| ("post_request finishes".to_owned(), script.passed));
        let captures = outcome.capture.iter().flat_map(|capture| {
            let mut all: Vec<_> = capture
                .values
                .keys()
                .map(|name| (name, true))
                .chain(capture.failures.iter().map(|failed| (&failed.variable, false)))
                .collect();
            all.sort();
            all.into_iter().map(|(name, passed)| (format!("{name} is captured"), passed))
        });
        let snapshot = outcome
            .snapshot
            .iter()
            .map(|snapshot| ("the reply matches its snapshot".to_owned(), snapshot.failure.is_none()));
        let faults = outcome.failing_faults.iter().map(|code| (format!("there is no fault F{code}"), false));
        let ending = outcome.failures.first().map(|_| ("it comes to its end".to_owned(), false));
        let others = ending
            .into_iter()
            .chain(script)
            .chain(captures)
            .chain(snapshot)
            .chain(faults)
            .map(|(expectation, passed)| CheckVerdict { kind: None, expectation, passed });
        let status = match outcome.verdict {
            Verdict::Passed => "PASSED",
            Verdict::Failed | Verdict::NoResponse => "FAILED",
            Verdict::Skipped | Verdict::WithoutAssertions => "IGNORED",
        };
        let name = if outcome.name.is_empty() { &outcome.label } else { &outcome.name };
        Self {
            name: name.clone(),
            status: status.into(),
            file: outcome.file.clone(),
            verdict: outcome.verdict,
            failure_info: outcome.failure_info.clone(),
            assertions: assertions.chain(others).collect(),
        }
    }
}

/// A report that is byte for byte the same for two runs with the same verdicts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Verdicts {
    /// The format's version.
    pub version: String,
    /// The name of the test set.
    pub name: String,
    /// `PASSED` or `FAILED`.
    pub status: String,
    /// How many requests passed.
    pub success: usize,
    /// How many failed or got no reply.
    pub failure: usize,
    /// How many failures are of high risk.
    pub high_risk: usize,
    /// How many of medium risk.
    pub medium_risk: usize,
    /// How many of low risk.
    pub low_risk: usize,
    /// How many requests were skipped or have no check.
    pub ignored: usize,
    /// How many there are.
    pub total: usize,
    /// Why the run proves nothing, if so.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tested_nothing: Option<String>,
    /// A signal stopped it before its end.
    #[serde(default, skip_serializing_if = "is_default")]
    pub interrupted: bool,
    /// The files that could not be loaded.
    #[serde(default, skip_serializing_if = "is_default")]
    pub refused: Vec<String>,
    /// For one shard of a run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shard: Option<Sharding>,
    /// Each request.
    pub tests: Vec<TestVerdict>,
}

impl Verdicts {
    /// The newest major version that is read, and the one that is written.
    pub const VERSION: u64 = 2;

    fn new(
        tests: Vec<TestVerdict>,
        mut refused: Vec<String>,
        (tested_nothing, interrupted): (Option<String>, bool),
        shard: Option<Sharding>,
    ) -> Self {
        refused.sort();
        let mut report = Self {
            version: format!("{}.0.0", Self::VERSION),
            name: "sendra test".into(),
            status: String::new(),
            success: 0,
            failure: 0,
            high_risk: 0,
            medium_risk: 0,
            low_risk: 0,
            ignored: 0,
            total: 0,
            tested_nothing,
            interrupted,
            refused,
            shard,
            tests,
        };
        let summary = report.summary();
        report.status = if summary.failed > 0 || summary.has_trouble() { "FAILED" } else { "PASSED" }.into();
        (report.success, report.failure, report.ignored, report.total) = (
            summary.passed,
            summary.failed + summary.no_response,
            summary.skipped + summary.without_assertions,
            summary.total,
        );
        (report.high_risk, report.medium_risk, report.low_risk) =
            (summary.high_risk, summary.medium_risk, summary.low_risk);
        report
    }

    /// The totals.
    pub fn summary(&self) -> Summary {
        Summary {
            tested_nothing: self.tested_nothing.clone(),
            interrupted: self.interrupted,
            ..count(&self.tests, self.refused.len(), &Reached::default())
        }
    }

    pub(super) fn merge(shards: Vec<Self>) -> Result<Self> {
        let refused: Vec<_> = shards.iter().flat_map(|shard| &shard.refused).cloned().collect();
        let reached = Reached::join(shards.iter().flat_map(|shard| &shard.shard).map(|part| part.reached.clone()));
        // Shards of 0.2.0 hold only their own conclusions.
        let reasons = shards.iter().filter(|shard| shard.total > 0).map(|shard| shard.tested_nothing.clone());
        let shared_reason =
            reasons.collect::<Option<Vec<_>>>().filter(|_| is_default(&reached)).and_then(|mut reasons| reasons.pop());
        let interrupted = shards.iter().any(|shard| shard.interrupted);
        let tests = interleave(shards.into_iter().map(|shard| (shard.shard, shard.tests)).collect(), |test| {
            test.status == "FAILED"
        })?;
        let tested_nothing = count(&tests, refused.len(), &reached).tested_nothing.or(shared_reason);
        Ok(Self::new(tests, refused, (tested_nothing, interrupted), None))
    }
}

fn count(tests: &[TestVerdict], refused: usize, reached: &Reached) -> Summary {
    Summary::of(
        tests.iter().map(|test| (test.verdict, test.failure_info.as_ref().map(|info| info.risk))),
        refused,
        reached,
    )
}

impl From<&RunReport> for Verdicts {
    fn from(run: &RunReport) -> Self {
        Self::new(
            run.requests.iter().map(TestVerdict::from).collect(),
            run.refused.iter().map(|refused| refused.file.clone()).collect(),
            (run.summary.tested_nothing.clone(), run.summary.interrupted),
            run.shard.clone(),
        )
    }
}
