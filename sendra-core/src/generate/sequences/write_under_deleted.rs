//! Deletes a thing, and writes to a path under it.

use super::{Kit, Series};

pub(super) const SERIES: Series =
    Series::new("writeUnderDeleted", |family| family.delete.is_some() && !family.children.is_empty(), steps);

fn steps(kit: &mut Kit) -> Option<()> {
    let write = kit.children(false, 1).pop()?;
    kit.delete("deletes it")?;
    kit.send(Some(write), "writes under something deleted")
}
