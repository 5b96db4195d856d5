//! F117: a value that we stored survived a PUT that left it out.

use crate::faults::subject::sent_members;
use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};
use crate::schema::FRESH;

pub(super) const KIND: Kind = Kind {
    code: 117,
    id: "HTTP_PARTIAL_UPDATE_PUT",
    descriptive_name: "HTTP Violation: The Verb PUT Must Make a Full Replacement",
    test_case_label: "partialUpdatePut",
    title: "Put keeps old fields",
    switch: "putKeepsOldFields",
    severity: Severity::Warning,
    on_by_default: false,
    advice: "replace the whole thing on PUT, or offer PATCH for merging",
    evidence: Evidence::Document,
    scope: Scope::Series,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    let (before, write, now) =
        subject.around_write().filter(|(_, write, _)| write.request.method == "PUT" && write.success().is_some())?;
    let (sent, earlier) = (
        sent_members(write),
        sent_members(&subject.trail().skip(1).find(|past| past.exchange.request.method == "PUT")?.exchange),
    );
    // Only an invented word is surely ours, and not a default or the resource's own name.
    let is_ours = |value: &serde_json::Value| {
        value.as_str().is_some_and(|text| FRESH.is_match(text) && !subject.path().contains(text))
    };
    let (name, _) = earlier.iter().find(|(name, value)| {
        is_ours(value) && !sent.contains_key(*name) && [before, now].iter().all(|thing| thing.get(*name) == Some(value))
    })?;
    Some(Finding::fault("", format!("a PUT left `{name}` out, and it kept its old value")))
}
