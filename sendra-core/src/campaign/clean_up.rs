//! Deletes the resources that the run has created.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::dispatcher::{Dispatcher, Reason};
use super::setup::Setup;
use super::tracker::LeftoverReason;
use super::worker_status::WorkerStatus;
use crate::generate::{Context, Draft, Sources, Step};
use crate::workers::Workers;

/// How many children of deleted parents are looked for, to learn whether the server deleted them too.
const ORPHANS_PROBED: usize = 3;

/// What became of an attempt to delete a resource.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Removal {
    Deleted,
    NotFound,
    Failed,
}

/// Sends the deletions that the tracker asks for.
#[derive(Clone, Copy)]
pub(super) struct Cleaner<'a> {
    setup: &'a Setup,
    dispatcher: &'a Dispatcher,
}

impl<'a> Cleaner<'a> {
    pub fn new(dispatcher: &'a Dispatcher) -> Self {
        Self { setup: &dispatcher.setup, dispatcher }
    }

    /// Deletes the least useful of the newest resources, if there are too many. A seed could not repeat that, so
    /// without steering it waits for the hard limit.
    pub fn tidy(&self, worker_status: &WorkerStatus, context: &mut Context) {
        let spare = self.dispatcher.tracker.lock().take_spare(self.setup.steers);
        if let Some(item) = spare
            && (!self.setup.settings().schedule.clean_up
                || self.remove(&item, worker_status, context) == Removal::Failed)
        {
            self.dispatcher.tracker.lock().note_leftover_of(&item, LeftoverReason::Pending);
        }
    }

    fn remove(&self, item: &Arc<Step>, worker_status: &WorkerStatus, context: &mut Context) -> Removal {
        let Some(undo) = item.undo.get().filter(|_| !item.gone.load(Relaxed)) else { return Removal::NotFound };
        // Should the deletion show a fault, its file must create the resource first.
        let mut draft = Draft { after: vec![item.clone()], ..undo.clone() };
        let mut removal = self.delete(draft.clone(), item, worker_status, context);
        let new_name = self.dispatcher.tracker.lock().take_new_name(item);
        let last = self.setup.operation(draft.operation).path_parameters().len().checked_sub(1);
        if let Some((name, last)) = new_name.zip(last).filter(|_| removal != Removal::Deleted) {
            draft.parameters[last] = Some(name);
            draft.drop_stale_links();
            removal = self.delete(draft, item, worker_status, context);
        }
        if removal != Removal::Failed && !item.gone.swap(true, Relaxed) {
            self.dispatcher.tracker.lock().removed += 1;
        }
        removal
    }

    fn delete(&self, draft: Draft, item: &Step, worker_status: &WorkerStatus, context: &mut Context) -> Removal {
        let Some(sent) = self.dispatcher.send(draft, Reason::CleanUp, worker_status, context) else {
            return Removal::Failed;
        };
        self.dispatcher.tracker.lock().note_time_to_delete(item.draft.operation, sent.step.elapsed);
        match sent.step.status {
            200..300 => Removal::Deleted,
            404 | 410 => Removal::NotFound,
            _ => Removal::Failed,
        }
    }

    fn remove_all(&self, items: Vec<Arc<Step>>, end: Instant) -> Vec<Removal> {
        let (sources, workers) = (Sources::default(), self.dispatcher.scheduler.lock().backoff.limit);
        let removals = Workers::map(workers, items, |item| {
            let mut context = self.dispatcher.context(self.setup.operation(item.draft.operation), &sources, (2, 0));
            let is_allowed_now =
                item.undo.get().is_none_or(|undo| self.dispatcher.wait_until_allowed(undo.operation, end));
            if is_allowed_now && Instant::now() < end {
                self.remove(&item, &WorkerStatus::default(), &mut context)
            } else {
                Removal::Failed
            }
        });
        removals.unwrap_or_default()
    }

    /// Deletes the outermost resources, then whatever stood in their way from the inside out, then those again, and last
    /// the children that outlived their parents.
    pub fn clean_up(&self, end: Instant) {
        for round in 0..3 {
            let items = self.dispatcher.tracker.lock().to_delete(round == 1);
            self.remove_all(items, end);
        }
        let orphans = self.dispatcher.tracker.lock().orphans();
        for (operation, mut items) in orphans {
            let probes = self.remove_all(items.iter().rev().take(ORPHANS_PROBED).cloned().collect(), end);
            if probes.iter().all(|removal| *removal == Removal::NotFound) {
                items.clear();
            }
            self.remove_all(items.clone(), end);
            items.retain(|item| !item.gone.load(Relaxed));
            self.dispatcher.tracker.lock().set_orphans(operation, items);
        }
    }
}
