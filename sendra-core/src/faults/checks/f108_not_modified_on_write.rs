//! F108: 304 for a method other than GET or HEAD.

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 108,
    id: "HTTP_STATUS_NO_304_IF_NO_GET_OR_HEAD",
    descriptive_name: "HTTP Violation: no-304-if-no-get-or-head",
    test_case_label: "304OnWrongVerb",
    title: "Not modified on write",
    switch: "notModifiedOnWrite",
    severity: Severity::Warning,
    on_by_default: true,
    advice: "answer a failed precondition on a write with 412",
    evidence: Evidence::Exchange,
    scope: Scope::Reply,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    Finding::when(
        subject.is(304) && !matches!(subject.method(), "GET" | "HEAD" | "QUERY"),
        "304 Not Modified answered a request that was not a read",
    )
}
