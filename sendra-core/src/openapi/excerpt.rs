//! The part of a document that one saved fault needs, so that its file can run without the rest.

use serde_json::{Map, Value, json};

use super::{Document, Operation};
use crate::text::json::pointer_steps;

/// What an operation's meaning rests on, outside its path and the references in it.
const GLOBAL_KEYS: [&str; 9] = [
    "openapi",
    "swagger",
    "jsonSchemaDialect",
    "servers",
    "basePath",
    "consumes",
    "produces",
    "security",
    "securityDefinitions",
];

/// A copy without prose. Adds each local reference in it to `references`.
fn bare(value: &Value, references: &mut Vec<String>) -> Value {
    match value {
        Value::Object(members) => {
            let is_prose =
                |name: &str, member: &Value| member.is_string() && ["description", "summary", "title"].contains(&name);
            let kept = members.iter().filter(|(name, member)| !is_prose(name, member));
            kept.map(|(name, member)| (name.clone(), bare(member, references))).collect::<Map<_, _>>().into()
        }
        Value::Array(items) => items.iter().map(|item| bare(item, references)).collect(),
        other => {
            references.extend(other.as_str().and_then(|text| text.strip_prefix("#/")).map(|rest| format!("/{rest}")));
            other.clone()
        }
    }
}

/// A document with `judged` as it is, but for the replies that `status` does not select, and only the names of
/// `others`. Nothing, for a document of several files.
pub(crate) fn excerpt(document: &Document, judged: &Operation, status: u16, others: &[&Operation]) -> Option<Value> {
    let [(_, root)] = document.files.as_slice() else { return None };
    let mut excerpt: Value = GLOBAL_KEYS.iter().filter_map(|key| Some((*key, root.get(key)?.clone()))).collect();
    let (item, method) = (&root["paths"][&judged.path], judged.method.to_ascii_lowercase());
    let mut operation = item.get(&method)?.as_object()?.clone();
    let selected = judged.reply(status).map(|(_, reply)| reply.key.as_str());
    for (key, reply) in operation.get_mut("responses").and_then(Value::as_object_mut).into_iter().flatten() {
        if selected.is_none_or(|selected| !key.eq_ignore_ascii_case(selected)) {
            *reply = json!({});
        }
    }
    operation.insert("operationId".into(), judged.name.clone().into());
    let mut paths = json!({});
    for other in others {
        paths[&other.path][other.method.to_ascii_lowercase()] = json!({"operationId": other.name});
    }
    paths[&judged.path][method] = operation.into();
    for key in ["parameters", "servers"].into_iter().filter(|key| item.get(key).is_some()) {
        paths[&judged.path][key] = item[key].clone();
    }
    let mut references = vec!["/components/securitySchemes".to_owned()];
    excerpt["paths"] = bare(&paths, &mut references);
    let mut copied = std::collections::HashSet::new();
    while let Some(reference) = references.pop() {
        let pointer = percent_encoding::percent_decode_str(&reference).decode_utf8_lossy().into_owned();
        let Some(target) = root.pointer(&pointer).filter(|_| copied.insert(pointer.clone())) else { continue };
        let target = bare(target, &mut references);
        let place = pointer_steps(&pointer)
            .try_fold(&mut excerpt, |place, step| (place.is_object() || place.is_null()).then(|| &mut place[step]));
        if let Some(place) = place {
            *place = target;
        }
    }
    Some(excerpt)
}
