//! Runs files in parallel, and the requests of each in order.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::Mutex;

use super::lease::Granted;
use super::load::{Loaded, Loader};
use super::pass::{Pass, Source};
use super::{Proposal, Runner, Selection, discover, snapshots};
use crate::exchange::{Exchange, Headers, named};
use crate::http::Jar;
use crate::report::{Outcome, Refused, RunReport, Shard, Sharding, Verdict};
use crate::request::data::Row;
use crate::request::{Request, RequestFile, Variable};
use crate::text::{did_you_mean, files};
use crate::workers::Workers;
use crate::{Result, coverage, interrupt};

/// What to run, and what to keep of it.
#[derive(Debug, Clone, Default)]
pub struct Suite {
    /// Files and folders.
    pub paths: Vec<PathBuf>,
    /// Which of their requests.
    pub selection: Selection,
    /// A document that puts every request under the fault checks.
    pub spec: Option<String>,
    /// How many times to run each file, if more than once.
    pub repeat: usize,
    /// Starts nothing but teardown after the first failure.
    pub fail_fast: bool,
    /// This machine's share of the files.
    pub shard: Option<Shard>,
    /// Compares every reply with its snapshot.
    pub snapshots: bool,
    /// Compares none, whatever the files say.
    pub ignores_snapshots: bool,
    /// Which requests to send a second time, to learn what varies.
    pub twice: Twice,
    /// Keeps the replies of requests that passed too.
    pub keep_replies: bool,
    /// Keeps every exchange, in [`Run::exchanges`].
    pub keep_exchanges: bool,
    /// Leaves captured values in the report.
    pub show_captures: bool,
    /// Set from outside to stop early. Teardown still runs.
    pub interrupted: Arc<AtomicBool>,
}

/// Which requests are sent twice.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Twice {
    /// None.
    #[default]
    Never,
    /// Those that change nothing.
    SafeRequests,
    /// Writes too.
    AllRequests,
}

/// What came of a suite. Secrets are masked in all of it.
pub struct Run {
    /// Each request's outcome, and the totals.
    pub report: RunReport,
    /// What was covered, if the run had exactly one document.
    pub coverage: Option<coverage::Report>,
    /// Under [`Suite::keep_exchanges`].
    pub exchanges: Vec<Exchange>,
    /// The snapshots that are missing or differ.
    pub proposals: Vec<Proposal>,
    /// The request files and their data files.
    pub inputs: Vec<PathBuf>,
}

/// A file's outcomes, and where they stand among all the outcomes of an unsharded run.
pub(super) struct Batch<'a> {
    pub loaded: &'a Loaded,
    pub order: String,
    pub outcomes: Vec<Outcome>,
}

/// What a setup leaves to the files that use it.
#[derive(Default)]
struct Legacy {
    variables: BTreeMap<String, Variable>,
    secret_names: Vec<String>,
    jar: Jar,
    granted: Option<Arc<Granted>>,
    /// The login that failed to grant its credentials.
    failed_login: Option<String>,
}

struct Session<'a> {
    runner: &'a Runner,
    suite: &'a Suite,
    failed: AtomicBool,
    done: AtomicUsize,
    total: usize,
    progress: &'a (dyn Fn(usize, usize) + Sync),
    /// By operation: how many of its creations may still be on the server.
    leftovers: Mutex<BTreeMap<String, usize>>,
}

/// Whether a generated file goes on to use an id that it has deleted. Beside other files, it might meet a new resource
/// that the server has given the same id.
fn must_run_alone(file: &RequestFile) -> bool {
    file.requests.iter().rev().skip(1).any(|request| request.method == "DELETE" && request.is_generated())
}

impl Runner {
    /// Runs a suite. Fails only if it cannot start; a file that is refused is part of the report.
    /// `progress` is told how many requests are done, and of how many.
    pub fn test(&self, suite: &Suite, progress: &(dyn Fn(usize, usize) + Sync)) -> Result<Run> {
        self.run_suite(suite, progress).map_err(|mut error| {
            self.redactor().text(&mut error.cause);
            error
        })
    }

