//! Takes the server's own address out of a reply, so that a snapshot holds on another one.

use serde_json::Value;

use super::{Body, Reply, masked};
use crate::exchange::Response;
use crate::text::json::each_leaf;

pub(super) const ORIGIN: &str = "{{origin}}";
pub(super) const HOST: &str = "{{host}}";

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
    for item in reply.headers.values_mut() {
        clean(item);
    }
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
