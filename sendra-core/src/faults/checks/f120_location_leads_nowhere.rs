//! F120: the `Location` of a 201 is on this API and matches none of its paths.

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 120,
    id: "HTTP_INVALID_LOCATION",
    descriptive_name: "HTTP Violation: Invalid Location HTTP Header",
    test_case_label: "returnsInvalidLocationHeader",
    title: "Location leads nowhere",
    switch: "locationLeadsNowhere",
    severity: Severity::Warning,
    on_by_default: true,
    advice: "point Location at the new thing's URL, or add that path to the document",
    evidence: Evidence::Document,
    scope: Scope::Reply,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    let location = subject.response().filter(|_| subject.is(201))?.headers.get("location")?;
    let from = url::Url::parse(&subject.exchange.request.url).ok()?;
    let to = from.join(location).ok().filter(|to| to.origin() == from.origin())?;
    let base_path = subject.operation.base_path_in(subject.path())?;
    let leads_somewhere = [to.path(), to.path().trim_end_matches('/')]
        .iter()
        .any(|path| subject.document.route(None, path, Some(base_path)).is_some());
    (!leads_somewhere).then(|| {
        Finding::fault(
            "",
            format!("Location is {}, and the document has no such path", crate::text::cut(to.path(), 100)),
        )
    })
}
