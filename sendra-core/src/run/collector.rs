//! Takes finished files in any order, masks them, passes them to the sink in their order, and builds the report.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::event::{Event, FileReport, Sink};
use super::load::Loaded;
use super::snapshots::Proposal;
use super::suite::Suite;
use super::{late_secrets, snapshots};
use crate::engine::{Detail, Sender, StepResult, Twice, publish};
use crate::exchange::{Exchange, GrowingRedactor, Redactor};
use crate::report::{Refused, RunReport, Sharding, Unjudged};
use crate::run::Api;
use crate::text::{Key, Outline, files};
use crate::workers::Workers;
use crate::{Result, coverage};

/// What came of a suite. Secrets are masked in all of it.
pub struct Run {
    /// Each request's outcome, and the totals.
    pub report: RunReport,
    /// What was covered, if the run had exactly one document.
    pub coverage: Option<coverage::Report>,
    /// Under [`Suite::keep_exchanges`].
    pub exchanges: Vec<Exchange>,
    /// The snapshots that are missing or differ, if [`Suite::twice`] has requests sent twice.
    pub proposals: Vec<Proposal>,
    /// The request files and their data files.
    pub inputs: Vec<PathBuf>,
}

/// The results of one file.
#[derive(Clone)]
pub(super) struct Batch<'a> {
    pub loaded: &'a Loaded,
    /// Sorts it among the batches of an unsharded run.
    pub order: String,
    pub results: Vec<StepResult>,
    pub captures_a_secret: bool,
}

struct Redactors {
    /// For the terminal and the reports.
    shown: Redactor,
    /// For snapshots, which never hold a secret, whatever is shown. Nothing, if none are proposed.
    stored: Option<Redactor>,
    /// For what a file itself wrote, which goes into `--report`.
    written: Redactor,
}

/// A batch with its secrets masked.
struct Published {
    order: String,
    file: FileReport,
    exchanges: Vec<Exchange>,
    proposals: Vec<Proposal>,
}

pub(super) struct Collector<'a> {
    sender: &'a Sender,
    suite: &'a Suite,
    sink: &'a dyn Sink,
    /// By number, the batches that wait for an earlier one.
    waiting: BTreeMap<usize, Batch<'a>>,
    next: usize,
    /// How many batches that capture a secret have yet to come.
    pub secrets_to_come: usize,
    /// Batches for the report, which are masked at the end, when every secret is known.
    held: Vec<Batch<'a>>,
    all_secrets: GrowingRedactor,
    unjudged: Unjudged,
    order: Vec<String>,
    run: Run,
}

impl<'a> Collector<'a> {
    pub fn new(sender: &'a Sender, suite: &'a Suite, sink: &'a dyn Sink) -> Self {
        Self {
            sender,
            suite,
            sink,
            waiting: BTreeMap::new(),
            next: 0,
            secrets_to_come: 0,
            held: vec![],
            all_secrets: GrowingRedactor::default(),

            unjudged: Unjudged::default(),
            order: vec![],
            run: Run {
                report: RunReport::default(),
                coverage: None,
                exchanges: vec![],
                proposals: vec![],
                inputs: vec![],
            },
        }
    }

    /// The terminal shows nothing that is stored or compared, so one redactor will do for all that it shows.
    fn redactors_for_showing(&mut self) -> Redactors {
        let shows_all = self.sender.options.show_secrets;
        let shown = if shows_all { Redactor::default() } else { self.all_secrets.current(&self.sender.secrets) };
        Redactors { written: shown.clone(), stored: None, shown }
    }

    fn redactors_for_reports(&self) -> Redactors {
        let stored = self.sender.secrets.redactor_for_unmistakable();
        let written = if self.sender.options.show_secrets { Redactor::default() } else { stored.clone() };
        let is_accepting = self.suite.twice != Twice::Never;
        Redactors { shown: self.sender.redactor(), written, stored: is_accepting.then_some(stored) }
    }

    pub fn refuse(&mut self, refused: Refused) {
        let error = self.redactors_for_showing().shown.masked(&refused.error);
        self.sink.event(Event::Refused(&Refused { error, ..refused.clone() }));
        self.run.report.refused.push(refused);
    }

    /// Batches are numbered from 0, in the order of the report.
    pub fn add(&mut self, number: usize, batch: Batch<'a>) {
        self.secrets_to_come -= usize::from(batch.captures_a_secret);
        self.waiting.insert(number, batch);
        while self.waiting.get(&self.next).is_some_and(|batch| self.is_safe_to_show(batch))
            && let Some(batch) = self.waiting.remove(&self.next)
        {
            self.next += 1;
            self.release(batch);
        }
    }

    fn is_safe_to_show(&self, batch: &Batch) -> bool {
        if self.secrets_to_come == 0 {
            return true;
        }
        let has_captures = !batch.loaded.setups.is_empty() || batch.loaded.file.assigned().next().is_some();
        !self.suite.keep_replies && !batch.results.iter().any(|result| late_secrets::may_show_in(result, has_captures))
    }

    fn release(&mut self, mut batch: Batch<'a>) {
        locate_failures(&mut batch);
        for result in &batch.results {
            let outcome = &result.outcome;
            for (code, reason) in &result.judged.unjudged {
                self.unjudged.add(*code, reason, outcome.operation.as_ref().unwrap_or(&outcome.name), 1);
            }
        }
        if self.suite.keep_only_totals {
            let mut published = mask(batch, &self.redactors_for_showing(), self.suite);
            self.sink.event(Event::File(&published.file));
            for (outcome, _) in &mut published.file.requests {
                outcome.keep_only_what_is_counted();
            }
            self.report(published);
            return;
        }
        if self.sink.shows_files() {
            let published = mask(batch.clone(), &self.redactors_for_showing(), self.suite);
            self.sink.event(Event::File(&published.file));
        }
        self.held.push(batch);
    }