    fn run_suite(&self, suite: &Suite, progress: &(dyn Fn(usize, usize) + Sync)) -> Result<Run> {
        let loader = interrupt::watching(&suite.interrupted, || Loader::new(self, suite))?;
        let Loads { mut chosen, setups, refused, sharding } = load_all(&loader, suite)?;
        let all = || setups.iter().chain(chosen.iter().map(|(_, loaded)| &**loaded));
        // A file that is refused may be the one that uses it, and fails the run anyway.
        if refused.is_empty() {
            loader.check_variables()?;
        }
        all().try_for_each(|loaded| loader.check_addresses(loaded))?;
        if self.has_scheme_keys() && all().all(|loaded| loaded.apis().next().is_none()) {
            return Err(
                "without a document, --auth needs a place: header:NAME=VALUE, query:NAME=VALUE or cookie:NAME=VALUE"
                    .into(),
            );
        }
        interrupt::watching(&suite.interrupted, || self.log_all_in())?;
        let total = setups
            .iter()
            .map(|setup| setup.steps.len())
            .chain(chosen.iter().map(|(_, loaded)| {
                loaded.steps.len().saturating_mul(loaded.rows.len().max(1)).saturating_mul(suite.repeat.max(1))
            }))
            .fold(0, usize::saturating_add);
        let session = Session {
            runner: self,
            suite,
            failed: false.into(),
            done: 0.into(),
            total,
            progress,
            leftovers: Mutex::default(),
        };
        let api_ofs: Vec<_> = setups.iter().map(|setup| move |request: &Request| setup.api_of(request)).collect();
        let (mut legacies, mut open, mut batches) = (Vec::new(), Vec::new(), Vec::new());
        for (setup, api_of) in setups.iter().zip(&api_ofs) {
            let mut pass = session.open(setup, api_of, &legacies, None);
            let mut outcomes = session.steps(&mut pass, setup, |index| index < setup.file.requests.len(), "");
            let mut failed_login = pass.blocked_by.clone();
            let granted = pass.granted().unwrap_or_else(|cause| {
                failed_login = Some(setup.name.clone());
                outcomes
                    .last_mut()
                    .into_iter()
                    .filter(|last| !last.is_failure())
                    .for_each(|last| last.fail(format!("grants: {cause}")));
                None
            });
            let variables = pass.scope.fallback.clone().into_iter().chain(pass.scope.own.clone()).collect();
            legacies.push(Legacy {
                variables,
                secret_names: pass.scope.secret_names.clone(),
                jar: pass.jar.clone(),
                granted: granted.map(Arc::new).or(pass.granted.clone()),
                failed_login,
            });
            batches.push(Batch { loaded: setup, order: format!("0 {}", setup.name), outcomes });
            open.push((setup, pass));
        }

        let (alone, together) = chosen.iter_mut().partition(|(_, loaded)| must_run_alone(&loaded.file));
        for (jobs, files) in [(self.options.jobs(), together), (1, alone)] {
            batches.extend(Workers::map(jobs, files, |(position, loaded)| {
                let outcomes = session.file(loaded, &legacies);
                // Only failures and snapshots look at the requests again. Their memory serves the next file's outcomes.
                if outcomes.iter().all(|outcome| !outcome.is_failure() && outcome.pending_snapshot.is_none()) {
                    loaded.file.requests = Vec::new();
                }
                Batch { loaded, order: format!("1 {position:09}"), outcomes }
            })?);
        }
        for (setup, mut pass) in open.into_iter().rev() {
            batches.push(Batch {
                loaded: setup,
                order: format!("2 {}", setup.name),
                outcomes: session.steps(&mut pass, setup, |index| index >= setup.file.requests.len(), ""),
            });
        }
        let not_run = total.saturating_sub(session.done.into_inner());
        let mut run = self.finish(suite, batches, (refused, sharding), not_run)?;
        let leftovers = session.leftovers.into_inner();
        if !leftovers.is_empty() {
            let each: Vec<_> = leftovers.iter().map(|(operation, count)| format!("{count} from {operation}")).collect();
            run.report.notes.push(format!("generated requests may have left data on the server: {}", each.join(", ")));
        }
        Ok(run)
    }
}

struct Loads {
    /// Each with its position among the files of an unsharded run.
    chosen: Vec<(usize, Box<Loaded>)>,
    setups: Vec<Loaded>,
    refused: Vec<Refused>,
    sharding: Option<Sharding>,
}

