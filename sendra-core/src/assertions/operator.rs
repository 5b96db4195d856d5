//! An expected value: an equality, or an operator told from one by its shape.

use std::cmp::Ordering;

use serde_json::Value;

use super::Mismatch;
use super::answer::{Answer, Asked, pattern};
use crate::text::json::{brief, canonical, equal, type_name};
use crate::text::{closest, cut, diff, long};

type Accepts = fn(Ordering) -> bool;

const COMPARISONS: [(&str, Accepts); 4] = [
    ("greater_than", Ordering::is_gt),
    ("greater_than_or_equal", Ordering::is_ge),
    ("less_than", Ordering::is_lt),
    ("less_than_or_equal", Ordering::is_le),
];

#[derive(Clone, Copy)]
pub(super) enum Expected<'a> {
    Equal(&'a Value),
    Compare(&'static str, Accepts, &'a Value),
    Contains(&'a Value),
    Length(&'a Value),
    Matches(&'a Value),
    /// Several operators, all of which must hold. An object, which no operator applies to, is compared with it.
    All(&'a Value),
}

impl<'a> Expected<'a> {
    pub fn of(value: &'a Value) -> Self {
        let members = value.as_object().map_or(0, serde_json::Map::len);
        let mut operators = Self::operators_in(value);
        match (operators.next(), operators.count()) {
            (Some(only), 0) if members == 1 => only,
            (Some(_), others) if members == others + 1 => Self::All(value),
            _ => Self::Equal(value),
        }
    }

    fn operators_in(value: &'a Value) -> impl Iterator<Item = Self> {
        value.as_object().into_iter().flatten().filter_map(|(key, operand)| match key.as_str() {
            "contains" => Some(Self::Contains(operand)),
            "length" => Some(Self::Length(operand)),
            "matches" => Some(Self::Matches(operand)),
            key => {
                let (name, holds) = COMPARISONS.iter().find(|(name, _)| *name == key)?;
                Some(Self::Compare(name, *holds, operand))
            }
        })
    }

    /// Whether it compares with a number.
    pub fn is_comparison(self) -> bool {
        match self {
            Self::All(all) => Self::operators_in(all).any(Self::is_comparison),
            _ => matches!(self, Self::Compare(..)),
        }
    }

    pub fn phrase(self, negated: bool) -> String {
        let pick = |plain, opposite| if negated { opposite } else { plain };
        match self {
            Self::Equal(value) => format!("{} {}", pick("is", "is not"), brief(value)),
            Self::Compare(name, _, operand) => format!(
                "{} {} {}",
                pick("is", "is not"),
                name.replace('_', " ").replace("equal", "equal to"),
                brief(operand)
            ),
            Self::All(all) => {
                let phrases: Vec<_> = Self::operators_in(all).map(|operator| operator.phrase(negated)).collect();
                phrases.join(pick(" and ", " or "))
            }
            Self::Contains(operand) => format!("{} {}", pick("contains", "does not contain"), brief(operand)),
            Self::Length(operand) => format!("has a length that {}", Self::of(operand).phrase(negated)),
            Self::Matches(operand) => {
                format!("{} /{}/", pick("matches", "does not match"), crate::text::json::text(operand))
            }
        }
    }

    /// Fails on an operand that the operator cannot take, whatever the reply holds.
    pub fn checked(self) -> Result<Self, String> {
        match self {
            Self::Compare(name, _, operand) if type_name(operand) != "number" && date_in(operand).is_none() => {
                Err(format!("`{name}` takes a number or a date, not {}", brief(operand)))
            }
            Self::Matches(Value::String(source)) => pattern(source).map(|_| self),
            Self::Matches(operand) => Err(format!("`matches` takes a pattern in quotes, not {}", brief(operand))),
            Self::Length(operand) => Self::of_count(operand).map(|_| self),
            _ => Ok(self),
        }
    }

    /// What a length or a count may be expected to be.
    pub fn of_count(value: &'a Value) -> Result<Self, String> {
        match Self::of(value) {
            expected @ (Self::Equal(count) | Self::Compare(_, _, count)) if count.is_u64() => Ok(expected),
            range @ Self::All(all)
                if Self::operators_in(all).all(|part| matches!(part, Self::Compare(_, _, count) if count.is_u64())) =>
            {
                Ok(range)
            }
            _ => Err(format!("a length or count is a whole number, or comparisons with one, not {}", brief(value))),
        }
    }

    pub fn ask(self, actual: &Value) -> Asked {
        let answer = |holds| Answer::new(holds, shown(actual));
        let inapplicable =
            |name: &str, types: &str| Err(format!("`{name}` applies to {types}, and the value is {}", typed(actual)));
        match (self, actual) {
            (Self::All(all), Value::Object(_)) => {
                Ok(Answer { is_slip: !equal(all, actual), ..Self::Equal(all).ask(actual)? })
            }
            (Self::All(all), _) => {
                let answers = Self::operators_in(all).map(|operator| operator.checked()?.ask(actual));
                let failed = answers.collect::<Result<Vec<_>, _>>()?.into_iter().find(|answer| !answer.holds);
                Ok(failed.unwrap_or_else(|| answer(true)))
            }
            (Self::Equal(expected), _) => {
                let answer = answer(equal(expected, actual)).because(|| difference(expected, actual));
                let mismatch = if answer.holds { Mismatch::Value } else { mismatch(expected, actual) };
                Ok(Answer {
                    is_slip: !actual.is_object() && nearly_operator(expected).is_some(),
                    ..answer.of(mismatch)
                })
            }
            (Self::Compare(name, holds, operand), _) if let Some(limit) = date_in(operand) => {
                date_in(actual).map_or_else(|| inapplicable(name, "dates"), |date| Ok(answer(holds(date.cmp(&limit)))))
            }
            (Self::Compare(name, holds, operand), _) => long::order(actual, operand)
                .map_or_else(|| inapplicable(name, "numbers"), |order| Ok(answer(holds(order)))),
            _ if long::digits(actual).is_some() => self.ask(&long::rounded(actual)),
            (Self::Contains(Value::String(part)), Value::String(text)) => Ok(answer(text.contains(part))),
            (Self::Contains(operand), Value::String(_)) => {
                Err(format!("a string can only contain a string, not {}", typed(operand)))
            }
            (Self::Contains(operand), Value::Array(items)) => Ok(answer(items.iter().any(|item| equal(item, operand)))),
            (Self::Contains(_), _) => inapplicable("contains", "strings and arrays"),
            (Self::Length(operand), Value::String(text)) => Self::of_count(operand)?.ask(&text.chars().count().into()),
            (Self::Length(operand), Value::Array(items)) => Self::of_count(operand)?.ask(&items.len().into()),
            (Self::Length(_), _) => inapplicable("length", "strings and arrays"),
            (Self::Matches(Value::String(source)), Value::String(text)) => Ok(answer(pattern(source)?.is_match(text))),
            (Self::Matches(_), _) => inapplicable("matches", "strings"),
        }
    }
}

fn date_in(value: &Value) -> Option<jiff::Timestamp> {
    crate::text::dates::parse(value.as_str()?)
}

/// Whether the value under this key is a number, which a variable may also give as text.
pub(super) fn takes_a_number(key: &str) -> bool {
    key == "length" || COMPARISONS.iter().any(|(name, _)| *name == key)
}

/// Why an expected value is wrong whatever the reply, if so.
pub(super) fn flaw(value: &Value) -> Option<String> {
    match Expected::of(value) {
        Expected::All(_) => None,
        one => one.checked().err(),
    }
}

/// A value small enough to keep in a report.
pub(super) fn shown(value: &Value) -> Value {
    fn fits(value: &Value, room: &mut usize) -> bool {
        let Some(left) = room.checked_sub(value.as_str().map_or(0, str::len) + 8) else { return false };
        *room = left;
        match value {
            Value::Array(items) => items.iter().all(|item| fits(item, room)),
            Value::Object(map) => map.values().all(|item| fits(item, room)),
            _ => true,
        }
    }
    match value {
        _ if fits(value, &mut 4096) => value.clone(),
        Value::String(text) => cut(text, 200).into(),
        _ => brief(value).into(),
    }
}

pub(super) fn typed(value: &Value) -> String {
    if value.is_null() { "null".into() } else { format!("{} ({})", brief(value), type_name(value)) }
}

fn operators() -> impl Iterator<Item = &'static str> {
    COMPARISONS.iter().map(|(name, _)| *name).chain(["contains", "length", "matches"])
}

/// In a mapping of nothing but operators and near misses, the first of those with the operator that it nearly spells.
fn nearly_operator(expected: &Value) -> Option<(&str, &'static str)> {
    let nearest = expected.as_object()?.keys().map(|key| Some((key.as_str(), closest(key, operators())?)));
    nearest.collect::<Option<Vec<_>>>()?.into_iter().find(|(key, operator)| key != operator)
}

fn difference(expected: &Value, actual: &Value) -> String {
    let is_large = |value: &Value| brief(value).len() > 60;
    let mut message = match (expected, actual) {
        _ if type_name(expected) != type_name(actual) => format!("expected {}, got {}", typed(expected), typed(actual)),
        (Value::String(old), Value::String(new)) if old.contains('\n') && !old.lines().eq(new.lines()) => {
            format!("expected (-) and got (+):\n{}", diff(old, new))
        }
        (Value::Array(_) | Value::Object(_), _) if is_large(expected) || is_large(actual) => {
            format!("expected (-) and got (+):\n{}", diff(&canonical(expected), &canonical(actual)))
        }
        _ => format!("expected {}, got {}", brief(expected), brief(actual)),
    };
    if let Some((key, operator)) = nearly_operator(expected) {
        message.push_str(&format!("; `{key}` is no operator, so this is an equality: did you mean `{operator}`?"));
    }
    message
}

/// Whether two unequal values differ in shape, by additions alone, or in a value.
pub(super) fn mismatch(expected: &Value, actual: &Value) -> Mismatch {
    let worst = |inner: &mut dyn Iterator<Item = Mismatch>, least| {
        inner.fold(
            least,
            |worst, found| if worst == Mismatch::Shape || found == Mismatch::Addition { worst } else { found },
        )
    };
    let unequal = |(old, new): (&Value, &Value)| (!equal(old, new)).then(|| mismatch(old, new));
    match (expected, actual) {
        _ if type_name(expected) != type_name(actual) => Mismatch::Shape,
        (Value::Object(old), Value::Object(new)) => worst(
            &mut old
                .iter()
                .filter_map(|(key, old)| new.get(key).map_or(Some(Mismatch::Shape), |new| unequal((old, new)))),
            Mismatch::Addition,
        ),
        (Value::Array(old), Value::Array(new)) => worst(
            &mut old.iter().zip(new).filter_map(unequal),
            if old.len() == new.len() { Mismatch::Addition } else { Mismatch::Value },
        ),
        _ => Mismatch::Value,
    }
}
