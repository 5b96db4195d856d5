//! F111: a 205 that carries a body.

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 111,
    id: "HTTP_STATUS_NO_205_IF_CONTENT",
    descriptive_name: "HTTP Violation: no-205-if-content",
    test_case_label: "205WhenContent",
    title: "Reset content with body",
    switch: "resetContentWithBody",
    severity: Severity::Warning,
    on_by_default: true,
    advice: "send no body with a 205, or answer 200",
    evidence: Evidence::Exchange,
    scope: Scope::Reply,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    Finding::when(subject.is(205) && subject.announces_body(), "a 205 Reset Content came with a body")
}
