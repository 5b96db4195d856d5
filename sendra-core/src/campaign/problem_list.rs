//! The problems of a run that has ended: which are known, and which get a file.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::causes::{causes, mark_known};
use super::describe::describe;
use super::dispatcher::Dispatcher;
use super::output::FaultFile;
use super::previous_release::PreviousRelease;
use super::problem::{OnPreviousRelease, Problem, Replay};
use super::replay::{Replayed, Replayer};
use super::report::Leftover;
use super::retest::{Retest, Retests};
use super::saved::{SavedFault, comment_for};
use super::setup::Setup;
use crate::exchange::Redactor;
use crate::faults::{self, Evidence, Severity};
use crate::openapi::{Document, excerpt};
use crate::report::Unjudged;
use crate::request::RequestFile;
use crate::text::{Names, slug};

/// The least time that the comparison with the previous release gets, beyond the budget.
const TIME_TO_COMPARE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct ProblemList {
    pub problems: Vec<Problem>,
    /// One for each problem.
    sources: Vec<Source>,
    pub first_seen: Vec<Duration>,
    pub unjudged: Unjudged,
    /// The saved files that passed, and those that could not be tested.
    pub fixed: Vec<String>,
    pub untested: Vec<String>,
    pub left_on_previous_release: Vec<Leftover>,
}

/// The file that shows a problem.
struct Source {
    file: Option<RequestFile>,
    /// It is on disk as it should stay.
    is_saved: bool,
}

fn mask(file: &mut RequestFile, redactor: &Redactor) {
    // A value that the server echoed may be a credential.
    for request in file.requests.iter_mut().chain(&mut file.teardown) {
        request.redact(redactor);
    }
    if let Some(name) = &mut file.name {
        redactor.text(name);
    }
}

/// Puts into a file the part of the document that its check needs.
fn add_excerpt(file: &mut RequestFile, problem: &Problem, document: &Document) -> Option<()> {
    faults::kind(problem.fault.kind.code).filter(|kind| !kind.needs_no_document())?;
    let others: Vec<_> =
        file.steps().filter_map(|step| document.operation(step.contract.as_ref()?.operation.as_ref()?)).collect();
    let part = excerpt(document, document.operation(&problem.fault.operation)?, problem.fault.status?, &others)?;
    file.requests.last_mut()?.contract.as_mut()?.excerpt = Some(part.to_string());
    Some(())
}

fn is_of(saved: &SavedFault, problem: &Problem) -> bool {
    saved.is_of(&problem.fault.operation, problem.fault.kind.code, &problem.fault.cause, &problem.signatures)
}

fn is_same(one: &Problem, other: &Problem) -> bool {
    let key =
        |problem: &Problem| (problem.fault.kind.code, problem.fault.operation.clone(), problem.fault.cause.clone());
    key(one) == key(other) && (other.signatures.is_empty() || one.signatures.first() == other.signatures.first())
}

impl ProblemList {
    pub fn new(dispatcher: &Dispatcher, retests: &Retests) -> Self {
        let (setup, mut list) = (&dispatcher.setup, Self::default());
        let redactor = setup.redactor();
        let outage = dispatcher.statistics.lock().outage_since().map(|since| since - setup.config.started);
        let mut by_id = BTreeMap::<String, usize>::new();
        for (_, entry) in dispatcher.problems.lock().live() {
            let (case, operation) = (&entry.case, setup.operation(entry.case.draft.operation));
            let is_of_outage = case.fault.kind.evidence == Evidence::GatewayError
                && outage.is_some_and(|since| entry.first_seen >= since);
            if !entry.is_certain() || is_of_outage {
                let reason = if entry.is_gateways || is_of_outage { "gateway" } else { "notConfirmed" };
                list.unjudged.add(case.fault.kind.code, reason, &operation.name, entry.count);
                continue;
            }
            let mut problem = describe(setup, entry, &redactor);
            let mut file = Replayer::new(dispatcher).file_for(case.likeliest(), case.fault.kind.code);
            if let Some(file) = &mut file {
                mask(file, &redactor);
            }
            problem.file_text = file.as_ref().and_then(|file| file.to_yaml().ok());
            let source = Source { file, is_saved: false };
            // Crashes whose triggers were never found may turn out alike.
            if let Some(&index) = by_id.get(&problem.id()) {
                list.merge(index, problem, source);
            } else {
                by_id.insert(problem.id(), list.problems.len());
                list.first_seen.push(entry.first_seen);
                list.problems.push(problem);
                list.sources.push(source);
            }
        }
        list.account_for_saved(&setup.config.saved, retests);
        mark_known(&mut list.problems, &setup.sender().options.baseline);
        list
    }

    /// Adds a problem to its like, and keeps the better example of the two.
    fn merge(&mut self, index: usize, problem: Problem, source: Source) {
        let own = &mut self.problems[index];
        let count = own.count + problem.count;
        if (problem.replay, !problem.minimised) < (own.replay, !own.minimised) {
            (*own, self.sources[index]) = (problem, source);
        }
        own.count = count;
    }

