//! Finds which element of a new list stands for which of the old one, so that one that moved is not compared with a
//! stranger.

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::noise::{Mark, Marks};
use crate::resources::TELLING_APART;
use crate::text::json::{equal, fingerprint, fingerprint_with, hash, type_name};

/// A member's name, or an index.
pub(super) type Step<'v> = Result<&'v str, usize>;
pub(super) type Element<'v> = (Step<'v>, &'v Value);

/// The items of an array, or the members of an object.
pub(super) fn elements(value: &Value) -> Vec<Element<'_>> {
    let items = value.as_array().into_iter().flatten().enumerate().map(|(index, item)| (Err(index), item));
    items.chain(value.as_object().into_iter().flatten().map(|(key, member)| (Ok(key.as_str()), member))).collect()
}

/// Positions in the two lists. Elements that stayed as and where they were are left out.
pub(super) struct Pairing {
    /// In the order of the new list, each with whether the two are surely the same resource.
    pub pairs: Vec<(usize, usize, bool)>,
    /// Those without a partner, in order.
    pub new: Vec<usize>,
    old: Vec<usize>,
}

impl Pairing {
    /// Pairs those that are alike, then those with the same id, then the rest in order.
    pub fn of(old: &[Element], new: &[Element], marks: &Marks, rules: Mark) -> Self {
        let is_placed = old.len() == new.len() && !rules.unordered && !rules.keyed;
        // After an insertion, an element may equal the one in its place by chance, and so only the start is safe.
        let mut is_in_step = true;
        let mut is_unsettled = |&at: &usize| {
            let is_same =
                (is_in_step || old.len() == new.len()) && old[at].0 == new[at].0 && equal(old[at].1, new[at].1);
            is_in_step &= is_same;
            !is_same
        };
        let unsettled: Vec<_> = (0..old.len().min(new.len())).filter(&mut is_unsettled).collect();
        let mut this = Self {
            old: unsettled.iter().copied().chain(new.len()..old.len()).collect(),
            new: unsettled.iter().copied().chain(old.len()..new.len()).collect(),
            pairs: vec![],
        };
        let member = |value: &Value, name: &str| {
            value.get(name).filter(|id| !marks.of(id).ignored).map(|id| hash(&(name, fingerprint(id))))
        };
        let id = |value: &Value| TELLING_APART.iter().find_map(|name| member(value, name));
        let by_key = |(step, _): Element| step.ok().map(|key| hash(&key));
        let is_like_scalar = |&at: &usize| {
            !old[at].1.is_object() && !old[at].1.is_array() && type_name(old[at].1) == type_name(new[at].1)
        };
        // Scalars in a list of the same length are best told by their position, and entries by keys that all stayed.
        if rules.keyed && old.iter().map(|(key, _)| key).eq(new.iter().map(|(key, _)| key)) {
            this.by((old, new), true, by_key);
        } else if !is_placed || !unsettled.iter().all(is_like_scalar) {
            this.by((old, new), true, |(_, value)| Some(essence(value, marks)));
            this.by((old, new), true, by_key);
            this.by((old, new), true, |(_, value)| id(value));
        }
        // Without ids or places, any text that two elements share is the best clue.
        let sample = this.old.first().and_then(|&at| old[at].1.as_object()).filter(|_| !is_placed);
        for (name, _) in sample.into_iter().flatten().filter(|(_, value)| value.is_string()).take(8) {
            this.by((old, new), true, |(_, value)| member(value, name).filter(|_| id(value).is_none()));
        }
        let (first, is_sure) = (this.pairs.len(), is_placed || (this.old.len(), this.new.len()) == (1, 1));
        this.by((old, new), is_sure, |_| Some(0));
        for (before, after, is_sure) in &mut this.pairs[first..] {
            *is_sure &= id(old[*before].1).zip(id(new[*after].1)).is_none();
        }
        this.pairs.sort_unstable_by_key(|(_, after, _)| *after);
        this
    }

    /// Pairs equal keys, then the rest in order.
    pub fn of_keys(old: &[u64], new: &[u64]) -> Self {
        let mut this = Self { old: (0..old.len()).collect(), new: (0..new.len()).collect(), pairs: vec![] };
        this.by((old, new), true, Some);
        this.by((old, new), false, |_| Some(0));
        this.pairs.sort_unstable_by_key(|(_, after, _)| *after);
        this
    }

    pub fn is_reordered(&self) -> bool {
        !self.pairs.is_sorted()
    }

    /// Pairs the elements whose keys are equal, first with first.
    fn by<T: Copy>(&mut self, (old, new): (&[T], &[T]), is_sure: bool, key: impl Fn(T) -> Option<u64>) {
        if self.old.is_empty() || self.new.is_empty() {
            return;
        }
        // Elements with the same key form a chain, so that a long list needs no allocation for each.
        let mut first = FxHashMap::with_capacity_and_hasher(self.old.len(), Default::default());
        let mut next = vec![None; self.old.len()];
        for (at, &position) in self.old.iter().enumerate().rev() {
            next[at] = key(old[position]).and_then(|key| first.insert(key, Some(at))).flatten();
        }
        let mut taken = vec![false; self.old.len()];
        self.new.retain(|&position| {
            let chain = key(new[position]).and_then(|key| first.get_mut(&key));
            let Some((at, chain)) = chain.and_then(|chain| Some(((*chain)?, chain))) else { return true };
            (*chain, taken[at]) = (next[at], true);
            self.pairs.push((self.old[at], position, is_sure));
            false
        });
        let mut taken = taken.into_iter();
        self.old.retain(|_| taken.next() == Some(false));
    }
}

/// Equal for two values that differ in noise alone.
fn essence(value: &Value, marks: &Marks) -> u64 {
    let mark = marks.of(value);
    match value {
        _ if mark.ignored => hash(&type_name(value)),
        Value::Object(map) if mark.keyed => {
            map.values().fold(6_u64, |sum, value| sum.wrapping_add(hash(&essence(value, marks))))
        }
        _ => fingerprint_with(value, &|inner| essence(inner, marks), !mark.unordered),
    }
}