fn load_all(loader: &Loader, suite: &Suite) -> Result<Loads> {
    let mut found = discover::files(&suite.paths)?;
    let (sorter, mut sharding) = (discover::Sorter::new(&suite.paths), None);
    if let Some(shard) = suite.shard {
        // An earlier shard's report may lie among the files, and must not move them to other shards.
        let kept = Workers::compute(found, |found| (!sorter.is_no_test(&found)).then_some(found));
        found = kept?.into_iter().flatten().collect();
        let names: Vec<_> = found.iter().map(|found| loader.namer.name(&found.path)).collect();
        let suite = crate::text::sha256(names.join("\n").as_bytes());
        sharding = Some(Sharding { shard, suite, order: vec![], reached: Default::default() });
    }
    let found: Vec<_> = found
        .into_iter()
        .enumerate()
        .filter(|(position, _)| suite.shard.is_none_or(|shard| shard.holds(*position)))
        .collect();
    let results = Workers::compute(found, |(position, found)| {
        let loaded = match RequestFile::load(&found.path) {
            Ok(file) if file.shared && found.is_implied => return None,
            Err(_) if sorter.is_no_test(&found) => return None,
            file => file.and_then(|file| loader.load(&found.path, file, false)).map(Box::new),
        };
        Some((position, found.path, loaded))
    })?;
    let mut loads = Loads { chosen: Vec::with_capacity(results.len()), setups: vec![], refused: vec![], sharding };
    let (mut names, mut tags) = (Vec::new(), Vec::new());
    for (position, path, loaded) in results.into_iter().flatten() {
        let linked = loaded.and_then(|mut loaded| {
            names.extend(
                loaded
                    .file
                    .requests
                    .iter()
                    .filter(|_| !suite.selection.names.is_empty())
                    .filter_map(|request| request.name.clone()),
            );
            tags.extend(loaded.file.requests.iter().flat_map(|request| &request.tags).map(|tag| tag.to_lowercase()));
            if !loaded.steps.is_empty() {
                loader.link_setups(&mut loaded, &mut loads.setups, &mut vec![])?;
                loads.chosen.push((position, loaded));
            }
            Ok(())
        });
        loads.refused.extend(linked.err().map(|error| Refused::new(loader.namer.name(&path), &path, error)));
    }
    let lacking =
        |wanted: Vec<String>, known: &[String], what: &str| match wanted.iter().find(|word| !known.contains(word)) {
            Some(word) if suite.shard.is_none() && loads.refused.is_empty() => Err(format!(
                "no request has the {what} `{word}`{}",
                did_you_mean(word, known.iter().map(String::as_str))
            )),
            _ => Ok(()),
        };
    let excluded = suite.selection.excluded_tags.iter().map(|tag| tag.to_lowercase()).collect();
    // One command often serves many folders, so only what looks like a slip is refused: it would run what was to be spared.
    let is_slip = |word: &String| crate::text::closest(word, tags.iter().map(String::as_str)).is_some();
    lacking(Vec::into_iter(excluded).filter(is_slip).collect(), &tags, "tag")?;
    lacking(suite.selection.names.clone(), &names, "name")?;
    lacking(suite.selection.tags.iter().map(|tag| tag.to_lowercase()).collect(), &tags, "tag")?;
    Ok(loads)
}

