//! Backs off from an API: fewer requests in flight when it slows, and a pause when it asks for one.

use std::time::{Duration, Instant, SystemTime};

use rustc_hash::FxHashMap;

use crate::exchange::{Exchange, Response};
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

    /// How long a reply asks to be left alone. Without `Retry-After`, each 429 doubles the guess.
    pub fn wait_for(&mut self, sent_at: SystemTime, response: &Response, settings: &Settings) -> Option<Duration> {
        // A refusal of a request that left before the wait began is no news.
        let is_news = self.since.is_none_or(|since| sent_at > since);
        match (response.status, retry_after(response)) {
            (429 | 503, Some(wait)) => return Some(wait),
            _ if !is_news => return None,
            (429, None) => {
                let guess = self.guess.map_or(settings.schedule.first_guessed_wait.0, |guess| guess * 2);
                self.guess = Some(guess.min(settings.schedule.longest_guessed_wait.0));
            }
            _ => self.guess = None,
        }
        self.guess
    }

    /// The wait holds past `deadline`, where clean-up runs on, but counts only up to it.
    pub fn extend(&mut self, now: Instant, until: Instant, deadline: Instant) {
        self.times += u64::from(!self.holds(now));
        self.waited += until.min(deadline).saturating_duration_since(self.until.map_or(now, |old| old.max(now)));
        self.until = self.until.max(Some(until));
        self.since = Some(SystemTime::now());
    }
}

pub(super) struct Backoff {
    /// How many slots may send.
    pub limit: usize,
    pub peak: usize,
    pub whole_api: Pause,
    /// For each operation and class of status, a running mean of its seconds and the best that mean has been.
    latencies: FxHashMap<(usize, u16), (f64, f64)>,
    /// The replies since the last change, and the sum of the logarithms of their slowdowns.
    window: (u32, f64),
}

impl Backoff {
    pub fn new(settings: &Settings) -> Self {
        let limit = settings.engine.initial_concurrency;
        Self { limit, peak: limit, whole_api: Pause::default(), latencies: FxHashMap::default(), window: (0, 0.0) }
    }

    pub fn is_paused(&self, now: Instant) -> bool {
        self.whole_api.holds(now)
    }

    pub fn adapt(&mut self, operation: usize, exchange: &Exchange, settings: &Settings) {
        let engine = &settings.engine;
        let Some(status) = exchange.status() else {
            self.limit = (self.limit / 2).max(engine.min_concurrency);
            return;
        };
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exchange::{Headers, Prepared};

    #[test]
    fn a_guessed_wait_doubles_and_a_stated_one_is_kept() {
        let (mut pause, settings) = (Pause::default(), Settings::default());
        let mut wait =
            |status, headers| pause.wait_for(SystemTime::now(), &Response::new(status, headers, ""), &settings);
        let first = settings.schedule.first_guessed_wait.0;
        let waits = [429, 429, 200, 429].map(|status| wait(status, Headers::default()));
        assert_eq!(waits, [Some(first), Some(first * 2), None, Some(first)]);
        assert_eq!(wait(503, [("retry-after", "7")].into_iter().collect()), Some(Duration::from_secs(7)));
    }

    proptest::proptest! {
        #[test]
        fn concurrency_stays_within_its_bounds(millis in proptest::collection::vec(1..2000_u64, 0..300)) {
            let settings = Settings::default();
            let mut backoff = Backoff::new(&settings);
            for millis in millis {
                let exchange = Exchange::new(Prepared::default(), Ok(Response::new(200, Headers::default(), "")));
                backoff.adapt(0, &Exchange { elapsed: Duration::from_millis(millis), ..exchange }, &settings);
                assert!((settings.engine.min_concurrency..=settings.engine.max_concurrency).contains(&backoff.limit));
            }
        }
    }
}
