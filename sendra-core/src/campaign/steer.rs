//! Chooses each request by what replies and coverage have shown so far.

use std::collections::VecDeque;
use std::sync::Arc;

use rand::RngExt;
use rand::seq::IndexedRandom;
use rustc_hash::FxHashSet;

use super::Campaign;
use super::leads::Push;
use crate::generate::{Dice, Draft, Lessons, Sources, StrategyKind, Target};
use crate::openapi::Operation;

/// Pairs of a place and an awkward value that are remembered as tried.
const MOST_TRIED: usize = 2000;
/// How many open targets one request takes on.
const SWEEP: usize = 60;

/// What is known about one operation.
#[derive(Default)]
pub(super) struct State {
    pub accepted: VecDeque<Draft>,
    pub lessons: Arc<Lessons>,
    pub lessons_taken: u32,
    pub successes: u64,

    pub series: usize,
    pub probes: usize,
    /// How many leads have been looked at.
    pub leads_seen: usize,
    pub has_crashed: bool,
    attempts: usize,
    keeps_done: usize,
    breaks_done: usize,
    /// The targets that sweeps have yet to try: to keep, and to break. Nothing until the first sweep.
    open: [Option<Vec<Target>>; 2],
    tried: FxHashSet<Push>,
}

/// A draft, and the awkward values in it.
type Choice = (Draft, Vec<Push>);

impl Campaign {
    /// A request that the operation accepted, ready to be sent again.
    pub(super) fn accepted(&self, operation: &Operation, dice: &mut Dice) -> Option<Draft> {
        let mut state = self.states[operation.index].lock();
        loop {
            let index = dice.rng.random_range(0..state.accepted.len().max(1));
            match self.generator.again(state.accepted.get(index)?, dice) {
                Some(draft) => return Some(draft),
                None => state.accepted.remove(index),
            };
        }
    }

    pub(super) fn next_break(&self, operation: &Operation) -> Option<Target> {
        let (breaks, mut state) = (&self.generator.layout(operation).breaks, self.states[operation.index].lock());
        state.breaks_done += 1;
        breaks.get((state.breaks_done - 1) % breaks.len().max(1)).copied()
    }

