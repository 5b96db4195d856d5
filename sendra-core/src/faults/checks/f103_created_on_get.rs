//! F103: GET answered 201.

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 103,
    id: "HTTP_STATUS_NO_201_IF_GET",
    descriptive_name: "HTTP Violation: no-201-if-get",
    test_case_label: "201OnGet",
    title: "Created on get",
    switch: "createdOnGet",
    severity: Severity::Warning,
    on_by_default: true,
    advice: "answer a read with 200, and create nothing in it",
    evidence: Evidence::Exchange,
    scope: Scope::Reply,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    Finding::when(subject.is(201) && subject.method() == "GET", "a GET was answered 201 Created")
}
