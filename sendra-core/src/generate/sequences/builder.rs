//! What a series is, and the helper that its steps are built with.

use rand::seq::IndexedRandom;

use super::super::{Context, Draft, Generator, Observation, Step};
use crate::exchange::Intent;
use crate::generate::{fill, path_values};
use crate::openapi::Family;

pub(crate) struct Series {
    /// Its key under `sequences.` in the settings.
    pub name: &'static str,
    /// The checks that it exists for. If there are any, one of them must be on.
    pub(super) checks: &'static [u16],
    /// How many users' credentials it needs.
    pub(super) users: usize,
    /// It follows a creation. Otherwise it follows any request that was accepted, once.
    pub follows_creation: bool,
    /// Whether the resource has the operations that it needs.
    pub(super) applies: fn(&Family) -> bool,
    pub(super) steps: fn(&mut SeriesBuilder) -> Option<()>,
}

impl Series {
    pub(super) const fn new(
        name: &'static str,
        applies: fn(&Family) -> bool,
        steps: fn(&mut SeriesBuilder) -> Option<()>,
    ) -> Self {
        Self { name, checks: &[], users: 0, follows_creation: true, applies, steps }
    }
}

/// What a series builds its steps with.
pub(super) struct SeriesBuilder<'a, 'd> {
    pub(super) generator: &'a Generator,
    pub(super) first: &'a Step,
    pub(super) family: Family,
    pub(super) observations: &'a [Observation],
    pub(super) context: &'a mut Context<'d>,
    pub(super) steps: Vec<Draft>,
}

impl SeriesBuilder<'_, '_> {
    /// A request of an operation on the resource, under it, or on its list.
    pub(super) fn draft(&mut self, operation: Option<usize>, optional_chance: f64) -> Option<Draft> {
        let (generator, operation) = (self.generator, self.generator.operation(operation?));
        let address = if self.family.list == Some(operation.index) {
            fill::address_of(generator, &self.first.draft).into_iter().take(operation.path_parameters().len()).collect()
        } else {
            path_values::locate(generator, operation, &self.family.item, self.observations, self.context.pool)?
        };
        self.context.optional_chance = optional_chance;
        Some(Draft {
            intent: Intent::Unknown,
            ..crate::generate::nominal::generate_at(generator, operation, address, self.context).ok()?
        })
    }

    pub(super) fn add(&mut self, draft: Draft, remark: &str) {
        self.steps.push(Draft { remark: remark.to_owned(), ..draft });
    }

    pub(super) fn send(&mut self, operation: Option<usize>, remark: &str) -> Option<()> {
        self.draft(operation, 0.0).map(|draft| self.add(draft, remark))
    }

    pub(super) fn send_as(&mut self, user: usize, operation: Option<usize>, remark: &str) -> Option<()> {
        self.draft(operation, 0.0).map(|draft| self.add(Draft { user: Some(user), ..draft }, remark))
    }

    pub(super) fn read(&mut self, remark: &str) -> Option<()> {
        self.send(self.family.read, remark)
    }

    pub(super) fn delete(&mut self, remark: &str) -> Option<()> {
        self.send(self.family.delete, remark)
    }

    /// A few of the reads, or of the writes, below the resource's path.
    pub(super) fn children(&mut self, safe: bool, most: usize) -> Vec<usize> {
        let matching: Vec<_> = self
            .family
            .children
            .iter()
            .copied()
            .filter(|&child| self.generator.operation(child).is_safe() == safe)
            .collect();
        matching.sample(&mut self.context.rng, most).copied().collect()
    }

    /// An update that leaves the resource's name alone, so that its path stays the same.
    pub(super) fn update(&mut self, operation: Option<usize>, optional_chance: f64) -> Option<Draft> {
        let mut draft = self.draft(operation, optional_chance)?;
        let own: Vec<_> = self
            .observations
            .iter()
            .filter(|seen| {
                seen.known.is_ours && draft.parameters.iter().flatten().any(|value| *value == seen.known.value)
            })
            .collect();
        if let Some(members) = draft.body.as_mut().and_then(|(_, body)| body.as_object_mut()) {
            for (name, value) in members.iter_mut() {
                if let Some(seen) = own.iter().find(|seen| seen.label.member == crate::resources::plain(name)) {
                    *value = seen.known.value.clone();
                    draft.links.push(crate::generate::draft::Link {
                        root: crate::coverage::Root::Body,
                        path: vec![name.as_str().into()],
                        known: seen.known.clone(),
                        choice: None,
                    });
                }
            }
        }
        draft.drop_stale_links();
        Some(draft)
    }

    /// A read of a resource beside this one that does not exist.
    pub(super) fn read_missing(&mut self, user: usize) -> Option<()> {
        let mut draft = self.draft(self.family.read, 0.0)?;
        let last = self.generator.operation(draft.operation).path_parameters().len().checked_sub(1)?;
        let missing = if draft.parameters[last].as_ref()?.is_number() {
            crate::generate::draft::UNLIKELY_IDS.start.into()
        } else {
            crate::schema::sample_format("uuid", &mut self.context.rng)?.into()
        };
        draft.parameters[last] = Some(missing);
        draft.drop_stale_links();
        self.add(Draft { user: Some(user), ..draft }, "asks for one that does not exist");
        Some(())
    }
}
