//! F202: 401 from an API whose document declares no authentication.

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 202,
    id: "SCHEMA_STATUS_NO_401_IF_NO_AUTH",
    descriptive_name: "Schema Violation: no-401-if-no-auth",
    test_case_label: "401WhenNoAuth",
    title: "Unauthorized without security",
    switch: "unauthorizedWithoutSecurity",
    severity: Severity::Warning,
    on_by_default: false,
    advice: "declare the security scheme in the document",
    evidence: Evidence::Document,
    scope: Scope::Reply,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    Finding::when(
        subject.is(401) && subject.document.schemes.is_empty(),
        "the API answered 401, and its document declares no way to authenticate",
    )
}
