//! Imagines replies from the document, for requests that are written down before they are sent.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Dice, Draft, Generator, Memory, Purpose, Sighting, Step};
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

    /// The same request about things that are created for it, as in a generated suite. Values outside its path stay.
    pub(crate) fn on_new_things(&self, draft: &Draft) -> Option<Draft> {
        let (operation, strategies) = (self.operation(draft.operation), &self.brief.plan.strategies);
        let nominal = strategies.iter().find(|strategy| strategy.kind == super::StrategyKind::Nominal)?;
        let (memory, sources) = (Mutex::default(), nominal.sources.ranked().observing());
        let mut dice = Dice {
            rng: self.rng(operation, 5, 0),
            sources: &sources,
            memory: Some(&memory),
            lessons: None,
            fullness: 0.0,
        };
        self.imagine_prerequisites(operation, &memory, &mut dice, &mut vec![]);
        let base = self.nominal(operation, &mut dice).ok()?;
        let mut moved = Draft { links: vec![], after: vec![], ..draft.clone() };
        for link in base.links {
            let crate::coverage::Root::Parameter(index) = link.root else { continue };
            if index < operation.path_parameters().len() && draft.known(index).is_some() {
                moved.parameters[index].clone_from(&base.parameters[index]);
                moved.links.push(link);
            }
        }
        Some(moved)
    }

    /// Gives a creation the request that deletes its thing, if the plan allows one.
    pub(crate) fn plan_undo(&self, step: &Arc<Step>, sightings: &[Sighting], dice: &mut Dice) -> Option<()> {
        let family = self.document.family(step.draft.operation).filter(|_| step.created)?;
        let delete = Some(self.operation(family.delete?)).filter(|delete| self.is_planned(delete))?;
        let address = self.locate(delete, &family.item, sightings, dice.memory)?;
        let fullness = std::mem::take(&mut dice.fullness);
        let undo = self.nominal_at(delete, address, dice);
        dice.fullness = fullness;
        let mut undo = Draft { purpose: Purpose::Observe, remark: "cleans up".into(), ..undo.ok()? };
        undo.links.iter_mut().filter(|link| link.known.serial == step.serial).for_each(|link| link.known.source = None);
        step.undo.set(undo).ok()
    }

    /// Imagines creating whatever an operation's path and required references name, and remembers it.
    pub(super) fn imagine_prerequisites(
        &self,
        operation: &Operation,
        memory: &Mutex<Memory>,
        dice: &mut Dice,
        chain: &mut Vec<usize>,
    ) {
        const MOST_STEPS: usize = 8;
        chain.push(operation.index);
        for creator in self.layout(operation).creators.iter().map(|&index| self.operation(index)) {
            if chain.len() <= MOST_STEPS && !chain.contains(&creator.index) {
                self.imagine_prerequisites(creator, memory, dice, chain);
                let mut address = vec![None; creator.path_parameters().len()];
                self.recall_address(creator, &mut address, dice);
                // It is to create its thing, not to replace one.
                address.last_mut().filter(|_| self.document.resource(creator.index).is_item()).map(Option::take);
                if let Ok(draft) = self.nominal_in(creator, address, dice) {
                    let sightings = self.pretend(draft, dice).1;
                    memory.lock().store(sightings);
                }
            }
        }
    }

    /// The planned operations that create what this one needs, parents first.
    pub(super) fn creators(&self, operation: &Operation) -> Vec<usize> {
        let (document, resource) = (&self.document, self.document.resource(operation.index));
        let best = |is_match: &dyn Fn(&Operation) -> bool| {
            let able = document.operations.iter().filter(|other| {
                other.index != operation.index
                    && document.family(other.index).is_some()
                    && is_match(other)
                    && self.is_planned(other)
            });
            able.min_by_key(|other| (other.method != "POST", other.path_parameters().len(), other.path.len()))
                .map(|other| other.index)
        };
        let own_thing = resource.slots.len()
            - usize::from(resource.is_item() && operation.method == "POST" && !resource.slots.is_empty());
        let of_path = resource.slots[..own_thing].iter().filter_map(|slot| {
            best(&|other| document.family(other.index).is_some_and(|family| family.item == slot.shape))
        });
        let body = operation.bodies.first().and_then(|media| media.schema);
        let required = body
            .and_then(|schema| {
                document.schemas.find(schema, &mut |node| Some(&node.required).filter(|names| !names.is_empty()))
            })
            .into_iter()
            .flatten();
        let referred = required
            .filter_map(|name| split_name(name))
            .filter(|(_, member)| member.ends_with("id"))
            .filter_map(|(kind, _)| best(&|other| document.resource(other.index).kinds.first() == Some(&kind)));
        // A PUT or PATCH without a parameter finds its thing by the id in its body.
        let of_body = (resource.slots.is_empty() && self.is_careful(operation))
            .then(|| best(&|other| document.resource(other.index).shape == resource.shape))
            .flatten();
        of_path.chain(referred).chain(of_body).collect()
    }
}
