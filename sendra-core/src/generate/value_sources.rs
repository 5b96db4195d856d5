//! Asks the plan's sources for the value of each place.

use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::Value;

use super::consumer::Consumer;
use super::draft::{Link, UNLIKELY_IDS};
use super::observation::Argument;
use super::plan::Source;
use super::value_pool::Query;
use super::{ErrorHints, Generator, Sources, ValuePool, guess};
use crate::coverage::Root;
use crate::openapi::{Location, Operation};
use crate::resources::{Role, identifier, is_envelope_key};
use crate::schema::{Advisor, Rng, Shape, Types};
use crate::text::Key;

/// Advises on one parameter or one body.
pub(super) struct ValuePicker<'a> {
    pub generator: &'a Generator,
    pub operation: &'a Operation,
    pub root: Root,
    /// The examples that stand beside the schema.
    pub examples: &'a [Value],
    pub sources: &'a Sources,
    pub pool: Option<&'a parking_lot::Mutex<ValuePool>>,
    pub hints: Option<&'a ErrorHints>,
    pub scope: &'a [Argument],
    pub links: Vec<Link>,
    /// The source of the whole value, if one gave it.
    pub origin: Option<&'static str>,
}

/// The place being filled.
struct Place<'a> {
    path: &'a [Key],
    shape: &'a Shape<'a>,
    fits: &'a dyn Fn(&Value) -> bool,
    name: &'a str,
    /// It says which resource a write is about, or names a new one, so it must not be anybody else's.
    is_identity: bool,
}

