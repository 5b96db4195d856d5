//! What crashed one operation, which is then tried on the others, since they share code.

use crate::generate::FuzzValue;

const MAX_TRIGGERS: usize = 200;

/// The index of an input, and the value that is put there.
pub(super) type Fuzz = (usize, FuzzValue);

#[derive(Clone, PartialEq)]
pub(super) enum Trigger {
    Value(FuzzValue),
    Operator(&'static str),
}

/// Each trigger with the name of the input where it did harm.
#[derive(Default)]
pub(super) struct CrashTriggers(Vec<(Trigger, String)>);

impl CrashTriggers {
    pub fn add(&mut self, found: (Trigger, String)) {
        if self.0.len() < MAX_TRIGGERS && !self.0.contains(&found) {
            self.0.push(found);
        }
    }

    /// A trigger, its input's name, and whether an earlier one differs only in that name.
    pub fn get(&self, index: usize) -> Option<(Trigger, String, bool)> {
        let (trigger, name) = self.0.get(index)?.clone();
        let is_repeat = self.0[..index].iter().any(|(earlier, _)| *earlier == trigger);
        Some((trigger, name, is_repeat))
    }
}
