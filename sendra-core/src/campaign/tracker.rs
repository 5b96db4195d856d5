//! Tracks the resources that the run has created, until they are deleted or reported as leftovers.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde_json::Value;

use crate::coverage::Root;
use crate::exchange::{Exchange, Stage, is_safe_method};
use crate::generate::{Draft, Step};
use crate::openapi::{Document, Impact};
use crate::resources;
use crate::settings::Settings;

/// Past this many resources, or past what its share of the budget can delete, the run deletes as it goes.
const MAX_TRACKED: usize = 1000;
const SHARE_OF_BUDGET: f64 = 0.08;
const RECENT_WRITES: usize = 200;

/// Why something may still be on the server.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum LeftoverReason {
    /// It can be deleted, and has not been.
    Pending,
    /// It was created, and there is no request that deletes it.
    IdUnknown,
    /// A write was accepted, and its reply showed nothing to delete.
    Unseen,
    /// A creation crashed or got no reply, perhaps after storing something.
    Crashed,
    /// A file that was replayed did not remove it.
    Replayed,
}

/// Resources that cannot be deleted by themselves.
#[derive(Default)]
struct Lost {
    count: u64,
    /// Those that lie under something of ours, and go when that does.
    nested: Vec<Arc<Step>>,
}

#[derive(Default)]
pub(super) struct ResourceTracker {
    /// The creations whose resources can be deleted, and may still exist.
    items: Vec<Arc<Step>>,
    /// By operation: resources with a path of their own whose parent is deleted. Not every server deletes them with it.
    orphans: BTreeMap<usize, Vec<Arc<Step>>>,
    lost: BTreeMap<(usize, LeftoverReason), Lost>,
    /// By the serial number of a creation: the name that its resource was last given.
    new_names: HashMap<u64, Value>,
    /// The latest writes that were accepted or crashed, one of which may be why a later request fails.
    pub recent_writes: VecDeque<Arc<Step>>,
    /// For each creating operation, a running mean of the seconds that deleting its resource takes.
    seconds: BTreeMap<usize, f64>,
    pub removed: u64,
    is_overfull: bool,
}

impl ResourceTracker {
    pub fn is_empty(&self) -> bool {
        self.orphans.is_empty() && !self.items.iter().any(|item| item.is_alive())
    }

    /// The creations whose resources may still exist, the newest first.
    pub fn alive(&self) -> impl Iterator<Item = &Arc<Step>> {
        self.items.iter().rev().filter(|item| item.is_alive())
    }

    pub fn note_leftover(&mut self, operation: usize, leftover_reason: LeftoverReason) {
        self.lost.entry((operation, leftover_reason)).or_default().count += 1;
    }

    pub fn note_leftover_of(&mut self, step: &Arc<Step>, leftover_reason: LeftoverReason) {
        let lost = self.lost.entry((step.draft.operation, leftover_reason)).or_default();
        if step.created_parent().is_none() {
            lost.count += 1;
            return;
        }
        if lost.nested.len() >= MAX_TRACKED {
            // One step can stand for all under the same parent, since they go together.
            let mut parents = std::collections::HashSet::new();
            lost.nested
                .retain(|step| step.is_alive() && parents.insert(step.created_parent().map(|parent| parent.serial)));
        }
        lost.nested.push(step.clone());
    }

    /// Forgets the resources that are gone, and sets aside those that may have outlived their parent.
    fn sort_out(&mut self) {
        for item in self.items.extract_if(.., |item| !item.is_alive()) {
            let is_under_parent = |undo: &Draft| undo.needs().next().is_some();
            if item.gone.load(Relaxed) || item.undo.get().is_some_and(is_under_parent) {
                self.new_names.remove(&item.serial);
                continue;
            }
            let orphans = self.orphans.entry(item.draft.operation).or_default();
            if orphans.len() < MAX_TRACKED {
                orphans.push(item);
            }
        }
    }

    /// How many resources may be left, by the operation that made them and the reason.
    pub fn leftovers(&mut self) -> BTreeMap<(usize, LeftoverReason), u64> {
        self.sort_out();
        let mut left = BTreeMap::new();
        for (&key, lost) in &self.lost {
            left.insert(key, lost.count + lost.nested.iter().filter(|step| step.is_alive()).count() as u64);
        }
        for item in self.items.iter().chain(self.orphans.values().flatten()) {
            *left.entry((item.draft.operation, LeftoverReason::Pending)).or_default() += 1;
        }
        left.retain(|_, count| *count > 0);
        left
    }

