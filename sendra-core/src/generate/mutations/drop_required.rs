//! Leaves out a required parameter or property.

use super::{Change, Edit, MutationSite, Mutator, Operator};
use crate::schema::Rule;

pub(super) const OPERATOR: Operator =
    Operator { goes_first: true, leaves_out: true, ..Operator::new("dropRequired", aims_at, edit) };

fn aims_at(at: &MutationSite) -> bool {
    at.is_required_parameter() || matches!(at.rule, Some(Rule::Required(_)))
}

fn edit(mutator: &mut Mutator) -> Option<Edit> {
    let change = match mutator.at.rule {
        Some(Rule::Required(index)) => {
            let mut rest = mutator.current.as_object()?.clone();
            rest.shift_remove(&mutator.at.node.required[index as usize]);
            Change::Value(rest.into())
        }
        _ => Change::LeaveOut,
    };
    Some(Edit { change, how: "left out".into() })
}
