//! Patches one member, and reads whether the others stayed.

use rand::seq::IteratorRandom;

use super::{Series, SeriesBuilder};

pub(super) const SERIES: Series =
    Series { checks: &[119], ..Series::new("patchOneField", |family| family.read.and(family.amend).is_some(), steps) };

fn steps(builder: &mut SeriesBuilder) -> Option<()> {
    let (mut patch, full) = (builder.update(builder.family.amend, 0.0)?, builder.update(builder.family.amend, 1.0)?);
    let members = full
        .body
        .as_ref()?
        .1
        .as_object()?
        .iter()
        .filter(|(name, _)| full.link_at(crate::coverage::Root::Body, &[name.as_str().into()]).is_none());
    let (name, value) = members.choose(&mut builder.context.rng)?;
    patch.body.as_mut()?.1.as_object_mut()?.entry(name).or_insert(value.clone());
    builder.read("reads it")?;
    builder.add(patch, "patches one member");
    builder.read("reads it after the patch")
}
