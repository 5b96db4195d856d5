//! Reads a resource in every way, then once more.

use super::{Series, SeriesBuilder};

pub(super) const SERIES: Series = Series::new("safeGet", |family| family.read.is_some(), steps);

fn steps(builder: &mut SeriesBuilder) -> Option<()> {
    builder.read("reads it")?;
    let with_options = builder.draft(builder.family.read, 1.0)?;
    builder.add(with_options, "reads it with every option");
    builder.send(builder.family.head, "asks for its headers");
    builder.send(builder.family.list, "lists it");
    builder.read("reads it again")
}
