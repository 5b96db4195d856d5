//! The one value generator. It builds keyword by keyword, checks what it built, and tries again.

use indexmap::IndexSet;
use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::{Map, Value};

use super::{Direction, Hop, Id, Mode, Rng, Schemas, Shape, Types, numbers, strings, word};
use crate::limits;
use crate::text::Key;
use crate::text::json::fingerprint;

/// Below this many levels, only what is required is built.
const OPTIONAL_DEPTH: usize = 4;
const MAX_DEPTH: usize = 24;
const ATTEMPTS: usize = 12;

/// Knows better than chance what a place should hold.
pub(crate) trait Advisor {
    /// A value for the place at `path`, among those that `fits` accepts.
    fn suggest(
        &mut self,
        _path: &[Key],
        _shape: &Shape,
        _fits: &dyn Fn(&Value) -> bool,
        _rng: &mut Rng,
    ) -> Option<Value> {
        None
    }

    /// Whether an optional member should be there, if it matters.
    fn should_send(&mut self, _path: &[Key], _name: &str, _rng: &mut Rng) -> Option<bool> {
        None
    }
}

impl Advisor for () {}

pub(crate) struct Maker<'a> {
    schemas: &'a Schemas,
    pub rng: &'a mut Rng,
    advisor: &'a mut dyn Advisor,
    /// The chance of each optional member.
    pub optional_chance: f64,
    pub direction: Direction,
    /// The value travels as text, where there is no null and an empty container is no value.
    pub as_text: bool,
    /// Keeps the last attempt even if it is invalid, for schemas that contradict themselves.
    pub lenient: bool,
    /// Where the route given to [`Self::make`] led.
    pub reached: Option<Vec<Key>>,
    path: Vec<Key>,
    fuel: usize,
}

impl<'a> Maker<'a> {
    pub fn new(schemas: &'a Schemas, rng: &'a mut Rng, advisor: &'a mut dyn Advisor) -> Self {
        Self {
            schemas,
            rng,
            advisor,
            optional_chance: 0.0,
            direction: Direction::Request,
            as_text: false,
            lenient: false,
            reached: None,
            path: vec![],
            fuel: limits::GENERATED_VALUES,
        }
    }

    /// A valid value that, given a route, has something at the route's end.
    pub fn make(&mut self, id: Id, route: Option<&[Hop]>) -> Option<Value> {
        self.value(&[id], route)
    }

    /// Adds to a value what it lacks for a route to lead somewhere, and gives the path that it leads to.
    pub fn extend(&mut self, value: &mut Value, ids: &[Id], route: &[Hop]) -> Option<Vec<Key>> {
        let branches = route.iter().map_while(Hop::branch);
        let shape = Shape::new(self.schemas, ids, route, self.rng);
        let descent = route[branches.clone().count()..].split_first();
        let is_on_route = shape.types().has(Types::of(value)) && { branches }
            .all(|id| self.schemas.check(id, value, Mode::new(self.direction)).valid);
        let (key, inner, rest) = match descent {
            None if is_on_route => return Some(self.path.clone()),
            Some((Hop::Member(name), rest)) if is_on_route && value.is_object() => {
                (Key::Name(name.clone()), shape.member(name), rest)
            }
            Some((Hop::Item(index), rest)) if is_on_route && value.get(index).is_some() => {
                (Key::Index(*index), shape.item(*index), rest)
            }
            _ => {
                *value = self.value(ids, Some(route))?;
                return self.reached.take();
            }
        };
        self.path.push(key.clone());
        let reached = match key.of_mut(value) {
            Some(member) => self.extend(member, &inner, rest),
            None => self.value(&inner, Some(rest)).and_then(|member| {
                value.as_object_mut()?.insert(key.name()?.to_owned(), member);
                self.reached.take()
            }),
        };
        self.path.pop();
        reached
    }

    /// A string, array or object of exactly this size, whatever sizes the schema allows.
    pub fn sized(&mut self, shape: &Shape, kind: Types, size: usize) -> Option<Value> {
        match kind {
            Types::STRING => strings::sample(shape, Some(size), self.rng).map(Value::String),
            Types::ARRAY => self.array(shape, None, (size, size)),
            _ => self.object(shape, None, (size, size)),
        }
    }

