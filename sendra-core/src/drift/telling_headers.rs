//! Which headers say something about an API, and so are stored.

use std::collections::BTreeMap;

use crate::exchange::Headers;

/// Those that follow from the body, the connection or the moment.
pub(super) const SILENT: [&str; 28] = [
    "content-length",
    "content-encoding",
    "content-md5",
    "content-digest",
    "digest",
    "transfer-encoding",
    "connection",
    "keep-alive",
    "date",
    "sec-websocket-accept",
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
pub(super) const SILENT_ENDINGS: [&str; 9] = [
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
