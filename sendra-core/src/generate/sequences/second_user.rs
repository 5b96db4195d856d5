//! A second user reads, changes and deletes the first one's resource.

use super::{Draft, Series, SeriesBuilder};
use crate::exchange::Intent;
use crate::generate::nominal;

pub(super) const SERIES: Series = Series {
    checks: &[304, 305, 306, 307],
    users: 2,
    ..Series::new("secondUser", |family| family.read.or(family.delete).is_some(), steps)
};

fn steps(builder: &mut SeriesBuilder) -> Option<()> {
    let own = nominal::repeat(builder.generator, &builder.first.draft, builder.context)?;
    builder.add(Draft { user: Some(2), intent: Intent::Unknown, ..own }, "creates one as a second user");
    builder
        .send_as(2, builder.family.read, "reads the first user's as the second")
        .and_then(|()| builder.read_missing(2));
    builder.send_as(0, builder.family.read, "reads it without credentials");
    for write in [builder.family.replace, builder.family.amend, builder.family.delete] {
        builder.send_as(2, write, "is sent by the second user");
    }
    Some(())
}
