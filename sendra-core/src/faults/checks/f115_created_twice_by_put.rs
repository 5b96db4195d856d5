//! F115: two PUTs to one URL both answered 201.

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 115,
    id: "HTTP_REPEATED_CREATE_PUT",
    descriptive_name: "HTTP Violation: Repeated PUT Creates Resource With 201 Instead of Updating",
    test_case_label: "repeatedCreatePut",
    title: "Created twice by put",
    switch: "createdTwiceByPut",
    severity: Severity::Warning,
    on_by_default: true,
    advice: "answer 200 or 204 when a PUT replaces something",
    evidence: Evidence::Document,
    scope: Scope::Series,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    let previous = &subject.trail().find(|past| past.exchange.request.method != "GET")?.exchange;
    let created_by_put =
        |exchange: &crate::exchange::Exchange| exchange.request.method == "PUT" && exchange.status() == Some(201);
    Finding::when(
        created_by_put(subject.exchange) && created_by_put(previous),
        "two PUTs to this URL were both answered 201 Created",
    )
}
