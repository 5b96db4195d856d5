//! Pairs elements whose ids or counters differ between two replies to one request, by their other fields.

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::pairing::{Pairing, elements};
use crate::text::json::{fingerprint, hash};

/// For each of `first`, the position of its partner in `second`, which is as long. Those that nothing tells apart
/// are paired in order.
pub(super) fn partners(first: &[&Value], second: &[&Value]) -> Vec<usize> {
    let [first, second] = [first, second].map(|list| list.iter().map(|value| leaves(value)).collect::<Vec<_>>());
    // A field is stable if both lists have the same values in it, in whatever order.
    let mut balance = FxHashMap::<u64, u64>::default();
    for (list, sign) in [(&first, 1), (&second, u64::MAX)] {
        for (field, value) in list.iter().flatten() {
            let sum = balance.entry(*field).or_default();
            *sum = sum.wrapping_add(value.wrapping_mul(sign));
        }
    }
    let stable_part = |leaves: &[(u64, u64)]| {
        let stable = leaves.iter().filter(|(field, _)| balance.get(field) == Some(&0));
        stable.fold(0_u64, |sum, (_, value)| sum.wrapping_add(*value))
    };
    let [first, second] = [first, second].map(|list| list.iter().map(|leaves| stable_part(leaves)).collect::<Vec<_>>());
    Pairing::of_keys(&second, &first).pairs.into_iter().map(|(partner, ..)| partner).collect()
}

/// For each plain value within an element: a hash of its place, and one of its place and itself.
fn leaves(element: &Value) -> Vec<(u64, u64)> {
    fn add(value: &Value, field: u64, found: &mut Vec<(u64, u64)>) {
        match value {
            Value::Object(_) | Value::Array(_) => {
                for (step, inner) in elements(value) {
                    add(inner, hash(&(field, step)), found);
                }
            }
            _ => found.push((field, hash(&(field, fingerprint(value))))),
        }
    }
    let mut found = Vec::new();
    add(element, 0, &mut found);
    found
}
