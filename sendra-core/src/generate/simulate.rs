//! Simulates replies from the document, for requests that are written to a file before they are sent.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Context, Draft, Generator, Observation, Step, extract_values, undo};
use crate::exchange::Headers;
use crate::openapi::{LinkSource, Operation};
use crate::resources::{identifier, is_envelope_key, is_id, kind, plain, split_name};
use crate::schema::{Direction, Hop, Maker, Types};
use crate::text::json::pointer_steps;

/// Sets the value at a JSON Pointer, and makes the objects and one-item lists that lead to it.
fn put_at(mut place: &mut Value, pointer: &str, value: Value) {
    for step in pointer_steps(pointer) {
        if step == "0" {
            *place = json!([null]);
            place = &mut place[0];
        } else {
            if !place.is_object() {
                *place = json!({});
            }
            place = &mut place[step];
        }
    }
    *place = value;
}

/// A reply with every identifier that the document promises, or else with an `id`.
fn simulated_reply<'a>(generator: &'a Generator, operation: &Operation) -> &'a Value {
    generator.simulated[operation.index].get_or_init(|| {
        let (schemas, mut rng, mut unadvised) =
            (&generator.document.schemas, generator.rng(operation, usize::MAX, 0), ());
        let schema = [201, 200, 202].into_iter().find_map(|status| {
            operation.reply(status).filter(|(_, reply)| reply.status.is_some())?.1.content.first()?.schema
        });
        let mut reply = json!({});
        let is_telling = |name: &str| identifier(&plain(name)).is_some() || split_name(name).is_some();
        let sites = schema.into_iter().flat_map(|schema| schemas.sites(schema, Direction::Response));
        for site in sites.filter(|site| {
            site.depth() <= 3
                && matches!(site.route.last(), Some(Hop::Member(name)) if is_telling(name) || name == "data")
        }) {
            let mut maker = Maker::new(schemas, &mut rng, &mut unadvised);
            (maker.direction, maker.lenient) = (Direction::Response, true);
            let names: Option<Vec<_>> = site
                .route
                .iter()
                .filter(|hop| hop.branch().is_none())
                .map(|hop| if let Hop::Member(name) = hop { Some(name) } else { None })
                .collect();
            let value = if schemas.declared_types(site.node).has(Types::OBJECT) {
                Some(json!({}))
            } else {
                maker.make(site.node, None)
            };
            if let Some((names, value)) = names.zip(value) {
                let slot = names.into_iter().try_fold(&mut reply, |parent, name| {
                    (parent.is_object() || parent.is_null()).then(|| &mut parent[name])
                });
                if let Some(slot) = slot {
                    *slot = value.clone();
                }
            }
        }
        let subject = &generator.document.conduct(operation.index).subject;
        let has_one_member =
            schema.and_then(|id| schemas.find(id, &mut |node| (node.properties.len() == 1).then_some(()))).is_some();
        let mut item = &mut reply;
        while let Some(members) = item.as_object().filter(|members| !members.keys().any(|name| is_telling(name))) {
            let is_content = |name: &str| has_one_member || is_envelope_key(name) || kind(name) == *subject;
            let content = members.iter().find(|(name, inner)| inner.is_object() && is_content(name));
            let Some(name) = content.map(|(name, _)| name.clone()) else { break };
            item = &mut item[name];
        }
        let promises_none = item.as_object().is_some_and(|members| !members.keys().any(|name| is_telling(name)));
        if promises_none && !supplies_its_id(generator, operation) {
            let family = generator.document.family(operation.index);
            let reader = family
                .and_then(|family| family.read.or(family.delete).or(family.replace))
                .and_then(|reader| generator.operation(reader).path_parameters().last());
            item["id"] = reader
                .and_then(|parameter| Maker::new(schemas, &mut rng, &mut unadvised).make(parameter.schema, None))
                .unwrap_or(1.into());
        }
        for link in operation.replies.iter().flat_map(|reply| &reply.links) {
            if let (LinkSource::Body(pointer), Some(value)) =
                (&link.source, simulated_parameter(generator, link, &mut rng))
            {
                put_at(&mut reply, pointer, value);
            }
        }
        reply
    })
}

/// Whether a creation must name its resource by an id, which is then surer than one that a reply might hold.
fn supplies_its_id(generator: &Generator, operation: &Operation) -> bool {
    let Some(schema) = operation.bodies.first().and_then(|media| media.schema) else { return false };
    let requires_id = |node: &crate::schema::Node| node.required.iter().any(|name| is_id(&plain(name)));
    let is_accepted_for_later = operation.names_status(202);
    is_accepted_for_later
        && generator.document.schemas.find(schema, &mut |node| requires_id(node).then_some(())).is_some()
}

/// A value for the parameter that a link fills.
fn simulated_parameter(
    generator: &Generator,
    link: &crate::openapi::Link,
    rng: &mut crate::schema::Rng,
) -> Option<Value> {
    let parameters = &generator.document.operation(&link.operation)?.parameters;
    let schema = parameters.iter().find(|parameter| parameter.name == link.parameter)?.schema;
    Maker::new(&generator.document.schemas, rng, &mut ()).make(schema, None)
}

/// A draft as if it had been accepted.
pub(super) fn simulate(generator: &Generator, draft: Draft, context: &mut Context) -> (Arc<Step>, Vec<Observation>) {
    let operation = generator.operation(draft.operation);
    let status = [201, 202].into_iter().find(|status| operation.names_status(*status)).unwrap_or(200);
    // Only an invented name makes a write to a resource's own path a creation for certain.
    let created = extract_values::has_created(
        &generator.document,
        &draft,
        if generator.document.resource(operation.index).is_item() { 200 } else { status },
        None,
    );
    let step = Step::new(draft, status, Duration::ZERO, created);
    let has_body = operation.reply(status).is_some_and(|(_, reply)| !reply.content.is_empty());
    let has_location = !has_body
        && operation
            .reply(status)
            .is_some_and(|(_, reply)| reply.headers.iter().any(|header| header.name.eq_ignore_ascii_case("location")));
    let observations = if created {
        let mut headers: Headers = has_location.then_some(("location", "/1")).into_iter().collect();
        for link in operation.reply(status).iter().flat_map(|(_, reply)| &reply.links) {
            if let (LinkSource::Header(name), Some(value)) =
                (&link.source, simulated_parameter(generator, link, &mut context.rng))
            {
                headers.set_default(name, &crate::text::json::text(&value));
            }
        }
        extract_values::observe(
            &generator.document,
            &step,
            (!has_location).then(|| simulated_reply(generator, operation)),
            &headers,
        )
    } else {
        vec![]
    };
    undo::plan_undo(generator, &step, &observations, context);
    (step, observations)
}
