//! Takes out of a request whatever its fault does not need. It sends nothing: its caller tries each smaller one.

use std::ops::Range;

use serde_json::Value;

use crate::coverage::Root;
use crate::generate::Draft;
use crate::openapi::Document;
use crate::text::Key;

const MAX_DEPTH: usize = 6;
/// In a list up to this long, each item is tried for removal by itself.
const SHORT_LIST: usize = 6;

pub(super) type Place = (Root, Vec<Key>);

/// How a request failed to show the fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Miss {
    Accepted,
    /// It was refused or not sent, and so may never have come to the code at fault.
    Refused,
}

pub(super) struct Reducer<'a, T> {
    /// The smallest draft so far that shows the fault.
    pub best: Draft,
    /// What `try_out` gave for it. Nothing, until a draft has shown the fault again.
    pub shown: Option<T>,
    attempts_left: usize,
    try_out: &'a mut dyn FnMut(&Draft) -> Result<T, Miss>,
}

/// Each parameter, the body, and each member and item within them, the outermost first.
fn places(draft: &Draft) -> Vec<Place> {
    let roots = (0..draft.parameters.len()).map(Root::Parameter).chain([Root::Body]);
    let mut found: Vec<Place> = roots.filter(|root| draft.root(*root).is_some()).map(|root| (root, vec![])).collect();
    let mut next = 0;
    while let Some((root, path)) = found.get(next).cloned() {
        let keys: Vec<Key> = match draft.at(root, &path) {
            _ if path.len() >= MAX_DEPTH => vec![],
            Some(Value::Object(members)) => members.keys().map(|name| name.as_str().into()).collect(),
            Some(Value::Array(items)) => (0..items.len().min(SHORT_LIST)).map(Key::Index).collect(),
            _ => vec![],
        };
        found.extend(keys.into_iter().map(|key| (root, [&path[..], &[key]].concat())));
        next += 1;
    }
    found
}

fn is_touched(draft: &Draft, (root, path): &Place) -> bool {
    draft.touched.iter().any(|(own, touched)| own == root && (touched.starts_with(path) || path.starts_with(touched)))
}

fn remove(draft: &mut Draft, (root, path): &Place) -> bool {
    let is_there = draft.at(*root, path).is_some();
    draft.remove(*root, path);
    is_there
}

/// A draft without some items of one list. What it knows of the later items moves up with them.
fn without_items(draft: &Draft, (root, path): &Place, gone: Range<usize>) -> Draft {
    let mut shorter = draft.clone();
    if let Some(Value::Array(items)) = shorter.at_mut(*root, path) {
        items.drain(gone.clone());
    }
    let move_up = |own: Root, inner: &mut Vec<Key>| {
        let is_inside = own == *root && inner.starts_with(path);
        match inner.get_mut(path.len()) {
            Some(Key::Index(index)) if is_inside && gone.contains(index) => return false,
            Some(Key::Index(index)) if is_inside && *index >= gone.end => *index -= gone.len(),
            _ => {}
        }
        true
    };
    shorter.links.retain_mut(|link| move_up(link.root, &mut link.path));
    shorter.touched.retain_mut(|(own, inner)| move_up(*own, inner));
    shorter
}

impl<'a, T> Reducer<'a, T> {
    pub fn new(draft: Draft, attempts: usize, try_out: &'a mut dyn FnMut(&Draft) -> Result<T, Miss>) -> Self {
        Self { best: draft, shown: None, attempts_left: attempts, try_out }
    }

    /// Tries a draft, and keeps it if it shows the fault.
    pub fn attempt(&mut self, draft: Draft) -> Result<(), Miss> {
        self.attempts_left = self.attempts_left.checked_sub(1).ok_or(Miss::Refused)?;
        self.shown = Some((self.try_out)(&draft)?);
        self.best = draft;
        Ok(())
    }