impl<'a> ValuePicker<'a> {
    fn parameter(&self) -> Option<&'a crate::openapi::Parameter> {
        self.root.parameter(self.operation)
    }

    fn is_in_path(&self) -> bool {
        self.parameter().is_some_and(|parameter| parameter.location == Location::Path)
    }

    fn spelt(&self, path: &[Key]) -> String {
        let steps = path.iter().map(|key| key.name().map_or("[]".into(), |name| format!(".{name}")));
        std::iter::once(self.parameter().map_or("body", |parameter| &parameter.name).to_owned()).chain(steps).collect()
    }

    fn consumer(&self, place: &Place) -> Consumer {
        let own_kind = &self.generator.document.conduct(self.operation.index).subject;
        let mut names = place.path.iter().rev().filter_map(Key::name).skip(1).filter(|name| !is_envelope_key(name));
        Consumer::named(place.name, names.next().or(Some(own_kind)))
    }

    /// Whether the place says which resource a write is about, or names a new one.
    fn is_identity(&self, path: &[Key]) -> bool {
        let ownership = self.generator.ownership(self.operation);
        let conduct = self.generator.document.conduct(self.operation.index);
        match self.root {
            Root::Parameter(index) if self.is_in_path() => {
                self.generator.is_kept_to_own_data(self.operation) && conduct.naming.last() == Some(&index)
            }
            // A name that is taken is a conflict at best, whatever the settings.
            _ if conduct.impact != crate::openapi::Impact::Reads && self.is_own_identifier(path) => true,
            _ => ownership.roles().restricts(self.root, path, false),
        }
    }

    /// Whether it is the id or name of the very resource that is sent.
    fn is_own_identifier(&self, path: &[Key]) -> bool {
        let is_top = path.iter().rev().skip(1).all(|key| key.name().is_none_or(is_envelope_key));
        let role = self.generator.ownership(self.operation).roles().role_at(self.root, path);
        let is_bare =
            path.last().and_then(Key::name).is_some_and(|name| identifier(&crate::resources::plain(name)).is_some());
        role == Some(Role::Name) || (role == Some(Role::Target) && is_top && is_bare)
    }

    /// Whether an example holds an id or name at any depth, which may well be that of a real resource.
    fn holds_identity(&self, value: &Value, path: &mut Vec<Key>) -> bool {
        let mut within = |key, inner| {
            path.push(key);
            let holds = self.is_identity(path) || self.holds_identity(inner, path);
            path.pop();
            holds
        };
        match value {
            Value::Array(items) => items.iter().any(|item| within(Key::Index(0), item)),
            Value::Object(members) => members.iter().any(|(name, member)| within(name.as_str().into(), member)),
            _ => false,
        }
    }

    fn observed(&mut self, place: &Place, rng: &mut Rng) -> Option<Value> {
        let is_new_name = place.is_identity
            && self.generator.document.conduct(self.operation.index).impact == crate::openapi::Impact::Adds
            && self.is_own_identifier(place.path);
        if self.is_in_path() || is_new_name || !place.shape.likely_types().has(Types::STRING.or(Types::NUMBER)) {
            return None;
        }
        let consumer = self.consumer(place);
        // Giving a resource the name of another is a conflict at best.
        if place.is_identity
            && consumer.member.is_some_and(|member| !member.ends_with("id"))
            && self.generator.document.resource(self.operation.index).is_item()
        {
            return None;
        }
        let query = Query {
            consumer: &consumer,
            fits: place.fits,
            scope: self.scope,
            only_ours: place.is_identity,
            may_change_resource: false,
        };
        let mut pool = self.pool?.lock();
        let tries_any_value = self.hints.is_some_and(|hints| hints.tries_any_value) && rng.random();
        let found = pool
            .recall(&query, rng)
            .map(|(seen, choice)| (seen, Some(choice)))
            .or_else(|| Some((pool.any_neighbour(&query, rng).filter(|_| tries_any_value)?, None)));
        let (mut seen, choice) = found?;
        // A value that refers to nothing needs no earlier request to make sense.
        if consumer.member.is_none()
            && identifier(&seen.label.member).is_none()
            && !super::draft::is_invented(&seen.known.value)
        {
            seen.known = super::draft::SourcedValue::plain(seen.known.value);
        }
        self.links.push(Link { root: self.root, path: place.path.to_vec(), known: seen.known.clone(), choice });
        Some(seen.known.value)
    }

    fn ask(&mut self, source: &Source, place: &Place, rng: &mut Rng) -> Option<Value> {
        let one_of = |values: &mut dyn Iterator<Item = &Value>, rng: &mut Rng| {
            values.filter(|value| (place.fits)(value)).collect::<Vec<_>>().choose(rng).map(|value| (*value).clone())
        };
        let is_risky = |value: &&Value| place.is_identity || self.holds_identity(value, &mut place.path.to_vec());
        match source {
            Source::Enum => {
                place.shape.choices()?.choose(rng).filter(|value| (place.fits)(value) && !value.is_null()).cloned()
            }
            Source::Example => one_of(
                &mut self
                    .examples
                    .iter()
                    .filter(|_| place.path.is_empty())
                    .chain(place.shape.nodes().flat_map(|node| &node.examples))
                    .filter(|value| !is_risky(value)),
                rng,
            ),
            Source::Default => one_of(
                &mut place.shape.nodes().filter_map(|node| node.default.as_deref()).filter(|value| !is_risky(value)),
                rng,
            ),
            Source::Observed => self.observed(place, rng),
            Source::Random => None,
            Source::Dictionaries | Source::Named(_) => {
                let entries =
                    Some(&self.generator.entries[self.operation.index]).filter(|entries| !entries.is_empty())?;
                let spelt = self.spelt(place.path);
                let listed = entries.iter().filter(|entry| {
                    entry.place == spelt && !matches!(source, Source::Named(name) if *name != entry.dictionary)
                });
                // The user's word outranks the schema's.
                let sendable: Vec<_> = listed
                    .flat_map(|entry| &entry.values)
                    .filter(|value| self.parameter().is_none_or(|parameter| super::wire::can_travel(parameter, value)))
                    .collect();
                sendable.choose(rng).map(|value| (*value).clone())
            }
        }
    }

    fn invented(&self, place: &Place, rng: &mut Rng) -> Option<Value> {
        if place.is_identity && !place.shape.likely_types().has(Types::STRING) {
            return Some(rng.random_range(UNLIKELY_IDS).into()).filter(place.fits).or_else(|| {
                place
                    .shape
                    .nodes()
                    .flat_map(|node| &node.limits)
                    .map(|(_, limit)| limit.clone().into())
                    .filter(place.fits)
                    .last()
            });
        }
        let description = self.parameter().map_or("", |parameter| &parameter.description);
        (!place.is_identity || !self.is_in_path())
            .then(|| guess::guess(place.name, if place.is_identity { "" } else { description }, place.shape, rng))
            .flatten()
            .filter(place.fits)
    }

    fn weight(&self, source: &Source, weight: u8, place: &Place) -> f64 {
        let is_pinned = || {
            self.generator.entries[self.operation.index]
                .iter()
                .any(|entry| entry.place.starts_with(&self.spelt(place.path)))
        };
        f64::from(weight)
            * match source {
                // An invented reference names nothing.
                Source::Observed if place.name.ends_with(['d', 'D', 's']) && self.consumer(place).is_reference() => {
                    20.0
                }
                // Within a body, chance fills what the other sources cannot.
                Source::Random if !place.path.is_empty() => 0.25,
                // A whole example would hide the pieces that the user gave.
                Source::Example | Source::Default
                    if !self.generator.entries[self.operation.index].is_empty() && is_pinned() =>
                {
                    0.1
                }
                _ => 1.0,
            }
    }
}

