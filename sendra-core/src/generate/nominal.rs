//! Drafts that are meant to be accepted.

use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::Value;

use super::address::Address;
use super::draft::Link;
use super::sources::Sourcer;
use super::{Dice, Draft, Generator, NOTHING_OF_ITS_OWN, Purpose};
use crate::coverage::Root;
use crate::exchange::media::Syntax;
use crate::openapi::{Operation, Style};
use crate::schema::{Id, Maker, Schemas, Types};

impl Generator {
    /// Whether a body is ever sent with this operation.
    pub(super) fn sends_body(&self, operation: &Operation) -> bool {
        !operation.bodies.is_empty()
            && (operation.body_required || !matches!(operation.method.as_str(), "GET" | "HEAD"))
    }

    /// A valid request. Where the schemas contradict themselves, one that comes close, and is not said to be valid.
    pub(crate) fn nominal(&self, operation: &Operation, dice: &mut Dice) -> Result<Draft, String> {
        self.nominal_at(operation, vec![None; operation.path_parameters().len()], dice)
    }

    /// As [`Self::nominal`], with some of the path given.
    pub(super) fn nominal_at(
        &self,
        operation: &Operation,
        mut given: Address,
        dice: &mut Dice,
    ) -> Result<Draft, String> {
        self.recall_address(operation, &mut given, dice);
        self.nominal_in(operation, given, dice)
    }

    /// As [`Self::nominal_at`], with the rest of the path invented.
    pub(super) fn nominal_in(&self, operation: &Operation, given: Address, dice: &mut Dice) -> Result<Draft, String> {
        const ATTEMPTS: usize = 5;
        let (mut cause, fullness) = (String::new(), dice.fullness);
        let mut address = given;
        for attempt in 1..=ATTEMPTS {
            dice.fullness = if attempt > 2 { 0.0 } else { fullness };
            let built = self.build(operation, address.clone(), dice, attempt == ATTEMPTS);
            dice.fullness = fullness;
            match built {
                Ok(draft) if self.request(&draft, "").is_none() => {
                    cause = "HTTP cannot carry the values that its parameters need".into()
                }
                // A suite writes the cases of such an operation down as skipped.
                Ok(draft) if self.spares_existing_data(&draft) || self.hazard(operation, false).is_some() => {
                    return Ok(draft);
                }
                Ok(draft) => {
                    cause = NOTHING_OF_ITS_OWN.into();
                    if self.is_kept_to_own_data(operation) && !self.ownership(operation).is_anchored(&draft) {
                        self.point_at_nothing(operation, &mut address, &mut dice.rng);
                    }
                }
                Err(why) => cause = why,
            }
        }
        Err(cause)
    }

    fn build(&self, operation: &Operation, address: Address, dice: &mut Dice, lenient: bool) -> Result<Draft, String> {
        let (layout, purpose) = (self.layout(operation), if lenient { Purpose::Push } else { Purpose::Succeed });
        let mut draft = Draft {
            operation: operation.index,
            parameters: vec![None; operation.parameters.len()],
            purpose,
            ..Draft::default()
        };
        self.set_address(&mut draft, address);
        for (index, parameter) in operation.parameters.iter().enumerate().filter(|(index, _)| !layout.reserved[*index])
        {
            let advice = dice
                .lessons
                .as_ref()
                .and_then(|lessons| lessons.wants(&parameter.name, &mut dice.rng))
                .or(self.has_entry(operation, &parameter.name).then(|| dice.rng.random()).filter(|wanted| *wanted));
            if draft.parameters[index].is_none()
                && (parameter.required || advice.unwrap_or_else(|| dice.rng.random_bool(dice.fullness)))
            {
                draft.parameters[index] =
                    self.with_maker(&mut draft, Root::Parameter(index), 0, dice, |maker, schema| {
                        maker.lenient = lenient;
                        maker.make(schema, None)
                    });
                if parameter.required && draft.parameters[index].is_none() {
                    return Err(format!("no value keeps the schema of `{}`", parameter.name));
                }
            }
        }
        if self.sends_body(operation)
            && (operation.body_required || dice.fullness == 0.0 || dice.rng.random_ratio(19, 20))
        {
            let media = if dice.fullness > 0.0 && dice.rng.random_ratio(1, 8) {
                dice.rng.random_range(0..operation.bodies.len())
            } else {
                0
            };
            let value = self.with_maker(&mut draft, Root::Body, media, dice, |maker, schema| {
                maker.lenient = lenient;
                maker.make(schema, None)
            });
            draft.body = value.map(|value| (media, self.shaped(operation, media, value)));
            if operation.body_required && draft.body.is_none() {
                return Err("no value keeps the schema of its body, or it requires itself without end".into());
            }
        }
        if let Some(spot) = layout.selector {
            self.reach(&mut draft, &layout.spots[spot], dice);
        }
        draft.accept = layout
            .accepts
            .first()
            .filter(|_| dice.rng.random_ratio(3, 4))
            .or_else(|| layout.accepts.choose(&mut dice.rng))
            .cloned();
        draft.drop_stale_links();
        Ok(draft)
    }

