//! Tells from one exchange what a server did with invalid data that it accepted.

use serde_json::Value;

use super::fault::Acceptance;
use super::subject::Subject;
use crate::openapi::{Impact, Received};
use crate::schema::{Direction, Id, Mode, Schemas};
use crate::text::{Key, json};

/// How far into a reply an echo is looked for, as in `{data: {book: {…}}}`.
const ENVELOPES: usize = 2;

/// The innermost value that breaks its schema.
struct Breach<'a> {
    schemas: &'a Schemas,
    schema: Id,
    path: Vec<Key>,
    value: &'a Value,
    is_required: bool,
}

fn allows(schemas: &Schemas, schema: Id, value: &Value) -> bool {
    schemas.check(schema, value, Mode { formats: true, ..Mode::new(Direction::Request) }).valid
}

impl<'a> Breach<'a> {
    fn within(schemas: &'a Schemas, schema: Id, value: &'a Value, is_required: bool) -> Option<Self> {
        let whole = Self { schemas, schema, path: vec![], value, is_required };
        (!allows(schemas, schema, value)).then(|| whole.innermost())
    }

    fn innermost(mut self) -> Self {
        let schemas = self.schemas;
        let children: Vec<_> = match self.value {
            Value::Object(members) => {
                let child = |(name, member): (&String, _)| {
                    (Key::from(name.as_str()), schemas.member(self.schema, name), member)
                };
                members.iter().map(child).collect()
            }
            Value::Array(items) => {
                let schema = schemas.item(self.schema);
                items.iter().enumerate().map(|(index, item)| (Key::Index(index), schema, item)).collect()
            }
            _ => vec![],
        };
        let Some((key, schema, value)) = children.into_iter().find(|(_, id, value)| !allows(schemas, *id, value))
        else {
            return self;
        };
        let is_required = key.name().is_none_or(|name| schemas.requires(self.schema, &[], name));
        self.path.push(key);
        Self { schema, value, is_required, ..self }.innermost()
    }

    /// Whether a lenient parser makes an allowed value of it: `"1"` as 1, `true` as 1, or null as absent.
    fn has_lenient_reading(&self) -> bool {
        let readings = match self.value {
            Value::Null => return !self.is_required,
            Value::String(text) if text.is_empty() && self.path.is_empty() => return !self.is_required,
            Value::String(text) => match serde_json::from_str::<Value>(text) {
                Ok(number) if number == 0 || number == 1 => vec![(number == 1).into(), number],
                Ok(value) => vec![value],
                Err(_) => vec![],
            },
            Value::Bool(flag) => vec![u8::from(*flag).into(), flag.to_string().into()],
            Value::Number(number) if *self.value == 0 || *self.value == 1 => {
                vec![number.to_string().into(), (*self.value == 1).into()]
            }
            Value::Number(number) => vec![number.to_string().into()],
            Value::Array(_) | Value::Object(_) => vec![],
        };
        readings.iter().any(|reading| allows(self.schemas, self.schema, reading))
    }

    fn echo_in<'r>(&self, reply: &'r Value, depth: usize) -> Option<&'r Value> {
        let here = self.path.iter().try_fold(reply, |value, key| key.of(value));
        if here.is_some() || depth == 0 {
            return here;
        }
        reply.as_object()?.values().find_map(|inner| self.echo_in(inner, depth - 1))
    }

    fn judge(&self, reply: Option<&Value>) -> Acceptance {
        let echo = reply.filter(|_| !self.path.is_empty()).and_then(|reply| self.echo_in(reply, ENVELOPES));
        match echo {
            // A reply says null of what is absent, too.
            _ if self.value.is_null() && !self.is_required => Acceptance::Coerced,
            Some(echo) if json::equal(echo, self.value) => Acceptance::Stored,
            Some(echo) if self.lacks_a_member(echo) => Acceptance::NoCheck,
            Some(echo) if allows(self.schemas, self.schema, echo) => Acceptance::Coerced,
            _ if self.has_lenient_reading() => Acceptance::Coerced,
            _ => Acceptance::NoCheck,
        }
    }

    /// Whether the reply has a required member that the request lacked, which is a default and no coercion.
    fn lacks_a_member(&self, echo: &Value) -> bool {
        let (Some(sent), Some(shown)) = (self.value.as_object(), echo.as_object()) else { return false };
        shown.keys().any(|name| !sent.contains_key(name) && self.schemas.requires(self.schema, &[], name))
    }
}