impl Advisor for ValuePicker<'_> {
    fn suggest(&mut self, path: &[Key], shape: &Shape, fits: &dyn Fn(&Value) -> bool, rng: &mut Rng) -> Option<Value> {
        let name = path
            .iter()
            .rev()
            .find_map(Key::name)
            .or(self.parameter().map(|parameter| parameter.name.as_str()))
            .unwrap_or_default();
        let is_identity = self.is_identity(path);
        let parameter = self.parameter().filter(|_| path.is_empty());
        let fits =
            |value: &Value| parameter.is_none_or(|parameter| super::wire::can_travel(parameter, value)) && fits(value);
        let place = Place { path, shape, fits: &fits, name, is_identity: is_identity && shape.choices().is_none() };
        if let Some(value) =
            self.hints.and_then(|hints| hints.offer(name, rng)).filter(|value| !place.is_identity && fits(value))
        {
            return Some(value.clone());
        }
        for group in &self.sources.0 {
            // Sorting by this key draws by weight without replacement.
            let mut order: Vec<_> = group
                .0
                .iter()
                .map(|(source, weight)| (-rng.random::<f64>().ln() / self.weight(source, *weight, &place), source))
                .collect();
            order.sort_by(|a, b| a.0.total_cmp(&b.0));
            for (_, source) in order {
                if *source == Source::Random {
                    return self.invented(&place, rng);
                }
                if let Some(value) = self.ask(source, &place, rng) {
                    self.origin = path.is_empty().then(|| source.name()).or(self.origin);
                    return Some(value);
                }
            }
        }
        self.invented(&place, rng)
    }

    fn should_send(&mut self, path: &[Key], name: &str, rng: &mut Rng) -> Option<bool> {
        let entries = &self.generator.entries[self.operation.index];
        let is_pinned = !entries.is_empty()
            && entries.iter().any(|entry| entry.place.starts_with(&format!("{}.{name}", self.spelt(path))));
        if is_pinned && rng.random() { Some(true) } else { self.hints?.should_send(name, rng) }
    }
}

impl Source {
    fn name(&self) -> &'static str {
        match self {
            Self::Enum => "enumeration",
            Self::Example => "example",
            Self::Default => "default",
            Self::Observed => "observed",
            Self::Random => "random",
            Self::Dictionaries | Self::Named(_) => "dictionary",
        }
    }
}
