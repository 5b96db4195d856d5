//! Reads a thing, deletes it, and reads it and what lay under it again.

use super::{Kit, Series};

pub(super) const SERIES: Series =
    Series::new("readAfterDelete", |family| family.read.and(family.delete).is_some(), steps);

fn steps(kit: &mut Kit) -> Option<()> {
    kit.read("reads it")?;
    kit.delete("deletes it")?;
    kit.read("reads it after its deletion")?;
    for child in kit.children(true, 4) {
        kit.send(Some(child), "reads under something deleted");
    }
    Some(())
}
