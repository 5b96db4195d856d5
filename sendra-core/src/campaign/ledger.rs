//! What the run has created, and its removal.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::Campaign;
use super::owner::Seat;
use super::send::Errand;
use crate::coverage::Root;
use crate::exchange::{Exchange, Stage, is_safe_method};
use crate::generate::{Dice, Draft, Sighting, Sources, Step};
use crate::openapi::Impact;
use crate::resources;
use crate::workers::Workers;

/// Past this many things, or past what its share of the budget can delete, the run deletes as it goes.
const MOST_THINGS: usize = 1000;
const SHARE_OF_BUDGET: f64 = 0.08;
const RECENT_WRITES: usize = 200;
/// How many children of deleted parents are looked for, to learn whether the server deleted them too.
const ORPHANS_PROBED: usize = 3;

/// Why something may still be on the server.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Loss {
    /// It can be deleted, and has not been.
    Pending,
    /// It was created, and there is no request that deletes it.
    Stranded,
    /// A write was accepted, and its reply showed nothing to delete.
    Unseen,
    /// A creation crashed or got no reply, perhaps after storing something.
    Crashed,
    /// A file that was replayed did not remove it.
    Replayed,
}

/// Things that cannot be deleted by themselves.
#[derive(Default)]
struct Lost {
    count: u64,
    /// Those that lie under something of ours, and go when that does.
    nested: Vec<Arc<Step>>,
}

#[derive(Default)]
pub(super) struct Ledger {
    /// The creations whose things can be deleted, and may still exist.
    things: Vec<Arc<Step>>,
    /// By operation: things with a path of their own whose parent is deleted. Not every server deletes them with it.
    orphans: BTreeMap<usize, Vec<Arc<Step>>>,
    lost: BTreeMap<(usize, Loss), Lost>,
    /// By the serial number of a creation: the name that its thing was last given.
    new_names: HashMap<u64, Value>,
    /// The latest accepted writes, one of which may be why a later request fails.
    pub recent_writes: VecDeque<Arc<Step>>,
    /// For each creating operation, a running mean of the seconds that deleting its thing takes.
    seconds: BTreeMap<usize, f64>,
    pub removed: u64,
    is_overfull: bool,
}

impl Ledger {
    pub fn is_empty(&self) -> bool {
        self.orphans.is_empty() && !self.things.iter().any(|thing| thing.is_alive())
    }

    pub fn lose(&mut self, operation: usize, loss: Loss) {
        self.lost.entry((operation, loss)).or_default().count += 1;
    }

    fn strand(&mut self, step: &Arc<Step>, loss: Loss) {
        let lost = self.lost.entry((step.draft.operation, loss)).or_default();
        if step.created_parent().is_none() {
            lost.count += 1;
            return;
        }
        if lost.nested.len() >= MOST_THINGS {
            // One step can stand for all under the same parent, since they go together.
            let mut parents = std::collections::HashSet::new();
            lost.nested
                .retain(|step| step.is_alive() && parents.insert(step.created_parent().map(|parent| parent.serial)));
        }
        lost.nested.push(step.clone());
    }

    /// Forgets the things that are gone, and sets aside those that may have outlived their parent.
    fn sort_out(&mut self) {
        for thing in self.things.extract_if(.., |thing| !thing.is_alive()) {
            let is_under_parent = |undo: &Draft| undo.needs().next().is_some();
            if thing.gone.load(Relaxed) || thing.undo.get().is_some_and(is_under_parent) {
                self.new_names.remove(&thing.serial);
                continue;
            }
            let orphans = self.orphans.entry(thing.draft.operation).or_default();
            if orphans.len() < MOST_THINGS {
                orphans.push(thing);
            }
        }
    }

    /// How many things may be left, by the operation that made them and the reason.
    pub fn leftovers(&mut self) -> BTreeMap<(usize, Loss), u64> {
        self.sort_out();
        let mut left = BTreeMap::new();
        for (&key, lost) in &self.lost {
            left.insert(key, lost.count + lost.nested.iter().filter(|step| step.is_alive()).count() as u64);
        }
        for thing in self.things.iter().chain(self.orphans.values().flatten()) {
            *left.entry((thing.draft.operation, Loss::Pending)).or_default() += 1;
        }
        left.retain(|_, count| *count > 0);
        left
    }

    /// Those that lie under nothing else that is to be deleted. Most servers delete the rest with them.
    fn roots(&self) -> impl Iterator<Item = &Arc<Step>> {
        self.things
            .iter()
            .filter(|thing| thing.is_alive() && thing.created_parent().is_none_or(|parent| parent.undo.get().is_none()))
    }
}

/// What became of an attempt to delete a thing.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Removal {
    Deleted,
    NotFound,
    Failed,
}

