//! Which headers count, and what a change in one risks.

use std::collections::BTreeMap;

use super::{Category, Noise, Rating, Reply, Risk};
use crate::exchange::Headers;

/// Those that follow from the body, the connection or the moment.
const SILENT: [&str; 27] = [
    "content-length",
    "content-encoding",
    "content-md5",
    "content-digest",
    "digest",
    "transfer-encoding",
    "connection",
    "keep-alive",
    "date",
    "age",
    "expires",
    "etag",
    "last-modified",
    "retry-after",
    "server-timing",
    "x-runtime",
    "x-response-time",
    "x-process-time",
    "traceparent",
    "tracestate",
    "b3",
    "sentry-trace",
    "x-cloud-trace-context",
    "cf-ray",
    "x-amz-cf-id",
    "x-cache",
    "via",
];
const SILENT_ENDINGS: [&str; 9] = [
    "request-id",
    "requestid",
    "correlation-id",
    "trace-id",
    "traceid",
    "spanid",
    "parent-id",
    "ratelimit-remaining",
    "ratelimit-reset",
];

pub(super) fn telling(headers: &Headers) -> BTreeMap<String, String> {
    let mut kept = BTreeMap::<String, String>::new();
    for (name, value) in headers.iter() {
        let name = name.to_ascii_lowercase();
        if !SILENT.contains(&name.as_str()) && !SILENT_ENDINGS.iter().any(|ending| name.ends_with(ending)) {
            // A cookie's value and expiry differ every time.
            let value = if name == "set-cookie" { value.split('=').next().unwrap_or_default() } else { value };
            kept.entry(name).and_modify(|joined| joined.extend([", ", value])).or_insert_with(|| value.to_owned());
        }
    }
    kept
}

/// Letter case, spaces and `charset=utf-8` make no difference.
pub(super) fn is_same_type(old: &str, new: &str) -> bool {
    let parts = |text: &str| {
        text.to_ascii_lowercase()
            .replace([' ', '"'], "")
            .split(';')
            .filter(|part| !matches!(*part, "" | "charset=utf-8") && !part.starts_with("boundary="))
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    parts(old) == parts(new)
}

/// The risk of a header that was `old` and is `new`, where they differ.
pub(super) fn risk(name: &str, had: bool, has: bool, status: u16) -> Risk {
    match (name, had, has) {
        ("content-type", ..) => Risk::High,
        ("location", _, false) if status == 201 || status / 100 == 3 => Risk::High,
        (_, false, _) => Risk::Low,
        _ => Risk::Medium,
    }
}

pub(super) fn compare(old: &Reply, new: &Reply, noise: &Noise, rating: &mut Rating, rules_used: &mut Vec<String>) {
    for name in old.headers.keys().chain(new.headers.keys().filter(|name| !old.headers.contains_key(*name))) {
        let rules: Vec<_> =
            noise.ignore_headers.iter().filter(|rule| rule.eq_ignore_ascii_case(name)).cloned().collect();
        let (before, after) = (old.headers.get(name), new.headers.get(name));
        let what = match (before, after) {
            (Some(before), Some(after))
                if before == after || !rules.is_empty() || (name == "content-type" && is_same_type(before, after)) =>
            {
                None
            }
            (Some(_), Some(_)) => Some("changed"),
            (None, _) => Some("is new"),
            (_, None) => Some("is gone"),
        };
        rules_used.extend(rules);
        if let Some(what) = what {
            rating.because(risk(name, before.is_some(), after.is_some(), new.status), Category::HeaderChanged, || {
                format!("the header {name} {what}")
            });
        }
    }
}