impl<'a> Session<'a> {
    fn open<'p>(
        &self,
        loaded: &'p Loaded,
        api_of: &'p (dyn Fn(&Request) -> Option<&'p super::Api> + Sync),
        legacies: &[Legacy],
        row: Option<&Row>,
    ) -> Pass<'p>
    where
        'a: 'p,
    {
        let mut pass = Pass::new(
            self.runner,
            Source { api_of, twice: self.suite.twice, ..Source::new(&loaded.file, files::folder_of(&loaded.path)) },
        );
        for legacy in loaded.setups.iter().map(|&index| &legacies[index]) {
            pass.scope.fallback.extend(legacy.variables.clone());
            pass.scope.secret_names.extend_from_slice(&legacy.secret_names);
            pass.granted = legacy.granted.clone().or(pass.granted);
            pass.blocked_by = pass.blocked_by.or_else(|| legacy.failed_login.clone());
            if legacy.jar.iter_any().next().is_some() {
                pass.jar = legacy.jar.clone();
            }
        }
        pass.lacks_login = pass.blocked_by.is_some();
        pass.scope.own.extend(row.into_iter().flatten().map(|(name, value)| (name.clone(), value.clone())));
        pass
    }

    fn is_stopped(&self) -> bool {
        self.failed.load(Relaxed) || self.suite.interrupted.load(Relaxed)
    }

    fn file(&self, loaded: &Loaded, legacies: &[Legacy]) -> Vec<Outcome> {
        let api_of = |request: &Request| loaded.api_of(request);
        let (repeat, mut outcomes) = (self.suite.repeat.max(1), Vec::with_capacity(loaded.steps.len()));
        for (iteration, row) in (1..=repeat)
            .flat_map(|iteration| (0..loaded.rows.len().max(1)).map(move |row| (iteration, row)))
            .take_while(|_| !self.is_stopped())
        {
            let of_row = if loaded.rows.is_empty() { String::new() } else { format!(" (row {})", row + 1) };
            let first = outcomes.len();
            outcomes.extend(self.steps(
                &mut self.open(loaded, &api_of, legacies, loaded.rows.get(row)),
                loaded,
                |_| true,
                &of_row,
            ));
            outcomes[first..]
                .iter_mut()
                .filter(|_| repeat > 1)
                .for_each(|outcome| outcome.add_suffix(&format!(" (iteration {iteration} of {repeat})")));
        }
        outcomes
    }

    fn steps<'p>(
        &self,
        pass: &mut Pass<'p>,
        loaded: &'p Loaded,
        wanted: impl Fn(usize) -> bool,
        suffix: &str,
    ) -> Vec<Outcome> {
        let (file, mut outcomes) = (&loaded.file, Vec::with_capacity(loaded.steps.len()));
        // Where nothing is sent there is nothing to tear down, and a teardown that passed would look like a test.
        let sends_nothing = pass.lacks_login || file.requests.iter().all(|request| request.skip.is_some());
        for &index in loaded.steps.iter().filter(|&&index| wanted(index)) {
            let (request, is_teardown) = file
                .requests
                .get(index)
                .map_or_else(|| (&file.teardown[index - file.requests.len()], true), |request| (request, false));
            let is_left_out = if is_teardown { sends_nothing } else { self.is_stopped() };
            if is_left_out {
                continue;
            }
            let mut outcome = if is_teardown {
                pass.step(request, index)
            } else {
                interrupt::watching(&self.suite.interrupted, || pass.step(request, index))
            };
            outcome.add_suffix(suffix);
            if let Some(rules) = snapshots::rules(request, self.suite).filter(|_| !is_teardown) {
                snapshots::compare(&mut outcome, self.runner.options.config.snapshot.with(&rules), loaded, pass);
            }
            if self.suite.fail_fast && outcome.is_failure() {
                self.failed.store(true, Relaxed);
            }
            let is_needed = self.suite.keep_replies || self.suite.keep_exchanges || outcome.pending_snapshot.is_some();
            if let Some(Ok(response)) = outcome.exchange.as_mut().map(|exchange| &mut exchange.reply) {
                let is_shown = is_needed || outcome.verdict != Verdict::Passed || !outcome.found.is_empty();
                // What is captured or printed is shown elsewhere, without the name that it came under.
                if is_shown || outcome.capture.is_some() || !outcome.printed.is_empty() {
                    self.runner.secrets.add_named(named::in_response(response));
                }
                if !is_shown {
                    response.shrink(0);
                    response.headers = Headers::default();
                } else {
                    response.shrink(if is_needed { usize::MAX } else { 4096 });
                }
            }
            (self.progress)(self.done.fetch_add(1, Relaxed) + 1, self.total);
            // Nothing was created, so there was nothing to clean up, and nothing to report.
            outcomes.extend((!is_teardown || outcome.verdict != Verdict::Skipped).then_some(outcome));
        }
        for operation in std::mem::take(&mut pass.created).leftovers() {
            *self.leftovers.lock().entry(operation).or_default() += 1;
        }
        outcomes
    }
}
