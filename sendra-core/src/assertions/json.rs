//! The checks on values that a JSONPath selects.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use serde_json::Value;
use serde_json_path::JsonPath;

use super::Mismatch;
use super::answer::{Answer, Asked, cached};
use super::operator::{Expected, shown, typed};
use crate::exchange::Response;
use crate::limits::JSON_PATH_NESTING;
use crate::text::json::{brief, equal, is_whole, push_member, type_name};
use crate::text::{cut, did_you_mean, long};

/// Compiles an RFC 9535 path.
pub(crate) fn path(source: &str) -> Result<Rc<JsonPath>, String> {
    thread_local!(static PATHS: RefCell<FxHashMap<String, Rc<JsonPath>>> = RefCell::default());
    let compile = || {
        let depths = source.chars().scan(0_usize, |depth, c| {
            *depth = (*depth + usize::from("([".contains(c))).saturating_sub(usize::from(")]".contains(c)));
            Some(*depth)
        });
        if depths.max() > Some(JSON_PATH_NESTING) {
            return Err(format!("the JSONPath nests brackets deeper than the limit of {JSON_PATH_NESTING}"));
        }
        let hint = if !source.starts_with('$') {
            "; a path starts with $"
        } else if source.contains('-') {
            "; write a name with a dash as $['a-b']"
        } else {
            ""
        };
        JsonPath::parse(source).map_err(|error| format!("invalid JSONPath: {error}{hint}"))
    };
    PATHS.with(|cache| cached(cache, source, compile))
}

pub(crate) fn select<'a>(response: &'a Response, path: &JsonPath) -> Result<Vec<&'a Value>, String> {
    let body = response.json().map_err(|error| format!("the body is not JSON: {error}"))?;
    Ok(match response.exact_json() {
        None => path.query(body).all(),
        // A filter needs numbers, so the path selects among the rounded ones.
        Some(exact) => {
            path.query_located(body).locations().filter_map(|at| exact.pointer(&at.to_json_pointer())).collect()
        }
    })
}

pub(crate) fn select_one<'a>(response: &'a Response, path: &JsonPath) -> Result<&'a Value, String> {
    match select(response, path)?[..] {
        [one] => Ok(one),
        [] => Err("the path selects nothing".into()),
        ref many => Err(format!("the path selects {} values, and must select one", many.len())),
    }
}

pub(super) fn one(response: &Response, source: &str, expected: &Value) -> Asked {
    let path = path(source)?;
    Expected::of(expected).checked()?.ask(select_one(response, &path)?)
}

pub(super) fn exists(response: &Response, source: &str, wanted: bool) -> Asked {
    Ok(match select(response, &*path(source)?)?.first() {
        Some(found) => Answer::new(wanted, shown(found)).of(Mismatch::Addition),
        None => Answer {
            why: Some("the path selects nothing".into()),
            ..Answer::new(!wanted, Value::Null).of(Mismatch::Shape)
        },
    })
}

pub(super) fn has_type(response: &Response, source: &str, types: &Value) -> Asked {
    const TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "array", "object", "null"];
    let path = path(source)?;
    let names: Vec<_> = types
        .as_array()
        .map_or(std::slice::from_ref(types), Vec::as_slice)
        .iter()
        .map(crate::text::json::text)
        .collect();
    if let Some(unknown) = names.iter().find(|name| !TYPES.contains(&name.as_ref())) {
        return Err(format!("`{unknown}` is not one of {}{}", TYPES.join(", "), did_you_mean(unknown, TYPES)));
    }
    let value = select_one(response, &path)?;
    let is_integer =
        value.as_number().is_some_and(is_whole) || long::digits(value).is_some_and(|digits| !digits.contains('.'));
    let holds = names.iter().any(|name| name == type_name(value) || (name == "integer" && is_integer));
    Ok(Answer::new(holds, shown(value)).because(|| format!("got {}", typed(value))).of(Mismatch::Shape))
}

pub(super) fn count(response: &Response, source: &str, expected: &Value) -> Asked {
    let path = path(source)?;
    Expected::of_count(expected)?.ask(&select(response, &path)?.len().into())
}

