//! Values as XML and back, by the `xml` keywords of their schema.

use serde_json::{Map, Value};

use super::scalar::{plain_text, scalar};
use crate::schema::{Id, Schemas, Types, Xml};
use crate::text::xml::{escape, to_tree};

fn naming(schemas: &Schemas, id: Id) -> Xml {
    schemas.find(id, &mut |node| node.xml.as_deref()).cloned().unwrap_or_default()
}

fn qualified(xml: &Xml, fallback: &str) -> String {
    let name =
        xml.name.as_deref().unwrap_or(fallback).replace(|c: char| !c.is_alphanumeric() && !"-_.".contains(c), "_");
    xml.prefix.as_ref().filter(|_| xml.namespace.is_some()).map_or(name.clone(), |prefix| format!("{prefix}:{name}"))
}

fn declaration(xml: &Xml) -> String {
    let prefix = xml.prefix.as_ref().map(|prefix| format!(":{prefix}")).unwrap_or_default();
    xml.namespace.as_ref().map(|namespace| format!(" xmlns{prefix}=\"{}\"", escape(namespace))).unwrap_or_default()
}

pub(super) fn write(schemas: &Schemas, id: Id, value: &Value) -> String {
    let name = schemas.find(id, &mut |node| node.name.as_deref()).unwrap_or("root");
    format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>{}", element(schemas, id, name, value, true))
}

fn element(schemas: &Schemas, id: Id, fallback: &str, value: &Value, must_wrap: bool) -> String {
    let xml = naming(schemas, id);
    let (mut attributes, mut content) = (declaration(&xml), String::new());
    match value {
        Value::Array(items) => {
            // Items without a name of their own take that of their wrapper.
            let of_items = xml.name.as_deref().filter(|_| xml.wrapped).unwrap_or(fallback);
            content = items.iter().map(|item| element(schemas, schemas.item(id), of_items, item, true)).collect();
            if !xml.wrapped && !must_wrap {
                return content;
            }
        }
        Value::Object(members) => {
            for (name, member) in members {
                let inner = schemas.member(id, name);
                match naming(schemas, inner) {
                    xml if xml.attribute => {
                        // Only a prefix can put an attribute into a namespace.
                        if xml.prefix.is_some() && !attributes.contains(&declaration(&xml)) {
                            attributes += &declaration(&xml);
                        }
                        attributes += &format!(" {}=\"{}\"", qualified(&xml, name), escape(&plain_text(member)));
                    }
                    _ => content += &element(schemas, inner, name, member, false),
                }
            }
        }
        _ => content = escape(&plain_text(value)),
    }
    format!("<{0}{attributes}>{content}</{0}>", qualified(&xml, fallback))
}

pub(super) fn read(schemas: &Schemas, id: Id, text: &str) -> Option<Value> {
    Some(value(schemas, id, &to_tree(text)?.1))
}

fn children(element: &Value) -> impl Iterator<Item = &Value> {
    element.as_object().into_iter().flat_map(Map::values).filter_map(Value::as_array).flatten()
}

fn value(schemas: &Schemas, id: Id, element: &Value) -> Value {
    let (types, text) = (schemas.declared_types(id), element["#text"].as_str().unwrap_or_default());
    if types.has(Types::ARRAY) && text.is_empty() {
        return children(element).map(|child| value(schemas, schemas.item(id), child)).collect();
    }
    if !text.is_empty() || !(types.has(Types::OBJECT) || children(element).next().is_some()) {
        return scalar(schemas, id, text);
    }
    let mut members = Map::new();
    for (tag, content) in element.as_object().into_iter().flatten().filter(|(tag, _)| *tag != "#text") {
        let tag = tag.trim_start_matches('@');
        let is_tagged = |id| naming(schemas, id).name.as_deref() == Some(tag);
        let renamed = schemas.find_in_any(id, &mut |node| {
            node.properties.iter().find(|(_, inner)| is_tagged(**inner) || is_tagged(schemas.item(**inner)))
        });
        let name = renamed.filter(|_| schemas.property(id, tag).is_none()).map_or(tag, |(name, _)| name);
        let inner = schemas.member(id, name);
        let member = match content {
            Value::Array(all) if schemas.declared_types(inner).has(Types::ARRAY) && !naming(schemas, inner).wrapped => {
                all.iter().map(|item| value(schemas, schemas.item(inner), item)).collect()
            }
            Value::Array(all) => all.last().map(|last| value(schemas, inner, last)).unwrap_or_default(),
            attribute => scalar(schemas, inner, attribute.as_str().unwrap_or_default()),
        };
        members.insert(name.to_owned(), member);
    }
    Value::Object(members)
}
