//! Finds the secrets that only their names give away.

use serde_json::Value;

use crate::text::{is_distinctive, json, names_secret};

/// A stand-in such as `test` or `password` is left out, since it would mask that word everywhere.
pub(crate) fn in_pair(name: &str, value: &str) -> Option<String> {
    (is_distinctive(value) && names_secret(name)).then(|| value.to_owned())
}

pub(crate) fn in_query(url: &str) -> Vec<String> {
    let query = if url.contains('?') { super::split_url(url).2 } else { "" };
    url::form_urlencoded::parse(query.as_bytes()).filter_map(|(name, value)| in_pair(&name, &value)).collect()
}

pub(crate) fn in_json(value: &Value) -> Vec<String> {
    fn search(name: &str, value: &Value, found: &mut Vec<String>) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| search(name, item, found)),
            Value::Object(map) => map.iter().for_each(|(name, member)| search(name, member, found)),
            _ => found.extend(in_pair(name, &json::text(value))),
        }
    }
    let mut found = Vec::new();
    search("", value, &mut found);
    found
}
