//! Sends the same PUT twice, and reads the thing after each.

use super::{Kit, Series};

pub(super) const SERIES: Series = Series::new("putTwice", |family| family.read.and(family.replace).is_some(), steps);

fn steps(kit: &mut Kit) -> Option<()> {
    let put = kit.update(kit.family.replace, 0.8)?;
    kit.add(put.clone(), "replaces it");
    kit.read("reads it")?;
    kit.add(put, "replaces it with the same again");
    kit.read("reads it after the second PUT")
}
