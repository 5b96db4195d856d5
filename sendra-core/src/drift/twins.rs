//! Learns noise from two replies to one request. A rule hides no more than was seen to vary.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::Noise;
use super::noise::{Mark, Marks};
use super::pairing::{ID_NAMES, Pairing, elements};
use crate::text::json::{equal, fingerprint, fingerprint_with, is_scalar, push_member};

/// A field that varies in more elements than this is taken to vary in all.
const MOST_SINGLED_OUT: usize = 20;

pub(super) fn learn(first: &Value, second: &Value, given: &Noise) -> Noise {
    let marks = given.marks([first, second], &mut vec![]);
    let mut search = Search { marks: &marks, varying: BTreeMap::new(), unordered: BTreeSet::new() };
    search.values(first, second, ("$", "$"));
    let rules = |(general, places): (String, BTreeSet<String>)| {
        let everywhere = crate::assertions::path(&general).map_or(0, |path| path.query(first).len());
        let is_usable = |place: &String| crate::assertions::path(place).is_ok();
        if places.len() > MOST_SINGLED_OUT || places.len() == everywhere || !places.iter().all(is_usable) {
            [general].into()
        } else {
            places
        }
    };
    Noise {
        ignore: search.varying.into_iter().flat_map(rules).collect(),
        unordered: search.unordered.into_iter().collect(),
        ..Noise::default()
    }
}

struct Search<'a> {
    marks: &'a Marks,
    /// For each path with `[*]` in it, the very places that differ.
    varying: BTreeMap<String, BTreeSet<String>>,
    unordered: BTreeSet<String>,
}

/// A JSONPath to a place in all the elements of its lists, and one to as few of them as can be told apart.
type Paths<'a> = (&'a str, &'a str);

impl Search<'_> {
    /// Only scalars and order become noise: a structure that differs between two calls is a difference.
    fn values(&mut self, first: &Value, second: &Value, paths @ (general, exact): Paths) {
        let rules = self.marks.of_both(first, second);
        match (first, second) {
            _ if rules.ignored || equal(first, second) => {}
            (Value::Object(first), Value::Object(second)) if !rules.keyed => {
                let pairs = first.iter().filter_map(|(name, first)| Some((name, first, second.get(name)?)));
                for (name, first, second) in pairs {
                    let mut within = [general, exact].map(str::to_owned);
                    within.iter_mut().for_each(|path| push_member(path, name));
                    self.values(first, second, (&within[0], &within[1]));
                }
            }
            (Value::Object(_), Value::Object(_)) | (Value::Array(_), Value::Array(_)) => {
                self.lists(first, second, rules, paths)
            }
            _ if is_scalar(first) && is_scalar(second) => {
                let places = self.varying.entry(general.to_owned()).or_default();
                places.extend((places.len() <= MOST_SINGLED_OUT).then(|| exact.to_owned()));
            }
            _ => {}
        }
    }

    fn lists(&mut self, first: &Value, second: &Value, rules: Mark, (general, exact): Paths) {
        let content = |list| fingerprint_with(list, &fingerprint, false);
        // Plain values that differ, such as a pair of counters, may be equal across places by chance.
        let may_move =
            first.as_array().is_none_or(|items| !items.iter().all(is_scalar)) || content(first) == content(second);
        let (first, second, each) = (elements(first), elements(second), format!("{general}[*]"));
        let pairing =
            Pairing::of(&first, &second, self.marks, Mark { unordered: rules.unordered || may_move, ..rules });
        if pairing.is_reordered() && !rules.keyed && !rules.unordered {
            self.unordered.insert(general.to_owned());
        }
        let is_same_length = first.len() == second.len();
        let keeps_places = is_same_length && !pairing.is_reordered() && !rules.keyed && !rules.unordered;
        for (at, other, _) in pairing.pairs.into_iter().filter(|(.., is_sure)| *is_sure || is_same_length) {
            let (one, other) = (first[at].1, second[other].1);
            let selector = if keeps_places { at.to_string() } else { by_id(one, other).unwrap_or("*".into()) };
            self.values(one, other, (&each, &format!("{exact}[{selector}]")));
        }
    }
}

/// A filter that finds an element wherever it moves to.
fn by_id(first: &Value, second: &Value) -> Option<String> {
    ID_NAMES.iter().find_map(|name| {
        let id = first.get(name).filter(|id| (id.is_string() || id.is_i64()) && second.get(name) == Some(id))?;
        Some(format!("?@.{name} == {id}"))
    })
}
