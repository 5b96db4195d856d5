//! F114: a refused PUT or PATCH left one of its values behind.

use crate::faults::subject::sent_members;
use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};
use crate::text::json::equal;

pub(super) const KIND: Kind = Kind {
    code: 114,
    id: "HTTP_SIDE_EFFECTS_FAILED_MODIFICATION",
    descriptive_name: "HTTP Violation: A Failed PUT or PATCH Must Not Change The Resource",
    test_case_label: "sideEffectsFailedModification",
    title: "Refused update applied",
    switch: "refusedUpdateApplied",
    severity: Severity::Error,
    on_by_default: true,
    advice: "validate the whole request before storing any of it",
    evidence: Evidence::Document,
    scope: Scope::Series,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    let (before, write, now) = subject.around_write()?;
    let status = write.status().filter(|status| status / 100 == 4)?;
    let sent = sent_members(write);
    let (name, _) = sent.iter().find(|(name, value)| {
        now.get(*name).is_some_and(|now| equal(now, value))
            && before.get(*name).is_some_and(|before| !equal(before, value))
    })?;
    Some(Finding::fault(
        &write.request.method,
        format!("a {} was refused with {status}, and `{name}` has the value that it sent", write.request.method),
    ))
}
