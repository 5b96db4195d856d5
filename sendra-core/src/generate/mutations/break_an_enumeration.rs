//! Sends a value that is not on a closed list, such as one in another letter case.

use serde_json::Value;

use super::{Bench, Edit, Operator, Where};
use crate::schema::{Rule, probes, word};

pub(super) const OPERATOR: Operator =
    Operator { goes_first: true, ..Operator::new("breakAnEnumeration", aims_at, edit) };

fn aims_at(at: &Where) -> bool {
    matches!(at.rule, Some(Rule::Enum | Rule::Const))
}

fn edit(bench: &mut Bench) -> Option<Edit> {
    let near: Vec<Value> = match bench.current {
        Value::String(text) => {
            vec![text.to_uppercase().into(), text.to_lowercase().into(), word(bench.maker.rng).into()]
        }
        Value::Number(_) => bench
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
    bench.breaking(near).or_else(|| bench.breaking(probes(bench.at.spot.as_text))).map(Edit::value)
}
