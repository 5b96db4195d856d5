//! Sends a value that is not on a closed list, such as one in another letter case.

use serde_json::Value;

use super::{Edit, MutationSite, Mutator, Operator};
use crate::schema::{Rule, probes, word};

pub(super) const OPERATOR: Operator =
    Operator { goes_first: true, ..Operator::new("breakAnEnumeration", aims_at, edit) };

fn aims_at(at: &MutationSite) -> bool {
    matches!(at.rule, Some(Rule::Enum | Rule::Const))
}

fn edit(mutator: &mut Mutator) -> Option<Edit> {
    let near: Vec<Value> = match mutator.current {
        Value::String(text) => {
            vec![text.to_uppercase().into(), text.to_lowercase().into(), word(mutator.maker.rng).into()]
        }
        Value::Number(_) => mutator
            .shape
            .choices()?
            .iter()
            .filter_map(Value::as_i64)
            .max()
            .map(|most| most.saturating_add(1).into())
            .into_iter()
            .collect(),
        Value::Bool(flag) => vec![(!flag).into()],
        _ => vec![],
    };
    mutator.breaking(near).or_else(|| mutator.breaking(probes(mutator.at.input.as_text))).map(Edit::value)
}