impl Campaign {
    /// Whether an accepted request of this kind may have stored something, though its reply shows nothing.
    fn may_add(&self, draft: &Draft) -> bool {
        let conduct = self.api.document.conduct(draft.operation);
        match conduct.impact {
            Impact::Reads => false,
            Impact::Adds => true,
            _ if conduct.removes || self.operation(draft.operation).method == "PATCH" => false,
            // With ids of ours it changed those. With invented ones it may have made new things.
            Impact::ChangesByInputs | Impact::ChangesByPath => !draft.links.iter().any(|link| link.known.is_ours),
        }
    }

    /// Notes what an accepted request created, changed or deleted.
    pub(super) fn account_for(&self, step: &Arc<Step>, sightings: &[Sighting], dice: &mut Dice) {
        let operation = self.operation(step.draft.operation);
        if operation.is_safe() || step.draft.is_probe() {
            return;
        }
        self.generator.plan_undo(step, sightings, dice);
        let mut ledger = self.ledger.lock();
        if ledger.recent_writes.len() >= RECENT_WRITES {
            ledger.recent_writes.pop_front();
        }
        ledger.recent_writes.extend((step.depth < 8).then(|| step.clone()));
        if step.undo.get().is_some() {
            ledger.things.push(step.clone());
        } else if step.created {
            ledger.strand(step, Loss::Stranded);
        } else if operation.method == "DELETE" {
            self.account_for_deletion(&mut ledger, &step.draft);
        } else if self.may_add(&step.draft) {
            ledger.strand(step, Loss::Unseen);
        } else if let Some((serial, name)) = self.new_name(&step.draft) {
            ledger.new_names.insert(serial, name);
        }
    }

    pub(super) fn account_for_failure(&self, step: &Arc<Step>, exchange: &Exchange) {
        let may_have_stored = match &exchange.reply {
            Ok(response) => response.status == 500 || response.status == 504 || response.status / 100 == 3,
            Err(none) => matches!(none.stage, Stage::TimedOut | Stage::Broken),
        };
        let adds = self.api.document.conduct(step.draft.operation).impact == Impact::Adds;
        if may_have_stored && adds && !is_safe_method(&exchange.request.method) {
            // A form answers a creation with a redirect.
            let loss = if exchange.status().is_some_and(|status| status < 400) { Loss::Unseen } else { Loss::Crashed };
            self.ledger.lock().strand(step, loss);
        }
    }

    fn account_for_deletion(&self, ledger: &mut Ledger, draft: &Draft) {
        let (operation, resource) = (self.operation(draft.operation), self.api.document.resource(draft.operation));
        let (path, others) = draft.parameters.split_at(operation.path_parameters().len());
        let is_deleted_by = |undo: &Draft| {
            let is_same_route = if resource.is_item() {
                undo.operation == operation.index
            } else {
                let collection = self.api.document.resource(undo.operation).shape.strip_suffix("/{}");
                collection == Some(&resource.shape) && others.iter().all(Option::is_none) && draft.body.is_none()
            };
            is_same_route && undo.parameters.starts_with(path)
        };
        let deleted = ledger.things.iter().filter(|thing| thing.undo.get().is_some_and(is_deleted_by));
        let removed = deleted.filter(|thing| !thing.gone.swap(true, Relaxed)).count();
        if removed > 0 {
            ledger.sort_out();
            ledger.removed += removed as u64;
        }
    }

    /// For an update that may have renamed a thing whose path holds its name: its creation, and the new name.
    fn new_name(&self, draft: &Draft) -> Option<(u64, Value)> {
        let last = self.operation(draft.operation).path_parameters().len().checked_sub(1)?;
        let thing = &draft.link_at(Root::Parameter(last), &[])?.known;
        let is_name = |member: &str| resources::is_unique_name(resources::plain(member).trim_start_matches("new"));
        let (_, name) = resources::unwrap(&draft.body.as_ref()?.1)?
            .iter()
            .find(|(member, value)| is_name(member) && value.is_string())?;
        let is_named_by_us = thing.is_ours && crate::generate::is_invented(&thing.value) && thing.value.is_string();
        (is_named_by_us && *name != thing.value).then(|| (thing.serial, name.clone()))
    }

    pub(super) fn time_to_clean_up(&self) -> Duration {
        let mut ledger = self.ledger.lock();
        ledger.sort_out();
        let each = |thing: &Arc<Step>| {
            ledger.seconds.get(&thing.draft.operation).copied().unwrap_or(thing.elapsed.as_secs_f64())
        };
        let workers = self.settings().engine.max_concurrency.min(2) as f64;
        let seconds =
            if self.settings().schedule.clean_up { ledger.roots().map(each).sum::<f64>() * 1.3 / workers } else { 0.0 };
        ledger.is_overfull = seconds > self.terms.budget.as_secs_f64() * SHARE_OF_BUDGET;
        Duration::from_secs_f64(seconds.abs())
    }

