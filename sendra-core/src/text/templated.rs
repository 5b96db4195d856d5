//! A value that is not text, and that a file may also give through a variable.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

use super::json::brief;
use super::yaml::Json;

/// `200`, or `'{{status}}'`.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Templated<T> {
    /// As it was written.
    Plain(T),
    /// It holds variables, or what they have given.
    Template(Box<Value>),
}

impl<T> From<T> for Templated<T> {
    fn from(value: T) -> Self {
        Self::Plain(value)
    }
}

impl<T: DeserializeOwned + Clone> Templated<T> {
    pub(crate) fn template(&mut self) -> Option<&mut Value> {
        match self {
            Self::Plain(_) => None,
            Self::Template(value) => Some(value),
        }
    }

    /// The value, once the variables are replaced. `key` is for the message.
    pub(crate) fn get(&self, key: &str) -> Result<T, String> {
        match self {
            Self::Plain(value) => Ok(value.clone()),
            Self::Template(value) => {
                T::deserialize(&**value).map_err(|_| format!("`{key}` cannot be {}", brief(value)))
            }
        }
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Templated<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Json::deserialize(deserializer)?.0;
        let has_hole = |item: &Value| item.as_str().is_some_and(|text| text.contains("{{"));
        if has_hole(&value) || value.as_array().is_some_and(|items| items.iter().any(has_hole)) {
            return Ok(Self::Template(value.into()));
        }
        T::deserialize(value).map(Self::Plain).map_err(de::Error::custom)
    }
}

impl<T: JsonSchema> JsonSchema for Templated<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("Templated_{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let hole = json_schema!({"type": "string", "pattern": "\\{\\{"});
        json_schema!({"anyOf": [generator.subschema_for::<T>(), hole, {"type": "array", "contains": hole}]})
    }
}
