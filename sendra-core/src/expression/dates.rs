//! Dates and durations. `now()` is a number of milliseconds, and counts as a date wherever one is expected.

use jiff::fmt::strtime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use rhai::{Dynamic, Engine};

use super::convert::{Thrown, mistake, to_json};
use super::numbers::COMPARISONS;
use crate::text::{dates, json};

const UNITS: [(&str, f64); 5] =
    [("milliseconds", 0.001), ("seconds", 1.0), ("minutes", 60.0), ("hours", 3600.0), ("days", 86400.0)];

fn date(value: &Dynamic) -> Result<Timestamp, Thrown> {
    let read = match (value.as_int(), value.as_immutable_string_ref()) {
        (Ok(millis), _) => Timestamp::from_millisecond(millis).ok(),
        (_, Ok(text)) => dates::parse(&text),
        _ => value.read_lock::<Timestamp>().map(|date| *date),
    };
    read.ok_or_else(|| format!("{} is not a date", json::brief(&to_json(value).unwrap_or_default())).into())
}

fn in_range<T>(result: Result<T, jiff::Error>) -> Result<T, Thrown> {
    result.map_err(|error| error.to_string().into())
}

fn date_in_format(text: &str, format: &str) -> Result<Timestamp, Thrown> {
    let parts = in_range(strtime::parse(format, text))?;
    in_range(parts.to_timestamp().or_else(|_| TimeZone::UTC.to_timestamp(parts.to_datetime()?)))
}

pub(super) fn register(engine: &mut Engine) {
    let plus = |value: &Dynamic, duration: SignedDuration| in_range(date(value)?.checked_add(duration));
    let too_long = || Thrown::from("the duration is too long");
    engine
        .register_type_with_name::<Timestamp>("date")
        .register_type_with_name::<SignedDuration>("duration")
        .register_fn("now", || Timestamp::now().as_millisecond())
        .register_fn("date", |value: Dynamic| date(&value))
        .register_fn("date", date_in_format)
        .register_fn("from_unix", |seconds: i64| in_range(Timestamp::from_second(seconds)))
        .register_fn("unix", |value: Dynamic| date(&value).map(Timestamp::as_second))
        .register_fn("format_date", |value: Dynamic, format: &str| {
            strtime::format(format, date(&value)?).map_err(|error| mistake(error.to_string()))
        })
        .register_fn("to_string", |date: Timestamp| date.to_string())
        .register_fn("to_string", |duration: SignedDuration| format!("{duration:#}"))
        .register_fn("+", move |value: Dynamic, duration: SignedDuration| plus(&value, duration))
        .register_fn("+", move |text: &str, duration: SignedDuration| plus(&text.into(), duration))
        .register_fn("-", move |value: Dynamic, duration: SignedDuration| {
            plus(&value, duration.checked_neg().ok_or_else(too_long)?)
        })
        .register_fn("+", move |a: SignedDuration, b: SignedDuration| a.checked_add(b).ok_or_else(too_long))
        .register_fn("-", move |a: SignedDuration, b: SignedDuration| a.checked_sub(b).ok_or_else(too_long))
        .register_fn("-", move |date: Timestamp, duration: SignedDuration| {
            plus(&Dynamic::from(date), duration.checked_neg().ok_or_else(too_long)?)
        })
        .register_fn("-", |a: Timestamp, b: Dynamic| date(&b).map(|b| a.duration_since(b)))
        .register_fn("-", |a: Dynamic, b: Timestamp| date(&a).map(|a| a.duration_since(b)));
    for (name, seconds) in UNITS {
        let duration = move |count: f64| in_range(SignedDuration::try_from_secs_f64(count * seconds));
        engine.register_fn(name, duration).register_fn(name, move |count: i64| duration(count as f64));
    }
    for (operator, holds) in COMPARISONS {
        // Null is unlike any date, and neither before nor after one.
        let compare = move |a: &Dynamic, b: &Dynamic| match operator {
            "==" | "!=" if a.is_unit() || b.is_unit() => Ok(operator == "!="),
            _ => Ok::<_, Thrown>(holds(date(a)?.cmp(&date(b)?))),
        };
        engine
            .register_fn(operator, move |a: Timestamp, b: Dynamic| compare(&Dynamic::from(a), &b))
            .register_fn(operator, move |a: Dynamic, b: Timestamp| compare(&a, &Dynamic::from(b)))
            .register_fn(operator, move |a: SignedDuration, b: SignedDuration| holds(a.cmp(&b)));
    }
}
