//! Numbers that a JSON value can only hold rounded: integers beyond 64 bits, and decimals with more digits than a
//! float keeps. Where users compare, capture, store or send one, it travels as the string `<integer DIGITS>` or
//! `<decimal DIGITS>`.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

const INTEGER: &str = "<integer ";
const DECIMAL: &str = "<decimal ";
/// A float keeps any 15 digits, so a number that it rounds has at least this many.
const FEWEST_DIGITS: usize = 16;
/// A number with a larger exponent is not written out.
const MAX_EXPONENT: u32 = 400;

/// A number as `0.DIGITS` times ten to the power of `point`. The digits neither start nor end with a zero.
#[derive(PartialEq, Eq)]
struct Decimal {
    is_negative: bool,
    digits: String,
    point: i64,
}

impl Decimal {
    fn parse(text: &str) -> Option<Self> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let exponent = exponent.parse::<i32>().ok().filter(|exponent| exponent.unsigned_abs() <= MAX_EXPONENT)?;
        let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let all = [whole, fraction].concat();
        let is_padded = whole.len() > 1 && whole.starts_with('0');
        if all.is_empty() || is_padded || !all.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let significant = all.trim_start_matches('0');
        if significant.is_empty() {
            return Some(Self { is_negative: false, digits: String::new(), point: i64::MIN });
        }
        Some(Self {
            is_negative: mantissa.starts_with('-'),
            digits: significant.trim_end_matches('0').to_owned(),
            point: significant.len() as i64 - fraction.len() as i64 + i64::from(exponent),
        })
    }

    /// Without an exponent. It must not be zero.
    fn written_out(&self) -> String {
        let (sign, digits) = (if self.is_negative { "-" } else { "" }, &self.digits);
        match usize::try_from(self.point) {
            Ok(point) if point >= digits.len() => format!("{sign}{digits}{}", "0".repeat(point - digits.len())),
            Ok(point) if point > 0 => format!("{sign}{}.{}", &digits[..point], &digits[point..]),
            _ => format!("{sign}0.{}{digits}", "0".repeat(self.point.unsigned_abs() as usize)),
        }
    }

    fn cmp(&self, other: &Self) -> Ordering {
        let by_size = (self.point, &self.digits).cmp(&(other.point, &other.digits));
        match (self.is_negative, other.is_negative) {
            (true, true) => by_size.reverse(),
            (own, other) => other.cmp(&own).then(by_size),
        }
    }
}

/// Whether parsing would round the number that this text spells.
pub(crate) fn is_long(number: &str) -> bool {
    if number.len() < FEWEST_DIGITS || number.parse::<i64>().is_ok() || number.parse::<u64>().is_ok() {
        return false;
    }
    let Some(exact) = Decimal::parse(number) else { return false };
    let is_integer = !number.contains(['.', 'e', 'E']);
    is_integer || number.parse::<f64>().is_ok_and(|float| Decimal::parse(&format!("{float:e}")) != Some(exact))
}

/// The digits of a long number, with its sign and point.
pub(crate) fn digits(value: &Value) -> Option<&str> {
    let text = value.as_str()?;
    let digits = text.strip_prefix(INTEGER).or_else(|| text.strip_prefix(DECIMAL))?.strip_suffix('>')?;
    is_long(digits).then_some(digits)
}

/// A number as a value that equals no other number's.
pub(crate) fn exact(number: &str) -> Value {
    let Some(plain) = Decimal::parse(number).filter(|_| is_long(number)).map(|exact| exact.written_out()) else {
        return number.parse().unwrap_or_default();
    };
    if !is_long(&plain) {
        return plain.parse().unwrap_or_default();
    }
    format!("{}{plain}>", if plain.contains('.') { DECIMAL } else { INTEGER }).into()
}

