//! Sends the same creation twice.

use super::{Draft, Kit, Purpose, Series};

pub(super) const SERIES: Series = Series::new("createTwice", |_| true, steps);

fn steps(kit: &mut Kit) -> Option<()> {
    kit.add(Draft { purpose: Purpose::Observe, ..kit.first.draft.clone() }, "creates the same again");
    Some(())
}
