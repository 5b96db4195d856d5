//! Reads a request back into values, as a generous server would. Text takes whichever reading is valid, so that
//! nothing is called invalid for how it was spelt.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::scalar::{MODE, best, readings, scalar};
use super::{Document, Location, Media, Operation, Parameter, Style, closest_media, xml};
use crate::exchange::media::{self, Syntax};
use crate::exchange::{Prepared, multipart};
use crate::schema::{Id, Schemas, Types};

/// What a request holds, in the terms of its operation.
#[derive(Debug)]
pub(crate) struct Inputs {
    /// One for each of the operation's parameters.
    pub parameters: Vec<Option<Value>>,
    pub body: Received,
}

#[derive(Debug)]
pub(crate) enum Received {
    Nothing,
    /// Under a media type that the operation does not take.
    Undeclared,
    /// Not in the syntax of this media type of the operation.
    Malformed(usize),
    /// Of a media type whose syntax is unknown here.
    Opaque(usize),
    Value(usize, Value),
}

type Pair<'a> = (Cow<'a, str>, Cow<'a, str>);

impl Document {
    pub(crate) fn decode(&self, operation: &Operation, request: &Prepared) -> Inputs {
        let (_, path, query) = request.url_parts();
        let in_path = operation.path_values(path).unwrap_or_default();
        let in_query: Vec<_> = url::form_urlencoded::parse(query.as_bytes()).collect();
        let is_claimed = |name: &str| {
            operation.parameters.iter().any(|parameter| {
                parameter.location == Location::Query && name.split('[').next() == Some(&parameter.name)
            })
        };
        let read = |(index, parameter): (usize, &Parameter)| match parameter.location {
            Location::Path => in_path.get(index).map(|text| parameter.split(&self.schemas, text, true)),
            Location::Header => {
                request.headers.get(&parameter.name).map(|text| parameter.split(&self.schemas, text.trim(), false))
            }
            Location::Query => parameter.gather(&self.schemas, &in_query, &is_claimed),
            Location::QueryString if parameter.style == Style::Json => {
                (!query.is_empty()).then(|| parameter.split(&self.schemas, query, true))
            }
            Location::QueryString => parameter.gather(&self.schemas, &in_query, &|_| false),
            Location::Cookie => parameter.gather(
                &self.schemas,
                &request
                    .headers
                    .cookies()
                    .map(|(name, value)| (name.into(), percent_decode_str(value).decode_utf8_lossy()))
                    .collect::<Vec<_>>(),
                &|_| true,
            ),
        };
        Inputs {
            parameters: operation.parameters.iter().enumerate().map(read).collect(),
            body: self.decode_body(operation, request),
        }
    }

    fn decode_body(&self, operation: &Operation, request: &Prepared) -> Received {
        let (content_type, bytes) = (request.headers.get("content-type").unwrap_or_default(), request.bytes());
        let syntax = media::syntax(content_type);
        let declared = closest_media(&operation.bodies, content_type);
        // No bytes are a fine form or text, and are no JSON at all.
        if bytes.is_empty()
            && (declared.is_none() || content_type.is_empty() || !matches!(syntax, Syntax::Form | Syntax::Plain))
        {
            return Received::Nothing;
        }
        let Some((index, media)) = declared else { return Received::Undeclared };
        let schema = media.schema.unwrap_or(Schemas::ANY);
        let value = match syntax {
            _ if self.schemas.is_file(schema) && media.syntax == Syntax::Plain => return Received::Opaque(index),
            Syntax::Json => match serde_json::from_slice(bytes) {
                // Valid JSON that is beyond this parser: a lone surrogate, great depth. No width holds a number beyond it.
                Err(error)
                    if !error.to_string().starts_with("number out of range")
                        && serde_json::from_slice::<serde::de::IgnoredAny>(bytes).is_ok() =>
                {
                    return Received::Opaque(index);
                }
                parsed => parsed.ok(),
            },
            Syntax::Form => Some(self.form(media, &url::form_urlencoded::parse(bytes).collect::<Vec<_>>())),
            Syntax::Multipart => multipart::read(content_type, bytes).map(|parts| {
                self.form(
                    media,
                    &parts
                        .iter()
                        .map(|part| (part.name.as_str().into(), String::from_utf8_lossy(&part.content)))
                        .collect::<Vec<_>>(),
                )
            }),
            Syntax::Xml => xml::read(&self.schemas, schema, &String::from_utf8_lossy(bytes)),
            Syntax::Plain if self.schemas.declared_types(schema).has(Types::OBJECT.or(Types::ARRAY)) => {
                return Received::Opaque(index);
            }
            Syntax::Plain => Some(scalar(&self.schemas, schema, &String::from_utf8_lossy(bytes))),
        };
        value.map_or(Received::Malformed(index), |value| Received::Value(index, value))
    }

