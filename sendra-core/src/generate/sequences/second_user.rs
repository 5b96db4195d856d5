//! A second user reads, changes and deletes the first one's thing.

use super::{Draft, Kit, Purpose, Series};

pub(super) const SERIES: Series = Series {
    checks: &[304, 305, 306, 307],
    users: 2,
    ..Series::new("secondUser", |family| family.read.or(family.delete).is_some(), steps)
};

fn steps(kit: &mut Kit) -> Option<()> {
    let own = kit.generator.again(&kit.first.draft, kit.dice)?;
    kit.add(Draft { user: Some(2), purpose: Purpose::Observe, ..own }, "creates one as a second user");
    kit.send_as(2, kit.family.read, "reads the first user's as the second").and_then(|()| kit.read_missing(2));
    kit.send_as(0, kit.family.read, "reads it without credentials");
    for write in [kit.family.replace, kit.family.amend, kit.family.delete] {
        kit.send_as(2, write, "is sent by the second user");
    }
    Some(())
}
