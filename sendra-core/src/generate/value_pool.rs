//! The pool of values that replies showed, with a score for where each kind has worked. Its size is bounded.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;

use indexmap::IndexMap;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde_json::Value;

use super::consumer::{Consumer, Label};
use super::draft::{SourcedValue, is_invented};
use super::observation::Argument;
use super::{Draft, Observation};
use crate::resources::identifier;
use crate::schema::Rng;

const MAX_BUCKETS: usize = 20_000;
const MAX_IN_A_BUCKET: usize = 20;
/// Each value holds on to its whole request. Past this many buckets, those that identify nothing keep few.
const MANY_BUCKETS: usize = 5000;
const MAX_FIRST_SEEN: usize = 4000;
/// Shorter text may name two resources by chance.
const DISTINCTIVE: usize = 8;
/// A value that rests on a longer chain of requests is not worth a replay.
const MAX_DEPTH: usize = 8;

#[derive(Default)]
pub(crate) struct ValuePool {
    buckets: IndexMap<Label, VecDeque<Observation>, FxBuildHasher>,
    /// The buckets of identifiers that creations gave, by index.
    created_identifiers: Vec<usize>,
    consumers: IndexMap<Consumer, Candidates, FxBuildHasher>,
    /// Where each identifier that the run created first appeared.
    first_seen: FxHashMap<String, SourcedValue>,
    /// No reply will ever correct a choice.
    is_simulated: bool,
}

/// The buckets that may suit one consumer.
#[derive(Default)]
struct Candidates {
    /// How many buckets have been considered.
    seen: usize,
    options: Vec<Candidate>,
}

struct Candidate {
    bucket: usize,
    affinity: f32,
    wins: f32,
    losses: f32,
}

impl Candidate {
    fn weight(&self) -> f32 {
        self.affinity * ((self.wins + 1.0) / (self.wins + self.losses + 2.0)).powi(2)
    }
}

/// What a value must be like to be taken.
pub(super) struct Query<'a> {
    pub consumer: &'a Consumer,
    pub fits: &'a dyn Fn(&Value) -> bool,
    /// The path that it is to be used under.
    pub scope: &'a [Argument],
    /// It must be something that the run created, or lie under such a resource.
    pub only_ours: bool,
    /// The request may spoil the resource, so it takes the newest and leaves the proven ones.
    pub may_change_resource: bool,
}

/// The value in the type that the place takes, if it has one.
pub(super) fn converted(value: &Value, fits: &dyn Fn(&Value) -> bool) -> Option<Value> {
    if fits(value) {
        Some(value.clone())
    } else {
        value.as_number().map(|number| Value::from(number.to_string())).filter(fits)
    }
}

impl ValuePool {
    /// For replies that are only simulated.
    pub fn simulated() -> Self {
        Self { is_simulated: true, ..Self::default() }
    }

    /// A resource of ours that is seen again in a list is traced to its creation, since a fresh server's list is empty.
    fn trace(&mut self, observation: &mut Observation) {
        let known = &mut observation.known;
        let Some(text) = known.value.as_str().filter(|text| (DISTINCTIVE..100).contains(&text.len())) else { return };
        let is_creation = known.source.as_ref().is_some_and(|step| step.created);
        match self.first_seen.get(text).filter(|creation| creation.is_alive()) {
            Some(creation) if !is_creation => *known = SourcedValue { is_ours: known.is_ours, ..creation.clone() },
            None if is_creation && identifier(&observation.label.member).is_some() => {
                if self.first_seen.len() >= MAX_FIRST_SEEN {
                    self.first_seen.retain(|_, creation| creation.is_alive());
                    if self.first_seen.len() >= MAX_FIRST_SEEN / 2 {
                        self.first_seen.clear();
                    }
                }
                self.first_seen.insert(text.to_owned(), known.clone());
            }
            _ => {}
        }
    }

    /// Whether it names a resource that we made and can make again, but by no creation that we know, as after a
    /// renaming or a replay. A file could find it only by a read, which on a fresh server would not show it.
    fn is_leftover(&self, seen: &Observation) -> bool {
        let Some(text) = seen.known.value.as_str().filter(|_| is_invented(&seen.known.value)) else { return false };
        identifier(&seen.label.member).is_some()
            && seen.known.source.as_ref().is_some_and(|step| !step.created)
            && !self.first_seen.get(text).is_some_and(SourcedValue::is_alive)
            && self.buckets.contains_key(&Label { created: true, ..seen.label.clone() })
    }