    fn value(&mut self, ids: &[Id], route: Option<&[Hop]>) -> Option<Value> {
        if self.path.len() > MAX_DEPTH {
            return None;
        }
        let (schemas, as_text, optional_chance) = (self.schemas, self.as_text, self.optional_chance);
        let mode = Mode { formats: true, strict: true, ..Mode::new(self.direction) };
        let fits =
            |value: &Value| !(as_text && value.is_null()) && ids.iter().all(|&id| schemas.check(id, value, mode).valid);
        // What is left of the route once the alternatives of this value are taken.
        let descent = route.map(|route| &route[route.iter().map_while(Hop::branch).count()..]);
        let mut found = None;
        for attempt in 0..ATTEMPTS {
            let Some(fuel) = self.fuel.checked_sub(1) else { break };
            self.fuel = fuel;
            let shape = Shape::new(schemas, ids, route.unwrap_or_default(), self.rng);
            if shape.nodes().any(|node| node.never) {
                continue;
            }
            let ends_in_scalar =
                route.is_some_and(<[Hop]>::is_empty) && !shape.likely_types().has(Types::OBJECT.or(Types::ARRAY));
            if attempt == 0 && (route.is_none() || ends_in_scalar) {
                found = self.advisor.suggest(&self.path, &shape, &fits, self.rng);
                found = found.filter(|value| route.is_none() || fits(value));
                if found.is_some() {
                    break;
                }
            }
            // Overlapping alternatives are told apart sometimes by more members and sometimes by fewer.
            self.optional_chance = [optional_chance, 1.0, 0.0, 0.5][attempt % 4];
            let kind = self.kind(&shape, descent.and_then(<[Hop]>::first), attempt);
            let is_plain =
                kind.has(Types::OBJECT.or(Types::ARRAY)) && shape.is_plain_container() && shape.choices().is_none();
            let mut built = self.build(&shape, kind, descent.filter(|descent| !descent.is_empty()));
            if let Some(Value::Object(map)) = built.as_mut().filter(|_| attempt >= ATTEMPTS / 2 && route.is_some()) {
                shape.rule_out_rivals(map, mode);
            }
            let valid = built.as_ref().is_some_and(|value| is_plain || fits(value));
            // A member that cannot be built will not be on a second try, unless another alternative avoids it.
            let hopeless =
                built.is_none() && is_plain && shape.nodes().all(|node| node.any_of.is_empty()) && attempt > 0;
            found = if valid || self.lenient { built.or(found) } else { None };
            if valid || hopeless {
                break;
            }
        }
        self.optional_chance = optional_chance;
        if descent.is_some_and(<[Hop]>::is_empty) {
            self.reached = Some(self.path.clone());
        }
        found
    }

    fn kind(&mut self, shape: &Shape, next: Option<&Hop>, attempt: usize) -> Types {
        const KINDS: [Types; 7] =
            [Types::STRING, Types::INTEGER, Types::OBJECT, Types::ARRAY, Types::BOOLEAN, Types::FRACTION, Types::NULL];
        let types = if attempt < ATTEMPTS / 2 { shape.likely_types() } else { shape.types() };
        match next {
            Some(Hop::Item(_)) => return Types::ARRAY.and(shape.types()),
            Some(_) => return Types::OBJECT.and(shape.types()),
            None if types == Types::ANY => return KINDS[attempt % KINDS.len()],
            None => {}
        }
        let types = if types != Types::NULL && attempt + 1 < ATTEMPTS { types.without(Types::NULL) } else { types };
        rand::seq::IteratorRandom::choose(KINDS.into_iter().filter(|kind| types.has(*kind)), self.rng)
            .unwrap_or(Types::NONE)
    }

    fn build(&mut self, shape: &Shape, kind: Types, descent: Option<&[Hop]>) -> Option<Value> {
        if let Some(choices) = shape.choices().filter(|_| descent.is_none()) {
            return choices.choose(self.rng).cloned();
        }
        let not_empty = |(least, most): (usize, usize)| (least.max(usize::from(self.as_text && most > 0)), most);
        match kind {
            Types::STRING => strings::sample(shape, None, self.rng).map(Value::String),
            Types::INTEGER | Types::FRACTION => Some(numbers::sample(shape, kind == Types::FRACTION, self.rng)),
            Types::BOOLEAN => Some(self.rng.random::<bool>().into()),
            Types::ARRAY => self.array(shape, descent, not_empty(shape.bounds(|node| node.item_count))),
            Types::OBJECT => self.object(shape, descent, not_empty(shape.bounds(|node| node.property_count))),
            Types::NULL => Some(Value::Null),
            _ => None,
        }
    }

    fn inner(&mut self, key: Key, ids: &[Id], route: Option<&[Hop]>) -> Option<Value> {
        self.path.push(key);
        let value = self.value(ids, route);
        self.path.pop();
        value
    }

    /// The chance of anything optional here, which fades with depth and as the fuel runs low.
    fn chance(&self) -> f64 {
        let used = limits::GENERATED_VALUES - self.fuel;
        if self.path.len() > OPTIONAL_DEPTH || used > 400 {
            0.0
        } else {
            self.optional_chance / self.path.len().max(2).saturating_sub(1) as f64
        }
    }

