//! Leaves out a required parameter or property.

use super::{Bench, Change, Edit, Operator, Where};
use crate::schema::Rule;

pub(super) const OPERATOR: Operator =
    Operator { goes_first: true, leaves_out: true, ..Operator::new("dropRequired", aims_at, edit) };

fn aims_at(at: &Where) -> bool {
    at.is_required_parameter() || matches!(at.rule, Some(Rule::Required(_)))
}

fn edit(bench: &mut Bench) -> Option<Edit> {
    let change = match bench.at.rule {
        Some(Rule::Required(index)) => {
            let mut rest = bench.current.as_object()?.clone();
            rest.shift_remove(&bench.at.node.required[index as usize]);
            Change::Value(rest.into())
        }
        _ => Change::LeaveOut,
    };
    Some(Edit { change, how: "left out".into() })
}
