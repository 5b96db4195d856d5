//! F308: PUT, PATCH or DELETE succeeded without the credentials that the document demands.

use crate::exchange::alters;
use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 308,
    id: "SECURITY_ANONYMOUS_MODIFICATIONS",
    descriptive_name: "Anonymous Modifications",
    test_case_label: "anonymousModifications",
    title: "Anonymous write accepted",
    switch: "anonymousWriteAccepted",
    severity: Severity::Error,
    on_by_default: true,
    advice: "require credentials for this write",
    evidence: Evidence::Document,
    scope: Scope::Series,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    Finding::when(
        subject.user == 0
            && alters(subject.method())
            && subject.document.needs_credentials(subject.operation)
            && subject.exchange.success().is_some(),
        "the API made this change for a caller without credentials, though its document demands them",
    )
}
