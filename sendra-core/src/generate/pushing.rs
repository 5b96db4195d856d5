//! Puts awkward values into a draft.

use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::Value;

use super::awkward::{Entry, LIST, Medium};
use super::layout::Spot;
use super::{Awkward, Dice, Draft, Generator, Purpose};
use crate::exchange::media::Syntax;
use crate::openapi::{Location, Operation, RAW};
use crate::schema::{Direction, Mode, Rng, Types};
use crate::text::json::brief;

impl Generator {
    fn suits(&self, operation: &Operation, spot: &Spot, entry: &Entry) -> bool {
        let in_url = spot.parameter(operation).map_or_else(
            || operation.bodies[spot.media].syntax == Syntax::Form,
            |parameter| matches!(parameter.location, Location::Path | Location::Query),
        );
        let travels = match entry.medium {
            Medium::Anywhere => !spot.as_text || entry.value.is_array() || crate::text::json::is_scalar(&entry.value),
            Medium::Json => !spot.as_text,
            Medium::Url => spot.as_text && in_url,
        };
        let format = || self.document.schemas.find_in_any(spot.site.node, &mut |node| node.format.as_deref());
        travels
            && (spot.types.has(entry.types) || spot.types == Types::NONE)
            && (entry.formats.is_empty() || format().is_some_and(|format| entry.formats.contains(&format)))
    }

    /// Whether the schema lets a value through. Raw text counts if its place has no rule beyond the type.
    fn admits(&self, spot: &Spot, value: &Value) -> bool {
        let raw = value.as_str().and_then(|text| text.strip_prefix(RAW)).map(|raw| match raw.as_bytes().first() {
            Some(b'"' | b'%') => "é".into(),
            Some(b'{') => serde_json::json!({"a": "a"}),
            Some(b'[') => serde_json::json!(["a"]),
            _ => Value::from(1e29),
        });
        self.document
            .schemas
            .check(
                spot.site.outer,
                raw.as_ref().unwrap_or(value),
                Mode { formats: true, ..Mode::new(Direction::Request) },
            )
            .valid
    }

    /// An awkward value for a spot. Those of its format, and those early in the list, come up most.
    fn draw(
        &self,
        operation: &Operation,
        spot: &Spot,
        only_valid: bool,
        is_new: &dyn Fn(Awkward) -> bool,
        rng: &mut Rng,
    ) -> Option<Awkward> {
        let mut suitable: Vec<_> = (0..LIST.len()).filter(|&index| self.suits(operation, spot, &LIST[index])).collect();
        suitable.sort_by_key(|&index| LIST[index].formats.is_empty());
        let drawn = (0..6).filter_map(|_| suitable.get((rng.random::<f64>().powi(3) * suitable.len() as f64) as usize));
        drawn
            .map(|&index| Awkward(index))
            .find(|&awkward| is_new(awkward) && (!only_valid || self.admits(spot, &LIST[awkward.0].value)))
    }

    /// A place and an awkward value for it that have not been tried together. Shallow places come up most.
    pub(crate) fn draw_push(
        &self,
        operation: &Operation,
        only_valid: bool,
        is_new: &dyn Fn(usize, Awkward) -> bool,
        rng: &mut Rng,
    ) -> Option<(usize, Awkward)> {
        let layout = self.layout(operation);
        (0..4).find_map(|_| {
            let spot = *layout.places.get((rng.random::<f64>().powf(1.5) * layout.places.len() as f64) as usize)?;
            Some((spot, self.draw(operation, &layout.spots[spot], only_valid, &|awkward| is_new(spot, awkward), rng)?))
        })
    }

    /// The places that an awkward value suits, with their names.
    pub(crate) fn places_for<'a>(
        &'a self,
        operation: &'a Operation,
        awkward: Awkward,
    ) -> impl Iterator<Item = (usize, &'a str)> {
        let layout = self.layout(operation);
        layout
            .places
            .iter()
            .filter(move |&&spot| self.suits(operation, &layout.spots[spot], &LIST[awkward.0]))
            .map(|&spot| (spot, layout.spots[spot].name.as_str()))
    }

    /// `base` with one awkward value in each of these places, or in as many as can be reached and sent.
    pub(crate) fn pushed(&self, base: &Draft, pushes: &[(usize, Awkward)], dice: &mut Dice) -> Option<Draft> {
        let spots = &self.layout(self.operation(base.operation)).spots;
        let mut draft = Draft { purpose: Purpose::Push, ..base.clone() };
        let reached: Vec<_> = pushes
            .iter()
            .filter_map(|&(spot, awkward)| Some((&spots[spot], awkward, self.reach(&mut draft, &spots[spot], dice)?)))
            .collect();
        for (spot, awkward, path) in reached {
            let value = &LIST[awkward.0].value;
            // Behind an invented word, text still does its harm and can name nothing.
            let disguised = value
                .as_str()
                .filter(|text| !text.starts_with(RAW))
                .map(|text| format!("{}{text}", crate::schema::word(&mut dice.rng)).into());
            if self
                .put(&mut draft, spot, path.clone(), value.clone())
                .or_else(|| self.put(&mut draft, spot, path, disguised?))
                .is_some()
            {
                draft.remark = if draft.remark.is_empty() {
                    format!("survives {} as {}", crate::text::cut(&brief(value).replace(RAW, ""), 40), spot.place)
                } else {
                    "survives several awkward values".into()
                };
            }
        }
        draft.drop_stale_links();
        (!draft.remark.is_empty() && self.request(&draft, "").is_some()).then_some(draft)
    }

    /// One awkward value in a handful of the places that admit it, so that one request tries them all.
    pub(crate) fn draw_theme(&self, operation: &Operation, awkward: Awkward, rng: &mut Rng) -> Vec<(usize, Awkward)> {
        const MOST_PLACES: usize = 6;
        let spots = &self.layout(operation).spots;
        let is_free = |spot: &Spot| {
            spot.parameter(operation).is_none_or(|parameter| parameter.location != Location::Path)
                && spot.site.depth() + usize::from(spot.root != crate::coverage::Root::Body) > 0
        };
        let admitting: Vec<_> = self
            .places_for(operation, awkward)
            .map(|(spot, _)| spot)
            .filter(|&spot| is_free(&spots[spot]) && self.admits(&spots[spot], &LIST[awkward.0].value))
            .collect();
        admitting.sample(rng, MOST_PLACES).map(|&spot| (spot, awkward)).collect()
    }

    /// One awkward value, or now and then several.
    pub(crate) fn fuzzed(&self, base: &Draft, dice: &mut Dice) -> Option<Draft> {
        let operation = self.operation(base.operation);
        (0..4).find_map(|_| {
            let count = if dice.rng.random_ratio(1, 4) { 5 } else { 1 };
            let pushes: Vec<_> =
                (0..count).filter_map(|_| self.draw_push(operation, false, &|_, _| true, &mut dice.rng)).collect();
            self.pushed(base, &pushes, dice)
        })
    }
}
