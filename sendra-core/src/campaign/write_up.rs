//! Writes one fault up in full, with its request, its reply and how the request came about.

use base64::prelude::*;
use serde_json::Value;

use super::report_sections::{Category, duration, instant, status_class};
use super::setup::Setup;
use super::write_up_format::{
    Answer, Interaction, KeptBody, Mutation, Origin, SentBody, SentParameter, SentRequest, Sequence, StoredTestCase,
    TestCase, WriteUp,
};
use crate::coverage::Root;
use crate::exchange::{Exchange, Headers, Intent, Redactor, Stage};
use crate::faults::Fault;
use crate::generate::Draft;
use crate::report::FaultReport;
use crate::text::json;

pub(super) fn write_up(setup: &Setup, fault: &Fault, draft: &Draft, exchange: &Exchange) -> WriteUp {
    let (exchange, redactor) = setup.masked(exchange);
    let max_bytes = setup.settings().report.most_body_bytes_kept;
    let report = FaultReport::new(fault, &setup.operation(draft.operation).name, &exchange, &redactor);
    let sent = &exchange.request;
    let outcome = match &exchange.reply {
        Ok(response) => Answer::Answered {
            status: response.status,
            status_text: response.status_text().into(),
            protocol: "HTTP/1.1".into(),
            headers: response.headers.clone(),
            body: kept(&response.headers, response.body(), max_bytes),
        },
        Err(none) => Answer::Failed {
            reason: none.reason.clone(),
            timed_out_waiting_for: (none.stage == Stage::TimedOut).then(|| "reply".into()),
        },
    };
    let id = format!("{:016x}", json::hash(&(exchange.sent_at, &sent.url)));
    let body = sent.body.as_ref().map(|bytes| kept(&sent.headers, bytes, max_bytes));
    WriteUp {
        category: Category { kind: report.kind, ..fault.kind.into() },
        context: report.cause,
        operation: report.operation,
        summary: report.summary,
        details: report.details,
        curl: report.curl,
        status: report.status,
        status_class: status_class(report.status.map(|status| status / 100)),
        interaction: Interaction {
            test_case: StoredTestCase::Whole(Box::new(test_case(setup, id.clone(), draft, &redactor))),
            id,
            sent_at: instant(exchange.sent_at),
            elapsed: duration(exchange.elapsed),
            request: SentRequest {
                method: sent.method.clone(),
                url: sent.url.clone(),
                headers: sent.headers.clone(),
                body,
            },
            outcome,
        },
    }
}

fn kept(headers: &Headers, bytes: &[u8], max_bytes: usize) -> KeptBody {
    let mut body = KeptBody {
        media_type: headers.get("content-type").unwrap_or_default().to_owned(),
        wire_length: (bytes.len() > max_bytes).then_some(bytes.len()),
        ..KeptBody::default()
    };
    match std::str::from_utf8(bytes) {
        Ok(text) => body.text = Some(text[..text.floor_char_boundary(max_bytes)].to_owned()),
        Err(_) => body.base64 = Some(BASE64_STANDARD.encode(&bytes[..bytes.len().min(max_bytes)])),
    }
    body
}

fn origin(setup: &Setup, draft: &Draft, root: Root) -> Origin {
    if draft.touched.iter().any(|(own, _)| *own == root) {
        return Origin::Generated { source: "changed on purpose".into() };
    }
    if let Some(step) = draft.link_at(root, &[]).and_then(|link| link.known.source.as_ref()) {
        let from = setup.operation(step.draft.operation).name.clone();
        return Origin::Derived { from, description: "taken from an earlier exchange".into() };
    }
    match draft.origins.iter().rfind(|(own, _)| *own == root).map_or("random", |(_, source)| source) {
        stated @ ("enumeration" | "example" | "default") => Origin::Declared { stated: stated.into() },
        source => Origin::Generated { source: source.into() },
    }
}

fn test_case(setup: &Setup, id: String, draft: &Draft, redactor: &Redactor) -> TestCase {
    let operation = setup.operation(draft.operation);
    let shown = |value: &Value| {
        let is_long = value.to_string().len() > setup.settings().report.most_body_bytes_kept;
        let mut value = if is_long { json::brief(value).into() } else { value.clone() };
        redactor.json(&mut value);
        value
    };
    let mut parameters = Vec::new();
    for (index, parameter) in operation.parameters.iter().enumerate() {
        if let Some(value) = &draft.parameters[index] {
            parameters.push(SentParameter {
                name: parameter.name.clone(),
                location: parameter.location.name().to_uppercase(),
                value: shown(value),
                origin: origin(setup, draft, Root::Parameter(index)),
            });
        }
    }
    let intent = match draft.intent {
        Intent::Acceptable => "acceptable",
        Intent::Broken(_) => "refusalExpected",
        Intent::Pushing => "pushing",
        Intent::Unknown => "unknown",
    };
    let body = draft.body.as_ref().map(|(media, value)| SentBody {
        media_type: operation.bodies[*media].media_type.clone(),
        value: shown(value),
        origin: origin(setup, draft, Root::Body),
    });
    let mutation = draft.violation().map(|violation| Mutation {
        of: operation.name.clone(),
        operator: violation.operator.into(),
        location: violation.place.split(['.', '[']).next().unwrap_or_default().to_uppercase(),
        path: violation.place.clone(),
        description: redactor.masked(&format!("{}: {}", violation.keyword, violation.how)),
    });
    let sequence = draft.series.map(|series| Sequence {
        shape: series.into(),
        step: draft.after.len() + 1,
        follows: draft.after.last().map(|step| setup.operation(step.draft.operation).name.clone()),
        description: redactor.masked(&draft.remark),
    });
    TestCase { id, operation: operation.name.clone(), parameters, intent: intent.into(), body, mutation, sequence }
}
