//! The stored replies of one request file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::portable::portable;
use super::volatile::Evidence;
use super::{Body, Concealer, FailureInfo, Noise, Reply};
use crate::exchange::{Exchange, Response, is_safe_method, media};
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
    /// `second` is another reply to the same request, and `variables` are the values that the file captured or drew.
    /// Also gives how the two still differ under the rules.
    pub(crate) fn learn(
        reply: Reply,
        (exchange, second): (&Exchange, Option<&Response>),
        (variables, given): (&[String], &Noise),
        concealer: &Concealer,
    ) -> (Self, Option<FailureInfo>) {
        let origin = exchange.request.url_parts().0;
        let is_write = second.is_none() && !is_safe_method(&exchange.request.method);
        // A second reply of another kind, such as a rate limit's refusal, tells nothing of the first reply.
        let is_alike = |second: &&Response| {
            let media_type = second.headers.get("content-type").unwrap_or_default();
            second.status == reply.status && media::essence(media_type) == media::essence(reply.content_type())
        };
        let second = second.filter(is_alike).map(|second| {
            // An equal body has nothing to teach, and a large one is costly to parse.
            let is_same = exchange.response().is_some_and(|first| first.body() == second.body());
            let head = Response::new(second.status, second.headers.clone(), "");
            let mut second = portable(if is_same { &head } else { second }, origin);
            concealer.conceal(&mut second);
            (second, is_same)
        });
        let second_body = second.as_ref().filter(|(_, is_same)| !is_same).map(|(second, _)| second);
        let second_headers = second.as_ref().map(|(second, _)| &second.headers);
        let now = jiff::Timestamp::try_from(exchange.sent_at).unwrap_or_default();
        let noise = Evidence { second_body, second_headers, given, variables, is_write, now }.learn(&reply);
        let unexplained =
            second_body.and_then(|second| super::compare(&reply, second, &given.with(&noise), None).change);
        (Self { noise, reply }, unexplained)
    }
}
