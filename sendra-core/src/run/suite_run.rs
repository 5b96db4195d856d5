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
use super::snapshots;
use super::suite::Suite;
use crate::auth::Granted;
use crate::drift::Snapshots;
use crate::engine::{Api, FileRun, Session, Source, StepResult};
use crate::exchange::{Headers, named};
use crate::http::Jar;
use crate::report::{Refused, Verdict};
use crate::request::data::Row;
use crate::request::{Request, RequestFile, Variable};
use crate::text::files;
use crate::workers::Workers;
use crate::{Result, interrupt};

/// The most of a failed request's reply that is kept, unless whole replies are asked for.
const BODY_BYTES_SHOWN: usize = 4096;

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

/// Whether a generated file goes on to use an id that it has deleted. Beside other files, it might meet a new resource
/// that the server has given the same id.
fn must_run_alone(file: &RequestFile) -> bool {
    file.requests.iter().rev().skip(1).any(|request| request.method == "DELETE" && request.is_generated())
}

fn captures_a_secret(loaded: &Loaded, of_environment: &[String]) -> bool {
    let mut captured = loaded.file.steps().flat_map(|step| step.capture.keys());
    captured.any(|name| loaded.file.secret_variables.contains(name) || of_environment.contains(name))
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

    // Files are shown while later ones have yet to run, so the secrets of those are noted now.
    for loaded in loads.all().filter(|loaded| !loaded.file.variables.is_empty()) {
        suite_run.open(loaded, &|_| None, &[], None).note_secrets();
    }
    let mut collector = Collector::new(&session.sender, suite, sink);
    for refused in refused {
        collector.refuse(refused);
    }
    let collector = suite_run.with_setups(&loads, collector)?;

    let mut apis: Vec<_> = loads.all().flat_map(Loaded::apis).cloned().collect();
    apis.dedup_by(|a, b| Arc::ptr_eq(a, b));
    let mut run = collector.finish(&apis, sharding, total.saturating_sub(suite_run.done.load(Relaxed)))?;
    run.report.notes = suite_run.notes.into_inner().into_sentences();
    for loaded in loads.all() {
        run.inputs.push(loaded.path.clone());
        run.inputs.extend(loaded.file.data.as_ref().map(|data| files::folder_of(&loaded.path).join(data)));
    }
    Ok(run)
}

impl<'a> SuiteRun<'a> {
    fn with_setups<'l>(&self, loads: &'l Loads, mut collector: Collector<'l>) -> Result<Collector<'l>> {
        let setups = &loads.setups;
        // By name, not in the order run, so that shards that ran different setups can be put in one order.
        let mut by_name: Vec<_> = (0..setups.len()).collect();
        by_name.sort_by_key(|&index| &setups[index].name);
        let rank = |index| by_name.iter().position(|&own| own == index).unwrap_or(index);
        let secret_names = &self.session.sender.options.environment.secret_variables;
        let capturing = loads.chosen.iter().filter(|(_, loaded)| captures_a_secret(loaded, secret_names));
        collector.secrets_to_come = capturing.count();

        let api_ofs: Vec<_> = setups.iter().map(|setup| move |request: &Request| setup.api_of(request)).collect();
        let stored = setups.iter().map(|setup| self.snapshots_of(setup)).collect::<Result<Vec<_>>>()?;
        let (mut setup_results, mut open, mut batches) = (Vec::new(), Vec::new(), Vec::new());
        for (index, setup) in setups.iter().enumerate() {
            let mut run = self.open(setup, &api_ofs[index], &setup_results, None);
            let mut results = self.steps(&mut run, setup, &stored[index], 0..setup.file.requests.len(), "");
            setup_results.push(leave_to_users(&mut run, setup, &mut results));
            batches.push(Batch { loaded: setup, order: format!("0 {}", setup.name), results });
            open.push(run);
        }
        for (index, batch) in batches.into_iter().enumerate() {
            collector.add(rank(index), batch);
        }

        let collector = Mutex::new(collector);
        let company = RwLock::new(());
        let numbered = loads.chosen.iter().enumerate().collect();
        Workers::in_order(self.session.sender.options.jobs(), numbered, |(number, (position, loaded))| {
            let results = if must_run_alone(&loaded.file) {
                let _alone = company.write();
                self.file(loaded, &setup_results)
            } else {
                let _together = company.read();
                self.file(loaded, &setup_results)
            };
            let order = format!("1 {position:09}");
            let mut collector = collector.lock();
            collector.secrets_to_come -= usize::from(captures_a_secret(loaded, secret_names));
            let results = results.unwrap_or_else(|error| {
                collector.refuse(Refused::new(loaded.name.clone(), &loaded.path, error));
                vec![]
            });
            collector.add(setups.len() + number, Batch { loaded, order, results });
        })?;

        let mut collector = collector.into_inner();
        for (index, mut run) in open.into_iter().enumerate().rev() {
            let setup = &setups[index];
            let results = self.steps(&mut run, setup, &stored[index], setup.file.requests.len()..usize::MAX, "");
            let batch = Batch { loaded: setup, order: format!("2 {}", setup.name), results };
            collector.add(setups.len() + loads.chosen.len() + rank(index), batch);
        }
        Ok(collector)
    }

