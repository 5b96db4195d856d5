//! What must be created before a request, and deleted after it.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Context, Draft, Generator, Sources, Step, ValuePool, nominal, path_values, simulate};
use crate::coverage::Root;
use crate::openapi::{Document, Operation};
use crate::schema::Rng;
use crate::text::Key;

/// A context whose pool holds what simulated creations would show.
pub(super) fn context_with_prerequisites<'a>(
    generator: &Generator,
    operation: &Operation,
    rng: Rng,
    sources: &'a Sources,
    pool: &'a Mutex<ValuePool>,
) -> Context<'a> {
    let mut context = Context { rng, sources, pool: Some(pool), hints: None, optional_chance: 0.0 };
    simulate_prerequisites(generator, operation, pool, &mut context, &mut vec![]);
    context
}

/// The same request about resources that are created for it, as in a generated suite. Values outside its path stay.
pub(crate) fn on_new_resources(generator: &Generator, draft: &Draft) -> Option<Draft> {
    let (operation, strategies) = (generator.operation(draft.operation), &generator.config.plan.strategies);
    let nominal = strategies.iter().find(|strategy| strategy.kind == super::StrategyKind::Nominal)?;
    let (pool, sources) = (Mutex::new(ValuePool::simulated()), nominal.sources.ranked().observing());
    let mut context = context_with_prerequisites(generator, operation, generator.rng(operation, 5, 0), &sources, &pool);
    let base = nominal::generate(generator, operation, &mut context).ok()?;
    let mut moved = Draft { links: vec![], after: vec![], ..draft.clone() };
    for link in base.links {
        let Root::Parameter(index) = link.root else { continue };
        if index < operation.path_parameters().len() && draft.known(index).is_some() {
            moved.parameters[index].clone_from(&base.parameters[index]);
            moved.links.push(link);
        }
    }
    Some(moved)
}

/// Copies of steps, by serial number.
type Copies = BTreeMap<u64, Arc<Step>>;

fn resting_on(draft: &Draft, copies: &Copies) -> Draft {
    let mut draft = draft.clone();
    for step in draft.links.iter_mut().filter_map(|link| link.known.source.as_mut()).chain(&mut draft.after) {
        if let Some(copy) = copies.get(&step.serial) {
            *step = copy.clone();
        }
    }
    draft
}

/// The same request after fewer others: those before it do without the optional values that they took from still earlier
/// ones. Nothing, if that spares no request.
pub(crate) fn with_shorter_history(document: &Document, draft: &Draft) -> Option<Draft> {
    let (history, mut copies) = (draft.history(), Copies::new());
    for step in &history {
        let mut plain = resting_on(&step.draft, &copies);
        for link in step.draft.links.iter().filter(|link| link.known.source.is_some()) {
            let mut places = (0..=link.path.len()).rev().map(|length| &link.path[..length]);
            let is_member = |path: &[Key]| link.root != Root::Body || !path.is_empty();
            if let Some(path) = places.find(|path| is_member(path) && plain.is_optional(document, link.root, path)) {
                plain.remove(link.root, path);
            }
        }
        let copy = step.with_draft(plain);
        if let Some(undo) = step.undo.get() {
            copy.undo.get_or_init(|| resting_on(undo, &copies));
        }
        copies.insert(step.serial, copy);
    }
    Some(resting_on(draft, &copies)).filter(|shorter| shorter.history().len() < history.len())
}

/// Simulates creating whatever an operation's path and required references name, and remembers it.
fn simulate_prerequisites(
    generator: &Generator,
    operation: &Operation,
    pool: &Mutex<ValuePool>,
    context: &mut Context,
    chain: &mut Vec<usize>,
) {
    const MAX_STEPS: usize = 8;
    chain.push(operation.index);
    for creator in generator.analysis(operation).creators.iter().map(|&index| generator.operation(index)) {
        if chain.len() <= MAX_STEPS && !chain.contains(&creator.index) {
            simulate_prerequisites(generator, creator, pool, context, chain);
            let mut address = vec![None; creator.path_parameters().len()];
            path_values::recall_address(generator, creator, &mut address, context);
            // It is to create its resource, not to replace one.
            address.last_mut().filter(|_| generator.document.resource(creator.index).is_item()).map(Option::take);
            if let Ok(draft) = nominal::generate_in(generator, creator, address, context) {
                let observations = simulate::simulate(generator, draft, context).1;
                pool.lock().store(observations);
            }
        }
    }
}