pub(super) fn acceptance(subject: &Subject) -> Acceptance {
    let (operation, schemas, inputs) = (subject.operation, &subject.document.schemas, subject.inputs());
    if subject.document.conduct(operation.index).impact == Impact::Reads {
        return Acceptance::Ignored;
    }
    for (parameter, value) in operation.parameters.iter().zip(&inputs.parameters) {
        let breach =
            value.as_ref().and_then(|value| Breach::within(schemas, parameter.schema, value, parameter.required));
        if let Some(breach) = breach {
            return breach.judge(None);
        }
    }
    match &inputs.body {
        Received::Value(media, body) => {
            let schema = operation.bodies[*media].schema.unwrap_or(Schemas::ANY);
            let reply = subject.response().and_then(|response| response.json().ok());
            Breach::within(schemas, schema, body, true).map_or(Acceptance::NoCheck, |breach| breach.judge(reply))
        }
        Received::Malformed(_) if subject.exchange.request.bytes().is_empty() => Acceptance::NoCheck,
        // The values were valid. Only their label or their punctuation was not.
        Received::Undeclared | Received::Malformed(_) => Acceptance::Coerced,
        Received::Nothing | Received::Opaque(_) => Acceptance::NoCheck,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exchange::{Exchange, Headers, Prepared, Response};
    use crate::openapi::Document;

    #[test]
    fn only_a_write_that_took_the_value_or_lacked_one_is_harmful() {
        let schema = "{required: [n], properties: {n: {type: integer, maximum: 9}, note: {type: string}}}";
        let operation = format!("{{requestBody: {{content: {{application/json: {{schema: {schema}}}}}}}}}");
        let paths = format!("{{/books: {{post: {operation}}}, /books/search: {{post: {operation}}}}}");
        let document = Document::parse(&format!("{{openapi: 3.0.0, paths: {paths}}}")).unwrap();
        for (index, sent, reply, expected) in [
            (0, r#"{"n": 10}"#, r#"{"data": {"n": 10}}"#, Acceptance::Stored),
            (0, r#"{"n": "1"}"#, r#"{"n": "1"}"#, Acceptance::Stored),
            (0, r#"{"n": 10}"#, r#"{"id": 1}"#, Acceptance::NoCheck),
            (0, r#"{"n": "abc"}"#, "", Acceptance::NoCheck),
            (0, r#"{"n": null}"#, "", Acceptance::NoCheck),
            (0, "{}", r#"{"n": 0}"#, Acceptance::NoCheck),
            (0, r#"{"n": 10}"#, r#"{"n": 9}"#, Acceptance::Coerced),
            (0, r#"{"n": "1"}"#, "", Acceptance::Coerced),
            (0, r#"{"n": true}"#, "", Acceptance::Coerced),
            (0, r#"{"n": 1, "note": null}"#, r#"{"note": null}"#, Acceptance::Coerced),
            (0, r#"{"n": 1,}"#, "", Acceptance::Coerced),
            (1, r#"{"n": 10}"#, r#"{"n": 10}"#, Acceptance::Ignored),
        ] {
            let operation = &document.operations[index];
            let request = Prepared {
                method: "POST".into(),
                url: format!("http://localhost{}", operation.path),
                headers: [("Content-Type", "application/json")].into_iter().collect(),
                body: Some(sent.as_bytes().into()),
            };
            let exchange = Exchange::new(request, Ok(Response::new(200, Headers::default(), reply)));
            assert_eq!(acceptance(&Subject::new(&document, operation, &exchange)), expected, "{sent} {reply}");
        }
    }
}
