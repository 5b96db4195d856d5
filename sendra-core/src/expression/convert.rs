//! Between JSON and Rhai's values.

use base64::prelude::*;
use jiff::{SignedDuration, Timestamp};
use rhai::{Dynamic, EvalAltResult};
use serde_json::Value;

use crate::limits;
use crate::text::long;

pub(super) type Thrown = Box<EvalAltResult>;

/// A number that neither of Rhai's two kinds can hold without rounding.
#[derive(Debug, Clone)]
pub(super) struct LongNumber(pub Value);

/// What an expression throws when it is wrong whatever the reply.
#[derive(Debug, Clone)]
pub(super) struct Mistake(pub String);

pub(super) fn mistake(cause: impl Into<String>) -> Thrown {
    EvalAltResult::ErrorRuntime(Dynamic::from(Mistake(cause.into())), rhai::Position::NONE).into()
}

pub(super) fn to_rhai(value: &Value) -> Dynamic {
    match value {
        Value::Null => Dynamic::UNIT,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => match (number.as_i64(), number.as_f64()) {
            (Some(integer), _) => integer.into(),
            (None, Some(float)) if number.is_f64() => float.into(),
            _ => Dynamic::from(LongNumber(value.clone())),
        },
        Value::String(_) if long::digits(value).is_some() => Dynamic::from(LongNumber(value.clone())),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => Dynamic::from_array(items.iter().map(to_rhai).collect()),
        Value::Object(members) => {
            Dynamic::from_map(members.iter().map(|(name, member)| (name.into(), to_rhai(member))).collect())
        }
    }
}

/// A date becomes RFC 3339 text, a duration its seconds, and bytes base64.
pub(super) fn to_json(value: &Dynamic) -> Result<Value, String> {
    within(value, 0)
}

fn within(value: &Dynamic, depth: usize) -> Result<Value, String> {
    if depth > limits::NESTING {
        return Err(format!("the value nests deeper than the limit of {} levels", limits::NESTING));
    }
    let float =
        |float: f64| serde_json::Number::from_f64(float).map(Value::Number).ok_or(format!("{float} is no JSON number"));
    if let Ok(items) = value.as_array_ref() {
        return items.iter().map(|item| within(item, depth + 1)).collect();
    }
    if let Ok(members) = value.as_map_ref() {
        return members.iter().map(|(name, member)| Ok((name.as_str(), within(member, depth + 1)?))).collect();
    }
    if let Some(duration) = value.read_lock::<SignedDuration>() {
        return if duration.subsec_nanos() == 0 {
            Ok(duration.as_secs().into())
        } else {
            float(duration.as_secs_f64())
        };
    }
    if let Ok(number) = value.as_float() {
        return float(number);
    }
    let converted = (value.as_unit().ok().map(|()| Value::Null))
        .or_else(|| value.as_bool().ok().map(Value::from))
        .or_else(|| value.as_int().ok().map(Value::from))
        .or_else(|| (value.is_string() || value.is_char()).then(|| value.to_string().into()))
        .or_else(|| value.read_lock::<Timestamp>().map(|date| date.to_string().into()))
        .or_else(|| value.read_lock::<LongNumber>().map(|number| number.0.clone()))
        .or_else(|| value.as_blob_ref().ok().map(|bytes| BASE64_STANDARD.encode(&*bytes).into()));
    converted.ok_or_else(|| format!("a {} is no JSON value", value.type_name().rsplit("::").next().unwrap_or_default()))
}

/// Text or bytes as they are, and anything else as JSON.
pub(super) fn bytes_of(value: &Dynamic) -> Result<Vec<u8>, Thrown> {
    match value.as_blob_ref() {
        Ok(bytes) => Ok(bytes.clone()),
        Err(_) => Ok(crate::text::json::text(&to_json(value)?).into_owned().into_bytes()),
    }
}
