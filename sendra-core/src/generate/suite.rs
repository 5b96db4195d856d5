//! The cases of a generated suite: a campaign that cannot see replies.

use std::path::Path;

use parking_lot::Mutex;
use rand::RngExt;

use super::plan::Strategy;
use super::{
    Context, Draft, Folder, Generator, NOTHING_OF_ITS_OWN, StrategyKind, Target, ValuePool, aim, compose, fuzzing,
    nominal, prerequisites, sequences, simulate, wire,
};
use crate::coverage::Coverage;
use crate::exchange::{Intent, Prepared};
use crate::openapi::Operation;
use crate::request::RequestFile;
use crate::text::{Names, slug};

/// How many cases to write for each operation.
#[derive(Clone, Copy)]
pub enum Cases<'a> {
    /// At most this many, split by the plan's shares.
    Count(usize),
    /// As many as its keywords need, boundaries included.
    All,
    /// Only those that reach what this traffic has not.
    Gaps(&'a Coverage),
}

/// One file of a suite.
pub struct Case {
    /// The name of the strategy that made it.
    pub strategy: String,
    /// Its content.
    pub file: RequestFile,
    draft: Draft,
}

/// Writes the cases of one operation.
struct CaseWriter<'a> {
    generator: &'a Generator,
    operation: &'a Operation,
    document: &'a str,
    /// What the cases so far would cover, were they sent.
    covered: &'a Coverage,
    seen: std::collections::HashSet<u64>,
    cases: Vec<Case>,
}

impl Generator {
    /// The planned operations that are kept from existing data and cannot do their work in a suite, each with the reason.
    pub fn limited_by_safety(&self) -> Vec<(&str, &'static str)> {
        let reason = |operation: &Operation| {
            if let Some(hazard) = self.hazard(operation, true) {
                Some(hazard.reason())
            } else {
                let has_nothing = self.is_kept_to_own_data(operation)
                    && self.analysis(operation).creators.is_empty()
                    && self.entries[operation.index].is_empty();
                let creates_its_own = self.document.family(operation.index).is_some()
                    && self.document.resource(operation.index).is_item();
                (has_nothing && !creates_its_own).then_some(NOTHING_OF_ITS_OWN)
            }
        };
        let planned = self.document.operations.iter().filter(|operation| self.is_planned(operation));
        planned.filter_map(|operation| Some((operation.name.as_str(), reason(operation)?))).collect()
    }

    /// Writes the cases of every planned operation into a folder of its own. Gives the operations that have none,
    /// each with the reason. `progress` is called as each operation is done.
    pub fn write_suite(
        &self,
        folder: &Folder,
        cases: Cases,
        progress: &(dyn Fn() + Sync),
    ) -> crate::Result<Vec<(String, String)>> {
        let mut places = Names::default();
        let planned = self
            .document
            .operations
            .iter()
            .map(|operation| (operation, places.file(&slug(&operation.name))))
            .filter(|(operation, _)| self.is_planned(operation))
            .collect();
        let results = crate::workers::Workers::compute(planned, |(operation, place)| {
            let written = self.suite(operation, cases, &Folder::document_from(1)).map(|cases| {
                let width = cases.len().to_string().len().max(2);
                cases.iter().enumerate().try_for_each(|(index, case)| {
                    folder.add(
                        &Path::new(&place).join(format!("{:0width$}-{}.yaml", index + 1, slug(&case.strategy))),
                        1,
                        "",
                        &case.file,
                    )
                })
            });
            progress();
            written.map_or_else(|reason| Ok(Some((operation.name.clone(), reason))), |done| done.map(|()| None))
        })?;
        results.into_iter().filter_map(Result::transpose).collect()
    }

