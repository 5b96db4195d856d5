//! Puts fuzz values into a draft.

use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::Value;

use super::fuzz_values::{FuzzEntry, LIST, Medium};
use super::input::Input;
use super::{Context, Draft, FuzzValue, Generator, aim, fill, wire};
use crate::exchange::Intent;
use crate::exchange::media::Syntax;
use crate::openapi::{Location, Operation, RAW};
use crate::schema::{Direction, Mode, Rng, Types};
use crate::text::json::brief;

fn suits(generator: &Generator, operation: &Operation, input: &Input, entry: &FuzzEntry) -> bool {
    let in_url = input.parameter(operation).map_or_else(
        || operation.bodies[input.media].syntax == Syntax::Form,
        |parameter| matches!(parameter.location, Location::Path | Location::Query),
    );
    let travels = match entry.medium {
        Medium::Anywhere => !input.as_text || entry.value.is_array() || crate::text::json::is_scalar(&entry.value),
        Medium::Json => !input.as_text,
        Medium::Url => input.as_text && in_url,
    };
    let format = || generator.document.schemas.find_in_any(input.site.node, &mut |node| node.format.as_deref());
    travels
        && (input.types.has(entry.types) || input.types == Types::NONE)
        && (entry.formats.is_empty() || format().is_some_and(|format| entry.formats.contains(&format)))
}

/// Whether the schema lets a value through. Raw text counts if its place has no rule beyond the type.
fn admits(generator: &Generator, input: &Input, value: &Value) -> bool {
    let raw = value.as_str().and_then(|text| text.strip_prefix(RAW)).map(|raw| match raw.as_bytes().first() {
        Some(b'"' | b'%') => "é".into(),
        Some(b'{') => serde_json::json!({"a": "a"}),
        Some(b'[') => serde_json::json!(["a"]),
        _ => Value::from(1e29),
    });
    generator
        .document
        .schemas
        .check(input.site.outer, raw.as_ref().unwrap_or(value), Mode { formats: true, ..Mode::new(Direction::Request) })
        .valid
}

/// A fuzz value for an input. Those of its format, and those early in the list, come up most.
fn draw(
    generator: &Generator,
    operation: &Operation,
    input: &Input,
    only_valid: bool,
    is_new: &dyn Fn(FuzzValue) -> bool,
    rng: &mut Rng,
) -> Option<FuzzValue> {
    let mut suitable: Vec<_> =
        (0..LIST.len()).filter(|&index| suits(generator, operation, input, &LIST[index])).collect();
    suitable.sort_by_key(|&index| LIST[index].formats.is_empty());
    let drawn = (0..6).filter_map(|_| suitable.get((rng.random::<f64>().powi(3) * suitable.len() as f64) as usize));
    drawn
        .map(|&index| FuzzValue(index))
        .find(|&fuzz_value| is_new(fuzz_value) && (!only_valid || admits(generator, input, &LIST[fuzz_value.0].value)))
}

/// A place and a fuzz value for it that have not been tried together. Shallow places come up most.
pub(crate) fn draw_value(
    generator: &Generator,
    operation: &Operation,
    only_valid: bool,
    is_new: &dyn Fn(usize, FuzzValue) -> bool,
    rng: &mut Rng,
) -> Option<(usize, FuzzValue)> {
    let analysis = generator.analysis(operation);
    (0..4).find_map(|_| {
        let input = *analysis.places.get((rng.random::<f64>().powf(1.5) * analysis.places.len() as f64) as usize)?;
        Some((
            input,
            draw(
                generator,
                operation,
                &analysis.inputs[input],
                only_valid,
                &|fuzz_value| is_new(input, fuzz_value),
                rng,
            )?,
        ))
    })
}

/// The places that a fuzz value suits, with their names.
pub(crate) fn places_for<'a>(
    generator: &'a Generator,
    operation: &'a Operation,
    fuzz_value: FuzzValue,
) -> impl Iterator<Item = (usize, &'a str)> {
    let analysis = generator.analysis(operation);
    analysis
        .places
        .iter()
        .filter(move |&&input| suits(generator, operation, &analysis.inputs[input], &LIST[fuzz_value.0]))
        .map(|&input| (input, analysis.inputs[input].name.as_str()))
}

/// `base` with one fuzz value in each of these places, or in as many as can be reached and sent.
pub(crate) fn with_values(
    generator: &Generator,
    base: &Draft,
    fuzz_values: &[(usize, FuzzValue)],
    context: &mut Context,
) -> Option<Draft> {
    let inputs = &generator.analysis(generator.operation(base.operation)).inputs;
    let mut draft = Draft { intent: Intent::Pushing, ..base.clone() };
    let reached: Vec<_> = fuzz_values
        .iter()
        .filter_map(|&(input, fuzz_value)| {
            Some((&inputs[input], fuzz_value, fill::ensure_value_at(generator, &mut draft, &inputs[input], context)?))
        })
        .collect();
    for (input, fuzz_value, path) in reached {
        let value = &LIST[fuzz_value.0].value;
        // Behind an invented word, text still does its harm and can name nothing.
        let disguised = value
            .as_str()
            .filter(|text| !text.starts_with(RAW))
            .map(|text| format!("{}{text}", crate::schema::word(&mut context.rng)).into());
        if aim::put(generator, &mut draft, input, path.clone(), value.clone())
            .or_else(|| aim::put(generator, &mut draft, input, path, disguised?))
            .is_some()
        {
            draft.remark = if draft.remark.is_empty() {
                format!("survives {} as {}", crate::text::cut(&brief(value).replace(RAW, ""), 40), input.place)
            } else {
                "survives several awkward values".into()
            };
        }
    }
    draft.drop_stale_links();
    (!draft.remark.is_empty() && wire::request(&generator.document, &draft, "").is_some()).then_some(draft)
}

/// One fuzz value in a handful of the places that admit it, so that one request tries them all.
pub(crate) fn draw_for_many_inputs(
    generator: &Generator,
    operation: &Operation,
    fuzz_value: FuzzValue,
    rng: &mut Rng,
) -> Vec<(usize, FuzzValue)> {
    const MAX_PLACES: usize = 6;
    let inputs = &generator.analysis(operation).inputs;
    let is_free = |input: &Input| {
        input.parameter(operation).is_none_or(|parameter| parameter.location != Location::Path)
            && input.site.depth() + usize::from(input.root != crate::coverage::Root::Body) > 0
    };
    let admitting: Vec<_> = places_for(generator, operation, fuzz_value)
        .map(|(input, _)| input)
        .filter(|&input| is_free(&inputs[input]) && admits(generator, &inputs[input], &LIST[fuzz_value.0].value))
        .collect();
    admitting.sample(rng, MAX_PLACES).map(|&input| (input, fuzz_value)).collect()
}

/// One fuzz value, or now and then several.
pub(crate) fn fuzz(generator: &Generator, base: &Draft, context: &mut Context) -> Option<Draft> {
    let operation = generator.operation(base.operation);
    (0..4).find_map(|_| {
        let count = if context.rng.random_ratio(1, 4) { 5 } else { 1 };
        let fuzz_values: Vec<_> = (0..count)
            .filter_map(|_| draw_value(generator, operation, false, &|_, _| true, &mut context.rng))
            .collect();
        with_values(generator, base, &fuzz_values, context)
    })
}