    fn report(&mut self, mut published: Published) {
        for (outcome, faults) in published.file.requests {
            if self.suite.shard.is_some() {
                self.order.push(published.order.clone());
            }
            self.run.report.add(outcome, faults);
        }
        self.run.exchanges.append(&mut published.exchanges);
        self.run.proposals.append(&mut published.proposals);
    }

    /// `apis` are the documents that the files used.
    pub fn finish(mut self, apis: &[Arc<Api>], sharding: Option<Sharding>, not_run: usize) -> Result<Run> {
        let suite = self.suite;
        let redactors =
            if suite.keep_only_totals { self.redactors_for_showing() } else { self.redactors_for_reports() };
        for published in Workers::compute(std::mem::take(&mut self.held), |batch| mask(batch, &redactors, suite))? {
            self.report(published);
        }
        let report = &mut self.run.report;
        for refused in &mut report.refused {
            redactors.shown.text(&mut refused.error);
        }
        report.not_checked = self.unjudged.list();
        report.shard = sharding.map(|sharding| Sharding { order: self.order, ..sharding });
        report.summarise(not_run, suite.interrupted.load(Relaxed));
        if let [api] = apis {
            self.run.coverage = Some(api.coverage.report(&api.document, &|_| false).masked(&redactors.shown));
        }
        Ok(self.run)
    }
}

fn mask(batch: Batch, redactors: &Redactors, suite: &Suite) -> Published {
    let mut published =
        Published { order: batch.order, file: FileReport::default(), exchanges: vec![], proposals: vec![] };
    published.file.requests.reserve_exact(batch.results.len());
    let detail = Detail { captures: suite.show_captures, requests: suite.keep_replies, timings: suite.keep_timings };
    for mut result in batch.results {
        result.outcome.file.clone_from(&batch.loaded.name);
        result.outcome.path = batch.loaded.path.display().to_string();
        let proposal =
            redactors.stored.as_ref().and_then(|stored| snapshots::propose(&mut result, batch.loaded, stored));
        let faults = publish(&mut result, &redactors.shown, &redactors.written, detail);
        if let Some(mut proposal) = proposal {
            proposal.publish(&result.outcome, &redactors.shown);
            published.proposals.push(proposal);
        }
        if suite.keep_exchanges {
            published.exchanges.extend(result.exchange.map(|exchange| *exchange));
        }
        published.file.requests.push((result.outcome, faults));
    }
    published
}

/// Finds the line of each failure. The file is read again for that, and only if something in it failed.
fn locate_failures(batch: &mut Batch) {
    let outline = std::cell::LazyCell::new(|| {
        files::read_text(&batch.loaded.path).and_then(|source| Outline::read(&source)).ok()
    });
    for result in batch.results.iter_mut().filter(|result| result.outcome.is_failure()) {
        let (mut path, outcome) = (batch.loaded.file.place(result.step), &mut result.outcome);
        if let Some(turn) = result.failed_turn {
            path.extend(["websocket".into(), Key::Index(turn)]);
        } else if let Some(failed) = outcome.assertions.results.iter().find(|assertion| !assertion.passed) {
            path.push("assertions".into());
            if failed.negated {
                path.push("not".into());
            }
            path.push(Key::Name(failed.kind.key()));
            path.extend(failed.path.clone().map(Key::Name));
        } else if let Some(failure) = outcome.capture.as_ref().and_then(|capture| capture.failures.first()) {
            let is_set =
                batch.loaded.file.steps().nth(result.step).is_some_and(|step| step.set.contains_key(&failure.variable));
            path.extend([if is_set { "set" } else { "capture" }.into(), failure.variable.as_str().into()]);
        }
        outcome.line = outline.as_ref().map(|outline| outline.line(&path));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::{Options, Session};
    use crate::request::RequestFile;

    #[derive(Default)]
    struct Names(parking_lot::Mutex<Vec<String>>);

    impl Sink for Names {
        fn event(&self, event: Event) {
            if let Event::File(file) = event {
                self.0.lock().push(file.requests[0].0.name.clone());
            }
        }
    }

    proptest::proptest! {
        #[test]
        fn a_file_is_shown_as_soon_as_all_before_it_have_ended(
            order in proptest::strategy::Strategy::prop_shuffle(proptest::strategy::Just(Vec::from_iter(0..6_usize)))
        ) {
            let (session, suite, sink) = (Session::new(Options::default()).unwrap(), Suite::default(), Names::default());
            let loader = crate::run::load::Loader::new(&session, &suite).unwrap();
            let loaded = loader.load("a.yaml".as_ref(), RequestFile::default(), false).unwrap();
            let mut collector = Collector::new(&session.sender, &suite, &sink);
            for (ended, &number) in order.iter().enumerate() {
                let mut result = StepResult::default();
                result.outcome.name = number.to_string();
                collector.add(number, Batch { loaded: &loaded, order: String::new(), results: vec![result], captures_a_secret: false });
                let due = (0..).take_while(|due| order[..=ended].contains(due)).map(|due| due.to_string());
                assert_eq!(*sink.0.lock(), due.collect::<Vec<_>>());
            }
        }
    }
}
