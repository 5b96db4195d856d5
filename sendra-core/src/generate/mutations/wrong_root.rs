//! Sends a body of another JSON type.

use serde_json::json;

use super::{Bench, Edit, Operator, Where};
use crate::schema::Rule;

pub(super) const OPERATOR: Operator = Operator::new("wrongRoot", aims_at, edit);

fn aims_at(at: &Where) -> bool {
    at.rule == Some(Rule::Type) && at.is_top_of_body() && !at.spot.as_text
}

fn edit(bench: &mut Bench) -> Option<Edit> {
    bench
        .breaking([json!([]), json!([1]), json!({}), json!("abc"), json!(7), json!(true), json!(null)])
        .map(Edit::value)
}
