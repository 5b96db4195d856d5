//! Reads a thing in every way, then once more.

use super::{Kit, Series};

pub(super) const SERIES: Series = Series::new("safeGet", |family| family.read.is_some(), steps);

fn steps(kit: &mut Kit) -> Option<()> {
    kit.read("reads it")?;
    let with_options = kit.draft(kit.family.read, 1.0)?;
    kit.add(with_options, "reads it with every option");
    kit.send(kit.family.head, "asks for its headers");
    kit.send(kit.family.list, "lists it");
    kit.read("reads it again")
}
