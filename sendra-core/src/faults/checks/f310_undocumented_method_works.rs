//! F310: GET succeeded on a path whose document has no GET. Other methods are not tried, as they could change data.

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 310,
    id: "SECURITY_HIDDEN_ACCESSIBLE_ENDPOINT",
    descriptive_name: "Hidden Accessible Endpoint",
    test_case_label: "hiddenAccessible",
    title: "Undocumented method works",
    switch: "undocumentedMethodWorks",
    severity: Severity::Warning,
    on_by_default: false,
    advice: "document the operation, or turn it off",
    evidence: Evidence::Document,
    scope: Scope::Undocumented,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    Finding::when(
        subject.method() == "GET" && subject.exchange.success().is_some(),
        "GET works on this path, and the document does not mention it",
    )
}