    pub fn store(&mut self, mut observations: Vec<Observation>) {
        let leftovers = observations.iter().filter(|seen| self.is_leftover(seen));
        let items: Vec<_> = leftovers.filter_map(Observation::listed_item).map(str::to_owned).collect();
        observations.retain(|seen| seen.listed_item().is_none_or(|own| !items.iter().any(|item| item == own)));
        observations.retain(|seen| !self.is_leftover(seen));
        for mut observation in
            observations.into_iter().filter(|seen| seen.known.source.as_ref().is_none_or(|step| step.depth < MAX_DEPTH))
        {
            if self.buckets.len() >= MAX_BUCKETS && !self.buckets.contains_key(&observation.label) {
                continue;
            }
            self.trace(&mut observation);
            let is_minor = self.buckets.len() > MANY_BUCKETS
                && !observation.known.is_ours
                && observation.label.shape.is_none()
                && identifier(&observation.label.member).is_none();
            let bucket = self.bucket_for(&observation.label);
            let same_place = |old: &Observation| {
                old.scope.len() == observation.scope.len()
                    && old.scope.iter().zip(&*observation.scope).all(|(a, b)| a.known.value == b.known.value)
            };
            bucket.retain(|old| old.known.is_alive());
            if bucket.iter().any(|old| old.known.value == observation.known.value && same_place(old)) {
                continue;
            }
            if is_minor && bucket.len() >= 2 {
                bucket.pop_front();
            }
            // The oldest few stay: they have had the most time to gain children.
            if bucket.len() >= MAX_IN_A_BUCKET {
                let poorest = (MAX_IN_A_BUCKET / 4..bucket.len() - 2).min_by_key(|&at| score(&bucket[at]));
                bucket.remove(poorest.unwrap_or(0));
            }
            bucket.push_back(observation);
        }
    }

    fn bucket_for(&mut self, label: &Label) -> &mut VecDeque<Observation> {
        if let Some(index) = self.buckets.get_index_of(label) {
            return &mut self.buckets[index];
        }
        if label.created && label.shape.is_none() && identifier(&label.member).is_some() {
            self.created_identifiers.push(self.buckets.len());
        }
        self.buckets.entry(label.clone()).or_default()
    }

    fn candidates(&mut self, consumer: &Consumer) -> usize {
        let index = self
            .consumers
            .get_index_of(consumer)
            .unwrap_or_else(|| self.consumers.insert_full(consumer.clone(), Candidates::default()).0);
        let candidates = &mut self.consumers[index];
        for (bucket, label) in self.buckets.keys().enumerate().skip(candidates.seen) {
            let affinity = consumer.affinity(label).0;
            let bonus = if label.created { 6.0 } else { 1.0 };
            candidates.options.extend((affinity > 0.0).then_some(Candidate {
                bucket,
                affinity: affinity * bonus,
                wins: 0.0,
                losses: 0.0,
            }));
        }
        candidates.seen = self.buckets.len();
        index
    }

    /// How far replies have borne out a label for a consumer, from 0 to 1.
    pub(super) fn trust(&mut self, consumer: &Consumer, label: &Label) -> f32 {
        let (index, bucket) = (self.candidates(consumer), self.buckets.get_index_of(label));
        self.consumers[index]
            .options
            .iter()
            .find(|option| Some(option.bucket) == bucket)
            .map_or(0.25, |option| option.weight() / option.affinity)
    }

    /// A value, and the choice to credit with the reply.
    pub(super) fn recall(&mut self, query: &Query, rng: &mut Rng) -> Option<(Observation, (usize, usize))> {
        let consumer = self.candidates(query.consumer);
        let options = &self.consumers[consumer].options;
        // A wrong guess in a path spoils a whole file, so there only near rivals of the best guess get a turn.
        let is_blind = self.is_simulated && query.consumer.shape.is_some();
        let weight = |option: &Candidate| {
            let is_of_its_type = || self.buckets[option.bucket].iter().any(|seen| (query.fits)(&seen.known.value));
            if is_blind {
                (option.affinity * if is_of_its_type() { 1.0 } else { 0.4 }).powi(4)
            } else {
                option.weight()
            }
        };
        let mut weights: Vec<_> = options.iter().map(weight).enumerate().collect();
        for _ in 0..6 {
            let at = weights.choose_weighted(rng, |(_, weight)| *weight).ok()?.0;
            weights[at].1 = 0.0;
            let Some(mut observation) = pick(&self.buckets[options[at].bucket], query, rng).cloned() else {
                continue;
            };
            // A number where text is declared is a long shot.
            let Some(value) = converted(&observation.known.value, query.fits).filter(|value| {
                *value == observation.known.value
                    || is_blind
                    || options[at].wins > 0.0
                    || weights.len() == 1
                    || rng.random_ratio(1, 3)
            }) else {
                continue;
            };
            (observation.known.is_ours, observation.known.is_inside_ours) =
                (is_ours(&observation, query.consumer), is_inside_ours(&observation, query.consumer));
            observation.known.value = value;
            return Some((observation, (consumer, at)));
        }
        None
    }