    /// A case's requests as they would go to `http://localhost`, with simulated values where its file captures real ones.
    pub fn sends(&self, case: &Case) -> Vec<Prepared> {
        case.draft
            .history()
            .iter()
            .map(|step| &step.draft)
            .chain([&case.draft])
            .filter_map(|draft| wire::prepared(&self.document, draft))
            .collect()
    }
    /// The cases of one operation, or why it has none. `document` is the path to the document from their folder.
    pub fn suite(&self, operation: &Operation, cases: Cases, document: &str) -> Result<Vec<Case>, String> {
        let own = Coverage::of_inputs(&self.document);
        let covered = if let Cases::Gaps(coverage) = cases { coverage } else { &own };
        let mut writer =
            CaseWriter { generator: self, operation, document, covered, seen: Default::default(), cases: vec![] };
        let strategies = &self.config.plan.strategies;
        let mut carried = 0;
        // Nominal strategies come last, and take what the others could not use.
        let mut order: Vec<_> = strategies.iter().enumerate().collect();
        order.sort_by_key(|(_, strategy)| strategy.kind == StrategyKind::Nominal);
        let mut by_strategy = Vec::new();
        for (index, strategy) in order {
            let quota = if let Cases::Count(count) = cases {
                Some(
                    share(strategies, index, count)
                        + if strategy.kind == StrategyKind::Nominal { std::mem::take(&mut carried) } else { 0 },
                )
            } else {
                None
            };
            writer.write(index, strategy, quota, matches!(cases, Cases::Gaps(_)))?;
            carried += quota.unwrap_or(0).saturating_sub(writer.cases.len());
            by_strategy.push((index, std::mem::take(&mut writer.cases)));
        }
        by_strategy.sort_by_key(|(index, _)| *index);
        let mut all: Vec<_> = by_strategy.into_iter().flat_map(|(_, cases)| cases).collect();
        let skip =
            self.hazard(operation, true).map(|hazard| format!("{}; delete this line to send it", hazard.reason()));
        for request in all.iter_mut().flat_map(|case| &mut case.file.requests) {
            request.skip.clone_from(&skip);
        }
        Ok(all)
    }
}

/// One strategy's part of `count`, by largest remainder, so that the parts add up.
fn share(strategies: &[Strategy], index: usize, count: usize) -> usize {
    let exact = |index: usize| count * usize::from(strategies[index].share);
    let left_over = count - (0..strategies.len()).map(|index| exact(index) / 100).sum::<usize>();
    let ahead =
        (0..strategies.len()).filter(|&other| (exact(other) % 100, index) > (exact(index) % 100, other)).count();
    exact(index) / 100 + usize::from(ahead < left_over)
}

