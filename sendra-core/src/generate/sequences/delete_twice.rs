//! Deletes a thing twice.

use super::{Kit, Series};

pub(super) const SERIES: Series = Series::new("deleteTwice", |family| family.delete.is_some(), steps);

fn steps(kit: &mut Kit) -> Option<()> {
    kit.delete("deletes it")?;
    kit.delete("deletes it a second time")
}
