//! F305: 401 for a second user whose credentials had just worked.

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 305,
    id: "SECURITY_NOT_RECOGNIZED_AUTHENTICATED",
    descriptive_name: "Wrongly Not Recognized as Authenticated",
    test_case_label: "authenticatedButWronglyToldNot",
    title: "Valid user told unauthorized",
    switch: "validUserToldUnauthorized",
    severity: Severity::Warning,
    on_by_default: true,
    advice: "answer 403 to a known caller who lacks the right",
    evidence: Evidence::Document,
    scope: Scope::Series,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    let worked = subject.earlier?.iter().any(|past| past.user == subject.user && past.exchange.success().is_some());
    Finding::when(
        subject.user > 1 && subject.is(401) && worked,
        "the API answered 401 to credentials that it had just accepted",
    )
}
