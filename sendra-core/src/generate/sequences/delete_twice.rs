//! Deletes a resource twice.

use super::{Series, SeriesBuilder};

pub(super) const SERIES: Series = Series::new("deleteTwice", |family| family.delete.is_some(), steps);

fn steps(builder: &mut SeriesBuilder) -> Option<()> {
    builder.delete("deletes it")?;
    builder.delete("deletes it a second time")
}