    /// Deletes the least useful of the newest things, if there are too many. A seed could not repeat that, so
    /// without steering it waits for the hard limit.
    pub(super) fn tidy(&self, seat: &Seat, dice: &mut Dice) {
        let mut ledger = self.ledger.lock();
        let is_due = ledger.things.len() > if self.steers { MOST_THINGS } else { MOST_THINGS * 20 }
            || (self.steers && ledger.is_overfull);
        let newest = ledger.things.len().saturating_sub(8)..ledger.things.len();
        let is_spare = |&index: &usize| {
            ledger.things[index].score.load(Relaxed) <= 0 && ledger.things[index].created_parent().is_none()
        };
        let spare = newest.clone().find(is_spare).or((ledger.things.len() > MOST_THINGS).then_some(newest.start));
        if let Some(thing) = spare.filter(|_| is_due).map(|index| ledger.things.remove(index)) {
            ledger.is_overfull = false;
            drop(ledger);
            if !self.settings().schedule.clean_up || self.remove(&thing, seat, dice) == Removal::Failed {
                self.ledger.lock().strand(&thing, Loss::Pending);
            }
        }
    }

    fn remove(&self, thing: &Arc<Step>, seat: &Seat, dice: &mut Dice) -> Removal {
        let Some(undo) = thing.undo.get().filter(|_| !thing.gone.load(Relaxed)) else { return Removal::NotFound };
        // Should the deletion show a fault, its file must create the thing first.
        let mut draft = Draft { after: vec![thing.clone()], ..undo.clone() };
        let mut removal = self.delete(draft.clone(), thing, seat, dice);
        let new_name = self.ledger.lock().new_names.remove(&thing.serial);
        let last = self.operation(draft.operation).path_parameters().len().checked_sub(1);
        if let Some((name, last)) = new_name.zip(last).filter(|_| removal != Removal::Deleted) {
            draft.parameters[last] = Some(name);
            draft.drop_stale_links();
            removal = self.delete(draft, thing, seat, dice);
        }
        if removal != Removal::Failed && !thing.gone.swap(true, Relaxed) {
            self.ledger.lock().removed += 1;
        }
        removal
    }

    fn delete(&self, draft: Draft, thing: &Step, seat: &Seat, dice: &mut Dice) -> Removal {
        let Some(sent) = self.send(draft, Errand::CleanUp, seat, dice) else { return Removal::Failed };
        let mut ledger = self.ledger.lock();
        let mean = ledger.seconds.entry(thing.draft.operation).or_insert(sent.step.elapsed.as_secs_f64());
        *mean += (sent.step.elapsed.as_secs_f64() - *mean) / 4.0;
        match sent.step.status {
            200..300 => Removal::Deleted,
            404 | 410 => Removal::NotFound,
            _ => Removal::Failed,
        }
    }

    fn remove_all(&self, things: Vec<Arc<Step>>, end: Instant) -> Vec<Removal> {
        let (sources, workers) = (Sources::default(), self.schedule.lock().pace.limit);
        let removals = Workers::map(workers, things, |thing| {
            let mut dice = self.dice(self.operation(thing.draft.operation), &sources, (2, 0));
            let has_leave = thing.undo.get().is_none_or(|undo| self.wait_for_leave(undo.operation, end));
            if has_leave && Instant::now() < end {
                self.remove(&thing, &Seat::default(), &mut dice)
            } else {
                Removal::Failed
            }
        });
        removals.unwrap_or_default()
    }

    /// Deletes the outermost things, then whatever stood in their way from the inside out, then those again, and last
    /// the children that outlived their parents.
    pub(super) fn clean_up(&self, end: Instant) {
        for round in 0..3 {
            let ledger = self.ledger.lock();
            let things: Vec<_> = if round == 1 {
                ledger.things.iter().rev().filter(|thing| thing.is_alive()).cloned().collect()
            } else {
                ledger.roots().cloned().collect()
            };
            drop(ledger);
            self.remove_all(things, end);
        }
        self.ledger.lock().sort_out();
        let orphans = self.ledger.lock().orphans.clone();
        for (operation, mut things) in orphans {
            let probes = self.remove_all(things.iter().rev().take(ORPHANS_PROBED).cloned().collect(), end);
            if probes.iter().all(|removal| *removal == Removal::NotFound) {
                things.clear();
            }
            self.remove_all(things.clone(), end);
            things.retain(|thing| !thing.gone.load(Relaxed));
            let mut ledger = self.ledger.lock();
            ledger.orphans.remove(&operation);
            if !things.is_empty() {
                ledger.orphans.insert(operation, things);
            }
        }
    }
}
