//! Writes values as parameters and bodies, in the style that the document gives.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::{Map, Value};

use super::scalar::{RAW, has_raw, json_text, plain_text};
use super::{Document, Location, Media, Parameter, Style, xml};
use crate::exchange::media::{self, Syntax};
use crate::exchange::multipart::Part;
use crate::schema::{Schemas, Types};
use crate::text::path_segment;

/// What RFC 6265 keeps out of a cookie's value.
const NOT_IN_A_COOKIE: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b',').add(b';').add(b'\\').add(b'%');
/// What must be encoded even under `allowReserved`: a query cannot hold it, or it would end or change the value.
const NOT_IN_A_QUERY: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'`')
    .add(b'{')
    .add(b'}')
    .add(b'\\')
    .add(b'^')
    .add(b'|')
    .add(b'#')
    .add(b'&')
    .add(b'+')
    .add(b'%')
    .add(b'[')
    .add(b']');

/// A body, ready for a request file.
pub(crate) enum Encoded {
    Json(Value),
    Text(String),
    Parts(Vec<Part>),
}

impl Parameter {
    fn escaped(&self, value: &Value) -> String {
        let text = match value.as_array().zip(self.inner_mark) {
            Some((items, mark)) => items.iter().map(plain_text).collect::<Vec<_>>().join(&mark.to_string()),
            None => plain_text(value),
        };
        let is_raw = value.as_str().is_some_and(|text| text.starts_with(RAW));
        match self.location {
            _ if is_raw => text,
            Location::Header => text,
            Location::Cookie => utf8_percent_encode(&text, NOT_IN_A_COOKIE).to_string(),
            _ if self.allows_reserved => utf8_percent_encode(&text, NOT_IN_A_QUERY).to_string(),
            _ => path_segment(&text).into_owned(),
        }
    }

    fn separator(&self) -> Cow<'static, str> {
        match self.style {
            Style::Delimited(mark) if mark != ',' => self.escaped(&mark.to_string().into()).into(),
            _ => ",".into(),
        }
    }

    /// The value as one text, for a path, a header, or a query that does not explode it.
    pub fn joined(&self, value: &Value) -> String {
        let named = format!(";{}=", self.name);
        let (start, between) = match self.style {
            Style::Json => return self.escaped(&json_text(value).into()),
            Style::Label => (".", if self.explode { ".".into() } else { self.separator() }),
            Style::Matrix if self.explode && value.is_object() => (";", ";".into()),
            Style::Matrix => (named.as_str(), if self.explode { named.as_str().into() } else { self.separator() }),
            _ => ("", self.separator()),
        };
        let parts: Vec<_> = match value {
            Value::Array(items) => items.iter().map(|item| self.escaped(item)).collect(),
            Value::Object(map) => map
                .iter()
                .map(|(key, item)| {
                    [self.escaped(&key.as_str().into()), self.escaped(item)].join(if self.explode {
                        "="
                    } else {
                        &between
                    })
                })
                .collect(),
            _ => vec![self.escaped(value)],
        };
        format!("{start}{}", parts.join(&between))
    }

    /// The value as the names and values of a query, form or `Cookie` line.
    pub fn pairs(&self, value: &Value, out: &mut Vec<(String, String)>) {
        self.spread(&self.name, value, out);
    }

    fn spread(&self, name: &str, value: &Value, out: &mut Vec<(String, String)>) {
        let (deep, explodes) = (self.style == Style::DeepObject, self.explode && self.style != Style::Json);
        let escaped_name = || self.escaped(&name.into());
        match value {
            Value::Object(map) if deep => {
                for (key, item) in map {
                    self.spread(&format!("{name}[{key}]"), item, out);
                }
            }
            Value::Object(map) if explodes && name == self.name => {
                for (key, item) in map.iter().filter(|(key, _)| **key != self.name) {
                    self.spread(key, item, out);
                }
            }
            Value::Object(_) if explodes => out.push((escaped_name(), self.escaped(value))),
            Value::Array(items) if explodes || deep => {
                out.extend(items.iter().map(|item| (escaped_name(), self.escaped(item))));
            }
            _ => out.push((escaped_name(), self.joined(value))),
        }
    }
}

impl Media {
    /// How a field of this form is written. Unless the document gives it a style, an object travels as JSON.
    pub(super) fn field(&self, schemas: &Schemas, name: &str) -> Parameter {
        let schema = schemas.member(self.schema.unwrap_or(Schemas::ANY), name);
        let style = if schemas.declared_types(schema).has(Types::OBJECT) { Style::Json } else { Style::Delimited(',') };
        let usual = || Parameter {
            inner_mark: None,
            name: name.to_owned(),
            location: Location::Query,
            required: false,
            schema,
            style,
            explode: true,
            allows_empty: false,
            allows_reserved: false,
            examples: vec![],
            description: String::new(),
        };
        self.styled
            .iter()
            .find(|field| field.name == name)
            .map_or_else(usual, |field| Parameter { schema, ..field.clone() })
    }

    /// A concrete type to send for this one, which may be a range.
    pub fn content_type(&self) -> &str {
        match self.syntax {
            _ if !self.media_type.contains('*') && self.media_type.contains('/') => &self.media_type,
            Syntax::Json => media::JSON,
            Syntax::Xml => "application/xml",
            Syntax::Multipart => "multipart/form-data",
            _ if self.media_type.starts_with("image/") => "image/png",
            _ if self.media_type.starts_with("text/") => "text/plain",
            _ => "application/octet-stream",
        }
    }
}