    /// Read only when the file runs, since parsed snapshots are large.
    fn snapshots_of(&self, loaded: &Loaded) -> Result<Snapshots> {
        let has_any = loaded.file.requests.iter().any(|request| snapshots::rules(request, self.suite).is_some());
        if has_any { snapshots::read(&loaded.path) } else { Ok(Snapshots::default()) }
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
        run.scope.own.extend(row.into_iter().flatten().map(|(name, value)| (name.clone(), value.clone())));
        run
    }

    fn is_stopped(&self) -> bool {
        self.has_failed.load(Relaxed) || self.suite.interrupted.load(Relaxed)
    }

    /// Runs a file once for each row and each repetition.
    fn file(&self, loaded: &Loaded, setup_results: &[SetupResult]) -> Result<Vec<StepResult>> {
        let api_of = |request: &Request| loaded.api_of(request);
        let stored = self.snapshots_of(loaded)?;
        let (repeat, mut results) = (self.suite.repeat.max(1), Vec::with_capacity(loaded.steps.len()));
        for iteration in 1..=repeat {
            for row in 0..loaded.rows.len().max(1) {
                if self.is_stopped() {
                    return Ok(results);
                }
                let of_row = if loaded.rows.is_empty() { String::new() } else { format!(" (row {})", row + 1) };
                let mut run = self.open(loaded, &api_of, setup_results, loaded.rows.get(row));
                for mut result in self.steps(&mut run, loaded, &stored, 0..usize::MAX, &of_row) {
                    if repeat > 1 {
                        result.add_suffix(&format!(" (iteration {iteration} of {repeat})"));
                    }
                    results.push(result);
                }
            }
        }
        Ok(results)
    }

    /// Runs the selected steps whose indexes are in a range.
    fn steps<'p>(
        &self,
        run: &mut FileRun<'p>,
        loaded: &'p Loaded,
        stored: &Snapshots,
        range: Range<usize>,
        suffix: &str,
    ) -> Vec<StepResult> {
        let (file, mut results) = (&loaded.file, Vec::with_capacity(loaded.steps.len()));
        // Where nothing is sent there is nothing to tear down, and a teardown that passed would look like a test.
        let sends_nothing = run.lacks_login || file.requests.iter().all(|request| request.skip.is_some());
        for &index in loaded.steps.iter().filter(|index| range.contains(index)) {
            let is_teardown = index >= file.requests.len();
            let mut result = match file.requests.get(index) {
                Some(_) if self.is_stopped() => continue,
                Some(request) => interrupt::watching(&self.suite.interrupted, || run.step(request, index)),
                None if sends_nothing => continue,
                None => run.step(&file.teardown[index - file.requests.len()], index),
            };
            result.add_suffix(suffix);
            if let Some(rules) = file.requests.get(index).and_then(|request| snapshots::rules(request, self.suite)) {
                let rules = self.session.sender.options.config.snapshot.with(&rules);
                let rule_use = snapshots::compare(&mut result, rules, loaded, stored, run);
                let mut notes = self.notes.lock();
                notes.used_rules.extend(rule_use.used);
                notes.unused_rules.extend(rule_use.unused);
            }
            if self.suite.fail_fast && result.outcome.is_failure() {
                self.has_failed.store(true, Relaxed);
            }
            self.trim_reply(&mut result);
            self.sink.event(Event::Progress { done: self.done.fetch_add(1, Relaxed) + 1, total: self.total });
            // Nothing was created, so there was nothing to clean up, and nothing to report.
            if !is_teardown || result.outcome.verdict != Verdict::Skipped {
                results.push(result);
            }
        }
        for operation in std::mem::take(&mut run.created).leftovers() {
            *self.notes.lock().leftovers.entry(operation).or_default() += 1;
        }
        results
    }

    /// Keeps no more of a reply than will be shown, and notes the secrets in that.
    fn trim_reply(&self, result: &mut StepResult) {
        let Some(Ok(response)) = result.exchange.as_mut().map(|exchange| &mut exchange.reply) else { return };
        let is_needed = self.suite.keep_replies || self.suite.keep_exchanges || result.pending_snapshot.is_some();
        let is_shown = is_needed || result.outcome.verdict != Verdict::Passed || !result.judged.faults.is_empty();
        // What is captured or printed is shown elsewhere, without the name that it came under.
        if is_shown || result.outcome.capture.is_some() || !result.outcome.printed.is_empty() {
            self.session.sender.secrets.add_named(named::in_response(response));
        }
        if is_shown {
            response.shrink(if is_needed { usize::MAX } else { BODY_BYTES_SHOWN });
        } else {
            response.shrink(0);
            response.headers = Headers::default();
        }
    }
}

/// A setup that cannot grant what it says fails at its last step.
fn leave_to_users(run: &mut FileRun, setup: &Loaded, results: &mut [StepResult]) -> SetupResult {
    let mut failed_login = run.blocked_by.clone();
    let granted = run.granted().unwrap_or_else(|cause| {
        failed_login = Some(setup.name.clone());
        if let Some(last) = results.last_mut().filter(|last| !last.outcome.is_failure()) {
            last.fail(format!("grants: {cause}"));
        }
        None
    });
    SetupResult {
        variables: run.scope.fallback.clone().into_iter().chain(run.scope.own.clone()).collect(),
        secret_names: run.scope.secret_names.clone(),
        jar: run.jar.clone(),
        granted: granted.map(Arc::new).or(run.granted.clone()),
        failed_login,
    }
}
