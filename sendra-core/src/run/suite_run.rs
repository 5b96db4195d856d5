//! One run of a suite: its setups, then its files in parallel, then the teardown of the setups.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::{Mutex, RwLock};

use super::collector::{Batch, Collector, Run};
use super::event::{Event, Sink};
use super::gather::{Loads, load_all};
use super::load::{Loaded, Loader};
use super::suite::Suite;
use super::{evidence, late_secrets, snapshots};
use crate::auth::Granted;
use crate::drift::Snapshots;
use crate::engine::{Api, FileRun, Flow, Session, Source, StepResult};
use crate::http::Jar;
use crate::report::{Refused, Verdict};
use crate::request::data::Row;
use crate::request::{Request, RequestFile, Variable};
use crate::text::files;
use crate::workers::Workers;
use crate::{Result, interrupt};

/// What a setup leaves to the files that use it.
struct SetupResult {
    variables: BTreeMap<String, Variable>,
    secret_names: Vec<String>,
    jar: Jar,
    granted: Option<Arc<Granted>>,
    /// The login that failed to grant its credentials.
    failed_login: Option<String>,
}

/// What the user is told at the end, beside the outcomes.
#[derive(Default)]
struct Notes {
    used_rules: BTreeSet<String>,
    unused_rules: BTreeSet<String>,
    /// By operation: how many of its creations may still be on the server.
    leftovers: BTreeMap<String, usize>,
}

impl Notes {
    fn into_sentences(self) -> Vec<String> {
        let unused = self.unused_rules.difference(&self.used_rules);
        let mut sentences: Vec<_> = unused.map(|rule| format!("the noise rule `{rule}` matches nothing")).collect();
        if !self.leftovers.is_empty() {
            let each: Vec<_> =
                self.leftovers.iter().map(|(operation, count)| format!("{count} from {operation}")).collect();
            sentences.push(format!("generated requests may have left data on the server: {}", each.join(", ")));
        }
        sentences
    }
}

struct SuiteRun<'a> {
    session: &'a Session,
    suite: &'a Suite,
    sink: &'a dyn Sink,
    has_failed: AtomicBool,
    done: AtomicUsize,
    total: usize,
    notes: Mutex<Notes>,
}

/// A generated file that goes on to use an id that it has deleted might, beside other files, meet a new resource that
/// the server has given the same id. And saved faults that write may share a value that has to be unique.
fn must_run_alone(file: &RequestFile) -> bool {
    let writes = || file.requests.iter().any(|request| !crate::exchange::is_safe_method(&request.method));
    (file.saved_fault().is_some() && writes())
        || file.requests.iter().rev().skip(1).any(|request| request.method == "DELETE" && request.is_generated())
}

const ALL_STEPS: Range<usize> = 0..usize::MAX;

fn requests_of(loaded: &Loaded) -> Range<usize> {
    0..loaded.file.requests.len()
}

fn teardown_of(loaded: &Loaded) -> Range<usize> {
    loaded.file.requests.len()..usize::MAX
}

/// Loads the files, and fails on whatever would stop all of them.
fn prepare(session: &Session, suite: &Suite) -> Result<Loads> {
    let loader = interrupt::watching(&suite.interrupted, || Loader::new(session, suite))?;
    let loads = load_all(&loader, suite)?;
    // A file that is refused may be the one that uses a variable, and fails the run anyway.
    if loads.refused.is_empty() {
        loader.check_variables()?;
    }
    for loaded in loads.all() {
        loader.check_addresses(loaded)?;
    }
    if session.sender.has_scheme_keys() && loads.all().all(|loaded| loaded.apis().next().is_none()) {
        let forms = "header:NAME=VALUE, query:NAME=VALUE or cookie:NAME=VALUE";
        return Err(format!("without a document, --auth needs a place: {forms}").into());
    }
    interrupt::watching(&suite.interrupted, || session.log_all_in())?;
    Ok(loads)
}

pub(super) fn run(session: &Session, suite: &Suite, sink: &dyn Sink) -> Result<Run> {
    let mut loads = prepare(session, suite)?;
    let (refused, sharding) = (std::mem::take(&mut loads.refused), loads.sharding.take());
    let of_files = loads.chosen.iter().map(|(_, loaded)| {
        loaded.steps.len().saturating_mul(loaded.rows.len().max(1)).saturating_mul(suite.repeat.max(1))
    });
    let total = loads.setups.iter().map(|setup| setup.steps.len()).chain(of_files).fold(0, usize::saturating_add);
    let suite_run =
        SuiteRun { session, suite, sink, has_failed: false.into(), done: 0.into(), total, notes: Mutex::default() };

    let collector = suite_run.all(&loads, refused)?;

    let mut apis: Vec<_> = loads.all().flat_map(Loaded::apis).cloned().collect();
    apis.dedup_by(|a, b| Arc::ptr_eq(a, b));
    let mut run = collector.finish(&apis, sharding, total.saturating_sub(suite_run.done.load(Relaxed)))?;
    run.report.notes = suite_run.notes.into_inner().into_sentences();
    for loaded in loads.all() {
        run.inputs.push(loaded.path.clone());
        run.inputs.extend(loaded.file.used_files().into_iter().map(|used| used.path.clone()));
        run.inputs.extend(loaded.file.data.as_ref().map(|data| files::folder_of(&loaded.path).join(data)));
    }
    Ok(run)
}

