//! Sends null for a property that may not be null.

use serde_json::Value;

use super::{Bench, Edit, Operator, Where};
use crate::schema::Rule;

pub(super) const OPERATOR: Operator =
    Operator { keyword: Some("nullable"), ..Operator::new("sendNull", aims_at, edit) };

fn aims_at(at: &Where) -> bool {
    at.rule == Some(Rule::Type)
        && !at.spot.as_text
        && !at.is_top_of_body()
        && !at.node.nullable
        && at.spot.site.branches().is_empty()
}

fn edit(bench: &mut Bench) -> Option<Edit> {
    bench.breaking([Value::Null]).map(Edit::value)
}
