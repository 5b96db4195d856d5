//! Turns outcomes into a report, once every secret of the run is known.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::suite::Batch;
use super::{Run, Runner, Suite, snapshots};
use crate::Result;
use crate::report::{Refused, RunReport, Sharding};
use crate::text::{Key, Outline, files};
use crate::workers::Workers;

impl Runner {
    pub(super) fn finish(
        &self,
        suite: &Suite,
        mut batches: Vec<Batch>,
        (mut refused, sharding): (Vec<Refused>, Option<Sharding>),
        not_run: usize,
    ) -> Result<Run> {
        // By name, not in the order run, so that shards that ran different setups can be put in one order.
        batches.sort_by(|a, b| a.order.cmp(&b.order));
        let mut apis: Vec<_> = batches.iter().flat_map(|batch| batch.loaded.apis()).cloned().collect();
        apis.dedup_by(|a, b| Arc::ptr_eq(a, b));
        let inputs = batches
            .iter()
            .flat_map(|batch| {
                [
                    Some(batch.loaded.path.clone()),
                    batch.loaded.file.data.as_ref().map(|data| files::folder_of(&batch.loaded.path).join(data)),
                ]
            })
            .flatten()
            .collect();
        // A stored reply never holds a secret, whatever is shown.
        let (for_storing, for_showing) = (self.secrets.redactor_for_unmistakable(), self.redactor());
        let for_written = if self.options.show_secrets { &for_showing } else { &for_storing };
        let finished = Workers::compute(batches, |mut batch| {
            locate(&mut batch);
            let (mut faults, mut proposals) = (Vec::new(), Vec::new());
            for outcome in &mut batch.outcomes {
                (outcome.file, outcome.path) = (batch.loaded.name.clone(), batch.loaded.path.display().to_string());
                let proposal = snapshots::propose(outcome, batch.loaded, &for_storing);
                faults.push(outcome.publish(&for_showing, for_written, suite.show_captures));
                if let Some(mut proposal) = proposal {
                    proposal.publish(outcome, &for_showing);
                    proposals.push(proposal);
                }
                outcome.exchange.take_if(|_| !suite.keep_exchanges);
            }
            (batch, faults, proposals)
        })?;
        let (mut report, mut exchanges, mut proposals) = (RunReport::default(), Vec::new(), Vec::new());
        report.requests.reserve(finished.iter().map(|(batch, ..)| batch.outcomes.len()).sum());
        let (mut order, mut unused_rules, mut used_rules) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for (batch, faults, proposed) in finished {
            for (mut outcome, faults) in batch.outcomes.into_iter().zip(faults) {
                exchanges.extend(outcome.exchange.take().map(|exchange| *exchange));
                order.extend(suite.shard.map(|_| batch.order.clone()));
                if let Some(snapshot) = &mut outcome.snapshot {
                    unused_rules.extend(std::mem::take(&mut snapshot.rules));
                    used_rules.extend(std::mem::take(&mut snapshot.rules_used));
                }
                report.add(outcome, faults);
            }
            proposals.extend(proposed);
        }
        report.notes.extend(
            unused_rules.difference(&used_rules).map(|rule| format!("the noise rule `{rule}` matches nothing")),
        );
        refused.iter_mut().for_each(|refused| for_showing.text(&mut refused.error));
        report.refused = refused;
        report.shard = sharding.map(|sharding| Sharding { order, ..sharding });
        report.summarise(not_run, suite.interrupted.load(std::sync::atomic::Ordering::Relaxed));
        let coverage = if let [api] = &apis[..] {
            Some(api.coverage.report(&api.document, &|_| false).masked(&for_showing))
        } else {
            None
        };
        Ok(Run { report, coverage, exchanges, proposals, inputs })
    }
}

/// Finds the line of each failure. The file is read again for that, and only if something in it failed.
fn locate(batch: &mut Batch) {
    let outline = std::cell::LazyCell::new(|| {
        files::read_text(&batch.loaded.path).and_then(|source| Outline::read(&source)).unwrap_or_default()
    });
    for outcome in batch.outcomes.iter_mut().filter(|outcome| outcome.is_failure()) {
        let mut path = batch.loaded.file.place(outcome.step);
        if let Some(result) = outcome.assertions.results.iter().find(|result| !result.passed) {
            let keys = [
                Some("assertions".to_owned()),
                result.negated.then(|| "not".into()),
                Some(result.kind.key()),
                result.path.clone(),
            ];
            path.extend(keys.into_iter().flatten().map(Key::Name));
        } else if let Some(failure) = outcome.capture.iter().flat_map(|capture| &capture.failures).next() {
            path.extend(["capture".into(), failure.variable.as_str().into()]);
        }
        outcome.line = Some(outline.line(&path));
    }
}
