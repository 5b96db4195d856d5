//! Sends a near miss for a format, such as a date that does not exist.

use super::{Edit, MutationSite, Mutator, Operator};
use crate::schema::{Rule, near_misses};

pub(super) const OPERATOR: Operator = Operator::new("breakAFormat", aims_at, edit);

fn aims_at(at: &MutationSite) -> bool {
    at.rule == Some(Rule::Format) && at.node.format.as_deref().is_some_and(|format| !near_misses(format).is_empty())
}

fn edit(mutator: &mut Mutator) -> Option<Edit> {
    mutator.breaking(near_misses(mutator.at.node.format.as_deref()?).iter().map(|miss| (*miss).into())).map(Edit::value)
}