    /// A body that the document says nothing about is most likely an object.
    fn shaped(&self, operation: &Operation, media: usize, value: Value) -> Value {
        let media = &operation.bodies[media];
        let is_free = media.schema.is_none_or(|schema| self.document.schemas.declared_types(schema) == Types::NONE);
        let empty = Value::Object(Default::default());
        let is_allowed = || {
            self.document
                .schemas
                .check(
                    media.schema.unwrap_or(Schemas::ANY),
                    &empty,
                    crate::schema::Mode::new(crate::schema::Direction::Request),
                )
                .valid
        };
        if is_free
            && media.syntax != Syntax::Plain
            && value.as_str().is_some_and(|text| text.starts_with("zq"))
            && is_allowed()
        {
            empty
        } else {
            value
        }
    }

    pub(super) fn set_address(&self, draft: &mut Draft, address: Address) {
        for (index, (known, choice)) in
            address.into_iter().enumerate().filter_map(|(index, found)| Some((index, found?)))
        {
            draft.links.retain(|link| link.root != Root::Parameter(index));
            draft.parameters[index] = Some(known.value.clone());
            draft.links.push(Link { root: Root::Parameter(index), path: vec![], known, choice });
        }
    }

    pub(super) fn address_of(&self, draft: &Draft) -> Address {
        (0..self.operation(draft.operation).path_parameters().len())
            .map(|index| draft.known(index).map(|known| (known, None)))
            .collect()
    }

    /// The schema of a parameter or of the body in one media type, and whether its values travel as text.
    pub(super) fn schema_of(&self, operation: &Operation, root: Root, media: usize) -> (Id, bool) {
        match root {
            Root::Parameter(index) => {
                (operation.parameters[index].schema, operation.parameters[index].style != Style::Json)
            }
            _ => {
                (operation.bodies[media].schema.unwrap_or(Schemas::ANY), operation.bodies[media].syntax != Syntax::Json)
            }
        }
    }

    /// Runs `work` with a maker that asks the plan's sources, and keeps the links to what they gave.
    pub(super) fn with_maker<T>(
        &self,
        draft: &mut Draft,
        root: Root,
        media: usize,
        dice: &mut Dice,
        work: impl FnOnce(&mut Maker, Id) -> T,
    ) -> T {
        let operation = self.operation(draft.operation);
        let examples = if let Root::Parameter(index) = root {
            &operation.parameters[index].examples
        } else {
            &operation.bodies[media].examples
        };
        let scope = dice.memory.map(|_| self.scope_of(operation, &self.address_of(draft))).unwrap_or_default();
        let mut sourcer = Sourcer {
            generator: self,
            operation,
            root,
            examples,
            sources: dice.sources,
            memory: dice.memory,
            lessons: dice.lessons.as_deref(),
            scope: &scope,
            links: vec![],
            origin: None,
        };
        let (schema, as_text) = self.schema_of(operation, root, media);
        let mut maker = Maker::new(&self.document.schemas, &mut dice.rng, &mut sourcer);
        (maker.fullness, maker.as_text) = (dice.fullness, as_text);
        let result = work(&mut maker, schema);
        draft.links.append(&mut sourcer.links);
        draft.origins.extend(sourcer.origin.map(|origin| (root, origin)));
        result
    }

    /// A request that was accepted, made fit to be sent again. Nothing, if what it was about is gone.
    pub(crate) fn again(&self, accepted: &Draft, dice: &mut Dice) -> Option<Draft> {
        let operation = self.operation(accepted.operation);
        let mut draft = Draft { remark: String::new(), touched: vec![], purpose: Purpose::Succeed, ..accepted.clone() };
        draft.links.iter_mut().for_each(|link| link.choice = None);
        if !operation.is_safe() {
            draft.refresh(&mut dice.rng);
        }
        draft.links.iter().all(|link| link.known.is_alive()).then_some(draft)
    }
}
