//! What must be created before a request, and deleted after it.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Dice, Draft, Generator, Memory, Purpose, Sighting, Sources, Step};
use crate::openapi::{Impact, Operation};
use crate::resources::split_name;
use crate::schema::Rng;

impl Generator {
    /// Dice whose memory holds what imagined creations would show.
    pub(super) fn prepared_dice<'a>(
        &self,
        operation: &Operation,
        rng: Rng,
        sources: &'a Sources,
        memory: &'a Mutex<Memory>,
    ) -> Dice<'a> {
        let mut dice = Dice { rng, sources, memory: Some(memory), lessons: None, fullness: 0.0 };
        self.imagine_prerequisites(operation, memory, &mut dice, &mut vec![]);
        dice
    }

    /// The same request about things that are created for it, as in a generated suite. Values outside its path stay.
    pub(crate) fn on_new_things(&self, draft: &Draft) -> Option<Draft> {
        let (operation, strategies) = (self.operation(draft.operation), &self.brief.plan.strategies);
        let nominal = strategies.iter().find(|strategy| strategy.kind == super::StrategyKind::Nominal)?;
        let (memory, sources) = (Mutex::new(Memory::imagined()), nominal.sources.ranked().observing());
        let mut dice = self.prepared_dice(operation, self.rng(operation, 5, 0), &sources, &memory);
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
    fn imagine_prerequisites(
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
                    && !document.conduct(other.index).removes
                    && (other.method != "POST"
                        || !matches!(document.conduct(other.index).impact, Impact::Reads | Impact::ChangesByInputs))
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
        // A write without a parameter in its path finds its resources by the ids among its inputs.
        let conduct = document.conduct(operation.index);
        let is_its_kind = |other: &Operation| document.resource(other.index).kinds.first() == Some(&conduct.subject);
        let of_body = (conduct.impact == Impact::ChangesByInputs).then(|| best(&is_its_kind)).flatten();
        of_path.chain(referred).chain(of_body).collect()
    }
}
