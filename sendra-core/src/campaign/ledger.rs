//! What the run has created, and its removal.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::Campaign;
use super::owner::Seat;
use super::send::Errand;
use crate::generate::{Dice, Sighting, Sources, Step};
use crate::workers::Workers;

/// Past this many things, or past what its share of the budget can delete, the run deletes as it goes.
const MOST_THINGS: usize = 1000;
const SHARE_OF_BUDGET: f64 = 0.08;
const RECENT_WRITES: usize = 200;

#[derive(Default)]
pub(super) struct Ledger {
    /// The creations whose things can be deleted, and may still exist.
    things: Vec<Arc<Step>>,
    /// For each operation, how many of its things cannot be deleted, and the steps that they lie under.
    stranded: BTreeMap<usize, (u64, Vec<Arc<Step>>)>,
    /// The latest accepted writes, one of which may be why a later request fails.
    pub recent_writes: VecDeque<Arc<Step>>,
    /// For each creating operation, a running mean of the seconds that deleting its thing takes.
    seconds: BTreeMap<usize, f64>,
    pub removed: u64,
    is_overfull: bool,
}

impl Ledger {
    pub fn has_seen_a_write(&self) -> bool {
        !self.recent_writes.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        !self.things.iter().any(|thing| thing.is_alive())
    }

    fn strand(&mut self, step: &Arc<Step>) {
        let (count, under) = self.stranded.entry(step.draft.operation).or_default();
        // One that lies under something of ours goes when that does.
        if step.created_parent().is_some() && under.len() < MOST_THINGS {
            under.push(step.clone())
        } else {
            *count += 1
        }
    }

    /// For each creating operation: how many of its things are left, and whether it has a way to delete them.
    pub fn leftovers(&self) -> BTreeMap<(usize, bool), u64> {
        let mut left = BTreeMap::new();
        let stranded = self.stranded.iter().map(|(&operation, (count, under))| {
            ((operation, false), count + under.iter().filter(|step| step.is_alive()).count() as u64)
        });
        let pending =
            self.things.iter().filter(|thing| thing.is_alive()).map(|thing| ((thing.draft.operation, true), 1));
        stranded
            .chain(pending)
            .filter(|(_, count)| *count > 0)
            .for_each(|(key, count)| *left.entry(key).or_default() += count);
        left
    }

    /// Those that lie under nothing else that is to be deleted. Most servers delete the rest with them.
    fn roots(&self) -> impl Iterator<Item = &Arc<Step>> {
        self.things
            .iter()
            .filter(|thing| thing.is_alive() && thing.created_parent().is_none_or(|parent| parent.undo.get().is_none()))
    }
}

impl Campaign {
    /// Notes what an accepted request created, changed or deleted.
    pub(super) fn account_for(&self, step: &Arc<Step>, sightings: &[Sighting], dice: &mut Dice) {
        let (operation, resource) =
            (self.operation(step.draft.operation), self.api.document.resource(step.draft.operation));
        if operation.is_safe() {
            return;
        }
        self.generator.plan_undo(step, sightings, dice);
        let mut ledger = self.ledger.lock();
        if ledger.recent_writes.len() >= RECENT_WRITES {
            ledger.recent_writes.pop_front();
        }
        ledger.recent_writes.extend((step.depth < 8).then(|| step.clone()));
        match (step.undo.get(), operation.method.as_str()) {
            (Some(_), _) => ledger.things.push(step.clone()),
            (None, _) if step.created => ledger.strand(step),
            (None, "DELETE") => {
                let path = || &step.draft.parameters[..operation.path_parameters().len()];
                let is_it = |thing: &&Arc<Step>| {
                    thing.undo.get().is_some_and(|undo| match resource.is_item() {
                        true => undo.operation == operation.index && undo.parameters.starts_with(path()),
                        false => {
                            self.api.document.resource(undo.operation).shape.strip_suffix("/{}")
                                == Some(&resource.shape)
                                && undo.parameters.starts_with(path())
                                && step.draft.parameters[path().len()..].iter().all(Option::is_none)
                        }
                    })
                };
                let removed =
                    ledger.things.iter().filter(is_it).filter(|thing| !thing.gone.swap(true, Relaxed)).count();
                ledger.things.retain(|thing| removed == 0 || !thing.gone.load(Relaxed));
                ledger.removed += removed as u64;
            }
            _ => {}
        }
    }

    pub(super) fn time_to_clean_up(&self) -> Duration {
        let mut ledger = self.ledger.lock();
        ledger.things.retain(|thing| thing.is_alive());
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
            if !self.settings().schedule.clean_up || !self.remove(&thing, seat, dice) {
                self.ledger.lock().strand(&thing);
            }
        }
    }

    /// Whether the thing is gone now.
    fn remove(&self, thing: &Arc<Step>, seat: &Seat, dice: &mut Dice) -> bool {
        let Some(undo) = thing.undo.get().filter(|_| thing.is_alive()) else { return true };
        // Should the deletion show a fault, its file must create the thing first.
        let draft = crate::generate::Draft { after: vec![thing.clone()], ..undo.clone() };
        let Some(sent) = self.send(draft, Errand::CleanUp, seat, dice) else {
            return false;
        };
        let is_gone = matches!(sent.step.status, 200..300 | 404 | 410);
        let mut ledger = self.ledger.lock();
        ledger.removed += u64::from(is_gone && !thing.gone.swap(true, Relaxed));
        let mean = ledger.seconds.entry(thing.draft.operation).or_insert(sent.step.elapsed.as_secs_f64());
        *mean += (sent.step.elapsed.as_secs_f64() - *mean) / 4.0;
        is_gone
    }

    /// Deletes the outermost things, then whatever stood in their way from the inside out, then those again.
    pub(super) fn clean_up(&self, end: Instant) {
        let sources = Sources::default();
        for round in 0..3 {
            let ledger = self.ledger.lock();
            let things: Vec<_> = if round == 1 {
                ledger.things.iter().rev().filter(|thing| thing.is_alive()).cloned().collect()
            } else {
                ledger.roots().cloned().collect()
            };
            drop(ledger);
            let workers = self.schedule.lock().pace.limit;
            let _ = Workers::map(workers, things, |thing| {
                let mut dice = self.dice(self.operation(thing.draft.operation), &sources, (2, 0));
                let has_leave = thing.undo.get().is_none_or(|undo| self.wait_for_leave(undo.operation, end));
                has_leave && Instant::now() < end && self.remove(&thing, &Seat::default(), &mut dice)
            });
        }
    }
}
