//! Which requests of a file run.

use std::collections::{BTreeSet, HashMap};

use crate::request::{Request, RequestFile};

/// Narrows a run to some requests, and those that they depend on.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    /// Requests of any of these names.
    pub names: Vec<String>,
    /// Requests with any of these tags.
    pub tags: Vec<String>,
    /// No request with any of these tags.
    pub excluded_tags: Vec<String>,
}

impl Selection {
    fn wants(&self, request: &Request) -> bool {
        let has_any =
            |tags: &[String]| tags.iter().any(|tag| request.tags.iter().any(|own| own.eq_ignore_ascii_case(tag)));
        (self.names.is_empty() || request.name.as_ref().is_some_and(|name| self.names.contains(name)))
            && (self.tags.is_empty() || has_any(&self.tags))
            && !has_any(&self.excluded_tags)
    }

    /// The indexes of the steps to run. An excluded request never runs, even if another needs it.
    pub(super) fn steps(&self, file: &RequestFile) -> Vec<usize> {
        let steps: Vec<_> = file.steps().collect();
        let mut chosen: BTreeSet<_> = (0..file.requests.len()).filter(|&index| self.wants(steps[index])).collect();
        if chosen.len() == file.requests.len() || chosen.is_empty() {
            return if chosen.is_empty() { vec![] } else { (0..steps.len()).collect() };
        }
        let needs = dependencies(&steps);
        let not_excluded = Self { excluded_tags: self.excluded_tags.clone(), ..Self::default() };
        for index in (0..file.requests.len()).rev() {
            if chosen.contains(&index) {
                chosen.extend(needs[index].iter().filter(|&&needed| not_excluded.wants(steps[needed])));
            }
        }
        for (index, needs) in needs.iter().enumerate().skip(file.requests.len()) {
            if needs.iter().all(|needed| chosen.contains(needed)) {
                chosen.insert(index);
            }
        }
        chosen.into_iter().collect()
    }
}

/// For each step, the earlier ones that it names under `needs` or takes a capture from.
fn dependencies(steps: &[&Request]) -> Vec<Vec<usize>> {
    let (mut captured_by, mut named) = (HashMap::new(), HashMap::new());
    let of = |(index, step): (usize, &&Request)| {
        let by_capture: Vec<usize> =
            step.used_variables().iter().filter_map(|name| captured_by.get(name)).copied().collect();
        let needs = step.needs.iter().filter_map(|name| named.get(name)).copied().chain(by_capture).collect();
        captured_by.extend(step.assigned().into_iter().map(|name| (name.to_owned(), index)));
        named.extend(step.name.clone().map(|name| (name, index)));
        needs
    };
    steps.iter().enumerate().map(of).collect()
}
