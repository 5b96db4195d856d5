//! F118: repeating a PUT changed a member that it sends.

use crate::faults::subject::sent_members;
use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};
use crate::text::json::{equal, is_scalar};

pub(super) const KIND: Kind = Kind {
    code: 118,
    id: "HTTP_NON_IDEMPOTENT_PUT",
    descriptive_name: "HTTP Violation: PUT Implementation Must be Idempotent",
    test_case_label: "nonIdempotentPut",
    title: "Put not idempotent",
    switch: "putNotIdempotent",
    severity: Severity::Error,
    on_by_default: true,
    advice: "make a PUT set the state, not add to it",
    evidence: Evidence::Document,
    scope: Scope::Series,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    let (before, write, now) = subject
        .around_write()
        .filter(|(_, write, _)| write.request.method == "PUT" && matches!(write.status(), Some(200 | 201 | 204)))?;
    subject.trail().nth(2).filter(|first| {
        first.exchange.request.method == "PUT"
            && first.exchange.request.body == write.request.body
            && first.exchange.success().is_some()
    })?;
    // A salted hash differs each time, and so may the ids and order within a list. Sums and growth do not.
    let moved = |before: &serde_json::Value, now: &serde_json::Value| match (
        before.as_array().zip(now.as_array()),
        before.as_str().zip(now.as_str()),
    ) {
        (Some((before, now)), _) => before.len() != now.len(),
        (_, Some((before, now))) => now.len() > before.len() && now.contains(before),
        _ => is_scalar(before) && !equal(before, now),
    };
    let name = sent_members(write)
        .into_iter()
        .map(|(name, _)| name)
        .find(|name| before.get(name).zip(now.get(name)).is_some_and(|(before, now)| moved(before, now)))?;
    Some(Finding::fault("", format!("the same PUT was sent twice, and `{name}` changed again the second time")))
}
