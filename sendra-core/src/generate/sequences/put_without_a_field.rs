//! Replaces a thing in full, then with only what is required, and reads what is left.

use super::{Kit, Series};

pub(super) const SERIES: Series = Series {
    checks: &[116, 117],
    ..Series::new("putWithoutAField", |family| family.read.and(family.replace).is_some(), steps)
};

fn steps(kit: &mut Kit) -> Option<()> {
    kit.read("reads it")?;
    for (fullness, remark) in [(1.0, "replaces it in full"), (0.0, "replaces it with less")] {
        let put = kit.update(kit.family.replace, fullness)?;
        kit.add(put, remark);
        kit.read("reads it after the PUT")?;
    }
    Some(())
}
