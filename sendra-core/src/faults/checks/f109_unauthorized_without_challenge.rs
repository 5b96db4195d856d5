//! F109: 401 without `WWW-Authenticate`.

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 109,
    id: "HTTP_STATUS_NO_401_IF_NO_WWW_AUTHENTICATE",
    descriptive_name: "HTTP Violation: no-401-if-no-authenticate",
    test_case_label: "401MissingWwwAuthenticate",
    title: "Unauthorized without challenge",
    switch: "unauthorizedWithoutChallenge",
    severity: Severity::Warning,
    on_by_default: false,
    advice: "name the scheme in a WWW-Authenticate header",
    evidence: Evidence::Exchange,
    scope: Scope::Reply,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    Finding::when(subject.is(401) && subject.lacks_header("www-authenticate"), "a 401 came without WWW-Authenticate")
}
