//! Compares two trees of values, element by element.

use std::cell::LazyCell;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Map, Value};

use super::noise::Marks;
use super::pairing::Pairing;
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
type Element<'v> = (Step<'v>, &'v Value);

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
        if equal(old, new) {
            return;
        }
        let (before, after) = (self.marks.of(old), self.marks.of(new));
        let quiet = quiet || before.ignored || after.ignored;
        match (old, new) {
            (Value::Object(old), Value::Object(new)) if before.keyed || after.keyed => {
                let entries = |map: &'v Map<String, Value>| {
                    map.iter().map(|(key, value)| (Ok(key.as_str()), value)).collect::<Vec<_>>()
                };
                self.elements(
                    &entries(old),
                    &entries(new),
                    guide.map(|(schemas, id)| (schemas, schemas.member(id, ""))),
                    (quiet, false),
                );
            }
            (Value::Object(old), Value::Object(new)) => self.members(old, new, guide, quiet),
            (Value::Array(old), Value::Array(new)) => {
                let items = |list: &'v [Value]| {
                    list.iter().enumerate().map(|(index, value)| (Err(index), value)).collect::<Vec<_>>()
                };
                self.elements(
                    &items(old),
                    &items(new),
                    guide.map(|(schemas, id)| (schemas, schemas.item(id))),
                    (quiet, !before.unordered && !after.unordered),
                );
            }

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
    fn elements(&mut self, old: &[Element<'v>], new: &[Element<'v>], guide: Guide, (quiet, ordered): (bool, bool)) {
        let resized = old.len() != new.len();
        // After an insertion, an element may equal the one in its place by chance, and so only the start is safe.
        let mut is_in_step = true;
        let unsettled: Vec<_> = (0..old.len().min(new.len()))
            .filter(|&at| {
                let is_same = (is_in_step || !resized) && equal(old[at].1, new[at].1);
                is_in_step &= is_same;
                !is_same
            })
            .collect();
        let mut pairing = Pairing {
            old: unsettled.iter().copied().chain(new.len()..old.len()).collect(),
            new: unsettled.iter().copied().chain(old.len()..new.len()).collect(),
            pairs: vec![],
        };
        let id = |value: &Value| {
            ["id", "uuid", "key", "name"]
                .iter()
                .find_map(|key| value.get(key))
                .filter(|id| !self.marks.of(id).ignored)
                .map(fingerprint)
        };
        // Scalars in an ordered list of the same length are best told by their position.
        let by_position =
            ordered && !resized && unsettled.iter().all(|&at| !old[at].1.is_object() && !old[at].1.is_array());
        type Key<'a> = &'a dyn Fn(&Value) -> Option<u64>;
        let keys: [Key; 3] = [&|value| Some(self.essence(value)), &id, &|_| Some(0)];
        for key in &keys[if by_position { 2 } else { 0 }..] {
            pairing.by(|at| key(old[at].1), |at| key(new[at].1));
        }
        pairing.pairs.sort_unstable_by_key(|(_, after)| *after);
        if !quiet && (resized || (ordered && !pairing.pairs.is_sorted())) {
            self.changed();
        }
        for (before, after) in pairing.pairs {
            self.at(new[after].0, |walk| walk.values(old[before].1, new[after].1, guide, quiet));
        }
        self.newcomers(old, pairing.new.iter().map(|&at| new[at]), new.first().map(|(_, value)| *value), guide, quiet);
    }

    /// An element without a partner must be of the type that the list held, and may bring fields that none had.
    fn newcomers(
        &mut self,
        old: &[Element<'v>],
        added: impl Iterator<Item = Element<'v>>,
        first: Option<&Value>,
        guide: Guide,
        quiet: bool,
    ) {
        let Some(held) = old.first().map(|(_, value)| type_name(value)) else { return };
        let is_uniform = first.is_some_and(|first| type_name(first) == held);
        let mut known = LazyCell::new(|| {
            old.iter().filter_map(|(_, value)| value.as_object()).flat_map(Map::keys).collect::<FxHashSet<_>>()
        });
        let mut is_retyped = false;
        for (step, value) in added {
            if is_uniform && !is_retyped && type_name(value) != held && !allows(guide, value) {
                is_retyped = true;
                self.at(step, |walk| walk.found(Risk::High, Category::SchemaBroken, |lists| &mut lists.type_changes));
            }
            let is_compared = !quiet && held == "object" && !self.marks.of(value).keyed;
            for name in value
                .as_object()
                .into_iter()
                .filter(|_| is_compared)
                .flat_map(Map::keys)
                .filter(|name| known.insert(name))
            {
                self.at(step, |walk| {
                    walk.at(Ok(name), |walk| {
                        walk.found(Risk::Low, Category::SchemaAdded, |lists| &mut lists.added_fields)
                    })
                });
            }
        }
    }
}
