//! Short series of requests about one thing, one a file.

mod anonymous_access;
mod create_twice;
mod delete_twice;
mod patch_one_field;
mod put_twice;
mod put_without_a_field;
mod read_after_delete;
mod refused_update;
mod safe_get;
mod second_user;
mod undocumented_method;
mod without_credentials;
mod write_under_deleted;

use rand::seq::IndexedRandom;

use super::{Dice, Draft, Generator, Purpose, Sighting, Step};
use crate::openapi::Family;

pub(super) const SERIES: [Series; 13] = [
    read_after_delete::SERIES,
    put_twice::SERIES,
    safe_get::SERIES,
    delete_twice::SERIES,
    write_under_deleted::SERIES,
    create_twice::SERIES,
    refused_update::SERIES,
    patch_one_field::SERIES,
    put_without_a_field::SERIES,
    anonymous_access::SERIES,
    second_user::SERIES,
    without_credentials::SERIES,
    undocumented_method::SERIES,
];

pub(crate) struct Series {
    /// Its key under `sequences.` in the settings.
    pub name: &'static str,
    /// The checks that it exists for. If there are any, one of them must be on.
    checks: &'static [u16],
    /// How many users' credentials it needs.
    users: usize,
    /// It follows a creation. Otherwise it follows any request that was accepted, once.
    pub follows_creation: bool,
    /// Whether the thing has the operations that it needs.
    applies: fn(&Family) -> bool,
    steps: fn(&mut Kit) -> Option<()>,
}

impl Series {
    const fn new(name: &'static str, applies: fn(&Family) -> bool, steps: fn(&mut Kit) -> Option<()>) -> Self {
        Self { name, checks: &[], users: 0, follows_creation: true, applies, steps }
    }
}

/// What a series builds its steps with.
struct Kit<'a, 'd> {
    generator: &'a Generator,
    first: &'a Step,
    family: Family,
    sightings: &'a [Sighting],
    dice: &'a mut Dice<'d>,
    steps: Vec<Draft>,
}

impl Kit<'_, '_> {
    /// A request of an operation on the thing, under it, or on its list.
    fn draft(&mut self, operation: Option<usize>, fullness: f64) -> Option<Draft> {
        let (generator, operation) = (self.generator, self.generator.operation(operation?));
        let address = match self.family.list == Some(operation.index) {
            true => {
                generator.address_of(&self.first.draft).into_iter().take(operation.path_parameters().len()).collect()
            }
            false => generator.locate(operation, &self.family.item, self.sightings, self.dice.memory)?,
        };
        self.dice.fullness = fullness;
        Some(Draft { purpose: Purpose::Observe, ..generator.nominal_at(operation, address, self.dice).ok()? })
    }

    fn add(&mut self, draft: Draft, remark: &str) {
        self.steps.push(Draft { remark: remark.to_owned(), ..draft });
    }

    fn send(&mut self, operation: Option<usize>, remark: &str) -> Option<()> {
        self.draft(operation, 0.0).map(|draft| self.add(draft, remark))
    }

    fn send_as(&mut self, user: usize, operation: Option<usize>, remark: &str) -> Option<()> {
        self.draft(operation, 0.0).map(|draft| self.add(Draft { user: Some(user), ..draft }, remark))
    }

    fn read(&mut self, remark: &str) -> Option<()> {
        self.send(self.family.read, remark)
    }

    fn delete(&mut self, remark: &str) -> Option<()> {
        self.send(self.family.delete, remark)
    }

    /// A few of the reads, or of the writes, below the thing's path.
    fn children(&mut self, safe: bool, most: usize) -> Vec<usize> {
        let matching: Vec<_> = self
            .family
            .children
            .iter()
            .copied()
            .filter(|&child| self.generator.operation(child).is_safe() == safe)
            .collect();
        matching.sample(&mut self.dice.rng, most).copied().collect()
    }

