//! F101: a status outside 100 to 599.

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 101,
    id: "HTTP_STATUS_NO_NON_STANDARD_CODES",
    descriptive_name: "HTTP Violation: no-non-standard-codes",
    test_case_label: "invalidStatusCode",
    title: "Nonstandard status",
    switch: "nonstandardStatus",
    severity: Severity::Warning,
    on_by_default: true,
    advice: "answer with a status that HTTP defines",
    evidence: Evidence::Exchange,
    scope: Scope::Reply,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    let status = subject.exchange.status().filter(|status| !(100..600).contains(status))?;
    Some(Finding::fault(status, format!("the API answered {status}, which is no HTTP status")))
}
