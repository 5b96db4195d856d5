//! Sends null for a property that may not be null.

use serde_json::Value;

use super::{Edit, MutationSite, Mutator, Operator};
use crate::schema::Rule;

pub(super) const OPERATOR: Operator =
    Operator { keyword: Some("nullable"), ..Operator::new("sendNull", aims_at, edit) };

fn aims_at(at: &MutationSite) -> bool {
    at.rule == Some(Rule::Type)
        && !at.input.as_text
        && !at.is_top_of_body()
        && !at.node.nullable
        && at.input.site.branches().is_empty()
}

fn edit(mutator: &mut Mutator) -> Option<Edit> {
    mutator.breaking([Value::Null]).map(Edit::value)
}
