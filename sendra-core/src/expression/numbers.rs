//! Conversions between text and numbers, and errors where one is taken for the other.

use std::cell::Cell;
use std::cmp::Ordering;

use rhai::{Dynamic, Engine, ImmutableString, NativeCallContext};

use super::convert::{LongNumber, Thrown, mistake, to_json};
use crate::text::{json, long};

thread_local! {
    /// Off for a script that uses none of our variables, where `"1" + 2` may well be meant to give `"12"`.
    pub(super) static IS_STRICT: Cell<bool> = const { Cell::new(false) };
}

pub(super) type Holds = fn(Ordering) -> bool;

pub(super) const COMPARISONS: [(&str, Holds); 6] = [
    ("==", Ordering::is_eq),
    ("!=", Ordering::is_ne),
    ("<", Ordering::is_lt),
    ("<=", Ordering::is_le),
    (">", Ordering::is_gt),
    (">=", Ordering::is_ge),
];

fn check_not_numeric(text: &str, doing: &str) -> Result<(), Thrown> {
    if !IS_STRICT.get() || text.trim().parse::<serde_json::Number>().is_err() {
        return Ok(());
    }
    let convert = if text.contains('.') { "float" } else { "int" };
    Err(mistake(format!(
        "it {doing} a number and the text \"{text}\"; make a number of the text with {convert}(…), or text of the number with text(…)"
    )))
}

/// Rhai calls any order of unlike values false, so its negation would hold of a member that is missing.
fn unordered(operator: &str, what: &str) -> Result<bool, Thrown> {
    if IS_STRICT.get() && !["==", "!="].contains(&operator) {
        return Err(format!("`{operator}` cannot take {what}").into());
    }
    Ok(operator == "!=")
}

fn beside_text<N: Clone + Into<Dynamic> + Send + Sync + 'static>(engine: &mut Engine) {
    let joined = |text: &str, both: [&str; 2]| check_not_numeric(text, "adds").map(|()| both.concat());
    engine.register_fn("+", move |text: &str, number: N| joined(text, [text, &number.into().to_string()]));
    engine.register_fn("+", move |number: N, text: ImmutableString| joined(&text, [&number.into().to_string(), &text]));
    for (operator, _) in COMPARISONS {
        let unlike = move |text: &str| {
            check_not_numeric(text, "compares").and_then(|()| unordered(operator, "text and a number"))
        };
        engine.register_fn(operator, move |text: &str, _: N| unlike(text));
        engine.register_fn(operator, move |_: N, text: ImmutableString| unlike(&text));
    }
}

fn parsed<T: std::str::FromStr>(value: &Dynamic, what: &str) -> Result<T, Thrown> {
    let value = to_json(value)?;
    json::text(&value).trim().parse().map_err(|_| format!("{} is not {what}", json::brief(&value)).into())
}

pub(super) fn register(engine: &mut Engine) {
    beside_text::<i64>(engine);
    beside_text::<f64>(engine);
    engine
        .register_fn("int", |context: NativeCallContext, float: f64| context.call_native_fn::<i64>("to_int", (float,)))
        .register_fn("int", |value: Dynamic| parsed::<i64>(&value, "a whole number"))
        .register_fn("float", |value: Dynamic| parsed::<f64>(&value, "a number"))
        .register_fn("text", |value: Dynamic| Ok::<_, Thrown>(json::text(&to_json(&value)?).into_owned()))
        .register_type_with_name::<LongNumber>("long number")
        .register_fn("to_string", |number: LongNumber| json::text(&number.0).into_owned());
    for operator in ["<", "<=", ">", ">="] {
        let with_null = move || unordered(operator, "null, which a missing member gives too");
        engine.register_fn(operator, move |(): (), _: Dynamic| with_null());
        engine.register_fn(operator, move |_: Dynamic, (): ()| with_null());
    }
    for (operator, holds) in COMPARISONS {
        let compare = move |a: Dynamic, b: Dynamic| {
            Ok::<_, Thrown>(long::order(&to_json(&a)?, &to_json(&b)?).map_or(operator == "!=", holds))
        };
        engine.register_fn(operator, move |a: LongNumber, b: Dynamic| compare(Dynamic::from(a), b));
        engine.register_fn(operator, move |a: Dynamic, b: LongNumber| compare(a, Dynamic::from(b)));
    }
}