pub(super) fn each(response: &Response, source: &str, expected: &Value) -> Asked {
    let (path, expected) = (path(source)?, Expected::of(expected).checked()?);
    let values = select(response, &path)?;
    if values.is_empty() {
        return Err("the path selects nothing".into());
    }
    let mut first_failure = None;
    // Every value is asked, so that a hard error is never hidden behind an ordinary failure.
    for (index, value) in values.iter().enumerate() {
        let answer = expected.ask(value)?;
        if !answer.holds && first_failure.is_none() {
            first_failure =
                Some(answer.because(|| format!("value {} of {} is {}", index + 1, values.len(), typed(value))));
        }
    }
    Ok(first_failure
        .unwrap_or_else(|| Answer::new(true, values.iter().take(10).map(|value| shown(value)).collect::<Value>())))
}

pub(super) fn includes(response: &Response, source: &str, part: &Value) -> Asked {
    let value = select_one(response, &*path(source)?)?;
    if type_name(part) != type_name(value) {
        return Err(format!("expected a value of type {}, got {}", type_name(part), typed(value)));
    }
    Ok(match lacking(part, value, source) {
        None => Answer::new(true, shown(value)),
        Some((why, mismatch)) => Answer::new(false, shown(value)).because(|| why).of(mismatch),
    })
}

/// The first thing in `part` that `whole` lacks.
fn lacking(part: &Value, whole: &Value, at: &str) -> Option<(String, Mismatch)> {
    match (part, whole) {
        (Value::Object(part), Value::Object(whole)) => part.iter().find_map(|(key, part)| {
            let mut at = at.to_owned();
            push_member(&mut at, key);
            whole
                .get(key)
                .map_or_else(|| Some((format!("{at} is missing"), Mismatch::Shape)), |whole| lacking(part, whole, &at))
        }),
        (Value::Array(parts), Value::Array(items)) => {
            let absent = parts.iter().find(|part| !items.iter().any(|item| is_included(part, item)))?;
            Some((format!("{at} has no element that includes {}", brief(absent)), Mismatch::Value))
        }
        _ => (!equal(part, whole)).then(|| {
            (format!("{at}: expected {}, got {}", typed(part), typed(whole)), super::operator::mismatch(part, whole))
        }),
    }
}

/// [`lacking`] without its message, for searching long arrays.
fn is_included(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Object(part), Value::Object(whole)) => {
            part.iter().all(|(key, part)| whole.get(key).is_some_and(|whole| is_included(part, whole)))
        }
        (Value::Array(parts), Value::Array(items)) => {
            parts.iter().all(|part| items.iter().any(|item| is_included(part, item)))
        }
        _ => equal(part, whole),
    }
}

pub(super) fn valid(response: &Response, source: &str, schema: &Value) -> Asked {
    thread_local!(static SCHEMAS: RefCell<FxHashMap<String, Rc<jsonschema::Validator>>> = RefCell::default());
    let path = path(source)?;
    let compile = || {
        if let Some((key, keyword)) = super::keywords::misspelt(schema) {
            return Err(format!(
                "`{key}` is no keyword of JSON Schema, and would check nothing; did you mean `{keyword}`?"
            ));
        }
        jsonschema::options()
            .should_validate_formats(true)
            .build(&long::rounded(schema))
            .map_err(|error| format!("invalid JSON Schema: {error}"))
    };
    let validator = SCHEMAS.with(|cache| cached(cache, &schema.to_string(), compile))?;
    let value = select_one(response, &path)?;
    let rounded = response.exact_json().map(|_| long::rounded(value));
    let value = rounded.as_ref().unwrap_or(value);
    let describe = |error: jsonschema::ValidationError| {
        format!("{source}{}: {}", error.instance_path(), cut(&error.to_string(), 200))
    };
    Ok(Answer::new(validator.is_valid(value), shown(value))
        .because(|| validator.iter_errors(value).take(5).map(describe).collect::<Vec<_>>().join("\n"))
        .of(Mismatch::Shape))
}
