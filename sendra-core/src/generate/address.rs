//! Fills the parameters of a path, so that children go with their own parents.

use parking_lot::Mutex;
use rand::RngExt;
use serde_json::Value;

use super::draft::{Known, UNLIKELY_IDS};
use super::memory::{Query, converted};
use super::wants::Want;
use super::{Dice, Generator, Memory, Sighting};
use crate::openapi::Operation;
use crate::schema::{Direction, Mode, Rng, sample_format, word};

/// One for each parameter of a path, with the choice that found it.
pub(super) type Address = Vec<Option<(Known, Option<(usize, usize)>)>>;

impl Generator {
    pub(super) fn path_wants(&self, operation: &Operation) -> Vec<Want> {
        let want = |(parameter, slot): (&crate::openapi::Parameter, &crate::openapi::Slot)| Want {
            shape: Some(slot.shape.clone()),
            kinds: slot.kinds.clone(),
            ..Want::named(&parameter.name, None)
        };
        operation.parameters.iter().zip(&self.document.resource(operation.index).slots).map(want).collect()
    }

    fn fits_path(&self, operation: &Operation, index: usize, value: &Value) -> bool {
        let parameter = &operation.parameters[index];
        self.document
            .schemas
            .check(parameter.schema, value, Mode { formats: true, ..Mode::new(Direction::Request) })
            .valid
            && super::wire::can_travel(parameter, value)
    }

    /// Fills what it can of `address` from memory, the last parameter first, since a child knows its parents.
    pub(super) fn recall_address(&self, operation: &Operation, address: &mut Address, dice: &mut Dice) {
        let Some(memory) = dice.memory else { return };
        let (wants, resource) = (&self.layout(operation).path_wants, self.document.resource(operation.index));
        for index in (0..wants.len()).rev() {
            let is_own_thing = index + 1 == wants.len() && resource.is_item();
            // A POST to a thing's own path creates it, and a PUT may.
            let makes_new = is_own_thing
                && match operation.method.as_str() {
                    "POST" => dice.rng.random_ratio(2, 3),
                    "PUT" => dice.rng.random_ratio(1, 3),
                    _ => false,
                };
            if address[index].is_some()
                || makes_new
                || (self.has_entry(operation, &operation.parameters[index].name) && dice.rng.random_ratio(4, 5))
            {
                continue;
            }
            let scope = self.scope_of(operation, address);
            let mut ask = |only_ours| {
                let query = Query {
                    want: &wants[index],
                    fits: &|value| self.fits_path(operation, index, value),
                    scope: &scope,
                    only_ours,
                    disturbs: is_own_thing && !operation.is_safe(),
                };
                memory.lock().recall(&query, &mut dice.rng)
            };
            // Somebody else's thing will do as the last part of a path that starts with one of ours.
            let is_careful =
                self.is_kept_to_own_data(operation) && !address.iter().flatten().any(|(known, _)| known.is_ours);
            if let Some((sighting, choice)) =
                ask(is_careful).or_else(|| (is_careful && index > 0).then(|| ask(false)).flatten())
            {
                self.fill(operation, address, index, &sighting);
                address[index] = Some((sighting.known, Some(choice)));
            }
        }
        if self.is_kept_to_own_data(operation) && !address.iter().flatten().any(|(known, _)| known.is_ours) {
            // Parents may stay: under them, the last parameter will be invented.
            address.last_mut().map(Option::take);
        }
    }

    /// Puts an invented value in the place of the innermost one that may be somebody else's.
    pub(super) fn point_at_nothing(&self, operation: &Operation, address: &mut Address, rng: &mut Rng) {
        let naming = &self.document.conduct(operation.index).naming;
        let is_settled = |index: &&usize| {
            address[**index].as_ref().is_some_and(|(known, _)| known.is_ours || super::draft::is_invented(&known.value))
        };
        if let Some(&index) = naming.iter().rev().find(|index| !is_settled(index)) {
            let invented = [word(rng).into(), rng.random_range(UNLIKELY_IDS).into(), sample_format("uuid", rng).into()];
            let fitting = invented.into_iter().find(|value| self.fits_path(operation, index, value));
            address[index] = fitting.map(|value| (Known::plain(value), None));
        }
    }

    pub(super) fn scope_of(&self, operation: &Operation, address: &Address) -> Vec<super::observe::Argument> {
        let filled = self
            .layout(operation)
            .path_wants
            .iter()
            .zip(address)
            .filter_map(|(want, found)| Some((want, &found.as_ref()?.0)));
        filled
            .map(|(want, known)| super::observe::Argument {
                shape: want.shape.clone().unwrap_or_default(),
                name: want.name.clone(),
                known: known.clone(),
            })
            .collect()
    }

    /// Fills the parameters before `index` from where a value was seen, and from what its thing refers to.
    fn fill(&self, operation: &Operation, address: &mut Address, index: usize, sighting: &Sighting) {
        let wants = &self.layout(operation).path_wants;
        for earlier in (0..index).filter(|&earlier| address[earlier].is_none()).collect::<Vec<_>>() {
            let (want, fits) = (&wants[earlier], |value: &Value| self.fits_path(operation, earlier, value));
            let same_shape = sighting.scope.iter().find(|argument| Some(&argument.shape) == want.shape.as_ref());
            let same_name =
                || sighting.scope.iter().find(|argument| argument.name == want.name && argument.name != "id");
            let relative = || {
                let rated = sighting
                    .relatives
                    .iter()
                    .filter(|(_, known)| fits(&known.value))
                    .map(|(label, known)| (want.affinity(label).0, known));
                rated
                    .filter(|(affinity, _)| *affinity >= 2.0)
                    .max_by(|a, b| a.0.total_cmp(&b.0))
                    .map(|(_, known)| known)
            };
            let known = same_shape.or_else(same_name).map(|argument| &argument.known).or_else(relative);
            address[earlier] =
                known.and_then(|known| Some((Known { value: converted(&known.value, &fits)?, ..known.clone() }, None)));
        }
    }

    /// The address of the thing that a creation just showed, in the path of `operation` or as the start of it.
    /// Nothing, unless the thing's own identifier is among the sightings.
    pub(super) fn locate(
        &self,
        operation: &Operation,
        item: &str,
        sightings: &[Sighting],
        memory: Option<&Mutex<Memory>>,
    ) -> Option<Address> {
        let wants = &self.layout(operation).path_wants;
        let index = wants.iter().position(|want| want.shape.as_deref() == Some(item))?;
        let rate = |seen: &'_ Sighting| {
            let affinity = wants[index].affinity(&seen.label).0;
            let value = (seen.known.is_ours && wants[index].is_surely(&seen.label, &seen.known.value))
                .then(|| converted(&seen.known.value, &|value| self.fits_path(operation, index, value)))??;
            let trust = memory.map_or(1.0, |memory| memory.lock().trust(&wants[index], &seen.label));
            Some((affinity * trust * if value == seen.known.value { 1.0 } else { 0.5 }, value))
        };
        let (_, value, sighting) = sightings
            .iter()
            .rev()
            .filter_map(|seen| rate(seen).map(|(rating, value)| (rating, value, seen)))
            .max_by(|a, b| a.0.total_cmp(&b.0))?;
        let mut address = vec![None; wants.len()];
        self.fill(operation, &mut address, index, sighting);
        address[index] = Some((Known { value, ..sighting.known.clone() }, None));
        address[..index].iter().all(Option::is_some).then_some(address)
    }
}
