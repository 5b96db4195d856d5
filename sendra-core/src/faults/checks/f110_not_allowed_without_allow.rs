//! F110: 405 without `Allow`.

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 110,
    id: "HTTP_STATUS_NO_405_IF_NO_ALLOW",
    descriptive_name: "HTTP Violation: no-405-if-no-allow",
    test_case_label: "405MissingAllow",
    title: "Not allowed without allow",
    switch: "notAllowedWithoutAllow",
    severity: Severity::Warning,
    on_by_default: false,
    advice: "list the methods that work in an Allow header",
    evidence: Evidence::Exchange,
    scope: Scope::Reply,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    Finding::when(subject.is(405) && subject.lacks_header("allow"), "a 405 came without Allow")
}
