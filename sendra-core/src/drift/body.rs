//! Compares two trees of values, element by element.

use std::cell::LazyCell;

use rustc_hash::FxHashMap;
use serde_json::{Map, Value};

use super::element_types::ElementTypes;
use super::noise::Marks;
use super::pairing::{Pairing, Step, elements};
use super::{Assessment, Category, Guide, Rating, Risk, note};
use crate::schema::{Direction, Mode};
use crate::text::json::{equal, fingerprint, push_member, type_name};
use crate::text::long;

pub(super) fn compare(old: &Value, new: &Value, marks: &Marks, guide: Guide, rating: &mut Rating) {
    Walk { marks, rating, path: vec![], general_forms: Default::default() }.values(
        old,
        new,
        Place { guide, usual: None, is_quiet: false },
    );
}

/// Whether the schema declares a member and does not require it.
pub(super) fn is_optional(guide: Guide, name: &str) -> bool {
    guide.is_some_and(|(schemas, id)| schemas.property(id, name).is_some() && !schemas.requires(id, [], name))
}

pub(super) fn is_nullable(guide: Guide) -> bool {
    guide.is_some_and(|(schemas, id)| schemas.declared_types(id) != crate::schema::Types::NONE)
        && allows(guide, &Value::Null)
}

fn allows(guide: Guide, value: &Value) -> bool {
    guide.is_none_or(|(schemas, id)| {
        let is_valid = |formats| {
            schemas.check(id, &long::rounded(value), Mode { formats, ..Mode::new(Direction::Response) }).valid
        };
        is_valid(true) || (super::portable::has_stand_in(value) && (value.is_string() || is_valid(false)))
    })
}

/// What is known about the place of two values.
#[derive(Clone, Copy)]
struct Place<'a, 'v> {
    guide: Guide<'a>,
    /// Within two elements that may be different resources: what all the old elements had here.
    usual: Option<&'a ElementTypes<'v>>,
    /// Only the structure counts.
    is_quiet: bool,
}

impl Place<'_, '_> {
    fn member(self, name: &str) -> Self {
        let guide = self.guide.map(|(schemas, id)| (schemas, schemas.member(id, name)));
        Self { guide, usual: self.usual.and_then(|usual| usual.member(name)), ..self }
    }

    fn item(self) -> Self {
        let guide = self.guide.map(|(schemas, id)| (schemas, schemas.item(id)));
        Self { guide, usual: self.usual.and_then(ElementTypes::item), ..self }
    }
}

struct Walk<'a, 'v> {
    marks: &'a Marks,
    rating: &'a mut Rating,
    path: Vec<Step<'v>>,
    /// For each path that has been listed, the same with `[*]` for its indexes.
    general_forms: rustc_hash::FxHashMap<String, String>,
}

fn spelt(path: &[Step]) -> String {
    spelt_with(path, |index| format!("[{index}]"))
}

fn spelt_with(path: &[Step], item: fn(usize) -> String) -> String {
    let mut text = String::from("$");
    for step in path {
        match step {
            Ok(name) => push_member(&mut text, name),
            Err(index) => text.push_str(&item(*index)),
        }
    }
    text
}

