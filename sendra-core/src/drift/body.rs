//! Compares two trees of values, element by element.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use serde_json::{Map, Value};

use super::noise::Marks;
use super::{Assessment, Category, Guide, Rating, Risk, note};
use crate::schema::{Direction, Mode};
use crate::text::json::{equal, fingerprint, fingerprint_with, hash, push_member, type_name};

pub(super) fn compare(old: &Value, new: &Value, marks: &Marks, guide: Guide, rating: &mut Rating) {
    Walk { marks, rating, path: vec![] }.values(old, new, guide, false);
}

/// Whether the schema declares a member and does not require it.
pub(super) fn is_optional(guide: Guide, name: &str) -> bool {
    guide.is_some_and(|(schemas, id)| {
        schemas.property(id, name).is_some()
            && schemas.find_in_any(id, &mut |node| node.required.iter().find(|required| *required == name)).is_none()
    })
}

pub(super) fn is_nullable(guide: Guide) -> bool {
    guide.is_some_and(|(schemas, id)| schemas.declared_types(id) != crate::schema::Types::NONE)
        && allows(guide, &Value::Null)
}

fn allows(guide: Guide, value: &Value) -> bool {
    guide.is_none_or(|(schemas, id)| {
        schemas.check(id, value, Mode { formats: true, ..Mode::new(Direction::Response) }).valid
    })
}

type Step<'v> = Result<&'v str, usize>;

struct Walk<'a, 'v> {
    marks: &'a Marks,
    rating: &'a mut Rating,
    path: Vec<Step<'v>>,
}

fn spelt(path: &[Step]) -> String {
    let mut text = String::from("$");
    for step in path {
        match step {
            Ok(name) => push_member(&mut text, name),
            Err(index) => text.push_str(&format!("[{index}]")),
        }
    }
    text
}

