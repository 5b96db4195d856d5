//! Sends no bytes for a required body.

use super::{Change, Edit, MutationSite, Mutator, Operator, WireChange};
use crate::coverage::Root;

pub(super) const OPERATOR: Operator = Operator { leaves_out: true, ..Operator::new("emptyBody", aims_at, edit) };

fn aims_at(at: &MutationSite) -> bool {
    at.rule.is_none() && at.input.root == Root::Body && at.operation.body_required
}

fn edit(mutator: &mut Mutator) -> Option<Edit> {
    // With its content type, an empty form or text is still a body.
    let change =
        if mutator.at.input.as_text { Change::LeaveOut } else { Change::WireChange(WireChange::Bytes(String::new())) };
    Some(Edit { change, how: "left out".into() })
}
