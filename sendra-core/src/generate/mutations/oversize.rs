//! Sends far more characters or items than a declared maximum allows.

use super::{Bench, Edit, Operator, Where};
use crate::schema::{Rule, Types};

pub(super) const OPERATOR: Operator = Operator::new("oversize", aims_at, edit);

fn aims_at(at: &Where) -> bool {
    matches!(at.rule, Some(Rule::MaxLength | Rule::MaxItems))
}

fn edit(bench: &mut Bench) -> Option<Edit> {
    let (kind, ..) = bench.at.rule?.size_limit(bench.at.node)?;
    let size = if kind == Types::STRING { bench.settings.oversized_length } else { bench.settings.oversized_items };
    let value = bench.maker.sized(bench.shape, kind, size);
    bench.breaking(value).map(Edit::sized)
}