    fn form(&self, media: &Media, pairs: &[Pair]) -> Value {
        let is_declared = |name: &str| media.schema.and_then(|schema| self.schemas.property(schema, name)).is_some();
        let mut fields = indexmap::IndexMap::<&str, Vec<Pair>>::new();
        for pair @ (name, _) in pairs {
            let field = if is_declared(name) { name } else { name.split('[').next().unwrap_or_default() };
            fields.entry(field).or_default().push(pair.clone());
        }
        // An object in a style of its own may be spread over the pairs of any name.
        for field in &media.styled {
            fields.insert(&field.name, pairs.to_vec());
        }
        fields
            .iter()
            .filter_map(|(&name, pairs)| {
                Some((name.to_owned(), media.field(&self.schemas, name).gather(&self.schemas, pairs, &is_declared)?))
            })
            .collect::<Map<_, _>>()
            .into()
    }

    /// What the document forbids in a request: each place, with the keyword that it breaks.
    pub(crate) fn violations(&self, operation: &Operation, inputs: &Inputs) -> Vec<String> {
        let mut found = Vec::new();
        let mut check = |place: &str, schema: Id, value: Option<&Value>, required: bool| match value {
            Some(value) if !self.schemas.check(schema, value, MODE).valid => found.push(place.to_owned()),
            None if required => found.push(format!("{place} required")),
            _ => {}
        };
        for (parameter, value) in operation.parameters.iter().zip(&inputs.parameters) {
            if !(parameter.allows_empty && value.as_ref().is_some_and(|value| value == "")) {
                check(&parameter.name, parameter.schema, value.as_ref(), parameter.required);
            }
        }
        match &inputs.body {
            _ if operation.body_is_ignored => {}
            Received::Value(index, value) => {
                check("body", operation.bodies[*index].schema.unwrap_or(Schemas::ANY), Some(value), true);
            }
            Received::Nothing => check("body", Schemas::ANY, None, operation.body_required),
            Received::Undeclared if !operation.bodies.is_empty() => found.push("body contentType".into()),
            Received::Malformed(_) => found.push("body syntax".into()),
            Received::Undeclared | Received::Opaque(_) => {}
        }
        found
    }
}