    fn account_for_saved(&mut self, all_saved: &[SavedFault], retests: &Retests) {
        let mut retests = retests.lock();
        for (number, saved) in all_saved.iter().enumerate() {
            let found_again = self.problems.iter().position(|problem| problem.file.is_none() && is_of(saved, problem));
            match (retests.remove(&number), found_again) {
                (Some(Retest::Passed), _) => self.fixed.push(saved.name.clone()),
                (Some(Retest::Failed(problem)), _) => {
                    let source = Source { file: Some(saved.file.clone()), is_saved: true };
                    if let Some(index) = self.problems.iter().position(|own| is_same(own, &problem)) {
                        self.merge(index, *problem, source);
                    } else {
                        self.problems.push(*problem);
                        self.sources.push(source);
                    }
                }
                (None, Some(index)) => {
                    self.problems[index].file = Some(saved.name.clone());
                    // A file that is known to show the fault is not given up for one that may not.
                    self.sources[index].is_saved = self.problems[index].replay != Replay::Confirmed;
                }
                (None, None) => self.untested.push(saved.name.clone()),
            }
        }
    }

    /// Runs the file of each problem that would fail the run, the first of each cause first.
    pub fn compare_with(&mut self, previous: &PreviousRelease, dispatcher: &Dispatcher) {
        let setup = &dispatcher.setup;
        let end = Instant::now() + TIME_TO_COMPARE.max(setup.config.budget / 2);
        let mut order: Vec<_> =
            causes(&self.problems).into_iter().flat_map(|cause| cause.problems.into_iter().enumerate()).collect();
        order.sort_by_key(|(turn, _)| *turn);
        let mut left = BTreeMap::<String, u64>::new();
        for (_, index) in order {
            let problem = &mut self.problems[index];
            if problem.fault.known || !setup.settings().checks.fails(problem.fault.kind.severity) {
                continue;
            }
            let file = self.sources[index].file.as_ref().filter(|_| Instant::now() < end && !setup.is_interrupted());
            let (outcome, leftovers) =
                file.map_or((OnPreviousRelease::NotTested, vec![]), |file| previous.run(problem, file));
            for operation in leftovers {
                *left.entry(operation).or_default() += 1;
            }
            // That a file passes there says nothing unless it fails here.
            if let Some(file) =
                file.filter(|_| outcome == OnPreviousRelease::Passes && problem.replay == Replay::NotReplayed)
                && let Replayed::Tested(trial) = Replayer::new(dispatcher).run_file(file)
            {
                if trial.faults.is_empty() {
                    (problem.replay, problem.fault.kind.severity) = (Replay::NotReproduced, Severity::Warning);
                    continue;
                }
                problem.replay = Replay::Confirmed;
            }
            setup.log(format_args!(
                "{}: F{}: {}",
                problem.fault.operation,
                problem.fault.kind.code,
                outcome.describe()
            ));
            (problem.on_previous_release, problem.fault.known) = (Some(outcome), outcome == OnPreviousRelease::Fails);
        }
        let reason = "on the previous release, where replayed files could not delete them";
        self.left_on_previous_release =
            left.into_iter().map(|(operation, count)| Leftover { operation, count, reason: reason.into() }).collect();
    }

    /// Names a file for the best example of each cause, or for every problem, and gives those that are to be written.
    pub fn choose_files(&mut self, setup: &Setup) -> Vec<FaultFile> {
        let mut taken = Names::default();
        // No new file takes the place of another problem's.
        for saved in &setup.config.saved {
            taken.file(saved.name.trim_start_matches("faults/").trim_end_matches(".yaml"));
        }
        for cause in causes(&self.problems) {
            let possible = cause.problems.into_iter().filter(|&index| self.sources[index].file.is_some());
            for index in possible.take(if setup.config.saves_all { usize::MAX } else { 1 }) {
                let Problem { fault, trigger, file, .. } = &mut self.problems[index];
                let what = format!("{} {}", fault.operation, if trigger.is_some() { "" } else { &fault.cause });
                file.get_or_insert_with(|| {
                    format!("faults/{}.yaml", taken.file(&format!("F{}-{}", fault.kind.code, slug(&what))))
                });
            }
        }
        let is_guarded = setup.settings().safety.only_own_data && setup.generator.config.dictionaries.read.is_empty();
        let mut files = Vec::new();
        for (problem, source) in self.problems.iter_mut().zip(std::mem::take(&mut self.sources)) {
            let Some((name, mut file)) = problem.file.clone().zip(source.file).filter(|_| !source.is_saved) else {
                continue;
            };
            add_excerpt(&mut file, problem, &setup.api.document);
            problem.file_text = file.to_yaml().ok();
            files.push(FaultFile { name, comment: comment_for(problem, is_guarded), file });
        }
        files
    }
}
