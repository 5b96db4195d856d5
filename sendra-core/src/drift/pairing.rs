//! Finds which element of a new list stands for which of the old one.

use rustc_hash::FxHashMap;

/// Positions in the two lists.
#[derive(Default)]
pub(super) struct Pairing {
    pub pairs: Vec<(usize, usize)>,
    /// Those without a partner so far, in order.
    pub old: Vec<usize>,
    pub new: Vec<usize>,
}

impl Pairing {
    /// Pairs the elements whose keys are equal, first with first.
    pub fn by(&mut self, old_key: impl Fn(usize) -> Option<u64>, new_key: impl Fn(usize) -> Option<u64>) {
        if self.old.is_empty() || self.new.is_empty() {
            return;
        }
        // Elements with the same key form a chain, so that a long list needs no allocation for each.
        let mut first = FxHashMap::with_capacity_and_hasher(self.old.len(), Default::default());
        let mut next = vec![None; self.old.len()];
        for (at, &position) in self.old.iter().enumerate().rev() {
            next[at] = old_key(position).and_then(|key| first.insert(key, Some(at))).flatten();
        }
        let mut taken = vec![false; self.old.len()];
        self.new.retain(|&position| {
            let Some((at, chain)) =
                new_key(position).and_then(|key| first.get_mut(&key)).and_then(|chain| Some(((*chain)?, chain)))
            else {
                return true;
            };
            (*chain, taken[at]) = (next[at], true);
            self.pairs.push((self.old[at], position));
            false
        });
        let mut taken = taken.into_iter();
        self.old.retain(|_| taken.next() == Some(false));
    }
}
