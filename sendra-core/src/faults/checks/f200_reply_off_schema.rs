//! F200: a reply's body or declared headers depart from the document. `format` is never checked.

use crate::exchange::Response;
use crate::exchange::events::{self, Splitter};
use crate::exchange::media::{self, Syntax};
use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};
use crate::openapi::{Media, Reply, closest_media};
use crate::schema::{Direction, Mode, Types};
use serde_json::Value;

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
    let declared = if reply.content.is_empty() { None } else { Some(closest_media(&reply.content, content_type)?.1) };
    let is_stream =
        response.is_event_list || media::is_event_stream(content_type) || media::is_json_lines(content_type);
    if let Some(declared) = declared.filter(|_| is_stream) {
        return first_events(subject, declared, response, content_type);
    }
    let Some(schema) = declared.and_then(|media| media.schema) else {
        return Some(Finding::Unjudged("noShapeDeclared"));
    };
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

/// Before OpenAPI 3.2 a stream has only `schema`, by which documents mean the list of events, one event, or its data.
fn first_events(subject: &Subject, declared: &Media, response: &Response, content_type: &str) -> Option<Finding> {
    const MAX_EVENTS: usize = 20;
    let schemas = &subject.document.schemas;
    let is_text = |schema| schemas.is_file(schema) || schemas.declared_types(schema) == Types::STRING;
    let older = declared.schema.filter(|schema| declared.item_schema.is_none() && !is_text(*schema));
    let older =
        older.map(|schema| if schemas.declared_types(schema) == Types::ARRAY { schemas.item(schema) } else { schema });
    let Some(schema) = declared.item_schema.or(older) else { return Some(Finding::Unjudged("noShapeDeclared")) };
    let events: Vec<_> = match response.json() {
        Ok(Value::Array(events)) if response.is_event_list => events.iter().take(MAX_EVENTS).cloned().collect(),
        // A sample may end within a line, so only whole ones count.
        _ => Splitter::new(content_type)
            .feed(response.body())
            .iter()
            .take(MAX_EVENTS)
            .map(events::Event::to_json)
            .collect(),
    };
    if events.is_empty() || schemas.is_unreachable(schema) {
        return Some(Finding::Unjudged(if events.is_empty() { "cutShort" } else { "shapeUnusable" }));
    }
    let breaches = |schema, value: &Value| {
        let found = schemas.check(
            schema,
            &crate::text::long::rounded(value),
            Mode { explain: true, ..Mode::new(Direction::Response) },
        );
        Some((schema, found.breaches)).filter(|(_, breaches)| !breaches.is_empty())
    };
    events.iter().zip(1..).find_map(|(event, number)| {
        let data = &event["data"];
        let with_data = |data: Value| {
            let members = [("event", event["event"].clone()), ("id", event["id"].clone()), ("data", data)];
            members.into_iter().filter(|(_, value)| !value.is_null()).collect::<Value>()
        };
        let as_sent = || breaches(schema, &with_data(crate::text::json::text(data).into()));
        let (schema, breaches) = match (media::is_event_stream(content_type), older) {
            (false, _) => breaches(schema, data)?,
            (true, None) => as_sent().or_else(|| breaches(declared.data_schema?, data))?,
            (true, Some(_)) => as_sent().and(breaches(schema, &with_data(data.clone()))).and(breaches(schema, data))?,
        };
        let (path, rule, _) = breaches.first()?;
        Some(Finding::Fault {
            cause: format!("{} event {} {}", response.status, schemas.general_path(schema, path), rule.keyword()),
            summary: format!("event {number} of the {} reply is not what the document describes", response.status),
            details: breaches.iter().map(|(path, _, why)| format!("{path}: {why}")).collect(),
            acceptance: None,
        })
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
