//! Sends far more characters or items than a declared maximum allows.

use super::{Edit, MutationSite, Mutator, Operator};
use crate::schema::{Rule, Types};

pub(super) const OPERATOR: Operator = Operator::new("oversize", aims_at, edit);

fn aims_at(at: &MutationSite) -> bool {
    matches!(at.rule, Some(Rule::MaxLength | Rule::MaxItems))
}

fn edit(mutator: &mut Mutator) -> Option<Edit> {
    let (kind, ..) = mutator.at.rule?.size_limit(mutator.at.node)?;
    let size = if kind == Types::STRING { mutator.settings.oversized_length } else { mutator.settings.oversized_items };
    let value = mutator.maker.sized(mutator.shape, kind, size);
    mutator.breaking(value).map(Edit::sized)
}
