//! Moves a required query, header or cookie parameter to another of the three.

use rand::seq::IteratorRandom;

use super::{Bench, Edit, Operator, Twist, Where};
use crate::coverage::Root;
use crate::openapi::Location;

pub(super) const OPERATOR: Operator = Operator::new("wrongLocation", aims_at, edit);

fn aims_at(at: &Where) -> bool {
    at.is_required_parameter()
}

fn edit(bench: &mut Bench) -> Option<Edit> {
    let Root::Parameter(index) = bench.at.spot.root else { return None };
    let elsewhere = [Location::Query, Location::Header, Location::Cookie]
        .into_iter()
        .filter(|other| Some(*other) != bench.at.location());
    elsewhere
        .choose(bench.maker.rng)
        .map(|other| Edit::twist(Twist::Moved(index, other), format!("moved to the {}", other.name())))
}