impl<'a> SuiteRun<'a> {
    fn all(&self, loads: &'a Loads, refused: Vec<Refused>) -> Result<Collector<'a>> {
        let setups = &loads.setups;
        let api_ofs: Vec<_> = setups.iter().map(|setup| move |request: &Request| setup.api_of(request)).collect();
        let (mut setup_results, mut open, mut first_results) = (Vec::new(), Vec::new(), Vec::new());
        for (setup, api_of) in setups.iter().zip(&api_ofs) {
            let mut run = self.open(setup, api_of, &setup_results, None);
            let stored = snapshots::read(setup, self.suite);
            let mut results = self.steps(&mut run, setup, &stored, requests_of(setup), "");
            setup_results.push(leave_to_users(&mut run, setup, &mut results));
            first_results.push(results);
            open.push(run);
        }
        if self.sink.shows_files() {
            self.note_written_secrets(loads, &setup_results)?;
        }

        let of_setups = setups.iter().flat_map(|setup| &setup.file.secret_variables);
        let declared: Vec<_> = of_setups.chain(&self.session.sender.options.environment.secret_variables).collect();
        let in_file = |loaded: &Loaded| late_secrets::are_captured_by(loaded, ALL_STEPS, &declared);
        let in_teardown = |setup: &Loaded| late_secrets::are_captured_by(setup, teardown_of(setup), &declared);
        let mut collector = Collector::new(&self.session.sender, self.suite, self.sink);
        collector.secrets_to_come = loads.chosen.iter().filter(|(_, loaded)| in_file(loaded)).count()
            + setups.iter().filter(|setup| in_teardown(setup)).count();
        for refused in refused {
            collector.refuse(refused);
        }
        // By name, not in the order run, so that shards that ran different setups can be put in one order.
        let mut by_name: Vec<_> = (0..setups.len()).collect();
        by_name.sort_by_key(|&index| &setups[index].name);
        let rank = |index| by_name.iter().position(|&own| own == index).unwrap_or(index);
        for (index, (setup, results)) in setups.iter().zip(first_results).enumerate() {
            let order = format!("0 {}", setup.name);
            collector.add(rank(index), Batch { loaded: setup, order, results, captures_a_secret: false });
        }

        let (collector, company) = (Mutex::new(collector), RwLock::new(()));
        let numbered = loads.chosen.iter().enumerate().collect();
        Workers::in_order(self.session.sender.options.jobs(), numbered, |(number, (position, loaded))| {
            let results = if must_run_alone(&loaded.file) {
                let _alone = company.write();
                self.file(loaded, &setup_results)
            } else {
                let _together = company.read();
                self.file(loaded, &setup_results)
            };
            let batch =
                Batch { loaded, order: format!("1 {position:09}"), results, captures_a_secret: in_file(loaded) };
            collector.lock().add(setups.len() + number, batch);
        })?;

        let mut collector = collector.into_inner();
        for (index, mut run) in open.into_iter().enumerate().rev() {
            let setup = &setups[index];
            let results = self.steps(&mut run, setup, &Ok(Snapshots::default()), teardown_of(setup), "");
            let batch = Batch {
                loaded: setup,
                order: format!("2 {}", setup.name),
                results,
                captures_a_secret: in_teardown(setup),
            };
            collector.add(setups.len() + loads.chosen.len() + rank(index), batch);
        }
        Ok(collector)
    }

    fn note_written_secrets(&self, loads: &Loads, setup_results: &[SetupResult]) -> Result<()> {
        let files = loads.all().filter(|loaded| late_secrets::may_be_written_in(loaded)).collect();
        Workers::compute(files, |loaded| {
            for row in 0..loaded.rows.len().max(1) {
                self.open(loaded, &|_| None, setup_results, loaded.rows.get(row)).note_secrets();
            }
        })?;
        Ok(())
    }

    fn open<'p>(
        &self,
        loaded: &'p Loaded,
        api_of: &'p (dyn Fn(&Request) -> Option<&'p Api> + Sync),
        setup_results: &[SetupResult],
        row: Option<&Row>,
    ) -> FileRun<'p>
    where
        'a: 'p,
    {
        let source = Source::new(&loaded.file, files::folder_of(&loaded.path), Some(self.session));
        let mut run = FileRun::new(&self.session.sender, Source { api_of, twice: self.suite.twice, ..source });
        for setup in loaded.setups.iter().filter_map(|&index| setup_results.get(index)) {
            run.scope.fallback.extend(setup.variables.clone());
            run.scope.secret_names.extend_from_slice(&setup.secret_names);
            run.granted = setup.granted.clone().or(run.granted);
            run.blocked_by = run.blocked_by.or_else(|| setup.failed_login.clone());
            if setup.jar.iter_any().next().is_some() {
                run.jar = setup.jar.clone();
            }
        }
        run.lacks_login = run.blocked_by.is_some();
        run.scope.own.get_mut().extend(row.into_iter().flatten().map(|(name, value)| (name.clone(), value.clone())));
        run
    }

    fn is_stopped(&self) -> bool {
        self.has_failed.load(Relaxed) || self.suite.interrupted.load(Relaxed)
    }

    /// Runs a file once for each row and each repetition.
    fn file(&self, loaded: &Loaded, setup_results: &[SetupResult]) -> Vec<StepResult> {
        let api_of = |request: &Request| loaded.api_of(request);
        let stored = snapshots::read(loaded, self.suite);
        let (repeat, mut results) = (self.suite.repeat.max(1), Vec::with_capacity(loaded.steps.len()));
        for iteration in 1..=repeat {
            for row in 0..loaded.rows.len().max(1) {
                if self.is_stopped() {
                    return results;
                }
                let of_row = if loaded.rows.is_empty() { String::new() } else { format!(" (row {})", row + 1) };
                let mut run = self.open(loaded, &api_of, setup_results, loaded.rows.get(row));
                for mut result in self.steps(&mut run, loaded, &stored, ALL_STEPS, &of_row) {
                    if repeat > 1 {
                        result.add_suffix(&format!(" (iteration {iteration} of {repeat})"));
                    }
                    results.push(result);
                }
            }
        }
        results
    }

    /// Runs the selected steps whose indexes are in a range.
    fn steps<'p>(
        &self,
        run: &mut FileRun<'p>,
        loaded: &'p Loaded,
        stored: &Result<Snapshots>,
        range: Range<usize>,
        suffix: &str,
    ) -> Vec<StepResult> {
        let (file, mut results) = (&loaded.file, Vec::with_capacity(loaded.steps.len()));
        if let Err(error) = stored {
            run.flaw = Some(error.to_string());
        }
        // Where nothing is sent there is nothing to tear down, and a teardown that passed would look like a test.
        let sends_nothing =
            run.lacks_login || run.flaw.is_some() || file.requests.iter().all(|request| request.skip.is_some());
        let mut each = |run: &FileRun, mut result: StepResult| {
            result.add_suffix(suffix);
            if let Ok(stored) = stored {
                self.compare_with_snapshot(&mut result, loaded, stored, run);
            }
            if self.suite.fail_fast && result.outcome.is_failure() {
                self.has_failed.store(true, Relaxed);
            }
            evidence::trim(&mut result, self.suite, &self.session.sender.secrets);
            // Nothing was created, so there was nothing to clean up, and nothing to report.
            if !result.is_teardown || result.outcome.verdict != Verdict::Skipped {
                results.push(result);
            }
            !self.is_stopped()
        };
        for &index in loaded.steps.iter().filter(|index| range.contains(index)) {
            let flow = Flow::new(run, &mut each);
            match file.requests.get(index) {
                Some(_) if self.is_stopped() => continue,
                Some(request) => interrupt::watching(&self.suite.interrupted, || flow.run(request, index)),
                None if sends_nothing => continue,
                None => flow.run(&file.teardown[index - file.requests.len()], index),
            }
            self.sink.event(Event::Progress { done: self.done.fetch_add(1, Relaxed) + 1, total: self.total });
        }
        if range.end == ALL_STEPS.end {
            Flow::new(run, &mut each).tear_down();
        }
        for operation in std::mem::take(&mut run.created).leftovers() {
            *self.notes.lock().leftovers.entry(operation).or_default() += 1;
        }
        results
    }

    fn compare_with_snapshot(&self, result: &mut StepResult, loaded: &Loaded, stored: &Snapshots, run: &FileRun) {
        let Some(request) = loaded.file.requests.get(result.step).filter(|_| !result.is_teardown) else { return };
        let rules = snapshots::rules(request, self.suite);
        if self.suite.keep_replies {
            result.outcome.noise = snapshots::noise_of(result, rules.as_ref(), stored);
        }
        let Some(rules) = rules else { return };
        let rules = self.session.sender.options.config.snapshot.with(&rules);
        let rule_use = snapshots::compare(result, rules, loaded, stored, run);
        let mut notes = self.notes.lock();
        notes.used_rules.extend(rule_use.used);
        notes.unused_rules.extend(rule_use.unused);
    }
}

/// A setup that cannot grant what it says fails at its last step.
fn leave_to_users(run: &mut FileRun, setup: &Loaded, results: &mut [StepResult]) -> SetupResult {
    let mut failed_login = if run.flaw.is_some() { Some(setup.name.clone()) } else { run.blocked_by.clone() };
    let granted = run.granted().unwrap_or_else(|cause| {
        failed_login = Some(setup.name.clone());
        if let Some(last) = results.last_mut().filter(|last| !last.outcome.is_failure()) {
            last.fail(format!("grants: {cause}"));
        }
        None
    });
    SetupResult {
        variables: run.scope.fallback.clone().into_iter().chain(run.scope.own.borrow().clone()).collect(),
        secret_names: run.scope.secret_names.clone(),
        jar: run.jar.clone(),
        granted: granted.map(Arc::new).or(run.granted.clone()),
        failed_login,
    }
}