    /// Whether an accepted request of this kind may have stored something, though its reply shows nothing.
    fn may_add(document: &Document, draft: &Draft) -> bool {
        let conduct = document.conduct(draft.operation);
        match conduct.impact {
            Impact::Reads => false,
            Impact::Adds => true,
            _ if conduct.removes || document.operations[draft.operation].method == "PATCH" => false,
            // With ids of ours it changed those. With invented ones it may have made new resources.
            Impact::ChangesByInputs | Impact::ChangesByPath => !draft.links.iter().any(|link| link.known.is_ours),
        }
    }

    fn note_write(&mut self, document: &Document, step: &Arc<Step>) {
        if step.depth >= 8 || document.conduct(step.draft.operation).impact == Impact::Reads {
            return;
        }
        if self.recent_writes.len() >= RECENT_WRITES {
            self.recent_writes.pop_front();
        }
        self.recent_writes.push_back(step.clone());
    }

    /// Notes what an accepted request created, changed or deleted.
    pub fn note_success(&mut self, document: &Document, step: &Arc<Step>) {
        let operation = &document.operations[step.draft.operation];
        if operation.is_safe() || step.draft.is_probe() {
            return;
        }
        self.note_write(document, step);
        if step.undo.get().is_some() {
            self.items.push(step.clone());
        } else if step.created {
            self.note_leftover_of(step, LeftoverReason::IdUnknown);
        } else if operation.method == "DELETE" {
            self.note_deletion(document, &step.draft);
        } else if Self::may_add(document, &step.draft) {
            self.note_leftover_of(step, LeftoverReason::Unseen);
        } else if let Some((serial, name)) = Self::new_name(document, &step.draft) {
            self.new_names.insert(serial, name);
        }
    }

    pub fn note_failure(&mut self, document: &Document, step: &Arc<Step>, exchange: &Exchange) {
        let may_have_stored = match &exchange.reply {
            Ok(response) => response.status == 500 || response.status == 504 || response.status / 100 == 3,
            Err(none) => matches!(none.stage, Stage::TimedOut | Stage::Broken),
        };
        if step.status == 500 && step.draft.violation().is_none() {
            self.note_write(document, step);
        }
        let adds = document.conduct(step.draft.operation).impact == Impact::Adds;
        if may_have_stored && adds && !is_safe_method(&exchange.request.method) {
            // A form answers a creation with a redirect.
            let leftover_reason = if exchange.status().is_some_and(|status| status < 400) {
                LeftoverReason::Unseen
            } else {
                LeftoverReason::Crashed
            };
            self.note_leftover_of(step, leftover_reason);
        }
    }

    fn note_deletion(&mut self, document: &Document, draft: &Draft) {
        let (operation, resource) = (&document.operations[draft.operation], document.resource(draft.operation));
        let (path, others) = draft.parameters.split_at(operation.path_parameters().len());
        let is_deleted_by = |undo: &Draft| {
            let is_same_route = if resource.is_item() {
                undo.operation == operation.index
            } else {
                let collection = document.resource(undo.operation).shape.strip_suffix("/{}");
                collection == Some(&resource.shape) && others.iter().all(Option::is_none) && draft.body.is_none()
            };
            is_same_route && undo.parameters.starts_with(path)
        };
        let deleted = self.items.iter().filter(|item| item.undo.get().is_some_and(is_deleted_by));
        let removed = deleted.filter(|item| !item.gone.swap(true, Relaxed)).count();
        if removed > 0 {
            self.sort_out();
            self.removed += removed as u64;
        }
    }

    /// For an update that may have renamed a resource whose path holds its name: its creation, and the new name.
    fn new_name(document: &Document, draft: &Draft) -> Option<(u64, Value)> {
        let last = document.operations[draft.operation].path_parameters().len().checked_sub(1)?;
        let item = &draft.link_at(Root::Parameter(last), &[])?.known;
        let is_name = |member: &str| resources::is_unique_name(resources::plain(member).trim_start_matches("new"));
        let (_, name) = resources::unwrap(&draft.body.as_ref()?.1)?
            .iter()
            .find(|(member, value)| is_name(member) && value.is_string())?;
        let is_named_by_us = item.is_ours && crate::generate::is_invented(&item.value) && item.value.is_string();
        (is_named_by_us && *name != item.value).then(|| (item.serial, name.clone()))
    }

