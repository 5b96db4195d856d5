//! Sends a value of another type. Where values travel as text, that is text which is no number or boolean.

use serde_json::{Value, json};

use super::{Edit, MutationSite, Mutator, Operator};
use crate::openapi::Location;
use crate::schema::{Rule, Types};

pub(super) const OPERATOR: Operator = Operator::new("wrongType", aims_at, edit);

fn aims_at(at: &MutationSite) -> bool {
    let is_unbreakable = at.input.as_text
        && at.node.types.is_some_and(|types| types.has(Types::STRING.or(Types::ARRAY).or(Types::OBJECT)));
    at.rule == Some(Rule::Type) && !is_unbreakable && (at.input.as_text || !at.is_top_of_body())
}

fn edit(mutator: &mut Mutator) -> Option<Edit> {
    let operation = mutator.at.operation;
    let is_in_path =
        mutator.at.input.parameter(operation).is_some_and(|parameter| parameter.location == Location::Path);
    let others = match mutator.at.input.as_text {
        // Any other word might be the name of somebody's resource, and would not be sent.
        true if is_in_path && operation.method != "GET" => vec![json!("zqabc")],
        true => ["abc", "0x1A", "1.5.2", "tru"].map(Value::from).to_vec(),
        false => vec![
            json!("1"),
            json!("abc"),
            json!(1.5),
            json!(-2147483648_i64),
            json!(true),
            json!([[]]),
            json!({"a": {}}),
        ],
    };
    mutator.breaking(others).map(Edit::value)
}
