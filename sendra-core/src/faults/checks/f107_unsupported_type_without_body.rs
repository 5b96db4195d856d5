//! F107: 415 for a request without a body.

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 107,
    id: "HTTP_STATUS_NO_415_IF_NO_PAYLOAD",
    descriptive_name: "HTTP Violation: no-415-if-no-payload",
    test_case_label: "415WhenNoPayload",
    title: "Unsupported type without body",
    switch: "unsupportedTypeWithoutBody",
    severity: Severity::Warning,
    on_by_default: false,
    advice: "answer a missing body with 400",
    evidence: Evidence::Exchange,
    scope: Scope::Reply,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    Finding::when(
        subject.is(415) && subject.exchange.request.bytes().is_empty(),
        "a request with no body was answered 415 Unsupported Media Type",
    )
}
