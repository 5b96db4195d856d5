//! Reads, changes and deletes a resource without credentials.

use super::{Series, SeriesBuilder};

pub(super) const SERIES: Series = Series {
    checks: &[304, 308],
    users: 1,
    ..Series::new("anonymousAccess", |family| family.replace.or(family.amend).or(family.delete).is_some(), steps)
};

fn steps(builder: &mut SeriesBuilder) -> Option<()> {
    builder.send_as(0, builder.family.read, "reads it without credentials").and_then(|()| builder.read_missing(0));
    for write in [builder.family.replace, builder.family.amend, builder.family.delete] {
        builder.send_as(0, write, "is sent without credentials");
    }
    Some(())
}
