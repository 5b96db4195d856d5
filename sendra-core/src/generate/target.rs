//! One goal for a request: a boundary, a listed value, an optional input, or a rule to break.

use super::mutations::Operator;
use crate::schema::Rule;

#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub(super) input: usize,
    pub(super) aim: Aim,
}

#[derive(Clone, Copy)]
pub(super) enum Aim {
    /// A listed value, or the very limit.
    Exactly(Rule),
    /// Any valid value.
    Present,
    Media(usize),
    Accept(usize),
    /// Without a rule: the parameter or body as a whole.
    Break(&'static Operator, Option<Rule>),
}

impl Target {
    /// For a mutation: its operator, and the index of its input.
    pub fn violation(&self) -> Option<(&'static str, usize)> {
        if let Aim::Break(operator, _) = self.aim { Some((operator.name, self.input)) } else { None }
    }

    /// Whether it is a value from a closed list, which a server is likely to take.
    pub fn is_listed_value(&self) -> bool {
        matches!(self.aim, Aim::Exactly(Rule::EnumValue(_) | Rule::Boolean(_)))
    }
}