impl<'v> Walk<'_, 'v> {
    fn found(&mut self, risk: Risk, category: Category, list: fn(&mut Assessment) -> &mut Vec<String>) {
        self.rating.add(risk, category);
        note(list(&mut self.rating.assessment), || spelt(&self.path));
    }

    fn changed(&mut self) {
        self.found(Risk::Medium, Category::SchemaUnchanged, |lists| &mut lists.value_changes);
    }

    fn at(&mut self, step: Step<'v>, visit: impl FnOnce(&mut Self)) {
        self.path.push(step);
        visit(self);
        self.path.pop();
    }

    /// Under `quiet`, only the structure counts.
    fn values(&mut self, old: &'v Value, new: &'v Value, guide: Guide, quiet: bool) {
        let (before, after) = (self.marks.of(old), self.marks.of(new));
        let quiet = quiet || before.ignored || after.ignored;
        match (old, new) {
            (Value::Object(old), Value::Object(new)) if before.keyed || after.keyed => {
                let entries =
                    |map: &'v Map<String, Value>| map.iter().map(|(key, value)| (Ok(key.as_str()), value)).collect();
                self.elements(
                    entries(old),
                    entries(new),
                    guide.map(|(schemas, id)| (schemas, schemas.member(id, ""))),
                    (quiet, false),
                );
            }
            (Value::Object(old), Value::Object(new)) => self.members(old, new, guide, quiet),
            (Value::Array(old), Value::Array(new)) => {
                let items =
                    |list: &'v [Value]| list.iter().enumerate().map(|(index, value)| (Err(index), value)).collect();
                self.elements(
                    items(old),
                    items(new),
                    guide.map(|(schemas, id)| (schemas, schemas.item(id))),
                    (quiet, !before.unordered && !after.unordered),
                );
            }
            _ if equal(old, new) => {}
            _ if (old.is_null() || new.is_null()) && is_nullable(guide) => {
                self.found(Risk::Medium, Category::SchemaUnchanged, |lists| &mut lists.type_changes)
            }
            _ if type_name(old) != type_name(new) => {
                self.found(Risk::High, Category::SchemaBroken, |lists| &mut lists.type_changes)
            }
            _ if !allows(guide, new) && allows(guide, old) => {
                self.changed();
                self.rating.because(Risk::High, Category::SchemaBroken, || {
                    format!("{} has a value that the schema forbids", spelt(&self.path))
                });
            }
            _ if quiet => {}
            _ => self.changed(),
        }
    }

    fn members(&mut self, old: &'v Map<String, Value>, new: &'v Map<String, Value>, guide: Guide, quiet: bool) {
        let mut removed = FxHashMap::default();
        let (mut in_step, mut kept) = (new.iter(), 0);
        for (name, before) in old {
            // Keys nearly always come in the same order, which spares hashing them.
            let after =
                in_step.next().filter(|(key, _)| *key == name).map(|(_, value)| value).or_else(|| new.get(name));
            kept += usize::from(after.is_some());
            self.at(Ok(name), |walk| match after {
                Some(after) if after.is_null() && !before.is_null() && is_optional(guide, name) => {
                    walk.found(Risk::Medium, Category::SchemaUnchanged, |lists| &mut lists.type_changes)
                }
                Some(after) => {
                    walk.values(before, after, guide.map(|(schemas, id)| (schemas, schemas.member(id, name))), quiet)
                }
                None if is_optional(guide, name) => {
                    walk.found(Risk::Medium, Category::SchemaUnchanged, |lists| &mut lists.removed_fields)
                }
                None => {
                    removed.insert(fingerprint(before), name);
                    walk.found(Risk::High, Category::SchemaBroken, |lists| &mut lists.removed_fields);
                }
            });
        }
        for (name, value) in
            new.iter().take(if kept < new.len() { usize::MAX } else { 0 }).filter(|(name, _)| !old.contains_key(*name))
        {
            self.at(Ok(name), |walk| walk.found(Risk::Low, Category::SchemaAdded, |lists| &mut lists.added_fields));
            if let Some(former) = (!removed.is_empty()).then(|| removed.remove(&fingerprint(value))).flatten() {
                note(&mut self.rating.assessment.reasons, || {
                    format!("in {}, `{former}` was renamed to `{name}`", spelt(&self.path))
                });
            }
        }
    }

    /// Equal for two values that differ in noise alone.
    fn essence(&self, value: &Value) -> u64 {
        let mark = self.marks.of(value);
        match value {
            _ if mark.ignored => 0,
            Value::Object(map) if mark.keyed => {
                map.values().fold(6_u64, |sum, value| sum.wrapping_add(hash(&self.essence(value))))
            }
            _ => fingerprint_with(value, &|inner| self.essence(inner), !mark.unordered),
        }
    }

    /// Pairs elements that are alike, then those with the same id, then the rest in order, so that an element
    /// that moved is not compared with a stranger.
    fn elements(
        &mut self,
        mut old: Vec<(Step<'v>, &'v Value)>,
        mut new: Vec<(Step<'v>, &'v Value)>,
        guide: Guide,
        (quiet, ordered): (bool, bool),
    ) {
        let resized = old.len() != new.len();
        let same_start = old.iter().zip(&new).take_while(|(old, new)| equal(old.1, new.1)).count();
        let mut pairs = Vec::new();
        let (first_old, first_new) = (old.first().map(|(_, value)| *value), new.first().copied());
        old.drain(..same_start);
        new.drain(..same_start);
        let id = |value: &Value| {
            ["id", "uuid", "key", "name"]
                .iter()
                .find_map(|key| value.get(key))
                .filter(|id| !self.marks.of(id).ignored)
                .map(fingerprint)
        };
        let (mut old, mut new): (Vec<_>, Vec<_>) =
            (old.into_iter().enumerate().collect(), new.into_iter().enumerate().collect());
        // Scalars in an ordered list of the same length are best told by their position.
        let by_position =
            ordered && !resized && old.iter().all(|(_, (_, value))| !value.is_object() && !value.is_array());
        type Key<'a> = &'a dyn Fn(&Value) -> Option<u64>;
        let keys: [Key; 3] = [&|value| Some(self.essence(value)), &id, &|_| Some(0)];
        for key in &keys[if by_position { 2 } else { 0 }..] {
            let mut waiting: FxHashMap<u64, VecDeque<usize>> = FxHashMap::default();
            old.iter()
                .enumerate()
                .filter_map(|(at, (_, (_, value)))| Some((key(value)?, at)))
                .for_each(|(key, at)| waiting.entry(key).or_default().push_back(at));
            let mut taken = vec![false; old.len()];
            new.retain(|after| {
                let partner = key(after.1.1).and_then(|key| waiting.get_mut(&key)?.pop_front());
                partner.inspect(|&at| taken[at] = true).map(|at| pairs.push((old[at], *after))).is_none()
            });
            let mut taken = taken.into_iter();
            old.retain(|_| taken.next() == Some(false));
        }
        pairs.sort_unstable_by_key(|(_, (position, _))| *position);
        if !quiet && (resized || (ordered && !pairs.is_sorted_by_key(|((position, _), _)| *position))) {
            self.changed();
        }
        for ((_, (_, before)), (_, (step, after))) in pairs {
            self.at(step, |walk| walk.values(before, after, guide, quiet));
        }
        // An extra element has no partner, and must still be of the type that the list held.
        let kind = |value: &Value| type_name(value);
        if let Some((_, (step, _))) = new.iter().find(|(_, (_, value))| {
            first_old.is_some_and(|old| {
                kind(old) != kind(value) && first_new.is_some_and(|(_, first)| kind(first) == kind(old))
            }) && !allows(guide, value)
        }) {
            self.at(*step, |walk| walk.found(Risk::High, Category::SchemaBroken, |lists| &mut lists.type_changes));
        }
    }
}
