//! Generates drafts that keep to the document, and so should be accepted.

use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::Value;

use super::draft::Link;
use super::fill::with_maker;
use super::path_values::PathValues;
use super::{Context, Draft, Generator, NOTHING_OF_ITS_OWN, fill, input, path_values, wire};
use crate::coverage::Root;
use crate::exchange::Intent;
use crate::exchange::media::Syntax;
use crate::openapi::Operation;
use crate::schema::{Schemas, Types};

/// A valid request. Where the schemas contradict themselves, one that comes close, and is not said to be valid.
pub(crate) fn generate(generator: &Generator, operation: &Operation, context: &mut Context) -> Result<Draft, String> {
    generate_at(generator, operation, vec![None; operation.path_parameters().len()], context)
}

/// As [`generate`], with some of the path given.
pub(super) fn generate_at(
    generator: &Generator,
    operation: &Operation,
    mut given: PathValues,
    context: &mut Context,
) -> Result<Draft, String> {
    path_values::recall_address(generator, operation, &mut given, context);
    generate_in(generator, operation, given, context)
}

/// As [`generate_at`], with the rest of the path invented.
pub(super) fn generate_in(
    generator: &Generator,
    operation: &Operation,
    given: PathValues,
    context: &mut Context,
) -> Result<Draft, String> {
    const ATTEMPTS: usize = 5;
    let (mut cause, optional_chance) = (String::new(), context.optional_chance);
    let mut address = given;
    for attempt in 1..=ATTEMPTS {
        context.optional_chance = if attempt > 2 { 0.0 } else { optional_chance };
        let built = build(generator, operation, address.clone(), context, attempt == ATTEMPTS);
        context.optional_chance = optional_chance;
        match built {
            Ok(draft) if wire::request(&generator.document, &draft, "").is_none() => {
                cause = "HTTP cannot carry the values that its parameters need".into();
            }
            // A suite writes the cases of such an operation down as skipped.
            Ok(draft) if generator.spares_existing_data(&draft) || generator.hazard(operation, false).is_some() => {
                return Ok(draft);
            }
            Ok(draft) => {
                cause = NOTHING_OF_ITS_OWN.into();
                if generator.is_kept_to_own_data(operation) && !generator.ownership(operation).is_anchored(&draft) {
                    path_values::point_at_nothing(generator, operation, &mut address, &mut context.rng);
                }
            }
            Err(why) => cause = why,
        }
    }
    Err(cause)
}

fn build(
    generator: &Generator,
    operation: &Operation,
    address: PathValues,
    context: &mut Context,
    lenient: bool,
) -> Result<Draft, String> {
    let (analysis, intent) =
        (generator.analysis(operation), if lenient { Intent::Pushing } else { Intent::Acceptable });
    let mut draft = Draft {
        operation: operation.index,
        parameters: vec![None; operation.parameters.len()],
        intent,
        ..Draft::default()
    };
    set_address(&mut draft, address);
    for (index, parameter) in operation.parameters.iter().enumerate().filter(|(index, _)| !analysis.reserved[*index]) {
        let advice = context
            .hints
            .as_ref()
            .and_then(|hints| hints.should_send(&parameter.name, &mut context.rng))
            .or(generator.has_entry(operation, &parameter.name).then(|| context.rng.random()).filter(|wanted| *wanted));
        if draft.parameters[index].is_none()
            && (parameter.required || advice.unwrap_or_else(|| context.rng.random_bool(context.optional_chance)))
        {
            draft.parameters[index] =
                with_maker(generator, &mut draft, Root::Parameter(index), 0, context, |maker, schema| {
                    maker.lenient = lenient;
                    maker.make(schema, None)
                });
            if parameter.required && draft.parameters[index].is_none() {
                return Err(format!("no value keeps the schema of `{}`", parameter.name));
            }
        }
    }
    if input::sends_body(operation)
        && (operation.body_required || context.optional_chance == 0.0 || context.rng.random_ratio(19, 20))
    {
        let media = if context.optional_chance > 0.0 && context.rng.random_ratio(1, 8) {
            context.rng.random_range(0..operation.bodies.len())
        } else {
            0
        };
        let value = with_maker(generator, &mut draft, Root::Body, media, context, |maker, schema| {
            maker.lenient = lenient;
            maker.make(schema, None)
        });
        draft.body = value.map(|value| (media, shaped(generator, operation, media, value)));
        if operation.body_required && draft.body.is_none() {
            return Err("no value keeps the schema of its body, or it requires itself without end".into());
        }
    }
    if let Some(input) = analysis.selector {
        fill::ensure_value_at(generator, &mut draft, &analysis.inputs[input], context);
    }
    draft.accept = analysis
        .accepts
        .first()
        .filter(|_| context.rng.random_ratio(3, 4))
        .or_else(|| analysis.accepts.choose(&mut context.rng))
        .cloned();
    draft.drop_stale_links();
    Ok(draft)
}

/// A body that the document says nothing about is most likely an object.
fn shaped(generator: &Generator, operation: &Operation, media: usize, value: Value) -> Value {
    let media = &operation.bodies[media];
    let is_free = media.schema.is_none_or(|schema| generator.document.schemas.declared_types(schema) == Types::NONE);
    let empty = Value::Object(Default::default());
    let is_allowed = || {
        generator
            .document
            .schemas
            .check(
                media.schema.unwrap_or(Schemas::ANY),
                &empty,
                crate::schema::Mode::new(crate::schema::Direction::Request),
            )
            .valid
    };
    if is_free
        && media.syntax != Syntax::Plain
        && value.as_str().is_some_and(|text| text.starts_with("zq"))
        && is_allowed()
    {
        empty
    } else {
        value
    }
}

pub(super) fn set_address(draft: &mut Draft, address: PathValues) {
    for (index, (known, choice)) in address.into_iter().enumerate().filter_map(|(index, found)| Some((index, found?))) {
        draft.links.retain(|link| link.root != Root::Parameter(index));
        draft.parameters[index] = Some(known.value.clone());
        draft.links.push(Link { root: Root::Parameter(index), path: vec![], known, choice });
    }
}

/// A request that was accepted, made fit to be sent again. Nothing, if what it was about is gone.
pub(crate) fn repeat(generator: &Generator, accepted: &Draft, context: &mut Context) -> Option<Draft> {
    let operation = generator.operation(accepted.operation);
    let mut draft = Draft { remark: String::new(), touched: vec![], intent: Intent::Acceptable, ..accepted.clone() };
    for link in &mut draft.links {
        link.choice = None;
    }
    if !operation.is_safe() {
        draft.refresh(&mut context.rng);
    }
    draft.links.iter().all(|link| link.known.is_alive()).then_some(draft)
}
