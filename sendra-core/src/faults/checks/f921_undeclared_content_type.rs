//! F921: a body whose media type is not declared for its status.

use crate::exchange::media;
use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};
use crate::openapi::closest_media;
use crate::text::{cut, printable};

pub(super) const KIND: Kind = Kind {
    code: 921,
    id: "RESTEST_UNDECLARED_CONTENT_TYPE",
    descriptive_name: "A Content Type The Document Does Not Declare",
    test_case_label: "returnsUndeclaredContentType",
    title: "Undeclared content type",
    switch: "undeclaredContentType",
    severity: Severity::Warning,
    on_by_default: true,
    advice: "add the media type to that status in the document, or send the declared one",
    evidence: Evidence::DocumentedType,
    scope: Scope::Reply,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    let response = subject.reply_with_body().filter(|response| response.status < 500)?;
    let (_, reply) = subject.operation.reply(response.status)?;
    let actual = response.headers.get("content-type").unwrap_or_default();
    if closest_media(&reply.content, actual).is_some() || subject.sent_undeclared_type() {
        return None;
    }
    Some(match reply.content.iter().map(|media| media.media_type.as_str()).collect::<Vec<_>>() {
        _ if subject.operation.read_in_part => Finding::Unjudged("readInPart"),
        declared if declared.is_empty() => Finding::Unjudged("noContentTypeDeclared"),
        declared => {
            let (status, quoted) = (response.status, |text| printable(&cut(text, 100)).into_owned());
            let sent_as =
                if actual.is_empty() { "with no content type".into() } else { format!("as {}", quoted(actual)) };
            Finding::fault(
                format!("{status} {}", quoted(media::essence(actual))),
                format!(
                    "the API answered {status} {sent_as}, and the document declares only {} for that status",
                    declared.join(", ")
                ),
            )
        }
    })
}
