//! Learns noise from two replies to one request. A rule hides no more than was seen to vary.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use super::noise::{Mark, Marks};
use super::pairing::{Element, Pairing, elements};
use super::{Noise, stable_pairs};
use crate::resources::TELLING_APART;
use crate::text::json::{equal, fingerprint, fingerprint_with, is_scalar, push_member};

/// A field that varies in more elements than this is taken to vary in all.
const MAX_SINGLED_OUT: usize = 20;

pub(super) fn learn(first: &Value, second: &Value, given: &Noise) -> Noise {
    let marks = given.marks([first, second], &mut vec![]);
    let (varying, unordered, keyed) = Default::default();
    let mut search = Search { marks: &marks, varying, unordered, keyed };
    search.values(first, second, ("$", "$"));
    let rules = |(general, places): (String, BTreeSet<String>)| {
        let is_everywhere =
            || crate::assertions::path(&general).is_ok_and(|path| path.query(first).len() == places.len());
        let is_usable = |place: &String| crate::assertions::path(place).is_ok();
        if places.len() > MAX_SINGLED_OUT || (places.len() > 1 && is_everywhere()) || !places.iter().all(is_usable) {
            [general].into()
        } else {
            places
        }
    };
    Noise {
        ignore: search.varying.into_iter().flat_map(rules).collect(),
        unordered: search.unordered.into_iter().collect(),
        keyed_by_id: search.keyed.into_iter().flat_map(rules).collect(),
        ..Noise::default()
    }
}

/// For each path with `[*]` in it, the very places that differ.
type Places = BTreeMap<String, BTreeSet<String>>;

fn note(places: &mut Places, (general, exact): Paths) {
    let places = places.entry(general.to_owned()).or_default();
    places.extend((places.len() <= MAX_SINGLED_OUT).then(|| exact.to_owned()));
}

struct Search<'a> {
    marks: &'a Marks,
    varying: Places,
    unordered: BTreeSet<String>,
    keyed: Places,
}

/// A JSONPath to a place in all the elements of its lists, and one to as few of them as can be told apart.
type Paths<'a> = (&'a str, &'a str);

impl Search<'_> {
    /// Only scalars, order and ids become noise: a structure that differs between two calls is a difference.
    fn values(&mut self, first: &Value, second: &Value, paths @ (general, exact): Paths) {
        let rules = self.marks.of_both(first, second);
        match (first, second) {
            _ if rules.ignored || equal(first, second) => {}
            (Value::Object(one), Value::Object(other)) if !rules.keyed && has_fresh_ids(one, other) => {
                note(&mut self.keyed, paths);
                self.lists(first, second, Mark { keyed: true, ..rules }, paths);
            }
            (Value::Object(first), Value::Object(second)) if !rules.keyed => {
                let pairs = first.iter().filter_map(|(name, first)| Some((name, first, second.get(name)?)));
                for (name, first, second) in pairs {
                    let mut within = [general, exact].map(str::to_owned);
                    for path in &mut within {
                        push_member(path, name);
                    }
                    self.values(first, second, (&within[0], &within[1]));
                }
            }
            (Value::Object(_), Value::Object(_)) | (Value::Array(_), Value::Array(_)) => {
                self.lists(first, second, rules, paths);
            }
            _ if is_scalar(first) && is_scalar(second) => note(&mut self.varying, paths),
            _ => {}
        }
    }

    fn lists(&mut self, first: &Value, second: &Value, rules: Mark, (general, exact): Paths) {
        let content = |list| fingerprint_with(list, &fingerprint, false);
        // Plain values that differ, such as a pair of counters, may be equal across places by chance.
        let is_row = !rules.unordered
            && first.as_array().is_some_and(|items| items.iter().all(is_scalar))
            && content(first) != content(second);
        let (first, second) = (elements(first), elements(second));
        let pairs = self.pairs(&first, &second, Mark { unordered: !is_row, ..rules });
        let (is_reordered, is_in_order) = (!pairs.is_sorted(), !rules.keyed && !rules.unordered);
        if is_reordered && is_in_order {
            self.unordered.insert(general.to_owned());
        }
        let keeps_places = first.len() == second.len() && is_in_order && !is_reordered;
        // In a short row, each place has a meaning of its own.
        let is_tuple = is_row && keeps_places && first.len() <= MAX_SINGLED_OUT;
        for (at, other) in pairs {
            let (one, other) = (first[at].1, second[other].1);
            let selector = if keeps_places { at.to_string() } else { by_id(one, other).unwrap_or("*".into()) };
            let each = format!("{general}[{}]", if is_tuple { &selector } else { "*" });
            self.values(one, other, (&each, &format!("{exact}[{selector}]")));
        }
    }

    /// The positions of the elements that are the same resource, in the order of the second list.
    fn pairs(&self, first: &[Element], second: &[Element], rules: Mark) -> Vec<(usize, usize)> {
        let likely = Pairing::of(first, second, self.marks, rules).pairs;
        if first.len() != second.len() {
            return likely.into_iter().filter(|(.., is_sure)| *is_sure).map(|(at, other, _)| (at, other)).collect();
        }
        let (ones, others): (Vec<_>, Vec<_>) =
            likely.iter().map(|&(at, other, _)| (first[at].1, second[other].1)).unzip();
        let partners = likely.iter().zip(stable_pairs::partners(&ones, &others));
        let mut pairs: Vec<_> = partners.map(|((at, ..), partner)| (*at, likely[partner].1)).collect();
        // Where some ids stay, an element with another id is another resource.
        let id = |(_, value): &Element| {
            TELLING_APART
                .iter()
                .find_map(|name| value.get(name))
                .filter(|id| !self.marks.of(id).ignored)
                .map(fingerprint)
        };
        let old_ids: BTreeSet<_> = first.iter().filter_map(id).collect();
        if second.iter().filter_map(id).any(|id| old_ids.contains(&id)) {
            pairs.retain(|&(at, other)| id(&first[at]) == id(&second[other]));
        }
        pairs.sort_unstable_by_key(|(_, other)| *other);
        pairs
    }
}

