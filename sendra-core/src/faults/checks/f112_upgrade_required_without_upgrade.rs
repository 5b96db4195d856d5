//! F112: 426 without `Upgrade`.

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 112,
    id: "HTTP_STATUS_NO_426_IF_NO_UPGRADE",
    descriptive_name: "HTTP Violation: no-426-if-no-upgrade",
    test_case_label: "426MissingUpgrade",
    title: "Upgrade required without upgrade",
    switch: "upgradeRequiredWithoutUpgrade",
    severity: Severity::Warning,
    on_by_default: true,
    advice: "name the protocol in an Upgrade header",
    evidence: Evidence::Exchange,
    scope: Scope::Reply,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    Finding::when(subject.is(426) && subject.lacks_header("upgrade"), "a 426 came without Upgrade")
}
