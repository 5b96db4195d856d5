//! F203: 403 from an operation that declares no 401.

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 203,
    id: "SCHEMA_STATUS_NO_403_IF_NO_401",
    descriptive_name: "Schema Violation: no-403-if-no-401",
    test_case_label: "403WhenNo401",
    title: "Forbidden without unauthorized",
    switch: "forbiddenWithoutUnauthorized",
    severity: Severity::Warning,
    on_by_default: false,
    advice: "declare the 401 that a caller without credentials gets",
    evidence: Evidence::Document,
    scope: Scope::Reply,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    Finding::when(
        subject.is(403) && subject.operation.reply(401).is_none(),
        "the API answered 403, and the operation declares no 401",
    )
}
