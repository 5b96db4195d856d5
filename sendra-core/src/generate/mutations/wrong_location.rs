//! Moves a required query, header or cookie parameter to another of the three.

use rand::seq::IteratorRandom;

use super::{Edit, MutationSite, Mutator, Operator, WireChange};
use crate::coverage::Root;
use crate::openapi::Location;

pub(super) const OPERATOR: Operator = Operator::new("wrongLocation", aims_at, edit);

fn aims_at(at: &MutationSite) -> bool {
    at.is_required_parameter()
}

fn edit(mutator: &mut Mutator) -> Option<Edit> {
    let Root::Parameter(index) = mutator.at.input.root else { return None };
    let elsewhere = [Location::Query, Location::Header, Location::Cookie]
        .into_iter()
        .filter(|other| Some(*other) != mutator.at.location());
    elsewhere
        .choose(mutator.maker.rng)
        .map(|other| Edit::wire_change(WireChange::Moved(index, other), format!("moved to the {}", other.name())))
}
