//! F105: a 204 that carries a body.

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 105,
    id: "HTTP_STATUS_NO_204_IF_CONTENT",
    descriptive_name: "HTTP Violation: no-204-if-content",
    test_case_label: "204WhenContent",
    title: "No content with body",
    switch: "noContentWithBody",
    severity: Severity::Warning,
    on_by_default: true,
    advice: "send no body with a 204, or answer 200",
    evidence: Evidence::Exchange,
    scope: Scope::Reply,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    Finding::when(subject.is(204) && subject.announces_body(), "a 204 No Content came with a body")
}
