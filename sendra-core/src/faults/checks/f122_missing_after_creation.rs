//! F122: a resource answers 404 right after its creation, at a URL that is surely its own.

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};
use crate::resources::{plain, unwrap};
use crate::text::json::text;
use crate::text::path_segment;

pub(super) const KIND: Kind = Kind {
    code: 122,
    id: "HTTP_CREATED_RESOURCE_NOT_FOUND",
    descriptive_name: "HTTP Violation: Resource Not Found Right After Successful Creation",
    test_case_label: "createdResourceNotFound",
    title: "Missing after creation",
    switch: "missingAfterCreation",
    severity: Severity::Error,
    on_by_default: true,
    advice: "store the thing before answering, or answer 202",
    evidence: Evidence::Document,
    scope: Scope::Series,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    let creation = &subject.earlier?.last().filter(|past| past.user == subject.user)?.exchange;
    let created =
        creation.success().filter(|reply| reply.status != 202 && subject.is(404) && subject.method() == "GET")?;
    let (collection, id) = subject.path().rsplit_once('/')?;
    let parameter = plain(&subject.operation.path_parameters().last()?.name);
    let is_its_id = |(name, value): (&String, &serde_json::Value)| {
        (plain(name) == parameter || (name == "id" && parameter.ends_with("id"))) && path_segment(&text(value)) == id
    };
    let names_it = || created.json().ok().and_then(unwrap).is_some_and(|members| members.iter().any(is_its_id));
    let is_its_url = match creation.request.method.as_str() {
        "POST" => {
            created.headers.get("location").is_some_and(|location| location.ends_with(subject.path()))
                || (creation.request.url_parts().1.trim_end_matches('/') == collection && names_it())
        }
        method => method == "PUT" && created.status == 201 && creation.request.url_parts().1 == subject.path(),
    };
    Finding::when(is_its_url, "the API said that it created this, and answers 404 for it")
}
