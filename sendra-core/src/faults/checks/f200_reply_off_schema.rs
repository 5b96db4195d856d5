//! F200: a reply's body or declared headers depart from the document. `format` is never checked.

use crate::exchange::Response;
use crate::exchange::media::{self, Syntax};
use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};
use crate::openapi::{Reply, closest_media};
use crate::schema::{Direction, Mode, Types};

pub(super) const KIND: Kind = Kind {
    code: 200,
    id: "SCHEMA_INVALID_RESPONSE",
    descriptive_name: "Schema Violation: Received A Response From API With A Structure/Data That Is Not Matching Its Schema",
    test_case_label: "returnsMismatchResponseWithSchema",
    title: "Reply off schema",
    switch: "replyOffSchema",
    severity: Severity::Warning,
    on_by_default: true,
    advice: "compare the listed places with the document, and correct whichever of the two is out of date",
    evidence: Evidence::DocumentedBody,
    scope: Scope::Reply,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    let response = subject.response()?;
    let (_, reply) = subject.operation.reply(response.status)?;
    match subject.reply_with_body().and_then(|response| body(subject, reply, response)) {
        fault @ Some(Finding::Fault { .. }) => fault,
        other => headers(subject, reply, response).or(other),
    }
}

fn body(subject: &Subject, reply: &Reply, response: &Response) -> Option<Finding> {
    let content_type = response.headers.get("content-type").unwrap_or_default();
    let declared = if reply.content.is_empty() { None } else { closest_media(&reply.content, content_type)?.1.schema };
    let Some(schema) = declared else { return Some(Finding::Unjudged("noShapeDeclared")) };
    let schemas = &subject.document.schemas;
    if schemas.is_file(schema) {
        return None;
    }
    let obstacles = [
        (schemas.is_unreachable(schema), "shapeUnusable"),
        (media::syntax(content_type) != Syntax::Json, "notJson"),
        (response.cut_short.is_some(), "cutShort"),
        (
            media::parameter(content_type, "charset")
                .is_some_and(|charset| !charset.replace('-', "").eq_ignore_ascii_case("utf8")),
            "notUtf8",
        ),
    ];
    if let Some((_, reason)) = obstacles.into_iter().find(|(applies, _)| *applies) {
        return Some(Finding::Unjudged(reason));
    }
    let status = response.status;
    let value = match response.json() {
        Ok(value) => value,
        // It is JSON, with a number, an escape or a depth that is beyond the parser.
        Err(_) if serde_json::from_slice::<serde::de::IgnoredAny>(response.body()).is_ok() => {
            return Some(Finding::Unjudged("shapeUnusable"));
        }
        Err(error) => {
            return Some(Finding::fault(
                format!("{status} not JSON"),
                format!("the {status} reply says that it is JSON, and is not: {error}"),
            ));
        }
    };
    let outcome = schemas.check(schema, value, Mode { explain: true, ..Mode::new(Direction::Response) });
    let Some((path, rule, _)) = outcome.breaches.first() else {
        return outcome.unsure.then_some(Finding::Unjudged("shapeUnusable"));
    };
    let details = outcome.breaches.iter().map(|(path, _, why)| format!("{path}: {why}")).collect();
    Some(Finding::Fault {
        cause: format!("{status} {} {}", schemas.general_path(schema, path), rule.keyword()),
        summary: format!("the body of the {status} reply is not what the document describes"),
        details,
        acceptance: None,
    })
}

fn headers(subject: &Subject, reply: &Reply, response: &Response) -> Option<Finding> {
    let schemas = &subject.document.schemas;
    reply.headers.iter().find_map(|header| {
        let lines: Vec<_> = response.headers.all(&header.name).collect();
        // The items of a list may come in a line each.
        let is_list = schemas.declared_types(header.schema).has(Types::ARRAY);
        let text = if is_list && !lines.is_empty() {
            Some(lines.join(","))
        } else {
            lines.first().map(|line| (*line).to_owned())
        };
        let why = match &text {
            Some(text) => {
                schemas
                    .check(
                        header.schema,
                        &header.split(schemas, text, false),
                        Mode { explain: true, ..Mode::new(Direction::Response) },
                    )
                    .breaches
                    .into_iter()
                    .next()?
                    .2
            }
            None => header.required.then(|| "it is required, and missing".to_owned())?,
        };
        let summary = format!("a header of the {} reply is not what the document describes", response.status);
        Some(Finding::Fault {
            cause: format!("{} header {}", response.status, header.name),
            summary,
            details: vec![format!("{}: {why}", header.name)],
            acceptance: None,
        })
    })
}
