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

mod answer;
mod check;
mod json;
mod keywords;
mod operator;
mod result;
mod xpath;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::exchange::Response;
pub use crate::exchange::StatusPattern;
use crate::text::yaml;
pub(crate) use answer::pattern;
use check::Check;
pub(crate) use json::{path, select_one};
pub(crate) use result::Mismatch;
pub use result::{AssertionKind, AssertionReport, AssertionResult};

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
        for item in self.own_templates() {
            visit(item);
        }
        for item in self.not.iter_mut().flat_map(|not| not.own_templates()) {
            visit(item);
        }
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

/// A place in a request that may hold `{{variables}}`.
pub(crate) enum Slot<'a> {
    Text(&'a mut String),
    Json(&'a mut Value),
}
