//! Deletes a resource, and writes to a path under it.

use super::{Series, SeriesBuilder};

pub(super) const SERIES: Series =
    Series::new("writeUnderDeleted", |family| family.delete.is_some() && !family.children.is_empty(), steps);

fn steps(builder: &mut SeriesBuilder) -> Option<()> {
    let write = builder.children(false, 1).pop()?;
    builder.delete("deletes it")?;
    builder.send(Some(write), "writes under something deleted")
}
