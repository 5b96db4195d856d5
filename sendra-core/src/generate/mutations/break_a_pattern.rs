//! Sends text that is close to a valid one, and does not match the pattern.

use serde_json::Value;

use super::{Edit, MutationSite, Mutator, Operator};
use crate::schema::{Rule, probes};

pub(super) const OPERATOR: Operator = Operator::new("breakAPattern", aims_at, edit);

fn aims_at(at: &MutationSite) -> bool {
    at.rule == Some(Rule::Pattern)
}

fn edit(mutator: &mut Mutator) -> Option<Edit> {
    let text = mutator.current.as_str()?;
    let (but_first, length) = (text.chars().skip(1).collect::<String>(), text.chars().count().max(1));
    let near = [
        format!("!{but_first}"),
        format!("{text}!"),
        text.to_uppercase(),
        "~".repeat(length),
        format!("/{but_first}"),
        but_first,
    ];
    mutator
        .breaking(near.into_iter().filter(|text| !text.is_empty()).map(Value::from))
        .or_else(|| mutator.breaking(probes(false).into_iter().filter(Value::is_string)))
        .map(Edit::value)
}