    fn array(&mut self, shape: &Shape, descent: Option<&[Hop]>, (least, most): (usize, usize)) -> Option<Value> {
        let focus = descent
            .and_then(<[Hop]>::split_first)
            .and_then(|(hop, rest)| if let Hop::Item(index) = hop { Some((*index, rest)) } else { None });
        let contains = shape.first(|node| node.contains).map(|(id, count)| (id, count.least.unwrap_or(0)));
        let needed =
            least.max(focus.map_or(0, |(index, _)| index + 1)).max(contains.map_or(0, |(_, count)| count).min(most));
        let positional = shape.nodes().map(|node| node.prefix_items.len()).max().unwrap_or(0);
        let usual = if self.path.len() > OPTIONAL_DEPTH {
            0
        } else {
            positional.max(1 + usize::from(self.rng.random_bool(self.chance() / 2.0)))
        };
        let unique = shape.nodes().any(|node| node.unique_items);
        let (mut items, mut seen) = (Vec::new(), rustc_hash::FxHashSet::default());
        for index in 0..usual.min(most).max(needed) {
            let mut ids = shape.item(index);
            ids.extend(contains.filter(|(_, count)| index < *count).map(|(id, _)| id));
            let route = focus.filter(|(at, _)| *at == index).map(|(_, rest)| rest);
            let mut candidates =
                (0..if unique { 50 } else { 1 }).map_while(|_| self.inner(Key::Index(index), &ids, route));
            match candidates.find(|item| !unique || seen.insert(fingerprint(item))) {
                Some(item) => items.push(item),
                None => break,
            }
        }
        (items.len() >= needed && needed <= most).then_some(Value::Array(items))
    }

    fn object(&mut self, shape: &Shape, descent: Option<&[Hop]>, (least, most): (usize, usize)) -> Option<Value> {
        let focus = descent.and_then(<[Hop]>::split_first).map(|(hop, rest)| match hop {
            Hop::Member(name) => (name.clone(), rest),
            Hop::Other(owner, pattern) => {
                (self.new_name(shape, pattern.map(|index| &*self.schemas[*owner].pattern_properties[index].0)), rest)
            }
            _ => (String::new(), rest),
        });
        let tag = shape.tag();
        let mut needed: IndexSet<&str> = shape
            .nodes()
            .flat_map(|node| &node.required)
            .map(String::as_str)
            .chain(tag.map(|(name, _)| name))
            .collect();
        needed.extend(focus.as_ref().map(|(name, _)| name.as_str()));
        let declared = || shape.nodes().flat_map(|node| node.properties.keys()).map(String::as_str);
        let mut map = Map::new();
        let chance = self.chance();
        let mut room = most.saturating_sub(needed.len());
        for name in declared().chain(needed.iter().copied()).collect::<IndexSet<_>>() {
            let is_needed = needed.contains(name);
            if !is_needed
                && (room == 0
                    || !self
                        .advisor
                        .should_send(&self.path, name, self.rng)
                        .unwrap_or_else(|| self.rng.random_bool(chance)))
            {
                continue;
            }
            let route = focus.as_ref().filter(|(focused, _)| focused == name).map(|(_, rest)| *rest);
            if !self.add(&mut map, shape, name, route) && is_needed {
                return None;
            }
            room -= usize::from(!is_needed);
        }
        if let Some((name, tag)) = tag.filter(|(name, tag)| {
            shape.member(name).iter().all(|&id| self.schemas.check(id, &(*tag).into(), Mode::new(self.direction)).valid)
        }) {
            map.insert(name.to_owned(), tag.into());
        }
        for (present, name) in shape.nodes().flat_map(|node| &node.dependent_required) {
            if map.contains_key(present) {
                self.add(&mut map, shape, name, None);
            }
        }
        let is_map = declared().next().is_none()
            && shape.nodes().any(|node| node.additional.is_some() || !node.pattern_properties.is_empty());
        let wanted =
            least.max(usize::from(is_map && most > 0 && self.rng.random_bool(chance))).min(limits::GENERATED_VALUES);
        let mut unused = declared();
        for _ in 0..wanted * 2 + declared().count() {
            if map.len() >= wanted {
                break;
            }
            let pattern = shape.first(|node| node.pattern_properties.first()).map(|(pattern, _)| &**pattern);
            let name = unused.next().map_or_else(|| self.new_name(shape, pattern), str::to_owned);
            self.add(&mut map, shape, &name, None);
        }
        (map.len() >= least).then_some(Value::Object(map))
    }

    /// Whether the member is now there, or has no business being there.
    fn add(&mut self, map: &mut Map<String, Value>, shape: &Shape, name: &str, route: Option<&[Hop]>) -> bool {
        let ids = shape.member(name);
        if map.contains_key(name) || ids.iter().any(|&id| self.schemas.is_hidden(id, self.direction)) {
            return true;
        }
        self.inner(name.into(), &ids, route).map(|value| map.insert(name.to_owned(), value)).is_some()
    }

    fn new_name(&mut self, shape: &Shape, pattern: Option<&super::Pattern>) -> String {
        let by_schema = |this: &mut Self| {
            let names = Shape::new(shape.schemas, &[shape.first(|node| node.property_names)?], &[], this.rng);
            this.build(&names, Types::STRING, None)?.as_str().map(str::to_owned)
        };
        pattern
            .and_then(|pattern| pattern.sample(self.rng, 0))
            .or_else(|| by_schema(self))
            .unwrap_or_else(|| word(self.rng))
    }
}

/// A random value that keeps a JSON Schema, given as JSON.
pub(crate) fn sample(schema: &str) -> Option<Value> {
    let (schemas, root) = super::standalone(&serde_json::from_str(schema).ok()?, super::Dialect::Draft2020);
    let mut rng = <Rng as rand::SeedableRng>::from_rng(&mut rand::rng());
    Maker::new(&schemas, &mut rng, &mut ()).make(root, None)
}
