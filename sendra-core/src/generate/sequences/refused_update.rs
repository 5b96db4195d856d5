//! Sends an update with one thing broken, and reads whether the rest of it was applied.

use rand::seq::IndexedRandom;

use super::{Draft, Kit, Purpose, Series};

pub(super) const SERIES: Series = Series {
    checks: &[114],
    ..Series::new("refusedUpdate", |family| family.read.and(family.amend.or(family.replace)).is_some(), steps)
};

fn steps(kit: &mut Kit) -> Option<()> {
    let updates: Vec<_> = [kit.family.amend, kit.family.replace].into_iter().flatten().collect();
    let operation = *updates.choose(&mut kit.dice.rng)?;
    let (valid, generator) = (kit.update(Some(operation), 1.0)?, kit.generator);
    let layout = generator.layout(generator.operation(operation));
    let in_members: Vec<_> =
        layout.breaks.iter().filter(|target| layout.spots[target.spot].place.starts_with("body.")).collect();
    let broken = generator.aimed(&valid, **in_members.choose(&mut kit.dice.rng)?, kit.dice)?;
    kit.read("reads it")?;
    kit.add(Draft { purpose: Purpose::Observe, ..broken }, "is sent an invalid update");
    kit.read("reads it after the invalid update")
}
