//! The ways to break one rule in a request, one a file.

mod beyond_its_width;
mod break_a_format;
mod break_a_keyword;
mod break_a_pattern;
mod break_an_enumeration;
mod drop_required;
mod empty_body;
mod not_json;
mod operator;
mod outside_a_bound;
mod oversize;
mod send_empty;
mod send_null;
mod wrong_content_type;
mod wrong_location;
mod wrong_root;
mod wrong_type;

use super::draft::WireChange;
pub(crate) use operator::Operator;
pub(super) use operator::{Change, Edit, MutationSite, Mutator};

pub(super) const OPERATORS: [Operator; 16] = [
    outside_a_bound::OPERATOR,
    break_an_enumeration::OPERATOR,
    drop_required::OPERATOR,
    wrong_type::OPERATOR,
    break_a_pattern::OPERATOR,
    break_a_format::OPERATOR,
    break_a_keyword::OPERATOR,
    send_null::OPERATOR,
    send_empty::OPERATOR,
    beyond_its_width::OPERATOR,
    not_json::OPERATOR,
    empty_body::OPERATOR,
    wrong_root::OPERATOR,
    wrong_content_type::OPERATOR,
    wrong_location::OPERATOR,
    oversize::OPERATOR,
];
