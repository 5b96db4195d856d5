//! What a run must not show.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;

use indexmap::IndexMap;
use parking_lot::RwLock;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::mask::is_credential_header;
use super::{MASK, Redactor, named};
use crate::exchange::is_short;
use crate::text::{is_distinctive, is_plain_word, json, sounds_secret};

/// Text that debug output cannot show.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(transparent)]
pub struct Secret(pub String);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASK)
    }
}

#[derive(Default)]
struct Known {
    /// Each secret with its mask, in the order in which they were met.
    values: IndexMap<String, String>,
    /// Lower-case names of the headers and query parameters where secrets were put.
    places: BTreeSet<String>,
}

/// The secrets of a run, gathered from every worker.
#[derive(Default)]
pub(crate) struct Secrets(RwLock<Known>);

impl Secrets {
    pub fn add(&self, value: &str) {
        self.add_as(value, MASK);
    }

    /// Notes a secret with a mask of its own. Of one that is JSON, each value is a secret too.
    pub fn add_as(&self, value: &str, mask: &str) {
        if is_short(value) || self.0.read().values.contains_key(value) {
            return;
        }
        self.0.write().values.insert(value.to_owned(), mask.to_owned());
        if value.starts_with(['{', '['])
            && let Ok(parsed) = json::parse_exact(value)
        {
            self.add_values_of(&parsed);
        }
    }

    /// Notes each string and number in a value.
    pub fn add_values_of(&self, value: &Value) {
        match value {
            Value::Array(items) => {
                for item in items {
                    self.add_values_of(item);
                }
            }
            Value::Object(members) => {
                for member in members.values() {
                    self.add_values_of(member);
                }
            }
            Value::String(_) | Value::Number(_) => self.add(&json::text(value)),
            Value::Bool(_) | Value::Null => {}
        }
    }

    /// Notes values that only their names give away. A short one is masked only in its own exchange.
    pub fn add_named(&self, values: Vec<String>) {
        for value in values.iter().filter(|value| is_distinctive(value)) {
            self.add(value);
        }
    }

    /// Notes the secret in a header or query parameter, and the place itself.
    pub fn add_at(&self, name: &str, value: &str, mask: &str) {
        for secret in named::in_header(name, value) {
            self.add_as(&secret, mask);
        }
        let name = name.to_ascii_lowercase();
        if !self.0.read().places.contains(&name) {
            self.0.write().places.insert(name);
        }
    }

    /// Notes the value of every header whose name suggests a credential.
    pub fn add_headers<'a>(&self, headers: impl Iterator<Item = (&'a str, &'a str)>) {
        for (name, value) in headers.filter(|(name, _)| is_credential_header(name)) {
            self.add_at(name, value, MASK);
        }
    }

    /// Notes the password and the keys in a URL.
    pub fn add_url(&self, url: &str) {
        self.add_password_in(url);
        self.add_named(named::in_query(url));
    }

    pub fn add_password_in(&self, url: &str) {
        let origin = super::split_url(url).0;
        let login = origin.rsplit_once('@').and_then(|(login, _)| login.split_once("//")?.1.split_once(':'));
        if let Some((_, password)) = login.filter(|(user, password)| user != password) {
            self.add(password);
        }
    }

    /// Whether other data will not hold this secret by chance, as it may well hold `admin`.
    pub fn is_unmistakable(value: &str) -> bool {
        is_distinctive(value) && !is_plain_word(value)
    }

    /// Whether a header holds a credential, and so must stay within its origin.
    pub fn is_in_header(&self, name: &str, value: &str) -> bool {
        let known = self.0.read();
        sounds_secret(name)
            || known.places.contains(&name.to_ascii_lowercase())
            || known.values.keys().any(|secret| value.contains(secret))
    }

    /// For what is compared or committed, which must not depend on whether another file's password is a plain word.
    pub fn redactor_for_unmistakable(&self) -> Redactor {
        self.redactor_for(0..usize::MAX, true)
    }

    fn redactor_for(&self, range: Range<usize>, only_unmistakable: bool) -> Redactor {
        let known = self.0.read();
        let in_range = known.values[range.start..range.end.min(known.values.len())].iter();
        let wanted = in_range.filter(|(value, _)| !only_unmistakable || Self::is_unmistakable(value));
        let sorted: BTreeMap<_, _> = wanted.map(|(value, mask)| (value.as_str(), mask.as_str())).collect();
        Redactor::new(sorted.into_iter(), known.places.clone())
    }

    /// Changes whenever a secret is added.
    pub fn generation(&self) -> usize {
        let known = self.0.read();
        known.values.len() + known.places.len()
    }

    /// A redactor for the secrets known now.
    pub fn redactor(&self) -> Redactor {
        self.redactor_for(0..usize::MAX, false)
    }
}

/// A redactor that keeps up with the secrets of a run. Building it anew for each new one would take quadratic time, so
/// it has layers, each at least twice the size of the next.
#[derive(Default)]
pub(crate) struct GrowingRedactor {
    layers: Vec<(Range<usize>, Redactor)>,
    generation: Option<usize>,
}

impl GrowingRedactor {
    pub fn current(&mut self, secrets: &Secrets) -> Redactor {
        let generation = Some(secrets.generation());
        if self.generation != generation {
            self.generation = generation;
            let mut range = self.layers.last().map_or(0, |(range, _)| range.end)..secrets.0.read().values.len();
            while let Some((merged, _)) = self.layers.pop_if(|(last, _)| last.len() <= 2 * range.len()) {
                range.start = merged.start;
            }
            self.layers.push((range.clone(), secrets.redactor_for(range, false)));
        }
        Redactor::joined(self.layers.iter().map(|(_, layer)| layer))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_growing_redactor_knows_every_secret_in_few_layers() {
        let (secrets, mut growing) = (Secrets::default(), GrowingRedactor::default());
        for number in 0..100 {
            secrets.add(&format!("<{number}xyz>"));
            let masked = growing.current(&secrets).masked(&format!("<0xyz> <{}xyz> <{number}xyz>", number / 2));
            assert_eq!(masked, [MASK; 3].join(" "));
        }
        assert!(growing.layers.len() <= 7);
    }
}
