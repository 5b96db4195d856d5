//! Sends the same bytes under a media type that the operation does not take.

use rand::seq::IteratorRandom;

use super::{Bench, Edit, Operator, Twist, Where};
use crate::exchange::media;
use crate::openapi::closest_media;

pub(super) const OPERATOR: Operator =
    Operator { keyword: Some("contentType"), ..Operator::new("wrongContentType", aims_at, edit) };

fn aims_at(at: &Where) -> bool {
    at.is_json_body()
}

fn edit(bench: &mut Bench) -> Option<Edit> {
    let undeclared = ["text/plain", "application/xml", media::FORM]
        .into_iter()
        .filter(|other| closest_media(&bench.at.operation.bodies, other).is_none());
    undeclared.choose(bench.maker.rng).map(|other| Edit::twist(Twist::ContentType(other), format!("labelled {other}")))
}
