//! Values that replies showed, and which of them have worked where. Its size is bounded.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;

use indexmap::IndexMap;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde_json::Value;

use super::draft::{Known, is_invented};
use super::observe::Argument;
use super::wants::{Label, Want};
use super::{Draft, Sighting};
use crate::resources::identifier;
use crate::schema::Rng;

const MOST_SHELVES: usize = 20_000;
const MOST_ON_A_SHELF: usize = 20;
/// Each value holds on to its whole request. Past this many shelves, those that identify nothing keep few.
const MANY_SHELVES: usize = 5000;
const MOST_BIRTHS: usize = 4000;
/// Shorter text may name two things by chance.
const DISTINCTIVE: usize = 8;
/// A value that rests on a longer chain of requests is not worth a replay.
const MOST_DEPTH: usize = 8;

#[derive(Default)]
pub(crate) struct Memory {
    shelves: IndexMap<Label, VecDeque<Sighting>, FxBuildHasher>,
    wants: IndexMap<Want, Prospects, FxBuildHasher>,
    /// Where each identifier that the run created first appeared.
    births: FxHashMap<String, Known>,
    /// No reply will ever correct a choice.
    is_imagined: bool,
}

/// The shelves that may suit one want.
#[derive(Default)]
struct Prospects {
    /// How many shelves have been considered.
    seen: usize,
    options: Vec<Prospect>,
}

struct Prospect {
    shelf: usize,
    affinity: f32,
    wins: f32,
    losses: f32,
}

impl Prospect {
    fn weight(&self) -> f32 {
        self.affinity * ((self.wins + 1.0) / (self.wins + self.losses + 2.0)).powi(2)
    }
}

/// What a value must be like to be taken.
pub(super) struct Query<'a> {
    pub want: &'a Want,
    pub fits: &'a dyn Fn(&Value) -> bool,
    /// The path that it is to be used under.
    pub scope: &'a [Argument],
    /// It must be something that the run created, or lie under such a thing.
    pub only_ours: bool,
    /// The request may spoil the thing, so it takes the newest and leaves the proven ones.
    pub disturbs: bool,
}

/// The value in the type that the place takes, if it has one.
pub(super) fn converted(value: &Value, fits: &dyn Fn(&Value) -> bool) -> Option<Value> {
    if fits(value) {
        Some(value.clone())
    } else {
        value.as_number().map(|number| Value::from(number.to_string())).filter(fits)
    }
}

impl Memory {
    /// For replies that are only imagined.
    pub fn imagined() -> Self {
        Self { is_imagined: true, ..Self::default() }
    }

    /// A thing of ours that is seen again in a list is traced to its creation, since a fresh server's list is empty.
    fn trace(&mut self, sighting: &mut Sighting) {
        let known = &mut sighting.known;
        let Some(text) = known.value.as_str().filter(|text| (DISTINCTIVE..100).contains(&text.len())) else { return };
        let is_birth = known.source.as_ref().is_some_and(|step| step.created);
        match self.births.get(text).filter(|birth| birth.is_alive()) {
            Some(birth) if !is_birth => *known = Known { is_ours: known.is_ours, ..birth.clone() },
            None if is_birth && identifier(&sighting.label.member).is_some() => {
                if self.births.len() >= MOST_BIRTHS {
                    self.births.retain(|_, birth| birth.is_alive());
                    if self.births.len() >= MOST_BIRTHS / 2 {
                        self.births.clear();
                    }
                }
                self.births.insert(text.to_owned(), known.clone());
            }
            _ => {}
        }
    }

    pub fn store(&mut self, sightings: Vec<Sighting>) {
        for mut sighting in
            sightings.into_iter().filter(|seen| seen.known.source.as_ref().is_none_or(|step| step.depth < MOST_DEPTH))
        {
            if self.shelves.len() >= MOST_SHELVES && !self.shelves.contains_key(&sighting.label) {
                continue;
            }
            self.trace(&mut sighting);
            let is_minor = self.shelves.len() > MANY_SHELVES
                && !sighting.known.is_ours
                && sighting.label.shape.is_none()
                && identifier(&sighting.label.member).is_none();
            let shelf = self.shelves.entry(sighting.label.clone()).or_default();
            let same_place = |old: &Sighting| {
                old.scope.len() == sighting.scope.len()
                    && old.scope.iter().zip(&*sighting.scope).all(|(a, b)| a.known.value == b.known.value)
            };
            shelf.retain(|old| old.known.is_alive());
            if shelf.iter().any(|old| old.known.value == sighting.known.value && same_place(old)) {
                continue;
            }
            if is_minor && shelf.len() >= 2 {
                shelf.pop_front();
            }
            // The oldest few stay: they have had the most time to gain children.
            if shelf.len() >= MOST_ON_A_SHELF {
                let poorest = (MOST_ON_A_SHELF / 4..shelf.len() - 2).min_by_key(|&at| score(&shelf[at]));
                shelf.remove(poorest.unwrap_or(0));
            }
            shelf.push_back(sighting);
        }
    }

    fn prospects(&mut self, want: &Want) -> usize {
        let index = self
            .wants
            .get_index_of(want)
            .unwrap_or_else(|| self.wants.insert_full(want.clone(), Prospects::default()).0);
        let prospects = &mut self.wants[index];
        for (shelf, label) in self.shelves.keys().enumerate().skip(prospects.seen) {
            let affinity = want.affinity(label).0;
            let bonus = if label.created { 6.0 } else { 1.0 };
            prospects.options.extend((affinity > 0.0).then_some(Prospect {
                shelf,
                affinity: affinity * bonus,
                wins: 0.0,
                losses: 0.0,
            }));
        }
        prospects.seen = self.shelves.len();
        index
    }

