//! Patches one member, and reads whether the others stayed.

use rand::seq::IteratorRandom;

use super::{Kit, Series};

pub(super) const SERIES: Series =
    Series { checks: &[119], ..Series::new("patchOneField", |family| family.read.and(family.amend).is_some(), steps) };

fn steps(kit: &mut Kit) -> Option<()> {
    let (mut patch, full) = (kit.update(kit.family.amend, 0.0)?, kit.update(kit.family.amend, 1.0)?);
    let members = full
        .body
        .as_ref()?
        .1
        .as_object()?
        .iter()
        .filter(|(name, _)| full.link_at(crate::coverage::Root::Body, &[name.as_str().into()]).is_none());
    let (name, value) = members.choose(&mut kit.dice.rng)?;
    patch.body.as_mut()?.1.as_object_mut()?.entry(name).or_insert(value.clone());
    kit.read("reads it")?;
    kit.add(patch, "patches one member");
    kit.read("reads it after the patch")
}