    /// The identifier of anything at all under this path, for an input whose name gives no clue.
    pub(super) fn any_neighbour(&self, query: &Query, rng: &mut Rng) -> Option<Observation> {
        let is_near =
            |seen: &&Observation| seen.scope.len() >= query.scope.len().min(1) && (query.fits)(&seen.known.value);
        let mut seen = (0..8)
            .find_map(|_| pick(&self.buckets[*self.created_identifiers.choose(rng)?], query, rng).filter(is_near))?
            .clone();
        seen.known.is_ours = is_ours(&seen, query.consumer);
        Some(seen)
    }

    /// Notes whether a request that was meant to succeed found what its values named.
    pub fn credit(&mut self, draft: &Draft, status: u16) {
        let is_miss = matches!(status, 301 | 307 | 308 | 404 | 410 | 423);
        for link in &draft.links {
            if let Some(option) = link
                .choice
                .and_then(|(consumer, option)| self.consumers.get_index_mut(consumer)?.1.options.get_mut(option))
            {
                option.wins += f32::from(status / 100 == 2);
                option.losses += if is_miss { 1.0 } else { 0.3 * f32::from(status >= 400) };
            }
            if let Some(step) = &link.known.source {
                let change = if status / 100 == 2 { 2 } else { -i32::from(is_miss) };
                step.score.store((step.score.load(Relaxed) + change).clamp(-30, 30), Relaxed);
            }
        }
    }
}

fn score(seen: &Observation) -> i32 {
    let steps = seen
        .scope
        .iter()
        .map(|argument| &argument.known)
        .chain([&seen.known])
        .filter_map(|known| known.source.as_ref());
    steps.map(|step| step.score.load(Relaxed)).min().unwrap_or(0)
}

/// Whether a value, put in this place, names something that the run created.
fn is_ours(seen: &Observation, consumer: &Consumer) -> bool {
    seen.known.is_ours && (is_invented(&seen.known.value) || consumer.is_surely(&seen.label, &seen.known.value))
}

/// Whether a reply listed it inside something that the run created. That it worked in a path there proves nothing, as
/// a server may not look at the parent.
fn is_inside_ours(seen: &Observation, consumer: &Consumer) -> bool {
    let is_ours_above = |above: &Argument| {
        above.known.is_ours && consumer.shape.as_ref().is_some_and(|shape| shape.starts_with(&above.shape))
    };
    let is_listed = seen.label.shape.is_none() && consumer.is_surely(&seen.label, &seen.known.value);
    seen.scope.iter().any(is_ours_above)
        && (is_listed || !crate::resources::is_numeric(&crate::text::json::text(&seen.known.value)))
}

fn pick<'a>(bucket: &'a VecDeque<Observation>, query: &Query, rng: &mut Rng) -> Option<&'a Observation> {
    let agrees = |seen: &Observation| {
        seen.scope.iter().all(|own| {
            query.scope.iter().all(|wanted| wanted.shape != own.shape || wanted.known.value == own.known.value)
        })
    };
    let is_allowed =
        |seen: &Observation| !query.only_ours || is_ours(seen, query.consumer) || is_inside_ours(seen, query.consumer);
    let usable: Vec<_> =
        bucket.iter().filter(|seen| seen.known.is_alive() && agrees(seen) && is_allowed(seen)).collect();
    if query.may_change_resource {
        return usable.iter().rev().take(usable.len().div_ceil(2)).min_by_key(|seen| score(seen).max(0)).copied();
    }
    // The best of a few: requests gather on the resources that work, and so do their children.
    (0..rng.random_range(1..=6)).filter_map(|_| usable.choose(rng)).max_by_key(|seen| score(seen)).copied()
}
