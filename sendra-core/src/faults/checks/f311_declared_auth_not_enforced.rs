//! F311: any other operation succeeded without the credentials that the document demands. Documents often overstate this for public reads.

use crate::exchange::alters;
use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 311,
    id: "SECURITY_DECLARED_AUTH_NOT_ENFORCED",
    descriptive_name: "Declared Authentication Is Not Enforced",
    test_case_label: "declaredAuthNotEnforced",
    title: "Declared auth not enforced",
    switch: "declaredAuthNotEnforced",
    severity: Severity::Warning,
    on_by_default: false,
    advice: "require credentials, or declare them optional for this operation",
    evidence: Evidence::Document,
    scope: Scope::Series,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    Finding::when(
        subject.user == 0
            && !alters(subject.method())
            && subject.document.needs_credentials(subject.operation)
            && subject.exchange.success().is_some(),
        "the API served a caller without credentials, though its document demands them",
    )
}
