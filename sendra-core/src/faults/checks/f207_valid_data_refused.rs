//! F207: a request that follows the document got 400 or 422. Business rules often explain it.

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 207,
    id: "SCHEMA_VALID_INPUT_REJECTED",
    descriptive_name: "Received User Error Response When Sending Valid Data",
    test_case_label: "rejectedValidInputs",
    title: "Valid data refused",
    switch: "validDataRefused",
    severity: Severity::Warning,
    on_by_default: false,
    advice: "write the rule into the document, or accept the request",
    evidence: Evidence::Document,
    scope: Scope::Reply,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    let status =
        subject.exchange.status().filter(|status| matches!(status, 400 | 422) && subject.is_valid_request())?;
    Some(Finding::fault(
        status,
        format!("the API answered {status} to a request that keeps every rule in its document"),
    ))
}
