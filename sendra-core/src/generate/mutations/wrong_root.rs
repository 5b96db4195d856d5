//! Sends a body of another JSON type.

use serde_json::json;

use super::{Edit, MutationSite, Mutator, Operator};
use crate::schema::Rule;

pub(super) const OPERATOR: Operator = Operator::new("wrongRoot", aims_at, edit);

fn aims_at(at: &MutationSite) -> bool {
    at.rule == Some(Rule::Type) && at.is_top_of_body() && !at.input.as_text
}

fn edit(mutator: &mut Mutator) -> Option<Edit> {
    mutator
        .breaking([json!([]), json!([1]), json!({}), json!("abc"), json!(7), json!(true), json!(null)])
        .map(Edit::value)
}