    /// An update that leaves the thing's name alone, so that its path stays the same.
    fn update(&mut self, operation: Option<usize>, fullness: f64) -> Option<Draft> {
        let mut draft = self.draft(operation, fullness)?;
        let own: Vec<_> = self
            .sightings
            .iter()
            .filter(|seen| {
                seen.known.is_ours && draft.parameters.iter().flatten().any(|value| *value == seen.known.value)
            })
            .collect();
        if let Some(members) = draft.body.as_mut().and_then(|(_, body)| body.as_object_mut()) {
            for (name, value) in members.iter_mut() {
                if let Some(seen) = own.iter().find(|seen| seen.label.member == crate::resources::plain(name)) {
                    *value = seen.known.value.clone();
                    draft.links.push(super::draft::Link {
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

    /// A read of a thing beside this one that does not exist.
    fn read_missing(&mut self, user: usize) -> Option<()> {
        let mut draft = self.draft(self.family.read, 0.0)?;
        let last = self.generator.operation(draft.operation).path_parameters().len().checked_sub(1)?;
        let missing = if draft.parameters[last].as_ref()?.is_number() {
            super::draft::UNLIKELY_IDS.start.into()
        } else {
            crate::schema::sample_format("uuid", &mut self.dice.rng)?.into()
        };
        draft.parameters[last] = Some(missing);
        draft.drop_stale_links();
        self.add(Draft { user: Some(user), ..draft }, "asks for one that does not exist");
        Some(())
    }
}

impl Generator {
    /// The operations on an operation's thing that the plan allows.
    fn planned_family(&self, operation: usize) -> Family {
        let mut family = self
            .document
            .resource(operation)
            .creates
            .clone()
            .filter(|_| !self.document.resource(operation).is_item())
            .unwrap_or_default();
        let is_allowed = |index: &usize| self.is_planned(self.operation(*index));
        for member in [
            &mut family.list,
            &mut family.read,
            &mut family.head,
            &mut family.replace,
            &mut family.amend,
            &mut family.delete,
        ] {
            *member = member.filter(is_allowed);
        }
        family.children.retain(is_allowed);
        family
    }

    /// The series that can start with an operation, for a run that has this many users.
    pub(crate) fn series_for(&self, operation: usize, users: usize) -> Vec<&'static Series> {
        let (settings, family) = (&self.brief.settings, self.planned_family(operation));
        let is_wanted = |series: &&Series| {
            series.checks.is_empty() || series.checks.iter().any(|code| settings.checks.is_on(*code))
        };
        let fits = |series: &&Series| {
            series.users <= users
                && (!series.follows_creation || self.operation(operation).method == "POST")
                && (series.applies)(&family)
        };
        SERIES.iter().filter(fits).filter(is_wanted).filter(|series| settings.is_on("sequences", series.name)).collect()
    }

    /// A read of what an accepted write wrote. A value that is stored without harm may still break its reader.
    pub(crate) fn read_back(&self, write: &Step, sightings: &[Sighting], dice: &mut Dice) -> Option<Draft> {
        let (index, shape) = (write.draft.operation, &self.document.resource(write.draft.operation).shape);
        let on_same_path = self.document.operations.iter().find(|other| {
            other.method == "GET" && self.document.resource(other.index).shape == *shape && self.is_planned(other)
        });
        let mut kit =
            Kit { generator: self, first: write, family: self.planned_family(index), sightings, dice, steps: vec![] };
        let read = kit
            .draft(kit.family.read, 0.0)
            .or_else(|| self.nominal_in(on_same_path?, self.address_of(&write.draft), kit.dice).ok())?;
        Some(Draft { purpose: Purpose::Observe, remark: "reads back what was written".into(), ..read })
    }

    /// The steps that follow `first`, which was accepted.
    pub(crate) fn series(&self, series: &Series, first: &Step, sightings: &[Sighting], dice: &mut Dice) -> Vec<Draft> {
        let fullness = dice.fullness;
        let mut kit = Kit {
            generator: self,
            first,
            family: self.planned_family(first.draft.operation),
            sightings,
            dice,
            steps: vec![],
        };
        let steps = (series.steps)(&mut kit).map(|()| kit.steps).unwrap_or_default();
        dice.fullness = fullness;
        steps.into_iter().map(|draft| Draft { series: Some(series.name), ..draft }).collect()
    }
}
