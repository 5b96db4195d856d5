//! Sends a near miss for a format, such as a date that does not exist.

use super::{Bench, Edit, Operator, Where};
use crate::schema::{Rule, near_misses};

pub(super) const OPERATOR: Operator = Operator::new("breakAFormat", aims_at, edit);

fn aims_at(at: &Where) -> bool {
    at.rule == Some(Rule::Format) && at.node.format.as_deref().is_some_and(|format| !near_misses(format).is_empty())
}

fn edit(bench: &mut Bench) -> Option<Edit> {
    bench.breaking(near_misses(bench.at.node.format.as_deref()?).iter().map(|miss| (*miss).into())).map(Edit::value)
}