    /// How far replies have borne out a label for a want, from 0 to 1.
    pub(super) fn trust(&mut self, want: &Want, label: &Label) -> f32 {
        let (index, shelf) = (self.prospects(want), self.shelves.get_index_of(label));
        self.wants[index]
            .options
            .iter()
            .find(|option| Some(option.shelf) == shelf)
            .map_or(0.25, |option| option.weight() / option.affinity)
    }

    /// A value, and the choice to credit with the reply.
    pub(super) fn recall(&mut self, query: &Query, rng: &mut Rng) -> Option<(Sighting, (usize, usize))> {
        let want = self.prospects(query.want);
        let options = &self.wants[want].options;
        // A wrong guess in a path spoils a whole file, so there only near rivals of the best guess get a turn.
        let is_blind = self.is_imagined && query.want.shape.is_some();
        let weight = |option: &Prospect| {
            let is_of_its_type = || self.shelves[option.shelf].iter().any(|seen| (query.fits)(&seen.known.value));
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
            let Some(mut sighting) = pick(&self.shelves[options[at].shelf], query, rng).cloned() else {
                continue;
            };
            // A number where text is declared is a long shot.
            let Some(value) = converted(&sighting.known.value, query.fits).filter(|value| {
                *value == sighting.known.value
                    || is_blind
                    || options[at].wins > 0.0
                    || weights.len() == 1
                    || rng.random_ratio(1, 3)
            }) else {
                continue;
            };
            (sighting.known.is_ours, sighting.known.is_inside_ours) =
                (is_ours(&sighting, query.want), is_inside_ours(&sighting, query.want));
            sighting.known.value = value;
            return Some((sighting, (want, at)));
        }
        None
    }

    /// The identifier of anything at all under this path, for an input whose name gives no clue.
    pub(super) fn any_neighbour(&self, query: &Query, rng: &mut Rng) -> Option<Sighting> {
        let is_near =
            |seen: &&Sighting| seen.scope.len() >= query.scope.len().min(1) && (query.fits)(&seen.known.value);
        let shelves: Vec<_> = self
            .shelves
            .iter()
            .filter(|(label, _)| label.created && label.shape.is_none() && identifier(&label.member).is_some())
            .collect();
        let mut seen = (0..8).find_map(|_| pick(shelves.choose(rng)?.1, query, rng).filter(is_near))?.clone();
        seen.known.is_ours = is_ours(&seen, query.want);
        Some(seen)
    }

    /// Notes whether a request that was meant to succeed found what its values named.
    pub fn credit(&mut self, draft: &Draft, status: u16) {
        let is_miss = matches!(status, 301 | 307 | 308 | 404 | 410 | 423);
        for link in &draft.links {
            if let Some(option) =
                link.choice.and_then(|(want, option)| self.wants.get_index_mut(want)?.1.options.get_mut(option))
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

fn score(seen: &Sighting) -> i32 {
    let steps = seen
        .scope
        .iter()
        .map(|argument| &argument.known)
        .chain([&seen.known])
        .filter_map(|known| known.source.as_ref());
    steps.map(|step| step.score.load(Relaxed)).min().unwrap_or(0)
}

/// Whether a value, put in this place, names something that the run created.
fn is_ours(seen: &Sighting, want: &Want) -> bool {
    seen.known.is_ours && (is_invented(&seen.known.value) || want.is_surely(&seen.label, &seen.known.value))
}

/// Whether a reply listed it inside something that the run created. That it worked in a path there proves nothing, as
/// a server may not look at the parent.
fn is_inside_ours(seen: &Sighting, want: &Want) -> bool {
    let is_ours_above = |above: &Argument| {
        above.known.is_ours && want.shape.as_ref().is_some_and(|shape| shape.starts_with(&above.shape))
    };
    let is_listed = seen.label.shape.is_none() && want.is_surely(&seen.label, &seen.known.value);
    seen.scope.iter().any(is_ours_above)
        && (is_listed || !crate::resources::is_numeric(&crate::text::json::text(&seen.known.value)))
}

fn pick<'a>(shelf: &'a VecDeque<Sighting>, query: &Query, rng: &mut Rng) -> Option<&'a Sighting> {
    let agrees = |seen: &Sighting| {
        seen.scope.iter().all(|own| {
            query.scope.iter().all(|wanted| wanted.shape != own.shape || wanted.known.value == own.known.value)
        })
    };
    let is_allowed =
        |seen: &Sighting| !query.only_ours || is_ours(seen, query.want) || is_inside_ours(seen, query.want);
    let usable: Vec<_> =
        shelf.iter().filter(|seen| seen.known.is_alive() && agrees(seen) && is_allowed(seen)).collect();
    if query.disturbs {
        return usable.iter().rev().take(usable.len().div_ceil(2)).min_by_key(|seen| score(seen).max(0)).copied();
    }
    // The best of a few: requests gather on the things that work, and so do their children.
    (0..rng.random_range(1..=6)).filter_map(|_| usable.choose(rng)).max_by_key(|seen| score(seen)).copied()
}
