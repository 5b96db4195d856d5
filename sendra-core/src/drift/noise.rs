//! Rules for what may differ between two replies.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

use crate::assertions::path;
use crate::text::yaml::{self, Json, is_default};

/// A rule hides values only. A field that is removed, added or retyped still counts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Noise {
    /// JSONPaths of values that may change.
    #[serde(deserialize_with = "paths", skip_serializing_if = "is_default")]
    pub ignore: Vec<String>,
    /// Names of headers whose values may change.
    #[serde(deserialize_with = "yaml::one_or_many", skip_serializing_if = "is_default")]
    pub ignore_headers: Vec<String>,
    /// JSONPaths of arrays whose order does not matter.
    #[serde(deserialize_with = "paths", skip_serializing_if = "is_default")]
    pub unordered: Vec<String>,
    /// JSONPaths of objects whose keys are ids that may change.
    #[serde(deserialize_with = "paths", skip_serializing_if = "is_default")]
    pub keyed_by_id: Vec<String>,
}

fn paths<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let sources = yaml::one_or_many(deserializer)?;
    sources.iter().try_for_each(|source| {
        path(source).map(drop).map_err(|cause| de::Error::custom(format!("`{source}`: {cause}")))
    })?;
    Ok(sources)
}

/// The rules that apply to one value.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Mark {
    pub ignored: bool,
    pub unordered: bool,
    pub keyed: bool,
}

/// The marks of the values of two trees, by their address.
#[derive(Default)]
pub(super) struct Marks(FxHashMap<usize, Mark>);

impl Marks {
    pub fn of_both(&self, old: &Value, new: &Value) -> Mark {
        let (old, new) = (self.of(old), self.of(new));
        Mark {
            ignored: old.ignored || new.ignored,
            unordered: old.unordered || new.unordered,
            keyed: old.keyed || new.keyed,
        }
    }
    pub fn of(&self, value: &Value) -> Mark {
        if self.0.is_empty() {
            Mark::default()
        } else {
            self.0.get(&std::ptr::from_ref(value).addr()).copied().unwrap_or_default()
        }
    }
}

impl Noise {
    /// These rules and those.
    pub fn with(&self, other: &Self) -> Self {
        let both = |own: &[String], others: &[String]| {
            own.iter().chain(others).cloned().collect::<indexmap::IndexSet<_>>().into_iter().collect()
        };
        Self {
            ignore: both(&self.ignore, &other.ignore),
            ignore_headers: both(&self.ignore_headers, &other.ignore_headers),
            unordered: both(&self.unordered, &other.unordered),
            keyed_by_id: both(&self.keyed_by_id, &other.keyed_by_id),
        }
    }

    /// Every rule, as written.
    pub fn rules(&self) -> impl Iterator<Item = &String> {
        [&self.ignore, &self.ignore_headers, &self.unordered, &self.keyed_by_id].into_iter().flatten()
    }

    /// Fails on a rule that is not a JSONPath.
    pub fn check(&self) -> crate::Result<()> {
        [&self.ignore, &self.unordered, &self.keyed_by_id]
            .into_iter()
            .flatten()
            .try_for_each(|source| path(source).map(drop).map_err(|cause| format!("`{source}`: {cause}").into()))
    }

    /// A reply with the type of each ignored value in its place.
    pub(super) fn blanked<'a>(&self, reply: &'a super::Reply) -> Cow<'a, super::Reply> {
        fn blank(value: &mut Value, marks: &Marks, is_ignored: bool) {
            let is_ignored = is_ignored || marks.of(value).ignored;
            match value {
                Value::Array(items) => {
                    for item in items.iter_mut() {
                        blank(item, marks, is_ignored);
                    }
                }
                Value::Object(map) => {
                    for member in map.values_mut() {
                        blank(member, marks, is_ignored);
                    }
                }
                _ if is_ignored && !value.is_null() => {
                    *value = format!("(any {})", crate::text::json::type_name(value)).into();
                }
                _ => {}
            }
        }
        if self.ignore.is_empty() && self.ignore_headers.is_empty() {
            return Cow::Borrowed(reply);
        }
        let mut reply = reply.clone();
        for (_, value) in reply
            .headers
            .iter_mut()
            .filter(|(name, _)| self.ignore_headers.iter().any(|rule| rule.eq_ignore_ascii_case(name)))
        {
            *value = "(any)".into();
        }
        if let super::Body::Json(value) = &mut reply.body {
            let marks = self.marks([value, &Value::Null], &mut vec![]);
            blank(value, &marks, false);
        }
        Cow::Owned(reply)
    }

    pub(super) fn marks(&self, trees: [&Value; 2], rules_used: &mut Vec<String>) -> Marks {
        let mut marks = Marks::default();
        let mut mark = |sources: &[String], set: fn(&mut Mark)| {
            for (source, path) in sources.iter().filter_map(|source| Some((source, path(source).ok()?))) {
                let selected = trees.iter().flat_map(|tree| path.query(tree).all());
                if selected.map(|value| set(marks.0.entry(std::ptr::from_ref(value).addr()).or_default())).count() > 0 {
                    rules_used.push(source.clone());
                }
            }
        };
        mark(&self.ignore, |mark| mark.ignored = true);
        mark(&self.unordered, |mark| mark.unordered = true);
        mark(&self.keyed_by_id, |mark| mark.keyed = true);
        marks
    }
}

/// The value of `snapshot`.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Snapshotting {
    /// On or off.
    Switch(bool),
    /// On, with these rules.
    Rules(Box<Noise>),
}

impl<'de> Deserialize<'de> for Snapshotting {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Json::deserialize(deserializer)?.0 {
            Value::Bool(on) => Ok(Self::Switch(on)),
            rules @ Value::Object(_) => Box::deserialize(rules).map(Self::Rules).map_err(de::Error::custom),
            _ => Err(de::Error::custom("expected true, false or a mapping of noise rules")),
        }
    }
}

impl Snapshotting {
    pub(crate) fn inherit(own: Option<Self>, default: Option<&Self>) -> Option<Self> {
        match (own, default) {
            (Some(Self::Rules(own)), Some(Self::Rules(shared))) => Some(Self::Rules(Box::new(shared.with(&own)))),
            (Some(Self::Switch(true)), Some(rules @ Self::Rules(_))) => Some(rules.clone()),
            (own, default) => own.or(default.cloned()),
        }
    }

    /// The rules, if snapshots are on.
    pub(crate) fn rules(&self) -> Option<Noise> {
        match self {
            Self::Switch(on) => on.then(Noise::default),
            Self::Rules(rules) => Some((**rules).clone()),
        }
    }
}
