//! Sends the same creation twice.

use super::{Draft, Series, SeriesBuilder};
use crate::exchange::Intent;

pub(super) const SERIES: Series = Series::new("createTwice", |_| true, steps);

fn steps(builder: &mut SeriesBuilder) -> Option<()> {
    builder.add(Draft { intent: Intent::Unknown, ..builder.first.draft.clone() }, "creates the same again");
    Some(())
}
