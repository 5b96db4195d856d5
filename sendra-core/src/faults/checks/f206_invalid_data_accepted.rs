//! F206: a request that was broken on purpose, and is still invalid as it was sent, got a 2xx.

use crate::exchange::Intent;
use crate::faults::acceptance::acceptance;
use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 206,
    id: "SCHEMA_VALIDATION_BYPASS",
    descriptive_name: "Received Success Response When Sending Wrong Data",
    test_case_label: "successOnInvalidInputs",
    title: "Invalid data accepted",
    switch: "invalidDataAccepted",
    severity: Severity::Error,
    on_by_default: true,
    advice: "refuse what the document forbids or, if the API is right to take it, relax the document",
    evidence: Evidence::AcceptedInvalid,
    scope: Scope::Reply,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    let Intent::Broken(what) = &subject.exchange.intent else { return None };
    let status = subject.exchange.status()?;
    match status {
        401 | 403 | 429 => return Some(Finding::Unjudged("inconclusive")),
        200..300 => {}
        _ => return None,
    }
    // Credentials, overrides, scripts and edits may each have mended it.
    if subject.document.violations(subject.operation, subject.inputs()).is_empty() {
        return Some(Finding::Unjudged("noLongerInvalid"));
    }
    let (cause, how) =
        what.split_once(": ").map_or((what.as_str(), String::new()), |(cause, how)| (cause, format!(" ({how})")));
    Some(Finding::Fault {
        cause: cause.into(),
        summary: format!("the API answered {status} to a request that breaks {cause}{how}"),
        details: vec![],
        acceptance: Some(acceptance(subject)),
    })
}
