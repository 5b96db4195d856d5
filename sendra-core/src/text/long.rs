//! Integers beyond 64 bits, which a JSON value can only hold rounded. Where users compare, capture, store or send
//! one, it travels as the string `<integer DIGITS>`.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

const START: &str = "<integer ";
/// The digits of the shortest integer that 64 bits may not hold.
const FEWEST_DIGITS: usize = 19;

/// The digits of a long integer, with its sign.
pub(crate) fn digits(value: &Value) -> Option<&str> {
    let digits = value.as_str()?.strip_prefix(START)?.strip_suffix('>')?;
    is_long(digits).then_some(digits)
}

/// An integer as a value that equals no other integer's.
pub(crate) fn exact(digits: &str) -> Value {
    if is_long(digits) { format!("{START}{digits}>").into() } else { digits.parse().unwrap_or_default() }
}

fn is_long(number: &str) -> bool {
    let unsigned = number.strip_prefix('-').unwrap_or(number);
    unsigned.len() >= FEWEST_DIGITS
        && !unsigned.starts_with('0')
        && unsigned.bytes().all(|byte| byte.is_ascii_digit())
        && number.parse::<i64>().is_err()
        && number.parse::<u64>().is_err()
}

/// Whether JSON text is sure to hold no number that parsing would round.
pub fn survives_parsing(json: &str) -> bool {
    // Any run of so many digits holds one of these places, so the bytes between them are seldom read.
    let bytes = json.as_bytes();
    let run =
        |side: &mut dyn Iterator<Item = &u8>| side.take(FEWEST_DIGITS).take_while(|byte| byte.is_ascii_digit()).count();
    (0..bytes.len()).step_by(FEWEST_DIGITS).all(|at| {
        !bytes[at].is_ascii_digit() || run(&mut bytes[..at].iter().rev()) + run(&mut bytes[at..].iter()) < FEWEST_DIGITS
    })
}

/// Replaces some of the strings and numbers in JSON text.
fn replace_tokens(json: &str, replace: impl Fn(&str) -> Option<String>) -> Cow<'_, str> {
    #[expect(clippy::unwrap_used, reason = "a constant pattern")]
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""([^"\\]|\\.)*"|[-0-9][-+.0-9eE]*"#).unwrap());
    if survives_parsing(json) || TOKEN.find_iter(json).all(|token| replace(token.as_str()).is_none()) {
        return json.into();
    }
    TOKEN.replace_all(json, |token: &Captures| replace(&token[0]).unwrap_or_else(|| token[0].to_owned()))
}

/// JSON text that parses without rounding an integer. It is borrowed if it has no long one.
pub(crate) fn wrapped(json: &str) -> Cow<'_, str> {
    replace_tokens(json, |token| is_long(token).then(|| exact(token).to_string()))
}

/// JSON text with each long integer as a number again.
pub(crate) fn unwrapped(json: String) -> String {
    if !json.contains(START) {
        return json;
    }
    replace_tokens(&json, |token| digits(&token.parse().ok()?).map(str::to_owned)).into_owned()
}

/// Makes floats of the long integers in a value, for a library that takes numbers only.
pub(crate) fn rounded(value: &Value) -> Value {
    let mut value = value.clone();
    super::json::each_leaf(&mut value, &mut |leaf| {
        if let Some(float) = digits(leaf).and_then(|digits| digits.parse::<f64>().ok()) {
            *leaf = float.into();
        }
    });
    value
}

/// Orders two numbers, either of which may be a long integer.
pub(crate) fn order(a: &Value, b: &Value) -> Option<Ordering> {
    if let (Value::Number(a), Value::Number(b)) = (a, b) {
        return Some(super::json::compare(a, b));
    }
    // Beside a long integer, a fraction cannot matter.
    let whole = |value: &Value| match value {
        Value::Number(number) if number.is_f64() => Some(super::json::float(number).trunc().to_string()),
        Value::Number(number) => Some(number.to_string()),
        _ => digits(value).map(str::to_owned),
    };
    let (a, b) = (whole(a)?, whole(b)?);
    let by_size = (a.len(), &a).cmp(&(b.len(), &b));
    Some(match (a.starts_with('-'), b.starts_with('-')) {
        (true, true) => by_size.reverse(),
        (a, b) => b.cmp(&a).then(by_size),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::{RngExt, SeedableRng};

    #[test]
    fn integers_of_any_size_keep_their_digits_and_their_order() {
        let mut rng = crate::schema::Rng::seed_from_u64(5);
        let parsed = |number: i128| wrapped(&number.to_string()).parse::<Value>().unwrap();
        for _ in 0..5000 {
            let a = rng.random::<i128>() >> rng.random_range(1..127);
            let b = if rng.random() { a + rng.random_range(-1..=1) } else { rng.random::<i128>() >> 60 };
            assert_eq!(order(&parsed(a), &parsed(b)), Some(a.cmp(&b)), "{a} {b}");
            assert_eq!(crate::text::json::equal(&parsed(a), &parsed(b)), a == b, "{a} {b}");
            let text = format!(r#"{}["\"{a}",{a},0.{}]"#, " ".repeat(rng.random_range(0..20)), a.abs());
            assert_eq!(unwrapped(wrapped(&text).into()), text);
        }
    }
}
