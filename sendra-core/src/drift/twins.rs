//! Learns noise from two replies to one request. A rule hides no more than was seen to vary.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::Noise;
use super::body::spelt;
use super::noise::Marks;
use super::pairing::{Pairing, Step, elements};
use crate::text::json::{equal, is_scalar, push_member};

/// A field that varies in more elements than this is taken to vary in all.
const MOST_SINGLED_OUT: usize = 20;

pub(super) fn learn(first: &Value, second: &Value, given: &Noise) -> Noise {
    let marks = given.marks([first, second], &mut vec![]);
    let mut search = Search { marks: &marks, path: vec![], varying: BTreeMap::new(), unordered: BTreeSet::new() };
    search.values(first, second, "$");
    let rules = |(general, places): (String, Vec<String>)| {
        let everywhere = crate::assertions::path(&general).map_or(0, |path| path.query(first).len());
        if places.len() > MOST_SINGLED_OUT || places.len() == everywhere { vec![general] } else { places }
    };
    Noise {
        ignore: search.varying.into_iter().flat_map(rules).collect(),
        unordered: search.unordered.into_iter().collect(),
        ..Noise::default()
    }
}

struct Search<'a, 'v> {
    marks: &'a Marks,
    path: Vec<Step<'v>>,
    /// For each path with `[*]` in it, the very places that differ.
    varying: BTreeMap<String, Vec<String>>,
    unordered: BTreeSet<String>,
}

impl<'v> Search<'_, 'v> {
    /// Only scalars and order become noise: a structure that differs between two calls is a difference.
    fn values(&mut self, first: &'v Value, second: &'v Value, general: &str) {
        let rules = self.marks.of_both(first, second);
        match (first, second) {
            _ if rules.ignored || equal(first, second) => {}
            (Value::Object(first), Value::Object(second)) if !rules.keyed => {
                for (name, first, second) in
                    first.iter().filter_map(|(name, first)| Some((name, first, second.get(name)?)))
                {
                    let mut general = general.to_owned();
                    push_member(&mut general, name);
                    self.within(Ok(name), (first, second), &general);
                }
            }
            (Value::Object(_), Value::Object(_)) | (Value::Array(_), Value::Array(_)) => {
                let (first, second, each) = (elements(first), elements(second), format!("{general}[*]"));
                let pairing = Pairing::of(&first, &second, self.marks, super::noise::Mark { unordered: true, ..rules });
                if pairing.is_reordered() && !rules.keyed && !rules.unordered {
                    self.unordered.insert(general.to_owned());
                }
                for (at, other, _) in
                    pairing.pairs.into_iter().filter(|(.., is_sure)| *is_sure || first.len() == second.len())
                {
                    self.within(first[at].0, (first[at].1, second[other].1), &each);
                }
            }
            _ if is_scalar(first) && is_scalar(second) => {
                let places = self.varying.entry(general.to_owned()).or_default();
                places.extend((places.len() <= MOST_SINGLED_OUT).then(|| spelt(&self.path)));
            }
            _ => {}
        }
    }

    fn within(&mut self, step: Step<'v>, (first, second): (&'v Value, &'v Value), general: &str) {
        self.path.push(step);
        self.values(first, second, general);
        self.path.pop();
    }
}
