//! Reads a resource, deletes it, and reads it and what lay under it again.

use super::{Series, SeriesBuilder};

pub(super) const SERIES: Series =
    Series::new("readAfterDelete", |family| family.read.and(family.delete).is_some(), steps);

fn steps(builder: &mut SeriesBuilder) -> Option<()> {
    builder.read("reads it")?;
    builder.delete("deletes it")?;
    builder.read("reads it after its deletion")?;
    for child in builder.children(true, 4) {
        builder.send(Some(child), "reads under something deleted");
    }
    Some(())
}
