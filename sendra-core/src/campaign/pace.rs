//! How hard to press: concurrency that backs off, and waiting when the API says so.

use std::time::{Duration, Instant, SystemTime};

use rustc_hash::FxHashMap;

use super::schedule::Schedule;
use crate::exchange::{Exchange, Response};
use crate::limits;
use crate::settings::Settings;

/// Replies between two changes of concurrency.
const WINDOW: u32 = 32;
/// Below this, a change in latency says more about this machine than about the API.
const NOTICEABLE_SECONDS: f64 = 0.005;

/// A wait that one operation, or the whole API, asked for.
#[derive(Default)]
pub(super) struct Pause {
    pub until: Option<Instant>,
    since: Option<SystemTime>,
    guess: Option<Duration>,
    pub times: u64,
    pub waited: Duration,
}

impl Pause {
    pub fn holds(&self, now: Instant) -> bool {
        self.until.is_some_and(|until| now < until)
    }

    /// The wait holds past `deadline`, where clean-up runs on, but counts only up to it.
    fn extend(&mut self, now: Instant, until: Instant, deadline: Instant) {
        self.times += u64::from(!self.holds(now));
        self.waited += until.min(deadline).saturating_duration_since(self.until.map_or(now, |old| old.max(now)));
        self.until = self.until.max(Some(until));
        self.since = Some(SystemTime::now());
    }
}

pub(super) struct Pace {
    /// How many seats may send.
    pub limit: usize,
    pub peak: usize,
    pub whole_api: Pause,
    /// For each operation and class of status, a running mean of its seconds and the best that mean has been.
    latencies: FxHashMap<(usize, u16), (f64, f64)>,
    /// The replies since the last change, and the sum of the logarithms of their slowdowns.
    window: (u32, f64),
}

impl Pace {
    pub fn new(settings: &Settings) -> Self {
        let limit = settings.engine.initial_concurrency;
        Self { limit, peak: limit, whole_api: Pause::default(), latencies: FxHashMap::default(), window: (0, 0.0) }
    }

    pub fn is_paused(&self, now: Instant) -> bool {
        self.whole_api.holds(now)
    }

    fn adapt(&mut self, operation: usize, exchange: &Exchange, settings: &Settings) {
        let engine = &settings.engine;
        let Some(status) = exchange.status() else { return self.limit = (self.limit / 2).max(engine.min_concurrency) };
        let seconds = exchange.elapsed.as_secs_f64().max(NOTICEABLE_SECONDS);
        let (mean, best) = self.latencies.entry((operation, status / 100)).or_insert((seconds, seconds));
        *mean += (seconds - *mean) / 4.0;
        // The best is slowly forgotten, since an API also slows down as its data grows.
        *best = (*best * 1.01).min(*mean);
        self.window = (self.window.0 + 1, self.window.1 + (seconds / *best).ln());
        if self.window.0 >= WINDOW {
            let is_slow = (self.window.1 / f64::from(WINDOW)).exp() > engine.slowdown_factor;
            self.limit = if is_slow { self.limit * 3 / 4 } else { self.limit + 1 + self.limit / 8 }
                .clamp(engine.min_concurrency, engine.max_concurrency);
            (self.peak, self.window) = (self.peak.max(self.limit), (0, 0.0));
        }
    }
}

/// `Retry-After`, in seconds or as a date, which is measured against the reply's own clock.
fn retry_after(response: &Response) -> Option<Duration> {
    let (text, date) = (response.headers.get("retry-after")?.trim(), |text| httpdate::parse_http_date(text).ok());
    let until_date = || {
        Some(
            date(text)?
                .duration_since(response.headers.get("date").and_then(date).unwrap_or_else(SystemTime::now))
                .unwrap_or_default(),
        )
    };
    let seconds = text.parse::<f64>().ok().filter(|seconds| *seconds >= 0.0);
    let in_seconds = seconds.map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
    in_seconds.or_else(until_date)
}

impl super::Campaign {
    /// Waits until an operation may be sent to again. False, at once, if that is only after `end`.
    pub(super) fn wait_for_leave(&self, operation: usize, end: Instant) -> bool {
        let Some(until) = self.schedule.lock().paused_until(operation) else { return true };
        if until < end {
            std::thread::sleep(until.saturating_duration_since(Instant::now()));
        }
        until < end
    }
}

impl Schedule {
    /// Takes in what a reply says about the pace.
    pub fn note(&mut self, operation: usize, exchange: &Exchange, settings: &Settings, deadline: Instant) {
        self.pace.adapt(operation, exchange, settings);
        let Some(response) = exchange.response().filter(|_| settings.schedule.wait_when_told_to) else { return };
        let pause = &mut self.slots[operation].pause;
        // A refusal of a request that left before the wait began is no news.
        let is_news = pause.since.is_none_or(|since| exchange.sent_at > since);
        let wait = match (response.status, retry_after(response)) {
            (429 | 503, Some(wait)) => wait,
            (429, None) if is_news => *pause.guess.insert(
                pause
                    .guess
                    .map_or(settings.schedule.first_guessed_wait.0, |guess| guess * 2)
                    .min(settings.schedule.longest_guessed_wait.0),
            ),
            _ => return pause.guess = pause.guess.filter(|_| !is_news),
        };
        let now = Instant::now();
        let until = now + wait.min(limits::WAIT);
        pause.extend(now, until, deadline);
        // Two operations at once mean that the limit is the whole API's. It lasts while both do.
        if let Some(other) = self
            .slots
            .iter()
            .enumerate()
            .filter(|(index, slot)| *index != operation && slot.pause.holds(now))
            .filter_map(|(_, slot)| slot.pause.until)
            .max()
        {
            self.pace.whole_api.extend(now, until.min(other), deadline);
            self.pace.limit = settings.engine.min_concurrency;
        }
    }
}
