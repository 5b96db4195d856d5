//! Pairs elements whose ids or counters differ between two replies to one request, by their other fields.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::text::json::{fingerprint, hash};

/// For each of `first`, the position of its partner in `second`, which is as long. Those that nothing tells apart
/// are paired in order.
pub(super) fn partners(first: &[&Value], second: &[&Value]) -> Vec<usize> {
    let [first, second] = [first, second].map(|list| list.iter().map(|value| leaves(value)).collect::<Vec<_>>());
    // A field is steady if both lists have the same values in it, in whatever order.
    let mut balance = FxHashMap::<u64, u64>::default();
    for (list, sign) in [(&first, 1), (&second, u64::MAX)] {
        for (field, value) in list.iter().flatten() {
            let sum = balance.entry(*field).or_default();
            *sum = sum.wrapping_add(value.wrapping_mul(sign));
        }
    }
    let steady_part = |leaves: &[(u64, u64)]| {
        let steady = leaves.iter().filter(|(field, _)| balance.get(field) == Some(&0));
        steady.fold(0_u64, |sum, (_, value)| sum.wrapping_add(*value))
    };
    let mut waiting = FxHashMap::<u64, VecDeque<usize>>::default();
    second.iter().enumerate().for_each(|(at, leaves)| waiting.entry(steady_part(leaves)).or_default().push_back(at));
    let found: Vec<_> = first.iter().map(|leaves| waiting.get_mut(&steady_part(leaves))?.pop_front()).collect();
    let mut left: Vec<_> = waiting.into_values().flatten().collect();
    left.sort_unstable();
    let mut left = left.into_iter();
    found.into_iter().filter_map(|partner| partner.or_else(|| left.next())).collect()
}

/// For each plain value within an element: a hash of its place, and one of its place and itself.
fn leaves(element: &Value) -> Vec<(u64, u64)> {
    fn add(value: &Value, field: u64, found: &mut Vec<(u64, u64)>) {
        match value {
            Value::Object(_) | Value::Array(_) => super::pairing::elements(value)
                .into_iter()
                .for_each(|(step, inner)| add(inner, hash(&(field, step)), found)),
            _ => found.push((field, hash(&(field, fingerprint(value))))),
        }
    }
    let mut found = Vec::new();
    add(element, 0, &mut found);
    found
}
