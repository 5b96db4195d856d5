//! F113: a resource reads the same after its deletion as before. One that reads differently was soft-deleted.

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};
use crate::text::json::equal;

pub(super) const KIND: Kind = Kind {
    code: 113,
    id: "HTTP_NONWORKING_DELETE",
    descriptive_name: "HTTP Violation: Resource Still Accessible After Successful DELETE",
    test_case_label: "deleteDoesNotWork",
    title: "Still there after delete",
    switch: "stillThereAfterDelete",
    severity: Severity::Error,
    on_by_default: true,
    advice: "make the deletion take effect, or answer 202 if it comes later",
    evidence: Evidence::Exchange,
    scope: Scope::Series,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    let mut trail = subject.trail().map(|past| &past.exchange);
    trail.next().filter(|delete| delete.request.method == "DELETE" && matches!(delete.status(), Some(200 | 204)))?;
    let before = trail.next().filter(|read| read.request.method == "GET")?.success()?.json().ok()?;
    let now = subject.exchange.success().filter(|_| subject.method() == "GET")?.json().ok()?;
    Finding::when(
        now.as_object().is_some_and(|members| !members.is_empty()) && equal(before, now),
        "the API said that it deleted this, and still returns it unchanged",
    )
}
