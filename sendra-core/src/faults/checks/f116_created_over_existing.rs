//! F116: the first PUT to a resource that could already be read answered 201.

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 116,
    id: "HTTP_MISLEADING_CREATE_PUT",
    descriptive_name: "HTTP Violation: Misleading PUT 201 Creates When Resource Already Exists",
    test_case_label: "misleadingCreatePut",
    title: "Created over existing",
    switch: "createdOverExisting",
    severity: Severity::Warning,
    on_by_default: true,
    advice: "answer 200 or 204 when a PUT replaces something",
    evidence: Evidence::Document,
    scope: Scope::Series,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    let only_read = subject.trail().all(|past| past.exchange.request.method == "GET");
    let existed = subject.trail().next().is_some_and(|past| past.exchange.success().is_some());
    Finding::when(
        subject.method() == "PUT" && subject.is(201) && only_read && existed,
        "a PUT was answered 201 Created for something that was already there",
    )
}
