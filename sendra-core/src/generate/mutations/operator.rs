//! What a mutation operator is, what it works with, and the edit that it gives.

use rand::seq::IndexedRandom;
use serde_json::Value;

use super::super::draft::WireChange;
use super::super::input::Input;
use crate::coverage::Root;
use crate::exchange::media::Syntax;
use crate::openapi::{Location, Operation};
use crate::schema::{Direction, Maker, Mode, Node, Rule, Shape};
use crate::settings;
use crate::text::count;
use crate::text::json::brief;

pub(crate) struct Operator {
    /// Its key under `mutation.` in the settings.
    pub name: &'static str,
    /// What it is said to break, if not the rule that it aims at.
    pub keyword: Option<&'static str>,
    /// It tests a boundary or a list, which come before the rest.
    pub goes_first: bool,
    /// It leaves a whole parameter or body out.
    pub leaves_out: bool,
    pub aims_at: fn(&MutationSite) -> bool,
    pub edit: fn(&mut Mutator) -> Option<Edit>,
}

impl Operator {
    pub(super) const fn new(
        name: &'static str,
        aims_at: fn(&MutationSite) -> bool,
        edit: fn(&mut Mutator) -> Option<Edit>,
    ) -> Self {
        Self { name, keyword: None, goes_first: false, leaves_out: false, aims_at, edit }
    }
}

/// One rule at one input. Without a rule, the parameter or body as a whole.
#[derive(Clone, Copy)]
pub(crate) struct MutationSite<'a> {
    pub operation: &'a Operation,
    pub input: &'a Input,
    pub node: &'a Node,
    pub rule: Option<Rule>,
}

impl MutationSite<'_> {
    pub(super) fn location(&self) -> Option<Location> {
        self.input.parameter(self.operation).map(|parameter| parameter.location)
    }

    /// Whether this is a whole parameter that is required and could be left out.
    pub(super) fn is_required_parameter(&self) -> bool {
        self.rule.is_none()
            && self
                .input
                .parameter(self.operation)
                .is_some_and(|parameter| parameter.required && parameter.location != Location::Path)
    }

    pub(super) fn is_json_body(&self) -> bool {
        self.rule.is_none()
            && self.input.root == Root::Body
            && self.operation.bodies[self.input.media].syntax == Syntax::Json
            && !self.operation.bodies[self.input.media].media_type.contains('*')
    }

    pub(super) fn is_top_of_body(&self) -> bool {
        self.input.root == Root::Body && self.input.site.depth() == 0
    }
}

/// What an operator works with.
pub(crate) struct Mutator<'a, 'm> {
    pub at: MutationSite<'a>,
    pub shape: &'a Shape<'a>,
    /// The valid value that is there now.
    pub current: &'a Value,
    pub maker: Maker<'m>,
    pub settings: &'a settings::Mutation,
}

impl Mutator<'_, '_> {
    /// One of the candidates that break the rule, and of those one that breaks least beside it.
    pub(super) fn breaking(&mut self, candidates: impl IntoIterator<Item = Value>) -> Option<Value> {
        let (site, mode) = (&self.at.input.site, Mode { formats: true, trace: true, ..Mode::new(Direction::Request) });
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

pub(crate) enum Change {
    Value(Value),
    LeaveOut,
    WireChange(WireChange),
}

pub(crate) struct Edit {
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

    pub(super) fn wire_change(wire_change: WireChange, how: impl Into<String>) -> Self {
        Self { change: Change::WireChange(wire_change), how: how.into() }
    }
}
