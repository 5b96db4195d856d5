//! Orders JSON numbers, and walks JSON values.

use std::cmp::Ordering;

use serde_json::{Number, Value};

/// Orders numbers by value. An integer is never rounded to meet a float.
pub fn compare(a: &Number, b: &Number) -> Ordering {
    // The cast saturates, far beyond any 64-bit integer.
    let mixed = |whole: i128, real: f64| {
        whole.cmp(&(real as i128)).then(0.0.partial_cmp(&real.fract()).unwrap_or(Ordering::Equal))
    };
    match (integer(a), integer(b)) {
        (Some(a), Some(b)) => a.cmp(&b),
        (Some(a), None) => mixed(a, float(b)),
        (None, Some(b)) => mixed(b, float(a)).reverse(),
        (None, None) => float(a).partial_cmp(&float(b)).unwrap_or(Ordering::Equal),
    }
}

/// Calls `visit` on every value that is not a container.
pub(crate) fn each_leaf(value: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    match value {
        Value::Array(items) => {
            for item in items.iter_mut() {
                each_leaf(item, visit);
            }
        }
        Value::Object(map) => {
            for item in map.values_mut() {
                each_leaf(item, visit);
            }
        }
        leaf => visit(leaf),
    }
}

pub(crate) fn integer(number: &Number) -> Option<i128> {
    number.as_i64().map(i128::from).or(number.as_u64().map(i128::from))
}

pub(crate) fn float(number: &Number) -> f64 {
    number.as_f64().unwrap_or_default()
}