    /// Makes as many changes as leave the fault alive: each group at once, the last first, then by halves. Gives the
    /// changes that end it. `change` tells whether it changed anything.
    pub fn apply<C>(
        &mut self,
        mut groups: Vec<Vec<C>>,
        mut change: impl FnMut(&mut Draft, &C) -> bool,
    ) -> Vec<(C, Miss)> {
        let mut fatal = Vec::new();
        while let Some(mut group) = groups.pop().filter(|_| self.attempts_left > 0) {
            let mut changed = self.best.clone();
            group.retain(|one| change(&mut changed, one));
            if group.is_empty() {
                continue;
            }
            match self.attempt(changed) {
                Ok(()) => {}
                Err(_) if group.len() > 1 => groups.extend([group.split_off(group.len() / 2), group]),
                Err(miss) => fatal.extend(group.pop().map(|one| (one, miss))),
            }
        }
        fatal
    }

    /// As [`Self::apply`], with attempts of its own, and keeping none of the changes.
    pub fn explore<C>(
        &mut self,
        attempts: usize,
        groups: Vec<Vec<C>>,
        change: impl FnMut(&mut Draft, &C) -> bool,
    ) -> Vec<(C, Miss)> {
        Reducer::new(self.best.clone(), attempts, &mut *self.try_out).apply(groups, change)
    }

    fn shorten(&mut self, list: &Place) {
        let length = |draft: &Draft| draft.at(list.0, &list.1).and_then(Value::as_array).map_or(0, Vec::len);
        loop {
            let count = length(&self.best);
            let mut cuts = match count {
                0 | 1 => return,
                2..=SHORT_LIST => std::iter::once(1..count).chain((0..count).map(|index| index..index + 1)).collect(),
                _ => vec![1..count, count / 2..count, 0..count / 2],
            };
            cuts.truncate(if count == 2 { 2 } else { cuts.len() });
            if !cuts.into_iter().any(|gone| self.attempt(without_items(&self.best, list, gone)).is_ok()) {
                return;
            }
        }
    }

    /// Removes optional inputs and items, from the outside in, and gives those that the fault needs. With
    /// `keeps_touched`, what was changed on purpose stays.
    pub fn remove_optional(&mut self, document: &Document, keeps_touched: bool) -> Vec<(Place, Miss)> {
        let (mut smallest, mut needed) = (self.best.clone(), Vec::new());
        let mut untouched = places(&self.best);
        untouched.retain(|place| self.best.is_optional(document, place.0, &place.1) && !is_touched(&self.best, place));
        // Most often nothing matters but what was changed on purpose, and one request shows that.
        if untouched.iter().filter(|place| remove(&mut smallest, place)).count() > 1 {
            let _ = self.attempt(smallest);
        }
        for depth in 0..=MAX_DEPTH {
            let level = |draft: &Draft| {
                let stays = |place: &Place| keeps_touched && is_touched(draft, place);
                Vec::from_iter(places(draft).into_iter().filter(|place| place.1.len() == depth && !stays(place)))
            };
            let optional =
                level(&self.best).into_iter().filter(|(root, path)| self.best.is_optional(document, *root, path));
            let (touched, others) = optional.partition(|place| is_touched(&self.best, place));
            needed.extend(self.apply(vec![touched, others], remove));
            for place in level(&self.best) {
                self.shorten(&place);
            }
        }
        needed
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    proptest::proptest! {
        #[test]
        fn only_what_is_required_or_needed_stays(
            needed in proptest::sample::subsequence(vec!["a", "b", "c", "d"], 0..=3),
            item in 0..40_u8,
        ) {
            let body = "{required: true, content: {application/json: {schema: {required: [id]}}}}";
            let document = Document::parse(&format!("{{openapi: 3.0.0, paths: {{/: {{post: {{requestBody: {body}}}}}}}}}")).unwrap();
            let sent = json!({"id": Vec::from_iter(0..40), "a": 1, "b": 1, "c": 1, "d": 1});
            let item = Value::from(item);
            let mut try_out = |draft: &Draft| {
                let body = &draft.body.as_ref().unwrap().1;
                let has_item = body["id"].as_array().unwrap().contains(&item);
                if has_item && needed.iter().all(|name| body[*name] == 1) { Ok(()) } else { Err(Miss::Accepted) }
            };
            let mut reducer = Reducer::new(Draft { body: Some((0, sent)), ..Draft::default() }, 60, &mut try_out);
            reducer.remove_optional(&document, false);
            let expected: Value = [("id", json!([item]))].into_iter().chain(needed.iter().map(|name| (*name, json!(1)))).collect();
            assert_eq!(reducer.best.body, Some((0, expected)));
        }
    }
}