/// Whether JSON text is sure to hold no number that parsing would round.
pub fn survives_parsing(json: &str) -> bool {
    let in_number = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'.');
    let (bytes, mut at) = (json.as_bytes(), 0);
    // Any run of so many digits holds one of the places looked at, so the bytes between them are seldom read.
    while let Some(byte) = bytes.get(at) {
        if in_number(&byte) {
            let start = at - bytes[..at].iter().rev().take_while(in_number).count();
            at += bytes[at..].iter().take_while(in_number).count();
            // Without its exponent a number has the same digits, and yet may round otherwise.
            let has_exponent = matches!(bytes.get(at), Some(b'e' | b'E'));
            let is_below_i64 = json[..start].ends_with('-') && is_long(&json[start - 1..at]);
            if at - start >= FEWEST_DIGITS && (has_exponent || is_below_i64 || is_long(&json[start..at])) {
                return false;
            }
        }
        at += FEWEST_DIGITS;
    }
    true
}

/// Replaces some of the strings and numbers in JSON text. It is borrowed if none is replaced.
pub(crate) fn replace_tokens(json: &str, replace: impl Fn(&str) -> Option<String>) -> Cow<'_, str> {
    #[expect(clippy::unwrap_used, reason = "a constant pattern")]
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""([^"\\]|\\.)*"|[-0-9][-+.0-9eE]*"#).unwrap());
    if TOKEN.find_iter(json).all(|token| replace(token.as_str()).is_none()) {
        return json.into();
    }
    TOKEN.replace_all(json, |token: &Captures| replace(&token[0]).unwrap_or_else(|| token[0].to_owned()))
}

/// JSON text that parses without rounding. It is borrowed if it has no long number.
pub(crate) fn wrapped(json: &str) -> Cow<'_, str> {
    if survives_parsing(json) {
        return json.into();
    }
    replace_tokens(json, |token| is_long(token).then(|| exact(token).to_string()))
}

/// JSON text with each long number as a number again.
pub(crate) fn unwrapped(json: String) -> String {
    if !json.contains(INTEGER) && !json.contains(DECIMAL) {
        return json;
    }
    replace_tokens(&json, |token| digits(&token.parse().ok()?).map(str::to_owned)).into_owned()
}

/// Makes floats of the long numbers in a value, for a library that takes numbers only.
pub(crate) fn rounded(value: &Value) -> Value {
    let mut value = value.clone();
    super::values::each_leaf(&mut value, &mut |leaf| {
        if let Some(float) = digits(leaf).and_then(|digits| digits.parse::<f64>().ok()) {
            *leaf = float.into();
        }
    });
    value
}

/// Orders two numbers, either of which may be long.
pub(crate) fn order(a: &Value, b: &Value) -> Option<Ordering> {
    if let (Value::Number(a), Value::Number(b)) = (a, b) {
        return Some(super::values::compare(a, b));
    }
    let decimal = |value: &Value| match value {
        Value::Number(number) => Decimal::parse(&number.to_string()),
        _ => Decimal::parse(digits(value)?),
    };
    Some(decimal(a)?.cmp(&decimal(b)?))
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::text::json::equal;

    #[test]
    fn numbers_of_any_length_keep_their_digits_and_their_order() {
        let mut rng = crate::schema::Rng::seed_from_u64(5);
        for _ in 0..10_000 {
            let a = rng.random::<i128>() >> rng.random_range(1..127);
            let b = if rng.random() { a + rng.random_range(-1..=1) } else { rng.random::<i128>() >> 60 };
            let scale = if rng.random() { String::new() } else { format!("e-{}", rng.random_range(1..40)) };
            let parsed = |number: i128| wrapped(&format!("{number}{scale}")).parse::<Value>().unwrap();
            assert_eq!(order(&parsed(a), &parsed(b)), Some(a.cmp(&b)), "{a} {b} {scale}");
            assert_eq!(equal(&parsed(a), &parsed(b)), a == b, "{a} {b} {scale}");
            let text = format!(r#"{}["\"{a}",{a},0.{}1]"#, " ".repeat(rng.random_range(0..20)), a.abs());
            assert_eq!(unwrapped(wrapped(&text).into()), text);
        }
    }

    #[test]
    fn what_a_float_prints_is_not_long() {
        assert!(survives_parsing("[0.30000000000000004, 1.50000000000000000000, 18446744073709551615]"));
        assert_eq!(exact("1.0000000000000000010"), "<decimal 1.000000000000000001>");
    }
}
