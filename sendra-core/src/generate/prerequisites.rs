//! What must be created before a request, and deleted after it.

use parking_lot::Mutex;

use super::{Context, Draft, Generator, Sources, ValuePool, nominal, path_values, simulate};
use crate::openapi::Operation;
use crate::schema::Rng;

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
        let crate::coverage::Root::Parameter(index) = link.root else { continue };
        if index < operation.path_parameters().len() && draft.known(index).is_some() {
            moved.parameters[index].clone_from(&base.parameters[index]);
            moved.links.push(link);
        }
    }
    Some(moved)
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
