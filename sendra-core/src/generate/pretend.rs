//! Imagines replies from the document, for requests that are written down before they are sent.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Dice, Draft, Generator, Sighting, Step};
use crate::openapi::{IDENTIFIERS, Operation, plain, split_name};
use crate::schema::{Direction, Hop, Maker, Types};

impl Generator {
    /// A reply with every identifier that the document promises, or else with an `id`.
    fn imagined_reply(&self, operation: &Operation) -> &Value {
        self.imagined[operation.index].get_or_init(|| {
            let (schemas, mut rng, mut unadvised) = (&self.document.schemas, self.rng(operation, usize::MAX, 0), ());
            let schema = [201, 200, 202].into_iter().find_map(|status| {
                operation.reply(status).filter(|(_, reply)| reply.status.is_some())?.1.content.first()?.schema
            });
            let mut reply = json!({});
            let is_telling = |name: &str| IDENTIFIERS.contains(&plain(name).as_str()) || split_name(name).is_some();
            let sites = schema.into_iter().flat_map(|schema| schemas.sites(schema, Direction::Response));
            for site in sites.filter(|site| {
                site.depth() <= 2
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
                    slot.into_iter().for_each(|slot| *slot = value.clone());
                }
            }
            let thing =
                if reply["data"].is_object() && reply.get("id").is_none() { &mut reply["data"] } else { &mut reply };
            if thing.as_object().is_some_and(|members| !members.keys().any(|name| is_telling(name))) {
                let family = self.document.family(operation.index);
                let reader = family
                    .and_then(|family| family.read.or(family.delete).or(family.replace))
                    .and_then(|reader| self.operation(reader).path_parameters().last());
                thing["id"] = reader
                    .and_then(|parameter| Maker::new(schemas, &mut rng, &mut unadvised).make(parameter.schema, None))
                    .unwrap_or(1.into());
            }
            reply
        })
    }

    /// A draft as if it had been accepted.
    pub(super) fn pretend(&self, draft: Draft, dice: &mut Dice) -> (Arc<Step>, Vec<Sighting>) {
        let operation = self.operation(draft.operation);
        let status = [201, 202].into_iter().find(|status| operation.names_status(*status)).unwrap_or(200);
        // Only an invented name makes a write to a thing's own path a creation for certain.
        let created = self.has_created(
            &draft,
            if self.document.resource(operation.index).is_item() { 200 } else { status },
            None,
        );
        let step = Step::new(draft, status, Duration::ZERO, created);
        let has_body = operation.reply(status).is_some_and(|(_, reply)| !reply.content.is_empty());
        let has_location = !has_body
            && operation.reply(status).is_some_and(|(_, reply)| {
                reply.headers.iter().any(|header| header.name.eq_ignore_ascii_case("location"))
            });
        let sightings = if created {
            self.observe(&step, (!has_location).then(|| self.imagined_reply(operation)), has_location.then_some("/1"))
        } else {
            vec![]
        };
        self.plan_undo(&step, &sightings, dice);
        (step, sightings)
    }
}
