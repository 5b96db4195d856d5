//! Takes out of a request whatever its fault does not need.

use std::time::Instant;

use serde_json::Value;

use super::Campaign;
use super::owner::Seat;
use super::send::{Errand, Sent};
use crate::coverage::Root;
use crate::faults::{Scope, Severity};
use crate::generate::{Dice, Draft, Purpose};
use crate::text::Key;

/// The code and cause of each fault that an attempt showed, and its exchange.
type Trial = (Vec<(u16, String)>, crate::exchange::Exchange);

const MOST_ATTEMPTS: usize = 10;
/// The most of the time so far that minimising may have taken, beyond a start.
const SHARE: f64 = 0.15;

type Place = (Root, Vec<Key>);

fn members(value: &Value, path: &mut Vec<Key>, found: &mut Vec<Vec<Key>>) {
    let inner: Vec<_> = match value {
        Value::Object(map) => map.iter().map(|(name, member)| (Key::from(name.as_str()), member)).collect(),
        Value::Array(items) => {
            items.iter().take(2).enumerate().map(|(index, item)| (Key::Index(index), item)).collect()
        }
        _ => vec![],
    };
    for (key, member) in inner.into_iter().filter(|_| path.len() < 4).collect::<Vec<_>>() {
        path.push(key);
        found.extend(path.last().and_then(Key::name).map(|_| path.clone()));
        members(member, path, found);
        path.pop();
    }
}

impl Campaign {
    /// The optional parameters and members of a draft, those that were not changed on purpose first.
    fn removable(&self, draft: &Draft) -> (Vec<Place>, Vec<Place>) {
        let (operation, schemas) = (self.operation(draft.operation), &self.api.document.schemas);
        let parameters = (0..operation.parameters.len())
            .filter(|&index| draft.parameters[index].is_some() && !operation.parameters[index].required)
            .map(|index| (Root::Parameter(index), vec![]));
        let mut paths = Vec::new();
        draft.body.iter().for_each(|(_, body)| members(body, &mut vec![], &mut paths));
        let is_required = |path: &Vec<Key>| {
            let root = draft.body.as_ref().and_then(|(media, _)| operation.bodies[*media].schema)?;
            let (last, before) = path.split_last()?;
            let parent = before
                .iter()
                .fold(root, |id, key| key.name().map_or_else(|| schemas.item(id), |name| schemas.member(id, name)));
            schemas
                .find_in_any(parent, &mut |node| node.required.iter().find(|name| Some(name.as_str()) == last.name()))
        };
        let all = parameters
            .chain(paths.into_iter().filter(|path| is_required(path).is_none()).map(|path| (Root::Body, path)));
        all.partition(|(root, path)| {
            !draft
                .touched
                .iter()
                .any(|(own, touched)| own == root && (touched.starts_with(path) || path.starts_with(touched)))
        })
    }

    /// Minimises the errors that a request was the first to show, while the things that it names still exist.
    pub(super) fn minimise_new(&self, sent: &Sent, seat: &Seat, dice: &mut Dice) {
        // Extra requests in the hunt would keep a seed from repeating it.
        for &index in sent.new_problems.iter().filter(|_| self.steers) {
            let problems = self.problems.lock();
            let kind = problems.entries[index].case.fault.kind;
            let has_time = problems.minimising.as_secs_f64() < self.terms.started.elapsed().as_secs_f64() * SHARE + 0.2;
            drop(problems);
            if kind.severity == Severity::Error && kind.scope == Scope::Reply && kind.code != 312 && has_time {
                let started = Instant::now();
                self.minimise(index, &mut |draft| {
                    let sent = self.send(draft, Errand::Minimise, seat, dice)?;
                    Some((sent.faults, sent.exchange))
                });
                self.problems.lock().minimising += started.elapsed();
            }
        }
    }

    /// `try_out` sends a draft, and gives the code and cause of each of its faults.
    pub(super) fn minimise(&self, index: usize, try_out: &mut dyn FnMut(Draft) -> Option<Trial>) {
        let mut case = self.problems.lock().entries[index].case.clone();
        let (code, cause) = (case.fault.kind.code, case.fault.cause.clone());
        let mut rng = self.generator.rng(self.operation(case.draft.operation), 3, index as u64);
        let mut shows = |draft: &Draft| {
            let mut again = draft.clone();
            again.refresh(&mut rng);
            try_out(again)
                .filter(|(faults, _)| {
                    faults.iter().any(|(own, why)| *own == code && (*why == cause || cause == "other causes"))
                })
                .map(|(_, exchange)| exchange)
        };
        let (untouched, touched) = self.removable(&case.draft);
        let mut chunks: Vec<_> = [touched, untouched].into_iter().filter(|chunk| !chunk.is_empty()).collect();
        // The one thing that a mutation changed is the point of it.
        if matches!(case.draft.purpose, Purpose::Break(_)) || case.draft.touched.len() == 1 {
            chunks.retain(|chunk| {
                !chunk.iter().any(|(root, path)| {
                    case.draft
                        .touched
                        .iter()
                        .any(|(own, touched)| own == root && (touched.starts_with(path) || path.starts_with(touched)))
                })
            });
        }
        for _ in 0..MOST_ATTEMPTS {
            let Some(mut chunk) = chunks.pop() else { break };
            chunk.retain(|(root, path)| case.draft.at(*root, path).is_some());
            let mut smaller = case.draft.clone();
            chunk.iter().for_each(|(root, path)| smaller.remove(*root, path));
            match (!chunk.is_empty()).then(|| shows(&smaller)).flatten() {
                Some(exchange) => {
                    case =
                        super::problems::Case { suspects: case.suspects, ..self.case(case.fault, &smaller, &exchange) }
                }
                None if chunk.len() > 1 => chunks.extend([chunk.split_off(chunk.len() / 2), chunk]),
                None => {}
            }
        }
        let is_coerced =
            (code == 206).then(|| self.generator.blatant(&case.draft).is_some_and(|blatant| shows(&blatant).is_none()));
        let mut problems = self.problems.lock();
        let entry = &mut problems.entries[index];
        (entry.case, entry.is_coerced) = (super::problems::Case { is_minimised: true, ..case }, is_coerced);
    }
}
