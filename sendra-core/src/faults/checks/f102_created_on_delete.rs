//! F102: DELETE answered 201.

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 102,
    id: "HTTP_STATUS_NO_201_IF_DELETE",
    descriptive_name: "HTTP Violation: no-201-if-delete",
    test_case_label: "201OnDelete",
    title: "Created on delete",
    switch: "createdOnDelete",
    severity: Severity::Warning,
    on_by_default: true,
    advice: "answer a deletion with 200, 202 or 204",
    evidence: Evidence::Exchange,
    scope: Scope::Reply,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    Finding::when(subject.is(201) && subject.method() == "DELETE", "a DELETE was answered 201 Created")
}
