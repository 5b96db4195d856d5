//! F920: a status below 500 that the operation does not declare.

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 920,
    id: "RESTEST_UNDECLARED_STATUS_CODE",
    descriptive_name: "A Status Code The Document Does Not Declare",
    test_case_label: "returnsUndeclaredStatusCode",
    title: "Undeclared status code",
    switch: "undeclaredStatusCode",
    severity: Severity::Warning,
    on_by_default: true,
    advice: "add the status to the operation in the document, or stop answering with it",
    evidence: Evidence::Document,
    scope: Scope::Reply,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    let operation = subject.operation;
    let status = subject
        .exchange
        .status()
        .filter(|status| *status < 500 && operation.reply(*status).is_none() && !subject.sent_undeclared_type())?;
    Some(match operation.replies.iter().map(|reply| reply.key.as_str()).collect::<Vec<_>>() {
        _ if operation.read_in_part => Finding::Unjudged("readInPart"),
        declared if declared.is_empty() => Finding::Unjudged("noReplyDeclared"),
        declared => Finding::fault(
            status,
            format!(
                "the API answered {status}, and the document declares only {} for this operation",
                declared.join(", ")
            ),
        ),
    })
}
