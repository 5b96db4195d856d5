//! F304: one caller gets 403 for someone else's resource and 404 for one that does not exist.

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 304,
    id: "SECURITY_EXISTENCE_LEAKAGE",
    descriptive_name: "Leakage Information Existence of Protected Resource",
    test_case_label: "allowsUnauthorizedAccessToProtectedResource",
    title: "Existence leaked",
    switch: "existenceLeaked",
    severity: Severity::Warning,
    on_by_default: false,
    advice: "give the same answer whether or not a protected thing exists",
    evidence: Evidence::Document,
    scope: Scope::Series,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    let previous = subject.earlier?.last().filter(|past| past.user == subject.user && past.user != 1)?;
    let parent = |path: &str| path.rsplit_once('/').map(|(parent, _)| parent.to_owned());
    let is_sibling = previous.exchange.request.method == subject.method()
        && parent(previous.exchange.request.url_parts().1) == parent(subject.path());
    Finding::when(
        is_sibling && previous.exchange.status() == Some(403) && subject.is(404),
        "a caller without rights gets 403 for a thing that exists and 404 for one that does not",
    )
}
