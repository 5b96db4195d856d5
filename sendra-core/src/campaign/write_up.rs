//! One fault in full, as an entry of `findings`.

use std::time::{Duration, SystemTime};

use base64::prelude::*;
use serde_json::{Value, json};

use super::Campaign;
use crate::coverage::Root;
use crate::exchange::{Exchange, Headers, Stage};
use crate::faults::{Fault, Kind};
use crate::generate::{Draft, Purpose};
use crate::report::{FaultReport, KindReport};

pub(super) fn instant(time: SystemTime) -> Value {
    json!(jiff::Timestamp::try_from(time).unwrap_or_default())
}

pub(super) fn duration(time: Duration) -> Value {
    json!(jiff::SignedDuration::try_from(time).unwrap_or_default())
}

pub(super) fn status_class(status: Option<u16>) -> String {
    status.map_or("noReply".into(), |class| format!("{class}xx"))
}

/// The keys that name a kind, followed by `more`.
pub(super) fn with_kind(kind: &Kind, more: Value) -> Value {
    let mut all = json!(KindReport::from(kind));
    all.as_object_mut().zip(more.as_object()).into_iter().for_each(|(all, more)| all.extend(more.clone()));
    all
}

fn body(headers: &Headers, bytes: &[u8], most: usize) -> Value {
    let mut body = json!({"mediaType": headers.get("content-type").unwrap_or_default()});
    match std::str::from_utf8(bytes) {
        Ok(text) => body["text"] = text[..text.floor_char_boundary(most)].into(),
        Err(_) => body["base64"] = BASE64_STANDARD.encode(&bytes[..bytes.len().min(most)]).into(),
    }
    if bytes.len() > most {
        body["wireLength"] = bytes.len().into();
    }
    body
}

impl Campaign {
    pub(super) fn write_up(&self, fault: &Fault, draft: &Draft, exchange: &Exchange) -> Value {
        let ((exchange, redactor), most) = (self.masked(exchange), self.settings().report.most_body_bytes_kept);
        let report = FaultReport::new(fault, &self.operation(draft.operation).name, &exchange, &redactor);
        let sent = &exchange.request;
        let mut request = json!({"method": sent.method, "url": sent.url, "headers": sent.headers});
        sent.body.iter().for_each(|bytes| request["body"] = body(&sent.headers, bytes, most));
        let outcome = match &exchange.reply {
            Ok(got) => {
                json!({"kind": "answered", "status": got.status, "statusText": got.status_text(), "protocol": "HTTP/1.1", "headers": got.headers, "body": body(&got.headers, got.body(), most)})
            }
            Err(none) if none.stage == Stage::TimedOut => {
                json!({"kind": "failed", "reason": none.reason, "timedOutWaitingFor": "reply"})
            }
            Err(none) => json!({"kind": "failed", "reason": none.reason}),
        };
        let id = format!("{:016x}", crate::text::json::hash(&(exchange.sent_at, &sent.url)));
        let mut test_case = self.test_case(&id, draft, most);
        redactor.json(&mut test_case);
        let mut finding = json!({
            "category": with_kind(fault.kind, json!({"descriptiveName": fault.kind.descriptive_name, "testCaseLabel": fault.kind.test_case_label})),
            "context": report.cause, "operation": report.operation, "summary": report.summary, "details": report.details, "curl": report.curl,
            "status": report.status, "statusClass": status_class(report.status.map(|status| status / 100)),
            "interaction": {"id": id, "sentAt": instant(exchange.sent_at), "elapsed": duration(exchange.elapsed), "testCase": test_case, "request": request, "outcome": outcome},
        });
        finding.as_object_mut().into_iter().for_each(|keys| keys.retain(|_, value| !value.is_null()));
        finding
    }

    fn test_case(&self, id: &str, draft: &Draft, most: usize) -> Value {
        let operation = self.operation(draft.operation);
        let origin = |root: Root| match (
            draft.link_at(root, &[]).and_then(|link| link.known.source.as_ref()),
            draft.origins.iter().rfind(|(own, _)| *own == root),
        ) {
            _ if draft.touched.iter().any(|(own, _)| *own == root) => {
                json!({"kind": "generated", "source": "changed on purpose"})
            }
            (Some(step), _) => {
                json!({"kind": "derived", "from": self.operation(step.draft.operation).name, "description": "taken from an earlier exchange"})
            }
            (_, Some((_, stated @ ("enumeration" | "example" | "default")))) => {
                json!({"kind": "declared", "stated": stated})
            }
            (_, source) => json!({"kind": "generated", "source": source.map_or("random", |(_, source)| source)}),
        };
        let sized = |value: &Value| {
            if value.to_string().len() > most { crate::text::json::brief(value).into() } else { value.clone() }
        };
        let given = operation
            .parameters
            .iter()
            .zip(&draft.parameters)
            .enumerate()
            .filter_map(|(index, (parameter, value))| Some((index, parameter, value.as_ref()?)));
        let parameters: Vec<_> = given.map(|(index, parameter, value)| json!({"name": parameter.name, "in": parameter.location.name().to_uppercase(), "value": sized(value), "origin": origin(Root::Parameter(index))})).collect();
        let intent = match draft.purpose {
            Purpose::Succeed => "acceptable",
            Purpose::Break(_) => "refusalExpected",
            Purpose::Push => "pushing",
            Purpose::Observe => "unknown",
        };
        let mut case = json!({"id": id, "operation": operation.name, "parameters": parameters, "intent": intent});
        if let Some((media, value)) = &draft.body {
            case["body"] = json!({"mediaType": operation.bodies[*media].media_type, "value": sized(value), "origin": origin(Root::Body)});
        }
        if let Purpose::Break(breach) = &draft.purpose {
            let location = breach.place.split(['.', '[']).next().unwrap_or_default().to_uppercase();
            case["mutation"] = json!({"of": operation.name, "operator": breach.operator, "in": location, "path": breach.place, "description": format!("{}: {}", breach.keyword, breach.how)});
        }
        if let Some(series) = draft.series {
            case["sequence"] = json!({"shape": series, "step": draft.after.len() + 1, "follows": draft.after.last().map(|step| &self.operation(step.draft.operation).name), "description": draft.remark});
        }
        case
    }
}
