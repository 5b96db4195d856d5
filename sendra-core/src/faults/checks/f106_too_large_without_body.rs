//! F106: 413 for a request without a body.

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 106,
    id: "HTTP_STATUS_NO_413_IF_NO_PAYLOAD",
    descriptive_name: "HTTP Violation: no-413-if-no-payload",
    test_case_label: "413WhenNoPayload",
    title: "Too large without body",
    switch: "tooLargeWithoutBody",
    severity: Severity::Warning,
    on_by_default: true,
    advice: "use 414 or 431 for a long URL or header",
    evidence: Evidence::Exchange,
    scope: Scope::Reply,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    Finding::when(
        subject.is(413) && subject.exchange.request.bytes().is_empty(),
        "a request with no body was answered 413 Content Too Large",
    )
}