impl<'v> Walk<'_, 'v> {
    fn found(&mut self, risk: Risk, category: Category, list: fn(&mut Assessment) -> &mut Vec<String>) {
        self.rating.add(risk, category);
        // The same change in a second item of a list makes one entry of both, with `[*]`.
        let general = spelt_with(&self.path, |_| "[*]".into());
        let paths = list(&mut self.rating.assessment);
        match paths.iter_mut().find(|path| **path == general || self.general_forms.get(*path) == Some(&general)) {
            Some(first) => *first = general,
            None => note(paths, || {
                self.general_forms.insert(spelt(&self.path), general);
                spelt(&self.path)
            }),
        }
    }

    fn changed(&mut self, place: Place) {
        if !place.is_quiet {
            self.found(Risk::Medium, Category::SchemaUnchanged, |lists| &mut lists.value_changes);
        }
    }

    fn added(&mut self) {
        self.found(Risk::Low, Category::SchemaAdded, |lists| &mut lists.added_fields);
    }

    fn retyped(&mut self) {
        self.found(Risk::High, Category::SchemaBroken, |lists| &mut lists.type_changes);
    }

    fn forbidden(&mut self) {
        self.found(Risk::High, Category::SchemaBroken, |lists| &mut lists.value_changes);
        note(&mut self.rating.assessment.reasons, || {
            format!("{} has a value that the schema forbids", spelt(&self.path))
        });
    }

    fn at(&mut self, step: Step<'v>, visit: impl FnOnce(&mut Self)) {
        self.path.push(step);
        visit(self);
        self.path.pop();
    }

    fn values(&mut self, old: &'v Value, new: &'v Value, mut place: Place<'_, 'v>) {
        if equal(old, new) {
            return;
        }
        let (rules, guide) = (self.marks.of_both(old, new), place.guide);
        place.is_quiet |= rules.ignored;
        let is_usual = |usual: &ElementTypes| usual.has_type_of(new) || usual.is_only_null();
        match (old, new) {
            (Value::Object(_), Value::Object(_)) if rules.keyed => self.lists(old, new, place.member("")),
            (Value::Object(old), Value::Object(new)) => self.members(old, new, place),
            (Value::Array(_), Value::Array(_)) => self.lists(old, new, place.item()),
            _ if type_name(old) == type_name(new) || place.usual.is_some_and(is_usual) => {
                if !allows(guide, new) && allows(guide, old) { self.forbidden() } else { self.changed(place) }
            }
            _ if (old.is_null() || new.is_null()) && is_nullable(guide) && allows(guide, new) => {
                self.found(Risk::Medium, Category::SchemaUnchanged, |lists| &mut lists.type_changes);
            }
            _ => self.retyped(),
        }
    }

    fn members(&mut self, old: &'v Map<String, Value>, new: &'v Map<String, Value>, place: Place<'_, 'v>) {
        let mut removed = FxHashMap::default();
        for (name, before) in old {
            self.at(Ok(name), |walk| match new.get(name) {
                Some(after) if after.is_null() && !before.is_null() && is_optional(place.guide, name) => {
                    walk.found(Risk::Medium, Category::SchemaUnchanged, |lists| &mut lists.type_changes);
                }
                Some(after) => walk.values(before, after, place.member(name)),
                None if place.usual.is_some_and(|usual| !usual.always_has(name)) => walk.changed(place),
                None if is_optional(place.guide, name) => {
                    walk.found(Risk::Medium, Category::SchemaUnchanged, |lists| &mut lists.removed_fields);
                }
                None => {
                    removed.insert(fingerprint(before), name);
                    walk.found(Risk::High, Category::SchemaBroken, |lists| &mut lists.removed_fields);
                }
            });
        }
        for (name, value) in new.iter().filter(|(name, _)| !old.contains_key(*name)) {
            self.at(
                Ok(name),
                |walk| if place.member(name).usual.is_some() { walk.changed(place) } else { walk.added() },
            );
            if let Some(former) = (!removed.is_empty()).then(|| removed.remove(&fingerprint(value))).flatten() {
                note(&mut self.rating.assessment.reasons, || {
                    format!("in {}, `{former}` was renamed to `{name}`", spelt(&self.path))
                });
            }
        }
    }

    /// Two arrays, or two maps that are keyed by ids. `place` is that of their elements.
    fn lists(&mut self, old: &'v Value, new: &'v Value, place: Place<'_, 'v>) {
        let (rules, old, new) = (self.marks.of_both(old, new), elements(old), elements(new));
        let pairing = Pairing::of(&old, &new, self.marks, rules);
        if old.len() != new.len() || (!rules.unordered && !rules.keyed && pairing.is_reordered()) {
            self.changed(place);
        }
        let own = LazyCell::new(|| ElementTypes::of(old.iter().map(|(_, value)| *value)));
        let among_strangers = || Place { usual: place.usual.or_else(|| Some(&*own)), ..place };
        let kept_the_schema = LazyCell::new(|| old.iter().all(|(_, value)| allows(place.guide, value)));
        for &(before, after, is_sure) in &pairing.pairs {
            self.at(new[after].0, |walk| {
                walk.values(old[before].1, new[after].1, if is_sure { place } else { among_strangers() });
            });
        }
        for (step, value) in pairing.new.iter().map(|&at| new[at]) {
            self.at(step, |walk| {
                if allows(place.guide, value) || !*kept_the_schema {
                    walk.newcomer(value, among_strangers());
                } else {
                    walk.forbidden();
                }
            });
        }
    }

    /// A value within an added element. Nothing of it is gone, so only a new type or field tells of a change.
    fn newcomer(&mut self, value: &'v Value, place: Place<'_, 'v>) {
        let Some(usual) = place.usual.filter(|usual| !usual.is_only_null() && !value.is_null()) else { return };
        if !usual.has_type_of(value) {
            let is_declared =
                place.guide.is_some_and(|(schemas, id)| schemas.declared_types(id) != crate::schema::Types::NONE);
            return if is_declared && allows(place.guide, value) { self.changed(place) } else { self.retyped() };
        }
        for (step, inner) in elements(value).into_iter().filter(|_| !self.marks.of(value).keyed) {
            let within = step.map_or_else(|_| place.item(), |name| place.member(name));
            self.at(step, |walk| {
                if step.is_ok() && within.usual.is_none() { walk.added() } else { walk.newcomer(inner, within) }
            });
        }
    }
}
