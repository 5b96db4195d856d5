//! Sends no bytes for a required body.

use super::{Bench, Change, Edit, Operator, Twist, Where};
use crate::coverage::Root;

pub(super) const OPERATOR: Operator = Operator { leaves_out: true, ..Operator::new("emptyBody", aims_at, edit) };

fn aims_at(at: &Where) -> bool {
    at.rule.is_none() && at.spot.root == Root::Body && at.operation.body_required
}

fn edit(bench: &mut Bench) -> Option<Edit> {
    // With its content type, an empty form or text is still a body.
    let change = if bench.at.spot.as_text { Change::LeaveOut } else { Change::Twist(Twist::Bytes(String::new())) };
    Some(Edit { change, how: "left out".into() })
}
