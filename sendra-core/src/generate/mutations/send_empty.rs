//! Sends an empty string, array or object where that is forbidden.

use serde_json::json;

use super::{Edit, MutationSite, Mutator, Operator};
use crate::openapi::Location;
use crate::schema::Rule;

pub(super) const OPERATOR: Operator = Operator::new("sendEmpty", aims_at, edit);

fn aims_at(at: &MutationSite) -> bool {
    let has_least =
        at.rule.and_then(|rule| rule.size_limit(at.node)).is_some_and(|(_, limit, is_least)| is_least && limit > 0);
    (has_least || matches!(at.rule, Some(Rule::Enum | Rule::Pattern))) && at.location() != Some(Location::Path)
}

fn edit(mutator: &mut Mutator) -> Option<Edit> {
    let current = std::mem::discriminant(mutator.current);
    mutator
        .breaking(
            [json!(""), json!([]), json!({})].into_iter().filter(|empty| std::mem::discriminant(empty) == current),
        )
        .map(Edit::value)
}
