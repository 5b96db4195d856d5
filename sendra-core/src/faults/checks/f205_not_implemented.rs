//! F205: a documented operation answered 501.

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 205,
    id: "SCHEMA_STATUS_NO_501_IF_IMPLEMENTED",
    descriptive_name: "Schema Violation: no-501-if-implemented",
    test_case_label: "501OnDeclaredEndpoint",
    title: "Not implemented",
    switch: "notImplemented",
    severity: Severity::Warning,
    on_by_default: true,
    advice: "build the operation, or remove it from the document",
    evidence: Evidence::NotImplemented,
    scope: Scope::Reply,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    Finding::when(subject.is(501), "the API answered 501 for an operation that its document promises")
}
