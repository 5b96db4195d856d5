//! F307: a caller without credentials gets what a signed-in user is forbidden.

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 307,
    id: "SECURITY_IGNORE_ANONYMOUS",
    descriptive_name: "A Protected Resource Is Accessible Without Providing Any Authentication",
    test_case_label: "ignoreAnonymous",
    title: "Anonymous outranks user",
    switch: "anonymousOutranksUser",
    severity: Severity::Error,
    on_by_default: true,
    advice: "make the rights check for callers without credentials too",
    evidence: Evidence::Document,
    scope: Scope::Series,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    let forbidden = subject.trail().any(|past| {
        past.user > 0 && past.exchange.request.method == subject.method() && past.exchange.status() == Some(403)
    });
    Finding::when(
        subject.user == 0 && subject.exchange.success().is_some() && forbidden,
        "a signed-in user got 403 for this, and a caller without credentials got it",
    )
}
