//! F204: 406 for a request that follows the document.

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 204,
    id: "SCHEMA_STATUS_HAS_406_IF_ACCEPT",
    descriptive_name: "Schema Violation: has-406-if-accept",
    test_case_label: "406WhenValid",
    title: "Not acceptable though declared",
    switch: "notAcceptableThoughDeclared",
    severity: Severity::Warning,
    on_by_default: true,
    advice: "serve the media types that the document lists, or correct the list",
    evidence: Evidence::Document,
    scope: Scope::Reply,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    Finding::when(
        subject.is(406) && subject.is_valid_request(),
        "the API answered 406 to a request that accepts what the document declares",
    )
}
