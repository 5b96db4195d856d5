//! The one JSON comparison, and short ways to show a value.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::{Serialize, Serializer};
use serde_json::{Number, Value};

use super::long;
pub(crate) use super::values::{compare, each_leaf, float, integer};

/// Deep equality in which `1` equals `1.0` and key order does not matter.
pub fn equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => compare(a, b).is_eq(),
        // Many servers print the float 1e20 with all its zeros.
        (Value::Number(_), Value::String(_)) | (Value::String(_), Value::Number(_)) => {
            long::order(a, b) == Some(Ordering::Equal)
        }
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            // Keys nearly always come in the same order, which spares hashing them.
            a.len() == b.len()
                && a.iter().zip(b).all(|((key, a), (beside, value))| {
                    (if key == beside { Some(value) } else { b.get(key) }).is_some_and(|b| equal(a, b))
                })
        }
        _ => a == b,
    }
}

/// A hash that agrees with [`equal`].
pub(crate) fn fingerprint(value: &Value) -> u64 {
    fingerprint_with(value, &fingerprint, true)
}

/// One level of [`fingerprint`], for callers that treat some inner values their own way.
pub(crate) fn fingerprint_with(value: &Value, inner: &impl Fn(&Value) -> u64, ordered: bool) -> u64 {
    match value {
        Value::Null => 1,
        Value::Bool(flag) => 2 + u64::from(*flag),
        Value::Number(number) => match integer(number) {
            Some(whole) => hash(&whole),
            None if !(i64::MIN as f64..u64::MAX as f64).contains(&float(number)) => hash(&float(number).to_string()),
            None if is_whole(number) => hash(&(float(number) as i128)),
            None => hash(&float(number).to_bits()),
        },
        Value::String(text) => hash(&long::digits(value).unwrap_or(text)),
        Value::Array(items) if ordered => items.iter().fold(4, |sum, item| hash(&(sum, inner(item)))),
        Value::Array(items) => items.iter().fold(4_u64, |sum, item| sum.wrapping_add(hash(&inner(item)))),
        Value::Object(map) => map.iter().fold(5_u64, |sum, (key, item)| sum.wrapping_add(hash(&(key, inner(item))))),
    }
}

/// A quick hash whose bits are mixed well enough to be added up or to seed a generator.
pub(crate) fn hash(value: &impl std::hash::Hash) -> u64 {
    let quick = std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, value);
    let mixed = (quick ^ (quick >> 31)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mixed ^ (mixed >> 29)
}

pub(crate) fn is_whole(number: &Number) -> bool {
    !number.is_f64() || float(number).fract() == 0.0
}

/// The name JSON gives to the type of a value.
pub fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) if long::digits(value).is_some() => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

pub(crate) fn is_scalar(value: &Value) -> bool {
    value.is_string() || value.is_number() || value.is_boolean()
}

/// A string as it is, anything else as JSON.
pub fn text(value: &Value) -> Cow<'_, str> {
    long::digits(value).or(value.as_str()).map_or_else(|| written(value).into(), Cow::from)
}

/// A value as compact JSON.
pub(crate) fn written(value: &Value) -> String {
    long::unwrapped(value.to_string())
}

/// Parses JSON without rounding an integer.
pub(crate) fn parse_exact(text: &str) -> serde_json::Result<Value> {
    parse(&long::wrapped(text))
}

/// Text as JSON if it is that, and otherwise as a string.
pub(crate) fn parse_or_text(text: &str) -> Value {
    parse_exact(text).unwrap_or_else(|_| text.into())
}

/// Parses a reply. JSON lets a string hold half of a surrogate pair, which Rust cannot, so that becomes U+FFFD.
pub(crate) fn parse(text: &str) -> serde_json::Result<Value> {
    #[expect(clippy::unwrap_used, reason = "a constant pattern")]
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\u(?i:d[89ab]..\\ud[c-f]..|(d[89a-f]..))|\\.").unwrap());
    serde_json::from_str(text).or_else(|error| {
        if !text.contains("\\ud") && !text.contains("\\uD") {
            return Err(error);
        }
        let mend = |escape: &Captures| if escape.get(1).is_some() { r"\ufffd" } else { &escape[0] }.to_owned();
        serde_json::from_str(&ESCAPE.replace_all(text, mend))
    })
}

/// A value as JSON, cut to fit in a sentence.
pub fn brief(value: &Value) -> String {
    // Writing into a full buffer stops early, so a huge value costs no more than a small one.
    let mut buffer = [0; 512];
    let mut room = buffer.as_mut_slice();
    let _ = serde_json::to_writer(&mut room, value);
    let unused = room.len();
    let start = long::unwrapped(String::from_utf8_lossy(&buffer[..buffer.len() - unused]).into_owned());
    if start.len() <= 120 { start } else { super::cut(&start, 120).into_owned() }
}

/// Indented JSON with sorted keys, so that equal values give equal lines.
pub fn canonical(value: &Value) -> String {
    struct Sorted<'a>(&'a Value);

    impl Serialize for Sorted<'_> {
        fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
            match self.0 {
                Value::Array(items) => out.collect_seq(items.iter().map(Sorted)),
                Value::Object(map) => {
                    out.collect_map(map.iter().map(|(key, item)| (key, Sorted(item))).collect::<BTreeMap<_, _>>())
                }
                leaf => leaf.serialize(out),
            }
        }
    }

    long::unwrapped(serde_json::to_string_pretty(&Sorted(value)).unwrap_or_default())
}

/// Adds a member to a JSONPath.
pub(crate) fn push_member(path: &mut String, name: &str) {
    let plain =
        !name.starts_with(|c: char| c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let _ = if plain && !name.is_empty() { write!(path, ".{name}") } else { write!(path, "[{}]", Value::from(name)) };
}

/// The steps of a JSON Pointer.
pub(crate) fn pointer_steps(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"))
}

/// A JSON Pointer as a JSONPath, with digits taken for an index.
pub(crate) fn path_of_pointer(pointer: &str) -> String {
    let mut path = String::from("$");
    for step in pointer_steps(pointer) {
        match step.parse::<usize>() {
            Ok(index) => path.push_str(&format!("[{index}]")),
            Err(_) => push_member(&mut path, &step),
        }
    }
    path
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn half_a_surrogate_pair_is_read() {
        assert_eq!(
            parse(r#"["\ud800", "\\ud800\uD83D\ude00\udc00"]"#).unwrap(),
            json!(["\u{fffd}", "\\ud800😀\u{fffd}"])
        );
    }

    #[test]
    fn numbers_compare_by_exact_value() {
        for (a, b, same) in [
            (json!(1), json!(1.0), true),
            (json!(0), json!(-0.0), true),
            (json!(-3), json!(-3.0), true),
            (json!([100]), json!([1e2]), true),
            (json!(-1), json!(-1.5), false),
            (json!(9007199254740993_u64), json!(9007199254740992.0), false),
            (json!(u64::MAX), json!(18446744073709551616.0), false),
        ] {
            assert_eq!(equal(&a, &b), same, "{a} {b}");
            assert_eq!(fingerprint(&a) == fingerprint(&b), same, "{a} {b}");
        }
    }
}
