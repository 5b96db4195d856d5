//! One check: its sentence, its verdict, and what `not:` does to both.

use serde_json::{Value, json};

use super::answer::{Answer, pattern};
use super::operator::{self, Expected};
use super::{AssertionKind, AssertionResult, Mismatch, StatusPattern, json, xpath};
use crate::exchange::Response;
use crate::expression::{Context, Failure};
use crate::text::json::brief;
use crate::text::{cut, diff};

#[derive(Clone, Copy)]
pub(super) enum Check<'a> {
    Status(u16),
    StatusIn(&'a [StatusPattern]),
    Header(&'a str, Option<&'a str>),
    BodyContains(&'a str),
    BodyMatches(&'a str),
    ElapsedUnder(u64),
    Json(&'a str, &'a Value),
    Exists(&'a str, bool),
    Type(&'a str, &'a Value),
    Count(&'a str, &'a Value),
    Each(&'a str, &'a Value),
    Includes(&'a str, &'a Value),
    Schema(&'a str, &'a Value),
    HeaderMatches(&'a str, &'a str),
    BodyEquals(&'a str),
    Xpath(&'a str, &'a Value),
    Expect(&'a str),
    /// A number whose variables are not replaced yet.
    Unresolved(AssertionKind, &'a Value),
}

impl<'a> Check<'a> {
    pub fn evaluate(self, response: &Response, context: &Context, negated: bool) -> AssertionResult {
        let mut is_mistake = false;
        let (failure, actual, mismatch) = match self.ask(response, context, negated) {
            Err(hard) => {
                is_mistake = hard.is_mistake || self.is_malformed(&hard.cause);
                (Some(hard.cause), Value::Null, Mismatch::Shape)
            }
            Ok(answer) if answer.holds != negated && !answer.is_slip => (None, answer.actual, answer.mismatch),
            Ok(answer) => (
                Some(answer.why.unwrap_or_else(|| format!("got {}", brief(&answer.actual)))),
                answer.actual,
                answer.mismatch,
            ),
        };
        let (kind, path, expected) = self.parts();
        AssertionResult {
            kind,
            expectation: self.expectation(negated),
            passed: failure.is_none(),
            failure,
            negated,
            path: path.map(str::to_owned),
            expected,
            actual,
            mismatch,
            is_mistake,
        }
    }

    /// For a check that could not be asked: whether that lies in the check itself.
    fn is_malformed(self, cause: &str) -> bool {
        match self {
            Self::Expect(_) => false,
            Self::Json(_, value) | Self::Each(_, value) | Self::Xpath(_, value) if operator::flaw(value).is_some() => {
                true
            }
            Self::Count(_, count) if Expected::of_count(count).is_err() => true,
            _ => {
                cause.starts_with("invalid ") || cause.contains("` is not one of") || cause.contains("` is no keyword")
            }
        }
    }

    fn parts(self) -> (AssertionKind, Option<&'a str>, Value) {
        use AssertionKind as Kind;
        match self {
            Self::Status(status) => (Kind::Status, None, status.into()),
            Self::StatusIn(patterns) => (Kind::StatusIn, None, json!(patterns)),
            Self::Header(name, value) => (Kind::Header, Some(name), value.into()),
            Self::BodyContains(text) => (Kind::BodyContains, None, text.into()),
            Self::BodyMatches(pattern) => (Kind::BodyMatches, None, pattern.into()),
            Self::ElapsedUnder(limit) => (Kind::ElapsedMsUnder, None, limit.into()),
            Self::Json(path, value) => (Kind::JsonPath, Some(path), value.clone()),
            Self::Exists(path, exists) => (Kind::JsonExists, Some(path), exists.into()),
            Self::Type(path, value) => (Kind::JsonType, Some(path), value.clone()),
            Self::Count(path, value) => (Kind::JsonCount, Some(path), value.clone()),
            Self::Each(path, value) => (Kind::JsonEach, Some(path), value.clone()),
            Self::Includes(path, value) => (Kind::JsonIncludes, Some(path), value.clone()),
            Self::Schema(path, value) => (Kind::JsonSchema, Some(path), value.clone()),
            Self::HeaderMatches(name, pattern) => (Kind::HeadersMatch, Some(name), pattern.into()),
            Self::BodyEquals(text) => (Kind::BodyEquals, None, text.into()),
            Self::Xpath(path, value) => (Kind::Xpath, Some(path), value.clone()),
            Self::Expect(_) => (Kind::Expect, None, true.into()),
            Self::Unresolved(kind, value) => (kind, None, value.clone()),
        }
    }

    pub fn expectation(self, negated: bool) -> String {
        let pick = |plain, opposite| if negated { opposite } else { plain };
        let (is, matches) = (pick("is", "is not"), pick("matches", "does not match"));
        let quoted = |text: &str| brief(&text.into());
        match self {
            Self::Status(status) => format!("status {is} {status}"),
            Self::StatusIn(patterns) => {
                format!("status {is} in [{}]", patterns.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::Header(name, None) => format!("header {name} {is} present"),
            Self::Header(name, Some(value)) => format!("header {name} {is} {}", quoted(value)),
            Self::BodyContains(text) => format!("body {} {}", pick("contains", "does not contain"), quoted(text)),
            Self::BodyMatches(pattern) => format!("body {matches} /{pattern}/"),
            Self::ElapsedUnder(limit) => format!("time {is} under {limit} ms"),
            Self::Json(path, value) | Self::Xpath(path, value) => {
                format!("{path} {}", Expected::of(value).phrase(negated))
            }
            Self::Exists(path, exists) => {
                format!("{path} {}", if exists == negated { "does not exist" } else { "exists" })
            }
            Self::Type(path, types) => format!("{path} {is} of type {}", crate::text::json::text(types)),
            Self::Count(path, count) => format!("the count of {path} {}", Expected::of(count).phrase(negated)),
            Self::Each(path, value) => {
                format!("{} {path} {}", pick("every", "not every"), Expected::of(value).phrase(false))
            }
            Self::Includes(path, part) => format!("{path} {} {}", pick("includes", "does not include"), brief(part)),
            Self::Schema(path, schema) => format!("{path} {is} valid against {}", brief(schema)),
            Self::HeaderMatches(name, pattern) => format!("header {name} {matches} /{pattern}/"),
            Self::BodyEquals(text) => format!("body {is} {}", quoted(text)),
            Self::Expect(source) if negated => format!("!({})", source.trim()),
            Self::Expect(source) => source.trim().into(),
            Self::Unresolved(kind, value) => format!("{} {is} {}", kind.key(), crate::text::json::text(value)),
        }
    }

    fn ask(self, response: &Response, context: &Context, negated: bool) -> Result<Answer, Failure> {
        let on_body = |holds: &dyn Fn(&str) -> bool| {
            let text = response.text();
            Answer::new(holds(&text), cut(&text, 200))
        };
        Ok(match self {
            Self::Status(status) => Answer::new(response.status == status, response.status),
            Self::StatusIn(patterns) => {
                Answer::new(patterns.iter().any(|pattern| pattern.matches(response.status)), response.status)
            }
            Self::Header(name, wanted) => {
                on_header(response, name, |value| wanted.is_none_or(|wanted| wanted == value))
            }
            Self::HeaderMatches(name, source) => {
                pattern(source).map(|pattern| on_header(response, name, |value| pattern.is_match(value)))?
            }
            Self::BodyContains(part) => on_body(&|text| text.contains(part)),
            Self::BodyMatches(source) => pattern(source).map(|pattern| on_body(&|text| pattern.is_match(text)))?,
            Self::BodyEquals(wanted) => on_body(&|text| text == wanted).because(|| {
                let text = response.text();
                if text.lines().eq(wanted.lines()) {
                    "the body differs in its line endings or final newline".into()
                } else {
                    format!("the body differs:\n{}", diff(wanted, &text))
                }
            }),
            Self::ElapsedUnder(limit) => {
                let millis = response.elapsed.as_millis() as u64;
                Answer::new(millis < limit, millis).because(|| format!("took {millis} ms"))
            }
            Self::Json(path, value) => json::one(response, path, value)?,
            Self::Exists(path, exists) => json::exists(response, path, exists)?,
            Self::Type(path, types) => json::has_type(response, path, types)?,
            Self::Count(path, count) => json::count(response, path, count)?,
            Self::Each(path, value) => json::each(response, path, value)?,
            Self::Includes(path, part) => json::includes(response, path, part)?,
            Self::Schema(path, schema) => json::valid(response, path, schema)?,
            Self::Xpath(path, value) => xpath::ask(response, path, value)?,
            Self::Expect(source) => {
                let holds = context.condition(source)?;
                Answer { why: (holds == negated).then(|| context.sides(source)).flatten(), ..Answer::new(holds, holds) }
            }
            Self::Unresolved(..) => return Err(Failure::mistake("its variables are not replaced".into())),
        })
    }
}

fn on_header(response: &Response, name: &str, holds: impl Fn(&str) -> bool) -> Answer {
    let values: Vec<_> = response.headers.all(name).collect();
    match values[..] {
        [] => Answer::new(false, Value::Null).because(|| "the header is missing".into()).of(Mismatch::Shape),
        [one] => Answer::new(holds(one), one),
        _ => Answer::new(values.iter().any(|value| holds(value)), values),
    }
}
