//! Fills the parameters of a path, so that children go with their own parents.

use parking_lot::Mutex;
use rand::RngExt;
use serde_json::Value;

use super::draft::{SourcedValue, UNLIKELY_IDS};
use super::value_pool::{Query, converted};
use super::{Context, Generator, Observation, ValuePool};
use crate::openapi::Operation;
use crate::schema::{Direction, Mode, Rng, sample_format, word};

/// One for each parameter of a path, with the choice that found it.
pub(super) type PathValues = Vec<Option<(SourcedValue, Option<(usize, usize)>)>>;

fn fits_path(generator: &Generator, operation: &Operation, index: usize, value: &Value) -> bool {
    let parameter = &operation.parameters[index];
    generator
        .document
        .schemas
        .check(parameter.schema, value, Mode { formats: true, ..Mode::new(Direction::Request) })
        .valid
        && super::wire::can_travel(parameter, value)
}

/// Fills what it can of `address` from the pool, the last parameter first, since a child knows its parents.
pub(super) fn recall_address(
    generator: &Generator,
    operation: &Operation,
    address: &mut PathValues,
    context: &mut Context,
) {
    let Some(pool) = context.pool else { return };
    let (consumers, resource) =
        (&generator.analysis(operation).path_consumers, generator.document.resource(operation.index));
    for index in (0..consumers.len()).rev() {
        let is_own_resource = index + 1 == consumers.len() && resource.is_item();
        // A POST to a resource's own path creates it, and a PUT may.
        let makes_new = is_own_resource
            && match operation.method.as_str() {
                "POST" => context.rng.random_ratio(2, 3),
                "PUT" => context.rng.random_ratio(1, 3),
                _ => false,
            };
        if address[index].is_some()
            || makes_new
            || (generator.has_entry(operation, &operation.parameters[index].name) && context.rng.random_ratio(4, 5))
        {
            continue;
        }
        let scope = scope_of(generator, operation, address);
        let mut ask = |only_ours| {
            let query = Query {
                consumer: &consumers[index],
                fits: &|value| fits_path(generator, operation, index, value),
                scope: &scope,
                only_ours,
                may_change_resource: is_own_resource && !operation.is_safe(),
            };
            pool.lock().recall(&query, &mut context.rng)
        };
        // Somebody else's resource will do as the last part of a path that starts with one of ours.
        let is_careful =
            generator.is_kept_to_own_data(operation) && !address.iter().flatten().any(|(known, _)| known.is_ours);
        if let Some((observation, choice)) =
            ask(is_careful).or_else(|| (is_careful && index > 0).then(|| ask(false)).flatten())
        {
            fill(generator, operation, address, index, &observation);
            address[index] = Some((observation.known, Some(choice)));
        }
    }
    if generator.is_kept_to_own_data(operation) && !address.iter().flatten().any(|(known, _)| known.is_ours) {
        // Parents may stay: under them, the last parameter will be invented.
        address.last_mut().map(Option::take);
    }
}

/// Puts an invented value in the place of the innermost one that may be somebody else's.
pub(super) fn point_at_nothing(generator: &Generator, operation: &Operation, address: &mut PathValues, rng: &mut Rng) {
    let naming = &generator.document.conduct(operation.index).naming;
    let is_settled = |index: &&usize| {
        address[**index].as_ref().is_some_and(|(known, _)| known.is_ours || super::draft::is_invented(&known.value))
    };
    if let Some(&index) = naming.iter().rev().find(|index| !is_settled(index)) {
        let invented = [word(rng).into(), rng.random_range(UNLIKELY_IDS).into(), sample_format("uuid", rng).into()];
        let fitting = invented.into_iter().find(|value| fits_path(generator, operation, index, value));
        address[index] = fitting.map(|value| (SourcedValue::plain(value), None));
    }
}

pub(super) fn scope_of(
    generator: &Generator,
    operation: &Operation,
    address: &PathValues,
) -> Vec<super::observation::Argument> {
    let filled = generator
        .analysis(operation)
        .path_consumers
        .iter()
        .zip(address)
        .filter_map(|(consumer, found)| Some((consumer, &found.as_ref()?.0)));
    filled
        .map(|(consumer, known)| super::observation::Argument {
            shape: consumer.shape.clone().unwrap_or_default(),
            name: consumer.name.clone(),
            known: known.clone(),
        })
        .collect()
}

/// Fills the parameters before `index` from where a value was seen, and from what its resource refers to.
fn fill(
    generator: &Generator,
    operation: &Operation,
    address: &mut PathValues,
    index: usize,
    observation: &Observation,
) {
    let consumers = &generator.analysis(operation).path_consumers;
    for earlier in (0..index).filter(|&earlier| address[earlier].is_none()).collect::<Vec<_>>() {
        let (consumer, fits) = (&consumers[earlier], |value: &Value| fits_path(generator, operation, earlier, value));
        let same_shape = observation.scope.iter().find(|argument| Some(&argument.shape) == consumer.shape.as_ref());
        let same_name =
            || observation.scope.iter().find(|argument| argument.name == consumer.name && argument.name != "id");
        let relative = || {
            let rated = observation
                .relatives
                .iter()
                .filter(|(_, known)| fits(&known.value))
                .map(|(label, known)| (consumer.affinity(label).0, known));
            rated.filter(|(affinity, _)| *affinity >= 2.0).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, known)| known)
        };
        let known = same_shape.or_else(same_name).map(|argument| &argument.known).or_else(relative);
        address[earlier] = known
            .and_then(|known| Some((SourcedValue { value: converted(&known.value, &fits)?, ..known.clone() }, None)));
    }
}

/// The address of the resource that a creation just showed, in the path of `operation` or as the start of it.
/// Nothing, unless the resource's own identifier is among the observations.
pub(super) fn locate(
    generator: &Generator,
    operation: &Operation,
    item: &str,
    observations: &[Observation],
    pool: Option<&Mutex<ValuePool>>,
) -> Option<PathValues> {
    let consumers = &generator.analysis(operation).path_consumers;
    let index = consumers.iter().position(|consumer| consumer.shape.as_deref() == Some(item))?;
    let rate = |seen: &'_ Observation| {
        let affinity = consumers[index].affinity(&seen.label).0;
        let value = (seen.known.is_ours && consumers[index].is_surely(&seen.label, &seen.known.value))
            .then(|| converted(&seen.known.value, &|value| fits_path(generator, operation, index, value)))??;
        let trust = pool.map_or(1.0, |pool| pool.lock().trust(&consumers[index], &seen.label));
        Some((affinity * trust * if value == seen.known.value { 1.0 } else { 0.5 }, value))
    };
    let (_, value, observation) = observations
        .iter()
        .rev()
        .filter_map(|seen| rate(seen).map(|(rating, value)| (rating, value, seen)))
        .max_by(|a, b| a.0.total_cmp(&b.0))?;
    let mut address = vec![None; consumers.len()];
    fill(generator, operation, &mut address, index, observation);
    address[index] = Some((SourcedValue { value, ..observation.known.clone() }, None));
    address[..index].iter().all(Option::is_some).then_some(address)
}
