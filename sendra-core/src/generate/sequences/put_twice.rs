//! Sends the same PUT twice, and reads the resource after each.

use super::{Series, SeriesBuilder};

pub(super) const SERIES: Series = Series::new("putTwice", |family| family.read.and(family.replace).is_some(), steps);

fn steps(builder: &mut SeriesBuilder) -> Option<()> {
    let put = builder.update(builder.family.replace, 0.8)?;
    builder.add(put.clone(), "replaces it");
    builder.read("reads it")?;
    builder.add(put, "replaces it with the same again");
    builder.read("reads it after the second PUT")
}
