//! The inputs of one operation and the valid and invalid targets among them, worked out once.

use super::consumer::Consumer;
use super::input::Input;
use super::ownership::Ownership;
use super::target::{Aim, Target};
use super::{GeneratorConfig, input, mutations, producers};
use crate::coverage::Root;
use crate::exchange::media::Syntax;
use crate::openapi::{Document, Impact, Operation, Parameter, closest_media};
use crate::resources::plain;
use crate::schema::{Direction, Hop, Rule, Types};
use crate::settings::Settings;

pub(crate) struct OperationAnalysis {
    pub inputs: Vec<Input>,
    /// The inputs that are places, by index.
    pub places: Vec<usize>,
    /// What valid requests should reach: boundaries and listed values first.
    pub valid_targets: Vec<Target>,
    /// What mutations should break, spread over the operators.
    pub invalid_targets: Vec<Target>,
    /// The parameters that credentials fill.
    pub reserved: Vec<bool>,
    /// The media types to ask for, where there is a choice.
    pub accepts: Vec<String>,
    /// The name of each input, with its plain spelling.
    pub names: Vec<(String, String)>,
    pub(super) path_consumers: Vec<Consumer>,
    /// The operations that create what it needs.
    pub creators: Vec<usize>,
    /// For a write whose path names nothing: the input that keeps it to certain resources, and so is always sent.
    pub selector: Option<usize>,
}

impl OperationAnalysis {
    pub(super) fn new(
        document: &Document,
        config: &GeneratorConfig,
        operation: &Operation,
        ownership: &Ownership,
    ) -> Self {
        let is_reserved = |parameter: &Parameter| {
            config
                .reserved
                .iter()
                .any(|input| input.eq_ignore_ascii_case(&format!("{} {}", parameter.location.name(), parameter.name)))
        };
        let reserved: Vec<_> = operation.parameters.iter().map(is_reserved).collect();
        let inputs = input::inputs(document, operation, &reserved);
        let names: indexmap::IndexMap<_, _> = inputs
            .iter()
            .filter(|input| input.name.len() > 1)
            .map(|input| (input.name.clone(), plain(&input.name)))
            .collect();
        let successes = operation
            .replies
            .iter()
            .filter(|reply| reply.status.is_some_and(|status| (200..300).any(|code| status.matches(code))));
        let mut accepts: Vec<_> =
            successes.flat_map(|reply| &reply.content).filter(|media| !media.media_type.contains('*')).collect();
        accepts.sort_by_key(|media| media.syntax);
        // Refusals may come in a type of their own, so anything is accepted second.
        let accepts: indexmap::IndexSet<_> =
            accepts.into_iter().map(|media| format!("{}, */*;q=0.1", media.media_type)).collect();
        let accepts: Vec<_> = if accepts.len() > 1 { accepts.into_iter().collect() } else { vec![] };
        let places = (0..inputs.len()).filter(|&index| inputs[index].is_place()).collect();

        let is_selector = |input: &Input| {
            input.media == 0
                && input.types.has(Types::STRING.or(Types::INTEGER))
                && ownership.roles().is_selector(input.root, &input.path())
        };
        let is_own_id = |input: &Input| crate::resources::is_id(&crate::resources::kind(&input.name));
        let selectors = (0..inputs.len())
            .filter(|&index| ownership.impact == Impact::ChangesByInputs && is_selector(&inputs[index]));
        Self {
            selector: selectors.min_by_key(|&index| !is_own_id(&inputs[index])),
            valid_targets: valid_targets(document, operation, &inputs, accepts.len()),
            invalid_targets: invalid_targets(document, &config.settings, operation, &inputs),
            inputs,
            places,
            reserved,
            accepts,
            names: names.into_iter().collect(),
            path_consumers: path_consumers(document, operation),
            creators: producers::creators(document, &config.plan, operation),
        }
    }
}

fn path_consumers(document: &Document, operation: &Operation) -> Vec<Consumer> {
    let consumer = |(parameter, slot): (&crate::openapi::Parameter, &crate::openapi::Slot)| Consumer {
        shape: Some(slot.shape.clone()),
        kinds: slot.kinds.clone(),
        ..Consumer::named(&parameter.name, None)
    };
    operation.parameters.iter().zip(&document.resource(operation.index).slots).map(consumer).collect()
}

fn valid_targets(document: &Document, operation: &Operation, inputs: &[Input], accepts: usize) -> Vec<Target> {
    let schemas = &document.schemas;
    let mut targets = Vec::new();
    for (index, input) in inputs.iter().enumerate() {
        let rules = schemas.rules(&input.site, Direction::Request);
        let is_exact = |rule: &&Rule| {
            matches!(rule, Rule::EnumValue(_) | Rule::Boolean(_))
                || rule.size_limit(&schemas[input.site.node]).is_some()
                || schemas[input.site.node].limits.iter().any(|(own, _)| own == *rule)
        };
        targets.extend(rules.iter().filter(is_exact).map(|rule| Target { input: index, aim: Aim::Exactly(*rule) }));
        let is_null =
            matches!(input.site.route.last(), Some(Hop::Branch(id)) if schemas[*id].types == Some(Types::NULL));
        targets.extend(
            (input.is_place() || !rules.is_empty())
                .then_some(Target { input: index, aim: Aim::Present })
                .filter(|_| !(is_null && input.as_text)),
        );
    }
    targets.sort_by_key(|target| matches!(target.aim, Aim::Present));
    let is_distinct = |&media: &usize| {
        closest_media(&operation.bodies, &operation.bodies[media].media_type).is_none_or(|(first, _)| first == media)
    };
    let media =
        (1..operation.bodies.len()).filter(|_| input::sends_body(operation)).filter(is_distinct).map(Aim::Media);
    targets.extend(media.chain((1..accepts).map(Aim::Accept)).map(|aim| Target { input: 0, aim }));
    targets
}

fn invalid_targets(document: &Document, settings: &Settings, operation: &Operation, inputs: &[Input]) -> Vec<Target> {
    let schemas = &document.schemas;
    let operators: Vec<_> = mutations::OPERATORS
        .iter()
        .filter(|operator| settings.mutation.violations && settings.is_on("mutation", operator.name))
        .collect();
    let mut ranked = Vec::new();
    let mut taken = vec![0; operators.len()];
    let is_readable = |input: &Input| {
        input.root != Root::Body
            || (!operation.body_is_ignored
                && (operation.bodies[input.media].syntax != Syntax::Plain || input.is_root()))
    };
    for (index, input) in inputs.iter().enumerate().filter(|(_, input)| is_readable(input)) {
        let rules =
            schemas.rules(&input.site, Direction::Request).into_iter().map(Some).chain(input.is_root().then_some(None));
        for (rule, (position, operator)) in
            rules.flat_map(|rule| operators.iter().enumerate().map(move |operator| (rule, operator)))
        {
            if (operator.aims_at)(&mutations::MutationSite { operation, input, node: &schemas[input.site.node], rule })
            {
                taken[position] += 1;
                // Each operator gets its first turn before any gets its second. Boundaries and lists come sooner.
                ranked.push((
                    taken[position] * if operator.goes_first { 1 } else { 3 },
                    Target { input: index, aim: Aim::Break(operator, rule) },
                ));
            }
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, target)| target).collect()
}
