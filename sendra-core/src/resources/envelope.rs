//! Objects that only wrap a resource, as `{"data": {…}}` and `{"article": {…}}` do.

use serde_json::{Map, Value};

use super::{is_id, kind, plain};

/// Whether a member of this name holds the content of an envelope, whatever kind that is.
pub(crate) fn is_envelope_key(name: &str) -> bool {
    const KEYS: [&str; 12] = [
        "data",
        "result",
        "item",
        "content",
        "value",
        "record",
        "entry",
        "payload",
        "embedded",
        "row",
        "response",
        "attribute",
    ];
    KEYS.contains(&kind(name).as_str())
}

/// The members of a resource, inside its envelopes if it has any.
pub(crate) fn unwrap(value: &Value) -> Option<&Map<String, Value>> {
    let members = value.as_object()?;
    if members.keys().any(|name| is_id(&plain(name))) {
        return Some(members);
    }
    let is_content = |name: &str| members.len() == 1 || matches!(name, "data" | "result");
    let content = members.iter().find(|(name, inner)| inner.is_object() && is_content(name));
    content.map_or(Some(members), |(_, inner)| unwrap(inner))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn an_object_with_an_id_is_no_envelope() {
        let id = |value| super::unwrap(&value).unwrap()["id"].clone();
        assert_eq!(id(json!({"ok": true, "data": {"post": {"id": 1}}})), 1);
        assert_eq!(id(json!({"id": 2, "data": {"id": 1}})), 2);
    }
}
