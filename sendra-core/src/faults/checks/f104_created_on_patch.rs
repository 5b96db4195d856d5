//! F104: PATCH answered 201.

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 104,
    id: "HTTP_STATUS_NO_201_IF_PATCH",
    descriptive_name: "HTTP Violation: no-201-if-patch",
    test_case_label: "201OnPatch",
    title: "Created on patch",
    switch: "createdOnPatch",
    severity: Severity::Warning,
    on_by_default: false,
    advice: "answer an update with 200 or 204",
    evidence: Evidence::Exchange,
    scope: Scope::Reply,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    Finding::when(subject.is(201) && subject.method() == "PATCH", "a PATCH was answered 201 Created")
}
