//! What crashed one operation is tried on the others, since they share code.

use rand::seq::IndexedRandom;

use super::Campaign;
use crate::generate::{Awkward, Dice, Draft, Purpose};
use crate::openapi::Operation;

/// The index of a spot, and the value put there.
pub(super) type Push = (usize, Awkward);

const MOST_LEADS: usize = 200;

#[derive(Clone, PartialEq)]
enum Trigger {
    Value(Awkward),
    Operator(&'static str),
}

/// Each trigger with the name of the place where it did harm.
#[derive(Default)]
pub(super) struct Leads(Vec<(Trigger, String)>);

impl Campaign {
    /// Only an operation's first crash is a lead. Later ones may be that same bug, whatever was sent.
    pub(super) fn note_crash(&self, draft: &Draft, pushes: &[Push]) {
        let spots = &self.generator.layout(self.operation(draft.operation)).spots;
        let found = match (&draft.purpose, pushes.last()) {
            (Purpose::Break(breach), _) => {
                (Trigger::Operator(breach.operator), breach.place.rsplit('.').next().unwrap_or_default().to_owned())
            }
            (_, Some(&(spot, awkward))) => (Trigger::Value(awkward), spots[spot].name.clone()),
            _ => return,
        };
        let is_first = !std::mem::replace(&mut self.states[draft.operation].lock().has_crashed, true);
        let mut leads = self.leads.lock();
        if is_first && leads.0.len() < MOST_LEADS && !leads.0.contains(&found) {
            leads.0.push(found);
        }
    }

    /// The next lead that applies to an operation that has not crashed yet.
    pub(super) fn follow_lead(
        &self,
        operation: &Operation,
        base: &Draft,
        dice: &mut Dice,
    ) -> Option<(Draft, Vec<Push>)> {
        let layout = self.generator.layout(operation);
        loop {
            let mut state = self.states[operation.index].lock();
            let leads = self.leads.lock();
            let (trigger, name) = leads.0.get(state.leads_seen).filter(|_| !state.has_crashed)?.clone();
            // In a place of another name, a trigger is tried only once.
            let is_repeat = leads.0[..state.leads_seen].iter().any(|(earlier, _)| *earlier == trigger);
            state.leads_seen += 1;
            drop((state, leads));
            let followed = match trigger {
                Trigger::Operator(operator) => {
                    let matches = |(own, spot): (&str, usize)| {
                        own == operator && (layout.spots[spot].name == name || layout.spots[spot].place == name)
                    };
                    layout
                        .breaks
                        .iter()
                        .find(|target| target.breach().is_some_and(matches))
                        .and_then(|&target| self.generator.aimed(base, target, dice))
                        .map(|draft| (draft, vec![]))
                }
                Trigger::Value(awkward) => {
                    let places: Vec<_> = self.generator.places_for(operation, awkward).collect();
                    let pushes = match places.iter().find(|(_, own)| *own == name) {
                        Some(&(spot, _)) => vec![(spot, awkward)],
                        None if is_repeat => vec![],
                        None => Some(self.generator.draw_theme(operation, awkward, &mut dice.rng))
                            .filter(|theme| !theme.is_empty())
                            .unwrap_or_else(|| {
                                places.choose(&mut dice.rng).map(|&(spot, _)| (spot, awkward)).into_iter().collect()
                            }),
                    };
                    self.generator.pushed(base, &pushes, dice).map(|draft| (draft, pushes))
                }
            };
            if followed.is_some() {
                return followed;
            }
        }
    }
}
