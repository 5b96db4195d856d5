//! The stored replies of one request file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::volatile::Evidence;
use super::{Body, Concealer, FailureInfo, Noise, Reply, masked};
use crate::exchange::{Exchange, Response, is_safe_method, media};
use crate::text::json::each_leaf;
use crate::text::yaml::is_default;

/// The content of a snapshot file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Snapshots {
    /// The format's version.
    pub version: u64,
    /// By the name of the request.
    pub replies: BTreeMap<String, Snapshot>,
}

impl Snapshots {
    /// The newest version that is read, and the one that is written.
    pub const VERSION: u64 = 1;
}

impl Default for Snapshots {
    fn default() -> Self {
        Self { version: Self::VERSION, replies: BTreeMap::new() }
    }
}

/// One stored reply.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Written")]
pub struct Snapshot {
    /// What was found to vary when it was recorded.
    #[serde(default, skip_serializing_if = "is_default")]
    pub noise: Noise,
    /// The reply, without secrets and with `{{origin}}` for the server's address.
    #[serde(flatten)]
    pub reply: Reply,
}

/// Reading through `flatten` would copy the whole body twice.
#[derive(Deserialize)]
struct Written {
    #[serde(default)]
    noise: Noise,
    status: u16,
    headers: BTreeMap<String, String>,
    #[serde(default, deserialize_with = "even_null")]
    json: Option<Value>,
    text: Option<Vec<String>>,
    sha256: Option<String>,
}

fn even_null<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

impl TryFrom<Written> for Snapshot {
    type Error = &'static str;

    fn try_from(Written { noise, status, headers, json, text, sha256 }: Written) -> Result<Self, Self::Error> {
        let body = json.map(Body::Json).or(text.map(Body::Text)).or(sha256.map(Body::Sha256));
        Ok(Self {
            noise,
            reply: Reply { status, headers, body: body.ok_or("a reply has no `json`, `text` or `sha256`")? },
        })
    }
}

impl Snapshot {
    /// `twin` is a second reply to the same request, and `variables` are the values that the file captured or drew.
    /// Also gives how the two still differ under the rules.
    pub(crate) fn learn(
        reply: Reply,
        (exchange, twin): (&Exchange, Option<&Response>),
        (variables, given): (&[String], &Noise),
        concealer: &Concealer,
    ) -> (Self, Option<FailureInfo>) {
        let origin = exchange.request.url_parts().0;
        let is_write = twin.is_none() && !is_safe_method(&exchange.request.method);
        // A twin of another kind, such as a rate limit's refusal, tells nothing of the first reply.
        let is_alike = |twin: &&Response| {
            let media_type = twin.headers.get("content-type").unwrap_or_default();
            twin.status == reply.status && media::essence(media_type) == media::essence(reply.content_type())
        };
        let twin = twin.filter(is_alike).map(|twin| {
            // An equal body has nothing to teach, and a large one is costly to parse.
            let is_same = exchange.response().is_some_and(|first| first.body() == twin.body());
            let head = Response::new(twin.status, twin.headers.clone(), "");
            let mut twin = portable(if is_same { &head } else { twin }, origin);
            concealer.conceal(&mut twin);
            (twin, is_same)
        });
        let twin_body = twin.as_ref().filter(|(_, is_same)| !is_same).map(|(twin, _)| twin);
        let twin_headers = twin.as_ref().map(|(twin, _)| &twin.headers);
        let now = jiff::Timestamp::try_from(exchange.sent_at).unwrap_or_default();
        let noise = Evidence { twin_body, twin_headers, given, variables, is_write, now }.learn(&reply);
        let unexplained = twin_body.and_then(|twin| super::compare(&reply, twin, &given.with(&noise), None).change);
        (Self { noise, reply }, unexplained)
    }
}

const ORIGIN: &str = "{{origin}}";
const HOST: &str = "{{host}}";

/// Whether [`portable`] has replaced a part of a value, whose format can then no longer be judged.
pub(super) fn has_stand_in(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(ORIGIN) || text.contains(HOST) || masked::has_stand_in(text),
        Value::Array(items) => items.iter().any(has_stand_in),
        Value::Object(map) => map.values().any(has_stand_in),
        _ => false,
    }
}

/// A reply without what ties it to one server.
pub(crate) fn portable(response: &Response, origin: &str) -> Reply {
    let mut reply = Reply::of(response);
    let host = origin.rsplit('/').next().unwrap_or_default();
    let clean = |text: &mut String| {
        // A host without a port may well be a word that the reply has for other reasons.
        if !host.is_empty() && text.len() >= host.len() && text.contains(host) {
            *text = text.replace(origin, ORIGIN).replace(if host.contains(':') { host } else { origin }, HOST);
        }
    };
    reply.headers.values_mut().for_each(clean);
    match &mut reply.body {
        Body::Json(value) => {
            each_leaf(value, &mut |leaf| {
                if let Value::String(text) = leaf {
                    clean(text);
                }
            });
            value.sort_all_objects();
        }
        Body::Text(lines) => masked::change_lines(lines, clean),
        Body::Sha256(_) => {}
    }
    reply
}