    pub(super) fn steered<'a>(
        &self,
        operation: &Operation,
        kind: StrategyKind,
        ranked: &'a Sources,
        dice: &mut Dice<'a>,
    ) -> Option<Choice> {
        let (attempts, has_succeeded) = {
            let mut state = self.states[operation.index].lock();
            state.attempts += 1;
            (state.attempts, state.successes > 0)
        };
        let is_nominal = matches!(kind, StrategyKind::Nominal | StrategyKind::Sequences);
        if !has_succeeded
            && (attempts < 4
                || (kind != StrategyKind::Fuzzing && dice.rng.random_ratio(if is_nominal { 4 } else { 2 }, 5)))
        {
            return self.attempt(operation, attempts, ranked, dice).map(|draft| (draft, vec![]));
        }
        let creates = self.api.document.family(operation.index).is_some();
        if is_nominal && dice.rng.random_ratio(if creates { 2 } else { 1 }, 10) {
            dice.fullness = dice.rng.random();
            return self.fresh(operation, dice).map(|draft| (draft, vec![]));
        }
        let base = self.accepted(operation, dice).or_else(|| self.fresh(operation, dice))?;
        let plain = |draft| (draft, vec![]);
        let choice = match kind {
            StrategyKind::Mutation if self.keeps_to_shares => {
                self.next_break(operation).and_then(|target| self.generator.aimed(&base, target, dice)).map(plain)
            }
            StrategyKind::Mutation => self
                .follow_lead(operation, &base, dice)
                .or_else(|| dice.rng.random::<bool>().then(|| self.sweep(operation, &base, true, dice))?.map(plain))
                .or_else(|| {
                    let target = self.next_break(operation)?;
                    self.generator.aimed(&base, target, dice).map(plain)
                }),
            StrategyKind::Fuzzing => {
                self.follow_lead(operation, &base, dice).or_else(|| self.push(operation, &base, false, dice))
            }
            _ => self
                .sweep(operation, &base, false, dice)
                .map(plain)
                .or_else(|| dice.rng.random_ratio(2, 5).then(|| self.next_keep(operation, &base, dice))?.map(plain))
                .or_else(|| match self.keeps_to_shares {
                    true => self.fresh(operation, dice).map(plain),
                    false => self.push(operation, &base, true, dice),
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
        dice: &mut Dice<'a>,
    ) -> Option<Draft> {
        dice.fullness = [0.0, 0.0, 1.0, 0.0, 0.5, 0.2][attempts % 6];
        if attempts % 2 == 1 && attempts < 8 && ranked.observes() == dice.sources.observes() {
            dice.sources = ranked;
        }
        let base = self.fresh(operation, dice)?;
        // Documents often call optional the one input that an operation cannot do without.
        let keep = self.generator.layout(operation).keeps.choose(&mut dice.rng).filter(|_| attempts % 6 == 3);
        keep.and_then(|&target| self.generator.aimed(&base, target, dice)).or(Some(base))
    }

    /// Each boundary, listed value and optional input by itself and, once all have had their turn, in pairs.
    fn next_keep(&self, operation: &Operation, base: &Draft, dice: &mut Dice) -> Option<Draft> {
        let keeps = &self.generator.layout(operation).keeps;
        let mut state = self.states[operation.index].lock();
        let done = state.keeps_done;
        state.keeps_done += 1;
        drop(state);
        match keeps.get(done) {
            Some(&target) => self.generator.aimed(base, target, dice),
            None => keeps
                .sample(&mut dice.rng, 2)
                .copied()
                .collect::<Vec<_>>()
                .into_iter()
                .try_fold(base.clone(), |draft, target| self.generator.aimed(&draft, target, dice))
                .filter(|_| !keeps.is_empty()),
        }
    }

    /// One request for many of the keywords that no request has kept, or broken, yet.
    fn sweep(&self, operation: &Operation, base: &Draft, breaking: bool, dice: &mut Dice) -> Option<Draft> {
        let layout = self.generator.layout(operation);
        let all = if breaking { &layout.breaks } else { &layout.keeps };
        let mut open = self.states[operation.index].lock().open[usize::from(breaking)]
            .replace(vec![])
            .unwrap_or_else(|| all.clone());
        open.retain(|&target| self.generator.is_covered(operation, target, &self.api.coverage) == Some(false));
        // Listed values go first and by themselves: a server is likely to take them, and they often decide what a thing is.
        let listed = open.iter().take_while(|target| target.is_listed_value()).count();
        let is_first = !breaking && listed > 0 && self.states[operation.index].lock().successes < 3;
        let batch = &open[..if is_first { listed } else { open.len() }.min(SWEEP * 4)];
        let (draft, tried) = match batch {
            [] => return None,
            [only] => (self.generator.aimed(base, *only, dice), vec![0]),
            _ => match self.generator.swept(base, batch, SWEEP, dice) {
                (_, tried) if tried.is_empty() => (self.generator.aimed(base, batch[0], dice), vec![0]),
                (draft, tried) => (Some(draft).filter(|draft| self.generator.request(draft, "").is_some()), tried),
            },
        };
        let left = open
            .into_iter()
            .enumerate()
            .filter(|(index, _)| !tried.contains(index))
            .map(|(_, target)| target)
            .collect();
        self.states[operation.index].lock().open[usize::from(breaking)] = Some(left);
        draft
    }

    /// An awkward value that this place has not had. With `only_valid`, one that its schema lets through.
    fn push(&self, operation: &Operation, base: &Draft, only_valid: bool, dice: &mut Dice) -> Option<Choice> {
        let mut state = self.states[operation.index].lock();
        if state.tried.len() > MOST_TRIED {
            state.tried.clear();
        }
        let fresh_pair = self.generator.draw_push(
            operation,
            only_valid,
            &|spot, awkward| !state.tried.contains(&(spot, awkward)),
            &mut dice.rng,
        );
        let first = fresh_pair.or_else(|| self.generator.draw_push(operation, false, &|_, _| true, &mut dice.rng))?;
        let mut pushes = if dice.rng.random_ratio(1, 3) {
            self.generator.draw_theme(operation, first.1, &mut dice.rng)
        } else {
            vec![]
        };
        if !pushes.contains(&first) {
            pushes.push(first);
        }
        state.tried.insert(first);
        drop(state);
        self.generator.pushed(base, &pushes, dice).map(|draft| (draft, pushes))
    }
}
