//! Reads, changes and deletes a thing without credentials.

use super::{Kit, Series};

pub(super) const SERIES: Series = Series {
    checks: &[304, 308],
    users: 1,
    ..Series::new("anonymousAccess", |family| family.replace.or(family.amend).or(family.delete).is_some(), steps)
};

fn steps(kit: &mut Kit) -> Option<()> {
    kit.send_as(0, kit.family.read, "reads it without credentials").and_then(|()| kit.read_missing(0));
    for write in [kit.family.replace, kit.family.amend, kit.family.delete] {
        kit.send_as(0, write, "is sent without credentials");
    }
    Some(())
}
