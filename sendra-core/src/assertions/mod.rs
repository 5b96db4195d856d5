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
use crate::expression::{Context, NoVariables};
use crate::text::{Templated, yaml};
pub(crate) use answer::pattern;
use check::Check;
pub(crate) use json::{path, select, select_one};
pub(crate) use result::Mismatch;
pub use result::{AssertionKind, AssertionReport, AssertionResult};
pub(crate) use xpath::evaluate_xpath;

/// Both blocks have the same keys, and serde cannot share keys between two structs that refuse unknown ones.
macro_rules! assertion_block {
    ($(#[$meta:meta])* $name:ident $title:literal { $($own:tt)* }) => {
        assertion_block! {
            $(#[$meta])* $name $title { $($own)* }
            numbers {
                /// The status is this one.
                status, status_template "status": u16,
                /// The status is among these codes and classes, such as `[2xx, 404]`.
                status_in, status_in_template "status_in": Vec<StatusPattern>,
                /// The reply took fewer milliseconds than this.
                elapsed_ms_under, elapsed_template "elapsed_ms_under": u64,
            }
            optional {
                /// The body has this substring.
                body_contains: String,
                /// This regular expression is found in the body.
                body_matches: String,
                /// The body is exactly this text.
                body_equals: String,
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
        $(#[$meta:meta])* $name:ident $title:literal { $($own:tt)* }
        numbers { $($(#[$number_doc:meta])* $number:ident, $template:ident $number_key:literal: $number_type:ty,)* }
        optional { $($(#[$doc:meta])* $key:ident: $type:ty,)* }
        maps { $($(#[$map_doc:meta])* $map:ident: $item:ty = $reader:literal,)* }
    ) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(remote = "Self", default, deny_unknown_fields, expecting = "a mapping of assertions")]
        #[schemars(rename = $title)]
        pub struct $name {
            $(
                $(#[$number_doc])*
                #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
                #[schemars(skip)]
                pub $number: Option<$number_type>,
                $(#[$number_doc])*
                #[doc(hidden)]
                #[serde(rename = $number_key, skip_serializing_if = "Option::is_none")]
                pub $template: Option<Box<Templated<$number_type>>>,
            )*
            $($(#[$doc])* #[serde(skip_serializing_if = "Option::is_none")] pub $key: Option<$type>,)*
            $(
                $(#[$map_doc])*
                #[serde(deserialize_with = $reader, skip_serializing_if = "BTreeMap::is_empty")]
                pub $map: BTreeMap<String, $item>,
            )*
            /// Expressions that must each be true. They see `status`, `headers`, `body`, `json` and the variables.
            #[serde(deserialize_with = "expressions", skip_serializing_if = "Vec::is_empty")]
            #[schemars(with = "crate::text::yaml::Words")]
            pub expect: Vec<String>,
            /// For each path or name that holds variables, what it has become.
            #[doc(hidden)]
            #[serde(skip)]
            pub resolved_keys: BTreeMap<String, String>,
            $($own)*
        }

        impl Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                Self::serialize(self, serializer)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let mut block = Self::deserialize(deserializer)?;
                $(if let Some(plain) = block.$template.take_if(|written| written.template().is_none()) {
                    block.$number = plain.get($number_key).ok();
                })*
                Ok(block)
            }
        }

        impl $name {
            /// Takes the numbers that variables have given.
            fn own_numbers(&mut self) -> Result<(), String> {
                $(if let Some(rendered) = self.$template.take() {
                    self.$number = Some(rendered.get($number_key)?);
                })*
                Ok(())
            }

            /// The checks of this block alone, in the order of the report.
            fn own_checks(&self) -> impl Iterator<Item = Check<'_>> {
                fn each<'a, T>(block: &'a $name, map: &'a BTreeMap<String, T>, check: fn(&'a str, &'a T) -> Check<'a>) -> impl Iterator<Item = Check<'a>> {
                    map.iter().map(move |(key, value)| check(block.resolved_keys.get(key).unwrap_or(key), value))
                }
                fn unresolved<T>(kind: AssertionKind, written: Option<&Templated<T>>) -> Option<Check<'_>> {
                    if let Some(Templated::Template(value)) = written { Some(Check::Unresolved(kind, value)) } else { None }
                }
                (self.status.map(Check::Status).into_iter())
                    .chain(unresolved(AssertionKind::Status, self.status_template.as_deref()))
                    .chain(self.status_in.as_deref().map(Check::StatusIn))
                    .chain(unresolved(AssertionKind::StatusIn, self.status_in_template.as_deref()))
                    .chain(each(self, &self.headers, |name, value| Check::Header(name, value.as_deref())))
                    .chain(self.body_contains.as_deref().map(Check::BodyContains))
                    .chain(self.body_matches.as_deref().map(Check::BodyMatches))
                    .chain(self.elapsed_ms_under.map(Check::ElapsedUnder))
                    .chain(unresolved(AssertionKind::ElapsedMsUnder, self.elapsed_template.as_deref()))
                    .chain(each(self, &self.json, Check::Json))
                    .chain(each(self, &self.json_exists, |path, exists| Check::Exists(path, *exists)))
                    .chain(each(self, &self.json_type, Check::Type))
                    .chain(each(self, &self.json_count, Check::Count))
                    .chain(each(self, &self.json_each, Check::Each))
                    .chain(each(self, &self.json_includes, Check::Includes))
                    .chain(each(self, &self.json_schema, Check::Schema))
                    .chain(each(self, &self.headers_match, |name, pattern| Check::HeaderMatches(name, pattern)))
                    .chain(self.body_equals.as_deref().map(Check::BodyEquals))
                    .chain(each(self, &self.xpath, Check::Xpath))
                    .chain(self.expect.iter().map(|source| Check::Expect(source)))
            }

            fn own_templates(&mut self, visit: &mut dyn FnMut(Slot)) {
                $(for key in self.$map.keys().filter(|key| key.contains("{{")) {
                    visit(Slot::Text(self.resolved_keys.entry(key.clone()).insert_entry(key.clone()).into_mut()));
                })*
                $(if let Some(value) = self.$template.as_mut().and_then(|written| written.template()) {
                    visit(Slot::Number(value));
                })*
                let bodies = [&mut self.body_contains, &mut self.body_matches, &mut self.body_equals];
                for text in bodies.into_iter().chain(self.headers.values_mut()).flatten().chain(self.headers_match.values_mut()) {
                    visit(Slot::Text(text));
                }
                for value in [&mut self.json, &mut self.json_each, &mut self.xpath].into_iter().flat_map(BTreeMap::values_mut) {
                    visit_expected(value, visit);
                }
                for value in self.json_count.values_mut() {
                    visit(Slot::Number(value));
                }
                for value in self.json_includes.values_mut() {
                    visit(Slot::Json(value));
                }
            }

            fn own_inherit(&mut self, defaults: &Self) {
                $(if self.$number.is_none() && self.$template.is_none() {
                    (self.$number, self.$template) = (defaults.$number.clone(), defaults.$template.clone());
                })*
                let inherited: Vec<_> = defaults.expect.iter().filter(|source| !self.expect.contains(source)).cloned().collect();
                self.expect.splice(0..0, inherited);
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
    Assertions "Assertions" {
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
    NotAssertions "NotAssertions" {}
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
        self.evaluate_among(response, &Context::new(&NoVariables, Some(response)))
    }

    /// `context` has the same reply, and the variables that `expect` sees.
    pub(crate) fn evaluate_among(&self, response: &Response, context: &Context) -> AssertionReport {
        AssertionReport {
            results: self.checks().map(|(check, negated)| check.evaluate(response, context, negated)).collect(),
        }
    }

    pub(crate) fn expressions(&self) -> impl Iterator<Item = &String> {
        self.expect.iter().chain(self.not.iter().flat_map(|not| &not.expect))
    }

    /// Once the variables are replaced, fails if one has given no number where one belongs.
    pub(crate) fn take_numbers(&mut self) -> Result<(), String> {
        self.own_numbers()?;
        self.not.iter_mut().try_for_each(|not| not.own_numbers())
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
    pub(crate) fn each_template(&mut self, visit: &mut dyn FnMut(Slot)) {
        self.own_templates(visit);
        if let Some(not) = &mut self.not {
            not.own_templates(visit);
        }
    }

    /// Takes from a collection's defaults each check that this block does not make itself.
    pub(crate) fn inherit(&mut self, defaults: &Self) {
        let own_status =
            (self.status, self.status_in.clone(), self.status_template.clone(), self.status_in_template.clone());
        self.own_inherit(defaults);
        // `status: 404` beside a default `status_in: [2xx]` could never hold.
        if own_status != (None, None, None, None) {
            (self.status, self.status_in, self.status_template, self.status_in_template) = own_status;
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
    /// Numbers belong here, so a variable's text that spells one is read as one.
    Number(&'a mut Value),
}

fn visit_expected(expected: &mut Value, visit: &mut dyn FnMut(Slot)) {
    let is_operator = !matches!(operator::Expected::of(expected), operator::Expected::Equal(_));
    match expected {
        Value::Object(operators) if is_operator => {
            for (key, operand) in operators {
                visit(if operator::takes_a_number(key) { Slot::Number(operand) } else { Slot::Json(operand) });
            }
        }
        other => visit(Slot::Json(other)),
    }
}

fn expressions<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let advice = "expected an expression or a list of them; one that holds `: ` or starts with a bracket needs quotes";
    yaml::one_or_many(deserializer).map_err(|_| serde::de::Error::custom(advice))
}
