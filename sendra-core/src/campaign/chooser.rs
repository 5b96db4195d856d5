//! Chooses the next request for an operation, by what feedback and coverage have shown so far.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::crash_triggers::{Fuzz, Trigger};
use super::feedback::Feedback;
use crate::coverage::Coverage;
use crate::generate::{Context, Draft, Generator, Sources, StrategyKind, aim, fuzzing, nominal, wire};
use crate::openapi::Operation;

/// Pairs of a place and a fuzz value that are remembered as tried.
const MAX_TRIED: usize = 2000;
/// How many open targets one request takes on.
const SWEEP: usize = 60;

/// A draft, and the fuzz values in it.
type Choice = (Draft, Vec<Fuzz>);

pub(super) struct Chooser<'c> {
    pub generator: &'c Generator,
    pub feedback: &'c Feedback,
    pub coverage: &'c Coverage,
    /// Whether fuzz values are sent in the turns of a fuzzing strategy alone, as somebody's own plan says.
    pub keeps_to_shares: bool,
    /// Is told of an operation for which no request could be made, and why.
    pub on_failure: &'c dyn Fn(&Operation, String),
}

impl Chooser<'_> {
    /// A request made from the sources alone.
    pub fn fresh(&self, operation: &Operation, context: &mut Context) -> Option<Draft> {
        nominal::generate(self.generator, operation, context).map_err(|cause| (self.on_failure)(operation, cause)).ok()
    }

    pub fn steered<'a>(
        &self,
        operation: &Operation,
        kind: StrategyKind,
        ranked: &'a Sources,
        context: &mut Context<'a>,
    ) -> Option<Choice> {
        let (attempts, has_succeeded) = {
            let mut state = self.feedback.of(operation.index);
            state.attempts += 1;
            (state.attempts, state.successes > 0)
        };
        let is_nominal = matches!(kind, StrategyKind::Nominal | StrategyKind::Sequences);
        if !has_succeeded
            && (attempts < 4
                || (kind != StrategyKind::Fuzzing && context.rng.random_ratio(if is_nominal { 4 } else { 2 }, 5)))
        {
            return self.attempt(operation, attempts, ranked, context).map(|draft| (draft, vec![]));
        }
        let creates = self.generator.document.family(operation.index).is_some();
        if is_nominal && context.rng.random_ratio(if creates { 2 } else { 1 }, 10) {
            context.optional_chance = context.rng.random();
            return self.fresh(operation, context).map(|draft| (draft, vec![]));
        }
        let base =
            self.feedback.accepted(self.generator, operation, context).or_else(|| self.fresh(operation, context))?;
        let plain = |draft| (draft, vec![]);
        let choice = match kind {
            StrategyKind::Mutation if self.keeps_to_shares => self
                .feedback
                .next_invalid_target(self.generator, operation)
                .and_then(|target| aim::at(self.generator, &base, target, context))
                .map(plain),
            StrategyKind::Mutation => self
                .try_crash_trigger(operation, &base, context)
                .or_else(|| {
                    context
                        .rng
                        .random::<bool>()
                        .then(|| self.cover_many_keywords(operation, &base, true, context))?
                        .map(plain)
                })
                .or_else(|| {
                    let target = self.feedback.next_invalid_target(self.generator, operation)?;
                    aim::at(self.generator, &base, target, context).map(plain)
                }),
            StrategyKind::Fuzzing => self
                .try_crash_trigger(operation, &base, context)
                .or_else(|| self.try_new_fuzz_value(operation, &base, false, context)),
            _ => self
                .cover_many_keywords(operation, &base, false, context)
                .map(plain)
                .or_else(|| {
                    context
                        .rng
                        .random_ratio(2, 5)
                        .then(|| self.next_valid_target(operation, &base, context))?
                        .map(plain)
                })
                .or_else(|| {
                    if self.keeps_to_shares {
                        self.fresh(operation, context).map(plain)
                    } else {
                        self.try_new_fuzz_value(operation, &base, true, context)
                    }
                }),
        };
        choice.or(Some((base, vec![])))
    }

    /// One more try at an operation that has never succeeded.
    fn attempt<'a>(
        &self,
        operation: &Operation,
        attempts: usize,
        ranked: &'a Sources,
        context: &mut Context<'a>,
    ) -> Option<Draft> {
        context.optional_chance = [0.0, 0.0, 1.0, 0.0, 0.5, 0.2][attempts % 6];
        if attempts % 2 == 1 && attempts < 8 && ranked.observes() == context.sources.observes() {
            context.sources = ranked;
        }
        let base = self.fresh(operation, context)?;
        // Documents often call optional the one input that an operation cannot do without.
        let keep =
            self.generator.analysis(operation).valid_targets.choose(&mut context.rng).filter(|_| attempts % 6 == 3);
        keep.and_then(|&target| aim::at(self.generator, &base, target, context)).or(Some(base))
    }

    /// Each boundary, listed value and optional input by itself and, once all have had their turn, in pairs.
    fn next_valid_target(&self, operation: &Operation, base: &Draft, context: &mut Context) -> Option<Draft> {
        let valid_targets = &self.generator.analysis(operation).valid_targets;
        let mut state = self.feedback.of(operation.index);
        let done = state.valid_targets_done;
        state.valid_targets_done += 1;
        drop(state);
        match valid_targets.get(done) {
            Some(&target) => aim::at(self.generator, base, target, context),
            None => valid_targets
                .sample(&mut context.rng, 2)
                .copied()
                .collect::<Vec<_>>()
                .into_iter()
                .try_fold(base.clone(), |draft, target| aim::at(self.generator, &draft, target, context))
                .filter(|_| !valid_targets.is_empty()),
        }
    }

    /// One request for many of the keywords that no request has kept, or broken, yet.
    fn cover_many_keywords(
        &self,
        operation: &Operation,
        base: &Draft,
        breaking: bool,
        context: &mut Context,
    ) -> Option<Draft> {
        let analysis = self.generator.analysis(operation);
        let all = if breaking { &analysis.invalid_targets } else { &analysis.valid_targets };
        let mut open = self.feedback.of(operation.index).open[usize::from(breaking)]
            .replace(vec![])
            .unwrap_or_else(|| all.clone());
        open.retain(|&target| aim::is_covered(self.generator, operation, target, self.coverage) == Some(false));
        // Listed values go first and by themselves: a server is likely to take them, and they often decide what a resource is.
        let listed = open.iter().take_while(|target| target.is_listed_value()).count();
        let is_first = !breaking && listed > 0 && self.feedback.of(operation.index).successes < 3;
        let batch = &open[..if is_first { listed } else { open.len() }.min(SWEEP * 4)];
        let (draft, tried) = match batch {
            [] => return None,
            [only] => (aim::at(self.generator, base, *only, context), vec![0]),
            _ => match aim::at_many(self.generator, base, batch, SWEEP, context) {
                (_, tried) if tried.is_empty() => (aim::at(self.generator, base, batch[0], context), vec![0]),
                (draft, tried) => {
                    (Some(draft).filter(|draft| wire::request(&self.generator.document, draft, "").is_some()), tried)
                }
            },
        };
        let left = open
            .into_iter()
            .enumerate()
            .filter(|(index, _)| !tried.contains(index))
            .map(|(_, target)| target)
            .collect();
        self.feedback.of(operation.index).open[usize::from(breaking)] = Some(left);
        draft
    }

    /// A fuzz value that this place has not had. With `only_valid`, one that its schema lets through.
    fn try_new_fuzz_value(
        &self,
        operation: &Operation,
        base: &Draft,
        only_valid: bool,
        context: &mut Context,
    ) -> Option<Choice> {
        let mut state = self.feedback.of(operation.index);
        if state.tried.len() > MAX_TRIED {
            state.tried.clear();
        }
        let fresh_pair = fuzzing::draw_value(
            self.generator,
            operation,
            only_valid,
            &|input, fuzz_value| !state.tried.contains(&(input, fuzz_value)),
            &mut context.rng,
        );
        let first = fresh_pair
            .or_else(|| fuzzing::draw_value(self.generator, operation, false, &|_, _| true, &mut context.rng))?;
        let mut fuzz_values = if context.rng.random_ratio(1, 3) {
            fuzzing::draw_for_many_inputs(self.generator, operation, first.1, &mut context.rng)
        } else {
            vec![]
        };
        if !fuzz_values.contains(&first) {
            fuzz_values.push(first);
        }
        state.tried.insert(first);
        drop(state);
        fuzzing::with_values(self.generator, base, &fuzz_values, context).map(|draft| (draft, fuzz_values))
    }

    /// The next crash trigger that applies to an operation that has not crashed yet.
    fn try_crash_trigger(
        &self,
        operation: &Operation,
        base: &Draft,
        context: &mut Context,
    ) -> Option<(Draft, Vec<Fuzz>)> {
        let analysis = self.generator.analysis(operation);
        loop {
            // In an input of another name, a trigger is tried only once.
            let (trigger, name, is_repeat) = self.feedback.next_trigger(operation.index)?;
            let followed = match trigger {
                Trigger::Operator(operator) => {
                    let matches = |(own, input): (&str, usize)| {
                        own == operator && (analysis.inputs[input].name == name || analysis.inputs[input].place == name)
                    };
                    analysis
                        .invalid_targets
                        .iter()
                        .find(|target| target.violation().is_some_and(matches))
                        .and_then(|&target| aim::at(self.generator, base, target, context))
                        .map(|draft| (draft, vec![]))
                }
                Trigger::Value(fuzz_value) => {
                    let places: Vec<_> = fuzzing::places_for(self.generator, operation, fuzz_value).collect();
                    let fuzz_values = match places.iter().find(|(_, own)| *own == name) {
                        Some(&(input, _)) => vec![(input, fuzz_value)],
                        None if is_repeat => vec![],
                        None => {
                            Some(fuzzing::draw_for_many_inputs(self.generator, operation, fuzz_value, &mut context.rng))
                                .filter(|theme| !theme.is_empty())
                                .unwrap_or_else(|| {
                                    places
                                        .choose(&mut context.rng)
                                        .map(|&(input, _)| (input, fuzz_value))
                                        .into_iter()
                                        .collect()
                                })
                        }
                    };
                    fuzzing::with_values(self.generator, base, &fuzz_values, context).map(|draft| (draft, fuzz_values))
                }
            };
            if followed.is_some() {
                return followed;
            }
        }
    }
    /// What a seed alone decides: each target in its order, then chance.
    pub fn unsteered(
        &self,
        operation: &Operation,
        kind: StrategyKind,
        number: u64,
        context: &mut Context,
    ) -> Option<Draft> {
        let analysis = self.generator.analysis(operation);
        let keep = analysis.valid_targets.get(number as usize);
        context.optional_chance = if keep.is_some() { 0.0 } else { context.rng.random() };
        let accepted =
            (kind == StrategyKind::Mutation).then(|| self.feedback.accepted(self.generator, operation, context));
        let base = accepted.clone().flatten().or_else(|| self.fresh(operation, context))?;
        let changed = match kind {
            StrategyKind::Mutation => accepted
                .flatten()
                .and_then(|_| self.feedback.next_invalid_target(self.generator, operation))
                .and_then(|target| aim::at(self.generator, &base, target, context)),
            StrategyKind::Fuzzing => fuzzing::fuzz(self.generator, &base, context),
            _ => keep.and_then(|&target| aim::at(self.generator, &base, target, context)),
        };
        changed.or(Some(base))
    }
}