/// Whether two maps have as many entries, under keys that look like ids and are all different.
fn has_fresh_ids(first: &Map<String, Value>, second: &Map<String, Value>) -> bool {
    let is_id = |key: &String| key.bytes().filter(u8::is_ascii_digit).count() >= key.len().clamp(1, 3);
    first.len() == second.len()
        && first.keys().all(|key| !second.contains_key(key))
        && first.keys().chain(second.keys()).all(is_id)
}

/// A filter that finds an element wherever it moves to.
fn by_id(first: &Value, second: &Value) -> Option<String> {
    TELLING_APART.iter().find_map(|name| {
        let id = first.get(name).filter(|id| (id.is_string() || id.is_i64()) && second.get(name) == Some(id))?;
        Some(format!("?@.{name} == {id}"))
    })
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::drift::{Body, Reply, compare};

    #[test]
    fn a_shuffle_with_counters_is_noise_and_a_changed_price_is_not() {
        let shapes: [fn(u64, u64) -> Value; 5] = [
            |price, _| json!(price),
            |price, count| json!([price, count]),
            |price, count| json!({"price": price, "hits": count}),
            |price, count| json!({"id": count, "price": price}),
            |price, count| json!({"name": "same", "of": {"price": price, "hits": count}}),
        ];
        for (seed, shape) in (0..200).flat_map(|seed| shapes.map(|shape| (seed, shape))) {
            let (mut rng, mut count) = (StdRng::seed_from_u64(seed), 100);
            let mut prices: Vec<u64> = (0..rng.random_range(2..30)).collect();
            let mut reply = |prices: &[u64]| {
                count += 100;
                prices.iter().zip(count..).map(|(price, count)| shape(*price, count)).collect::<Value>()
            };
            let first = reply(&prices);
            while prices.is_sorted() {
                prices.shuffle(&mut rng);
            }
            let noise = learn(&first, &reply(&prices), &Noise::default());
            let stored = |body| Reply { status: 200, headers: Default::default(), body: Body::Json(body) };
            let differs = |body| compare(&stored(first.clone()), &stored(body), &noise, None).change.is_some();
            prices.shuffle(&mut rng);
            assert!(!differs(reply(&prices)), "{first} {noise:?}");
            prices[0] = 99;
            assert!(differs(reply(&prices)), "{first} {noise:?}");
        }
    }
}
