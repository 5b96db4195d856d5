//! What replies have taught: values, accepted requests, hints from refusals, and crash triggers.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use rand::RngExt;
use rustc_hash::FxHashSet;

use super::crash_triggers::{CrashTriggers, Fuzz, Trigger};
use crate::exchange::{Intent, Response};
use crate::generate::{Context, Draft, ErrorHints, Generator, Step, Target, ValuePool, nominal};
use crate::openapi::Operation;

/// Accepted requests that are kept, over all operations.
const MAX_ACCEPTED: usize = 6000;

/// What is known about one operation.
#[derive(Default)]
pub(super) struct OperationFeedback {
    pub accepted: VecDeque<Draft>,
    pub hints: Arc<ErrorHints>,
    pub hints_taken: u32,
    pub successes: u64,

    pub series: usize,
    pub probes: usize,
    /// How many crash triggers have been looked at.
    pub triggers_seen: usize,
    pub has_crashed: bool,
    pub attempts: usize,
    pub valid_targets_done: usize,
    pub invalid_targets_done: usize,
    /// The targets that sweeps have yet to try: to keep, and to break. Nothing until the first sweep.
    pub open: [Option<Vec<Target>>; 2],
    pub tried: FxHashSet<Fuzz>,
}

/// Workers share it. Each lock is held for one call, and an operation's is taken before that of the triggers.
pub(super) struct Feedback {
    /// The values that replies showed.
    pub pool: Mutex<ValuePool>,
    states: Vec<Mutex<OperationFeedback>>,
    triggers: Mutex<CrashTriggers>,
}

impl Feedback {
    pub fn new(operations: usize) -> Self {
        let states = (0..operations).map(|_| Mutex::default()).collect();
        Self { pool: Mutex::default(), states, triggers: Mutex::default() }
    }

    pub fn of(&self, operation: usize) -> parking_lot::MutexGuard<'_, OperationFeedback> {
        self.states[operation].lock()
    }

    /// The next crash trigger for an operation that has not crashed yet.
    pub fn next_trigger(&self, operation: usize) -> Option<(Trigger, String, bool)> {
        let mut state = self.of(operation);
        if state.has_crashed {
            return None;
        }
        let next = self.triggers.lock().get(state.triggers_seen)?;
        state.triggers_seen += 1;
        Some(next)
    }

    /// Keeps an accepted request, and tells whether its reply should go into the pool.
    pub fn note_success(
        &self,
        generator: &Generator,
        operation: &Operation,
        step: &Step,
        is_exemplary: bool,
        context: &mut Context,
    ) -> bool {
        let mut state = self.of(operation.index);

        state.successes += 1;
        if !is_exemplary || operation.method == "DELETE" {
            return false;
        }
        // The first is the smallest, and stays.
        let share = (MAX_ACCEPTED / self.states.len()).max(3);
        if state.accepted.len()
            >= generator
                .config
                .settings
                .mutation
                .accepted_kept
                .clamp(1, if generator.config.settings.is_given("mutation.acceptedKept") { usize::MAX } else { share })
        {
            let oldest_but_one = usize::from(state.accepted.len() > 1);
            state.accepted.remove(oldest_but_one);
        }
        if step.depth < 8 {
            state.accepted.push_back(Draft { after: vec![], ..step.draft.clone() });
        }
        // Later replies say less and less that is new.
        context.pool.is_some()
            && context.rng.random_ratio(
                if step.created { 200 } else { 20 },
                state.successes.clamp(if step.created { 200 } else { 20 }, 1000) as u32,
            )
    }

    pub fn take_hints(&self, generator: &Generator, operation: &Operation, draft: &Draft, response: &Response) {
        const MAX_HINTS: u32 = 200;
        let mut state = self.of(operation.index);
        if matches!(draft.intent, Intent::Acceptable)
            && matches!(response.status, 200..300 | 400 | 409 | 412 | 422 | 500)
            && state.hints_taken < MAX_HINTS
        {
            state.hints_taken += 1;
            let tries_any_value = state.successes == 0 && state.hints_taken > 4;
            let hints = Arc::make_mut(&mut state.hints);
            hints.learn(operation, &generator.analysis(operation).names, draft, response);
            hints.tries_any_value = tries_any_value;
        }
    }
    /// Only an operation's first crash gives a trigger. Later ones may be that same bug, whatever was sent.
    pub fn note_crash(&self, generator: &Generator, draft: &Draft, fuzz_values: &[Fuzz]) {
        let inputs = &generator.analysis(generator.operation(draft.operation)).inputs;
        let found = match (draft.violation(), fuzz_values.last()) {
            (Some(violation), _) => (
                Trigger::Operator(violation.operator),
                violation.place.rsplit('.').next().unwrap_or_default().to_owned(),
            ),
            (_, Some(&(input, fuzz_value))) => (Trigger::Value(fuzz_value), inputs[input].name.clone()),
            _ => return,
        };
        let is_first = !std::mem::replace(&mut self.of(draft.operation).has_crashed, true);
        if is_first {
            self.triggers.lock().add(found);
        }
    }

    /// A request that the operation accepted, ready to be sent again.
    pub fn accepted(&self, generator: &Generator, operation: &Operation, context: &mut Context) -> Option<Draft> {
        let mut state = self.of(operation.index);
        loop {
            let index = context.rng.random_range(0..state.accepted.len().max(1));
            match nominal::repeat(generator, state.accepted.get(index)?, context) {
                Some(draft) => return Some(draft),
                None => state.accepted.remove(index),
            };
        }
    }

    pub fn next_invalid_target(&self, generator: &Generator, operation: &Operation) -> Option<Target> {
        let (breaks, mut state) = (&generator.analysis(operation).invalid_targets, self.of(operation.index));
        state.invalid_targets_done += 1;
        breaks.get((state.invalid_targets_done - 1) % breaks.len().max(1)).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exchange::Headers;
    use crate::generate::GeneratorConfig;
    use crate::openapi::Document;

    fn generator() -> Generator {
        let get = "{get: {parameters: [{name: sort, in: query, schema: {type: string}}]}}";
        let document = Document::parse(&format!("{{openapi: 3.0.0, paths: {{/a: {get}, /b: {get}}}}}")).unwrap();
        Generator::new(document.into(), GeneratorConfig::default()).unwrap()
    }

    #[test]
    fn a_refusal_that_names_a_missing_input_gets_it_sent() {
        let (generator, feedback) = (generator(), Feedback::new(2));
        let draft = Draft { parameters: vec![None], intent: Intent::Acceptable, ..Draft::default() };
        let refusal = Response::new(400, Headers::default(), "sort is required");
        feedback.take_hints(&generator, generator.operation(0), &draft, &refusal);
        let mut rng = generator.rng(generator.operation(0), 0, 0);
        let mut advice = |operation| (0..20).find_map(|_| feedback.of(operation).hints.should_send("sort", &mut rng));
        assert_eq!([advice(0), advice(1)], [Some(true), None]);
    }

    #[test]
    fn a_crash_trigger_is_offered_once_to_each_other_operation() {
        let (generator, feedback) = (generator(), Feedback::new(2));
        feedback.note_crash(&generator, &Draft::default(), &[(0, crate::generate::FuzzValue(0))]);
        let names = [0, 1, 1].map(|operation| feedback.next_trigger(operation).map(|(_, name, _)| name));
        assert_eq!(names, [None, Some("sort".into()), None]);
    }
}
