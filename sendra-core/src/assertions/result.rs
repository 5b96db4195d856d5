//! What came of each assertion.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Every assertion of one request, evaluated, in a fixed order: `status`, `status_in`, `headers`,
/// `body_contains`, `body_matches`, `elapsed_ms_under`, `json`, then the later kinds of [`AssertionKind`], with
/// the entries of each map sorted; then the same again for `not`.
///
/// ```
/// use sendra_core::{AssertionKind, Assertions, Response};
///
/// let assertions: Assertions = "{not: {status: 500}, body_contains: ok, status: 200}".parse()?;
/// let report = assertions.evaluate(&Response::new(200, Default::default(), "ok"));
/// let kinds: Vec<_> = report.results.iter().map(|result| result.kind).collect();
/// assert_eq!(kinds, [AssertionKind::Status, AssertionKind::BodyContains, AssertionKind::Status]);
/// assert!(report.passed());
/// # Ok::<(), sendra_core::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
pub struct AssertionReport {
    /// One result for each assertion.
    pub results: Vec<AssertionResult>,
}

impl AssertionReport {
    /// Whether every assertion held.
    pub fn passed(&self) -> bool {
        self.failures().next().is_none()
    }

    /// The assertions that did not hold.
    pub fn failures(&self) -> impl Iterator<Item = &AssertionResult> {
        self.results.iter().filter(|result| !result.passed)
    }
}

/// One assertion, evaluated.
///
/// ```
/// use sendra_core::{Assertions, Response};
///
/// let assertions: Assertions = "json: {$.id: '7'}".parse()?;
/// let report = assertions.evaluate(&Response::new(200, Default::default(), r#"{"id": 7}"#));
/// assert_eq!(report.results[0].failure.as_deref(), Some(r#"expected "7" (string), got 7 (number)"#));
/// # Ok::<(), sendra_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AssertionResult {
    /// Which kind of check it is.
    pub kind: AssertionKind,
    /// What was expected, as a sentence.
    pub expectation: String,
    /// Whether it held.
    pub passed: bool,
    /// How it broke.
    pub failure: Option<String>,
    /// Whether it stands under `not:`.
    #[serde(default)]
    pub negated: bool,
    /// The JSONPath, XPath or header name that it looks at.
    pub path: Option<String>,
    /// The value or operator that was expected.
    #[serde(default)]
    pub expected: Value,
    /// What was found, or null if nothing was. Long text and large containers are cut.
    #[serde(default)]
    pub actual: Value,
    /// What sort of difference a failure is.
    #[serde(skip)]
    pub(crate) mismatch: Mismatch,
    /// It cannot hold whatever the reply, since it is written wrongly.
    #[serde(default, skip_serializing_if = "crate::text::yaml::is_default")]
    pub is_mistake: bool,
}

/// What a failed assertion says about the reply, from which its risk follows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Mismatch {
    /// The reply has another value.
    #[default]
    Value,
    /// Something is missing, or of another type.
    Shape,
    /// Something is there that should not be.
    Addition,
}

/// Which kind of check produced a result. The variants stand in the order of the report.
///
/// ```
/// assert_eq!(serde_json::json!(sendra_core::AssertionKind::JsonPath), "json_path");
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AssertionKind {
    /// `status`
    Status,
    /// `status_in`
    StatusIn,
    /// An entry of `headers`
    Header,
    /// `body_contains`
    BodyContains,
    /// `body_matches`
    BodyMatches,
    /// `elapsed_ms_under`
    ElapsedMsUnder,
    /// An entry of `json`
    JsonPath,
    /// An entry of `json_exists`
    JsonExists,
    /// An entry of `json_type`
    JsonType,
    /// An entry of `json_count`
    JsonCount,
    /// An entry of `json_each`
    JsonEach,
    /// An entry of `json_includes`
    JsonIncludes,
    /// An entry of `json_schema`
    JsonSchema,
    /// An entry of `headers_match`
    HeadersMatch,
    /// `body_equals`
    BodyEquals,
    /// An entry of `xpath`
    Xpath,
    /// An entry of `expect`
    Expect,
}

impl AssertionResult {
    /// For a failure: what was expected and what came instead, in one sentence.
    pub fn problem(&self) -> Option<String> {
        let failure = self.failure.as_ref()?;
        if self.is_mistake {
            return Some(format!("mistake in the check that {}: {failure}", self.expectation));
        }
        // The expected value has just been named.
        let got = failure
            .strip_prefix("expected ")
            .and_then(|rest| rest.rsplit_once(", got "))
            .filter(|_| !failure.contains('\n'));
        let instead = match got {
            Some((_, got)) => format!("got {got}"),
            None => failure.replace("expected (-) and got (+):", "got (+) in place of (-):"),
        };
        Some(format!("expected that {}, but {instead}", self.expectation))
    }
}

impl AssertionKind {
    pub(crate) fn is_about_status(self) -> bool {
        matches!(self, Self::Status | Self::StatusIn)
    }

    /// The key that a file writes this kind under.
    pub fn key(self) -> String {
        match self {
            Self::Header => "headers".into(),
            Self::JsonPath => "json".into(),
            other => serde_json::json!(other).as_str().unwrap_or_default().into(),
        }
    }
}