impl CaseWriter<'_> {
    /// Without a quota, writes one case for each target that is still open.
    fn write(
        &mut self,
        index: usize,
        strategy: &Strategy,
        quota: Option<usize>,
        only_gaps: bool,
    ) -> Result<(), String> {
        let (generator, operation) = (self.generator, self.operation);
        let analysis = generator.analysis(operation);
        let series = sequences::series_for(generator, operation.index, 0)
            .into_iter()
            // Where ids are given out again, a second deletion would hit another case's resource.
            .filter(|series| series.follows_creation && series.name != "deleteTwice")
            .collect::<Vec<_>>();
        let targets: &[Target] = match strategy.kind {
            StrategyKind::Nominal => &analysis.valid_targets,
            StrategyKind::Mutation => &analysis.invalid_targets,
            _ => &[],
        };
        let planned = match strategy.kind {
            StrategyKind::Nominal => targets.len() + 1,
            StrategyKind::Sequences => series.len(),
            _ => targets.len(),
        };
        let mut misses = 0;
        for number in 0.. {
            // Past its targets a strategy goes on by chance, until it only repeats itself.
            if quota.map_or(number >= planned, |quota| {
                self.cases.len() >= quota
                    || (number >= planned && (misses > 20 || strategy.kind == StrategyKind::Sequences))
            }) {
                break;
            }
            let target = number
                .checked_sub(usize::from(strategy.kind == StrategyKind::Nominal))
                .and_then(|at| targets.get(at))
                .copied();
            let is_done = match target {
                Some(target) => {
                    aim::is_covered(generator, operation, target, self.covered).unwrap_or(only_gaps)
                        && (quota.is_none() || strategy.kind == StrategyKind::Nominal && !target.is_listed_value())
                }
                None if strategy.kind == StrategyKind::Sequences => only_gaps && self.covered.has_flows(operation),
                None => only_gaps && self.covered.has_succeeded(&generator.document, operation),
            };
            if is_done {
                continue;
            }
            let (pool, ranked) = (Mutex::new(ValuePool::simulated()), strategy.sources.ranked().observing());
            let mut context = prerequisites::context_with_prerequisites(
                generator,
                operation,
                generator.rng(operation, index, number as u64),
                &ranked,
                &pool,
            );
            let by_weight = strategy.sources.clone().observing();
            if number >= planned || strategy.kind == StrategyKind::Sequences {
                (context.sources, context.optional_chance) =
                    (&by_weight, if strategy.kind == StrategyKind::Nominal { context.rng.random() } else { 0.0 });
            }
            let base = nominal::generate(generator, operation, &mut context)?;
            let draft = match strategy.kind {
                StrategyKind::Nominal => target
                    .map_or(Some(self.plain(&base, number)), |target| aim::at(generator, &base, target, &mut context)),
                StrategyKind::Mutation if !matches!(base.intent, Intent::Acceptable) => None,
                StrategyKind::Mutation => targets
                    .get(number % targets.len().max(1))
                    .and_then(|&target| aim::at(generator, &base, target, &mut context)),
                StrategyKind::Fuzzing => fuzzing::fuzz(generator, &base, &mut context),
                StrategyKind::Sequences => {
                    series.get(number).and_then(|&series| self.series(series, base, &mut context))
                }
            };
            misses = if draft.is_some_and(|draft| self.add(&draft, strategy, &mut context).is_some()) {
                0
            } else {
                misses + 1
            };
        }
        Ok(())
    }

    /// A case by chance. One that is not valid on the wire, as a dictionary's value may not be, does not claim to be.
    fn plain(&self, base: &Draft, number: usize) -> Draft {
        let remark =
            if number == 0 { "takes only what is required".into() } else { format!("takes valid values ({number})") };
        match wire::is_invalid(&self.generator.document, base) {
            Some(false) if matches!(base.intent, Intent::Acceptable) => Draft { remark, ..base.clone() },
            _ => Draft {
                remark: format!("survives values that its schema may forbid ({number})"),
                intent: Intent::Pushing,
                ..base.clone()
            },
        }
    }

    /// The last step of a series, resting on all the others.
    fn series(&self, series: &super::Series, first: Draft, context: &mut Context) -> Option<Draft> {
        let (first, observations) = simulate::simulate(self.generator, first, context);
        let mut steps = sequences::series(self.generator, series, &first, &observations, context);
        let mut last = steps.pop()?;
        last.after = std::iter::once(first)
            .chain(steps.into_iter().map(|step| simulate::simulate(self.generator, step, context).0))
            .collect();
        Some(last)
    }

    fn add(&mut self, draft: &Draft, strategy: &Strategy, context: &mut Context) -> Option<()> {
        let (generator, document) = (self.generator, &self.generator.document);
        let prepared = wire::prepared(&generator.document, draft)?;
        // Two cases that differ only in an invented word are one case.
        let spelt = format!(
            "{} {:?} {} {:?}",
            prepared.url,
            prepared.headers,
            String::from_utf8_lossy(prepared.bytes()),
            draft.series
        );
        self.seen.insert(crate::text::json::hash(&crate::schema::FRESH.replace_all(&spelt, ""))).then_some(())?;
        let mut file = compose::compose(generator, draft, self.document, None, context)?;
        file.name = draft.series.map(|series| format!("{} {series}", self.operation.name)).or(file.name);
        if draft.operation == self.operation.index {
            let inputs = document.decode(self.operation, &prepared);
            self.covered.record_inputs(document, self.operation, &inputs);
        }

        self.cases.push(Case { strategy: strategy.name.clone(), file, draft: draft.clone() });
        Some(())
    }
}
