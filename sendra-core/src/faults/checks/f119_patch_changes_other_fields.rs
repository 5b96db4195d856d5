//! F119: a merge patch changed a value that we stored and it did not mention.

use crate::faults::subject::sent_members;
use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 119,
    id: "HTTP_INVALID_MERGE_PATCH",
    descriptive_name: "HTTP Violation: Invalid JSON Merge Patch",
    test_case_label: "invalidMergePatch",
    title: "Patch changes other fields",
    switch: "patchChangesOtherFields",
    severity: Severity::Warning,
    on_by_default: true,
    advice: "leave alone what a patch does not mention",
    evidence: Evidence::Document,
    scope: Scope::Series,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    let (before, write, now) =
        subject.around_write().filter(|(_, write, _)| write.request.method == "PATCH" && write.success().is_some())?;
    let patch = Some(sent_members(write)).filter(|patch| !patch.is_empty())?;
    let stored = sent_members(
        &subject
            .earlier?
            .iter()
            .rfind(|past| matches!(past.exchange.request.method.as_str(), "POST" | "PUT"))?
            .exchange,
    );
    // Other values may follow from the patched ones. A word that we invented cannot.
    let is_ours = |value: &serde_json::Value| value.as_str().is_some_and(|text| crate::schema::FRESH.is_match(text));
    let (name, _) = stored.iter().find(|(name, value)| {
        is_ours(value)
            && !patch.contains_key(*name)
            && before.get(*name) == Some(value)
            && now.get(*name) != Some(value)
    })?;
    Some(Finding::fault("", format!("a PATCH did not mention `{name}`, and its value was lost")))
}
