//! Sends an update with one rule broken, and reads whether the rest of it was applied.

use rand::seq::IndexedRandom;

use super::{Draft, Series, SeriesBuilder};
use crate::exchange::Intent;
use crate::generate::aim;

pub(super) const SERIES: Series = Series {
    checks: &[114],
    ..Series::new("refusedUpdate", |family| family.read.and(family.amend.or(family.replace)).is_some(), steps)
};

fn steps(builder: &mut SeriesBuilder) -> Option<()> {
    let updates: Vec<_> = [builder.family.amend, builder.family.replace].into_iter().flatten().collect();
    let operation = *updates.choose(&mut builder.context.rng)?;
    let (valid, generator) = (builder.update(Some(operation), 1.0)?, builder.generator);
    let analysis = generator.analysis(generator.operation(operation));
    let in_members: Vec<_> = analysis
        .invalid_targets
        .iter()
        .filter(|target| analysis.inputs[target.input].place.starts_with("body."))
        .collect();
    let broken = aim::at(generator, &valid, **in_members.choose(&mut builder.context.rng)?, builder.context)?;
    builder.read("reads it")?;
    builder.add(Draft { intent: Intent::Unknown, ..broken }, "is sent an invalid update");
    builder.read("reads it after the invalid update")
}