    /// How long deleting everything would take. Past a share of the budget, [`Self::take_spare`] starts to give some.
    pub fn time_to_clean_up(&mut self, settings: &Settings, budget: Duration) -> Duration {
        self.sort_out();
        let each =
            |item: &Arc<Step>| self.seconds.get(&item.draft.operation).copied().unwrap_or(item.elapsed.as_secs_f64());
        let workers = settings.engine.max_concurrency.min(2) as f64;
        let seconds =
            if settings.schedule.clean_up { self.roots().map(each).sum::<f64>() * 1.3 / workers } else { 0.0 };
        self.is_overfull = seconds > budget.as_secs_f64() * SHARE_OF_BUDGET;
        Duration::from_secs_f64(seconds.abs())
    }

    pub fn note_time_to_delete(&mut self, creator: usize, took: Duration) {
        let mean = self.seconds.entry(creator).or_insert(took.as_secs_f64());
        *mean += (took.as_secs_f64() - *mean) / 4.0;
    }

    /// The least useful of the newest resources, if there are too many.
    pub fn take_spare(&mut self, steers: bool) -> Option<Arc<Step>> {
        let count = self.items.len();
        let is_due = if steers { count > MAX_TRACKED || self.is_overfull } else { count > MAX_TRACKED * 20 };
        if !is_due {
            return None;
        }
        let newest = count.saturating_sub(8)..count;
        let is_spare =
            |&index: &usize| self.items[index].score.load(Relaxed) <= 0 && self.items[index].created_parent().is_none();
        let index = newest.clone().find(is_spare).or((count > MAX_TRACKED).then_some(newest.start))?;
        self.is_overfull = false;
        Some(self.items.remove(index))
    }

    pub fn take_new_name(&mut self, item: &Step) -> Option<Value> {
        self.new_names.remove(&item.serial)
    }

    /// The outermost resources, or else all of them with the children first.
    pub fn to_delete(&self, inside_out: bool) -> Vec<Arc<Step>> {
        if inside_out { self.alive().cloned().collect() } else { self.roots().cloned().collect() }
    }

    pub fn orphans(&mut self) -> BTreeMap<usize, Vec<Arc<Step>>> {
        self.sort_out();
        self.orphans.clone()
    }

    pub fn set_orphans(&mut self, creator: usize, left: Vec<Arc<Step>>) {
        if left.is_empty() {
            self.orphans.remove(&creator);
        } else {
            self.orphans.insert(creator, left);
        }
    }

    /// Those that lie under nothing else that is to be deleted. Most servers delete the rest with them.
    fn roots(&self) -> impl Iterator<Item = &Arc<Step>> {
        self.items
            .iter()
            .filter(|item| item.is_alive() && item.created_parent().is_none_or(|parent| parent.undo.get().is_none()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_created_and_not_deleted_is_left_over() {
        let paths = "{/a: {post: {}}, '/a/{id}': {delete: {}}, /events: {post: {}}}";
        let document = Document::parse(&format!("{{openapi: 3.0.0, paths: {paths}}}")).unwrap();
        let accepted = |draft, created| Step::new(draft, 200, Duration::ZERO, created);
        let deletion = |id: u32| Draft { operation: 1, parameters: vec![Some(id.into())], ..Draft::default() };
        let mut tracker = ResourceTracker::default();
        for id in 1..=3 {
            let creation = accepted(Draft::default(), true);
            creation.undo.set(deletion(id)).unwrap();
            tracker.note_success(&document, &creation);
        }
        tracker.note_success(&document, &accepted(deletion(2), false));
        tracker.note_success(&document, &accepted(Draft { operation: 2, ..Draft::default() }, false));
        assert_eq!((tracker.removed, tracker.to_delete(false).len()), (1, 2));
        assert_eq!(tracker.leftovers(), [((0, LeftoverReason::Pending), 2), ((2, LeftoverReason::Unseen), 1)].into());
    }
}
