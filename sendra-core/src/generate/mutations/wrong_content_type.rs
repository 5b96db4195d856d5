//! Sends the same bytes under a media type that the operation does not take.

use rand::seq::IteratorRandom;

use super::{Edit, MutationSite, Mutator, Operator, WireChange};
use crate::exchange::media;
use crate::openapi::closest_media;

pub(super) const OPERATOR: Operator =
    Operator { keyword: Some("contentType"), ..Operator::new("wrongContentType", aims_at, edit) };

fn aims_at(at: &MutationSite) -> bool {
    at.is_json_body()
}

fn edit(mutator: &mut Mutator) -> Option<Edit> {
    let undeclared = ["text/plain", "application/xml", media::FORM]
        .into_iter()
        .filter(|other| closest_media(&mutator.at.operation.bodies, other).is_none());
    undeclared
        .choose(mutator.maker.rng)
        .map(|other| Edit::wire_change(WireChange::ContentType(other), format!("labelled {other}")))
}
