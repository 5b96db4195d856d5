//! The kinds of value that servers crash on.

use serde_json::Value;

use crate::openapi::RAW;

const DEEP: usize = 20;
const MANY_ITEMS: usize = 100;
const LONG_TEXT: usize = 256;
pub(super) const TWO_TO_THE_31: f64 = (1_u64 << 31) as f64;
pub(super) const TWO_TO_THE_63: f64 = (1_u64 << 63) as f64;

/// Of several in one value, the earlier here is the likelier trigger.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Oddity {
    DeepNesting,
    Surrogate,
    InvalidUtf8,
    Nul,
    NotANumber,
    LongText,
    HugeNumber,
    ExtremeDate,
    ManyItems,
    Control,
    NonAscii,
    Null,
    Empty,
    Negative,
    Zero,
}

impl Oddity {
    /// Whether it trips code that all inputs pass through, such as a parser or a database driver. The others trip the
    /// logic of one field.
    pub fn is_shared(self) -> bool {
        self < Self::Null
    }

    /// Baselines hold these words, so they must not change.
    pub fn label(self) -> &'static str {
        match self {
            Self::DeepNesting => "deep nesting",
            Self::Surrogate => "a lone surrogate",
            Self::InvalidUtf8 => "bytes that are not UTF-8",
            Self::Nul => "a NUL character",
            Self::NotANumber => "NaN or infinity",
            Self::LongText => "a long text",
            Self::HugeNumber => "a huge number",
            Self::ExtremeDate => "a date at the end of the calendar",
            Self::ManyItems => "a long list",
            Self::Control => "a control character",
            Self::NonAscii => "a character outside ASCII",
            Self::Null => "null",
            Self::Empty => "an empty value",
            Self::Negative => "a negative number",
            Self::Zero => "zero",
        }
    }

    /// As [`Self::label`], with the size that was sent.
    pub fn describe(self, value: &Value) -> String {
        match (self, value) {
            (Self::HugeNumber, _) => match number_in(value) {
                Some(_) if value.is_f64() => format!("a number as large as {value}"),
                Some(_) if *value == i64::MAX => "the integer 2^63 - 1".into(),
                Some(..0.0) => "an integer of -2^31 or less".into(),
                Some(TWO_TO_THE_63..) => "an integer of 2^63 or more".into(),
                Some(TWO_TO_THE_31) => "an integer of 2^31 or more".into(),
                Some(_) => format!("an integer as large as {}", crate::text::json::text(value)),
                None => self.label().into(),
            },
            (Self::LongText, Value::String(text)) => format!("a text of {} characters", text.chars().count()),
            (Self::ManyItems, Value::Array(items)) => format!("a list of {} items", items.len()),
            (Self::ExtremeDate, Value::String(text)) => format!("the date {text}"),
            _ => self.label().into(),
        }
    }
}

pub(super) fn number_in(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim_start_matches(RAW).parse().ok())
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn those(tests: impl IntoIterator<Item = (Oddity, bool)>) -> Vec<Oddity> {
    tests.into_iter().filter(|(_, applies)| *applies).map(|(oddity, _)| oddity).collect()
}

fn has_huge_digits(text: &str) -> bool {
    text.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.len() >= 19)
}

fn of_text(text: &str) -> Vec<Oddity> {
    let year = text.split_once('-').filter(|(year, rest)| year.len() == 4 && rest.get(2..3) == Some("-"));
    let year = year.and_then(|(year, _)| year.parse::<u32>().ok());
    those([
        (Oddity::Nul, text.contains('\0')),
        (Oddity::NotANumber, ["NaN", "1e999"].contains(&text)),
        (Oddity::LongText, text.chars().count() >= LONG_TEXT),
        (Oddity::HugeNumber, has_huge_digits(text)),
        (Oddity::ExtremeDate, year.is_some_and(|year| !(2..9999).contains(&year))),
        (Oddity::Control, text.chars().any(|c| c.is_control() && c != '\0')),
        (Oddity::NonAscii, !text.is_ascii()),
        (Oddity::Empty, text.is_empty()),
    ])
}

/// For a piece of JSON or of a URL that is sent as it stands.
fn of_raw(raw: &str) -> Vec<Oddity> {
    let bytes: Vec<_> = percent_encoding::percent_decode_str(raw).collect();
    let is_surrogate = raw.contains(r"\ud8");
    those([
        (Oddity::DeepNesting, raw.matches(['{', '[']).count() >= DEEP),
        (Oddity::Surrogate, is_surrogate),
        (Oddity::InvalidUtf8, std::str::from_utf8(&bytes).is_err()),
        (Oddity::Nul, bytes.contains(&0)),
        (Oddity::NotANumber, ["NaN", "inf", "Infinity", "1e999"].iter().any(|word| raw.contains(word))),
        (Oddity::HugeNumber, has_huge_digits(raw)),
        (Oddity::NonAscii, is_surrogate || !bytes.is_ascii()),
    ])
}

/// The oddities of a value itself, and not of those inside it.
pub(super) fn oddities(value: &Value) -> Vec<Oddity> {
    match value {
        Value::Null => vec![Oddity::Null],
        Value::Bool(_) => vec![],
        Value::Number(number) => {
            let size = number.as_f64().unwrap_or_default();
            those([
                (Oddity::HugeNumber, size.abs() >= TWO_TO_THE_31 - 1.0),
                (Oddity::Negative, size < 0.0),
                (Oddity::Zero, size == 0.0),
            ])
        }
        Value::String(text) => text.strip_prefix(RAW).map_or_else(|| of_text(text), of_raw),
        Value::Array(items) => those([
            (Oddity::DeepNesting, depth(value) >= DEEP),
            (Oddity::ManyItems, items.len() >= MANY_ITEMS),
            (Oddity::Empty, items.is_empty()),
        ]),
        Value::Object(members) => {
            let mut found = those([(Oddity::DeepNesting, depth(value) >= DEEP), (Oddity::Empty, members.is_empty())]);
            found.extend(members.keys().flat_map(|name| of_text(name)).filter(|oddity| oddity.is_shared()));
            found
        }
    }
}