impl Document {
    pub(crate) fn encode_body(&self, media: &Media, value: &Value) -> Encoded {
        match (media.syntax, value) {
            // A request file reads `json: null` as no body.
            (Syntax::Json, _) if has_raw(value) || value.is_null() => Encoded::Text(json_text(value)),
            (Syntax::Json, _) => Encoded::Json(value.clone()),
            (Syntax::Form, Value::Object(fields)) => {
                let mut pairs = Vec::new();
                for (name, value) in fields {
                    media.field(&self.schemas, name).pairs(value, &mut pairs);
                }
                Encoded::Text(pairs.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("&"))
            }
            (Syntax::Multipart, Value::Object(fields)) if !fields.is_empty() => {
                Encoded::Parts(self.parts(media, fields))
            }
            (Syntax::Multipart, Value::Object(_)) => {
                Encoded::Parts(vec![Part { name: "_".into(), filename: None, content_type: None, content: vec![] }])
            }
            (Syntax::Xml, _) => Encoded::Text(xml::write(&self.schemas, media.schema.unwrap_or(Schemas::ANY), value)),
            (_, Value::Array(items)) if media::is_json_lines(&media.media_type) => {
                Encoded::Text(items.iter().map(|item| json_text(item) + "\n").collect())
            }
            _ => Encoded::Text(plain_text(value)),
        }
    }

    fn parts(&self, media: &Media, fields: &Map<String, Value>) -> Vec<Part> {
        let mut parts = Vec::new();
        for (name, value) in fields {
            let field = media.field(&self.schemas, name);
            let of_items = if value.is_array() { self.schemas.item(field.schema) } else { field.schema };
            let declared =
                media.part_types.iter().find(|(known, _)| known == name).map(|(_, part_type)| part_type.as_str());
            let of_content = self.schemas.find_in_any(of_items, &mut |node| node.content_type.as_deref());
            // In OpenAPI 3.1, a property that says nothing of its type is bytes.
            let is_untyped = self.schemas.property(media.schema.unwrap_or(Schemas::ANY), name).is_some()
                && self.schemas.declared_types(of_items) == Types::NONE;
            let is_file = is_untyped || self.schemas.is_file(of_items);
            let values = match value {
                Value::Array(items) if field.explode && field.style != Style::Json => items.as_slice(),
                _ => std::slice::from_ref(value),
            };
            for value in values {
                let is_json = field.style == Style::Json || value.is_object();
                let text = if is_json {
                    json_text(value)
                } else {
                    Parameter { location: Location::Header, ..field.clone() }.joined(value)
                };
                let usual = if is_file { Some("application/octet-stream") } else { is_json.then_some(media::JSON) };
                parts.push(Part {
                    name: name.clone(),
                    filename: is_file.then(|| format!("{}.txt", crate::text::slug(name))),
                    content_type: declared.or(of_content).or(usual).map(str::to_owned),
                    content: text.into(),
                });
            }
        }
        parts
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn parameter(source: &str) -> Parameter {
        let document = Document::parse(&format!(
            "{{openapi: 3.0.0, paths: {{'/{{c}}': {{get: {{parameters: [{{name: c, {source}}}]}}}}}}}}"
        ))
        .unwrap();
        document.operations[0].parameters.last().unwrap().clone()
    }

    #[test]
    fn every_style_is_written_as_the_specification_shows() {
        let values = [json!("a b"), json!([1, 2]), json!({"r": 1, "g": 2})];
        for (source, expected) in [
            ("in: path", ["a%20b", "1,2", "r,1,g,2"]),
            ("in: path, explode: true", ["a%20b", "1,2", "r=1,g=2"]),
            ("in: path, style: label", [".a%20b", ".1,2", ".r,1,g,2"]),
            ("in: path, style: label, explode: true", [".a%20b", ".1.2", ".r=1.g=2"]),
            ("in: path, style: matrix", [";c=a%20b", ";c=1,2", ";c=r,1,g,2"]),
            ("in: path, style: matrix, explode: true", [";c=a%20b", ";c=1;c=2", ";r=1;g=2"]),
            ("in: header", ["a b", "1,2", "r,1,g,2"]),
        ] {
            assert_eq!(values.each_ref().map(|value| parameter(source).joined(value)), expected, "{source}");
        }
        for (source, expected) in [
            ("in: query", ["c=a%20b", "c=1&c=2", "r=1&g=2"]),
            ("in: query, explode: false", ["c=a%20b", "c=1,2", "c=r,1,g,2"]),
            ("in: query, style: spaceDelimited", ["c=a%20b", "c=1%202", "c=r%201%20g%202"]),
            ("in: query, style: pipeDelimited", ["c=a%20b", "c=1%7C2", "c=r%7C1%7Cg%7C2"]),
            ("in: query, style: deepObject", ["c=a%20b", "c=1&c=2", "c%5Br%5D=1&c%5Bg%5D=2"]),
        ] {
            let query = |value| {
                let mut pairs = Vec::new();
                parameter(source).pairs(value, &mut pairs);
                pairs.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("&")
            };
            assert_eq!(values.each_ref().map(query), expected, "{source}");
        }
    }
}
