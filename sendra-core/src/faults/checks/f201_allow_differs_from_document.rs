//! F201: `Allow` lists other methods than the document does, HEAD and OPTIONS aside.

use std::collections::BTreeSet;

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 201,
    id: "SCHEMA_INVALID_ALLOW",
    descriptive_name: "Schema Violation: Invalid Allow HTTP Header",
    test_case_label: "invalidAllow",
    title: "Allow differs from document",
    switch: "allowDiffersFromDocument",
    severity: Severity::Warning,
    on_by_default: false,
    advice: "bring the Allow header and the document into line",
    evidence: Evidence::Document,
    scope: Scope::Undocumented,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    let response = subject.response().filter(|response| response.is_success())?;
    let counts = |method: &String| !matches!(method.as_str(), "HEAD" | "OPTIONS" | "");
    let allowed: BTreeSet<_> =
        response.headers.get("allow")?.split(',').map(|method| method.trim().to_uppercase()).filter(counts).collect();
    let siblings = subject.document.operations.iter().filter(|operation| operation.path == subject.operation.path);
    let documented: BTreeSet<_> = siblings.map(|operation| operation.method.clone()).filter(counts).collect();
    let odd: Vec<_> = allowed.symmetric_difference(&documented).map(String::as_str).collect();
    (!odd.is_empty()).then(|| {
        Finding::fault("", format!("Allow and the document disagree about {}", crate::text::cut(&odd.join(", "), 100)))
    })
}
