//! Declarative checks that a request makes against its response.
//!
//! ```yaml
//! assertions:
//!   status: 200
//!   headers: {content-type: application/json, x-request-id: null}
//!   json:
//!     $.name: Ada                   # a bare value: equality
//!     $.count: {greater_than: 5}    # one operator key: that operator
//!   not:
//!     body_contains: error
//! ```
//!
//! [`Assertions::evaluate`] cannot fail: whatever goes wrong is a failed [`AssertionResult`]. A *hard error*,
//! such as a malformed path or a body that is not JSON, fails under `not:` too. Nothing here decides an exit code.

mod check;
mod json;
mod keywords;
mod operator;
mod xpath;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::exchange::Response;
pub use crate::exchange::StatusPattern;
use crate::text::yaml;
use check::Check;
pub(crate) use check::pattern;
pub(crate) use json::{path, select_one};

/// Both blocks have the same keys, and serde cannot share keys between two structs that refuse unknown ones.
macro_rules! assertion_block {
    ($(#[$meta:meta])* $name:ident { $($own:tt)* }) => {
        assertion_block! {
            $(#[$meta])* $name { $($own)* }
            optional {
                /// The status is this one.
                status: u16,
                /// The status is among these codes and classes, such as `[2xx, 404]`.
                status_in: Vec<StatusPattern>,
                /// The body has this substring.
                body_contains: String,
                /// This regular expression is found in the body.
                body_matches: String,
                /// The body is exactly this text.
                body_equals: String,
                /// The reply took fewer milliseconds than this.
                elapsed_ms_under: u64,
            }
            maps {
                /// Each header has this exact value or, for null, is present.
                headers: Option<String> = "yaml::unique",
                /// Each header matches this regular expression.
                headers_match: String = "yaml::unique",
                /// Each path selects one value, which equals this one or satisfies this operator.
                json: Value = "yaml::unique_json",
                /// Each path selects something (`true`) or nothing (`false`).
                json_exists: bool = "yaml::unique",
                /// Each path selects one value of this type, or of one of these types.
                json_type: Value = "yaml::unique_json",
                /// Each path selects this many values, or a number that satisfies this comparison.
                json_count: Value = "yaml::unique_json",
                /// Each path selects at least one value, and all equal this one or satisfy this operator.
                json_each: Value = "yaml::unique_json",
                /// Each path selects one value, which has at least these members or elements.
                json_includes: Value = "yaml::unique_json",
                /// Each path selects one value, which is valid against this JSON Schema.
                json_schema: Value = "yaml::unique_json",
                /// Each XPath 1.0 expression gives this value or satisfies this operator.
                xpath: Value = "yaml::unique_json",
            }
        }
    };
    (
        $(#[$meta:meta])* $name:ident { $($own:tt)* }
        optional { $($(#[$doc:meta])* $key:ident: $type:ty,)* }
        maps { $($(#[$map_doc:meta])* $map:ident: $item:ty = $reader:literal,)* }
    ) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields, expecting = "a mapping of assertions")]
        pub struct $name {
            $($(#[$doc])* #[serde(skip_serializing_if = "Option::is_none")] pub $key: Option<$type>,)*
            $(
                $(#[$map_doc])*
                #[serde(deserialize_with = $reader, skip_serializing_if = "BTreeMap::is_empty")]
                pub $map: BTreeMap<String, $item>,
            )*
            $($own)*
        }

        impl $name {
            /// The checks of this block alone, in the order of the report.
            fn own_checks(&self) -> impl Iterator<Item = Check<'_>> {
                fn each<'a, T>(map: &'a BTreeMap<String, T>, check: fn(&'a str, &'a T) -> Check<'a>) -> impl Iterator<Item = Check<'a>> {
                    map.iter().map(move |(key, value)| check(key, value))
                }
                (self.status.map(Check::Status).into_iter())
                    .chain(self.status_in.as_deref().map(Check::StatusIn))
                    .chain(each(&self.headers, |name, value| Check::Header(name, value.as_deref())))
                    .chain(self.body_contains.as_deref().map(Check::BodyContains))
                    .chain(self.body_matches.as_deref().map(Check::BodyMatches))
                    .chain(self.elapsed_ms_under.map(Check::ElapsedUnder))
                    .chain(each(&self.json, Check::Json))
                    .chain(each(&self.json_exists, |path, exists| Check::Exists(path, *exists)))
                    .chain(each(&self.json_type, Check::Type))
                    .chain(each(&self.json_count, Check::Count))
                    .chain(each(&self.json_each, Check::Each))
                    .chain(each(&self.json_includes, Check::Includes))
                    .chain(each(&self.json_schema, Check::Schema))
                    .chain(each(&self.headers_match, |name, pattern| Check::HeaderMatches(name, pattern)))
                    .chain(self.body_equals.as_deref().map(Check::BodyEquals))
                    .chain(each(&self.xpath, Check::Xpath))
            }

            fn own_templates(&mut self) -> impl Iterator<Item = Slot<'_>> {
                let bodies = [&mut self.body_contains, &mut self.body_matches, &mut self.body_equals];
                let texts = bodies.into_iter().chain(self.headers.values_mut()).flatten().chain(self.headers_match.values_mut());
                let values = [&mut self.json, &mut self.json_count, &mut self.json_each, &mut self.json_includes, &mut self.xpath];
                texts.map(Slot::Text).chain(values.into_iter().flat_map(BTreeMap::values_mut).map(Slot::Json))
            }

            fn own_inherit(&mut self, defaults: &Self) {
                $(self.$key = self.$key.take().or_else(|| defaults.$key.clone());)*
                $(for (key, value) in &defaults.$map {
                    self.$map.entry(key.clone()).or_insert_with(|| value.clone());
                })*
            }
        }
    };
}

assertion_block! {
    /// The `assertions` block of a request, as it appears on disk.
    ///
    /// ```
    /// use sendra_core::{Assertions, Response};
    ///
    /// let assertions: Assertions = "{status: 200, json: {$.count: {greater_than: 5}}}".parse()?;
    /// let report = assertions.evaluate(&Response::new(200, Default::default(), r#"{"count": 3}"#));
    /// assert_eq!(report.failures().count(), 1);
    /// # Ok::<(), sendra_core::Error>(())
    /// ```
    Assertions {
        /// Checks that must each be false.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub not: Option<Box<NotAssertions>>,
    }
}

assertion_block! {
    /// The block inside `not:`. It has every key of [`Assertions`] but `not`, and each is negated by itself.
    ///
    /// ```
    /// use sendra_core::{Assertions, NotAssertions, Response};
    ///
    /// let not = NotAssertions { status: Some(404), body_contains: Some("error".into()), ..Default::default() };
    /// let assertions = Assertions { not: Some(Box::new(not)), ..Default::default() };
    /// let report = assertions.evaluate(&Response::new(404, Default::default(), "gone"));
    /// assert_eq!(report.results.iter().map(|result| result.passed).collect::<Vec<_>>(), [false, true]);
    /// ```
    NotAssertions {}
}

impl std::str::FromStr for Assertions {
    type Err = crate::Error;

    fn from_str(source: &str) -> crate::Result<Self> {
        yaml::parse(source)
    }
}

impl Assertions {
    /// Evaluates every assertion against a response.
    pub fn evaluate(&self, response: &Response) -> AssertionReport {
        AssertionReport { results: self.checks().map(|(check, negated)| check.evaluate(response, negated)).collect() }
    }

    /// Whether the block checks nothing.
    pub fn is_empty(&self) -> bool {
        self.checks().next().is_none()
    }

    fn checks(&self) -> impl Iterator<Item = (Check<'_>, bool)> {
        let negated = self.not.iter().flat_map(|not| not.own_checks()).map(|check| (check, true));
        self.own_checks().map(|check| (check, false)).chain(negated)
    }

    /// The sentence of each check, in the order of the report.
    pub(crate) fn expectations(&self) -> impl Iterator<Item = String> {
        self.checks().map(|(check, negated)| check.expectation(negated))
    }

    /// Calls `visit` on each text and value in which variables are replaced.
    pub(crate) fn each_template(&mut self, visit: &mut impl FnMut(Slot)) {
        self.own_templates().for_each(&mut *visit);
        self.not.iter_mut().flat_map(|not| not.own_templates()).for_each(visit);
    }

    /// Takes from a collection's defaults each check that this block does not make itself.
    pub(crate) fn inherit(&mut self, defaults: &Self) {
        let own_status = (self.status, self.status_in.clone());
        self.own_inherit(defaults);
        // `status: 404` beside a default `status_in: [2xx]` could never hold.
        if own_status != (None, None) {
            (self.status, self.status_in) = own_status;
        }
        if let Some(defaults) = &defaults.not {
            self.not.get_or_insert_default().own_inherit(defaults);
        }
    }
}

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
}

/// A place in a request that may hold `{{variables}}`.
pub(crate) enum Slot<'a> {
    Text(&'a mut String),
    Json(&'a mut Value),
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
}

impl AssertionKind {
    /// The key that a file writes this kind under.
    pub fn key(self) -> String {
        match self {
            Self::Header => "headers".into(),
            Self::JsonPath => "json".into(),
            other => serde_json::json!(other).as_str().unwrap_or_default().into(),
        }
    }
}
