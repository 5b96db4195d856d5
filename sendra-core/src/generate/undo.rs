//! Plans the request that deletes what a creation made.

use std::sync::Arc;

use super::{Context, Draft, Generator, Observation, Step, nominal, path_values};
use crate::exchange::Intent;

/// Gives a creation the request that deletes its resource, if the plan allows one.
pub(crate) fn plan_undo(
    generator: &Generator,
    step: &Arc<Step>,
    observations: &[Observation],
    context: &mut Context,
) -> Option<()> {
    let family = generator.document.family(step.draft.operation).filter(|_| step.created)?;
    let delete = Some(generator.operation(family.delete?)).filter(|delete| generator.is_planned(delete))?;
    let address = path_values::locate(generator, delete, &family.item, observations, context.pool)?;
    let optional_chance = std::mem::take(&mut context.optional_chance);
    let undo = nominal::generate_at(generator, delete, address, context);
    context.optional_chance = optional_chance;
    let mut undo = Draft { intent: Intent::Unknown, remark: "cleans up".into(), ..undo.ok()? };
    for link in undo.links.iter_mut().filter(|link| link.known.serial == step.serial) {
        link.known.source = None;
    }
    step.undo.set(undo).ok()
}
