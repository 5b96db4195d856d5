//! Single values as text in a URL, header or XML element.

use serde_json::Value;

use crate::schema::{Direction, Id, Mode, Schemas, Types};

/// A string that starts with this goes on the wire as the rest of it stands: `NaN` in JSON, `%FF` in a URL.
pub(crate) const RAW: char = '\u{e000}';

pub(super) fn plain_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.trim_start_matches(RAW).to_owned(),
        _ => json_text(value),
    }
}

pub(super) fn readings(schemas: &Schemas, schema: Id, text: &str) -> Vec<Value> {
    let number = || {
        text.parse::<i64>()
            .map(Value::from)
            .or_else(|_| text.parse::<u64>().map(Value::from))
            .ok()
            .or_else(|| serde_json::Number::from_f64(text.parse().ok()?).map(Value::Number))
    };
    let typed = match text {
        _ if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") => {
            Some(Value::Bool(text.len() == 4))
        }
        "" | "null" => Some(Value::Null).filter(|null| schemas.check(schema, null, MODE).valid),
        _ if text.starts_with(['{', '[']) && schemas.declared_types(schema).has(Types::OBJECT.or(Types::ARRAY)) => {
            serde_json::from_str(text).ok()
        }
        _ => number(),
    };
    // Null is the reading of last resort: an empty string is one too, and says more.
    match typed {
        Some(Value::Null) => vec![text.into(), Value::Null],
        typed => typed.into_iter().chain([text.into()]).collect(),
    }
}

pub(super) fn scalar(schemas: &Schemas, schema: Id, text: &str) -> Value {
    best(schemas, schema, readings(schemas, schema, text))
}

pub(super) fn has_raw(value: &Value) -> bool {
    match value {
        Value::String(text) => text.starts_with(RAW),
        Value::Array(items) => items.iter().any(has_raw),
        Value::Object(map) => map.values().any(has_raw),
        _ => false,
    }
}

pub(super) fn json_text(value: &Value) -> String {
    match value {
        Value::String(text) if text.starts_with(RAW) => text[RAW.len_utf8()..].to_owned(),
        Value::Array(items) if has_raw(value) => {
            format!("[{}]", items.iter().map(json_text).collect::<Vec<_>>().join(","))
        }
        Value::Object(map) if has_raw(value) => format!(
            "{{{}}}",
            map.iter()
                .map(|(key, item)| format!("{}:{}", Value::from(key.as_str()), json_text(item)))
                .collect::<Vec<_>>()
                .join(",")
        ),
        _ => value.to_string(),
    }
}

pub(super) const MODE: Mode =
    Mode { direction: Direction::Request, formats: true, strict: false, trace: false, explain: false };

/// The first valid reading, or else the first of a declared type, or else the last.
pub(super) fn best(schemas: &Schemas, schema: Id, mut readings: Vec<Value>) -> Value {
    let declared = || schemas.declared_types(schema);
    let valid = (readings.len() > 1).then(|| {
        readings
            .iter()
            .position(|reading| schemas.check(schema, reading, MODE).valid)
            .or_else(|| readings.iter().position(|reading| declared().has(Types::of(reading))))
    });
    valid.flatten().map(|index| readings.swap_remove(index)).or_else(|| readings.pop()).unwrap_or_default()
}
