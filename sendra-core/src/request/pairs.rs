//! `headers`, `query` and `form`: names with one value or several, in file order.

use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::text::yaml;

/// Names and values, in order.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Pairs(Vec<(String, Values)>);

#[derive(Debug, Clone, PartialEq)]
struct Values {
    texts: Vec<String>,
    /// YAML resolved it to a number or boolean, which lost its spelling.
    respelt: bool,
}

impl Pairs {
    /// Whether there is no name.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Every name with each of its values.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().flat_map(|(name, values)| values.texts.iter().map(move |value| (name.as_str(), value.as_str())))
    }

    /// The first value of a header.
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// Adds a value, after any others of that name.
    pub fn push(&mut self, name: impl Into<String>, value: impl Into<String>) {
        let name = name.into();
        match self.0.iter_mut().find(|(known, _)| *known == name) {
            Some((_, values)) => values.texts.push(value.into()),
            None => self.0.push((name, Values { texts: vec![value.into()], respelt: false })),
        }
    }

    /// Takes each default whose name, in any letter case, is not here.
    pub(super) fn inherit(&mut self, defaults: &Self) {
        let new: Vec<_> = defaults
            .0
            .iter()
            .filter(|(name, _)| !self.0.iter().any(|(own, _)| own.eq_ignore_ascii_case(name)))
            .cloned()
            .collect();
        self.0.splice(0..0, new);
    }

    pub(crate) fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        self.0.iter_mut().flat_map(|(name, values)| std::iter::once(name).chain(&mut values.texts))
    }

    /// Gives back to each lone number the spelling that the file has: `1.10`, not `1.1`.
    pub(super) fn respell(&mut self, mut spelling: impl FnMut(&str) -> Option<String>) {
        for (name, values) in self.0.iter_mut().filter(|(_, values)| values.respelt) {
            *values = Values { texts: spelling(name).map_or(values.texts.clone(), |text| vec![text]), respelt: false };
        }
    }
}

impl<N: Into<String>, V: Into<String>> FromIterator<(N, V)> for Pairs {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        let mut all = indexmap::IndexMap::<String, Vec<String>>::new();
        for (name, value) in pairs {
            all.entry(name.into()).or_default().push(value.into());
        }
        Self(all.into_iter().map(|(name, texts)| (name, Values { texts, respelt: false })).collect())
    }
}

impl Serialize for Pairs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, values)| match &values.texts[..] {
            [one] => (name, serde_json::json!(one)),
            many => (name, serde_json::json!(many)),
        }))
    }
}

impl<'de> Deserialize<'de> for Pairs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        yaml::unique(deserializer).map(Self)
    }
}

struct ValuesVisitor;

macro_rules! lone {
    ($($method:ident($type:ty) => $respelt:literal),*) => {$(
        fn $method<E>(self, value: $type) -> Result<Values, E> {
            Ok(Values { texts: vec![value.to_string()], respelt: $respelt })
        }
    )*};
}

impl<'de> Visitor<'de> for ValuesVisitor {
    type Value = Values;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string, a number, a boolean or a list of them")
    }

    lone!(visit_str(&str) => false, visit_bool(bool) => true, visit_i64(i64) => true, visit_u64(u64) => true, visit_i128(i128) => true, visit_u128(u128) => true, visit_f64(f64) => true);

    fn visit_enum<A: serde::de::EnumAccess<'de>>(self, tagged: A) -> Result<Values, A::Error> {
        Ok(Values { texts: vec![yaml::long_number(tagged)?], respelt: false })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Values, A::Error> {
        Ok(Values {
            texts: std::iter::from_fn(|| seq.next_element().transpose()).collect::<Result<_, _>>()?,
            respelt: false,
        })
    }
}

impl<'de> Deserialize<'de> for Values {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValuesVisitor)
    }
}

impl JsonSchema for Pairs {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Pairs".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "object", "additionalProperties": {"type": ["string", "number", "boolean", "array"], "items": {"type": ["string", "number", "boolean"]}}})
    }
}
