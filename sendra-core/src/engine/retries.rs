//! Whether a request is sent again, and after what pause.

use std::time::Duration;

use crate::StatusPattern;
use crate::exchange::{Exchange, Stage};
use crate::request::Retry;
use crate::request::flow::milliseconds;

/// The longest that a server's `Retry-After` is obeyed for.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Retries {
    pub count: u32,
    delay: Option<Duration>,
    statuses: Vec<StatusPattern>,
}

impl Retries {
    pub fn of(retry: Option<&Retry>) -> Result<Self, String> {
        let Some(retry) = retry else { return Ok(Self::default()) };
        Ok(Self {
            count: retry.count.get("retry.count")?,
            delay: milliseconds(retry.delay_ms.as_ref(), "retry.delay_ms")?,
            statuses: retry.on_status.as_ref().map(|list| list.get("retry.on_status")).transpose()?.unwrap_or_default(),
        })
    }

    /// Nothing, if the exchange is not worth another attempt.
    pub fn pause_after(&self, exchange: &Exchange) -> Option<Duration> {
        let asked_for = match &exchange.reply {
            Err(none) if none.stage != Stage::Unsendable => None,
            Ok(response) if self.statuses.iter().any(|pattern| pattern.matches(response.status)) => response
                .headers
                .get("retry-after")
                .and_then(|seconds| seconds.trim().parse().ok())
                .map(Duration::from_secs),
            _ => return None,
        };
        Some(self.delay.or(asked_for.map(|pause| pause.min(LONGEST_PAUSE))).unwrap_or_default())
    }
}