impl Parameter {
    /// Reads one text, as [`Self::joined`] writes it.
    pub fn split(&self, schemas: &Schemas, text: &str, is_encoded: bool) -> Value {
        let decoded = |text: &str| {
            if is_encoded { percent_decode_str(text).decode_utf8_lossy().into_owned() } else { text.to_owned() }
        };
        let named = format!(";{}=", self.name);
        let (text, between): (_, Cow<str>) = match self.style {
            Style::Json => return serde_json::from_str(&decoded(text)).unwrap_or_else(|_| decoded(text).into()),
            Style::Label => (text.strip_prefix('.').unwrap_or(text), if self.explode { "." } else { "," }.into()),
            Style::Matrix => match text.strip_prefix(&named) {
                Some(rest) => (rest, if self.explode { &named } else { "," }.into()),
                None => (text.trim_start_matches(';'), ";".into()),
            },
            Style::Delimited(mark) if is_encoded && mark != ',' => (text, format!("%{:02X}", u32::from(mark)).into()),
            Style::Delimited(mark) => (text, mark.to_string().into()),
            Style::DeepObject => (text, ",".into()),
        };
        let types = schemas.declared_types(self.schema);
        let parts = || {
            text.split(between.as_ref())
                .filter(|_| !text.is_empty())
                .map(|part| decoded(if self.location == Location::Header { part.trim() } else { part }))
        };
        let mut all = readings(schemas, self.schema, &decoded(text));
        if types.has(Types::ARRAY) {
            all.push(parts().map(|part| self.item(schemas, &part)).collect());
        }
        if types.has(Types::OBJECT) {
            let parts: Vec<_> = if self.explode {
                parts().flat_map(|part| part.splitn(2, '=').map(str::to_owned).collect::<Vec<_>>()).collect()
            } else {
                parts().collect()
            };
            let members = parts
                .as_chunks::<2>()
                .0
                .iter()
                .map(|pair| (pair[0].clone(), scalar(schemas, schemas.member(self.schema, &pair[0]), &pair[1])));
            all.extend((parts.len() % 2 == 0).then(|| Value::Object(members.collect())));
        }
        best(schemas, self.schema, all)
    }

    fn item(&self, schemas: &Schemas, text: &str) -> Value {
        let schema = schemas.item(self.schema);
        let Some(mark) = self.inner_mark else { return scalar(schemas, schema, text) };
        text.split(mark).filter(|_| !text.is_empty()).map(|part| scalar(schemas, schemas.item(schema), part)).collect()
    }

    /// Reads the pairs that [`Self::pairs`] writes. `is_claimed` tells names that belong to some other parameter.
    fn gather(&self, schemas: &Schemas, pairs: &[Pair], is_claimed: &dyn Fn(&str) -> bool) -> Option<Value> {
        let own: Vec<_> =
            pairs.iter().filter(|(name, _)| *name == self.name).map(|(_, value)| value.as_ref()).collect();
        let types = schemas.declared_types(self.schema);
        let (deep, explodes) = (self.style == Style::DeepObject, self.explode && self.style != Style::Json);
        if let Some(last) = own.last() {
            if !(explodes || deep) || !types.has(Types::ARRAY) {
                return Some(self.split(schemas, last, false));
            }
            let mut all = if own.len() == 1 { readings(schemas, self.schema, last) } else { vec![] };
            all.push(own.iter().map(|text| self.item(schemas, text)).collect());
            return Some(best(schemas, self.schema, all));
        }
        if !types.has(Types::OBJECT) || !(explodes || deep) {
            return None;
        }
        let is_open =
            schemas.find_in_any(self.schema, &mut |node| (!node.properties.is_empty()).then_some(())).is_none();
        let key_of = |name: &'_ str| -> Option<String> {
            if deep {
                Some(name.strip_prefix(&self.name)?.strip_prefix('[')?.split(']').next()?.to_owned())
            } else {
                (schemas.property(self.schema, name).is_some() || (is_open && !is_claimed(name)))
                    .then(|| name.to_owned())
            }
        };
        let keys: indexmap::IndexSet<_> = pairs.iter().filter_map(|(name, _)| key_of(name)).collect();
        let member = |key: String| {
            let name = if deep { format!("{}[{key}]", self.name) } else { key.clone() };
            let inner = Parameter {
                name,
                schema: schemas.member(self.schema, &key),
                examples: vec![],
                description: String::new(),
                ..*self
            };
            Some((
                key,
                (inner.name.matches('[').count() < crate::limits::NESTING)
                    .then(|| inner.gather(schemas, pairs, &|_| true))??,
            ))
        };
        Some(keys.into_iter().filter_map(member).collect::<Map<_, _>>())
            .filter(|map| !map.is_empty())
            .map(Value::Object)
    }
}
