//! Fills one parameter or one body of a draft with values from the plan's sources.

use super::input::Input;
use super::path_values::PathValues;
use super::value_sources::ValuePicker;
use super::{Context, Draft, Generator, input, path_values};
use crate::coverage::Root;
use crate::schema::{Id, Maker};
use crate::text::Key;

pub(super) fn address_of(generator: &Generator, draft: &Draft) -> PathValues {
    (0..generator.operation(draft.operation).path_parameters().len())
        .map(|index| draft.known(index).map(|known| (known, None)))
        .collect()
}

/// Runs `work` with a maker that asks the plan's sources, and keeps the links to what they gave.
pub(super) fn with_maker<T>(
    generator: &Generator,
    draft: &mut Draft,
    root: Root,
    media: usize,
    context: &mut Context,
    work: impl FnOnce(&mut Maker, Id) -> T,
) -> T {
    let operation = generator.operation(draft.operation);
    let examples = if let Root::Parameter(index) = root {
        &operation.parameters[index].examples
    } else {
        &operation.bodies[media].examples
    };
    let scope = context
        .pool
        .map(|_| path_values::scope_of(generator, operation, &address_of(generator, draft)))
        .unwrap_or_default();
    let mut picker = ValuePicker {
        generator,
        operation,
        root,
        examples,
        sources: context.sources,
        pool: context.pool,
        hints: context.hints.as_deref(),
        scope: &scope,
        links: vec![],
        origin: None,
    };
    let (schema, as_text) = input::schema_of(operation, root, media);
    let mut maker = Maker::new(&generator.document.schemas, &mut context.rng, &mut picker);
    (maker.optional_chance, maker.as_text) = (context.optional_chance, as_text);
    let result = work(&mut maker, schema);
    draft.links.append(&mut picker.links);
    draft.origins.extend(picker.origin.map(|origin| (root, origin)));
    result
}

/// Makes sure that a draft has a value at an input, and gives the path to it.
pub(crate) fn ensure_value_at(
    generator: &Generator,
    draft: &mut Draft,
    input: &Input,
    context: &mut Context,
) -> Option<Vec<Key>> {
    let operation = generator.operation(draft.operation);
    let is_other_schema = |media: usize| {
        operation.bodies[media].schema != operation.bodies[input.media].schema
            || operation.bodies[media].syntax != operation.bodies[input.media].syntax
    };
    if input.root == Root::Body && draft.body.as_ref().is_some_and(|(media, _)| is_other_schema(*media)) {
        draft.body = None;
    }
    let (old, media) = (draft.root(input.root).cloned(), draft.body.as_ref().map_or(input.media, |(media, _)| *media));
    let (value, path) = with_maker(generator, draft, input.root, media, context, |maker, schema| match old {
        Some(mut value) => maker.extend(&mut value, &[schema], &input.site.route).map(|path| (value, path)),
        None if input.site.route.is_empty() => Some((maker.make(schema, None)?, vec![])),
        None => Some((maker.make(schema, Some(&input.site.route))?, maker.reached.take()?)),
    })?;
    match input.root {
        Root::Parameter(index) => draft.parameters[index] = Some(value),
        _ => draft.body = Some((media, value)),
    }
    draft.at(input.root, &path).is_some().then_some(path)
}
