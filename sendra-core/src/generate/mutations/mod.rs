//! The ways to break one thing in a request, one a file.

mod beyond_its_width;
mod break_a_format;
mod break_a_keyword;
mod break_a_pattern;
mod break_an_enumeration;
mod drop_required;
mod empty_body;
mod not_json;
mod outside_a_bound;
mod oversize;
mod send_empty;
mod send_null;
mod wrong_content_type;
mod wrong_location;
mod wrong_root;
mod wrong_type;

use rand::seq::IndexedRandom;
use serde_json::Value;

use super::draft::Twist;
use super::layout::Spot;
use crate::coverage::Root;
use crate::exchange::media::Syntax;
use crate::openapi::{Location, Operation};
use crate::schema::{Direction, Maker, Mode, Node, Rule, Shape};
use crate::settings;
use crate::text::count;
use crate::text::json::brief;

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

pub(crate) struct Operator {
    /// Its key under `mutation.` in the settings.
    pub name: &'static str,
    /// What it is said to break, if not the rule that it aims at.
    pub(super) keyword: Option<&'static str>,
    /// It tests a boundary or a list, which come before the rest.
    pub(super) goes_first: bool,
    /// It leaves a whole parameter or body out.
    pub(super) leaves_out: bool,
    pub(super) aims_at: fn(&Where) -> bool,
    pub(super) edit: fn(&mut Bench) -> Option<Edit>,
}

impl Operator {
    const fn new(name: &'static str, aims_at: fn(&Where) -> bool, edit: fn(&mut Bench) -> Option<Edit>) -> Self {
        Self { name, keyword: None, goes_first: false, leaves_out: false, aims_at, edit }
    }
}

/// One rule at one spot. Without a rule, the parameter or body as a whole.
#[derive(Clone, Copy)]
pub(super) struct Where<'a> {
    pub operation: &'a Operation,
    pub spot: &'a Spot,
    pub node: &'a Node,
    pub rule: Option<Rule>,
}

impl Where<'_> {
    fn location(&self) -> Option<Location> {
        self.spot.parameter(self.operation).map(|parameter| parameter.location)
    }

    /// Whether this is a whole parameter that is required and could be left out.
    fn is_required_parameter(&self) -> bool {
        self.rule.is_none()
            && self
                .spot
                .parameter(self.operation)
                .is_some_and(|parameter| parameter.required && parameter.location != Location::Path)
    }

    fn is_json_body(&self) -> bool {
        self.rule.is_none()
            && self.spot.root == Root::Body
            && self.operation.bodies[self.spot.media].syntax == Syntax::Json
            && !self.operation.bodies[self.spot.media].media_type.contains('*')
    }

    fn is_top_of_body(&self) -> bool {
        self.spot.root == Root::Body && self.spot.site.depth() == 0
    }
}

/// What an operator works with.
pub(super) struct Bench<'a, 'm> {
    pub at: Where<'a>,
    pub shape: &'a Shape<'a>,
    /// The valid value that is there now.
    pub current: &'a Value,
    pub maker: Maker<'m>,
    pub settings: &'a settings::Mutation,
}

impl Bench<'_, '_> {
    /// One of the candidates that break the rule, and of those one that breaks least beside it.
    fn breaking(&mut self, candidates: impl IntoIterator<Item = Value>) -> Option<Value> {
        let (site, mode) = (&self.at.spot.site, Mode { formats: true, trace: true, ..Mode::new(Direction::Request) });
        let rate = |value: Value| {
            let outcome = self.shape.schemas.check(site.outer, &value, mode);
            let broken = || outcome.hits.iter().filter(|hit| !hit.kept);
            (!outcome.valid && broken().any(|hit| hit.node == site.node && Some(hit.rule) == self.at.rule))
                .then(|| (broken().count(), value))
        };
        let mut rated: Vec<_> = candidates.into_iter().filter_map(rate).collect();
        let least = rated.iter().map(|(count, _)| *count).min()?;
        rated.retain(|(count, _)| *count == least);
        rated.choose(self.maker.rng).map(|(_, value)| value.clone())
    }
}

pub(super) enum Change {
    Value(Value),
    LeaveOut,
    Twist(Twist),
}

pub(super) struct Edit {
    pub change: Change,
    /// What is sent, in words.
    pub how: String,
}

impl Edit {
    pub fn value(value: Value) -> Self {
        Self { how: brief(&value).replace(crate::openapi::RAW, ""), change: Change::Value(value) }
    }

    /// A value that is told by its size.
    pub fn sized(value: Value) -> Self {
        let how = match &value {
            Value::String(text) => count(text.chars().count(), "character"),
            Value::Array(items) => count(items.len(), "item"),
            other => count(other.as_object().map_or(0, serde_json::Map::len), "property"),
        };
        Self { how, change: Change::Value(value) }
    }

    fn twist(twist: Twist, how: impl Into<String>) -> Self {
        Self { change: Change::Twist(twist), how: how.into() }
    }
}
