//! Sends a number that its `int32`, `int64`, `float` or `double` cannot hold.

use rand::RngExt;
use serde_json::json;

use super::{Change, Edit, MutationSite, Mutator, Operator};
use crate::openapi::RAW;
use crate::schema::Rule;

pub(super) const OPERATOR: Operator = Operator::new("beyondItsWidth", aims_at, edit);

fn aims_at(at: &MutationSite) -> bool {
    at.rule == Some(Rule::Format) && matches!(at.node.format.as_deref(), Some("int32" | "int64" | "float" | "double"))
}

fn edit(mutator: &mut Mutator) -> Option<Edit> {
    let beyond = match mutator.at.node.format.as_deref()? {
        "int32" => vec![json!(1_i64 << 31), json!(-(1_i64 << 31) - 1)],
        "int64" => vec![json!(1_u64 << 63)],
        "float" => vec![json!(3.5e39)],
        _ if !mutator.at.input.as_text && mutator.maker.rng.random() => {
            return Some(Edit {
                change: Change::Value(format!("{RAW}{}", "9".repeat(10_000)).into()),
                how: "a number of 10000 digits".into(),
            });
        }
        _ => return Some(Edit { change: Change::Value(format!("{RAW}1e400").into()), how: "1e400".into() }),
    };
    mutator.breaking(beyond).map(Edit::value)
}
