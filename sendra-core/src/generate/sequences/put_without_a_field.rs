//! Replaces a resource in full, then with only what is required, and reads what is left.

use super::{Series, SeriesBuilder};

pub(super) const SERIES: Series = Series {
    checks: &[116, 117],
    ..Series::new("putWithoutAField", |family| family.read.and(family.replace).is_some(), steps)
};

fn steps(builder: &mut SeriesBuilder) -> Option<()> {
    builder.read("reads it")?;
    for (optional_chance, remark) in [(1.0, "replaces it in full"), (0.0, "replaces it with less")] {
        let put = builder.update(builder.family.replace, optional_chance)?;
        builder.add(put, remark);
        builder.read("reads it after the PUT")?;
    }
    Some(())
}
